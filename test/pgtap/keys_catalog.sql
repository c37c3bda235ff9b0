-- What a load takes from the catalog: unique indexes, their predicates, and the bounds of partitions.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

-- A failed CREATE INDEX CONCURRENTLY leaves an invalid index.
CREATE TABLE customer (sk serial PRIMARY KEY, id text, city text, valid_from date, valid_to date, UNIQUE (id, valid_from));
CREATE UNIQUE INDEX failed ON customer (id);
UPDATE pg_index SET indisvalid = false, indisready = false WHERE indexrelid = 'failed'::regclass;
ALTER TABLE customer ALTER city SET STATISTICS 10;
INSERT INTO customer (id, city, valid_from) VALUES ('a', 'Lund', '2020-01-01');
SELECT is(versioned, 1::bigint, 'an invalid unique index does not rule out history')
FROM load_star('customer', $$SELECT 'a' AS id, 'Oslo' AS city$$, as_of => '2021-01-01');
SELECT holds('SELECT city FROM customer ORDER BY sk', '(Lund) (Oslo)', 'so the old version keeps its value');

SELECT fails($$load_dimension('customer', 'SELECT id, city FROM customer', key => 'valid_from')$$,
    '22023 %only columns that tell versions apart%', 'a key that comes to nothing does not append');
CREATE TABLE flagged (id text, valid_from date, valid_to date, is_current int);
SELECT fails($$load_dimension('flagged', 'SELECT id FROM customer', 'id', surrogate => 'is_current')$$,
    '22023 %"is_current"%in two ways%', 'a flag is no surrogate');

CREATE TABLE offer (sk serial PRIMARY KEY, code text UNIQUE, valid_from date, valid_to date);
INSERT INTO offer (code, valid_from, valid_to) VALUES ('p', '2020-01-01', '2020-02-01');
CREATE TABLE claim (ticket int UNIQUE, day date, offer_sk int REFERENCES offer);
SELECT is(inserted, 1::bigint, 'naming the key of a table with one row for each member gives it no history')
FROM load_star('claim', $$SELECT 1 AS ticket, date '2020-03-01' AS day, 'p' AS code$$, '{"offer": {"key": "code", "source": null}}')
WHERE table_name = 'k.claim';

CREATE TABLE account (sk serial PRIMARY KEY, email text, name text, suspended_at date);
CREATE UNIQUE INDEX ON account (email) WHERE suspended_at IS NULL;
INSERT INTO account (email, name, suspended_at) VALUES ('e', 'old', '2020-01-01');
SELECT gives($$load_dimension('account', 'SELECT ''e'' AS email, ''new'' AS name', overwrite => 'name')$$,
    'staged=1 inserted=1 keys=2..2', 'suspended_at is not the end of a version');

CREATE TABLE recent (sk serial PRIMARY KEY, code text, since timestamptz);
CREATE UNIQUE INDEX ON recent (code) WHERE since >= '2020-01-01 00:00+00';
INSERT INTO recent (code, since) VALUES ('a', '2020-01-01 01:00+00');
SET LOCAL timezone = 'Asia/Shanghai';
SET LOCAL datestyle = 'SQL, DMY';
SELECT gives($$load_dimension('recent', 'SELECT code, since FROM recent')$$, 'staged=1 existing=1',
    'a predicate keeps its time where the zone''s abbreviation means another');
SET LOCAL timezone = 'UTC';
SET LOCAL datestyle = 'ISO, MDY';

CREATE TABLE item (sk serial PRIMARY KEY, code text, gone bool DEFAULT false);
CREATE FUNCTION is_live(item) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN NOT $1.gone; END';
CREATE UNIQUE INDEX ON item (code) WHERE is_live(item);
INSERT INTO item (code, gone) VALUES ('a', true), ('b', false);
SELECT gives($$load_dimension('item', 'SELECT code FROM item')$$, 'staged=2 inserted=1 existing=1 keys=3..3',
    'a predicate on the whole row');

CREATE TABLE kind (sk int, code text) PARTITION BY LIST (code);
CREATE TABLE kind_a PARTITION OF kind FOR VALUES IN ('a');
CREATE TABLE kind_none PARTITION OF kind FOR VALUES IN (NULL);
INSERT INTO kind VALUES (1, 'a'), (7, NULL);
CREATE TABLE thing (kind_sk int NOT NULL);
SELECT gives($$load_fact('thing', 'VALUES (''a''), (NULL)', on_missing => 'unknown',
    lookups => '{"kind_sk": {"dimension": "kind", "match": {"code": "column1"}, "surrogate": "sk"}}')$$,
    'staged=2 inserted=2', 'a null key is found in its own partition');
SELECT holds('TABLE thing', '(1) (7)', 'and gets that member');

-- Bounds and checks are the owner's own expressions, with types from the schema that "$user" stands for.
CREATE ROLE regress_keys_owner;
CREATE SCHEMA AUTHORIZATION regress_keys_owner;
CREATE SCHEMA copied AUTHORIZATION regress_keys_owner;
SET LOCAL ROLE regress_keys_owner;
SET LOCAL search_path = "$user", k, starload, public;
CREATE FUNCTION is_run_by_owner(int) RETURNS bool LANGUAGE plpgsql AS $$
BEGIN
    RETURN current_user = 'regress_keys_owner';
END $$;
CREATE DOMAIN guarded AS int CHECK (is_run_by_owner(value));
CREATE TYPE region AS (code guarded);
CREATE TABLE sale (region region, ticket int, paid int) PARTITION BY LIST (region);
CREATE TABLE sale_1 PARTITION OF sale FOR VALUES IN ('(1)');
CREATE TABLE sale_2 (paid int, ticket int, region region);
ALTER TABLE sale ATTACH PARTITION sale_2 FOR VALUES IN ('(2)');
INSERT INTO sale VALUES ('(1)', 1, 0), ('(2)', 2, 0), ('(2)', 3, 0);
SELECT gives($$load_fact('sale', 'SELECT ticket, ticket - 1 AS paid FROM sale WHERE ticket < 3', 'ticket',
    overwrite => 'paid', on_absent => 'delete')$$, 'staged=2 updated=1 existing=1 deleted=1', 'bounds are read as the caller');
SELECT holds('SELECT ticket, paid FROM sale ORDER BY 1', '(1,0) (2,1)', 'in a partition with another order of columns');

CREATE TABLE shop (id int CHECK (is_run_by_owner(id) AND id <> ALL ('{0}'::guarded[])));
INSERT INTO shop VALUES (1);
SELECT is(rows, 1::bigint, 'and so is a check that a copy tests last') FROM copy_tables('shop', 'copied');
RESET ROLE;

SELECT * FROM finish();
ROLLBACK;
