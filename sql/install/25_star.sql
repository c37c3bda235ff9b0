
CREATE FUNCTION load_star(
    tables text,
    source text,
    options strict_json DEFAULT NULL,
    as_of timestamptz DEFAULT pg_catalog.now(),
    server text DEFAULT NULL,
    dry_run boolean DEFAULT false
)
RETURNS TABLE (
    step int,
    table_name text,
    source text,
    staged bigint,
    inserted bigint,
    updated bigint,
    versioned bigint,
    existing bigint,
    duplicates bigint,
    skipped bigint,
    rejected bigint,
    closed bigint,
    deleted bigint,
    rekeyed bigint,
    missing jsonb,
    elapsed interval
)
AS 'MODULE_PATHNAME', 'starload_load_star'
LANGUAGE c ROWS 10;

COMMENT ON FUNCTION load_star IS
'load fact tables and the dimensions that they reference, from files, a staging schema or one wide extract';

CREATE FUNCTION calendar(first_day date, last_day date, first_month int DEFAULT 1)
RETURNS TABLE (
    day_sk int,
    day date,
    year int,
    quarter int,
    month int,
    month_name text,
    week int,
    weekday int,
    weekday_name text,
    is_weekend boolean,
    fiscal_year int,
    fiscal_quarter int
)
AS 'MODULE_PATHNAME', 'starload_calendar'
LANGUAGE c IMMUTABLE PARALLEL SAFE;

COMMENT ON FUNCTION calendar IS
'the rows of a date dimension, with keys like 20090326';
