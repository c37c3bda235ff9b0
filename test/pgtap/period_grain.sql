-- grain and time_zone, and rows or periods that do not belong.
BEGIN;
SELECT no_plan();
\ir ../fixtures/period.sql
SET LOCAL search_path = rpt, starload, public;
SET LOCAL timezone = 'UTC';

-- Which of the given values does clear_period delete?
CREATE FUNCTION cleared(type text, vals text[], period int, grain text, zone text DEFAULT NULL) RETURNS text
LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS t;
    EXECUTE format('CREATE TABLE t AS SELECT n, v::%s AS at FROM unnest($1) WITH ORDINALITY AS u (v, n)', type)
    USING vals;
    PERFORM clear_period('t', 'at', period, true, grain => grain, time_zone => zone);
    RETURN (SELECT string_agg(i::text, ' ' ORDER BY i) FROM generate_subscripts(vals, 1) AS i
            WHERE i NOT IN (SELECT n FROM t));
END $$;

SET LOCAL datestyle = 'SQL, DMY';
SELECT is(cleared(type, vals, period, grain, zone), '2 3', concat_ws(' ', type, grain, period, zone))
FROM (VALUES
    ('date', '{2008-12-31, 2009-01-01, 2009-12-31, 2010-01-01}'::text[], 2009, 'year', NULL),
    ('date', '{2009-09-30, 2009-10-01, 2009-12-31, 2010-01-01, NULL}', 200904, ' Quarter ', NULL),
    ('date', '{2008-01-31, 2008-02-01, 2008-02-29, 2008-03-01}', 200802, 'month', 'Asia/Tokyo'),
    ('date', '{2009-12-27, 2009-12-28, 2010-01-03, 2010-01-04}', 200953, 'week', NULL),
    ('timestamp', '{2009-03-01 23:59:59.999999, 2009-03-02, 2009-03-02 23:59:59.999999, 2009-03-03}',
     20090302, 'day', 'Asia/Tokyo'),
    ('timestamptz', '{2009-02-28 23:59Z, 2009-03-01 00:00Z, 2009-03-31 23:59Z, 2009-04-01 00:00Z}',
     200903, 'month', NULL),
    ('timestamptz', '{2009-02-28 22:59Z, 2009-02-28 23:00Z, 2009-03-31 21:59Z, 2009-03-31 22:00Z}',
     200903, 'month', ' europe/oslo '),
    ('timestamptz', '{2009-02-28 22:59Z, 2009-02-28 23:00Z, 2009-03-31 21:59Z, 2009-03-31 22:00Z}',
     200903, 'month', 'CET'),
    -- Midnight came twice on that day.
    ('timestamptz', '{2015-11-01 03:59Z, 2015-11-01 04:00Z, 2015-11-02 04:59Z, 2015-11-02 05:00Z}',
     20151101, 'day', 'America/Havana')
) AS cases (type, vals, period, grain, zone);
SET LOCAL datestyle = 'ISO, MDY';

SELECT matches(error_of(format($$SELECT cleared('date', '{}', %s)$$, arguments)), expected, arguments)
FROM (VALUES
    ($$200901, NULL$$, '^42804 .*Pass grain'),
    ($$200905, 'quarter'$$, '^22023 period 200905 is not a quarter'),
    ($$200900, 'month'$$, '^22023 '),
    ($$200853, 'week'$$, '^22023 '),
    ($$20090229, 'day'$$, '^22023 '),
    ($$200901, 'year'$$, '^22023 '),
    ($$200901, 'decade'$$, '^22023 '),
    ($$NULL, 'month'$$, '^22004 '),
    ($$200901, 'month', '+02'$$, '^22023 .*is an offset'),
    ($$200901, 'month', 'UTC+2'$$, '^22023 .*is an offset'),
    ($$200901, 'month', '02:00'$$, '^22023 .*is an offset'),
    ($$200901, 'month', 'Mars/Olympus'$$, '^22023 .*not recognized')
) AS cases (arguments, expected);
SELECT is(period_key('2009-06-30 22:30Z'::timestamptz, time_zone => 'CET'), 200903, 'CET has summer time');
SELECT is(period_key('2009-06-30 22:30Z'::timestamptz, time_zone => 'CEST'), 200903, 'an abbreviation still works');

