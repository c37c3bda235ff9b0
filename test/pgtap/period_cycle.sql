-- refresh_period on tables that reference each other.
BEGIN;
SELECT no_plan();
\ir ../fixtures/period.sql

-- A customer points at a favourite sale, and each sale at its customer.
ALTER TABLE rpt.customer ADD "Best" bigint REFERENCES rpt.sale;
CREATE UNIQUE INDEX ON rpt.sale (quarter, sale_id);
ALTER TABLE app.customer ADD best_sale int;
UPDATE app.customer SET best_sale = CASE customer_id WHEN 'a' THEN 1 WHEN 'c' THEN 4 END;

CREATE SEQUENCE app.readings;
CREATE FUNCTION rpt.cycle(customer_key text DEFAULT NULL, sale_key text DEFAULT NULL) RETURNS jsonb LANGUAGE sql
RETURN rpt.loads(NULL, sale_key) || jsonb_build_object('rpt.customer', jsonb_build_object(
    'source', $$SELECT *, nextval('app.readings') FROM app.customer ORDER BY 1$$,
    'key', customer_key, 'lookups', '{"Best": "best_sale"}'::jsonb));
CREATE FUNCTION rpt.favourites(wanted int) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(c.customer_id || s.sale_id, ' ' ORDER BY c.customer_id)
        FROM rpt.customer AS c INNER JOIN rpt.sale AS s ON s.sale_sk = c."Best" AND s.quarter = c.quarter
        WHERE c.quarter = wanted);

SELECT is(rpt.refresh(rpt.cycle(), 1), 'rpt.customer -0 +3 ~0 =0 next 4; rpt.sale -0 +4 ~0 =0 next 5');
SELECT is(currval('app.readings'), 3::bigint, 'the source is read once');
SELECT is(rpt.refresh(rpt.cycle('customer_id'), 2), 'rpt.customer -0 +3 ~0 =0 next 7; rpt.sale -0 +4 ~0 =0 next 9');
SELECT is(rpt.refresh(rpt.cycle(), 2), 'rpt.customer -3 +3 ~0 =0 next 7; rpt.sale -4 +4 ~0 =0 next 9');
SELECT is(rpt.favourites(2), 'a1 c4', 'both directions are filled');
SELECT is(rpt.sales(2), '1Ann 2Bo 3Cy 4Cy');

DELETE FROM app.sale WHERE sale_id = 4;
SELECT throws_ok($$SELECT rpt.refresh(rpt.cycle('customer_id', 'sale_id'), 2)$$, '23503', NULL, 'a favourite is gone');
UPDATE app.customer SET best_sale = 3 WHERE customer_id = 'c';
UPDATE app.customer SET best_sale = 2, name = 'Bob' WHERE customer_id = 'b';
SELECT is(rpt.refresh(rpt.cycle('customer_id', 'sale_id'), 2),
          'rpt.customer -0 +0 ~2 =1 next 7; rpt.sale -1 +0 ~0 =3 next 8', 'a row that both passes change counts once');
SELECT is(rpt.favourites(2), 'a1 b2 c3');
SELECT matches(rpt.refresh(rpt.cycle('customer_id', NULL), 2), 'rpt.sale -3 \+3', 'a key on one side');
SELECT is(rpt.favourites(2), 'a1 b2 c3');
SELECT matches(rpt.refresh(rpt.cycle(NULL, 'sale_id'), 2), 'rpt.customer -3 \+3', 'or on the other');
SELECT is(rpt.favourites(2), 'a1 b2 c3');
SELECT is(rpt.favourites(1), 'a1 c4', 'the earlier period is as it was');

SELECT lives_ok($$SELECT rpt.refresh(jsonb_set(rpt.cycle(), '{rpt.customer, lookups, Best}', 'null'), 2)$$);
SELECT is(rpt.favourites(2), NULL, 'a null lookup leaves its column out');

DELETE FROM rpt.customer;
ALTER TABLE rpt.customer ALTER "Best" SET NOT NULL;
SELECT matches(rpt.error_of('SELECT rpt.refresh(rpt.cycle(), 2)'), '^0A000 the lookups of .* form a cycle');

CREATE FUNCTION rpt.steps(loads jsonb) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(r.table_name, ' ' ORDER BY r.step) FROM starload.refresh_period(loads, 'quarter', 1) AS r);

-- b has a foreign key to a, which waits for a lookup in z that no foreign key declares.
CREATE TABLE rpt.z (z_sk serial PRIMARY KEY, quarter int, code text, UNIQUE (quarter, code));
CREATE TABLE rpt.y (y_sk serial PRIMARY KEY, quarter int, z_sk int REFERENCES rpt.z, name text, UNIQUE (quarter, name));
CREATE TABLE rpt.a (id int PRIMARY KEY, quarter int, y_sk int);
CREATE TABLE rpt.b (id int PRIMARY KEY, quarter int, a_id int REFERENCES rpt.a);
SELECT is(rpt.steps($${
    "rpt.z": "SELECT 'c' AS code",
    "rpt.y": "SELECT 'c' AS code, 'n' AS name",
    "rpt.a": {"source": "SELECT 1 AS id, 'n' AS name", "lookups": {"y_sk": {"dimension": "rpt.y"}}},
    "rpt.b": {"source": "SELECT 1 AS id, 1 AS a_id", "lookups": {"a_id": null}}}$$),
    'rpt.z rpt.y rpt.a rpt.b', 'a foreign key that is not looked up still waits for its parent');

-- A cycle without lookups loads in the order of load_order().
ALTER TABLE rpt.a ADD b_id int REFERENCES rpt.b DEFERRABLE INITIALLY DEFERRED, ADD FOREIGN KEY (y_sk) REFERENCES rpt.y;
SELECT is(rpt.steps($${
    "rpt.z": "SELECT 'c' AS code",
    "rpt.y": "SELECT 'c' AS code, 'n' AS name",
    "rpt.a": {"source": "SELECT 1 AS id, 'n' AS name, 1 AS b_id", "lookups": {"b_id": null}},
    "rpt.b": {"source": "SELECT 1 AS id, 1 AS a_id", "lookups": {"a_id": null}}}$$),
    'rpt.z rpt.y rpt.a rpt.b', 'a deferred foreign key closes a cycle');

-- p and q look each other up, and so do q and r.
CREATE TABLE rpt.p (p_sk serial PRIMARY KEY, quarter int, p text, q_sk int, UNIQUE (quarter, p));
CREATE TABLE rpt.r (r_sk serial PRIMARY KEY, quarter int, r text, q_sk int, UNIQUE (quarter, r));
CREATE TABLE rpt.q (
    q_sk serial PRIMARY KEY, quarter int, q text, UNIQUE (quarter, q),
    p_sk int NOT NULL REFERENCES rpt.p, r_sk int NOT NULL REFERENCES rpt.r
);
ALTER TABLE rpt.p ADD FOREIGN KEY (q_sk) REFERENCES rpt.q;
ALTER TABLE rpt.r ADD FOREIGN KEY (q_sk) REFERENCES rpt.q;
SELECT is(rpt.steps($${
    "rpt.p": "SELECT 'p' AS p, 'q' AS q", "rpt.r": "SELECT 'r' AS r, 'q' AS q",
    "rpt.q": "SELECT 'p' AS p, 'q' AS q, 'r' AS r"}$$), 'rpt.p rpt.r rpt.q', 'two cycles that share a table');
SELECT results_eq('SELECT p.q_sk, r.q_sk FROM rpt.p, rpt.r', 'VALUES (1, 1)', 'both are completed');

SELECT * FROM finish();
ROLLBACK;
