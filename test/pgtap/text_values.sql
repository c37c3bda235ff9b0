-- Staged text: blanks, dates, numbers and null spellings, with inline parsing on and off.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE DOMAIN required AS int NOT NULL;
CREATE DOMAIN recent AS timestamp(0) CHECK (value > '2000-01-01');
CREATE TYPE mood AS ENUM ('glad');
CREATE TYPE stay AS (note text, at timestamp, day date);
SET LOCAL lc_monetary = 'C';

-- What a load stores, or its SQLSTATE.
CREATE FUNCTION stored(type text, staged text, options jsonb) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE format('CREATE TABLE one (v %s)', type);
    PERFORM load_fact('one', format('SELECT %L::text AS v', staged), parse => options);
    SET LOCAL datestyle = 'ISO';
    SELECT coalesce(v::text, 'null') INTO STRICT result FROM one;
    DROP TABLE one;
    RETURN result;
EXCEPTION WHEN OTHERS THEN
    RETURN SQLSTATE;
END
$$;

CREATE TABLE cases (type text, staged text, options jsonb, expected text);
INSERT INTO cases VALUES
-- Times inside arrays, ranges and rows
('timestamp[]', '[0:2]={2009-03-26T08:00Z, NULL, "2009-03-26 08:00"}', NULL, '[0:2]={"2009-03-26 09:00:00",NULL,"2009-03-26 08:00:00"}'),
('timestamp(0)[]', '{{"March 26, 2009 08:00:00.7 -01"}}', NULL, '{{"2009-03-26 10:00:01"}}'),
('recent[]', '{03/04/2009 08:00Z}', '{"date_order": "dmy"}', '{"2009-04-03 10:00:00"}'),
('timestamp[]', '{03/04/2009 08:00Z}', NULL, '22007'), ('timestamp[]', '{2009-03-26T08:00Z', NULL, '22P02'),
('tsrange', '[2009-03-26T08:00Z,)', NULL, '["2009-03-26 09:00:00",)'),
('tsrange[]', '{"(,\"2009-03-26 08:00Z\"]",empty}', NULL, '{"(,\"2009-03-26 09:00:00\"]",empty}'),
('tsmultirange', '{[2009-03-26T08:00Z,infinity), empty}', NULL, '{["2009-03-26 09:00:00",infinity)}'),
('stay', '("2009-03-26T08:00Z,""",2009-03-26T08:00Z,)', NULL, '("2009-03-26T08:00Z,""","2009-03-26 09:00:00",)'),
('stay', '(,,03/04/2009)', NULL, '22007'), ('stay', '(,,03/04/2009)', '{"date_order": "dmy"}', '(,,2009-04-03)'),
-- Blanks and spaces
('int', '', NULL, 'null'), ('money', ' ', NULL, 'null'), ('date', E'\t\r', NULL, 'null'), ('mood', '', NULL, 'null'),
('jsonb', '', NULL, 'null'), ('text', ' ', NULL, ' '), ('varchar(2)', '', NULL, ''), ('required', '', NULL, '23502'),
('int', U&'\FEFF7\00A0', NULL, '7'), ('bytea', ' a', NULL, '\x2061'), ('bool', ' Y ', NULL, 'true'), ('bool', 'o', NULL, '22P02'),
-- Dates
('date', '2009-04-03', '{"date_order": "dmy"}', '2009-04-03'), ('date', '2009/4/3', NULL, '2009-04-03'),
('date', '20090403', '{"date_order": "dmy"}', '2009-04-03'), ('date', '03-APR-09', NULL, '2009-04-03'),
('date', 'April 3, 2009', '{"date_order": "dmy"}', '2009-04-03'), ('date', 'infinity', NULL, 'infinity'),
('date', '03/04/2009', NULL, '22007'), ('date', '13/04/2009', NULL, '22007'), ('date', '3.4.09', NULL, '22007'),
('date', 'Fri 03 04 2009', NULL, '22007'), ('date', '030409', NULL, '22007'), ('date', '1238710101', NULL, '22007'),
('timestamp', '10:00 03/04/2009', NULL, '22007'), ('timestamptz', '03/04/2009 10:00 America/Marigot', NULL, '22007'),
('date', '03/04/2009', '{"date_order": "dmy"}', '2009-04-03'), ('date', '03/04/2009', '{"Date_Order": " MDY"}', '2009-03-04'),
('date', '3.4.09', '{"date_order": "dmy"}', '2009-04-03'), ('date', '030409', '{"date_order": "dmy"}', '2009-04-03'),
('date', '03042009', '{"date_order": "mdy"}', '2009-03-04'), ('date', '13/04/2009', '{"date_order": "mdy"}', '22008'),
('timestamp', '3/4/09 1:30 PM', '{"date_order": "dmy"}', '2009-04-03 13:30:00'), ('date', '2009-02-29', NULL, '22008'),
('date[]', '{03/04/2009}', NULL, '22007'), ('date[]', '{2009-04-03}', NULL, '{2009-04-03}'),
('daterange', '[03/04/2009,)', '{"date_order": "dmy"}', '[2009-04-03,)'),
-- Offsets, in Oslo
('timestamp', '2009-03-26T12:00:00+05:00', NULL, '2009-03-26 08:00:00'), ('timestamp', '2009-03-26T08:00Z', NULL, '2009-03-26 09:00:00'),
('timestamp', '26 Mar 2009 12:00 EST', NULL, '2009-03-26 18:00:00'), ('timestamp', '2009-03-26 12:00 Asia/Tokyo', NULL, '2009-03-26 04:00:00'),
('recent', '2009-03-26 12:00:00.6Z', NULL, '2009-03-26 13:00:01'), ('recent', '1999-03-26', NULL, '23514'),
('timestamp', '2009-03-29 02:30', NULL, '2009-03-29 02:30:00'), ('timestamp', '2009-03-29 02:30+01', NULL, '2009-03-29 03:30:00'),
('timestamptz', '2009-07-01 12:00', NULL, '2009-07-01 12:00:00+02'), ('date', '2009-03-26T23:30-05:00', NULL, '2009-03-26'),
('timestamp', '2009-03-26 junk', NULL, '22007'),
-- Numbers
('numeric', '1,234.50', NULL, '22P02'), ('numeric', '1,234.50', '{"thousands": ","}', '1234.50'),
('numeric', '-1.234,5', '{"decimal": ",", "thousands": "."}', '-1234.5'), ('numeric', '1.234,5', '{"thousands": "."}', '1234.5'),
('numeric', '1.234', '{"decimal": ","}', '22P02'), ('numeric', '1,5', '{"thousands": ","}', '22P02'),
('numeric', '0,123', '{"thousands": ","}', '22P02'), ('numeric', '1.234,5', '{"thousands": ","}', '22P02'),
('int', '1234,567', '{"thousands": ","}', '22P02'), ('int', '12,34,567', '{"thousands": ","}', '1234567'),
('bigint', U&'1\202F234 567', '{"thousands": " "}', '1234567'), ('float8', '1,5e3', '{"decimal": ","}', '1500'),
('numeric(4, 1)', '1,25', '{"decimal": ","}', '1.3'), ('numeric', 'NaN', '{"decimal": ","}', 'NaN'),
('money', '1.234,5', '{"thousands": "."}', '$1,234.50'), ('money', '$1,234.50', NULL, '$1,234.50'), ('money', '1,5', NULL, '22P02'),
('text', '1,5', '{"decimal": ","}', '1,5'),
-- Null spellings
('int', ' N/A ', '{"null": ["NULL", "N/A"]}', 'null'), ('text', 'NULL', '{"null": "NULL"}', 'null'),
('text', 'Na', '{"null": ["NA"]}', 'Na'), ('text', '', '{"null": [""]}', 'null'), ('char(2)', 'NULL', '{"null": ["NULL"]}', 'null'),
('required', '-', '{"null": ["-"]}', '23502'), ('text', ' a ', '{"trim": true}', ' a '),
-- Bad options
('int', '1', '[]', '22023'), ('int', '1', '{"order": "dmy"}', '22023'), ('int', '1', '{"date_order": "dym"}', '22023'),
('int', '1', '{"decimal": "x"}', '22023'), ('int', '1', '{"decimal": ",", "thousands": ","}', '22023'),
('int', '1', '{"null": [1]}', '22023'), ('int', '1', '{"trim": "maybe"}', '22023'), ('int', '1', '{"trim": true, "TRIM": false}', '22023'),
('int', '1', jsonb_build_object('null', repeat('x', 64)), '22023');

