-- load_star from a staging schema: order, defaults, options, late changes and dry runs.
BEGIN;
\ir ../fixtures/star.sql
SELECT no_plan();

CREATE SCHEMA stg;
CREATE TABLE day (day_sk int PRIMARY KEY, day date UNIQUE);
CREATE TABLE region (region_sk serial PRIMARY KEY, region_id text UNIQUE, name text);
CREATE TABLE customer (customer_sk serial PRIMARY KEY, customer_id text, city text, region_sk int REFERENCES region,
                       valid_from date, valid_to date, UNIQUE (customer_id, valid_from));
CREATE TABLE sale (sale_sk serial PRIMARY KEY, ticket int UNIQUE, customer_sk int REFERENCES customer,
                   day_sk int REFERENCES day, paid int);
CREATE TABLE stg."Region" AS VALUES ('N', 'North');
ALTER TABLE stg."Region" RENAME column1 TO region_id;
ALTER TABLE stg."Region" RENAME column2 TO name;
CREATE TABLE stg.customer (customer_id text, city text, region_id text);
CREATE TABLE stg.sale (ticket int, customer_id text, day date, paid int);
CREATE VIEW stg.day AS SELECT * FROM calendar('2020-01-01', '2020-01-10');
INSERT INTO stg.customer VALUES ('C1', 'Oslo', 'N'), ('C2', 'Lyon', 'N');
INSERT INTO stg.sale VALUES (1, 'C1', '2020-01-02', 10), (2, 'C1', '2020-01-06', 20), (3, 'C2', '2020-01-06', 30);
\set timed '''{"*": {"event_time": "day"}}'''

-- Mistakes
SELECT fails(format($$load_star('sale', 'stg.*', %L)$$, options), pattern, options) FROM (VALUES
    ('[]', '22023 invalid value for options%'),
    ('{"sale": 1}', '22023 invalid value for options%neither%'),
    ('{"sales": {}}', '42P01 options names "sales"%k.day, k.region, k.customer, k.sale%'),
    ('{"sale": {"key": "ticket"}, "k.sale": {"key": "ticket"}}', '22023 %two entries%'),
    ('{"sale": {"track": "paid"}}', '22023 %fact k.sale%track%'),
    ('{"sale": {"kind": "cube"}}', '22023 %cube%'),
    ('{"*": {"evnt_time": "day"}}', '22023 %evnt_time%'),
    ('{"*": {"event_time": "dya"}}', '22023 options of "*" suit no table%event_time%'),
    ('{"*": {"stamp": {"batch": "1"}, "newer": "seq"}}', '22023 %suit no table%newer, stamp.batch%'),
    ('{"sale": {"event_time": "dya"}}', '42703 %"dya"%'),
    ('{"sale": {"event_time": "day", "overwrite": "nothing"}}', '42703 %"nothing"%'),
    ('{"sale": {"event_time": "day", "rejects": "stg.customer"}}', '%reason%'),
    ('{"sale": {"event_time": "day", "partitions": "month"}}', '42809 k.sale is not partitioned%'),
    ('{"*": {"partitions": "month"}}', '22023 %suit no table%partitions%'),
    ('{"sale": {"event_time": "day", "on_absent": "delete", "scope": "piad > 0"}}', '42703 %piad%'),
    ('{"sale": null}', '42P01 there is no source for k.sale%')) AS cases (options, pattern);
SELECT fails($$load_star('sale', 'nowhere.*')$$, '3F000 schema "nowhere"%', 'a schema that is not there');
SELECT fails($$load_star('sale', 'k.*')$$, '42P01 there is no source for k.sale%', 'a table is not its own source');
SELECT fails($$load_star('region', 'public.*')$$, '42P01 %any table%', 'a call that would load nothing');
SAVEPOINT s;
CREATE SCHEMA crm;
CREATE TABLE crm.customer (LIKE customer);
SELECT error_of($$load_star('sale, crm.customer', 'stg.*')$$) AS two_tables \gset
CREATE TABLE stg.region ();
SELECT error_of($$load_star('sale', 'stg.*')$$) AS two_sources \gset
ROLLBACK TO s;
SELECT alike(:'two_tables'::text, '42P09 stg.customer could be the source of crm.customer or of k.customer%');
SELECT alike(:'two_sources'::text, '42P09 the source of k.region could be stg."Region" or stg.region%');

