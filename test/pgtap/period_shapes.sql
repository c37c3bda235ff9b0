-- refresh_period on partitions, self-references, cascades and shared sequences.
BEGIN;
SELECT no_plan();
\ir ../fixtures/period.sql

CREATE FUNCTION rpt.bounds(parent regclass) RETURNS text[] LANGUAGE sql
RETURN (SELECT array_agg(relname || ' ' || pg_get_expr(relpartbound, oid) ORDER BY relname)
        FROM pg_class INNER JOIN pg_inherits ON inhrelid = oid WHERE inhparent = parent);

CREATE TABLE rpt.buyer (
    sk int GENERATED ALWAYS AS IDENTITY, quarter int, customer_id text CHECK (customer_id <> ''), name text,
    shout text GENERATED ALWAYS AS (upper(name)) STORED,
    PRIMARY KEY (quarter, sk), UNIQUE (quarter, customer_id)
) PARTITION BY LIST (quarter);
CREATE TABLE rpt.purchase (
    sk serial, quarter bigint, sale_id int, buyer_sk int NOT NULL,
    FOREIGN KEY (quarter, buyer_sk) REFERENCES rpt.buyer ON DELETE CASCADE
) PARTITION BY RANGE (quarter);
CREATE TABLE rpt.purchase_2008 PARTITION OF rpt.purchase FOR VALUES FROM (200801) TO (200901);
CREATE TABLE rpt.buyer_200902 ();

\set loads '{"rpt.buyer": {"source": "app.customer", "key": "customer_id"}, "rpt.purchase": {"source": "app.sale", "key": "sale_id"}}'
SELECT lives_ok(format('SELECT rpt.refresh(%L, %s)', :'loads', quarter), 'quarter ' || quarter)
FROM unnest('{200804, 200901, 200902}'::int[]) AS quarter;
SELECT is(rpt.bounds('rpt.buyer'),
          '{buyer_200804 FOR VALUES IN (200804), buyer_200901 FOR VALUES IN (200901),
            buyer_2009021 FOR VALUES IN (200902)}', 'list partitions are created, under free names');
SELECT is(rpt.bounds('rpt.purchase'),
          $${purchase_2008 FOR VALUES FROM ('200801') TO ('200901'),
             purchase_200901 FOR VALUES FROM ('200901') TO ('200902'),
             purchase_200902 FOR VALUES FROM ('200902') TO ('200903')}$$, 'range partitions too, where missing');

DELETE FROM app.sale WHERE sale_id = 1;
DELETE FROM app.customer WHERE customer_id = 'a';
UPDATE app.customer SET name = 'Bob' WHERE customer_id = 'b';
SELECT is(rpt.refresh(:'loads', 200902), 'rpt.buyer -1 +0 ~1 =1 next 10; rpt.purchase -1 +0 ~0 =3 next 13');
SELECT results_eq('SELECT count(*)::int, min(shout) FROM rpt.buyer GROUP BY quarter ORDER BY quarter',
                  $$VALUES (3, 'ANN'), (3, 'ANN'), (2, 'BOB')$$, 'only that partition changed');
SELECT is(rpt.refresh('{"rpt.buyer": "app.customer", "rpt.purchase": "app.sale"}', 200902),
          'rpt.buyer -2 +2 ~0 =0 next 9; rpt.purchase -3 +3 ~0 =0 next 12');
SELECT throws_ok($$SELECT rpt.refresh('{"rpt.buyer_200901": "app.customer"}', 200901)$$, '42809');

CREATE TABLE app.note (quarter int, sk int, FOREIGN KEY (quarter, sk) REFERENCES rpt.buyer_2009021);
INSERT INTO app.note VALUES (200902, 7);
SELECT throws_ok($$SELECT starload.clear_period('rpt.buyer, rpt.purchase', 'quarter', 200902)$$, '23503', NULL,
                 'a foreign key to one partition');

