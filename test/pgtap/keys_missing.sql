-- load_fact's on_missing.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE TABLE customer (customer_sk serial PRIMARY KEY, id varchar(3) UNIQUE, name text DEFAULT '?', is_inferred boolean);
CREATE TABLE day (day_sk int PRIMARY KEY, day date UNIQUE);
INSERT INTO customer VALUES (-1, NULL, 'Unknown', false), (0, '-', 'None', false), (DEFAULT, 'A', 'Ann', false);
INSERT INTO day VALUES (-1, NULL), (20090326, '2009-03-26');
CREATE TABLE sale (n int, customer_sk int REFERENCES customer, day_sk int NOT NULL REFERENCES day);
CREATE TABLE stg (n int, id text, day text);
INSERT INTO stg VALUES (1, 'A', '2009-03-26'), (2, 'X', '2009-03-26'), (3, NULL, '2009-03-26'), (4, 'X', '2009-03-26'),
    (5, 'Y', '2009-03-27'), (6, 'A', NULL);
CREATE VIEW known_days AS SELECT * FROM stg WHERE n < 5;
CREATE TABLE bad (LIKE stg, reason text, at date DEFAULT '2020-01-01');

SELECT fails($$load_fact('sale', 'stg')$$,
    E'23503 k.stg has rows for k.sale whose dimension members are missing | '
    'Column "customer_sk": 3 rows have no member in k.customer, such as (id)=(X), (Y); the first is row 2.\n'
    'Column "day_sk": 2 rows have no member in k.day, such as (day)=(2009-03-27), (null); the first is row 5. | %', 'error counts each column and gives keys');
SELECT fails($$load_fact('sale', 'stg', dry_run => true)$$, '23503 %', 'in a dry run too');
SELECT fails($$load_fact('sale', $q$SELECT 'A  B' AS id, day FROM stg$q$, on_missing => 'unknown')$$, '22001 %"A  B" in row 1%', 'a key is not cut short to match');

SELECT fails($$load_fact('sale', 'stg', on_missing => 'null')$$, '23503 % | Column "day_sk": 2 rows%', 'null cannot fill a NOT NULL column');
SELECT gives($$load_fact('sale', 'known_days', on_missing => 'NULL')$$, 'staged=4 inserted=4 missing={"customer_sk": 2}', 'null');
SELECT holds('SELECT customer_sk FROM sale ORDER BY n', '(1) () () ()', 'leaves the column null');

TRUNCATE sale;
SELECT gives($$load_fact('sale', 'stg', on_missing => 'unknown', lookups => '{"customer_sk": {"unknown_key": 0}}')$$,
    'staged=6 inserted=6 missing={"day_sk": 2, "customer_sk": 3}', 'unknown');
SELECT holds('SELECT customer_sk, day_sk FROM sale ORDER BY n', '(1,20090326) (0,20090326) (,20090326) (0,20090326) (0,-1) (1,-1)',
    'uses each unknown_key; a null key stays null where it may');
SELECT fails($$load_fact('sale', 'SELECT s.* FROM stg s, stg t', on_missing => 'unknown', unknown_key => -9)$$, '23503 %=(-9) is not present%', 'the unknown member must exist');

TRUNCATE sale;
SELECT gives($$load_fact('sale', 'stg', on_missing => 'reject', rejects => 'bad', dry_run => true)$$,
    'staged=6 inserted=2 rejected=4 missing={"day_sk": 2, "customer_sk": 3}', 'a dry run counts rejects');
SELECT gives($$load_fact('sale', 'stg', on_missing => 'reject', rejects => 'bad')$$,
    'staged=6 inserted=2 rejected=4 missing={"day_sk": 2, "customer_sk": 3}', 'reject');
SELECT holds('SELECT n FROM sale UNION ALL SELECT -n FROM bad ORDER BY 1', '(-6) (-5) (-4) (-2) (1) (3)', 'puts each row in one table, once');
SELECT holds('SELECT * FROM bad WHERE n = 5',
    '(5,Y,2009-03-27,"customer_sk: k.customer has no (id)=(Y); day_sk: k.day has no (day)=(2009-03-27)",2020-01-01)', 'as it was staged, with every reason');
