-- The bulk writer hands rows to indexes in the order of their bytes.  The
-- indexes must be whole and right where that is not their own order.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();
CREATE EXTENSION amcheck SCHEMA k;

CREATE FUNCTION check_indexes(name regclass) RETURNS text LANGUAGE sql
RETURN lives_ok(format($$SELECT bt_index_check(indexrelid, true) FROM pg_index INNER JOIN pg_class AS c ON c.oid = indexrelid
                         WHERE indrelid = %s AND c.relam = (SELECT oid FROM pg_am WHERE amname = 'btree')$$, name::oid),
                format('the indexes of %s are whole', name));

-- The first keys collate as their bytes do, and the last do not, or are null or long.
CREATE VIEW keys AS
SELECT n, CASE
    WHEN n <= 11000 THEN 'k' || lpad((n * 7919 % 11003)::text, 6, '0')
    WHEN n % 5 = 0 THEN 'K' || n
    WHEN n % 5 = 1 THEN 'é ' || n
    WHEN n % 5 = 2 THEN repeat('long', 40) || n
    WHEN n % 100 = 3 THEN repeat('compressed', 300) || n
END AS id, (n % 50 - 25) * 1.5 AS v
FROM generate_series(1, 12000) AS n;

SELECT coalesce((SELECT collname FROM pg_collation WHERE collname = 'en-x-icu'), 'default') AS collation \gset
CREATE TABLE built (n int, id text COLLATE :"collation" UNIQUE, v float8);
CREATE INDEX ON built (v DESC, id);
CREATE INDEX ON built (id text_pattern_ops) WHERE v > 0;
CREATE INDEX ON built (upper(id));
CREATE INDEX ON built USING hash (n);
CREATE TABLE grown (LIKE built INCLUDING INDEXES);

SELECT fails($$load_fact('built', $q$TABLE keys UNION ALL SELECT 0, 'k007919', 0$q$)$$, '23505 %(id)=(k007919)%', 'a build finds a duplicate');
TRUNCATE built;
SELECT gives($$load_fact('built', 'keys')$$, 'staged=12000 inserted=12000', 'a load into an empty table');
SELECT check_indexes('built');

INSERT INTO grown VALUES (0, 'first', 0);
SELECT fails($$load_fact('grown', $q$SELECT * FROM keys WHERE n < 50 UNION ALL SELECT 0, 'k007919', 0$q$)$$,
    '23505 %(id)=(k007919)%This is row 50 %', 'of two duplicates, the later fails');
SELECT gives($$load_fact('grown', 'keys')$$, 'staged=12000 inserted=12000', 'a load into a table with rows');
SELECT check_indexes('grown');

SET LOCAL enable_seqscan = off;
SELECT holds('SELECT count(*) FROM built WHERE n = 7 UNION ALL SELECT count(*) FROM grown WHERE n = 7', '(1) (1)', 'other kinds of index are filled too');

CREATE TABLE booking (during int4range, EXCLUDE USING gist (during WITH &&));
\set clash '$$load_fact(''booking'', ''SELECT int4range(n % 2500, n % 2500 + 1) AS during FROM generate_series(1, 2501) n'')$$'
SELECT fails(:clash, '23P01 %', 'an exclusion constraint holds in an empty table');
INSERT INTO booking VALUES ('empty');
SELECT fails(:clash, '23P01 %This is row 2501 %', 'and in one with rows');

CREATE TABLE lenient (id int UNIQUE DEFERRABLE INITIALLY DEFERRED);
SELECT gives($$load_fact('lenient', 'SELECT n % 2500 AS id FROM keys LIMIT 2501')$$, 'staged=2501 inserted=2501', 'a deferred unique constraint waits');
SELECT throws_ok('SET CONSTRAINTS ALL IMMEDIATE', '23505', NULL, 'and is then checked');

SELECT * FROM finish();
ROLLBACK;
