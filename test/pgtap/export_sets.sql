-- How export splits, names and replaces files, and what it refuses.
BEGIN;
\ir ../fixtures/export.sql
SELECT no_plan();

CREATE TABLE ten AS SELECT n FROM generate_series(0, 9) n;
CREATE FUNCTION pg_temp.counts(source text, options text) RETURNS text LANGUAGE sql
AS $$ SELECT string_agg(rows::text, ' ' ORDER BY file_no) FROM pg_temp.export(source, options) $$;
CREATE FUNCTION pg_temp.listing() RETURNS text LANGUAGE sql
AS $$ SELECT string_agg(f, ' ' ORDER BY f COLLATE "C") FROM pg_ls_dir(current_setting('test.dir')) f $$;

SELECT is(pg_temp.counts(source, options), counts, source || options)
FROM (VALUES ('ten', '', '10'), ('ten', ', max_rows => 4', '4 4 2'), ('ten', ', max_rows => 5', '5 5'),
             ('ten', ', files => 3', '4 3 3'), ('ten', ', max_bytes => 10', '4 4 2'),
             ('ten', ', max_bytes => 9, max_rows => 4', '3 3 3 1'), ('TABLE ten LIMIT 2', ', max_bytes => 1', '1 1'),
             ('TABLE ten LIMIT 0', ', max_rows => 5', '0'), ('TABLE ten LIMIT 0', ', files => 2', '0 0'),
             ('SELECT generate_series(1, 1048576)', ', format => ''Excel''', '1048575 1'))
     AS cases (source, options, counts);
SELECT is(pg_temp.exported('TABLE ten ORDER BY n DESC LIMIT 3', ', files => 2'), E'n\n9\n7\nn\n8\n'::bytea,
          'rows are dealt in order, under a header each');
SELECT is(convert_from(pg_temp.exported($$SELECT '=1+1' AS "@a", -1 AS b, '-x,y' AS c$$, ', format => ''excel'''), 'UTF8'),
          E'\uFEFF''@a,b,c\r\n''=1+1,-1,"''-x,y"\r\n', 'a formula stays text, and a number a number');
SELECT is(pg_temp.exported($$SELECT E'[1,\n2]'::json AS j$$, ', format => ''jsonl'''), E'{"j":[1, 2]}\n'::bytea,
          'a json value stays on its line');
SELECT is((SELECT digest FROM pg_temp.export('SELECT 123456789', ', header => false')), 'a8dab577', 'CRC-32C');
SELECT ok(digest = encode(sha256(content), 'hex'), 'SHA-256') FROM pg_temp.export('ten', ', checksum => ''sha256''');

