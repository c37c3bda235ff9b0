-- A history table belongs to one source, and does not depend on its types.
BEGIN;
SELECT no_plan();
\ir ../fixtures/period.sql
SET LOCAL search_path = rpt, starload, public;
SET LOCAL client_min_messages = error;

CREATE FUNCTION snap(tables text, period int, exclude text DEFAULT NULL, target text DEFAULT 'hist') RETURNS text
LANGUAGE sql RETURN (
    SELECT string_agg(concat_ws(' ', table_name, inserted, nullif(array_to_string(schema_changes, ', '), '')),
                      '; ' ORDER BY table_name)
    FROM snapshot(tables, target, snap.period, exclude => exclude));
CREATE FUNCTION columns_of(t regclass) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
        FROM pg_attribute WHERE attrelid = t AND attnum > 2);

CREATE SCHEMA "c] rm";
CREATE TABLE "c] rm".customer AS SELECT 'z' AS customer_id, 'Zoe' AS name;
SELECT is(snap('"c] rm".*', 1), 'hist.customer 1 created table');
SELECT is(obj_description('hist.customer'::regclass), '[history of "c] rm".customer]');
SELECT is(snap('"c] rm".*', 2), 'hist.customer 1');
SELECT matches(error_of($$SELECT snap('app.customer', 2)$$), '^42P07 hist.customer is not the history of app.customer');
COMMENT ON TABLE hist.customer IS 'Ours [history of "c] rm".customer] alone';
DO $$ BEGIN EXECUTE substring(error_of('SELECT snap(''app.customer'', 3)') FROM 'COMMENT ON.*'); END $$;
SELECT is(obj_description('hist.customer'::regclass), 'Ours [history of app.customer] alone', 'the hint moves it');
SELECT is(snap('app.customer', 3), 'hist.customer 3');

CREATE TYPE app.state AS ENUM ('trial', 'paid');
CREATE TYPE app.visit AS (day date, state app.state);
CREATE DOMAIN app.known AS app.state NOT NULL;
CREATE DOMAIN app.code AS varchar(3);
CREATE TABLE app.sub (state app.state PRIMARY KEY, past app.state[], known app.known, visit app.visit, codes app.code[]);
INSERT INTO app.sub VALUES ('trial', '{trial}', 'trial', '(2009-02-01,trial)', '{a}');
SET LOCAL datestyle = 'SQL, DMY';
SELECT is(snap('app.sub', 1), 'hist.sub 1 created table');
SELECT is(columns_of('hist.sub'), 'state text, past text[], known text, visit text, codes character varying(3)[]');
ALTER TYPE app.state RENAME VALUE 'trial' TO 'churned';
SELECT is(snap('app.sub', 2), 'hist.sub 1');
DROP TYPE app.state, app.visit, app.code CASCADE;
SELECT results_eq($$SELECT concat_ws(' ', state, past, known, visit, codes) FROM hist.sub ORDER BY snapshot_period$$,
                  $$VALUES ('trial {trial} trial (2009-02-01,trial) {a}'),
                           ('churned {churned} churned (2009-02-01,churned) {a}')$$, 'every period reads as it did');

-- A table without a mark, and with the source's enum.
CREATE TYPE app.size AS ENUM ('s', 'l');
CREATE TABLE app.box AS SELECT 's'::app.size AS size, '{l}'::app.size[] AS sizes;
CREATE TABLE hist.box (snapshot_sk serial, snapshot_period int, size app.size, sizes app.size[], old int);
CREATE INDEX ON hist.box (size);
SELECT matches(error_of($$SELECT snap('app.box', 1)$$), '^42P07 .*column "old"', 'is not adopted unless it fits');
ALTER TABLE hist.box DROP old;
CREATE VIEW sizes AS SELECT sizes FROM hist.box;
SELECT is(snap('app.box', 1), 'hist.box 1 widened column size from app.size to text', 'a view keeps its column');
DROP VIEW sizes;
SELECT is(snap('app.box', 2), 'hist.box 1 widened column sizes from app.size[] to text[]');

CREATE SCHEMA geo;
CREATE TABLE geo.city (name text PRIMARY KEY, secret text, mayor text);
CREATE TABLE geo.capital (state text) INHERITS (geo.city);
CREATE TABLE geo.road (id int PRIMARY KEY, secret text);
CREATE TABLE geo.log (line text);
INSERT INTO geo.road VALUES (1, 'x'), (2, 'x');
SELECT matches(error_of($$SELECT snap('geo.*', 1, NULL, 'h')$$), '^0A000 .*geo.capital.state');
SELECT is(snap('geo.*', 1, 'capital.state, LOG, road.secret, city."secret", geo.city.mayor', 'h'),
          'h.city 0 created table; h.road 2 created table', 'exclude lists tables and columns');
SELECT is(columns_of('h.city') || '; ' || columns_of('h.road'), 'name text; id integer');
SELECT is(snap('geo.road', 2, 'road.id', 'h'),
          'h.road 2 added column secret text, dropped column id is NULL from now on', 'without its key, too');
CREATE TABLE geo.geo (log int, n int);
SELECT matches(error_of(format($$SELECT snap('geo.road, geo.log, geo.geo', 3, %L, 'h')$$, exclude)), expected, exclude)
FROM (VALUES ('road.secrte', '^42704 '), ('secret', '^42704 '), ('geo.log', '^42702 '), ('log.line', '^22023 '))
    AS cases (exclude, expected);

ALTER TABLE app.sale ENABLE ROW LEVEL SECURITY;
SELECT is(snap('app.sale', 1), 'hist.sale 4 created table');
SELECT ok((SELECT relrowsecurity FROM pg_class WHERE oid = 'hist.sale'::regclass), 'row security is carried over');

CREATE TABLE app.pay (id int);
CREATE FUNCTION security_of(regclass) RETURNS bool[] LANGUAGE sql
RETURN (SELECT ARRAY[relrowsecurity, relforcerowsecurity] FROM pg_class WHERE oid = $1);
SELECT is(snap('app.pay', 1), 'hist.pay 0 created table');
ALTER TABLE app.pay ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SELECT is(schema_changes, '{turned on row security}') FROM snapshot('app.pay', 'hist', 2, dry_run => true);
SELECT is(security_of('hist.pay'), '{f, f}', 'a dry run only reports that the source has gained it');
SELECT is(snap('app.pay', 2), 'hist.pay 0 turned on row security');
SELECT is(security_of('hist.pay'), '{t, t}', 'a real run follows');
SELECT is(snap('app.pay', 3), 'hist.pay 0', 'once');
ALTER TABLE hist.pay DISABLE ROW LEVEL SECURITY, NO FORCE ROW LEVEL SECURITY;
COMMENT ON TABLE hist.pay IS NULL;
SELECT is(snap('app.pay', period), 'hist.pay 0') FROM generate_series(4, 5) AS period;
SELECT is(security_of('hist.pay'), '{f, f}', 'an adopted table stays as it is, in later calls too');

SELECT * FROM finish();
ROLLBACK;
