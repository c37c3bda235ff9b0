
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
    lookups strict_json DEFAULT NULL,
    allow_empty boolean DEFAULT false,
    dry_run boolean DEFAULT false,
    columns strict_json DEFAULT NULL,
    stamp strict_json DEFAULT NULL,
    parse strict_json DEFAULT NULL,
    history strict_json DEFAULT NULL,
    deleted_when text DEFAULT NULL,
    scope text DEFAULT NULL,
    newer text DEFAULT NULL,
    ignore_nulls text DEFAULT NULL,
    rejects regclass DEFAULT NULL,
    max_rejects bigint DEFAULT NULL,
    server text DEFAULT NULL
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
    lookups strict_json DEFAULT NULL,
    event_time text DEFAULT NULL,
    on_missing text DEFAULT 'error',
    unknown_key bigint DEFAULT -1,
    rejects regclass DEFAULT NULL,
    dry_run boolean DEFAULT false,
    columns strict_json DEFAULT NULL,
    stamp strict_json DEFAULT NULL,
    parse strict_json DEFAULT NULL,
    order_by text DEFAULT NULL,
    on_absent text DEFAULT 'keep',
    deleted_when text DEFAULT NULL,
    scope text DEFAULT NULL,
    newer text DEFAULT NULL,
    ignore_nulls text DEFAULT NULL,
    allow_empty boolean DEFAULT false,
    max_rejects bigint DEFAULT NULL,
    partitions text DEFAULT NULL,
    server text DEFAULT NULL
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
    last_key bigint,
    deleted bigint
)
AS 'MODULE_PATHNAME', 'starload_load_fact'
LANGUAGE c ROWS 1;

COMMENT ON FUNCTION load_fact IS
'load facts, looking up the surrogate key of each dimension by its business key';

CREATE FUNCTION rekey(
    target regclass,
    event_time text,
    lookups strict_json DEFAULT NULL,
    dry_run boolean DEFAULT false
)
RETURNS TABLE (column_name text, updated bigint)
AS 'MODULE_PATHNAME', 'starload_rekey'
LANGUAGE c ROWS 2;

COMMENT ON FUNCTION rekey IS
'point loaded facts at the versions of their dimensions that held at their event time';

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
