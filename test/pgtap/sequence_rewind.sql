-- How far a sequence goes back, for every way of drawing from it.
BEGIN;
SELECT no_plan();
SET LOCAL client_min_messages = error;
CREATE SCHEMA s;
CREATE SCHEMA other;
SET LOCAL search_path = s, starload, public;

CREATE TABLE a (id serial);
CREATE TABLE other.a (id serial);
CREATE FUNCTION by_body() RETURNS bigint RETURN nextval('a_id_seq');
CREATE FUNCTION by_string() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RETURN nextval('s.a_id_seq'); END $$;
CREATE FUNCTION nested() RETURNS bigint LANGUAGE sql AS 'SELECT BY_STRING() * 2';
CREATE FUNCTION by_argument(t text) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN RETURN nextval(format('%s_id_seq', t)); END $$;
CREATE FUNCTION elsewhere() RETURNS bigint LANGUAGE sql AS $$ SELECT nextval('other.a_id_seq') + 1 $$;
CREATE FUNCTION by_default(s regclass DEFAULT 'a_id_seq') RETURNS bigint LANGUAGE sql AS 'SELECT nextval(s)';
CREATE VIEW "Drawn" AS SELECT nextval('a_id_seq') AS n;
CREATE FUNCTION by_view() RETURNS bigint LANGUAGE sql AS 'SELECT n FROM s."Drawn"';
CREATE FUNCTION by_view_body() RETURNS bigint RETURN (SELECT n FROM "Drawn");
CREATE FUNCTION by_insert() RETURNS int LANGUAGE sql AS 'INSERT INTO a DEFAULT VALUES RETURNING id';
CREATE TABLE ticket (id int);
CREATE FUNCTION by_ticket() RETURNS int LANGUAGE sql AS 'INSERT INTO ticket DEFAULT VALUES RETURNING id';
CREATE FUNCTION only_reads() RETURNS int LANGUAGE sql AS 'SELECT max(id) FROM a';
CREATE DOMAIN text_key AS int DEFAULT nextval('a_id_seq'::text);

-- The sequence stands at 100, and another table holds the key 42.
CREATE FUNCTION next_beside(definition text) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS b;
    EXECUTE format('CREATE TABLE b (id %s); INSERT INTO b VALUES (''42''), (''9'')', definition);
    PERFORM setval('a_id_seq', 99);
    RETURN (SELECT new_next FROM reseed('a'));
END $$;
SELECT is(next_beside(definition), expected::int8, definition)
FROM (VALUES
    ($$int DEFAULT nextval('a_id_seq'::text)$$, 43),
    ($$int DEFAULT nextval('S."a_id_seq"'::varchar)$$, 43),
    ($$text_key$$, 43),
    ($$int DEFAULT by_body()$$, 43),
    ($$int DEFAULT by_string()$$, 43),
    ($$varchar(9) DEFAULT nextval('a_id_seq')$$, 43),
    ($$text DEFAULT nextval('a_id_seq')::text$$, 43),
    ($$int DEFAULT nested()$$, 100),
    ($$int DEFAULT by_argument('a')$$, 100),
    ($$int DEFAULT nextval(pg_get_serial_sequence('a', 'id'))$$, 100),
    ($$text DEFAULT 'A' || nextval('a_id_seq'::text)$$, 100),
    ($$int DEFAULT by_default()$$, 100),
    ($$int DEFAULT by_view()$$, 100),
    ($$int DEFAULT by_view_body()$$, 100),
    ($$int DEFAULT by_insert()$$, 100),
    ($$int DEFAULT only_reads()$$, 1),
    ($$int DEFAULT by_argument('c')$$, 1),
    ($$int DEFAULT elsewhere()$$, 1),
    ($$int DEFAULT nextval('other.a_id_seq'::text)$$, 1)
) AS cases (definition, expected);

