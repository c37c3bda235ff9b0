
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
    backfill bool DEFAULT false, dry_run bool DEFAULT false,
    grain text DEFAULT NULL, time_zone text DEFAULT NULL)
RETURNS TABLE (step int, table_name text, deleted bigint, next_key bigint)
AS 'MODULE_PATHNAME', 'starload_clear_period'
LANGUAGE C;

COMMENT ON FUNCTION clear_period IS
    'delete one period from tables, children first, and reseed them';

CREATE FUNCTION refresh_period(
    loads strict_json, period_column text,
    period int DEFAULT @extschema@.period_key(),
    allow_empty text DEFAULT NULL, backfill bool DEFAULT false,
    server text DEFAULT NULL, dry_run bool DEFAULT false,
    grain text DEFAULT NULL, time_zone text DEFAULT NULL)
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
    dry_run bool DEFAULT false, exclude text DEFAULT NULL)
RETURNS TABLE (step int, table_name text, period int, deleted bigint,
               inserted bigint, updated bigint, unchanged bigint,
               next_key bigint, schema_changes text[])
AS 'MODULE_PATHNAME', 'starload_snapshot'
LANGUAGE C;

COMMENT ON FUNCTION snapshot IS
    'keep a history table for each table, and refresh one period of it';
