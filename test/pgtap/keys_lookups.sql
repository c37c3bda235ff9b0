-- How lookups are found and written, in facts and in snowflakes.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE TABLE day (day_sk int PRIMARY KEY, day date UNIQUE);
CREATE TABLE item (item_sk serial PRIMARY KEY, maker text, code char(4), UNIQUE (maker, code));
INSERT INTO day VALUES (20090326, '2009-03-26'), (20090327, '2009-03-27');
INSERT INTO item (maker, code) VALUES ('m', 'a'), ('m', 'b'), ('m', NULL);
CREATE TABLE sale (
    sk bigint GENERATED ALWAYS AS IDENTITY, item_sk bigint NOT NULL REFERENCES item, day_sk int REFERENCES day,
    ship_sk int DEFAULT 20090327 REFERENCES day, ticket int, paid numeric
);
CREATE TABLE stg (maker text, code text, day timestamp, shipped text, ticket int, paid numeric);
INSERT INTO stg VALUES
    ('m', 'b ', '2009-03-26 10:00', '2009-03-27', 1, 5), ('m', 'b ', '2009-03-26 10:00', '2009-03-27', 1, 5),
    ('m', NULL, '2009-03-27', NULL, 2, 6);
CREATE FUNCTION sales(lookups text, options text DEFAULT '') RETURNS text LANGUAGE sql
RETURN format($$load_fact('sale', 'stg', lookups => %L %s)$$, lookups, options);

SELECT fails(sales(NULL), '42702 columns "day_sk" and "ship_sk" of k.sale would both be looked up by (day)%', 'two roles are not guessed');
SELECT gives(sales('{"ship_sk": "shipped"}'), 'staged=3 inserted=3 keys=1..3', 'one is named; two identical facts are two rows');
SELECT holds('TABLE sale ORDER BY sk', '(1,2,20090326,20090327,1,5) (2,2,20090326,20090327,1,5) (3,3,20090327,,2,6)',
    'composite keys, padding, null parts, null keys and casts');
TRUNCATE sale RESTART IDENTITY;
SELECT gives(sales('{"Ship_SK": null, "day_sk": {"dimension": "k.day", "match": {"day": "shipped"}}, "item_sk": "maker, code"}'),
    'staged=3 inserted=3 keys=1..3', 'the full form, a list and null');
SELECT holds('SELECT item_sk, day_sk, ship_sk FROM sale ORDER BY sk', '(2,20090327,20090327) (2,20090327,20090327) (3,,20090327)', 'null leaves the default');
TRUNCATE sale RESTART IDENTITY;
SELECT gives($$load_fact('sale', 'SELECT 1 AS item_sk, 7 AS day_sk, 20090326 AS ship_sk, day FROM stg LIMIT 1', lookups => '{"day_sk": "day"}')$$,
    'staged=1 inserted=1 keys=1..1', 'a staged surrogate is copied');
SELECT holds('SELECT item_sk, day_sk, ship_sk FROM sale', '(1,20090326,20090326)', 'unless lookups names its column');
SELECT fails($$load_fact('sale', 'SELECT day, maker FROM stg', lookups => '{"ship_sk": null}')$$,
    '42703 nothing fills column "item_sk" of k.sale, which references k.item%', 'a foreign key that nothing fills');

SELECT fails(sales(lookups), pattern, lookups)
FROM (VALUES
    ('[]', '22023 lookups must be a JSON object%'),
    ('{"nope": "day"}', '42703 column "nope", named in lookups, does not exist in k.sale%'),
    ('{"ship_sk": "nope"}', '42703 column "nope"%k.stg%'),
    ('{"ship_sk": 1}', '22023 "ship_sk" in lookups must be%'),
    ('{"ship_sk": "shipped", "SHIP_SK": null}', '42701 %two entries%'),
    ('{"ship_sk": {"dimention": "day"}}', '22023 %"dimention"%'),
    ('{"ship_sk": {"dimension": "nope"}}', '42P01 %"nope"%'),
    ('{"ship_sk": {"dimension": 1}}', '22023 "dimension" in lookups must be a string'),
    ('{"ship_sk": {"match": {}}}', '22023 "match" in lookups%'),
    ('{"ship_sk": {"match": {"nope": "shipped"}}}', '42703 column "nope"%k.day%'),
    ('{"ship_sk": {"match": "shipped", "on_missing": "nope"}}', '22023 %on_missing: "nope"%'),
    ('{"ship_sk": {"match": "shipped", "validity": "a, b"}}', '42703 column "a", named in validity%'),
    ('{"ship_sk": "shipped, day"}', '22023 cannot tell which columns of k.day to match%'),
    ('{"ship_sk": null, "ticket": "day"}', '22023 column "ticket" of k.sale has no foreign key%'),
    ('{"ship_sk": null, "ticket": {"dimension": "day_pkey", "match": {"day_sk": "ticket"}, "surrogate": "day_sk"}}', '42809 %'),
    ('{"ship_sk": null, "sk": {"dimension": "day"}}', '22023 column "sk" of k.sale cannot be looked up%')
) AS cases (lookups, pattern);

