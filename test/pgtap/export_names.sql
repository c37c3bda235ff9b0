-- What a file's name asks of export: its format, and a set for each table.
BEGIN;
\ir ../fixtures/export.sql
SELECT no_plan();

CREATE FUNCTION pg_temp.text(source text, name text, options text = '') RETURNS text LANGUAGE sql
AS $$ SELECT convert_from(content, 'UTF8') FROM pg_temp.export(source, options, name) $$;
CREATE FUNCTION pg_temp.listing(pattern text) RETURNS text LANGUAGE sql
AS $$ SELECT string_agg(f, ' ' ORDER BY f COLLATE "C") FROM pg_ls_dir(current_setting('test.dir')) f WHERE f ~ pattern $$;
CREATE FUNCTION pg_temp.file(name text) RETURNS text LANGUAGE sql
AS $$ SELECT pg_read_file(current_setting('test.dir') || '/' || name) $$;

-- Endings
SELECT is(pg_temp.text('SELECT 1 AS x, 2 AS y', name, options), content, name || options)
FROM (VALUES ('a.csv', '', E'x,y\n1,2\n'), ('a', '', E'x,y\n1,2\n'), ('a.txt', '', E'x,y\n1,2\n'),
             ('a.TSV', '', E'x\ty\n1\t2\n'), ('a.tsv', ', delimiter => '';''', E'x;y\n1;2\n'),
             ('a.tsv', ', format => ''csv''', E'x,y\n1,2\n'),
             ('a.jsonl', '', E'{"x":1,"y":2}\n'), ('a.ndjson', '', E'{"x":1,"y":2}\n'),
             ('a.jsonl.gz', ', compression => ''none''', E'{"x":1,"y":2}\n'),
             ('a.json', ', format => ''jsonl''', E'{"x":1,"y":2}\n'),
             ('a.jsonl.bz2', ', compression => ''none''', E'{"x":1,"y":2}\n')) AS cases (name, options, content);
SELECT throws_like(format('SELECT pg_temp.text(''SELECT 1'', %L)', name), '%promises what is not written', name)
FROM unnest('{b.xlsx,b.XLS,b.json,b.json.gz,b.csv.bz2,b.zip,b.tar.gz}'::text[]) AS name;

SELECT throws_ok($$SELECT pg_temp.text('SELECT 1 AS a, 2 AS b, 3 AS a', 'b.jsonl')$$, '42701', NULL, 'repeated keys');
SELECT throws_ok($$SELECT pg_temp.text('SELECT 1 AS a, 2 AS a', 'b.parquet')$$, '42701', NULL, 'repeated fields');
SELECT is(pg_temp.text('SELECT 1 AS a, 2 AS a', 'a.csv'), E'a,a\n1,2\n', 'CSV goes by place');

-- Formulas
SELECT is(pg_temp.text(format('SELECT %L', value), 'a.csv', ', format => ''excel'', header => false'),
          E'\uFEFF' || cell || E'\r\n', 'excel: ' || to_json(value))