SELECT is(next_beside('int DEFAULT by_ticket()'), 1::int8);
ALTER TABLE ticket ALTER id SET DEFAULT nextval('a_id_seq');
SELECT setval('a_id_seq', 99);
SELECT is((SELECT new_next FROM reseed('a')), 100::int8, 'a table that a function fills is read again');

SELECT is(next_beside('int'), 1::int8);
CREATE VIEW entry AS SELECT id FROM b WHERE id < 10;
ALTER VIEW entry ALTER id SET DEFAULT nextval('a_id_seq');
SELECT setval('a_id_seq', 99);
SELECT is((SELECT new_next FROM reseed('a')), 100::int8, 'a view''s default draws too');
SELECT is((SELECT next_key FROM clear_period('a', 'id', 1)), 100::int8);
DROP VIEW entry;

SELECT is(next_beside('int DEFAULT elsewhere()'), 1::int8);
CREATE OR REPLACE FUNCTION elsewhere() RETURNS bigint RETURN nextval('a_id_seq');
SELECT is((SELECT new_next FROM reseed('a')), 43::int8, 'a function that has changed is read again');

SELECT is(next_beside($$int DEFAULT nextval('a_id_seq'::text), name text$$), 43::int8);
SELECT is((SELECT first_key FROM load_fact('b', $$SELECT 'x' AS name$$)), 43::int8, 'a load sees a text default');
SELECT is((SELECT rows FROM copy_tables('b', 'dev')), 3::int8);
INSERT INTO dev.b (name) VALUES ('copy');
SELECT is(ARRAY[(SELECT max(id) FROM dev.b), nextval('a_id_seq')], '{44, 44}', 'a copy has a sequence of its own');

CREATE TABLE orders (id serial, item text);
INSERT INTO orders (item) SELECT generate_series(1, 5);
DELETE FROM orders WHERE id NOT IN (1, 3);
CREATE TABLE report (quarter int, LIKE orders INCLUDING DEFAULTS);
SELECT is((SELECT next_key FROM refresh_period('{"report": "orders"}', 'quarter', 1)), 6::int8);
SELECT results_eq('SELECT id FROM report ORDER BY 1', 'VALUES (1), (3)', 'another table''s key is copied');
SELECT is((SELECT next_key FROM clear_period('report', 'quarter', 1)), 6::int8, 'and its sequence stays');

CREATE TABLE p (sk int GENERATED ALWAYS AS IDENTITY, quarter int, v int);
CREATE FUNCTION reload(quarter int) RETURNS bigint LANGUAGE sql
RETURN (SELECT next_key - 2 FROM refresh_period('{"p": "SELECT generate_series(1, 2) AS v"}', 'quarter', quarter));
SELECT is(ARRAY[reload(1), reload(1)], '{1, 1}');
TRUNCATE p;
SELECT is(ARRAY[reload(2), reload(2)], '{3, 3}', 'an emptied table goes back only to the least key deleted');
SELECT is((SELECT last_key FROM reserve_keys('p', 10)), 14::int8);
SELECT is(ARRAY[reload(3), reload(3)], '{15, 15}', 'a period call keeps clear of this session''s block');
DELETE FROM p WHERE quarter = 3;
SELECT is((SELECT new_next FROM reseed('p')), 5::int8, 'which reseed gives up');

CREATE TABLE c (id int GENERATED BY DEFAULT AS IDENTITY (MAXVALUE 10 CYCLE));
INSERT INTO c VALUES (1), (2);
SELECT is((SELECT new_next FROM reseed('c')), 3::int8, 'a cycle moves on from a key in use');
INSERT INTO c VALUES (9);
SELECT is((SELECT new_next FROM reseed('c')), 3::int8, 'but does not skip to the keys of the round before');
TRUNCATE c;
SELECT is((SELECT new_next FROM reseed('c')), 3::int8, 'nor go back');

INSERT INTO c VALUES (2);
SELECT is((SELECT next_key FROM clear_period('c', 'id', 2)), 3::int8, 'not for a period call either');

SELECT * FROM finish();
ROLLBACK;