-- Reruns and corrections
TRUNCATE sale RESTART IDENTITY;
\set roles '''{"ship_sk": "shipped"}'''
SELECT gives(sales(:roles, $$, key => 'ticket, item_sk'$$), 'staged=3 inserted=2 duplicates=1 keys=1..2', 'a key may include a looked-up column');
UPDATE stg SET paid = 7, shipped = '2009-03-26' WHERE ticket = 2;
SELECT gives(sales(:roles, $$, key => 'ticket, item_sk'$$), 'staged=3 existing=2 duplicates=1', 'a rerun is safe');
SELECT gives(sales(:roles, $$, key => 'ticket', overwrite => '*'$$), 'staged=3 updated=1 existing=1 duplicates=1', 'overwrite corrects facts');
SELECT holds('SELECT sk, ship_sk, paid FROM sale WHERE ticket = 2', '(2,20090326,7)', 'and their lookups');
SELECT fails(sales(:roles, $$, key => 'maker'$$), '42703 %', 'a key is made of the target''s columns');
SELECT fails(sales(:roles, $$, overwrite => 'paid'$$), '22023 %without a business key%', 'overwrite needs a key');
UPDATE stg SET ticket = NULL WHERE ticket = 2;
SELECT fails(sales(:roles, $$, key => 'ticket'$$), '23502 row 3 of k.stg has no business key%', 'a fact''s null key is an error');

-- No foreign keys, indexes or sequences
CREATE TABLE shop (gone int, s_sk int, s_id int, alias int);
ALTER TABLE shop DROP gone;
INSERT INTO shop VALUES (1, 2, 50), (2, 1, 60), (3, 9, 70), (4, 9, 80);
CREATE TABLE visit (shop_sk int);
CREATE FUNCTION visits(id int, entry text) RETURNS text LANGUAGE sql
RETURN format($$load_fact('visit', 'SELECT %s AS shop', lookups => '{"shop_sk": {"dimension": "shop", %s}}')$$, id, entry);
SELECT gives(visits(1, '"match": {"s_id": "shop"}'), 'staged=1 inserted=1', 'a lookup needs no foreign key');
SELECT gives(visits(1, '"match": {"s_id": "shop"}, "surrogate": "alias"'), 'staged=1 inserted=1', 'and may name the column to copy');
SELECT holds('TABLE visit ORDER BY 1', '(2) (60)', 'which is otherwise the first');
SELECT fails(visits(1, '"match": "shop"'), '22023 cannot tell which columns of k.shop to match%', 'a number is not taken for the surrogate itself');
SELECT fails(visits(9, '"match": {"s_id": "shop"}, "on_missing": "null"'), '21000 more than one row of k.shop has (s_id)=(9) | % row 1 of %', 'two matches are an error');

-- Natural and composite foreign keys, and a choice of business keys
CREATE TABLE currency (code text PRIMARY KEY);
CREATE TABLE account (bank int, n int, iban text UNIQUE, nick text UNIQUE, PRIMARY KEY (bank, n));
INSERT INTO currency VALUES ('EUR');
INSERT INTO account VALUES (3, 4, 'X', 'mine');
CREATE TABLE payment (paid_in text REFERENCES currency, b int, a int, FOREIGN KEY (b, a) REFERENCES account);
SELECT gives($$load_fact('payment', $q$SELECT 'EUR' AS unit, 'X' AS iban$q$, lookups => '{"paid_in": "unit"}')$$, 'staged=1 inserted=1', 'keys that are no surrogates');
SELECT holds('TABLE payment', '(EUR,3,4)', 'one lookup fills every column of its foreign key');
SELECT fails($$load_fact('payment', $q$SELECT 'EUR' AS code, iban, nick FROM account$q$)$$, '42702 %by (iban) or by (nick)%', 'two business keys: it asks');

-- event_time
CREATE TABLE customer (customer_sk serial PRIMARY KEY, id text, valid_from timestamptz, valid_to timestamptz, UNIQUE (id, valid_from));
INSERT INTO customer (id, valid_from, valid_to)
VALUES ('A', '2020-01-01', '2020-02-01'), ('A', '2020-02-01', '2020-03-01'), ('A', '2020-04-01', NULL), ('B', '2020-01-01', '2020-02-01');
CREATE TABLE call (n serial, customer_sk int REFERENCES customer);
CREATE VIEW calls (id, at) AS VALUES
    ('A', '2019-01-01'), ('A', '2020-01-31 23:59:59.999999'), ('A', '2020-02-01'), ('A', '2020-03-15'), ('A', 'infinity'), ('A', NULL), ('B', '2020-01-15');
