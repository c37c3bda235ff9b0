-- load_star and time: the event time that no option names, orders with lines, and versions that the source spells out.
BEGIN;
\ir ../fixtures/star.sql
SELECT no_plan();

CREATE SCHEMA stg;
CREATE TABLE day (day_sk int PRIMARY KEY, day date UNIQUE);
INSERT INTO day SELECT day_sk, day FROM calendar('2020-01-01', '2020-01-31');
CREATE TABLE shop (shop_sk serial PRIMARY KEY, code text, opened date, valid_from date, valid_to date, UNIQUE (code, valid_from));
INSERT INTO shop (code, opened, valid_from, valid_to)
VALUES ('S', '2019-01-01', '2020-01-01', '2020-01-10'), ('S', '2019-01-01', '2020-01-10', NULL);
CREATE TABLE sale (ticket int PRIMARY KEY, shop_sk int REFERENCES shop, sold date, loaded timestamptz DEFAULT now());
CREATE TABLE stg.sale AS SELECT * FROM (VALUES ('1', 'S', '2020-01-05'), ('2', 'S', '2020-01-15')) AS v (ticket, code, sold);

-- One time
SELECT loads($$load_star('sale', 'stg.*')$$, 'shop: | sale: staged=2 inserted=2', 'a fact with one time needs no event_time');
SELECT holds('SELECT ticket, shop_sk FROM sale ORDER BY 1', '(1,1) (2,2)', 'and takes the version of that time');
SELECT fails($$load_fact('sale', 'stg.sale')$$, '22023 %needs an event_time%', 'load_fact still asks');
SELECT loads($$load_star('sale', 'SELECT 3 AS ticket, ''S'' AS code, date ''2018-01-01'' AS opened, ''2020-01-11'' AS sold',
                         as_of => '2020-01-12')$$,
             'shop: staged=1 versioned=1 | sale: staged=1 inserted=1 rekeyed=1', 'a dimension''s time in an extract is not the fact''s');
SELECT holds('SELECT ticket, shop_sk FROM sale ORDER BY 1', '(1,1) (2,3) (3,2)', 'and a late change goes by the fact''s');
CREATE TABLE visit (id int PRIMARY KEY, shop_sk int REFERENCES shop, day_sk int REFERENCES day, paid date);
CREATE TABLE stg.visit AS SELECT 1 AS id, 'S' AS code, '2020-01-11' AS day;
SELECT loads($$load_star('visit', 'stg.*')$$, 'day: | shop: | visit: staged=1 inserted=1', 'the time may be a day of a calendar');
SELECT holds('SELECT shop_sk FROM visit', '(2)', 'which picks the version');

-- More than one, or none
ALTER TABLE stg.visit ADD paid text;
SELECT fails($$load_star('visit', 'stg.*')$$, '22023 %needs an event_time%time: day, paid.%', 'two times');
ALTER TABLE stg.visit DROP day, ADD day_sk int;
SELECT fails($$load_star('visit', 'stg.*')$$, '22023 %needs an event_time%time: paid, day_sk.%', 'a calendar''s key is a time too');
SELECT fails($$load_star('sale', 'SELECT *, sold AS ordered FROM stg.sale')$$, '22023 %needs an event_time%time: sold, ordered.%',
             'so may text be that no table takes');
SELECT fails($$load_star('sale', 'SELECT ticket, code FROM stg.sale')$$, '22023 %needs an event_time%', 'no time');

-- A fact that another references
CREATE TABLE line (ticket int REFERENCES sale, line int, PRIMARY KEY (ticket, line));
CREATE TABLE stg.line AS SELECT 1 AS ticket, 1 AS line;
SELECT fails($$load_star('line', 'stg.*')$$, '22023 cannot tell whether k.sale is a dimension or a fact%', 'orders with lines');
SELECT loads($$load_star('line', 'stg.*', '{"sale": {"kind": "dimension"}}', dry_run => true)$$,
             'shop: | sale: staged=2 updated=1 existing=1 | line: staged=1 inserted=1', 'as a dimension they take the version of as_of');
SELECT loads($$load_star('line', 'stg.*', '{"sale": {"kind": "fact"}}')$$,
             'shop: | sale: staged=2 existing=2 | line: staged=1 inserted=1', 'as facts they keep their own');

-- History that is kept upstream
TRUNCATE stg.sale;
DROP TABLE line;
CREATE TABLE stg.shop AS SELECT code, opened, valid_from, valid_to FROM shop;
UPDATE stg.shop SET valid_to = '2020-01-14' WHERE valid_to IS NULL;
INSERT INTO stg.shop VALUES ('S', '2017-01-01', '2020-01-14', NULL);
SELECT loads($$load_star('sale', 'stg.*')$$, 'shop: staged=4 inserted=1 updated=1 existing=2 | sale: rekeyed=1', 'a staged version moves facts');
SELECT holds('SELECT ticket, valid_from FROM sale JOIN shop USING (shop_sk) ORDER BY 1', '(1,2020-01-01) (2,2020-01-14) (3,2020-01-10)',
             'to the version of their time');
SELECT loads($$load_star('sale', 'stg.*')$$, 'shop: staged=4 existing=4 | sale:', 'once');

SELECT * FROM finish();
ROLLBACK;
