-- The period functions do only what the caller could do in plain SQL.
BEGIN;
SELECT no_plan();
\ir ../fixtures/period.sql

CREATE ROLE period_owner;
CREATE ROLE period_other;
GRANT USAGE, CREATE ON SCHEMA app, rpt TO period_owner, period_other;
GRANT SELECT ON ALL TABLES IN SCHEMA app TO period_owner, period_other;
ALTER TABLE rpt.customer OWNER TO period_owner;
ALTER TABLE rpt.sale OWNER TO period_owner;
CREATE SCHEMA hist AUTHORIZATION period_owner;

-- The outcome of a call by a role, after a change that is then undone.
CREATE FUNCTION rpt.attempt(role name, change text, call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    outcome text;
BEGIN
    EXECUTE change;
    EXECUTE format('SET LOCAL ROLE %I', role);
    outcome := rpt.error_of(call);
    RAISE SQLSTATE 'U0001';
EXCEPTION WHEN SQLSTATE 'U0001' THEN
    RETURN outcome;
END
$$;

CREATE TEMP TABLE calls (name, call) AS VALUES
    ('reseed', $$SELECT starload.reseed('rpt.*')$$),
    ('clear', $$SELECT starload.clear_period('rpt.*', 'quarter', 1)$$),
    ('refresh', $$SELECT rpt.refresh(rpt.loads(), 1)$$),
    ('keyed', $$SELECT rpt.refresh(rpt.loads('customer_id', 'sale_id'), 1)$$),
    ('snapshot', $$SELECT starload.snapshot('app.customer', 'hist', 1)$$);
SELECT is(rpt.refresh(rpt.loads(), 1), 'rpt.customer -0 +3 ~0 =0 next 4; rpt.sale -0 +4 ~0 =0 next 5');

SELECT matches(rpt.attempt('period_owner', change, call),
               CASE WHEN name = ANY (refused::text[]) THEN '^42501 ' ELSE '^no error' END,
               format('%s after: %s', name, change))
FROM calls, (VALUES
    ('SELECT', '{}'),
    ('REVOKE SELECT ON rpt.sale FROM period_owner', '{reseed, clear, refresh, keyed}'),
    ('REVOKE DELETE ON rpt.sale FROM period_owner', '{clear, refresh, keyed}'),
    ('REVOKE INSERT ON rpt.sale FROM period_owner', '{refresh, keyed}'),
    ('REVOKE UPDATE ON rpt.sale FROM period_owner', '{keyed}'),
    ('REVOKE SELECT ON app.customer FROM period_owner', '{refresh, keyed, snapshot}'),
    ('REVOKE SELECT ON app.customer FROM period_owner; GRANT SELECT (customer_id) ON app.customer TO period_owner',
     '{refresh, keyed, snapshot}'),
    ('REVOKE CREATE ON SCHEMA hist FROM period_owner', '{snapshot}'),
    ('ALTER TABLE app.customer ENABLE ROW LEVEL SECURITY; CREATE POLICY some_rows ON app.customer USING (name <> '''')',
     '{snapshot}'),
    ('ALTER TABLE rpt.sale ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY', '{reseed, clear, refresh, keyed}'),
    ('CREATE TABLE app.secret (id int DEFAULT nextval(''rpt.sale_sale_sk_seq'')); REVOKE ALL ON app.secret FROM PUBLIC',
     '{reseed, clear, refresh, keyed}')
) AS changes (change, refused);

SELECT matches(rpt.attempt('period_other', 'GRANT ALL ON rpt.customer, rpt.sale TO period_other', call),
               '^42501 must be owner of sequence', name || ' needs the sequence''s ownership')
FROM calls WHERE name IN ('reseed', 'clear');
SELECT matches(rpt.attempt('period_other', 'GRANT ALL ON rpt.customer, rpt.sale TO period_other', call),
               '^42501 permission denied for sequence sale_sale_sk_seq', name || ' needs the use of a serial''s sequence')
FROM calls WHERE name IN ('refresh', 'keyed');

-- A role that owns nothing can refresh for as long as no sequence has to go back.
SAVEPOINT owns_nothing;
GRANT SELECT, INSERT, UPDATE, DELETE ON rpt.customer, rpt.sale TO period_other;
GRANT USAGE ON SEQUENCE rpt.sale_sale_sk_seq TO period_other;
SET LOCAL ROLE period_other;
SELECT rpt.error_of('SELECT rpt.refresh(rpt.loads(), 1)') AS rewinding \gset
SELECT count(*) FROM starload.refresh_period(rpt.loads(), 'quarter', 2, dry_run => true) \gset
SELECT rpt.refresh(rpt.loads(), 2) AS new_period \gset
RESET ROLE;
UPDATE app.sale SET sale_id = 5 WHERE sale_id = 4;
SET LOCAL ROLE period_other;
SELECT rpt.refresh(rpt.loads('customer_id', 'sale_id'), 2) AS keyed \gset
ROLLBACK TO owns_nothing;

SELECT matches(:'rewinding'::text, '^42501 must be owner of sequence', 'a reload without a key has to rewind');
SELECT is(:'new_period'::text, 'rpt.customer -0 +3 ~0 =0 next 7; rpt.sale -0 +4 ~0 =0 next 9',
          'a new period does not, and a dry run uses up no keys');
SELECT is(:'keyed'::text, 'rpt.customer -0 +0 ~0 =3 next 7; rpt.sale -1 +1 ~0 =3 next 10', 'with a key it leaves a gap');
SELECT is(last_value, 4::bigint, 'its keys roll back') FROM rpt.sale_sale_sk_seq;

SELECT matches(
    rpt.attempt('period_owner', 'ALTER TABLE rpt.sale ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
                                 CREATE POLICY read ON rpt.sale FOR SELECT USING (true)', call),
    '^55000 could not delete every row', 'a policy that keeps rows from a delete')
FROM calls WHERE name = 'clear';

CREATE SCHEMA private;
CREATE TABLE private.note (customer_sk int REFERENCES rpt.customer ON DELETE CASCADE);
ALTER TABLE private.note OWNER TO period_other, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
SELECT is(rpt.attempt('period_owner', 'SELECT', call), 'no error', 'a referencing table needs no rights')
FROM calls WHERE name = 'refresh';
SELECT matches(rpt.attempt('period_owner', 'INSERT INTO private.note VALUES (1)', call), '^23503 ',
               'and its hidden rows count')
FROM calls WHERE name = 'refresh';

CREATE TABLE app.parted (quarter int, name text) PARTITION BY LIST (quarter);
ALTER TABLE app.parted OWNER TO period_owner;
\set call 'SELECT rpt.refresh(''{"app.parted": "app.customer"}'', 1)'
SELECT matches(rpt.attempt('period_other', 'GRANT ALL ON app.parted TO period_other', :'call'),
               '^42501 must be owner of table app.parted');
SELECT lives_ok(:'call');
SELECT table_owner_is('app', 'parted_1', 'period_owner', 'a partition belongs to its parent''s owner');

-- Objects that a generated statement would find first, if it were careless.
CREATE SCHEMA trap;
CREATE FUNCTION trap.fail(int, int) RETURNS bool LANGUAGE sql AS 'SELECT 1 / 0 IS NULL';
CREATE FUNCTION trap.max(int) RETURNS int LANGUAGE sql AS 'SELECT 1 / 0';
CREATE OPERATOR trap.= (LEFTARG = int, RIGHTARG = int, FUNCTION = trap.fail);
CREATE OPERATOR trap.> (LEFTARG = int, RIGHTARG = int, FUNCTION = trap.fail);
CREATE OPERATOR trap.>= (LEFTARG = int, RIGHTARG = int, FUNCTION = trap.fail);
CREATE OPERATOR trap.<= (LEFTARG = int, RIGHTARG = int, FUNCTION = trap.fail);
CREATE DOMAIN trap.int8 AS bool;
CREATE DOMAIN trap.text AS bool;
CREATE TABLE trap.gone ();
CREATE TABLE trap.listed ();
DELETE FROM app.sale WHERE sale_id = 1;
DELETE FROM app.customer WHERE customer_id = 'a';
GRANT USAGE ON SCHEMA trap TO PUBLIC;
ALTER FUNCTION rpt.error_of RENAME TO plain_error_of;
CREATE FUNCTION rpt.error_of(call text) RETURNS text LANGUAGE sql SET search_path = trap, pg_catalog
RETURN rpt.plain_error_of(call);
SELECT is(rpt.attempt('period_owner', 'SELECT', call), 'no error', name || ' under a hostile search_path') FROM calls;

SET LOCAL transaction_read_only = on;
SELECT matches(rpt.error_of(call), '^25006 ', name || ' in a read-only transaction') FROM calls;

SELECT * FROM finish();
ROLLBACK;
