-- A subset is the same however its rows are found and fetched.
BEGIN;
SET client_min_messages = warning;
\ir ../fixtures/copy.sql
SELECT no_plan();

CREATE SCHEMA s;
CREATE TABLE s.dim (id int PRIMARY KEY, body text);
CREATE TABLE s.fact (id int, dim int, pad text, place text) PARTITION BY RANGE (id);
CREATE TABLE s.fact_1 PARTITION OF s.fact FOR VALUES FROM (0) TO (30000);
CREATE TABLE s.fact_2 (place text, pad text, dim int, id int);
ALTER TABLE s.fact ATTACH PARTITION s.fact_2 DEFAULT;
INSERT INTO s.dim SELECT n, repeat(md5(n::text), CASE WHEN n % 5000 = 0 THEN 9000 ELSE 2 END) FROM generate_series(1, 20000) n;
INSERT INTO s.fact SELECT n, 1 + n * 7919 % 20000, repeat('p', 100) FROM generate_series(1, 60000) n;
UPDATE s.fact SET pad = 'moved' WHERE id % 700 = 0;
DELETE FROM s.fact WHERE id % 1100 = 0;
ALTER TABLE s.fact ADD FOREIGN KEY (dim) REFERENCES s.dim, ADD later int DEFAULT 7;
ANALYZE s.dim, s.fact;

CREATE FUNCTION s.unsafe(n int) RETURNS bool LANGUAGE plpgsql PARALLEL UNSAFE
AS $$ BEGIN PERFORM set_config('my.last', n::text, true); RETURN n % 100 = 0; END $$;

CREATE FUNCTION s.check(filter text, setting text, value text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    name text := format('%s with %s = %s', filter, setting, value);
    before text := current_setting(setting);
BEGIN
    PERFORM set_config(setting, value, true);
    PERFORM starload.copy_tables('s.fact', 'm', filter => filter, if_exists => 'replace', allow_empty => true,
                                 mask => '{"s.fact": {"place": "concat(tableoid, ctid)"}}');
    PERFORM set_config(setting, before, true);
    RETURN NEXT bag_eq('TABLE m.fact', 'SELECT id, dim, pad, concat(tableoid, ctid), later FROM s.fact WHERE ' || filter, name);
    RETURN NEXT bag_eq('TABLE m.dim', format('SELECT * FROM s.dim WHERE id IN (SELECT dim FROM s.fact WHERE %s)', filter), name);
END $$;

SET min_parallel_table_scan_size = 0;
SELECT s.check(filter, setting, value)
FROM unnest(ARRAY['id % 100 = 0', 'id % 3 = 0 AND id BETWEEN 25000 AND 35000 OR id % 97 = 0', 'id % 13 = 0', 'later = 0',
                  's.unsafe(id)']) AS filter,
     (VALUES ('max_parallel_workers_per_gather', '0'), ('max_parallel_workers_per_gather', '2'),
             ('maintenance_work_mem', '1MB')) AS settings (setting, value);

SELECT is(pg_temp.copied($$ 's.fact', 'x', filter => 'pad <> ''''', dry_run => true $$), 'dim 20000+20000, fact 59946',
          'reports that are larger than the queue');
SELECT throws_ok(format($$ SELECT starload.copy_tables('s.fact', 'x', filter => '1 / (id - %s) = 0') $$, id), '22012',
                 NULL, 'an error in any process ends the call')
FROM generate_series(1, 60000, 9999) AS id;

SELECT * FROM finish();
ROLLBACK;