CREATE TABLE rpt.spare (quarter int, name text) PARTITION BY LIST (quarter);
CREATE TABLE rpt.spare_rest PARTITION OF rpt.spare DEFAULT;
SELECT is(rpt.refresh('{"rpt.spare": "app.customer"}', 1), 'rpt.spare -0 +2 ~0 =0 next ');
SELECT is(rpt.bounds('rpt.spare'), '{spare_rest DEFAULT}', 'a default partition takes the rows');

CREATE TABLE rpt.pair (quarter int, name text) PARTITION BY RANGE (quarter, name);
SELECT matches(rpt.error_of($$SELECT rpt.refresh('{"rpt.pair": "app.customer"}', 1)$$), '^23514 no partition');
CREATE TABLE rpt.nested (quarter int, name text) PARTITION BY LIST (quarter);
CREATE TABLE rpt.nested_1 PARTITION OF rpt.nested FOR VALUES IN (1) PARTITION BY HASH (name);
SELECT matches(rpt.error_of($$SELECT rpt.refresh('{"rpt.nested": "app.customer"}', 2)$$),
               '^23514 rpt.nested has no partition for the new rows');

CREATE SEQUENCE rpt.shared;
CREATE TABLE rpt.one (sk int DEFAULT nextval('rpt.shared'), quarter int, name text);
CREATE TABLE rpt.two (LIKE rpt.one INCLUDING ALL);
SELECT is(rpt.refresh('{"rpt.one": "app.customer", "rpt.two": "app.customer"}', 1),
          format('rpt.one -%s +2 ~0 =0 next 5; rpt.two -%1$s +2 ~0 =0 next 5', deleted), 'a shared sequence')
FROM unnest('{0, 2}'::int[]) AS deleted;

CREATE TABLE rpt.bare (name text, "The Key" int, quarter int);
SELECT is(rpt.refresh('{"rpt.bare": {"source": "app.customer", "surrogate": "\"The Key\""}}', 1),
          format('rpt.bare -%s +2 ~0 =0 next 3', deleted), 'a surrogate without a sequence')
FROM unnest('{0, 2}'::int[]) AS deleted;

CREATE TABLE app.staff AS
SELECT * FROM (VALUES (1, 3), (2, 1), (3, NULL)) AS v (staff_id, boss_id);
CREATE TABLE rpt.staff (sk serial PRIMARY KEY, quarter int, staff_id int, boss_sk int REFERENCES rpt.staff);
CREATE VIEW rpt.bosses AS
SELECT s.quarter, string_agg(s.staff_id || '>' || b.staff_id, ' ' ORDER BY s.staff_id) AS chain
FROM rpt.staff AS s INNER JOIN rpt.staff AS b ON b.sk = s.boss_sk AND b.quarter = s.quarter GROUP BY 1;
\set loads '{"rpt.staff": {"source": "app.staff", "key": "staff_id", "lookups": {"boss_sk": "boss_id"}}}'
SELECT lives_ok(format('SELECT rpt.refresh(%L, %s)', :'loads', quarter)) FROM generate_series(1, 2) AS quarter;
UPDATE app.staff SET staff_id = 4 WHERE staff_id = 3;
SELECT throws_ok(format('SELECT rpt.refresh(%L, 2)', :'loads'), '23503', NULL, 'a boss who is gone');
UPDATE app.staff SET boss_id = 4 WHERE boss_id = 3;
SELECT lives_ok(format('SELECT rpt.refresh(%L, 2)', :'loads'));
SELECT results_eq('SELECT chain FROM rpt.bosses ORDER BY quarter', $$VALUES ('1>3 2>1'), ('1>4 2>1')$$,
                  'a self-reference');

-- An update of a referenced column would cascade.
CREATE TABLE rpt.login (sk serial, quarter int, customer_id text, name text UNIQUE);
CREATE TABLE app.visit (name text REFERENCES rpt.login (name) ON UPDATE CASCADE);
\set loads '{"rpt.login": {"source": "app.customer", "key": "customer_id"}}'
SELECT lives_ok(format('SELECT rpt.refresh(%L, 1)', :'loads'));
INSERT INTO app.visit VALUES ('Cy');
UPDATE app.customer SET name = 'Bo' WHERE customer_id = 'b';
SELECT is(rpt.refresh(:'loads', 1), 'rpt.login -0 +0 ~1 =1 next 3', 'an update that reaches nothing');
UPDATE app.customer SET name = 'Cyd' WHERE customer_id = 'c';
SELECT matches(rpt.error_of(format('SELECT rpt.refresh(%L, 1)', :'loads')), '^23503 .*\(name\)=\(Cy\).*app.visit');

