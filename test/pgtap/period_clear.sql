-- clear_period, and the rows that a delete must never reach.
BEGIN;
SELECT no_plan();
\ir ../fixtures/period.sql

INSERT INTO rpt.customer (quarter, customer_id)
SELECT CASE WHEN n <= 750 THEN 200901 ELSE 200902 END, n FROM generate_series(1, 1000) AS n;
INSERT INTO rpt.sale (quarter, sale_id, customer_sk)
SELECT quarter, customer_sk, customer_sk FROM rpt.customer WHERE customer_sk % 10 = 0 ORDER BY 2;

PREPARE clear AS SELECT * FROM starload.clear_period('rpt.customer, rpt.sale', 'quarter', 200902);
PREPARE cleared AS VALUES (1, 'rpt.sale', 25::bigint, 76::bigint), (2, 'rpt.customer', 250, 751);

SELECT results_eq($$SELECT * FROM starload.clear_period('rpt.*', ' QUARTER ', 200902, dry_run => true)$$,
                  'cleared', 'a dry run counts, children first');
SELECT is((SELECT count(*) FROM rpt.customer), 1000::bigint, 'and keeps the rows');
SELECT is(nextval('rpt.customer_customer_sk_seq'), 1001::bigint, 'and the sequence');

SELECT matches(rpt.error_of($$SELECT starload.clear_period('rpt.*', 'quarter', 200901)$$),
               '^55000 period 200901 is closed in rpt.customer.*200902.*backfill');
SELECT results_eq(
    $$SELECT deleted, next_key FROM starload.clear_period('rpt.*', 'quarter', 200901, true, true)$$,
    'VALUES (75::bigint, 101::bigint), (750, 1001)', 'backfill opens an older period');

SELECT matches(rpt.error_of($$SELECT starload.clear_period('rpt.customer', 'quarter', 200902)$$),
               '^23503 .*\(customer_sk\)=\(\d+\) is still referenced from rpt.sale, which is not in this call');

-- One sale of the old quarter points at a customer of the new one.
UPDATE rpt.sale SET customer_sk = 800 WHERE sale_id = 10;
ALTER TABLE rpt.sale ALTER customer_sk DROP NOT NULL;
CREATE FUNCTION pg_temp.with_action(action text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'ALTER TABLE rpt.sale DROP CONSTRAINT sale_customer_sk_fkey,
             ADD FOREIGN KEY (customer_sk) REFERENCES rpt.customer ON DELETE ' || action;
    RETURN rpt.error_of('EXECUTE clear');
END
$$;
SELECT matches(pg_temp.with_action(action), '^23503 .*\(customer_sk\)=\(800\)', action || ' reaches no older period')
FROM unnest('{NO ACTION DEFERRABLE INITIALLY DEFERRED, RESTRICT, SET NULL, SET DEFAULT, CASCADE}'::text[]) AS action;
SELECT is((SELECT count(customer_sk) FROM rpt.sale), 100::bigint, 'history is intact');
UPDATE rpt.sale SET customer_sk = 10 WHERE sale_id = 10;

CREATE TABLE app.note (quarter int, customer_id text,
                       FOREIGN KEY (quarter, customer_id) REFERENCES rpt.customer (quarter, customer_id))
PARTITION BY LIST (quarter);
CREATE TABLE app.note_any PARTITION OF app.note DEFAULT;
INSERT INTO app.note VALUES (200901, '1'), (200902, NULL), (200902, '999');
SELECT matches(rpt.error_of('EXECUTE clear'), '^23503 .*\(quarter, customer_id\)=\(200902, 999\).*app.note',
               'a composite key from a partitioned table');
DELETE FROM app.note WHERE customer_id = '999';

CREATE TABLE app.log (what text);
CREATE FUNCTION app.log() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO app.log VALUES (TG_LEVEL);
    RETURN NULL;
END
$$;
CREATE TRIGGER keep BEFORE DELETE ON rpt.sale FOR EACH ROW EXECUTE FUNCTION app.log();
SELECT matches(rpt.error_of('EXECUTE clear'), '^55000 could not delete every row', 'a trigger that keeps rows');
DROP TRIGGER keep ON rpt.sale;
CREATE RULE keep AS ON DELETE TO rpt.sale DO INSTEAD NOTHING;
SELECT matches(rpt.error_of('EXECUTE clear'), '^0A000 .*INSTEAD rule');
DROP RULE keep ON rpt.sale;

CREATE TRIGGER each_row AFTER DELETE ON rpt.customer FOR EACH ROW EXECUTE FUNCTION app.log();
CREATE TRIGGER once AFTER DELETE ON rpt.customer EXECUTE FUNCTION app.log();
CREATE RULE also AS ON DELETE TO rpt.customer DO ALSO INSERT INTO app.log VALUES ('RULE ' || old.quarter);
SELECT results_eq('clear', 'cleared', 'the real run');
SELECT results_eq('SELECT what, count(*)::int FROM app.log GROUP BY 1 ORDER BY 1',
                  $$VALUES ('ROW', 250), ('RULE 200902', 250), ('STATEMENT', 1)$$,
                  'triggers and rules act as for one DELETE');
SELECT is(nextval('rpt.customer_customer_sk_seq'), 751::bigint, 'the reload starts at 751');
SELECT throws_ok('DELETE FROM rpt.customer WHERE customer_sk = 1', '23503', NULL,
                 'the foreign keys'' triggers work afterwards');

CREATE TABLE app.hen (id int PRIMARY KEY, year smallint, egg int NOT NULL);
CREATE TABLE app.egg (id int PRIMARY KEY, year smallint, hen int NOT NULL REFERENCES app.hen);
INSERT INTO app.hen SELECT n, 2009, n FROM generate_series(1, 100) AS n;
INSERT INTO app.egg SELECT n, 2009, n FROM generate_series(1, 100) AS n;
ALTER TABLE app.hen ADD FOREIGN KEY (egg) REFERENCES app.egg;
CREATE TEMP VIEW scans AS SELECT pg_stat_get_xact_numscans('app.egg'::regclass) AS n;
SELECT n AS scans_before FROM scans \gset
SELECT results_eq($$SELECT deleted, next_key FROM starload.clear_period('app.hen, app.egg', 'year', 2009)$$,
                  'VALUES (100::bigint, NULL::bigint), (100, NULL)', 'a cycle, with a smallint period');
SELECT cmp_ok(n - :scans_before, '<', 10::bigint, 'a foreign key without an index costs no scan for each row')
FROM scans;

SELECT throws_ok('SELECT starload.clear_period(' || arguments || ')', state, NULL, arguments)
FROM (VALUES
    ($$'app.hen', 'year', 200901$$, '22003'),
    ($$'app.hen', 'missing', 2009$$, '42703'),
    ($$'app.hen', 'year, id', 2009$$, '42602'),
    ($$'app.hen', 'year', NULL$$, '22004'),
    ($$'app.customer', 'name', 2009$$, '42804')
) AS cases (arguments, state);

SELECT * FROM finish();
ROLLBACK;
