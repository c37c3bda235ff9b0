-- How Parquet files are split, and what is refused.  test/t/parquet_write.pl checks their values.
BEGIN;
\ir ../fixtures/export.sql
SELECT no_plan();

CREATE FUNCTION pg_temp.parquet(source text, options text = '')
RETURNS TABLE (file_no int, file text, rows bigint, bytes bigint, digest text, content bytea) LANGUAGE sql
AS $$ SELECT * FROM pg_temp.export(source, options, 'x.parquet') $$;

CREATE TABLE ten AS SELECT n FROM generate_series(0, 9) n;
SELECT is((SELECT string_agg(rows::text, ' ' ORDER BY file_no) FROM pg_temp.parquet(source, options)), counts,
          source || options)
FROM (VALUES ('ten', '', '10'), ('ten', ', max_rows => 4', '4 4 2'), ('ten', ', files => 3', '4 3 3'),
             ('TABLE ten LIMIT 2', ', max_bytes => 1', '1 1'), ('TABLE ten LIMIT 0', ', files => 2', '0 0'))
     AS cases (source, options, counts);
SELECT ok(content LIKE 'PAR1%{"n":"integer"}%PAR1' AND bytes = length(content) AND digest = encode(sha256(content), 'hex'),
          'the footer has the types, and the size and the digest cover it')
FROM pg_temp.parquet('ten', ', checksum => ''sha256''');

CREATE DOMAIN price AS numeric(7, 2);
SELECT ok(content LIKE '%{"a":"numeric(7,2)","b":"numeric(7,2)[]","c":"character varying(3)[]","d":"numeric"}%',
          'a domain is recorded as its base type')
FROM pg_temp.parquet($$SELECT 1::price AS a, '{1}'::price[] AS b, '{x}'::varchar(3)[] AS c, 1.0 AS d$$);

-- Three row groups of bytes that do not compress
CREATE TABLE noise AS SELECT n, sha512(int4send(n)) || sha512(int8send(n)) AS raw FROM generate_series(1, 110000) n;
SELECT ok(max(bytes) BETWEEN size * 0.7 AND size, format('no file passes %s bytes with %s', size, compression))
FROM (VALUES (20000, 'none', 2000), (20000, 'lz4', 2000), (12000000, 'none', NULL)) AS cases (size, compression, most),
     pg_temp.parquet(format('TABLE noise LIMIT %L', most), format(', max_bytes => %s, compression => %L', size, compression))
GROUP BY size, compression;

CREATE FUNCTION pg_temp.digests(source text, options text) RETURNS text LANGUAGE sql
AS $$ SELECT string_agg(digest, ' ' ORDER BY file_no) FROM pg_temp.parquet(source, options) $$;
SELECT is(pg_temp.digests(source, options || ', jobs => 3'), pg_temp.digests(source, options || ', jobs => 1'),
          'workers write the same files: ' || source || options)
FROM (VALUES ('noise', ', max_rows => 40000'), ('TABLE noise OFFSET 1', ', max_bytes => 5000000')) AS cases (source, options);

SELECT throws_ok(format('SELECT pg_temp.parquet(%L, %L)', source, options), NULL, message, message)
FROM (VALUES
    ($$SELECT 'NaN'::numeric(5, 2) AS x$$, '', 'Parquet cannot hold the value NaN of column "x"'),
    ($$SELECT '{1, NaN}'::numeric(30, 2)[] AS y$$, '', 'Parquet cannot hold the value NaN of column "y"'),
    ($$SELECT timestamp '294247-01-10 04:00:54.775807' AS x$$, '',
     'Parquet cannot hold the value ' || timestamp '294247-01-10 04:00:54.775807' || ' of column "x"'),
    ($$SELECT '{{1}, {2}}'::int[] AS x$$, '', 'Parquet cannot hold an array of column "x"'),
    ($$SELECT '[0:1]={1, 2}'::int[] AS y$$, '', 'Parquet cannot hold an array of column "y"'),
    ('SELECT 1 AS x, 2 AS x', '', 'format "parquet" needs distinct column names'),
    ('SELECT FROM ten', '', 'a Parquet file must have at least one column'),
    ('ten', ', delimiter => '';''', 'format "parquet" has no delimiter'),
    ('ten', ', null_as => ''''', 'format "parquet" has no null_as'),
    ('ten', ', format => ''csv'', compression => ''snappy''', 'compression "snappy" is only for format "parquet"'),
    ('ten', ', format => ''jsonl'', compression => ''lz4''', 'compression "lz4" is only for format "parquet"'))
     AS cases (source, options, message);
SELECT lives_ok($q$SELECT pg_temp.parquet($$SELECT timestamp '294247-01-10 04:00:54.775806'$$)$q$, 'the last time that fits');
SELECT throws_like($$SELECT pg_temp.export('ten', '', 'x.parquet.gz')$$, 'the ending ".gz" %', 'a Parquet file is never a gzip file');

SET LOCAL DateStyle = German;
SELECT ok(content LIKE '%[2020-01-02,)%03.01.2020%', 'values are printed in ISO style, but the query keeps its own')
FROM pg_temp.parquet($$SELECT daterange(d, NULL), (d + 1)::text FROM ten, LATERAL (SELECT date '2020-01-02' + n) s (d) LIMIT 1$$,
                     ', compression => ''none''');

COPY (SELECT WHERE false) TO PROGRAM :'remove_dir';
SELECT * FROM finish();
ROLLBACK;
