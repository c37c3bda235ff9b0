-- A source that is read by the page gives the rows that SELECT gives.
BEGIN;
SET client_min_messages = warning;
SELECT no_plan();

-- Every length and alignment, with a gap and with columns that old rows lack.
CREATE TABLE source (
    n int, flag bool, gone text, small int2, word text, big int8, id uuid, letter "char",
    amount numeric, address macaddr, span interval, list int8[], label name, long text);
CREATE FUNCTION pg_temp.fill(low int, high int, nulls int) RETURNS void LANGUAGE sql AS $$
    INSERT INTO source (n, flag, small, word, big, id, letter, amount, address, span, list, label, long)
    SELECT n, CASE WHEN n % nulls > 0 THEN n % 3 = 0 END, -n % 30000,
           CASE WHEN (n + 1) % nulls > 0 THEN repeat('w', n % 140) END, n * -10000000000, md5(n::text)::uuid,
           CASE WHEN (n + 2) % nulls > 0 THEN 'c' END, n / 7.0, '08:00:2b:01:02:03', n * interval '1 s',
           CASE WHEN (n + 3) % nulls > 0 THEN array_fill(n::int8, ARRAY[1 + n % 20]) END, 'L' || n,
           CASE n % 500 WHEN 0 THEN repeat('z', 50000)
                        WHEN 1 THEN (SELECT string_agg(md5((n + i)::text), '') FROM generate_series(1, 400) i)
                        ELSE '' END
    FROM generate_series(low, high) n
$$;
SELECT pg_temp.fill(1, 1500, 100000), pg_temp.fill(1501, 3000, 5);
ALTER TABLE source DROP gone, ADD later text DEFAULT 'old', ADD never int, ADD last int8 DEFAULT 7;
SELECT pg_temp.fill(3001, 3500, 7);
UPDATE source SET later = 'new', last = NULL WHERE n % 11 = 0;
DELETE FROM source WHERE n % 13 = 0 OR n BETWEEN 2000 AND 2400;

-- Partitions whose columns lie in other places
CREATE TABLE parted (LIKE source) PARTITION BY RANGE (n);
CREATE TABLE parted_low PARTITION OF parted FOR VALUES FROM (0) TO (1000);
CREATE TABLE parted_high AS
SELECT last, never, later, long, label, list, span, address, amount, letter, id, big, word, small, flag, n
FROM source WITH NO DATA;
ALTER TABLE parted ATTACH PARTITION parted_high DEFAULT;
INSERT INTO parted TABLE source;

-- More rows on a page than are left in a batch
CREATE TABLE narrow AS SELECT generate_series(1, 5000) AS n;

CREATE FUNCTION pg_temp.reads_alike(query text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS loaded, selected;
    EXECUTE format('CREATE TABLE selected AS SELECT row_number() OVER () AS sk, * FROM (%s) q', query);
    CREATE TABLE loaded (LIKE selected);
    PERFORM starload.load_fact('loaded', query, surrogate => 'sk');
    RETURN results_eq('SELECT md5(l::text), true FROM loaded l ORDER BY sk',
                      'SELECT md5(s::text), true FROM selected s UNION ALL '
                      'SELECT NULL, false WHERE NOT EXISTS (TABLE selected)', query);
END $$;

SELECT pg_temp.reads_alike(replace(query, '@', name))
FROM unnest(ARRAY['source', 'parted']) AS name, unnest(ARRAY[
    'SELECT * FROM @',
    'SELECT last, n FROM @',
    'SELECT small FROM @',
    'SELECT word AS a, big, word AS b, word::varchar AS c FROM @',
    'SELECT ctid AS place, tableoid AS holder, n FROM @',
    'SELECT xmin AS version, n FROM @',
    'SELECT * FROM @ WHERE n % 3 = 0 AND word > ''ww''',
    'SELECT n FROM @ WHERE last IS NULL OR length(long) > 10',
    'SELECT n FROM @ WHERE n > 1200 AND later = ''old''',
    'SELECT n FROM @ WHERE ctid::text LIKE ''%1)''',
    'SELECT n FROM @ t WHERE t::text LIKE ''%new%''',
    'SELECT n, n + 1 AS next FROM @',
    'SELECT n, word FROM @ UNION ALL SELECT small::int, later FROM source']) AS query;
SELECT pg_temp.reads_alike('TABLE narrow');

-- Row numbers count the rows that a condition keeps, those of known keys too.
CREATE TABLE dim (sk serial, n int UNIQUE, word varchar(200));
INSERT INTO dim (n) SELECT generate_series(1, 3000);
ANALYZE dim, narrow;
CREATE TABLE staged AS SELECT n, 'w'::varchar(200) AS word FROM generate_series(1, 4000) n;
INSERT INTO staged VALUES (NULL, 'x');
ANALYZE staged;
SELECT throws_ok(
    $$SELECT starload.load_dimension('dim', 'SELECT * FROM staged WHERE n IS DISTINCT FROM 5', on_null_key => 'error')$$,
    '23502', 'row 4000 of the source query has no business key');
SELECT results_eq(
    $$SELECT staged, inserted, existing, skipped FROM starload.load_dimension('dim', 'staged')$$,
    $$VALUES (4001::bigint, 1000::bigint, 3000::bigint, 1::bigint)$$);

-- A policy's condition holds, and comes before the query's own.
CREATE ROLE regress_page_reader;
GRANT SELECT ON narrow TO regress_page_reader;
CREATE TABLE seen (n int);
GRANT ALL ON seen TO regress_page_reader;
ALTER TABLE narrow ENABLE ROW LEVEL SECURITY;
CREATE POLICY odd ON narrow USING (n % 2 = 1);
SET ROLE regress_page_reader;
SELECT starload.load_fact('seen', 'SELECT n FROM narrow WHERE 1 / (n % 2) = 1');
SELECT throws_ok($$SELECT starload.load_fact('seen', 'SELECT n FROM source')$$, '42501');
RESET ROLE;
SELECT results_eq('TABLE seen', 'SELECT generate_series(1, 5000, 2)', 'row security');

SELECT * FROM finish();
ROLLBACK;
