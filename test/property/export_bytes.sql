-- For random values and settings, an export has the bytes of COPY and to_json.
BEGIN;
\ir ../fixtures/export.sql
SELECT no_plan();
SELECT setseed(0.4) AS seeded \gset

CREATE FUNCTION pg_temp.pick(VARIADIC choices text[]) RETURNS text LANGUAGE sql
AS $$ SELECT choices[1 + floor(random() * cardinality(choices))] $$;
CREATE FUNCTION pg_temp.signed(digits int) RETURNS float8 LANGUAGE sql
AS $$ SELECT (random() * 2 - 1) * 10 ^ (random() * digits) $$;

CREATE TABLE sample AS
SELECT pg_temp.signed(4)::int2 AS small, pg_temp.signed(9)::int4 AS "in,t", pg_temp.signed(18)::int8 AS big,
       (pg_temp.signed(30) / 1e12)::float4 AS single, pg_temp.signed(60) / 1e30 AS double,
       round(pg_temp.signed(80)::numeric / 10::numeric ^ (n % 60), n % 70) AS exact,
       pg_temp.signed(6)::numeric(9, 2) AS price, random() < 0.5 AS flag,
       date '2000-01-01' + pg_temp.signed(6)::int AS day,
       timestamp '2000-01-01' + round(pg_temp.signed(11)::numeric, n % 7) * interval '1 s' AS stamp,
       timestamptz '2000-01-01 UTC' + round(pg_temp.signed(11)::numeric, n % 7) * interval '1 s' AS moment,
       timestamptz '2021-01-01 UTC' + n * interval '90 min' AS rising, md5(n::text)::uuid AS id,
       (SELECT string_agg(pg_temp.pick('a', 'bc', 'plain words', 'defghijklmnopqrstu', '1', '×', '§', ' ', ',', '"', '\',
                                       '.', E'\n', E'\r', E'\t', E'\x0b', E'\x01', '|'), '')
        FROM generate_series(1, n % 6)) AS words,
       (n % 50)::text::char(3) AS padded, ARRAY[n::text, 'a b'] AS list, int4send(n) AS raw
FROM generate_series(1, 6000) n;
INSERT INTO sample (small, "in,t", big, single, double, exact, day, stamp, moment, words) VALUES
    (-32768, -2147483648, -9223372036854775808, 'NaN', '-0', 'NaN', 'infinity', '-infinity', 'infinity', ''),
    (32767, 2147483647, 9223372036854775807, '-inf', 'inf', '-inf', '9999-12-31', '9999-12-31 23:59:59.999999',
     '9999-12-31 23:00 UTC', '\.'),
    (0, 100000000, 10000000000000000, 0, 5e-324, 1e3000, '10000-01-01', '0001-01-01', '0001-01-01 UTC', 'NULL'),
    (1, 99999999, 9999999999999999, 1, 1, 0.000, '0001-12-31 BC', '294276-01-01', '4000-01-01 BC', repeat('"×x', 40000));

CREATE FUNCTION pg_temp.round(round int) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    source text := CASE WHEN round % 4 < 2 THEN 'TABLE sample' ELSE 'TABLE sample OFFSET 1' END;
    jobs text := ', jobs => ' || 1 + round % 2 * 2;
    delimiter text := pg_temp.pick(',', ',', '|', E'\t', ':', ' ');
    null_as text := pg_temp.pick('', '', 'NULL', '1', 'a');
    format text := pg_temp.pick('csv', 'text');
    ours bytea;
    theirs bytea;
BEGIN
    PERFORM set_config('DateStyle', pg_temp.pick('ISO', 'ISO', 'ISO, DMY', 'German', 'SQL', 'Postgres'), true),
            set_config('TimeZone', pg_temp.pick('UTC', 'America/St_Johns', 'Australia/Lord_Howe', 'Europe/Dublin',
                                                'Asia/Kathmandu', 'Africa/Monrovia', 'EST5EDT', '-3.5'), true),
            set_config('extra_float_digits', pg_temp.pick('1', '3', '0', '-5'), true),
            set_config('bytea_output', pg_temp.pick('hex', 'escape'), true),
            set_config('client_encoding', pg_temp.pick('UTF8', 'UTF8', 'LATIN1', 'SJIS'), true);
    ours := pg_temp.exported(source, jobs || format(', format => %L, delimiter => %L, null_as => %L',
                                                    format, delimiter, null_as));
    theirs := pg_temp.copied(source, format('FORMAT %s, HEADER, DELIMITER %L, NULL %L', format, delimiter, null_as));
    RETURN NEXT is(md5(ours), md5(theirs), format('round %s: %s as COPY', round, format));

    EXECUTE format('SELECT convert_to(string_agg(to_json(s)::text || chr(10), ''''), ''UTF8'') FROM (%s) s', source)
    INTO theirs;
    RETURN NEXT is(md5(pg_temp.exported(source, jobs || ', format => ''jsonl'', max_rows => 2500')), md5(theirs),
                   format('round %s: jsonl as to_json', round));
    RESET client_encoding;
END $$;
SELECT pg_temp.round(n) FROM generate_series(1, 20) n;

SELECT is((SELECT array_agg((rows, bytes, digest)::text) FROM pg_temp.export(source, options || ', jobs => 3')),
          (SELECT array_agg((rows, bytes, digest)::text) FROM pg_temp.export(source, options || ', jobs => 1')),
          'workers change nothing: ' || source || options)
FROM unnest(ARRAY['sample', 'TABLE sample OFFSET 1']) source,
     unnest(ARRAY[', files => 3', ', max_bytes => 100000', ', max_rows => 999, compression => ''gzip''',
                  ', files => 2, compression => ''zstd''']) options;

CREATE FUNCTION pg_temp.digest(bulk text, options text) RETURNS text LANGUAGE sql AS $$
    SELECT set_config('starload.bulk', bulk, true);
    SELECT md5(pg_temp.exported('sample', options));
$$;
RESET DateStyle;
RESET extra_float_digits;
SELECT is(pg_temp.digest('on', options), pg_temp.digest('off', options), 'fast paths change nothing' || options)
FROM unnest(ARRAY[', files => 3', ', format => ''text'', jobs => 2', ', format => ''jsonl''',
                  ', format => ''excel'', max_bytes => 300000']) options;

COPY (SELECT WHERE false) TO PROGRAM :'remove_dir';
SELECT * FROM finish();
ROLLBACK;
