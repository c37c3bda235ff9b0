-- Text that is parsed inline gives the bytes, or the error, of its type's input function.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();
SELECT setseed(0.16) \gset
SET LOCAL timezone = 'Europe/Oslo';

CREATE FUNCTION one_of(VARIADIC choices text[]) RETURNS text LANGUAGE sql RETURN choices[1 + floor(random() * cardinality(choices))];
CREATE FUNCTION digits(most int) RETURNS text LANGUAGE sql
RETURN translate(substr(md5(random()::text), 1, floor(random() * (most + 1))::int), 'abcdef', '000009');
CREATE FUNCTION up_to(greatest_value int) RETURNS text LANGUAGE sql RETURN lpad(floor(random() * (greatest_value + 1))::text, 2, '0');
CREATE FUNCTION clock() RETURNS text LANGUAGE sql
RETURN one_of('02', up_to(24)) || ':' || up_to(60) || one_of('', ':' || up_to(60), ':' || up_to(59) || '.' || digits(7));
CREATE FUNCTION damaged(value text) RETURNS text LANGUAGE sql
RETURN CASE WHEN random() < 0.9 THEN value
    ELSE overlay(value PLACING one_of('', '-', '.', ':', ' ', '0', 'e') FROM 1 + floor(random() * length(value))::int FOR 1) END;

CREATE TABLE samples (kind text, v text, n serial);
INSERT INTO samples
SELECT kind, damaged(v)
FROM generate_series(1, 1500) AS i, LATERAL (VALUES
    ('number', one_of('', '', '-', '+') || digits(i % 21) || one_of('', '', '.' || digits(i % 17))),
    ('number', one_of('', '-') || one_of('32767', '32768', '2147483647', '2147483648', '9223372036854775807', '0', '0.00', digits(4))),
    ('truth', one_of('t', 'F', 'true', 'no', 'ON', 'of', 'o', '1', '0', '10', 'yes', 'truer')),
    ('uuid', one_of(md5(i::text)::uuid::text, upper(md5(i::text)::uuid::text), md5(i::text), translate(md5(i::text)::uuid::text, 'f', one_of('g', '@', '`', '/')))),
    ('time', clock()),
    ('date', one_of(one_of('2009', '2008', '1900', '0001', '0000', '9999') || '-' || up_to(13) || '-' || up_to(32), '2009-03-29', '2009-10-25',
                    '2009.' || up_to(12) || '.' || i % 31, i % 32 || '/' || up_to(13) || '/2008', up_to(31) || '.' || i % 13 || '.0099')
             || one_of('', one_of(' ', 'T') || clock() || one_of('', '', 'Z', '+' || up_to(16), '-' || up_to(15) || one_of('', ':') || up_to(60))))
) AS s (kind, v);

CREATE TABLE bad (source_row jsonb, reason text);
CREATE FUNCTION agree(kind text, type text, options jsonb) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    mode text;
    reasons text[];
BEGIN
    FOREACH mode IN ARRAY '{on,off}'::text[] LOOP
        PERFORM set_config('starload.bulk', mode, true);
        EXECUTE format('CREATE TABLE %I (n int, v %s)', mode, type);
        PERFORM load_fact(quote_ident(mode)::regclass, format('SELECT n, v FROM samples WHERE kind = %L', kind),
                          parse => options, rejects => 'bad', max_rejects => 10000);
        reasons := reasons || (SELECT md5(string_agg(bad::text, '' ORDER BY (source_row ->> 'n')::int)) FROM bad);
        TRUNCATE bad;
    END LOOP;
    RETURN NEXT is_empty('SELECT * FROM "on" FULL JOIN "off" USING (n) WHERE NOT "on" *= "off" OR "on".n IS NULL OR "off".n IS NULL', type || ': the same bytes');
    RETURN NEXT is(reasons[1], reasons[2], type || ': the same errors');
    RETURN NEXT cmp_ok((SELECT count(v) FROM "on"), '>', 300::bigint, type || ': many are valid');
    DROP TABLE "on", "off";
END
$$;

SELECT agree('number', type, NULL)
FROM unnest('{int2,int4,int8,numeric,"numeric(7,2)","numeric(30,9)","numeric(5,0)","numeric(6,-2)"}'::text[]) AS type;
SELECT agree('number', 'numeric', '{"thousands": "."}');
SELECT agree('uuid', 'uuid', NULL);
SELECT agree('truth', 'bool', NULL);
SELECT agree('time', type, NULL) FROM unnest('{time,time(2)}'::text[]) AS type;
SELECT agree('date', type, options)
FROM unnest('{date,timestamp,timestamptz,timestamp(0),timestamptz(3)}'::text[]) AS type,
     unnest(ARRAY['{}', '{"date_order": "dmy"}', '{"date_order": "mdy"}']::jsonb[]) AS options;

SELECT * FROM finish();
ROLLBACK;
