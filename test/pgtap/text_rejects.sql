-- max_rejects, and what a rejects table records.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE DOMAIN positive AS int CHECK (100 / value > 0);
CREATE TYPE mood AS ENUM ('glad');
CREATE TABLE person (sk serial PRIMARY KEY, id int UNIQUE, name varchar(3), rank positive, mood mood, valid_from date, valid_to date);
CREATE TABLE stg (id text, name text, rank text, mood text);
INSERT INTO stg VALUES ('1', 'Ann', '1', 'glad'), ('x', '-', '1', ''), ('3', 'Carl', '0', ''), ('4', 'Di', '1', 'sad'), ('5', 'Ed', '', ''), ('', 'No', '', '');
CREATE TABLE bad (LIKE stg, reason text);
CREATE TABLE whole (reason text, source_row jsonb, id int, unused int);

SELECT fails($$load_dimension('person', 'stg', rejects => 'bad')$$, '22P02 %"x" in row 2%', 'rejects alone takes no bad value');
SELECT fails($$load_dimension('person', 'stg', max_rejects => 1)$$, '22023 max_rejects needs a table%', 'max_rejects needs rejects');
SELECT fails($$load_dimension('person', 'stg', rejects => 'bad', max_rejects => -1)$$, '22023 %negative%', 'and is a count');
SELECT fails($$load_dimension('person', 'stg', rejects => 'bad', max_rejects => 2)$$,
    '22P02 column "mood" of k.person: %More than max_rejects (2) rows%"sad" in row 4%', 'one row too many fails the load');
SELECT gives($$load_dimension('person', 'stg', rejects => 'bad', max_rejects => 3, dry_run => true)$$, 'staged=6 inserted=2 skipped=4 keys=1..2', 'a dry run counts');
SELECT holds('TABLE bad', '', 'and writes none');
SELECT gives($$load_dimension('person', 'stg', rejects => 'bad', max_rejects => 3, as_of => '2009-01-01', order_by => 'nullif(id, '''')::int', parse => '{"null": "-"}')$$,
    'staged=6 inserted=2 skipped=4 keys=1..2', 'a dimension counts them as skipped');
SELECT results_eq('SELECT id, name, reason FROM bad', $$VALUES
    ('x', '-', 'id: invalid input syntax for type integer: "x"'),
    ('3', 'Carl', 'name: value too long for type character varying(3); rank: division by zero'),
    ('4', 'Di', 'mood: invalid input value for enum mood: "sad"')$$, 'each as it was staged, with all of its reasons');

SELECT gives($$load_dimension('person', 'stg', rejects => 'whole', max_rejects => 3)$$, 'staged=6 existing=2 skipped=4', 'source_row');
SELECT holds($$SELECT id, source_row ->> 'id', source_row ->> 'name' FROM whole$$, '(,x,-) (3,3,Carl) (4,4,Di)', 'has the whole row, so a column that cannot hold its value is null');

SELECT gives($$load_dimension('person', $q$SELECT '1' AS id, 'Annie' AS name UNION ALL SELECT '5', 'Ed'$q$, on_absent => 'close', rejects => 'bad', max_rejects => 1)$$,
    'staged=2 existing=1 skipped=1', 'a rejected member is not absent');
SELECT fails($$load_dimension('person', 'stg', on_absent => 'close', rejects => 'bad', max_rejects => 3)$$, '%rejected row 2 %', 'unless its key cannot be read');

CREATE TABLE shop (shop_sk serial PRIMARY KEY, shop int UNIQUE);
CREATE TABLE sale (shop_sk int NOT NULL REFERENCES shop, paid smallint);
CREATE VIEW sales (shop, paid) AS VALUES ('1', 1), ('2', 2), ('x', 3), ('3', 99999);
INSERT INTO shop (shop) VALUES (1);
TRUNCATE whole;
SELECT alike(run($$load_fact('sale', 'sales', on_missing => 'reject', rejects => 'whole', max_rejects => 2)$$), 'staged=4 inserted=1 rejected=3 %', 'misses do not count toward max_rejects');
SELECT results_eq('SELECT reason FROM whole', $$VALUES ('shop_sk: k.shop has no (shop)=(2)'), ('shop: invalid input syntax for type integer: "x"'),
    ('paid: smallint out of range; shop_sk: k.shop has no (shop)=(3)')$$, 'both kinds, in the source''s order');
SELECT gives($$load_fact('sale', 'sales', on_missing => 'infer', rejects => 'whole', max_rejects => 2)$$,
    'staged=4 inserted=2 rejected=2 missing={"shop_sk": 1}', 'a rejected row infers no member');
SELECT alike(run($$load_fact('sale', $q$SELECT 'x' AS shop$q$, rejects => 'whole', max_rejects => 1)$$), 'staged=1 rejected=1%', 'and an unread key fails no lookup');

CREATE TABLE renamed ("Shop No" text, paid int, at date DEFAULT now(), reason text);
SELECT fails($$load_fact('sale', 'sales', on_missing => 'reject', rejects => 'renamed')$$,
    '42703 k.renamed would not record all columns of a rejected row | Its columns ("Shop No") would be null, while it has none for (shop)%source_row%', 'a row must not lose its identity');

SELECT * FROM finish();
ROLLBACK;