-- A trigger keeps a child from following its parent.
SELECT lives_ok('SELECT rpt.refresh(rpt.loads(), 1)');
CREATE FUNCTION rpt.skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER skip BEFORE UPDATE ON rpt.sale FOR EACH ROW EXECUTE FUNCTION rpt.skip();
DELETE FROM app.customer WHERE customer_id = 'b';
UPDATE app.sale SET customer_id = 'c';
SELECT matches(rpt.error_of($$SELECT rpt.refresh(rpt.loads('customer_id', 'sale_id'), 1)$$),
               '^23503 .*is gone, but rpt.sale still references it');

-- A serial column that is not the surrogate can be updated like any other.
CREATE TABLE rpt.code (id serial PRIMARY KEY, quarter int, code text);
CREATE TABLE rpt.code_use (quarter int, id int REFERENCES rpt.code ON UPDATE CASCADE);
INSERT INTO rpt.code VALUES (7, 2, 'a');
INSERT INTO rpt.code_use VALUES (1, 7);
SELECT matches(
    rpt.error_of($$SELECT rpt.refresh('{"rpt.code": {"source": "SELECT 8 AS id, ''a'' AS code",
                                                     "key": "code", "surrogate": ""}}', 2)$$),
    '^23503 .*\(id\)=\(7\)', 'an update of a supplied serial cascades into no other period');

-- Surviving rows can trade unique values if the constraint is deferrable.
CREATE TABLE rpt.ranking (quarter int, name text, place int, UNIQUE (quarter, place) DEFERRABLE);
INSERT INTO rpt.ranking VALUES (1, 'a', 1), (1, 'b', 2);
SELECT matches(
    rpt.refresh($${"rpt.ranking": {"source": "SELECT 'a' AS name, 2 AS place UNION SELECT 'b', 1", "key": "name"}}$$, 1),
    '-0 \+0 ~2 =0');

-- Tables cloned from their sources, in which the surrogate has the name of the source's own key.
CREATE TABLE app.artist AS VALUES (2, 'first'), (1, 'second');
CREATE TABLE rpt.artist (artist_id serial PRIMARY KEY, name text, quarter int);
CREATE TABLE rpt.album (artist_id int REFERENCES rpt.artist, title text, quarter int);
SELECT matches(
    rpt.error_of(format('SELECT rpt.refresh(%L, 1)', jsonb_build_object(
        'rpt.artist', 'SELECT column1 AS artist_id, column2 AS name FROM app.artist',
        'rpt.album', jsonb_build_object('source', $$SELECT 2 AS artist_id, 'by first' AS title$$, 'lookups', lookups)))),
    expected, 'a source''s key is never taken for a surrogate')
FROM (VALUES
    (NULL::jsonb, '^42703 nothing fills column "artist_id"'),
    ('{"artist_id": "artist_id"}', '^22023 .*That is a surrogate'),
    ('{"artist_id": {"match": {"artist_id": "artist_id"}}}', '^22023 .*That is a surrogate')
) AS cases (lookups, expected);

CREATE TABLE rpt.rate (sk serial, quarter int, rate numeric);
SELECT matches(rpt.refresh('{"rpt.rate": {"source": "SELECT 1.0 AS rate", "key": "rate"}}', 1), '-0 \+1 ~0 =0');
SELECT matches(rpt.refresh('{"rpt.rate": {"source": "SELECT 1.00 AS rate", "key": "rate"}}', 1), '-0 \+0 ~1 =0');
SELECT results_eq('SELECT sk, rate::text FROM rpt.rate', $$VALUES (1, '1.00')$$, 'an equal key takes its new spelling');

SELECT * FROM finish();
ROLLBACK;
