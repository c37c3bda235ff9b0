-- Lookups and index builds that are several times larger than memory.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();
CREATE EXTENSION amcheck SCHEMA k;

CREATE TABLE large (large_sk serial PRIMARY KEY, code text UNIQUE);
CREATE TABLE small (small_sk serial PRIMARY KEY, name text UNIQUE);
CREATE TABLE fact (fact_sk serial PRIMARY KEY, large_sk int REFERENCES large, small_sk int REFERENCES small, n int);
INSERT INTO small (name) SELECT 'S' || n FROM generate_series(1, 10) AS n;
CREATE VIEW members AS SELECT md5(n::text) AS code FROM generate_series(1, 100000) AS n;

-- The keys take 4.5 MB to presort, and so make two runs.
SELECT coalesce((SELECT collname FROM pg_collation WHERE collname = 'en-x-icu'), 'default') AS collation \gset
CREATE TABLE built (code text COLLATE :"collation" UNIQUE);
SET LOCAL maintenance_work_mem = '4MB';
SELECT fails($$load_fact('built', $q$TABLE members UNION ALL SELECT md5('7')$q$)$$,
    '23505 %(code)=(' || md5('7') || ')%', 'a duplicate is found across runs');
TRUNCATE built;
SELECT gives($$load_fact('built', 'members')$$, 'staged=100000 inserted=100000', 'an index is built from runs');
SELECT lives_ok($$SELECT bt_index_check('built_code_key', true)$$, 'and is whole');

INSERT INTO large (code) TABLE members;
ANALYZE large;
CREATE TABLE staged AS
SELECT n, md5((1 + n * 7919 % 100500)::text) AS code, 'S' || 1 + n % 10 AS name FROM generate_series(1, 30000) AS n;
CREATE VIEW expected AS
SELECT n AS fact_sk, large_sk, small_sk, n FROM staged LEFT JOIN large USING (code) INNER JOIN small USING (name);
SELECT count(*) AS missing, min(n) AS first FROM expected WHERE large_sk IS NULL \gset

SET LOCAL maintenance_work_mem = '64MB';
SELECT error_of($$load_fact('fact', 'staged')$$) AS in_memory \gset
SET LOCAL maintenance_work_mem = '1MB';
SELECT is(error_of($$load_fact('fact', 'staged')$$), :'in_memory', 'the examples of misses do not depend on memory');
SELECT fails($$load_fact('fact', 'staged')$$, format('23503 %%: %s rows have no member %% the first is row %s.%%', :missing, :first),
    'misses are counted over all rounds');
SELECT gives($$load_fact('fact', 'staged', on_missing => 'null')$$,
    format('staged=30000 inserted=30000 missing={"large_sk": %s} keys=1..30000', :missing), 'the large lookup goes last');
SELECT bag_eq('TABLE fact', 'TABLE expected', 'and keys follow the order of the source');

TRUNCATE fact RESTART IDENTITY;
CREATE TABLE rejected (LIKE staged, reason text);
SELECT run($$load_fact('fact', 'staged', on_missing => 'reject', rejects => 'rejected')$$) \gset
SELECT results_eq('SELECT n, code, name FROM rejected',
    'SELECT n, code, name FROM staged INNER JOIN expected USING (n) WHERE large_sk IS NULL ORDER BY n',
    'rejected rows come whole and in order');
SELECT bag_eq('TABLE fact', 'SELECT row_number() OVER (ORDER BY n)::int, large_sk, small_sk, n FROM expected WHERE large_sk IS NOT NULL',
    'and so do the others');

-- The trigger runs while the load still has its memory.
CREATE TABLE carrier (sk serial PRIMARY KEY, carrier_code text UNIQUE);
INSERT INTO carrier VALUES (-1, '?');
CREATE TABLE parcel (id int, carrier_sk int NOT NULL REFERENCES carrier);
CREATE TABLE load_memory (bytes bigint);
CREATE FUNCTION note_memory() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO load_memory SELECT total_bytes FROM pg_backend_memory_contexts WHERE name = 'starload load';
    RETURN NULL;
END $$;
CREATE TRIGGER note AFTER INSERT ON parcel EXECUTE FUNCTION note_memory();
SELECT gives($$load_fact('parcel', 'SELECT generate_series(1, 3000) AS id, NULL AS carrier_code', 'id',
    ignore_nulls => 'carrier_sk', on_missing => 'unknown')$$,
    'staged=3000 inserted=3000 missing={"carrier_sk": 3000}', 'new rows take the unknown member under ignore_nulls');
SELECT ok((SELECT bytes FROM load_memory) < 3000 * 1000, 'and keep no memory for it');

SELECT * FROM finish();
ROLLBACK;
