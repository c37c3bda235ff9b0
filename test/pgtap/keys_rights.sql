-- A load does only what its caller could in plain SQL, under any search_path.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE ROLE keys_loader;
CREATE TABLE customer (sk int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id int UNIQUE, name text);
CREATE TABLE sale (n serial, sk int REFERENCES customer);
CREATE TABLE bad (id int, reason text);
CREATE TABLE stg AS SELECT n AS id, 'a' AS name FROM generate_series(1, 20) AS n;
CREATE SCHEMA closed;
CREATE TABLE closed.t (sk serial, id int);
GRANT ALL ON closed.t, closed.t_sk_seq TO keys_loader;

-- Change some rights, then give the result or the error of a call by the loader.
CREATE FUNCTION after(change text, call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    outcome text;
BEGIN
    EXECUTE change;
    SET LOCAL ROLE keys_loader;
    outcome := error_of(call);
    RESET ROLE;
    RETURN outcome;
END
$$;
\set load '$$load_dimension(''customer'', ''stg'')$$'
\set overwrite '$$load_dimension(''customer'', ''SELECT id, 1 AS name FROM stg'', overwrite => ''name'')$$'
\set facts '$$load_fact(''sale'', ''stg'')$$'

SELECT alike(after('', :load), '42501 permission denied for table k.customer%INSERT%', 'a load needs INSERT');
SELECT alike(after('', $$reserve_keys('customer', 1)$$), '42501 %', 'so does reserve_keys');
SELECT alike(after('GRANT INSERT ON customer TO keys_loader', :load), '42501 %SELECT%', 'and SELECT');
SELECT alike(after('GRANT SELECT (sk, id) ON customer TO keys_loader', :load), '42501 permission denied for table stg', 'on the source too');
SELECT is(after('GRANT SELECT ON stg TO keys_loader', :load), 'no error: staged=20 inserted=20 keys=1..20', 'but nothing on an identity''s sequence');
SELECT alike(after('', :overwrite), '42501 %UPDATE privilege on column "name"%', 'overwrite needs UPDATE');
SELECT alike(after('GRANT UPDATE (name) ON customer TO keys_loader', :overwrite), '42501 %', 'and SELECT on what it compares');
SELECT is(after('GRANT SELECT ON customer TO keys_loader', :overwrite), 'no error: staged=20 updated=20', 'and no more');
SELECT alike(after('', format($$load_fact(%s, 'stg')$$, 'closed.t'::regclass::oid)), '42501 permission denied for schema closed', 'an OID opens no schema');

SELECT alike(after('GRANT SELECT, INSERT ON sale TO keys_loader', :facts), '42501 permission denied for sequence sale_n_seq', 'a serial needs its sequence');
SELECT alike(after('', $$reserve_keys('sale', 1)$$), '42501 %sequence%', 'in reserve_keys too');
SELECT alike(after('GRANT USAGE ON sale_n_seq TO keys_loader; REVOKE ALL ON customer FROM keys_loader', :facts), '42501 %k.customer%', 'a lookup needs SELECT');
SELECT is(after('', $$load_fact('sale', 'SELECT id AS sk FROM stg')$$), 'no error: staged=20 inserted=20 keys=1..20', 'checking a foreign key does not');
SELECT alike(after('', $$load_fact('sale', 'SELECT id + 1 AS sk FROM stg')$$), '23503 %', 'and still finds an orphan');
SELECT alike(after('GRANT SELECT (sk, id) ON customer TO keys_loader', :facts), 'no error: staged=20 inserted=20 %', 'the lookup''s columns are enough');
SELECT alike(after('', $$load_fact('sale', 'stg', on_missing => 'infer')$$), 'no error: %', 'infer needs no INSERT where nothing is missing');
SELECT alike(after('', $$load_fact('sale', 'SELECT 99 AS id', on_missing => 'infer')$$), '42501 %k.customer%INSERT%', 'but does to add a member');
SELECT alike(after('', $$load_fact('sale', 'stg', on_missing => 'reject', rejects => 'bad')$$), '42501 %k.bad%', 'and so do rejects');

-- Row security
GRANT ALL ON customer TO keys_loader;
ALTER TABLE customer ENABLE ROW LEVEL SECURITY;
CREATE POLICY sees ON customer FOR SELECT USING (id < 5);
CREATE POLICY adds ON customer FOR INSERT WITH CHECK (id < 100);
SELECT alike(after('', call), '42501 row-level security would hide rows of k.customer%', 'hidden rows: ' || call)
FROM unnest(ARRAY[:load, :facts, $$load_dimension('customer', 'stg', '')$$, $$reserve_keys('customer', 1)$$]) AS call;
SELECT alike(after('', $$load_fact('sale', 'SELECT id AS sk FROM stg')$$), 'no error: %', 'a foreign key sees hidden parents');
SELECT alike(after('ALTER POLICY sees ON customer USING (true)', $$load_dimension('customer', 'SELECT id + 80 AS id FROM stg')$$),
    '42501 new row violates row-level security%row 20 %', 'an INSERT policy holds');
SELECT alike(after('', $$load_dimension('customer', 'SELECT id + 20 AS id FROM stg')$$), 'no error: staged=20 inserted=20 %', 'and lets good rows in');
SELECT alike(after('', $$load_dimension('customer', 'stg', overwrite => '*')$$), '42501 row-level security keeps 20 rows%', 'an update is never dropped silently');
SELECT is(after('ALTER TABLE stg ENABLE ROW LEVEL SECURITY; CREATE POLICY few ON stg USING (id < 3)', :load),
    'no error: staged=2 existing=2', 'a source gives what SELECT would');

-- A search_path in which built-in names mean something else
CREATE SCHEMA evil;
CREATE DOMAIN evil.int4 AS boolean;
CREATE DOMAIN evil.int8 AS boolean;
CREATE DOMAIN evil.text AS boolean;
CREATE AGGREGATE evil.max(int) (sfunc = int4smaller, stype = int);
DO $$
DECLARE
    types text[];
BEGIN
    FOREACH types SLICE 1 IN ARRAY '{{int,int},{int,bigint},{text,text},{oid,oid},{tid,tid}}'::text[] LOOP
        EXECUTE format('CREATE FUNCTION evil.never(%1$s, %2$s) RETURNS boolean RETURN false;
                        CREATE OPERATOR evil.= (leftarg = %1$s, rightarg = %2$s, function = evil.never)', VARIADIC types);
    END LOOP;
END
$$;
CREATE TEMP TABLE wanted ();
CREATE TEMP TABLE changes ();
CREATE TEMP TABLE new_rows ();
CREATE TABLE large (sk int PRIMARY KEY, id int, code text, v int, UNIQUE (id, code));
INSERT INTO large SELECT n, n, 'c', 0 FROM generate_series(1, 2000) AS n;
ANALYZE large;
CREATE TABLE large_fact (sk int REFERENCES large, raw int REFERENCES large);
CREATE VIEW edge AS SELECT n AS id, 'c' AS code, 1 AS v, 1 AS raw FROM generate_series(1991, 2010) AS n;

SET LOCAL search_path = evil, pg_catalog, pg_temp;
CREATE TABLE k.outcome AS SELECT * FROM starload.load_dimension('k.large', 'k.edge', overwrite => 'v');
CREATE TABLE k.fact_outcome AS SELECT * FROM starload.load_fact('k.large_fact', 'k.edge');
SET LOCAL search_path = k, public;
SELECT holds('SELECT inserted, updated, first_key FROM outcome', '(10,10,2001)', 'a hostile search_path changes no match or maximum');
SELECT holds('SELECT count(*), min(sk), max(sk) FROM large_fact', '(20,1991,2010)', 'and no lookup');

-- The open end of a dimension's versions comes from its owner's code.
CREATE FUNCTION open_end() RETURNS date LANGUAGE sql
AS $$ SELECT CASE WHEN current_user = 'keys_loader' THEN date '2100-01-01' ELSE date '2200-01-01' END $$;
CREATE TABLE rate (sk int PRIMARY KEY, id int, valid_from date, valid_to date DEFAULT open_end());
INSERT INTO rate VALUES (7, 1, '2020-01-01', '2100-01-01');
ALTER TABLE rate OWNER TO keys_loader;
CREATE TABLE charge (sk int REFERENCES rate);
CREATE TABLE charged AS
SELECT * FROM starload.load_fact('charge', 'SELECT 1 AS id', lookups => '{"sk": "id"}', event_time => 'current');
SELECT holds('TABLE charge', '(7)', 'a lookup runs the default of valid_to as the dimension''s owner');

-- A partial index on the current versions only speeds a lookup up.
CREATE TYPE closed.state AS ENUM ('old', 'current');
CREATE FUNCTION is_current(closed.state) RETURNS bool IMMUTABLE LANGUAGE plpgsql
AS $$ BEGIN ASSERT current_user <> 'keys_loader'; RETURN $1 = 'current'; END $$;
CREATE TABLE price (sk int PRIMARY KEY, id int, valid_from date, valid_to date, state closed.state);
INSERT INTO price SELECT n, n, '2020-01-01', NULL, 'current' FROM generate_series(1, 2000) AS n;
ANALYZE price;
CREATE TABLE quote (sk int REFERENCES price);
GRANT SELECT, INSERT ON price, quote TO keys_loader;
SET LOCAL enable_indexscan = off;
SET LOCAL enable_bitmapscan = off;
SELECT is(after('DROP INDEX IF EXISTS by_id; CREATE UNIQUE INDEX by_id ON price (id) WHERE ' || predicate,
                $$starload.load_fact('quote', 'SELECT 1 AS id', lookups => '{"sk": "id"}', event_time => 'current')$$),
          'no error: staged=1 inserted=1', 'a lookup does not evaluate ' || predicate)
FROM unnest(ARRAY[$$state = 'current'$$, 'is_current(state)']) AS predicate;

SELECT * FROM finish();
ROLLBACK;