CREATE TABLE staged (id, day, amount) AS
VALUES (1, date '2009-01-31', 10), (2, '2009-02-01', 20), (3, '2009-02-28', 30), (3, '2009-02-27', 40);
CREATE TABLE fact (sk serial, id int, day date, amount int) PARTITION BY RANGE (day);
CREATE TABLE fact_early PARTITION OF fact FOR VALUES FROM (MINVALUE) TO ('2009-02-10');
CREATE FUNCTION reload(condition text, period int, key text DEFAULT NULL, dry_run bool DEFAULT false) RETURNS text
LANGUAGE sql RETURN (
    SELECT format('-%s +%s ~%s =%s next %s', deleted, inserted, updated, unchanged, next_key)
    FROM refresh_period(jsonb_build_object('fact', jsonb_build_object(
        'source', 'SELECT * FROM staged WHERE ' || condition, 'key', key)),
        'day', reload.period, dry_run => dry_run, grain => 'month'));

SELECT is(reload('id = 1', 200901), '-0 +1 ~0 =0 next 2');
SELECT is(reload('id > 1', 200902, dry_run => true), '-0 +3 ~0 =0 next 5');
SELECT hasnt_table('fact_200902', 'a dry run leaves no partition');
SELECT is(reload('id > 1', 200902), '-0 +3 ~0 =0 next 5');
SELECT is((SELECT pg_get_expr(relpartbound, 0) FROM pg_class WHERE relname = 'fact_200902'),
          $$FOR VALUES FROM ('2009-02-10') TO ('2009-03-01')$$, 'a new partition fills the gap');
SELECT is(reload('id > 1', 200902), '-3 +3 ~0 =0 next 5', 'a reload starts at the same key');
UPDATE staged SET amount = 41 WHERE amount = 40;
SELECT is(reload('id > 2', 200902, 'id, day'), '-1 +0 ~1 =1 next 5', 'the date may be in the key');
SELECT is(reload('id > 1', 200902, 'day'), '-0 +1 ~0 =2 next 6', 'or be the key');
SELECT results_eq('SELECT day::text, amount FROM fact ORDER BY 1',
                  $$VALUES ('2009-01-31', 10), ('2009-02-01', 20), ('2009-02-27', 41), ('2009-02-28', 30)$$);
SELECT matches(error_of($$SELECT reload('true', 200902)$$), '^23514 row 1 .* not in period 200902 .*2009-01-31');
SELECT matches(error_of($$SELECT reload('false UNION SELECT 1, NULL, 1', 200902)$$), '^23514 ', 'no date');
SELECT matches(error_of($$SELECT reload('id = 1', 200901)$$), '^55000 period 200901 is closed');
SELECT matches(error_of($$SELECT refresh_period('{"fact": "SELECT 1 AS id"}', 'day', 200902, grain => 'month')$$),
               '^42703 .*is the period column');

CREATE TABLE event (at timestamptz, n int) PARTITION BY RANGE (at);
SELECT is((SELECT period FROM refresh_period('{"event": "SELECT now() AS at, 1 AS n"}', 'at', grain => 'day',
                                             time_zone => 'Pacific/Kiritimati')),
          period_key(now(), 'day', 'Pacific/Kiritimati'), 'the period defaults to the current one of the grain');
SELECT is((SELECT deleted FROM clear_period('event', 'at', grain => 'day', time_zone => 'Pacific/Kiritimati')), 1::int8);
CREATE TABLE numbered (month int, n int);
SELECT is((SELECT period FROM refresh_period('{"numbered": "SELECT 1 AS n"}', 'month', grain => 'week')),
          period_key(now(), 'week'), 'for a numbered period too');

-- A child finds its parent within the period, whatever their days.
CREATE TABLE bill (sk serial PRIMARY KEY, no int, day date);
CREATE TABLE line (bill_sk int REFERENCES bill, day timestamp);
SELECT is((SELECT sum(inserted) FROM refresh_period(jsonb_build_object(
    'bill', jsonb_build_object('key', 'no', 'source', format($$SELECT 7 AS no, date '2009-0%s-01' AS day$$, m)),
    'line', format($$SELECT 7 AS no, date '2009-0%s-20' AS day$$, m)), 'day', 200900 + m, grain => 'month')), 2.0)
FROM generate_series(1, 2) AS m;
SELECT results_eq('SELECT bill_sk, day::date::text FROM line ORDER BY 1', $$VALUES (1, '2009-01-20'), (2, '2009-02-20')$$);
SELECT throws_ok($$SELECT clear_period('bill', 'day', 200902, grain => 'month')$$, '23503');

TRUNCATE numbered;
SELECT matches(error_of($$SELECT refresh_period('{"numbered": "SELECT 200901 AS month, 1 AS n"}', 'month', 200902)$$),
               '^23514 row 1 .* not in period 200902', 'a row is not relabelled');
SELECT lives_ok($$SELECT refresh_period('{"numbered": "SELECT unnest(ARRAY[''200902'', NULL]) AS month, 1 AS n"}',
                                        'month', 200902)$$);