-- The first night
\set first 'day: staged=10 inserted=10 | region: staged=1 inserted=1 | customer: staged=2 inserted=2 | sale: staged=3 inserted=3'
SELECT loads(format($$load_star('sale', 'stg.*', %L, '2020-01-01', dry_run => true)$$, :timed), :'first', 'a dry run');
SELECT is((TABLE positions), NULL, 'no mistake and no dry run has taken a key');
SELECT is((SELECT count(*) FROM customer), 0::bigint, 'or left a row');
SELECT loads(format($$load_star('sale', 'stg.*', %L, '2020-01-01')$$, :timed), :'first', 'parents go first');
SELECT holds('TABLE sale ORDER BY 1', '(1,1,1,20200102,10) (2,2,1,20200106,20) (3,3,2,20200106,30)', 'keys are looked up');

-- C1 moved before sale 2, which is not sent again.
UPDATE stg."Region" SET name = 'Nord';
UPDATE stg.customer SET city = 'Turin' WHERE customer_id = 'C1';
DELETE FROM stg.sale WHERE ticket < 3;
UPDATE stg.sale SET paid = 31;
INSERT INTO stg.sale VALUES (4, 'C9', '2020-01-07', 40);
\set night 'load_star(''sale'', ''stg.*'', ''{"*": {"event_time": "day", "on_missing": "infer"}, "day": null}'', ''2020-01-05'''
\set second 'day: | region: staged=1 updated=1 | customer: staged=2 versioned=1 existing=1 | sale: staged=2 inserted=1 updated=1 rekeyed=1 missing={"customer_sk": 1}'
SELECT loads(:'night' || ', dry_run => true)', :'second', 'a dry run sees the versions that it would add');
SELECT is((TABLE positions), 'customer_customer_sk_seq=2 region_region_sk_seq=1 sale_sale_sk_seq=3', 'and infers with no key');
SELECT loads(:'night' || ')', :'second', 'the star follows its sources');
SELECT holds('SELECT ticket, customer_sk, paid FROM sale ORDER BY 1', '(1,1,10) (2,3,20) (3,2,31) (4,4,40)', 'a late change moves facts');
SELECT loads(:'night' || ')', 'day: | region: staged=1 existing=1 | customer: staged=2 existing=2 | sale: staged=2 existing=2',
             'a rerun changes nothing');
UPDATE stg.customer SET region_id = NULL WHERE customer_id = 'C2';
SELECT loads($$load_star('customer', 'stg.*', '{"customer": {"track": "city"}, "region": {"overwrite": null}}', '2020-01-06')$$,
             'region: staged=1 existing=1 | customer: staged=2 updated=1 existing=1',
             'a referenced table is a dimension, and overwrites what it does not track');

SELECT loads($$load_star('sale', 'stg.*', '{"*": {"event_time": "day", "on_absent": "delete"}, "day": null,
                                            "sale": {"scope": "paid < 15"}}', '2020-01-06')$$,
             'day: | region: staged=1 existing=1 | customer: staged=2 existing=2 | sale: staged=2 existing=2 deleted=1',
             'only facts are deleted, within their scope');

-- Other conventions, no unique index on the key, and facts with no key
CREATE TABLE shop (shop_sk serial PRIMARY KEY, code text, boss text, since timestamp, until timestamp, batch int);
CREATE TABLE visit (shop_sk int REFERENCES shop, at timestamp, batch int);
CREATE TABLE tally (shop_sk int REFERENCES shop, at date);
CREATE TABLE stg.shop AS SELECT 'S' AS code, 'Ann' AS boss;
CREATE TABLE stg.visit AS SELECT 'S' AS code, timestamp '2020-01-03 12:00' AS at;
CREATE VIEW stg.tally AS TABLE stg.visit;
\set shop '"shop": {"key": "code", "validity": "since, until", "history": {"inclusive": "1 second"}}'
SELECT loads(format($$load_star('visit, tally', 'stg.*', '{%s, "*": {"event_time": "at", "stamp": {"batch": "7"}}}', '2020-01-01')$$, :'shop'),
             'shop: staged=1 inserted=1 | tally: staged=1 inserted=1 | visit: staged=1 inserted=1', 'a dimension''s options serve its lookups');
