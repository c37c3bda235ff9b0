-- load_star from one wide extract.
BEGIN;
\ir ../fixtures/star.sql
SELECT no_plan();

CREATE TABLE day (day_sk int PRIMARY KEY, day date UNIQUE, quarter int);
CREATE TABLE brand (brand_sk serial PRIMARY KEY, brand text UNIQUE);
CREATE TABLE item (item_sk serial PRIMARY KEY, item_id text UNIQUE, name text, brand_sk int REFERENCES brand);
CREATE TABLE customer (customer_sk serial PRIMARY KEY, customer_id text UNIQUE, name text, added date DEFAULT now());
CREATE TABLE sale (ticket int PRIMARY KEY, day_sk int REFERENCES day, item_sk int REFERENCES item,
                   customer_sk int REFERENCES customer);
INSERT INTO day SELECT day_sk, day, quarter FROM calendar('2020-01-01', '2020-01-02');
CREATE TABLE wide (ticket int, day date, item_id text, item_name text, brand text, customer_id text, name text);
INSERT INTO wide VALUES (1, '2020-01-01', 'I1', 'Bell', 'Acme', 'C1', 'Ann'), (2, '2020-01-02', 'I1', 'Bell', 'Acme', 'C2', 'Bo');
CREATE SEQUENCE readings;
\set named '{"item": {"columns": {"name": "item_name"}}}'

SELECT fails($$load_star('sale', 'wide')$$, '42702 columns of k.wide would fill more than one dimension%"name" (k.customer, k.item)%',
             'a column that two dimensions would take');
SELECT loads(format($$load_star('sale', 'SELECT *, nextval(''readings'') FROM wide', %L)$$, :'named'),
             'brand: staged=2 inserted=1 duplicates=1 | customer: staged=2 inserted=2 | day: | item: staged=2 inserted=1 duplicates=1 | sale: staged=2 inserted=2',
             'each dimension that the extract fills takes its members');
SELECT is(currval('readings'), 2::bigint, 'the extract is read once');
SELECT holds('SELECT ticket, day_sk, i.name, brand, c.name FROM sale JOIN item AS i USING (item_sk) JOIN brand USING (brand_sk)
              JOIN customer AS c USING (customer_sk) ORDER BY 1',
             '(1,20200101,Bell,Acme,Ann) (2,20200102,Bell,Acme,Bo)', 'and can be put together again');
SELECT loads(format($$load_star('sale', 'SELECT ticket, day, item_id, item_name, customer_id FROM wide', %L)$$, :'named'),
             'brand: | customer: | day: | item: | sale: staged=2 existing=2',
             'a dimension that lacks a column, or the key of its parent, is only looked up');
UPDATE wide SET customer_id = 'C3' WHERE ticket = 2;
CREATE TABLE thin AS SELECT ticket, day, item_id, customer_id FROM wide;
SELECT loads($$load_star('sale', 'thin', '{"customer": {"source": "thin", "columns": {"*": null}}}')$$,
             'brand: | customer: staged=2 inserted=1 existing=1 | day: | item: | sale: staged=2 updated=1 existing=1',
             'unless its options give it the source');

SET LOCAL work_mem = 64;
INSERT INTO wide SELECT n, '2020-01-01', 'I' || (n % 7 + 2), 'Pump', 'Acme', 'D' || n, 'Di' FROM generate_series(3, 3002) AS n;
SELECT holds(format($$SELECT inserted FROM load_star('sale', 'wide', %L)$$, :'named'), '(0) (3000) (0) (7) (3000)', 'an extract that spills');

SELECT * FROM finish();
ROLLBACK;
