-- ddl within one database.  test/t/schema_dump.pl compares whole definitions.
BEGIN;
SET LOCAL client_min_messages = warning;
\ir ../fixtures/hostile.sql
SELECT no_plan();

CREATE FUNCTION pg_temp.run(tables text, schema text, follow text DEFAULT 'parents',
                            with_drop bool DEFAULT false) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    command text;
BEGIN
    FOR command IN SELECT statement FROM starload.ddl(tables, schema, follow, with_drop) LOOP
        EXECUTE command;
    END LOOP;
END
$$;

CREATE FUNCTION pg_temp.relations(schema text) RETURNS text LANGUAGE sql
RETURN (SELECT string_agg(relname, ' ' ORDER BY relname) FROM pg_class
        WHERE relnamespace = schema::regnamespace);

SELECT results_eq(
    $$SELECT phase FROM starload.ddl('hostile.*', 'mart', with_drop => true)
      GROUP BY phase ORDER BY min(step)$$,
    ARRAY['drop', 'prepare', 'create', 'index', 'constraint'], 'the phases are in order');
SELECT is((SELECT count(*) FROM (
               SELECT phase <> lag(phase) OVER (ORDER BY step) AS changes
               FROM starload.ddl('hostile.*', 'mart', with_drop => true)) AS s WHERE changes),
          4::bigint, 'and do not mix');
SELECT results_eq(
    $$SELECT table_name, statement FROM starload.ddl('hostile.visit', ' "My Mart" ', with_drop => true)
      WHERE phase = 'drop'$$,
    $$VALUES ('hostile.visit', 'DROP TABLE IF EXISTS "My Mart".visit'),
             ('hostile.staff', 'DROP TABLE IF EXISTS "My Mart".staff')$$,
    'children are dropped first');
SELECT is_empty($$SELECT * FROM starload.ddl('hostile.everything', 'lib') WHERE phase = 'prepare'$$,
                'nothing is prepared that is there');
SELECT is_empty($$SELECT * FROM starload.ddl('hostile.visit', 'mart', 'none') WHERE statement ~ 'REFERENCES'$$,
                'none leaves out keys that leave the set');

SELECT pg_temp.run('hostile.*', 'mart');
SELECT is_empty($$SELECT conname FROM pg_constraint JOIN pg_class AS c ON c.oid = confrelid
                  WHERE connamespace = 'mart'::regnamespace AND relnamespace <> connamespace$$,
                'foreign keys point at the copies');
SELECT col_default_is('mart', 'everything', 'desc', 'hostile.everything'::text,
                      'the name of the schema stays in a string');
INSERT INTO mart.serial_owner DEFAULT VALUES;
INSERT INTO mart.serial_guest DEFAULT VALUES;
SELECT results_eq('TABLE mart.serial_guest', $$VALUES (2, 'hostile.countdown0')$$,
                  'the copies share sequences of their own');
SELECT is(nextval('hostile.serial_owner_id_seq'), 4::bigint, 'and the source''s does not move');

SELECT pg_temp.relations('mart') AS before \gset
SELECT pg_temp.run('hostile.*', 'mart', with_drop => true);
SELECT is(pg_temp.relations('mart'), :'before', 'with_drop replaces cycles, trees and shared sequences');
CREATE VIEW mart.seen AS TABLE mart.visit;
SELECT throws_ok($$SELECT pg_temp.run('hostile.visit', 'mart', with_drop => true)$$, '2BP01', NULL,
                 'a drop does not cascade');

SELECT pg_temp.run('hostile.boat', 'half', 'none');
SELECT columns_are('half', 'toy', ARRAY['id', 'name', 'wheels', 'axles', 'colour', 'draught', 'driver', 'added'],
                   'a child keeps the columns of a parent that is left out');
SELECT throws_ok($$INSERT INTO half.toy (name, colour) VALUES ('', 'red')$$, '23514', NULL, 'and its checks');

CREATE SCHEMA one;
CREATE SCHEMA two;
CREATE SCHEMA merged;
CREATE SEQUENCE merged.counter;
CREATE TABLE one.a (n int DEFAULT nextval('merged.counter') CONSTRAINT pk PRIMARY KEY);
CREATE TABLE two.b (n int CONSTRAINT pk PRIMARY KEY);
CREATE TABLE two.a ();
SELECT pg_temp.run('one.a, two.b', 'merged', with_drop => true) FROM generate_series(1, 2);
SELECT is(pg_temp.relations('merged'), 'a b counter counter_1 pk pk_1',
          'a name that is taken gets a number, and the source''s sequence is never dropped');
SELECT throws_ok($$SELECT starload.ddl('one.a, two.a', 'merged')$$, '42P07',
                 'tables one.a and two.a would both be copied to merged.a');

SELECT throws_ok($$SELECT starload.ddl('one.a', with_drop => true)$$, '22023',
                 'with_drop needs target_schema or server');
SELECT throws_ok($$SELECT starload.ddl('one.a', 'ONE', with_drop => true)$$, '22023',
                 'target table one.a is also a source');
SELECT throws_ok($$SELECT starload.ddl('one.a', 'a.b')$$, '42602');
SELECT throws_ok($$SELECT starload.ddl('one.a', 'b', with_drop => NULL)$$, '22004');
SELECT lives_ok($$SELECT starload.ddl('pg_catalog.*, information_schema.*', 'b')$$, 'even the catalogs');

CREATE TEMP TABLE passing (id serial);
SELECT pg_temp.run('passing', 'kept');
SELECT col_default_is('kept', 'passing', 'id', $$nextval('kept.passing_id_seq'::regclass)$$::text,
                      'a temporary table becomes a lasting one');

CREATE FOREIGN DATA WRAPPER nowhere;
CREATE SERVER far FOREIGN DATA WRAPPER nowhere;
CREATE TABLE one.sharded (n int) PARTITION BY LIST (n);
CREATE FOREIGN TABLE one.shard PARTITION OF one.sharded DEFAULT SERVER far;
SELECT pg_temp.run('one.sharded', 'gathered');
SELECT has_table('gathered', 'shard', 'a foreign partition becomes an ordinary one');

CREATE ROLE regress_schema_owner;
CREATE ROLE regress_schema_user;
ALTER TABLE hostile.staff OWNER TO regress_schema_owner;
SELECT pg_temp.run('hostile.staff', 'owned');
SELECT table_owner_is('owned', 'staff', 'regress_schema_owner', 'a superuser''s copy keeps its owner');
SELECT lives_ok('INSERT INTO owned.staff (id, boss) VALUES (1, 1); SET CONSTRAINTS ALL IMMEDIATE',
                'who can check its keys');
CREATE SCHEMA mine AUTHORIZATION regress_schema_user;
GRANT USAGE ON SCHEMA hostile TO regress_schema_user;
SET LOCAL ROLE regress_schema_user;
SELECT pg_temp.run('hostile.staff', 'mine');
RESET ROLE;
SELECT table_owner_is('mine', 'staff', 'regress_schema_user', 'any other belongs to the caller');

SELECT * FROM finish();
ROLLBACK;
