-- A small load touches only its own partitions and versions, and gives what a read of everything would.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

-- The partitions that a call has scanned
CREATE FUNCTION scans(parent regclass) RETURNS TABLE (name text, count bigint) LANGUAGE sql AS $$
    SELECT relid::text, pg_stat_get_xact_numscans(relid) + (
        SELECT coalesce(sum(pg_stat_get_xact_numscans(indexrelid)), 0) FROM pg_index WHERE indrelid = relid)
    FROM pg_partition_tree(parent) WHERE isleaf $$;
CREATE FUNCTION touches(parent regclass, call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    before jsonb := (SELECT jsonb_object_agg(name, count) FROM scans(parent));
    outcome text;
BEGIN
    EXECUTE format('SELECT ROW(inserted, updated, deleted)::text FROM %s', call) INTO outcome;
    RETURN outcome || (
        SELECT string_agg(' ' || name, '' ORDER BY name) FROM scans(parent) WHERE count > (before ->> name)::bigint);
END $$;

CREATE TABLE f (day smallint, ticket int, v int, UNIQUE (day, ticket)) PARTITION BY LIST (day);
SELECT format('CREATE TABLE f%s PARTITION OF f FOR VALUES IN (%1$s)', n) FROM generate_series(1, 20) AS n \gexec
CREATE TABLE f_null PARTITION OF f FOR VALUES IN (NULL);
CREATE TABLE f_rest PARTITION OF f DEFAULT;
INSERT INTO f SELECT day, ticket, 0 FROM generate_series(1, 22) AS day, generate_series(1, 10) AS ticket;
INSERT INTO f VALUES (NULL, 1, 0);
SELECT is(touches('f', format($f$load_fact('f', %L, key => 'day, ticket', %s)$f$, source, options)), expected, source)
FROM (VALUES
    ('SELECT 3 AS day, generate_series(9, 30) AS ticket, 1 AS v', $$overwrite => 'v'$$, '(20,2,0) f3'),
    ('SELECT unnest(''{2,NULL,22}''::int[]) AS day, 1 AS ticket, 1 AS v', $$overwrite => 'v'$$, '(0,3,0) f2 f_null f_rest'),
    ('SELECT 5 AS day, 1 AS ticket, 0 AS v', $$on_absent => 'delete', scope => 'day'$$, '(0,0,9) f5'),
    ('SELECT nullif(generate_series(0, 22), 0) AS day, 1 AS ticket, 0 AS v', $$overwrite => 'v', dry_run => true$$,
     '(0,3,0)' || (SELECT string_agg(' ' || name, '' ORDER BY name) FROM scans('f')))) AS v (source, options, expected);
SELECT holds('SELECT day, count(*) FROM f WHERE v = 1 GROUP BY 1 ORDER BY 1', '(2,1) (3,22) (22,1) (,1)', 'the rows are written');

-- Hash partitions are ruled out by the keys themselves, unless those are many.
CREATE TABLE x (shop text, n int, v int) PARTITION BY HASH (shop);
SELECT format('CREATE TABLE x%s PARTITION OF x FOR VALUES WITH (MODULUS 8, REMAINDER %1$s)', n) FROM generate_series(0, 7) AS n \gexec
INSERT INTO x SELECT nullif(shop, 0), n, 0 FROM generate_series(0, 60) AS shop, generate_series(1, 2) AS n;
SELECT is(touches('x', format($f$load_fact('x', %L, key => 'shop, n', %s)$f$,
                              format('SELECT unnest(%L::text[]) AS shop, 1 AS n, 1 AS v', shops), options)), expected, options)
FROM (VALUES ('{9,NULL,7,9}', $$overwrite => 'v'$$, '(0,3,0)'), ('{5}', $$on_absent => 'delete', scope => 'shop'$$, '(0,0,1)'),
             (ARRAY(SELECT generate_series(60, 11, -1)::text), $$overwrite => 'v'$$, '(0,50,0)')) AS v (shops, options, counts),
    LATERAL (SELECT counts || string_agg(DISTINCT ' ' || tableoid::regclass, '') FROM x
             WHERE array_position(shops, shop) > 0) AS e (expected);

-- Times, in settings under which they print ambiguously, and a second level
CREATE TABLE e (at timestamptz, region text, v int) PARTITION BY RANGE (at);
CREATE TABLE e_old PARTITION OF e FOR VALUES FROM (MINVALUE) TO ('2024-01-01');
CREATE TABLE e1 PARTITION OF e FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
CREATE TABLE e2 PARTITION OF e FOR VALUES FROM ('2024-02-01') TO (MAXVALUE) PARTITION BY LIST (region);
CREATE TABLE e2a PARTITION OF e2 FOR VALUES IN ('it''s "a", b');
CREATE TABLE e2b PARTITION OF e2 DEFAULT;
CREATE TABLE s AS
SELECT day + n * interval '1.000001 s' AS at, 'it''s "a", b' AS region, 0 AS v
FROM unnest('{2023-05-06, 2024-03-04}'::timestamptz[]) AS day, generate_series(1, 10) AS n;
INSERT INTO e TABLE s;
UPDATE s SET v = 1;
SET LOCAL datestyle = 'SQL, DMY';
SET LOCAL timezone = 'Asia/Kolkata';
SELECT is(touches('e', $$load_fact('e', 's', key => 'at, region', overwrite => 'v')$$), '(0,20,0) e2a e_old', 'ranges');
RESET datestyle;
RESET timezone;

-- A domain over an enum has no operators of its own.
CREATE TYPE size AS ENUM ('s', 'm');
CREATE DOMAIN known_size AS size;
CREATE TABLE z (size known_size, n int) PARTITION BY LIST (size);
CREATE TABLE z_s PARTITION OF z FOR VALUES IN ('s');
CREATE TABLE z_m PARTITION OF z FOR VALUES IN ('m');
SELECT is(inserted, 20::bigint, 'partitioned by a domain over an enum')
FROM load_fact('z', $$SELECT 's' AS size, generate_series(1, 20) AS n$$, key => 'size, n');
ALTER TABLE z ADD COLUMN note text;
SELECT is(updated, 20::bigint, 'and its rows are overwritten')
FROM load_fact('z', $$SELECT 's' AS size, generate_series(1, 20) AS n, 'x' AS note$$, key => 'size, n', overwrite => 'note');

-- The greatest key may be in a partition that the load has no row for.
CREATE TABLE g (sk bigserial, day int) PARTITION BY LIST (day);
SELECT format('CREATE TABLE g%s PARTITION OF g FOR VALUES IN (%1$s)', n) FROM generate_series(1, 70) AS n \gexec
INSERT INTO g SELECT generate_series(1, 5000), 40;
SELECT is(first_key, 5001::bigint, 'keys follow those of every partition') FROM load_fact('g', 'SELECT 1 AS day');

-- Period calls in subtransactions: each rolls back its own keys, and only those.
CREATE TABLE daily (sk serial, day int, n int);
DO $$BEGIN
    FOR day IN 1..5 LOOP
        BEGIN
            PERFORM refresh_period(jsonb_build_object('daily', format('SELECT generate_series(1, %s) AS n', 6 - day)), 'day', least(day, 3));
            ASSERT day <= 3;
        EXCEPTION WHEN assert_failure THEN
        END;
    END LOOP;
END $$;
SELECT is(ARRAY[count(*), max(sk), nextval('daily_sk_seq')], '{12,12,13}', 'a rewind that fails is undone') FROM daily;

-- Long histories: 30 members with a version for each of 200 days.  One of them ends on day 100.
CREATE TABLE rate (sk serial, id int, v int, note text, valid_from date, valid_to date, is_current bool);
INSERT INTO rate (id, v, note, valid_from, valid_to, is_current)
SELECT id, n, 'n' || n, CASE WHEN n > 0 THEN date '2020-01-01' + n END, CASE WHEN n < 199 THEN date '2020-01-02' + n END, n = 199
FROM generate_series(1, 30) AS id, generate_series(0, 199) AS n WHERE id <> 2 OR n < 100;
UPDATE rate SET note = NULL WHERE id = 3;
ALTER TABLE rate ADD PRIMARY KEY (sk);
CREATE TABLE trade (id int, at date, rate_sk int REFERENCES rate);
ANALYZE rate;

-- What a call does to the tables, and the number of versions that it reads; then it is rolled back.
CREATE FUNCTION effect(index text, call text, OUT outcome text, OUT reads bigint) LANGUAGE plpgsql AS $$
DECLARE
    counter text := $q$SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
                       WHERE oid IN ('rate'::regclass, to_regclass('by_key'), to_regclass('by_end'))$q$;
    before bigint;
BEGIN
    EXECUTE index;
    PERFORM setval('rate_sk_seq', 10000);
    EXECUTE counter INTO before;
    outcome := run(call);
    EXECUTE counter INTO reads;
    reads := reads - before;
    outcome := outcome || md5(rows_of('TABLE rate ORDER BY sk')) || rows_of('TABLE trade');
    RAISE SQLSTATE 'UNDO1';
EXCEPTION
    WHEN SQLSTATE 'UNDO1' THEN
    WHEN cardinality_violation OR invalid_parameter_value THEN outcome := SQLSTATE || SQLERRM;
END $$;

\set by_start 'CREATE UNIQUE INDEX by_key ON rate (id, valid_from);'
\set by_end 'CREATE INDEX by_end ON rate (id, valid_to);'
CREATE TABLE calls AS
SELECT format(call, format('SELECT unnest(%L::int[]) AS id, -1 AS v, %L::date AS at', ids, at)) AS call, short
FROM (VALUES
    ($$load_dimension('rate', %L, 'id', track => 'v', as_of => '2021-01-01', columns => '{"*": null}')$$, '{1,2,99}', '2021-01-01', true),
    ($$load_dimension('rate', %L, 'id', overwrite => 'v', columns => '{"*": null}')$$, '{1}', '2021-01-01', false),
    ($$load_dimension('rate', %L, 'id', changed_at => 'at')$$, '{1,2,99}', '2021-01-01', true),
    ($$load_dimension('rate', %L, 'id', changed_at => 'at')$$, '{3}', '2020-07-01', false),
    ($$load_dimension('rate', %L, 'id', changed_at => 'at')$$, '{3}', '2019-01-01', false),
    ($$load_fact('trade', %L, lookups => '{"rate_sk": {"match": {"id": "id"}}}', event_time => 'at', on_missing => 'null')$$, '{1,2,99}', '2020-06-01', true),
    ($$load_fact('trade', %L, lookups => '{"rate_sk": {"match": {"id": "id"}}}', event_time => 'at')$$, '{1,2}', '2019-01-01', true),
    ($$load_fact('trade', %L, lookups => '{"rate_sk": {"match": {"id": "id"}}}', event_time => 'current', on_missing => 'null')$$, '{1,2}', '2019-01-01', true)
) AS v (call, ids, at, short);
SELECT unnest(ARRAY[is(a.outcome, b.outcome, call)] || CASE WHEN short THEN ARRAY[cmp_ok(a.reads, '<', 1000::bigint, 'few are read')] END)
FROM calls, effect(:'by_start' || :'by_end', call) AS a, effect('SELECT', call) AS b;
SELECT is(a.outcome, b.outcome, 'with a partial index: ' || call)
FROM calls, effect('CREATE UNIQUE INDEX by_key ON rate (id) WHERE is_current', call) AS a, effect('SELECT', call) AS b;
SELECT cmp_ok(reads, '<', 10::bigint, 'a partial index finds current members')
FROM effect('CREATE UNIQUE INDEX by_key ON rate (id) WHERE is_current',
            $$load_fact('trade', 'SELECT 1 AS id, date ''2021-01-01'' AS at', event_time => 'at')$$);

-- An early version overlaps the hundred that follow it, or only its neighbours. Member 2 is closed, and member 1 is not.
CREATE TABLE damaged AS
SELECT format('UPDATE rate SET valid_to = %L WHERE id <= 2 AND v = %s;', valid_to, v) AS edit, reaches_load
FROM (VALUES (1, NULL, true), (0, NULL, true), (1, '2021-06-01', true), (1, '2020-01-09', false)) AS v (v, valid_to, reaches_load);
SELECT is(a.outcome, b.outcome, edit || indexes || call)
FROM damaged, calls, unnest(ARRAY[:'by_start', :'by_start' || :'by_end']) AS indexes,
    effect(edit || indexes, call) AS a, effect(edit, call) AS b
WHERE call ~ '[{]1,2,99' AND (indexes = :'by_start' OR edit ~ 'NULL.*v = 1');
SELECT is(outcome LIKE '21000%', reaches_load, 'a lookup after ' || edit)
FROM damaged, effect(edit || :'by_start', $$load_fact('trade', 'SELECT 1 AS id, date ''2021-01-01'' AS at', event_time => 'at')$$);

-- Beside a partial index alone, the current versions show how the others end, without a scan.
CREATE TABLE wide (sk serial, id int, v text, valid_from date, valid_to date);
INSERT INTO wide (id, v, valid_from) SELECT id, repeat('x', 200), '2020-02-01' FROM generate_series(1, 5000) AS id;
INSERT INTO wide (id, valid_from, valid_to) SELECT id, '2020-01-01', '2020-01-31' FROM generate_series(1, 10) AS id;
CREATE UNIQUE INDEX ON wide (id) WHERE valid_to IS NULL;
ANALYZE wide;
PREPARE change AS SELECT versioned FROM load_dimension('wide', $$SELECT 99 AS id, 'y' AS v$$, 'id', track => 'v');
SELECT throws_like('change', 'cannot tell whether versions in % include their ends', 'inclusive ends are still noticed');
UPDATE wide SET valid_to = '2020-02-01' WHERE valid_to IS NOT NULL;
CREATE INDEX ON wide (sk);
SELECT pg_stat_get_xact_tuples_returned('wide'::regclass) AS before \gset
SELECT results_eq('change', ARRAY[1::bigint], 'exclusive ones are followed');
SELECT cmp_ok(pg_stat_get_xact_tuples_returned('wide'::regclass) - :before, '<', 4000::bigint, 'and few rows are read');

-- One member's changes pass the memory budget, and arrive out of order.
CREATE TABLE hot (sk serial, id int, v text, valid_from date, valid_to date);
CREATE TABLE changes AS
SELECT 1 AS id, date '2000-01-01' + n AS at, rpad(n::text, 1500) AS v FROM generate_series(1, 8000) AS n ORDER BY md5(n::text);
SET LOCAL maintenance_work_mem = '1MB';
SELECT is(versioned, 7999::bigint, 'a member larger than memory') FROM load_dimension('hot', 'changes', 'id', changed_at => 'at');
SELECT is(count(*), 8000::bigint, 'each of its versions lasts until the next')
FROM hot WHERE valid_from = date '2000-01-01' + v::int AND valid_to IS NOT DISTINCT FROM nullif(valid_from + 1, date '2000-01-01' + 8001);

SELECT * FROM finish();
ROLLBACK;
