-- Writers may work beside a load only if an index is known to catch a repeated key.  A partial one must hold every open version.
BEGIN;
SELECT no_plan();

CREATE FUNCTION pg_temp.locks_out_writers(valid_to text, predicate text) RETURNS bool LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS dim;
    EXECUTE format('CREATE TABLE dim (sk serial, id int NOT NULL, v int, valid_from date, valid_to date %s,
                                      is_current bool)', valid_to);
    EXECUTE 'CREATE UNIQUE INDEX ON dim (id) WHERE ' || predicate;
    PERFORM starload.load_dimension('dim', 'SELECT 1 AS id, 1 AS v', 'id', track => 'v');
    RETURN EXISTS (SELECT FROM pg_locks WHERE relation = 'dim'::regclass AND pid = pg_backend_pid()
                                          AND mode = 'ShareRowExclusiveLock');
END $$;

SELECT is(pg_temp.locks_out_writers(valid_to, predicate), expected, concat_ws(' ', predicate, valid_to))
FROM (VALUES
    ('', 'is_current', false),
    ('', 'is_current IS TRUE AND valid_to IS NULL', false),
    ('', 'valid_to IS NULL OR v > 5', false),
    ($$DEFAULT '9999-12-31'$$, $$valid_to = '9999-12-31'$$, false),
    ('', 'NOT is_current', true),
    ('', 'valid_to IS NOT NULL', true),
    ('', $$valid_to = '9999-12-31'$$, true),
    ($$DEFAULT '9999-12-31'$$, 'valid_to IS NULL', true),
    ('', $$is_current AND valid_from < '2000-01-01'$$, true)
) AS cases (valid_to, predicate, expected);

CREATE EXTENSION citext;
CREATE TABLE by_own_equality (sk serial, email citext NOT NULL UNIQUE);
CREATE TABLE by_case (sk serial, email citext NOT NULL);
CREATE UNIQUE INDEX ON by_case (email text_ops);
SELECT FROM unnest('{by_own_equality, by_case}'::regclass[]) AS target,
            starload.load_dimension(target, $$SELECT 'Ann' AS email$$, 'email');
SELECT is(array_agg(relation::regclass::text), '{by_case}', 'an index that tells Ann from ANN does not guard a key that does not')
FROM pg_locks JOIN pg_class ON oid = relation
WHERE relname IN ('by_own_equality', 'by_case') AND pid = pg_backend_pid() AND mode = 'ShareRowExclusiveLock';

SELECT * FROM finish();
ROLLBACK;
