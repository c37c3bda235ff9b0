-- Keys match by their type's equality, however their Datums were made.
BEGIN;
SET client_min_messages = warning;
SELECT no_plan();

CREATE SCHEMA s;
SET search_path = s, public;

-- hashtext() leaves zeros above a negative int4, where a stored one has ones.
CREATE VIEW hashed AS SELECT hashtext(n::text) AS h, n FROM generate_series(1, 40) n;
SELECT ok(min(h) < 0, 'some hashes are negative') FROM hashed;

CREATE TABLE dim (sk serial PRIMARY KEY, h int UNIQUE, n int);
SELECT is(inserted, 40::bigint, 'a first load') FROM starload.load_dimension('dim', 'hashed', key => 'h');
SELECT is(inserted, 0::bigint, 'a computed key finds itself') FROM starload.load_dimension('dim', 'hashed', key => 'h');

CREATE TABLE pair (sk serial PRIMARY KEY, h int, n int);
INSERT INTO pair (h, n) TABLE hashed;
SELECT is(inserted, 0::bigint, 'as part of a longer key') FROM starload.load_dimension('pair', 'hashed', key => 'h, n');

-- A large table is asked for just the wanted keys.
INSERT INTO dim (h) SELECT generate_series(1, 5000);
ANALYZE dim;
SELECT is(inserted, 0::bigint, 'in a large table') FROM starload.load_dimension('dim', 'hashed', key => 'h');

CREATE TABLE fact (sk int REFERENCES dim, n int);
SELECT is(inserted, 40::bigint, 'a lookup') FROM starload.load_fact('fact', 'hashed');
SELECT set_eq('SELECT sk, n FROM fact', 'SELECT sk, n FROM dim WHERE n IS NOT NULL', 'finds the right members');

-- A negative surrogate key must not pass for a large one and move the sequence.
CREATE TABLE given (sk serial PRIMARY KEY, n int UNIQUE);
SELECT is(inserted, (SELECT count(*) FROM hashed WHERE h < 0), 'computed surrogate keys')
FROM starload.load_dimension('given', 'SELECT h AS sk, n FROM hashed WHERE h < 0', key => 'n');
SELECT is(nextval('given_sk_seq'), 1::bigint, 'leave the sequence alone');

CREATE TABLE wide (h bigint PRIMARY KEY);
INSERT INTO wide SELECT h FROM hashed;
CREATE SEQUENCE numbers MAXVALUE 40 CYCLE;
CREATE TABLE child (n int, h int DEFAULT hashtext(nextval('numbers')::text) REFERENCES wide);
SELECT is(inserted, 2000::bigint, 'a computed default meets its foreign key to a wider column')
FROM starload.load_fact('child', 'SELECT generate_series(1, 2000) AS n', lookups => '{"h": null}');

CREATE TABLE narrow (h int PRIMARY KEY);
INSERT INTO narrow VALUES (-1);
CREATE TABLE wide_child (h bigint REFERENCES narrow);
SELECT throws_ok(
    $$ SELECT starload.load_fact('wide_child', 'SELECT 4294967295 AS h FROM generate_series(1, 2000)') $$,
    '23503', NULL, 'a bigint does not match the integer with its low bits');

CREATE TYPE color AS ENUM ('red', 'blue');
CREATE DOMAIN paint AS color;
CREATE DOMAIN code AS char(4);
CREATE TABLE tin (sk serial PRIMARY KEY, paint paint, code code, UNIQUE (paint, code));
INSERT INTO tin (paint, code) SELECT 'red', n FROM generate_series(1, 3000) n;
ANALYZE tin;
SELECT results_eq(
    $$ SELECT inserted, existing FROM starload.load_dimension('tin',
           $q$ SELECT * FROM (VALUES ('red', '12'), ('blue', '12')) AS v (paint, code) $q$) $$,
    'VALUES (1::bigint, 1::bigint)', 'domains over an enum and over char(n), in a large table');

SELECT finish();
ROLLBACK;
