-- The plans of catalog queries are kept for the session, unless starload.bulk is off.
BEGIN;
SELECT plan(5);

CREATE SCHEMA kept;
CREATE TABLE kept.parent (id int PRIMARY KEY, name text DEFAULT 'x' CHECK (name <> ''));
CREATE TABLE kept.child (id serial, parent_id int REFERENCES kept.parent);
CREATE VIEW kept.script AS SELECT * FROM starload.ddl('kept.child', 'elsewhere');
CREATE VIEW kept.plans AS SELECT FROM pg_backend_memory_contexts WHERE name = 'pg_starload kept plans';

SET LOCAL starload.bulk = off;
CREATE TABLE kept.planned AS TABLE kept.script;
SELECT is((SELECT count(*) FROM kept.plans), 0::bigint, 'off keeps no plan');

SET LOCAL starload.bulk = on;
SELECT results_eq('TABLE kept.script', 'TABLE kept.planned', 'the call that makes the plans gives the same');
SELECT is((SELECT count(*) FROM kept.plans), 1::bigint, 'on keeps them');
SELECT results_eq('TABLE kept.script', 'TABLE kept.planned', 'the call that reuses them gives the same');

ALTER TABLE kept.parent ADD COLUMN added date;
SELECT isnt_empty($$SELECT 1 FROM kept.script WHERE statement LIKE '%added date%'$$, 'kept plans see later changes');

SELECT * FROM finish();
ROLLBACK;