SELECT fails($$load_fact('call', 'calls')$$, '22023 k.customer keeps history, so column "customer_sk" needs an event_time%', 'history needs event_time');
SELECT fails($$load_fact('call', 'calls', event_time => 'at')$$, '23503 %(id)=(A) at 2020-03-15 00:00:00+00 (closed), (A) at null; the first is row 4.%', 'a gap is a miss');
SELECT gives($$load_fact('call', 'calls', event_time => 'at', on_missing => 'null')$$, 'staged=7 inserted=7 missing={"customer_sk": 2} keys=1..7', 'each event');
SELECT holds('SELECT customer_sk FROM call ORDER BY n', '(1) (1) (2) () (3) () (4)', 'takes the version of its time, or the first');
TRUNCATE call;
SELECT gives($$load_fact('call', 'calls', event_time => 'at', on_missing => 'null', lookups => '{"customer_sk": {"event_time": "Current"}}')$$,
    'staged=7 inserted=7 missing={"customer_sk": 1} keys=8..14', 'an entry has its own event_time');
SELECT holds('SELECT customer_sk FROM call ORDER BY n', '(3) (3) (3) (3) (3) (3) ()', 'current is the open version');
UPDATE customer SET valid_to = '2020-02-02' WHERE customer_sk = 1;
SELECT fails($$load_fact('call', 'calls', event_time => 'at')$$, '21000 more than one row of k.customer has (id)=(A) at one time | % row 3 of %', 'overlapping versions');

UPDATE customer SET valid_to = NULL WHERE customer_sk = 1;
INSERT INTO customer (id, valid_from, valid_to) VALUES ('A', '2020-03-10', '2020-03-10');
TRUNCATE call;
SELECT gives($$load_fact('call', $q$SELECT * FROM calls WHERE at = '2020-03-15'$q$, event_time => 'at')$$,
    'staged=1 inserted=1 keys=15..15', 'are no error at a time when only one holds');
SELECT holds('SELECT customer_sk FROM call', '(1)', 'though it is not the last to start');
UPDATE customer SET valid_to = '2020-02-01' WHERE customer_sk = 1;

-- Snowflakes
CREATE TABLE card (sk serial, card text UNIQUE, customer_sk int REFERENCES customer);
SELECT gives($$load_dimension('card', $q$SELECT 'x' AS card, 'A' AS id$q$, as_of => '2020-02-15')$$, 'staged=1 inserted=1 keys=1..1', 'a dimension has lookups too');
SELECT holds('TABLE card', '(1,x,2)', 'at as_of');
SELECT fails($$load_dimension('card', $q$SELECT 'y' AS card, 'Z' AS id$q$)$$, '23503 %(id)=(Z)%', 'where a miss is an error');
SELECT gives($$load_dimension('card', $q$SELECT 'y' AS card, 'Z' AS id$q$, lookups => '{"customer_sk": {"on_missing": "infer"}}')$$,
    'staged=1 inserted=1 keys=2..2', 'unless the entry says otherwise');

CREATE TABLE staff (sk serial PRIMARY KEY, id int UNIQUE, boss_sk int REFERENCES staff);
CREATE FUNCTION hire(query text, options text DEFAULT '') RETURNS text LANGUAGE sql
RETURN format($$load_dimension('staff', %L, lookups => '{"boss_sk": "boss"}' %s)$$, query, options);
SELECT gives(hire('SELECT n AS id, nullif(n + 1, 2601) AS boss FROM generate_series(101, 2600) n'), 'staged=2500 inserted=2500 keys=1..2500', 'rows reference later rows of their load');
SELECT holds('SELECT count(*) FROM staff s JOIN staff b ON b.sk = s.boss_sk AND b.id = s.id + 1', '(2499)', 'each the right one');
SELECT gives(hire('SELECT 101 AS id, 7 AS boss UNION ALL SELECT 7, 7', $$, overwrite => '*', dry_run => true$$), 'staged=2 inserted=1 updated=1 keys=2501..2501', 'in a dry run too');
SELECT gives(hire('SELECT 101 AS id, 7 AS boss UNION ALL SELECT 7, 7', $$, overwrite => '*'$$), 'staged=2 inserted=1 updated=1 keys=2501..2501', 'an old row gets a new parent');
SELECT holds('TABLE staff ORDER BY id LIMIT 2', '(2501,7,2501) (1,101,2501)', 'which references itself');
SELECT fails(hire('SELECT 8 AS id, 9 AS boss'), '23503 %(id)=(9)%', 'a parent that is nowhere');

SELECT * FROM finish();
ROLLBACK;
