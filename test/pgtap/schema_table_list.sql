-- Table lists: patterns, members of trees, exclude and links.
BEGIN;
SET client_min_messages = warning;
SELECT no_plan();

CREATE SCHEMA a;
CREATE SCHEMA b;
CREATE TABLE a.org (id int PRIMARY KEY, owner int);
CREATE TABLE a.usr (id int PRIMARY KEY, org int REFERENCES a.org);
ALTER TABLE a.org ADD FOREIGN KEY (owner) REFERENCES a.usr;
CREATE TABLE a.doc (org int, period int) PARTITION BY LIST (org);
CREATE TABLE b.doc_1 PARTITION OF a.doc FOR VALUES IN (1);
CREATE TABLE a.city (name text PRIMARY KEY);
CREATE TABLE a.capital () INHERITS (a.city);
CREATE TABLE a.setting (name text);
ALTER EXTENSION pg_starload ADD TABLE a.setting;

CREATE FUNCTION pg_temp.names(arguments text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE format($q$ SELECT string_agg(concat(table_name, '#' || cycle), ' ' ORDER BY step)
                       FROM starload.load_order(%s) $q$, arguments) INTO result;
    RETURN result;
END $$;

SELECT is(pg_temp.names($$ 'a.*' $$), 'a.city a.doc a.org#1 a.usr#1', 'a pattern leaves out an extension''s tables');
SELECT is(pg_temp.names($$ 'a.setting' $$), 'a.setting', 'which can still be named');
CREATE TEMP TABLE scratch ();
SELECT is((SELECT string_agg(table_name, ' ' ORDER BY step) FROM starload.load_order(' * . * ')
           WHERE table_name ~ '^(a|b|pg_\w+|information_schema)\.'),
          'a.city a.doc a.org a.usr', '*.* leaves out the system schemas');
SELECT throws_ok(format('SELECT starload.load_order(%L)', list), '42602', NULL, list)
FROM unnest(ARRAY['*', '*.org', '*.*.*', 'a.*.*']) AS list;

SELECT is(pg_temp.names($$ 'a.*', exclude => 'a.usr, a.city' $$), 'a.doc a.org', 'exclude beats patterns and keys');
SELECT throws_ok($$ SELECT starload.load_order('a.org', exclude => 'a.*') $$, '42P01', NULL, 'something must be left');
SELECT is(pg_temp.names($$ 'a.doc', links => '[{"from": "a.doc(org)", "to": "a.org"}, {"from": "a.org(owner)", "to": null}]' $$),
          'a.org a.doc', 'links add and cut keys');
SELECT is(pg_temp.names($$ 'a.usr', links => '[{"from": "a.org(owner)", "to": null}]' $$), 'a.org a.usr', 'a cut ends a cycle');
SELECT matches(starload.diagram('a.doc', format => 'dot', exclude => 'a.usr', links => '[{"from": "a.doc(org)", "to": "a.org"}]'),
               '"a.doc" -> "a.org";\n}', 'diagram draws an added link');
SELECT is((SELECT array_agg(DISTINCT table_name) FILTER (WHERE table_name IS NOT NULL) || count(*) FILTER (WHERE statement ~ 'REFERENCES')::text
           FROM starload.ddl('a.doc', 'x', exclude => 'a.usr', links => '[{"from": "a.doc(org)", "to": "a.org"}]')),
          '{a.doc,a.org,0}', 'ddl takes its table, but writes no constraint');

SELECT throws_ok('SELECT starload.' || call, '42809', NULL, call)
FROM unnest(ARRAY[$$ copy_tables('b.doc_1', 'x') $$, $$ copy_tables('b.*', 'x') $$, $$ copy_tables('a.capital', 'x') $$,
                  $$ copy_tables('a.org', 'x', whole => 'b.doc_1') $$, $$ load_order('a.doc', exclude => 'b.doc_1') $$,
                  $$ load_star('b.doc_1', 'SELECT 1 AS org') $$, $$ export('b.doc_1', '/*.csv') $$,
    $$ clear_period('b.doc_1', 'period', 202601) $$, $$ snapshot('a.capital', 'x', 202601) $$]) AS call;
SELECT is(pg_temp.names($$ 'b.doc_1' $$), 'a.doc', 'a call that only describes takes a partition for its root');
SELECT lives_ok($$ SELECT starload.copy_tables('a.doc, b.doc_1', 'x') $$, 'and any call does if the root is listed too');

CREATE SCHEMA only_views;
CREATE VIEW only_views.v AS SELECT 1 AS period;
SELECT throws_like(format('SELECT starload.' || call, 'only_views.*'), '%matches no table%', call)
FROM unnest(ARRAY[
    'diagram(%L)', 'ddl(%L)', $$copy_tables(%L, 'x')$$, $$load_star(%L, 'a.*')$$, 'reseed(%L)',
    $$clear_period(%L, 'period')$$, $$snapshot(%L, 'x')$$, $$export(%L, '/*.csv')$$]) AS call;

SELECT * FROM finish();
ROLLBACK;
