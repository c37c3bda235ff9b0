-- copy_tables within one database: definitions, rows, if_exists and rights.
BEGIN;
SET client_min_messages = warning;
SELECT no_plan();
\ir ../fixtures/hostile.sql
\ir ../fixtures/copy.sql

SELECT is(pg_temp.differences($$ 'hostile.*', 'one' $$), '{}', 'the hostile schema keeps its rows');
SELECT is(pg_temp.differences($$ '"123a".*', '"Odd. one"' $$), '{}', 'awkward names work');
SELECT is(pg_temp.differences($$ 'hostile.*', 'one', if_exists => ' Replace' $$), '{}', 'replace');
SELECT is(pg_temp.differences($$ 'hostile.*', 'one', if_exists => 'replace', filter => 'true' $$), '{}',
          'a filter that keeps every row');
SET min_parallel_index_scan_size = 0;
SELECT is(pg_temp.differences($$ 'hostile.*', 'two', jobs => 3 $$), '{}', 'with workers');
SET starload.bulk = off;
SELECT is(pg_temp.differences($$ 'hostile.*', 'three', jobs => 3 $$), '{}', 'with the plain writer');
RESET starload.bulk;
RESET min_parallel_index_scan_size;
PREPARE index_states(regnamespace) AS SELECT relname, indisvalid, indisready, indislive
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE relnamespace = $1;
SELECT bag_eq($$ EXECUTE index_states('two') $$, $$ EXECUTE index_states('hostile') $$, 'no index stays hidden');
SELECT is(pg_temp.differences($$ 'hostile.remark, hostile.vehicle, hostile.visit, hostile.hen', 'one',
                                 if_exists => 'reload' $$),
          '{}', 'reload of partitions, inheritance and a cycle');

CREATE SCHEMA s;
CREATE TABLE s.dim (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text UNIQUE);
CREATE TABLE s.fact (id serial PRIMARY KEY, dim int NOT NULL REFERENCES s.dim ON DELETE CASCADE, body text);
INSERT INTO s.dim (name) VALUES ('a'), ('b'), ('c');
INSERT INTO s.fact (dim, body) SELECT 1, string_agg(md5(n::text), '') FROM generate_series(1, 1000) n;
INSERT INTO s.fact (dim) VALUES (2);

SELECT results_eq($$ SELECT step, source_table, target_table, rows, pulled_in
                     FROM starload.copy_tables('s.fact', 'm', dry_run => true) $$,
                  $$ VALUES (1, 's.dim', 'm.dim', 3::int8, 0::int8), (2, 's.fact', 'm.fact', 2, 0) $$,
                  'a dry run counts');
SELECT hasnt_schema('m', 'and creates nothing');
SELECT is(pg_temp.copied($$ 's.dim', 'kids', 'children' $$), 'dim 3, fact 2', 'follow children');
SELECT is(pg_temp.copied($$ 's.fact', 'alone', 'none' $$), 'fact 2', 'follow none');
SELECT hasnt_fk('alone', 'fact', 'leaves out the key');
SELECT is(pg_temp.copied($$ 's.fact', 'm' $$), 'dim 3, fact 2', 'follow parents');
SELECT fk_ok('m', 'fact', 'dim', 'm', 'dim', 'id');
SELECT is((SELECT reltuples FROM pg_class WHERE oid = 'm.dim'::regclass), 3::real, 'copies are analyzed');
SELECT cmp_ok((SELECT pg_relation_size(reltoastrelid) FROM pg_class WHERE oid = 'm.fact'::regclass),
              '>', 0::int8, 'and have their own TOAST values');
SELECT is(ARRAY[nextval('m.dim_id_seq'), nextval('m.fact_id_seq'), nextval('s.fact_id_seq')], '{4,3,3}',
          'sequences continue, each on its own');

-- Refusals
SELECT throws_ok($$ SELECT starload.copy_tables('s.fact', 'm') $$, '42P07', 'm.dim already exists');
SELECT throws_ok(format($$ SELECT starload.copy_tables('s.fact', %s, if_exists => %L) $$, target, mode),
                 '22023', 's.dim is both a source and a target', mode || ' onto ' || target)
