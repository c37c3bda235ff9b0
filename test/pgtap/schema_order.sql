-- load_order and diagram: table lists, follow, levels, cycles and trees.
BEGIN;
SET LOCAL client_min_messages = warning;
\ir ../fixtures/hostile.sql
SELECT no_plan();

CREATE FUNCTION pg_temp.names(tables text, follow text DEFAULT 'parents') RETURNS text
LANGUAGE sql
RETURN (SELECT string_agg(replace(table_name, 'hostile.', ''), ' ' ORDER BY step)
        FROM starload.load_order(tables, follow));

SELECT results_eq(
    $$SELECT * FROM starload.load_order('hostile.remark')$$,
    $$VALUES (1, 'hostile.egg', 0, 1, '{hostile.hen,hostile.nest}'::text[]),
             (2, 'hostile.hen', 0, 1, '{hostile.egg}'),
             (3, 'hostile.nest', 0, 1, '{hostile.egg}'),
             (4, 'hostile.staff', 0, NULL, '{}'),
             (5, 'hostile.event', 1, NULL, '{hostile.hen,hostile.staff}'),
             (6, 'hostile.remark', 2, NULL, '{hostile.event}')$$,
    'overlapping cycles are one, a self-reference is none, and partitions count as their table');
SELECT is((SELECT depends_on FROM starload.load_order('hostile.visit') WHERE level = 1),
          '{hostile.staff}', 'three keys to one parent are one edge');

SELECT is(pg_temp.names('hostile.remark', 'none'), 'remark', 'none adds nothing');
SELECT is((SELECT depends_on FROM starload.load_order('hostile.remark', 'none')), '{}',
          'none leaves out keys that leave the set');
SELECT is(pg_temp.names('hostile.event', 'children'), 'egg hen nest staff event remark',
          'children goes down, then up, and not down again');
SELECT is(pg_temp.names('hostile.event_odd, hostile.event_rest', 'none'), 'event',
          'a partition stands for its root, once');
SELECT is(pg_temp.names('hostile.toy', 'none'), 'boat vehicle', 'a child stands for all its roots');
SELECT is(pg_temp.names('hostile.boat', 'none'), 'boat', 'none adds no second root');
SELECT is(pg_temp.names('hostile.boat'), 'staff boat vehicle',
          'parents adds what an inheritance child needs');

CREATE SCHEMA plain;
CREATE TABLE plain."B" ();
CREATE TABLE plain.a ();
CREATE TABLE plain._z ();
CREATE VIEW plain.v AS SELECT 1 AS one;
CREATE SEQUENCE plain.s;
CREATE SCHEMA nothing;
SELECT is(pg_temp.names('plain.*'), 'plain."B" plain._z plain.a', 'only tables, in byte order');
SELECT throws_ok($$ SELECT starload.load_order('nothing.*') $$, '42P01', NULL, 'a list must match a table');
SELECT is(pg_temp.names(E' PLAIN . A ,\n"plain"."B", plain.a', ' NONE '), 'plain."B" plain.a',
          'case, spaces and repeats do not matter');
SELECT is(pg_temp.names(format('%I.plain.a', current_database())), 'plain.a', 'the database may be named');
SELECT is(pg_temp.names(E'"123a"."two\nlines \\"'), E'"123a"."a.b, ""c""" "123a"."two\nlines \\"',
          'awkward names go in and come out quoted');

SET LOCAL search_path = plain, public;
SELECT is(pg_temp.names('a'), 'plain.a', 'a bare name follows search_path');
CREATE TEMP TABLE a ();
SELECT is(pg_temp.names('a'), 'pg_temp.a', 'a temporary table comes first');
SELECT is(current_setting('search_path'), 'plain, public', 'the settings are put back');
RESET search_path;

CREATE TEMP TABLE pg_constraint (conrelid oid);
CREATE OPERATOR plain.= (function = oidne, leftarg = oid, rightarg = oid);
SET LOCAL search_path = plain, pg_catalog, public;
SELECT table_name AS first FROM starload.load_order('hostile.visit') LIMIT 1 \gset
RESET search_path;
DROP TABLE pg_temp.pg_constraint;
SELECT is(:'first'::text, 'hostile.staff', 'a hostile search_path changes nothing');

SELECT throws_ok(format('SELECT starload.load_order(%L, %L)', tables, follow), state, message, message)
FROM (VALUES
    ('plain.b', 'none', '42P01', 'table plain.b does not exist in this database'),
    ('absent.a', 'none', '42P01', 'table absent.a does not exist in this database'),
    ('absent.*', 'none', '3F000', 'schema "absent" does not exist in this database'),
    ('plain.v', 'none', '42809', 'plain.v is not a table'),
    ('plain.s', 'none', '42809', 'plain.s is not a table'),
    ('*', 'none', '42602', '"*" needs a schema in tables'),
    ('plain.a,', 'none', '42602', 'invalid name syntax in tables: "plain.a,"'),
    ('a.b.c.d', 'none', '42601', 'improper table name (too many dotted names): a.b.c.d'),
    ('other.plain.*', 'none', '0A000', 'cross-database references are not implemented: other.plain.*'),
    (' ', 'none', '22023', 'tables must name at least one table'),
    (NULL, 'none', '22004', 'argument "tables" must not be null'),
    ('plain.a', 'up', '22023', 'invalid value for follow: "up"')
) AS cases (tables, follow, state, message);

CREATE ROLE regress_schema_stranger;
SET LOCAL ROLE regress_schema_stranger;
SELECT throws_ok($$SELECT starload.load_order('plain.a')$$, '42501', 'permission denied for schema plain');
SELECT throws_ok($$SELECT starload.load_order('plain.*')$$, '42501', 'permission denied for schema plain');
RESET ROLE;

SELECT is(starload.diagram('hostile.visit'),
$$flowchart BT
    t1["hostile.staff"]
    t2["hostile.visit"]
    t1 --> t1
    t2 --> t1
$$, 'Mermaid is the default');
SELECT is(starload.diagram('hostile.visit', format => 'DOT'),
$$digraph tables {
    rankdir=BT;
    node [shape=box];
    "hostile.staff";
    "hostile.visit";
    "hostile.staff" -> "hostile.staff";
    "hostile.visit" -> "hostile.staff";
}
$$, 'Graphviz');
SELECT matches(starload.diagram('"123a".*'), '^flowchart BT\n(    t\d(\["([\w. ]|#\d+;)+"\]| --> t\d)\n){6}$',
               'Mermaid labels hold no markup');
SELECT ok(strpos(starload.diagram('"123a".*', format => 'dot'), '"\"123a\".\"two&#9226;lines \\\""') > 0,
          'Graphviz names are escaped');
SELECT throws_ok($$SELECT starload.diagram('plain.a', format => 'svg')$$, '22023');

SELECT * FROM finish();
ROLLBACK;