SELECT is((SELECT count(*) FROM numbered WHERE month = 200902), 2::int8, 'its own period may be text or NULL');
SELECT matches(error_of(format($$SELECT refresh_period('{"numbered": "SELECT 1 AS n"}', 'month', %s, backfill => true)$$, p)),
               '^22023 .*another grain', p || ' among months')
FROM unnest('{2010, 20100101}'::int[]) AS p;
INSERT INTO numbered VALUES (20100101);
SELECT throws_ok($$SELECT clear_period('numbered', 'month', 2010, true)$$, '22023');
SELECT is((SELECT deleted FROM clear_period('numbered', 'month', 20100101)), 1::int8, 'a stray period can be cleared');

-- A table keeps to the zone of its first refresh.
CREATE TABLE zoned (at timestamptz);
COMMENT ON COLUMN zoned.at IS 'time of sale';
CREATE FUNCTION refresh_zoned(at timestamptz, period int, zone text DEFAULT NULL) RETURNS bigint
LANGUAGE sql AS $$
SELECT inserted FROM refresh_period(jsonb_build_object('zoned', format('SELECT %L::timestamptz AS at', at)),
                                    'at', period, grain => 'month', time_zone => zone)$$;
SELECT is(refresh_zoned('2009-03-31 20:00+00', 200903), 1::int8);
SELECT is(col_description('zoned'::regclass, 1), 'time of sale [periods in UTC]');
SELECT throws_like($$SELECT refresh_zoned('2009-04-10', 200904, 'Asia/Tokyo')$$, '%zoned are in time zone "UTC"');
SET LOCAL timezone = 'Asia/Tokyo';
SELECT throws_ok($$SELECT refresh_zoned('2009-04-10', 200904)$$, '22023');
SELECT throws_ok($$SELECT clear_period('zoned', 'at', 200904, grain => 'month')$$, '22023');
SELECT is(refresh_zoned('2009-04-10', 200904, 'Etc/GMT'), 1::int8, 'a zone with the same range will do');
SELECT is((SELECT count(*) FROM zoned), 2::int8, 'the last hours of March remain');
TRUNCATE zoned;
COMMENT ON COLUMN zoned.at IS NULL;
SET LOCAL timezone = 2;
SELECT is(refresh_zoned('2009-04-10', 200904), 1::int8);
SET LOCAL timezone = 'Asia/Tokyo';
SELECT is(refresh_zoned('2009-04-10', 200904, 'Etc/GMT-2'), 1::int8, 'the table''s zone may be a session''s offset');
SELECT throws_like($$SELECT refresh_zoned('2009-04-10', 200904)$$, '%zoned are in time zone "<+02>-02"');

-- 200901 is a month and a quarter.
CREATE TABLE monthly (period int, v int);
CREATE TABLE quarterly (LIKE monthly);
SELECT FROM refresh_period('{"monthly": "SELECT 1 AS v"}', 'period', 200901, grain => 'month') \gset
SELECT FROM refresh_period('{"quarterly": "SELECT 1 AS v"}', 'period') \gset
SELECT alike(error_of(call), '22023 period % is a %, but each period of % is a % Pass grain => %', call)
FROM unnest(ARRAY[$$SELECT refresh_period('{"monthly": "SELECT 2 AS v"}', 'period', 200901, grain => 'quarter')$$,
                  $$SELECT refresh_period('{"monthly": "SELECT 2 AS v"}', 'period')$$,
                  $$SELECT clear_period('monthly', 'period', 200901, grain => 'week')$$,
                  $$SELECT refresh_period('{"quarterly": "SELECT 2 AS v"}', 'period', grain => 'month')$$]) AS call;
SELECT is(deleted, 1::bigint, 'a bare number is of the table''s grain') FROM clear_period('monthly', 'period', 200901);

-- A trigger may decline a row, but not move it to another period.
CREATE TABLE moved (period int, v int);
INSERT INTO moved VALUES (1, 0);
CREATE FUNCTION move() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    new.period := CASE new.v WHEN 3 THEN 1 ELSE new.period END;
    RETURN CASE WHEN new.v <> 2 THEN new END;
END $$;
CREATE TRIGGER move BEFORE INSERT ON moved FOR EACH ROW EXECUTE FUNCTION move();
SELECT is(error_of($$SELECT refresh_period('{"moved": "SELECT generate_series(1, 2) AS v"}', 'period', 2)$$), 'no error', 'a declined row');
SELECT alike(error_of(format($$SELECT refresh_period('{"moved": {"source": "SELECT generate_series(1, 3) AS v", "key": %s}}', 'period', 2)$$, key)),
             '27000 a trigger or rule moved rows of rpt.moved out of period 2 %', 'a moved row, with key ' || key)
FROM unnest(ARRAY['null', '"v"']) AS key;

SELECT * FROM finish();
ROLLBACK;