SELECT fails(format($$load_star('visit', 'stg.*', '{%s}')$$, :'shop'), '22023 cannot tell which facts k.visit has already%', 'a rerun asks for a key');
UPDATE stg.shop SET boss = 'Bo';
SELECT loads(format($$load_star('visit, tally', 'stg.*', '{%s, "*": {"event_time": "at", "key": "", "stamp": {"batch": "8"}}}', '2020-01-03 06:00')$$, :'shop'),
             'shop: staged=1 versioned=1 | tally: staged=1 inserted=1 rekeyed=null | visit: staged=1 inserted=1 rekeyed=1',
             'facts that hold only the day of their time are not rekeyed');
SELECT holds('SELECT shop_sk, batch FROM visit ORDER BY 2', '(2,7) (2,8)', 'a stamp of "*" goes where its column is');
UPDATE stg.visit SET at = '2020-01-03 05:59:59.5';
SELECT loads(format($$load_star('tally', 'stg.*', '{%s, "*": {"event_time": "at", "key": ""}}', '2020-01-04')$$, :'shop'),
    'shop: staged=1 existing=1 | tally: staged=1 inserted=1', 'a dimension''s history serves the lookup of its last second');
CREATE UNIQUE INDEX ON visit (batch);
CREATE UNIQUE INDEX ON visit (batch, at);
SELECT fails($$load_star('visit', 'stg.*')$$, '22023 cannot tell which columns of k.visit identify a fact%', 'two keys');

-- A cycle, a natural key, and a lookup without a foreign key
CREATE TABLE team (team_sk serial PRIMARY KEY, team_id text UNIQUE, lead_sk int);
CREATE TABLE staff (staff_sk serial PRIMARY KEY, staff_id text UNIQUE, team_sk int NOT NULL REFERENCES team);
ALTER TABLE team ADD FOREIGN KEY (lead_sk) REFERENCES staff;
CREATE TABLE unit (code text PRIMARY KEY, name text);
CREATE TABLE hours (id int UNIQUE, staff_sk int);
CREATE TABLE stg.team AS SELECT 'T' AS team_id, 'B' AS staff_id;
CREATE TABLE stg.staff AS SELECT unnest('{A,B}'::text[]) AS staff_id, 'T' AS team_id;
CREATE TABLE stg.unit AS SELECT 'h' AS code, 'hour' AS name;
CREATE TABLE stg.hours AS SELECT 1 AS id, 'B' AS staff_id;
SELECT loads($$load_star('hours, staff, unit', 'stg.*', '{"hours": {"lookups": {"staff_sk": {"dimension": "staff"}}, "on_missing": "null"}}')$$,
             'team: staged=1 inserted=1 | unit: staged=1 inserted=1 | staff: staged=2 inserted=2 | hours: staged=1 inserted=1', 'a cycle');
SELECT holds('SELECT lead_sk, staff_sk FROM team, hours', '(2,2)', 'is closed by a second pass');
UPDATE stg.team SET staff_id = 'nobody';
SELECT holds($$SELECT updated, existing, missing FROM load_star('staff', 'stg.*', '{"team": {"lookups": {"lead_sk": {"on_missing": "null"}}}}') WHERE step = 1$$,
             '(1,0,"{""lead_sk"": 1}")', 'whose changes and misses are counted');

SELECT holds($$SELECT * FROM calendar('2021-01-03', '2021-01-04')$$,
             '(20210103,2021-01-03,2021,1,1,January,53,7,Sunday,t,2021,1) (20210104,2021-01-04,2021,1,1,January,1,1,Monday,f,2021,1)', 'calendar');
SELECT holds($$SELECT day, fiscal_year, fiscal_quarter FROM calendar('2020-06-30', '2020-07-01', 7)$$,
             '(2020-06-30,2020,4) (2020-07-01,2021,1)', 'a fiscal year is named after its end');
SELECT fails($$calendar('2020-01-01', 'infinity')$$, '22023 last_day must%', 'an endless calendar');
SELECT fails($$calendar('2020-01-01', '2020-01-01', 13)$$, '22023 first_month must%', 'no such month');

SELECT * FROM finish();
ROLLBACK;
