-- load_fact creates the range partitions that its rows lack.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE FUNCTION partitions(parent regclass) RETURNS text LANGUAGE sql SET timezone = 'UTC' SET datestyle = 'ISO' RETURN (
    SELECT string_agg(relname || regexp_replace(pg_get_expr(relpartbound, oid), 'FOR VALUES FROM|[()'']|TO |:00(\+00)?', '', 'g'), ', ' ORDER BY relname COLLATE "C")
    FROM pg_class JOIN pg_inherits ON inhrelid = oid WHERE inhparent = parent);
CREATE FUNCTION load_times(type text, grain text, times text[]) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('DROP TABLE IF EXISTS t; CREATE TABLE t (at %s) PARTITION BY RANGE (at)', type);
    PERFORM load_fact('t', format('SELECT unnest(%L::%s[]) AS at', times, type), partitions => grain);
    RETURN partitions('t');
END $$;

SELECT is(load_times('date', 'day', '{2024-02-29,1999-12-31,2024-02-29}'), 't_19991231 1999-12-31 2000-01-01, t_20240229 2024-02-29 2024-03-01', 'days');
SELECT is(load_times('date', ' Month', '{2024-03-01,2024-01-31,2024-01-01}'), 't_202401 2024-01-01 2024-02-01, t_202403 2024-03-01 2024-04-01', 'only months with rows');
SELECT is(load_times('timestamp', 'quarter', '{2024-06-30 23:59:59.999999}'), 't_2024q2 2024-04-01 00 2024-07-01 00', 'a quarter');
SET LOCAL timezone = 'Asia/Shanghai';
SET LOCAL datestyle = 'SQL, DMY';
SELECT is(load_times('timestamptz', 'year', '{2023-12-31 17:00+00}'), 't_2024 2023-12-31 16 2024-12-31 16', 'a year in the session''s zone, under any DateStyle');
SET LOCAL timezone = 'America/Havana';
SELECT is(load_times('timestamptz', 'day', '{2023-11-05 04:30+00,2023-11-05 05:30+00}'),
    't_20231104 2023-11-04 04 2023-11-05 05, t_20231105 2023-11-05 05 2023-11-06 05', 'a midnight that repeats');
SET LOCAL timezone = 'UTC';
SET LOCAL datestyle = 'ISO, MDY';

CREATE TABLE shop (sk serial PRIMARY KEY, code text UNIQUE);
INSERT INTO shop (code) VALUES ('a');
CREATE TABLE sale (sk serial, shop_sk int REFERENCES shop, ticket int, day date, UNIQUE (ticket, day)) PARTITION BY RANGE (day);
CREATE TABLE sale_0 PARTITION OF sale FOR VALUES FROM (MINVALUE) TO ('2024-01-10');
CREATE VIEW sales AS SELECT 'a' AS code, * FROM (VALUES (1, date '2024-01-09'), (2, '2024-01-10')) AS v (ticket, day);
SELECT gives($$load_fact('sale', 'sales', partitions => 'month', dry_run => true)$$, 'staged=2 inserted=2 keys=1..2', 'a dry run');
SELECT is(partitions('sale'), 'sale_0 MINVALUE 2024-01-10', 'creates none');
CREATE ROLE partition_loader;
GRANT ALL ON sale, sales, shop, sale_sk_seq TO partition_loader;
SET ROLE partition_loader;
SELECT fails($$load_fact('sale', 'sales', partitions => 'month', dry_run => true)$$, '42501 %', 'only the owner may add one');
SELECT gives($$load_fact('sale', 'SELECT * FROM sales WHERE ticket = 1', partitions => 'month')$$, 'staged=1 inserted=1 keys=1..1', 'if one is missing');
RESET ROLE;
SELECT gives($$load_fact('sale', 'sales', 'ticket', partitions => 'month')$$, 'staged=2 inserted=1 existing=1 keys=2..2', 'a load');
SELECT gives($$load_fact('sale', 'SELECT shop_sk, ticket, day + 22 AS day FROM sale', 'ticket', overwrite => 'day', partitions => 'month')$$,
    'staged=2 updated=2', 'an overwrite that moves rows');
SELECT is(partitions('sale'), 'sale_0 MINVALUE 2024-01-10, sale_202401 2024-01-10 2024-02-01, sale_202402 2024-02-01 2024-03-01', 'fill only the gaps');
SELECT holds('SELECT tableoid::regclass, ticket FROM sale ORDER BY 2', '(sale_202401,1) (sale_202402,2)', 'and hold the rows');
SELECT throws_ok($$INSERT INTO sale_202402 VALUES (9, 9, 9, '2024-02-02')$$, '23503', NULL, 'under the table''s constraints');

SELECT gives($$load_fact('sale', $q$SELECT 1 AS shop_sk, 7 AS ticket, date '2028-01-01' AS day$q$, 'ticket', deleted_when => 'true', partitions => 'day')$$,
    'staged=1 existing=1', 'a delete');
SELECT hasnt_table('sale_20280101', 'needs no partition');
SELECT fails($$load_fact('sale', $q$SELECT 1 AS shop_sk, date 'infinity' AS day$q$, partitions => 'day')$$, '23514 no partition%', 'infinity is in no day');
CREATE TABLE sale_rest PARTITION OF sale DEFAULT;
SELECT gives($$load_fact('sale', $q$SELECT 1 AS shop_sk, unnest('{NULL,2025-05-05}'::date[]) AS day$q$, partitions => 'year')$$,
    'staged=2 inserted=2 keys=4..5', 'beside a default partition');
SELECT holds('SELECT tableoid::regclass FROM sale WHERE sk > 3 ORDER BY sk', '(sale_rest) (sale_2025)', 'which takes the rows without a time');

SELECT fails($$load_fact('sale', 'sales', partitions => 'week')$$, '22023 %"day", "month", "quarter", "year"%', 'another grain');
SELECT fails($$load_fact('sale', 'SELECT 1 AS shop_sk', partitions => 'day')$$, '42703 %partition key%', 'no staged time');
SELECT fails($$load_fact('shop', 'sales', partitions => 'day')$$, '42809 %', 'no partitions');
CREATE TABLE numbered (ticket int) PARTITION BY RANGE (ticket);
SELECT fails($$load_fact('numbered', 'sales', partitions => 'day')$$, '42809 %', 'ranges of numbers');
CREATE TABLE sale_deep PARTITION OF sale FOR VALUES FROM ('2030-01-01') TO ('2031-01-01') PARTITION BY HASH (ticket);
SELECT fails($$load_fact('sale', $q$SELECT 1 AS shop_sk, date '2029-01-01' AS day$q$, partitions => 'year')$$, '23514 %itself partitioned%', 'two levels');

SELECT * FROM finish();
ROLLBACK;