FROM (VALUES ('x;=1+1;', 'x;''=1+1;'), (E'a\t=1', E'a\t''=1'), ('a| @b|+c', 'a|'' @b|''+c'), ('a,-b', '"a,''-b"'),
             (E'a; \n=1', E'"a; \n''=1"'), ('a;"=1"', '"a;''""=1"""'), ('＝1', '''＝1'), ('a;＠b', 'a;''＠b'),
             (E'\u3000＋1', E'''\u3000＋1'), ('－1', '''－1'), ('=1;=2', '''=1;''=2'),
             ('a long text with no separator; =1', 'a long text with no separator;'' =1'),
             ('a=b; c-d;', 'a=b; c-d;'), ('Ａ；１', 'Ａ；１')) AS cases (value, cell);
SELECT is(pg_temp.text('SELECT NULL', 'a.csv', ', format => ''excel'', header => false, null_as => ''n;=1'''),
          E'\uFEFFn;''=1\r\n', 'excel: null_as');

-- The manifest
CREATE TYPE mood AS ENUM ('calm');
SET LOCAL DateStyle = 'SQL, DMY';
SET LOCAL extra_float_digits = 0;
SELECT is(pg_temp.text($$SELECT date '2009-04-03' AS d, 'calm'::mood AS m$$, 'a.csv'), E'd,m\n03/04/2009,calm\n', 'settings apply');
SELECT ok(pg_temp.file('a.csv.manifest.json')::jsonb @> '{"settings": {"DateStyle": "SQL, DMY", "extra_float_digits": "0"},
          "columns": [{"type": "date"}, {"type": "public.mood"}]}', 'and the manifest has them, and whole type names');

SELECT :'dir' || '/r_0001.csv' AS theirs, :'dir' || '/r.csv.manifest.json' AS manifest \gset
COPY (SELECT 'theirs') TO :'theirs';
SELECT throws_ok($$SELECT pg_temp.text('SELECT 1', 'r.csv')$$, '58P02', NULL, 'replace needs a manifest');
COPY (SELECT pg_temp.file('a.csv.manifest.json')::jsonb) TO :'manifest';
SELECT throws_ok($$SELECT pg_temp.text('SELECT 1', 'r.csv')$$, '55000', NULL, 'that lists the file');
SELECT is(pg_temp.file('r_0001.csv'), E'theirs\n', 'which otherwise stays');

-- Tables
CREATE SCHEMA dw;
CREATE TABLE dw.day (n int PRIMARY KEY);
CREATE TABLE dw.sale (n int REFERENCES dw.day) PARTITION BY LIST (n);
CREATE TABLE dw.sale_1 PARTITION OF dw.sale DEFAULT;
CREATE TABLE dw.base (n int);
CREATE TABLE dw.heir (extra text) INHERITS (dw.base);
CREATE VIEW dw.seen AS SELECT 1;
INSERT INTO dw.day VALUES (1), (2);
INSERT INTO dw.sale VALUES (1), (1), (2);
INSERT INTO dw.base VALUES (1);
INSERT INTO dw.heir VALUES (2, 'x');
SELECT is(string_agg(format('%s %s %s', file_no, replace(file, :'dir', ''), encode(content, 'escape')), ''),
          E'1 /dw_base_0001.csv n\n1\n1 /dw_heir_0001.csv n,extra\n2,x\n1 /dw_day_0001.csv n\n1\n2\n'
          '1 /dw_sale_0001.csv n\n1\n1\n2 /dw_sale_0002.csv n\n2\n', 'each row is in one set, and parents come first')
FROM pg_temp.export('dw.*', ', max_rows => 2', 'dw_*.csv');

SELECT pg_temp.listing('dw_') AS before \gset
SELECT :'dir' || '/dw_sale_0003.csv' AS theirs \gset
COPY (SELECT 'theirs') TO :'theirs';
SELECT throws_ok($$SELECT pg_temp.export('dw.*', ', max_rows => 1', 'dw_*.csv')$$, '58P02', NULL, 'the last set fails');
SELECT is(pg_temp.listing('dw_') || ' ' || pg_temp.file('dw_day_0001.csv'), :'before' || E' dw_sale_0003.csv n\n1\n2\n',
          'and the others go back');

CREATE ROLE export_reader IN ROLE pg_write_server_files;
GRANT USAGE ON SCHEMA dw TO export_reader;
GRANT SELECT ON dw.day TO export_reader;
SET LOCAL ROLE export_reader;
SELECT throws_ok(format('SELECT starload.export(''dw.day, dw.sale'', %L)', :'dir' || '/new_*.csv'), '42501',
                 'permission denied for table sale', 'a table that cannot be read');
RESET ROLE;
SELECT is(pg_temp.listing('new_'), NULL, 'leaves nothing of the others');

CREATE SCHEMA odd;
CREATE TABLE odd."../up" ();
CREATE TABLE odd."%2E.%2Fup" ();
CREATE TABLE odd."a.gz" ();
CREATE TABLE odd."*" ();
CREATE TABLE odd.day ();
SELECT is(string_agg(replace(file, :'dir', ''), ' ' ORDER BY file COLLATE "C"),
          '/%252E.%252Fup_0001 /%2A_0001 /%2E.%2Fup_0001 /a.gz_0001 /day_0001', 'a name stays inside the directory')
FROM pg_temp.export('odd.*', '', '*');
SELECT throws_ok(format('SELECT pg_temp.export(%L, '''', %L)', source, name), state::char(5), NULL, source || ' to ' || name)
FROM (VALUES ('dw.*, odd.*', '*.csv', '58P02'), ('dw.*', '*_*.csv', '42602'), ('dw.*', 'x.*', '42602'),
             ('dw.seen', '*.csv', '42809'), ('dw.none', '*.csv', '42P01')) AS cases (source, name, state);

SELECT throws_ok($$CALL starload.download('dw.day', 'day.csv')$$, '0A000', NULL, 'no download inside a query');

COPY (SELECT WHERE false) TO PROGRAM :'remove_dir';
SELECT * FROM finish();
ROLLBACK;