SELECT fails($$load_fact('sale', 'stg', on_missing => 'reject')$$, '22023 %No table is given in rejects.%', 'reject needs a table');
SELECT fails($$load_fact('sale', 'stg', on_missing => 'reject', rejects => 'stg')$$, '42703 k.stg needs a column "reason"%', 'with a reason');
SELECT fails($$load_fact('sale', 'stg', on_missing => 'reject', rejects => 'sale')$$, '22023 %', 'that is not the target');

TRUNCATE sale;
SELECT gives($$load_fact('sale', 'known_days', on_missing => 'infer', dry_run => true)$$, 'staged=4 inserted=4 missing={"customer_sk": 2}', 'a dry run infers');
SELECT is((SELECT count(*) FROM customer), 3::bigint, 'nothing');
SELECT gives($$load_fact('sale', 'known_days', on_missing => 'infer')$$, 'staged=4 inserted=4 missing={"customer_sk": 2}', 'infer, beside a calendar that cannot');
SELECT holds('SELECT * FROM customer WHERE is_inferred', '(2,X,?,t)', 'adds each missing key once, and no null');
SELECT holds('SELECT customer_sk FROM sale ORDER BY n', '(1) (2) () (2)', 'and the facts use it');
SELECT fails($$load_fact('sale', 'stg', on_missing => 'infer')$$, '23503 %"day_sk"%cannot be "infer"%no sequence%', 'a miss in the calendar says why it is an error');
SELECT fails($$load_fact('sale', 'known_days', lookups => '{"day_sk": {"on_missing": "infer"}}')$$, '22023 on_missing cannot be "infer"%', 'asking it to infer is refused');
SELECT gives($$load_fact('sale', 'stg', on_missing => 'infer', rejects => 'bad', lookups => '{"day_sk": {"on_missing": "reject"}}')$$,
    'staged=6 inserted=4 rejected=2 missing={"day_sk": 2}', 'a rejected row infers nothing');
SELECT gives($$load_dimension('customer', $q$SELECT unnest('{X,A,B}'::text[]) AS id, 'New' AS name$q$)$$,
    'staged=3 inserted=1 updated=1 existing=1 keys=3..3', 'the next load completes the member');
SELECT holds('SELECT * FROM customer WHERE customer_sk > 0 ORDER BY 1', '(1,A,Ann,f) (2,X,New,f) (3,B,New,f)', 'in place, without overwrite');

CREATE TABLE gift (giver int NOT NULL REFERENCES customer, taker int REFERENCES customer);
SELECT gives($$load_fact('gift', $q$SELECT 'P' AS a, unnest('{P,Q}'::text[]) AS b$q$, on_missing => 'infer', lookups => '{"giver": "a", "taker": "b"}')$$,
    'staged=2 inserted=2 missing={"giver": 2, "taker": 1}', 'two roles infer into one dimension');
SELECT holds('TABLE gift ORDER BY 2', '(4,4) (4,5)', 'and share a member');
SELECT fails($$load_fact('gift', 'SELECT NULL AS a', on_missing => 'infer', lookups => '{"giver": "a", "taker": null}')$$, '23503 %(id)=(null)%', 'a null is never inferred');

CREATE TABLE visit (customer_sk int REFERENCES customer, on_day date REFERENCES day (day));
SELECT gives($$load_fact('visit', 'SELECT 1 AS id, 20090326 AS day_sk', on_missing => 'unknown')$$,
    'staged=1 inserted=1 missing={"customer_sk": 1}', 'unknown, beside a column that cannot hold unknown_key');

CREATE DOMAIN required AS int NOT NULL;
CREATE DOMAIN checked AS int CHECK (VALUE IS NOT NULL);
CREATE TABLE by_not_null (customer_sk required REFERENCES customer);
CREATE TABLE by_check (customer_sk checked REFERENCES customer);
SELECT fails($$load_fact('by_not_null', 'known_days')$$, '23503 %(id)=(null)%', 'a NOT NULL domain takes no null');
SELECT fails($$load_fact('by_check', 'stg', on_missing => 'null')$$, '23503 %', 'nor does one whose check refuses it');

SELECT * FROM finish();
ROLLBACK;
