-- The library finds arguments by their declared names and types, and says so
-- before any work if the declaration is not one that it can serve.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE TABLE member (sk serial PRIMARY KEY, id text UNIQUE);
CREATE FUNCTION declare(symbol text, arguments text, results text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DROP FUNCTION IF EXISTS other;
    EXECUTE format('CREATE FUNCTION other(%s) RETURNS TABLE (%s) LANGUAGE c AS %L, %L',
        arguments, results, (SELECT probin FROM pg_proc WHERE prosrc = symbol), symbol);
END $$;
\set keys '$$first_key bigint, last_key bigint$$'
\set facts '$$a int8, inserted int8, c int8, d int8, e int8, f int8, g jsonb, first_key int8, last_key int8, h int8$$'
\set mismatch '$$55000 %ALTER EXTENSION pg_starload UPDATE%$$'

SELECT declare('starload_reserve_keys', 'count int, target regclass, surrogate text', :keys);
SELECT fails($$other(2, 'member', NULL)$$, :mismatch, 'an argument of another type');
SELECT declare('starload_reserve_keys', 'count bigint, target regclass', :keys);
SELECT fails($$other(2, 'member')$$, :mismatch, 'a missing argument');
SELECT declare('starload_load_fact', 'target regclass, source text', :keys);
SELECT fails($$other('member', 'SELECT 1 AS id')$$, :mismatch, 'other result columns');
SELECT declare('starload_load_fact', 'target regclass, source text, novelty text', :facts);
SELECT fails($$other('member', 'SELECT 1 AS id', 'x')$$, :mismatch, 'an option that the library lacks');
SELECT declare('starload_load_fact', 'target regclass, source text, lookups text', :facts);
SELECT fails($$other('member', 'SELECT 1 AS id', '{}')$$, :mismatch, 'an option of another type');

SELECT declare('starload_reserve_keys', 'surrogate text, count bigint, target regclass', :keys);
SELECT gives($$other(NULL, 2, 'member')$$, 'keys=1..2', 'order does not matter, and no refused call used a key');
SELECT declare('starload_load_fact', 'source text, target regclass', :facts);
SELECT gives($$other('SELECT 1 AS id', 'member')$$, 'a=1 inserted=1 keys=3..3', 'undeclared options have defaults');

-- The binary form of a JSON argument is that of jsonb, or of json.
SELECT current_setting('data_directory') || '/strict_json_' || pg_backend_pid() AS file \gset
CREATE TABLE argument (v strict_json);
COPY (SELECT '{"a": 1}'::strict_json) TO :'file' (FORMAT binary);
COPY argument FROM :'file' (FORMAT binary);
COPY (SELECT '{"b": 2}'::json) TO :'file' (FORMAT binary);
COPY argument FROM :'file' (FORMAT binary);
SELECT is(string_agg(v::text, ' '), '{"a": 1} {"b": 2}', 'strict_json is sent and received') FROM argument;
COPY (SELECT '{"a": 1, "a": 2}'::json) TO :'file' (FORMAT binary);
SELECT throws_ok(format('COPY argument FROM %L (FORMAT binary)', :'file'), '22030', NULL, 'and still refuses a repeated key');

SELECT is_empty($$SELECT proname FROM pg_proc
    WHERE pronamespace = 'starload'::regnamespace AND proargtypes::oid[] && '{json, jsonb}'::regtype[]::oid[]$$,
    'no JSON argument can lose a repeated key');

SELECT * FROM finish();
ROLLBACK;
