-- A load does not scan its target for a few deletes or a range of keys, nor restart a sequence for nothing.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE FUNCTION effect(call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    before bigint := pg_stat_get_xact_numscans('f'::regclass);
    outcome text;
BEGIN
    EXECUTE format('SELECT ROW(inserted, updated, deleted)::text FROM %s', call) INTO outcome;
    RETURN outcome || ' scans: ' || pg_stat_get_xact_numscans('f'::regclass) - before;
END $$;

-- The table has a column with the name of one in the list of rows to delete.
CREATE TABLE f (id int, part int, c0 int, UNIQUE (id, part));
INSERT INTO f SELECT id, 1, 0 FROM generate_series(-9999, 20000) AS id;
INSERT INTO f VALUES (NULL, 1, 0);
CREATE INDEX ON f (id);
ANALYZE f;
SELECT is(effect(format($f$load_fact('f', %L, key => 'id, part', overwrite => 'c0', %s)$f$, source, options)), expected, about)
FROM (VALUES
    ('SELECT 7 AS id, 1 AS part, 0 AS c0, true AS gone', $$deleted_when => 'gone'$$, '(0,0,1) scans: 0', 'one delete'),
    ('SELECT generate_series(-500, 500) AS id, 1 AS part, 1 AS c0', 'dry_run => false', '(1,1000,0) scans: 0',
     'a range of keys, both ends included'),
    ('SELECT nullif(generate_series(1000, 2000), 2000) AS id, 1 AS part, 2 AS c0', 'dry_run => false', '(0,1001,0) scans: 1',
     'a null is in no range'),
    ('SELECT generate_series(-9999, 20000, 20) AS id, 1 AS part, 3 AS c0', 'dry_run => false', '(0,1500,0) scans: 1',
     'keys from all over the table')) AS v (source, options, expected, about);

-- The match sees no ended version, but it has not read them all.
CREATE TABLE h (sk serial, id int, v int, valid_from date, valid_to date);
INSERT INTO h (id, v, valid_from) SELECT generate_series(1, 20000), 0, '2020-02-01';
INSERT INTO h (id, v, valid_from, valid_to) SELECT generate_series(1, 10), 0, '2020-01-01', '2020-01-31';
CREATE INDEX ON h (id);
ANALYZE h;
SELECT throws_like($$SELECT load_dimension('h', 'SELECT generate_series(5000, 5600) AS id, 1 AS v', 'id', track => 'v')$$,
                   'cannot tell whether versions in % include their ends', 'inclusive ends outside the range are noticed');

CREATE TABLE p (sk serial, period int, id int, v int);
CREATE FUNCTION restarts(source text) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    before oid := pg_relation_filenode('p_sk_seq');
    after oid;
BEGIN
    PERFORM refresh_period(jsonb_build_object('p', jsonb_build_object('source', source, 'key', 'id')), 'period', 2024);
    after := pg_relation_filenode('p_sk_seq');
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    RETURN after <> before;
END $$;
INSERT INTO p (period, id, v) VALUES (2024, 1, 0), (2024, 2, 0);
SELECT is(restarts(format('SELECT generate_series(1, %s) AS id, 1 AS v', rows)), expected, about)
FROM (VALUES (2, false, 'updates alone leave the sequence as it is'), (3, true, 'new rows restart it'),
             (1, true, 'and so do deletes')) AS v (rows, expected, about);
SELECT is(nextval('p_sk_seq'), 3::bigint, 'all of which rolls back');
SELECT ok(restarts('SELECT generate_series(1, 2) AS id, 1 AS v'), 'a gap after the last key is closed');

SELECT * FROM finish();
ROLLBACK;