CREATE TABLE awkward AS
SELECT v FROM unnest(ARRAY[E'two\nlines', '"', ',', '\.', E'\n\\.\n', '', NULL, E'\r', '\N', E'\t', 'v']) v;
CREATE FUNCTION pg_temp.loaded(format text, options text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    part record;
    count bigint;
BEGIN
    CREATE TEMP TABLE back (v text);
    FOR part IN SELECT * FROM pg_temp.export('awkward', format(', format => %L', format) || options) LOOP
        EXECUTE format('COPY back FROM %L (FORMAT %s, HEADER MATCH)', part.file, format);
        GET DIAGNOSTICS count = ROW_COUNT;
        ASSERT count = part.rows;
    END LOOP;
    RETURN QUERY TABLE back;
    DROP TABLE back;
END $$;
SELECT is(ARRAY(SELECT pg_temp.loaded(format, options) ORDER BY 1), ARRAY(TABLE awkward ORDER BY 1),
          'each file loads alone: ' || format || options)
FROM unnest(ARRAY['csv', 'text']) format,
     unnest(ARRAY[', max_rows => 1', ', max_rows => 4', ', max_bytes => 8', ', files => 12']) options;

SELECT format('%s/x_2024.csv', :'dir') AS bystander \gset
COPY ten TO :'bystander';
SELECT is(pg_temp.counts('ten', ', files => 5') || ', ' || pg_temp.counts('ten', ', files => 2'), '2 2 2 2 2, 5 5', 'a rerun');
SELECT is(pg_read_file(:'dir' || '/x.csv.manifest.json')::jsonb #>> '{files,1,name}', 'x_0002.csv', 'the manifest');
SELECT throws_ok(format('SELECT starload.export(''ten'', %L)', :'dir' || '/x.csv'), '58P02', NULL, 'a set is refused');
SELECT throws_ok(format('SELECT pg_temp.export(%L, %L, %L)', source, options, name), state::char(5), NULL,
                 source || options || ' to ' || left(name, 20))
FROM (VALUES ('ten', ', max_rows => 0', 'x.csv', '22023'), ('ten', ', max_bytes => -1', 'x.csv', '22023'),
             ('ten', ', files => 2, max_rows => 1', 'x.csv', '22023'), ('ten', ', files => 100001', 'x.csv', '54000'),
             ('ten', ', jobs => 0', 'x.csv', '22023'), ('ten', ', format => ''xml''', 'x.csv', '22023'),
             ('ten', ', format => ''jsonl'', delimiter => '';''', 'x.csv', '22023'),
             ('ten', ', delimiter => ''ab''', 'x.csv', '0A000'), ('DELETE FROM ten', '', 'x.csv', '22023'),
             ('SELECT 1 / (n - 9) FROM ten', '', 'x.csv', '22012'), ('ten', '', 'missing/x.csv', '58P01'),
             ('ten', '', '', '42602'), ('ten', '', repeat('x', 241), '42622'),
             ('SELECT generate_series(1, 1048576)', ', format => ''excel'', files => 1', 'x.csv', '54000'))
     AS cases (source, options, name, state);
SELECT is(pg_temp.listing(), 'x.csv.manifest.json x_0001.csv x_0002.csv x_2024.csv',
          'no stale or stray file is left, and no other is removed');

SELECT :'dir' || '/x.csv.sha256' AS sums \gset
SELECT is(pg_temp.counts('ten', ', checksum => ''sha256''') || pg_temp.counts('ten', ''), '1010', 'two more runs');
SELECT is(pg_read_binary_file(:'sums', 0, 1, true), NULL, 'the old set''s checksum file goes with it');
COPY (SELECT 'mine') TO :'sums';
SELECT is(pg_temp.counts('ten', '') || pg_read_file(:'sums'), E'10mine\n', 'one that is not the set''s stays');
SELECT throws_ok($$SELECT pg_temp.export('ten', ', checksum => ''sha256''')$$, '58P02', NULL, 'and is not overwritten');

CREATE FUNCTION pg_temp.context_of(source text) RETURNS text LANGUAGE plpgsql SET client_encoding = 'LATIN1' AS $$
DECLARE
    context text;
BEGIN
    PERFORM pg_temp.export(source);
EXCEPTION WHEN untranslatable_character THEN
    GET STACKED DIAGNOSTICS context = PG_EXCEPTION_CONTEXT;
    RETURN split_part(context, E'\n', 1);
END $$;
SELECT is(pg_temp.context_of($$SELECT 1, '€' AS sign$$), 'exporting column "sign"', 'an error names the column');

CREATE TABLE part (n int, gone int, twice int GENERATED ALWAYS AS (n * 2) STORED, body text) PARTITION BY RANGE (n);
CREATE TABLE part_low PARTITION OF part FOR VALUES FROM (0) TO (15000);
ALTER TABLE part DROP gone;
CREATE TABLE part_high PARTITION OF part DEFAULT;
INSERT INTO part (n, body)
SELECT n, repeat(md5(n::text), CASE WHEN n % 5000 = 0 THEN 50000 ELSE 1 END) FROM generate_series(1, 30000) n;
CREATE VIEW odd AS SELECT n, upper(body) FROM part WHERE n % 2 = 1;
CREATE TEMP TABLE private AS TABLE part;
SELECT is(md5(pg_temp.exported(source, ', jobs => 3')), md5(pg_temp.copied(source)), source)
FROM unnest(ARRAY['TABLE part', 'TABLE odd', 'TABLE private', 'TABLE private OFFSET 1', 'SELECT FROM ten',
                  'SELECT body FROM part ORDER BY n DESC', $$SELECT '\.' AS only$$]) source;
SELECT throws_ok($$SELECT pg_temp.export('SELECT 1 / (n - 29000) FROM part', ', jobs => 3')$$, '22012', NULL,
                 'an error ends a parallel export');
CREATE SEQUENCE counter;
SELECT is(pg_temp.counts($$SELECT nextval('counter'), body FROM part OFFSET 1$$, ', jobs => 3'), '29999',
          'what is parallel unsafe runs without workers');
SET LOCAL max_parallel_workers = 0;
SELECT is(md5(pg_temp.exported('part', ', jobs => 3')), md5(pg_temp.copied('TABLE part')), 'with no free worker');
RESET max_parallel_workers;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SELECT is(pg_temp.counts('SELECT n FROM part JOIN odd USING (n)', ', jobs => 3, max_rows => 9000'), '9000 6000',
          'a parallel plan');

CREATE ROLE export_clerk;
SELECT format('mkdir "%1$s/in" && ln -s .. "%1$s/in/link"', :'dir') AS make_link \gset
COPY (SELECT WHERE false) TO PROGRAM :'make_link';
GRANT SELECT ON ten TO export_clerk;
ALTER TABLE ten ENABLE ROW LEVEL SECURITY;
CREATE POLICY low ON ten USING (n < 3);
SET LOCAL ROLE export_clerk;
SELECT throws_ok(format('SELECT starload.export(''ten'', %L)', :'dir' || '/in/a'), '42501', NULL, 'no right to files');
SELECT throws_ok($$SET starload.export_directory = '/'$$, '42501', NULL, 'the setting is a superuser''s');
RESET ROLE;
SELECT set_config('starload.export_directory', :'dir' || '/in', true) AS inside \gset
SET LOCAL ROLE export_clerk;
SELECT is(rows, 3::bigint, 'inside the directory, with row security') FROM starload.export('ten', :'inside' || '/a');
SELECT throws_ok(format('SELECT starload.export(''ten'', %L)', :'inside' || tail), '42501', NULL, 'refused: ' || tail)
FROM unnest(ARRAY['/../b', '/link/b', '/link/missing/b', 'side/b', '']) tail;
SELECT throws_ok($$SELECT starload.export('ten', 'b.csv')$$, '42602', NULL, 'a relative path');
SELECT throws_ok(format('SELECT starload.export(''part'', %L)', :'inside' || '/b'), '42501', NULL, 'no right to the table');

CREATE FUNCTION pg_temp.try_path(path text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM starload.export('ten', path, if_exists => 'replace');
    RETURN 'written';
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE;
END $$;
SELECT setseed(0.4) AS seeded \gset
SELECT is(count(*) FILTER (WHERE outcome = 'XX000'), 0::bigint, 'random paths give a result or a proper error')
FROM (SELECT pg_temp.try_path(:'inside' || '/' || string_agg(
                 (ARRAY['/', '.', '..', 'link', 'f', '.gz', '%s', ' ', E'\n', 'é', repeat('f', 120)])[1 + floor(random() * 11)],
                 '')) AS outcome
      FROM generate_series(1, 200) n, generate_series(0, n % 7) GROUP BY n) tries;
RESET ROLE;
SELECT is(pg_temp.listing(), 'copy in x.csv.manifest.json x.csv.sha256 x_0001.csv x_0002.csv x_2024.csv',
          'and write nothing outside');

COPY (SELECT WHERE false) TO PROGRAM :'remove_dir';
SELECT * FROM finish();
ROLLBACK;
