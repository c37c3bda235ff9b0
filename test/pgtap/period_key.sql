-- period_key: grains, fiscal years and time zones.
BEGIN;
SELECT no_plan();
SET LOCAL timezone = 'UTC';

SELECT is(starload.period_key(day, grain, first_month => first_month), expected,
          format('%s by %s from month %s', day, grain, first_month))
FROM (VALUES
    (date '2009-03-26', 'quarter', 1, 200901),
    ('2009-04-02', 'quarter', 1, 200902),
    ('2009-12-31', ' Quarter ', 1, 200904),
    ('2009-03-26', 'year', 1, 2009),
    ('2009-03-26', 'month', 1, 200903),
    ('2009-03-26', 'week', 1, 200913),
    ('2009-03-26', 'DAY', 1, 20090326),
    ('2010-01-03', 'week', 1, 200953),
    ('2008-12-29', 'week', 1, 200901),
    ('2009-06-30', 'quarter', 7, 200904),
    ('2009-07-01', 'quarter', 7, 201001),
    ('2009-07-01', 'year', 7, 2010),
    ('2009-07-01', 'month', 7, 201001),
    ('2009-01-31', 'quarter', 2, 200904),
    ('2009-07-01', 'day', 7, 20090701)
) AS cases (day, grain, first_month, expected);

SELECT is(
    (SELECT count(*) FROM generate_series(timestamp '1999-12-01', '2012-02-01', '1 day') AS d
     WHERE starload.period_key(d, 'week') <> to_char(d, 'IYYYIW')::int
        OR starload.period_key(d, 'day') <> to_char(d, 'YYYYMMDD')::int
        OR starload.period_key(d, first_month => 10) <> to_char(d + '3 months', 'YYYY0Q')::int),
    0::bigint, 'twelve years agree with to_char');

SELECT is(starload.period_key(), to_char(now(), 'YYYY0Q')::int, 'the default is this quarter');
SELECT is(starload.period_key(timestamptz '2027-01-01 02:00Z'), 202701, 'the session''s zone');
SELECT is(starload.period_key(timestamptz '2027-01-01 02:00Z', time_zone => ' america/los_angeles '),
          202604, 'a given zone');
SET LOCAL timezone = 'America/Los_Angeles';
SELECT is(starload.period_key(timestamptz '2027-01-01 02:00Z'), 202604, 'another session zone');
SELECT is(starload.period_key(date '2027-01-01', time_zone => 'Pacific/Honolulu'), 202701,
          'no zone shifts a date');
SELECT is(starload.period_key(timestamp '2026-12-31 23:00', time_zone => 'UTC'), 202604,
          'no zone shifts a timestamp');
SELECT is(starload.period_key(NULL::date), NULL, 'an unknown moment has no period');

SELECT throws_ok('SELECT starload.period_key(' || arguments || ')', state, NULL, arguments)
FROM (VALUES
    ($$grain => 'decade'$$, '22023'),
    ($$grain => NULL$$, '22004'),
    ($$first_month => 0$$, '22023'),
    ($$first_month => 13$$, '22023'),
    ($$time_zone => 'Mars/Olympus'$$, '22023'),
    ($$timestamptz 'infinity'$$, '22008'),
    ($$date '0044-03-15 BC'$$, '22008'),
    ($$date '300000-01-01', 'day'$$, '22008')
) AS cases (arguments, state);

SELECT * FROM finish();
ROLLBACK;