FROM unnest(ARRAY['NULL', '''s''']) target, unnest(ARRAY['error', 'replace', 'reload']) mode;
SELECT throws_ok($$ SELECT starload.copy_tables('s.nope', 'x') $$, '42P01');
SELECT throws_ok($$ SELECT starload.copy_tables(NULL, 'x') $$, '22004');
SELECT throws_ok($$ SELECT starload.copy_tables('s.fact', 'x', if_exists => 'skip') $$, '22023');
SELECT throws_ok($$ SELECT starload.copy_tables('s.fact', 'x', jobs => 0) $$, '22023');
SELECT throws_like($$ SELECT starload.copy_tables('s.dim, m.dim', 'x') $$, '%m.dim%s.dim%');
CREATE VIEW public.over_fact AS TABLE m.fact;
CREATE TABLE public.outside (dim int REFERENCES m.dim ON DELETE CASCADE);
INSERT INTO public.outside VALUES (3);
SELECT is(pg_temp.detail($$ 's.fact', 'm', if_exists => 'replace', dry_run => $$ || dry),
          E'constraint outside_dim_fkey on table public.outside depends on index m.dim_pkey\n'
          'constraint outside_dim_fkey on table public.outside depends on table m.dim\n'
          'view public.over_fact depends on table m.fact', 'replace lists what is in the way')
FROM unnest(ARRAY[true, false]) dry;

-- Reload
UPDATE s.dim SET name = upper(name);
ALTER TABLE m.dim ADD note text DEFAULT 'mine', ALTER name TYPE varchar;
SELECT is(pg_temp.copied($$ 's.fact', 'm', if_exists => 'reload' $$), 'dim 3, fact 2', 'reload');
SELECT is((SELECT string_agg(name || note, ' ' ORDER BY id) FROM m.dim), 'Amine Bmine Cmine', 'by column name');
SELECT is((SELECT count(*) FROM public.outside), 1::int8, 'without a cascade');
SELECT is(nextval('m.dim_id_seq'), 4::int8, 'and rewinds the sequence');
SELECT throws_ok($$ INSERT INTO m.fact (dim) VALUES (9) $$, '23503', NULL, 'keys are enforced again');
SELECT throws_ok($$ SELECT starload.copy_tables('s.fact', 'm', if_exists => 'reload', filter => 'true') $$,
                 '23503', NULL, 'a reload leaves no orphan outside the set');
DROP TABLE kids.fact;
SELECT is(pg_temp.differences($$ 's.fact', 'kids', if_exists => 'reload' $$), '{}', 'reload creates what is missing');
SELECT fk_ok('kids', 'fact', 'dim', 'kids', 'dim', 'id');

-- Orphans
SET session_replication_role = replica;
INSERT INTO s.fact (dim) VALUES (99);
RESET session_replication_role;
SET min_parallel_index_scan_size = 0;
SELECT throws_ok(format($$ SELECT starload.copy_tables('s.fact', %s) $$, arguments), '23503', NULL,
                 'an orphan is found: ' || arguments)
FROM unnest(ARRAY[$$ 'x', jobs => 1 $$, $$ 'x', jobs => 2 $$, $$ 'kids', if_exists => 'reload' $$]) arguments;
DELETE FROM s.fact WHERE dim = 99;

