\echo Use "CREATE EXTENSION pg_starload" to load this file. \quit

-- Every function runs with the caller's rights, so any role may call them.
GRANT USAGE ON SCHEMA @extschema@ TO PUBLIC;

CREATE FUNCTION load_order(tables text, follow text DEFAULT 'parents',
                           server text DEFAULT NULL)
RETURNS TABLE (step int, table_name text, level int, cycle int, depends_on text[])
LANGUAGE c AS 'MODULE_PATHNAME', 'starload_load_order';

COMMENT ON FUNCTION load_order IS
    'list tables in foreign key order, parents first';

CREATE FUNCTION diagram(tables text, follow text DEFAULT 'parents',
                        format text DEFAULT 'mermaid', server text DEFAULT NULL)
RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'starload_diagram';

COMMENT ON FUNCTION diagram IS
    'draw tables and their foreign keys for Mermaid or Graphviz';

CREATE FUNCTION ddl(tables text, target_schema text DEFAULT NULL,
                    follow text DEFAULT 'parents', with_drop bool DEFAULT false,
                    server text DEFAULT NULL)
RETURNS TABLE (step int, phase text, table_name text, statement text)
LANGUAGE c AS 'MODULE_PATHNAME', 'starload_ddl';

COMMENT ON FUNCTION ddl IS
    'write the statements that create a copy of tables, in order';

CREATE FUNCTION copy_tables(tables text, target_schema text DEFAULT NULL,
                            follow text DEFAULT 'parents', if_exists text DEFAULT 'error',
                            filter text DEFAULT NULL, whole text DEFAULT NULL,
                            mask jsonb DEFAULT NULL, server text DEFAULT NULL,
                            jobs int DEFAULT NULL, dry_run bool DEFAULT false)
RETURNS TABLE (step int, source_table text, target_table text, rows bigint, pulled_in bigint,
               elapsed interval)
LANGUAGE c AS 'MODULE_PATHNAME', 'starload_copy_tables';

COMMENT ON FUNCTION copy_tables IS
    'copy tables and those that they reference, whole or in part, from this or another database';

CREATE FUNCTION load_dimension(
    target regclass,
    source text,
    key text DEFAULT NULL,
    surrogate text DEFAULT NULL,
    overwrite text DEFAULT NULL,
    track text DEFAULT NULL,
    order_by text DEFAULT NULL,
    as_of timestamptz DEFAULT pg_catalog.now(),
    changed_at text DEFAULT NULL,
    on_absent text DEFAULT 'keep',
    validity text DEFAULT 'valid_from, valid_to',
    on_null_key text DEFAULT 'skip',
    lookups jsonb DEFAULT NULL,
    allow_empty boolean DEFAULT false,
    dry_run boolean DEFAULT false
)
RETURNS TABLE (
    staged bigint,
    inserted bigint,
    updated bigint,
    versioned bigint,
    existing bigint,
    duplicates bigint,
    skipped bigint,
    closed bigint,
    first_key bigint,
    last_key bigint
)
AS 'MODULE_PATHNAME', 'starload_load_dimension'
LANGUAGE c ROWS 1;

COMMENT ON FUNCTION load_dimension IS
'add a source''s new members to a dimension under consecutive surrogate keys, and overwrite or version the changed ones';

CREATE FUNCTION load_fact(
    target regclass,
    source text,
    key text DEFAULT NULL,
    surrogate text DEFAULT NULL,
    overwrite text DEFAULT NULL,
    lookups jsonb DEFAULT NULL,
    event_time text DEFAULT NULL,
    on_missing text DEFAULT 'error',
    unknown_key bigint DEFAULT -1,
    rejects regclass DEFAULT NULL,
    dry_run boolean DEFAULT false
)
RETURNS TABLE (
    staged bigint,
    inserted bigint,
    updated bigint,
    existing bigint,
    duplicates bigint,
    rejected bigint,
    missing jsonb,
    first_key bigint,
    last_key bigint
)
AS 'MODULE_PATHNAME', 'starload_load_fact'
LANGUAGE c ROWS 1;

COMMENT ON FUNCTION load_fact IS
'load facts, looking up the surrogate key of each dimension by its business key';

CREATE FUNCTION reserve_keys(
    target regclass,
    count bigint,
    surrogate text DEFAULT NULL
)
RETURNS TABLE (first_key bigint, last_key bigint)
AS 'MODULE_PATHNAME', 'starload_reserve_keys'
LANGUAGE c ROWS 1;