CREATE FUNCTION check_cases(style text, bulk text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT is(stored(type, staged, options), expected, format('%s from %s with %s, %s', type, to_json(staged), options, style))
    FROM cases
    WHERE set_config('datestyle', style || left(type, 0), true) || set_config('starload.bulk', bulk, true) <> ''
$$;
SET LOCAL timezone = 'Europe/Oslo';
SELECT check_cases('ISO, MDY', 'on');
SELECT check_cases('ISO, YMD', 'off');

CREATE TABLE visit (day date);
SET LOCAL datestyle = 'ISO, MDY';
SELECT fails($$load_fact('visit', $q$SELECT '03/04/2009' AS day$q$)$$,
    '22007 column "day" of k.visit: cannot tell the day from the month in "03/04/2009" | %row 1% | %date_order%', 'it asks for the order');
SELECT fails($$load_fact('visit', $q$SELECT '04/13/2009' AS day$q$, parse => '{"date_order": "dmy"}')$$, '22008 %date_order%', 'a wrong order');
SELECT is('03/04/2009'::text::date, '2009-03-04', 'leaves the session''s own alone');

-- Changes are ordered by their instant.
CREATE TABLE home (sk serial, id int, city text, valid_from timestamp, valid_to timestamp, UNIQUE (id, valid_from));
SELECT run($$load_dimension('home', $q$SELECT 1 AS id, * FROM (VALUES ('Rome', '2009-03-26T12:00:00+05:00'), ('Oslo', '2009-03-26T08:00:00Z')) v (city, at)$q$,
                            changed_at => 'at')$$) \gset
SELECT holds('SELECT city FROM home WHERE valid_to IS NULL', '(Oslo)', 'offsets in changed_at');

CREATE TABLE price (month int, amount numeric);
SELECT FROM refresh_period($${"price": {"source": "SELECT '1,5' AS amount", "parse": {"decimal": ","}}}$$, 'month', 1) \gset
SELECT holds('TABLE price', '(1,1.5)', 'an entry of refresh_period takes parse');

SELECT * FROM finish();
ROLLBACK;