-- Rights
CREATE ROLE copy_user;
GRANT USAGE ON SCHEMA s, hostile TO copy_user;
CREATE SCHEMA mine AUTHORIZATION copy_user;
SET ROLE copy_user;
SELECT throws_ok($$ SELECT starload.copy_tables('s.fact', 'mine') $$, '42501', 'permission denied for table s.dim');
RESET ROLE;
GRANT SELECT ON ALL TABLES IN SCHEMA s, hostile TO copy_user;
SET ROLE copy_user;
SELECT throws_like($$ SELECT starload.copy_tables('s.fact', 'mine') $$, 'permission denied for sequence%');
RESET ROLE;
GRANT USAGE ON ALL SEQUENCES IN SCHEMA s TO copy_user;
GRANT USAGE, CREATE ON SCHEMA kids TO copy_user;
SET ROLE copy_user;
SELECT throws_ok($$ SELECT starload.copy_tables('s.fact', 'x') $$, '42501', 'permission denied to create schema "x"');
SELECT throws_ok(format($$ SELECT starload.copy_tables('s.fact', 'kids', if_exists => %L) $$, mode), '42501')
FROM unnest(ARRAY['replace', 'reload']) mode;
SELECT is(pg_temp.differences($$ 's.fact, hostile.hen', 'mine' $$), '{}', 'an ordinary role copies a cycle');
SELECT is(pg_temp.differences($$ 'hostile.hen', 'mine', if_exists => 'reload' $$), '{}', 'and reloads it');
SELECT table_owner_is('mine', 'fact', 'copy_user', 'the copy is the caller''s');
RESET ROLE;
GRANT SELECT, INSERT, DELETE ON ALL TABLES IN SCHEMA kids TO copy_user;
GRANT ALL ON ALL SEQUENCES IN SCHEMA kids TO copy_user;
SET ROLE copy_user;
SELECT is(pg_temp.differences($$ 's.fact', 'kids', if_exists => 'reload' $$), '{}', 'reload needs no ownership');
RESET ROLE;
ALTER TABLE s.dim ENABLE ROW LEVEL SECURITY;
SET ROLE copy_user;
SELECT throws_like($$ SELECT starload.copy_tables('s.fact', 'mine', if_exists => 'replace') $$, 'row-level security%');