COMMENT ON FUNCTION reserve_keys IS
'take a block of consecutive surrogate keys from a table''s sequence';

-- Periods and reseeding

CREATE FUNCTION period_key(
    at timestamptz DEFAULT pg_catalog.now(), grain text DEFAULT 'quarter',
    time_zone text DEFAULT NULL, first_month int DEFAULT 1)
RETURNS int
AS 'MODULE_PATHNAME', 'starload_period_key_timestamptz'
LANGUAGE C STABLE PARALLEL SAFE;

COMMENT ON FUNCTION period_key(timestamptz, text, text, int) IS
    'number of the period that holds a moment, such as 200901 for a quarter';

CREATE FUNCTION period_key(
    at timestamp, grain text DEFAULT 'quarter',
    time_zone text DEFAULT NULL, first_month int DEFAULT 1)
RETURNS int
AS 'MODULE_PATHNAME', 'starload_period_key_timestamp'
LANGUAGE C IMMUTABLE PARALLEL SAFE;

COMMENT ON FUNCTION period_key(timestamp, text, text, int) IS
    'number of the period that holds a local time, which no zone shifts';

CREATE FUNCTION period_key(
    at date, grain text DEFAULT 'quarter',
    time_zone text DEFAULT NULL, first_month int DEFAULT 1)
RETURNS int
AS 'MODULE_PATHNAME', 'starload_period_key_date'
LANGUAGE C IMMUTABLE PARALLEL SAFE;

COMMENT ON FUNCTION period_key(date, text, text, int) IS
    'number of the period that holds a date, which no zone shifts';

CREATE FUNCTION reseed(tables text, dry_run bool DEFAULT false)
RETURNS TABLE (table_name text, column_name text, sequence_name text,
               old_next bigint, new_next bigint)
AS 'MODULE_PATHNAME', 'starload_reseed'
LANGUAGE C;

COMMENT ON FUNCTION reseed IS
    'make the sequences of tables continue right after the last key in use';

CREATE FUNCTION clear_period(
    tables text, period_column text,
    period int DEFAULT @extschema@.period_key(),
    backfill bool DEFAULT false, dry_run bool DEFAULT false)
RETURNS TABLE (step int, table_name text, deleted bigint, next_key bigint)
AS 'MODULE_PATHNAME', 'starload_clear_period'
LANGUAGE C;

COMMENT ON FUNCTION clear_period IS
    'delete one period from tables, children first, and reseed them';

CREATE FUNCTION refresh_period(
    loads jsonb, period_column text,
    period int DEFAULT @extschema@.period_key(),
    allow_empty text DEFAULT NULL, backfill bool DEFAULT false,
    server text DEFAULT NULL, dry_run bool DEFAULT false)
RETURNS TABLE (step int, table_name text, period int, deleted bigint,
               inserted bigint, updated bigint, unchanged bigint,
               next_key bigint)
AS 'MODULE_PATHNAME', 'starload_refresh_period'
LANGUAGE C;

COMMENT ON FUNCTION refresh_period IS
    'replace one period of tables with the rows of their sources';

CREATE FUNCTION snapshot(
    tables text, target_schema text,
    period int DEFAULT @extschema@.period_key(),
    allow_empty text DEFAULT NULL, server text DEFAULT NULL,
    dry_run bool DEFAULT false)
RETURNS TABLE (step int, table_name text, period int, deleted bigint,
               inserted bigint, updated bigint, unchanged bigint,
               next_key bigint, schema_changes text[])
AS 'MODULE_PATHNAME', 'starload_snapshot'
LANGUAGE C;

COMMENT ON FUNCTION snapshot IS
    'keep a history table for each table, and refresh one period of it';

CREATE FUNCTION export(
    source text,
    path text,
    max_rows bigint DEFAULT NULL,
    files int DEFAULT NULL,
    max_bytes bigint DEFAULT NULL,
    format text DEFAULT 'csv',
    header bool DEFAULT true,
    delimiter text DEFAULT NULL,
    null_as text DEFAULT NULL,
    compression text DEFAULT NULL,
    checksum text DEFAULT 'crc32c',
    if_exists text DEFAULT 'error',
    jobs int DEFAULT NULL)
RETURNS TABLE (file_no int, file text, rows bigint, bytes bigint, digest text)
AS 'MODULE_PATHNAME', 'starload_export' LANGUAGE C ROWS 10;

COMMENT ON FUNCTION export IS
    'split a table or query into numbered files on the server, with a manifest';
