-- A subset follows keys of every kind as their triggers would, in both directions.
BEGIN;
SET client_min_messages = warning;
SELECT no_plan();

CREATE SCHEMA g;
CREATE TABLE g.parent (id int PRIMARY KEY, big bigint UNIQUE, amount numeric UNIQUE, code varchar(9) UNIQUE,
                       padded char(9) UNIQUE, a int, b text, UNIQUE (a, b));
INSERT INTO g.parent SELECT n, n, n, n, n, n, CASE WHEN n % 10 > 0 THEN 'b' END FROM generate_series(1, 20000) n;
CREATE TABLE g.child (
    id int PRIMARY KEY,
    narrow int2 REFERENCES g.parent (big),
    scaled numeric(9, 2) REFERENCES g.parent (amount),
    cast_up int REFERENCES g.parent (amount),
    word text REFERENCES g.parent (code),
    collated varchar(9) COLLATE "POSIX" REFERENCES g.parent (code),
    padded char(12) REFERENCES g.parent (padded),
    a int, b text, FOREIGN KEY (a, b) REFERENCES g.parent (a, b));
INSERT INTO g.child
SELECT n, 1 + n % 997, 1000 + n % 991, 2000 + n % 983, 3000 + n % 977, 4000 + n % 971, 5000 + n % 967,
       6000 + n % 953, CASE WHEN (6000 + n % 953) % 10 > 0 THEN 'b' END
FROM generate_series(1, 20000) n;
ANALYZE g.parent, g.child;

CREATE VIEW reference AS
SELECT id AS child, parent FROM g.child,
    unnest(ARRAY[narrow, scaled::int, cast_up, word::int, collated::int, padded::int,
                 CASE WHEN b IS NOT NULL THEN a END]) AS parent
WHERE parent IS NOT NULL;

CREATE FUNCTION pg_temp.check_walks(filter text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM starload.copy_tables('g.child', 'm', filter => filter, if_exists => 'replace');
    RETURN NEXT set_eq('SELECT id FROM m.parent',
                       format('SELECT parent FROM reference, LATERAL (SELECT child) k (id) WHERE %s', filter),
                       'up from ' || filter);
    PERFORM starload.copy_tables('g.parent', 'm', follow => 'children', filter => filter, if_exists => 'replace');
    RETURN NEXT set_eq('SELECT id FROM m.child',
                       format('SELECT child FROM reference, LATERAL (SELECT parent) k (id) WHERE %s', filter),
                       'down from ' || filter);
END $$;

-- Few keys are looked up, and many make a scan; the last two conditions need the executor.
SELECT pg_temp.check_walks(filter)
FROM unnest(ARRAY['id % 1000 = 10', 'id % 3 = 0', 'id = 6010', $$md5(md5(md5(id::text))) < '1' AND id + 0 > 0$$]) AS filter;

SET maintenance_work_mem = '1MB';
SELECT pg_temp.check_walks('id % 2 = 0');

-- A mask sees only the rows that are copied.
SELECT starload.copy_tables('g.child', 'm', filter => 'id = 1', if_exists => 'replace',
                            mask => '{"g.child": {"id": "1 / (id = 1)::int + 4"}}');
SELECT results_eq('SELECT id FROM m.child', 'VALUES (5)');

SELECT * FROM finish();
ROLLBACK;