-- A superuser never runs the functions of the source's owner.
CREATE FUNCTION mine.trap(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE
    AS $$ BEGIN ASSERT current_user = 'copy_user'; RETURN n; END $$;
CREATE TABLE mine.bait (n int PRIMARY KEY CHECK (mine.trap(n) > 0), g int GENERATED ALWAYS AS (mine.trap(n)) STORED);
CREATE INDEX ON mine.bait (mine.trap(n));
INSERT INTO mine.bait VALUES (1);
RESET ROLE;
SELECT is(pg_temp.differences($$ 'mine.bait', 'm', if_exists => 'replace', jobs => $$ || jobs), '{}', 'as the owner')
FROM generate_series(1, 2) jobs;
SELECT table_owner_is('m', 'bait', 'copy_user', 'who keeps the copy');

-- Nor does it while it folds their constants, or parses a literal.
CREATE FUNCTION pg_temp.on_ddl() RETURNS event_trigger LANGUAGE plpgsql
    AS $$ BEGIN ASSERT current_user = session_user AND clock_timestamp() IS NOT NULL; END $$;
SET ROLE copy_user;
CREATE FUNCTION mine.inlined(n int) RETURNS int LANGUAGE sql RETURN n + 1;
CREATE DOMAIN mine.guarded AS int CHECK (mine.trap(VALUE) > 0);
CREATE DOMAIN mine.built_in AS int CHECK (NOT pg_has_role('pg_read_all_data', 'USAGE'));
CREATE TABLE mine.folded (
    id int GENERATED ALWAYS AS IDENTITY,
    n int CHECK (n > mine.trap(0)),
    g int GENERATED ALWAYS AS (mine.inlined(n) + mine.trap(1)) STORED,
    a mine.guarded[] DEFAULT '{1}') PARTITION BY RANGE ((n + mine.trap(1)));
CREATE TABLE mine.folded_1 PARTITION OF mine.folded FOR VALUES FROM (0) TO (9);
CREATE INDEX ON mine.folded ((n + mine.trap(2))) WHERE n > mine.trap(0);
CREATE STATISTICS mine.folded_stats ON (n + mine.trap(3)) FROM mine.folded_1;
ALTER TABLE mine.folded ADD CHECK (a <> '{2}' AND mine.trap(4) > 0) NOT VALID;
INSERT INTO mine.folded (n) VALUES (1);
ANALYZE mine.folded;
CREATE TABLE mine.bounded (n mine.guarded) PARTITION BY LIST (n);
CREATE TABLE mine.bounded_1 PARTITION OF mine.bounded FOR VALUES IN (1);
CREATE TABLE mine.parsed (a mine.built_in[] DEFAULT '{1}');
RESET ROLE;
SELECT is(pg_temp.copied($$ 'mine.folded', 'm', dry_run => true $$), 'folded 1', 'in a dry run');
SELECT is(pg_temp.copied($$ 'mine.folded, mine.bounded, mine.parsed', 'm', if_exists => 'replace', jobs => $$ || jobs),
          'bounded 0, folded 1, parsed 0', 'or a real one')
FROM generate_series(1, 2) jobs;
CREATE EVENT TRIGGER on_ddl ON ddl_command_start EXECUTE FUNCTION pg_temp.on_ddl();
SELECT is(pg_temp.copied($$ 'mine.bait', 'm', if_exists => 'replace' $$), 'bait 1', 'event triggers keep the caller');
DROP EVENT TRIGGER on_ddl;
SELECT is(current_user, session_user, 'and so does the session');

-- Function bodies that count on the caller's search_path.  From 17 on, an index's cannot.
CREATE FUNCTION public.helper(text) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT lower($1)';
CREATE FUNCTION s.inlined(text) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT helper($1)';
CREATE FUNCTION s.called(text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN helper($1); END';
CREATE TABLE s.computed (a text, b text GENERATED ALWAYS AS (s.inlined(a)) STORED);
CREATE TABLE s.checked (a text CHECK (s.inlined(a) <> '')) PARTITION BY LIST (a);
CREATE TABLE s.checked_a PARTITION OF s.checked FOR VALUES IN ('A');
CREATE TABLE s.indexed (a text);
SELECT 'CREATE INDEX ON s.indexed (s.called(a))' WHERE current_setting('server_version_num')::int < 170000 \gexec
INSERT INTO s.computed VALUES ('A');
INSERT INTO s.checked VALUES ('A');
INSERT INTO s.indexed VALUES ('A');
SELECT is(pg_temp.differences(format($$ 's.%s', 'm' $$, name)), '{}', name || ' by a function that calls another')
FROM unnest(ARRAY['computed', 'checked', 'indexed']) name;

-- A foreign key takes its equality from the operator class of the parent's index.
CREATE FUNCTION s.compare(a int, b int) RETURNS int LANGUAGE sql IMMUTABLE RETURN btint4cmp(abs(a), abs(b));
CREATE FUNCTION s.same(a int, b int) RETURNS bool LANGUAGE sql IMMUTABLE RETURN abs(a) = abs(b);
CREATE OPERATOR s.=== (FUNCTION = s.same, LEFTARG = int, RIGHTARG = int);
CREATE OPERATOR CLASS s.unsigned FOR TYPE int USING btree AS OPERATOR 3 s.===, FUNCTION 1 s.compare(int, int);
CREATE TABLE s.size AS SELECT 1 AS n;
CREATE UNIQUE INDEX ON s.size (n s.unsigned);
CREATE TABLE s.signed (n int REFERENCES s.size (n));
INSERT INTO s.signed VALUES (-1);
SELECT is(pg_temp.copied($$ 's.signed', 'm' $$), 'size 1, signed 1', 'a key with its own equality');

-- A hostile search_path
CREATE SCHEMA evil;
CREATE FUNCTION evil.never(int, int) RETURNS bool LANGUAGE sql RETURN false;
CREATE OPERATOR evil.= (FUNCTION = evil.never, LEFTARG = int, RIGHTARG = int);
CREATE DOMAIN evil.oid AS bool;
CREATE DOMAIN evil.tid AS bool;
SET search_path = evil, pg_catalog, public;
SELECT is(pg_temp.copied($$ 's.fact', 'x', filter => 'id < 2' $$), 'dim 1+1, fact 1', 'search_path changes nothing');
RESET search_path;

CREATE SCHEMA odd;
CREATE TABLE odd.numbered (id serial PRIMARY KEY, code text UNIQUE);
CREATE TABLE odd.undivided (id int) PARTITION BY LIST (id);
INSERT INTO odd.numbered (code) SELECT generate_series(1, 500);
SELECT is(sum(rows), 500.0, 'a schema is copied into pg_temp') FROM starload.copy_tables('odd.*', 'pg_temp');
SELECT is(nextval('pg_temp.numbered_id_seq'), 501::bigint, 'with its sequence');
SET min_parallel_index_scan_size = 0;
SELECT is(sum(rows), 500.0, 'a table without partitions is copied although workers run')
FROM starload.copy_tables('odd.*', 'even', jobs => 2);

SELECT * FROM finish();
ROLLBACK;
