-- History as other tools write it: flags, open ends, inclusive ends, first starts.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE FUNCTION state(target text, as_of text, city text, history text DEFAULT NULL, id text DEFAULT 'A') RETURNS text LANGUAGE sql
RETURN format($$load_dimension(%L, %L, key => 'id', track => 'city', as_of => %L, history => %L)$$,
              target, format('SELECT %L::text AS id, %L::text AS city', id, city), as_of, history);
CREATE FUNCTION sale(dimension text, at text, entry text DEFAULT '', options text DEFAULT '') RETURNS text LANGUAGE sql
RETURN format($$load_fact('sale', %L, event_time => 'at', lookups => %L %s)$$, format($$SELECT 'A' AS id, %L::text AS at$$, at),
              format('{"sk": {"dimension": "%s", "match": {"id": "id"} %s}}', dimension, entry), options);
CREATE TABLE sale (sk int, at timestamp);

-- Flags
CREATE TABLE ssis (sk serial, id text, city text, valid_from date, valid_to date, "IsCurrent" smallint, "Status" text DEFAULT 'Current');
SELECT fails(state('ssis', '2024-01-01', 'Oslo'), '22023 %flag of the current version%"Status".%current_values%', 'a default of Current makes the call ask');
SELECT fails(state('ssis', '2024-01-01', 'Oslo', '{"current": "Status"}'), '22023 %"Current", which is neither Y nor N%', 'and so do its values');
\set status '''{"current": "Status", "current_values": ["Current", null]}'''
SELECT FROM run(state('ssis', '2024-01-01', 'Oslo', :status)), run(state('ssis', '2024-01-03', 'Rome', :status)) AS r \gset
SELECT holds('SELECT city, "IsCurrent", "Status" FROM ssis ORDER BY sk', '(Oslo,0,) (Rome,1,Current)', 'both flags are kept');
SELECT gives(state('ssis', '2024-01-03', 'Rome', '{"current": null}'), 'staged=1 existing=1', 'null says that it is no flag');

TRUNCATE ssis;
SELECT fails(sale('ssis', '2024-01-01', ', "on_missing": "infer"'), '22023 %flag of the current version%',
    'a lookup that infers asks too');
SELECT FROM run(sale('ssis', '2024-01-01', ', "on_missing": "infer",
    "history": {"current": "Status", "current_values": ["Now", "Old"], "first_from": "1900-01-01"}')) \gset
SELECT holds('SELECT valid_from, "IsCurrent", "Status" FROM ssis', '(1900-01-01,1,Now)', 'and its entry takes the same history');

CREATE FUNCTION asks_about(name text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS named;
    EXECUTE format('CREATE TABLE named (sk serial, id text, city text, valid_from date, valid_to date, %I text DEFAULT ''Y'')', name);
    RETURN error_of(state('named', '2024-01-01', 'Oslo')) LIKE '%flag of the current version%';
END
$$;
SELECT is(asks_about(name), asks, name)
FROM (VALUES ('current_flag', true), ('RowIsCurrent', true), ('curr_rec_ind', true), ('is_latest', true), ('active_flag', true),
             ('currency', false), ('current_city', false), ('is_active', false), ('Is Current', false)) AS cases (name, asks);
UPDATE named SET "Is Current" = 'T';
SELECT fails(state('named', '2024-02-01', 'Rome'), '22023 %"T", which is neither Y nor N%', 'Y and N are not mixed with stored words');
SELECT gives(state('named', '2024-02-01', 'Rome', '{"current_values": ["T", "F"]}'), 'staged=1 versioned=1 keys=2..2', 'current_values alone is for is_current');
SELECT holds('SELECT "Is Current" FROM named ORDER BY sk', '(F) (T)', 'which takes them');

SELECT fails(state('named', '2024-02-01', 'Rome', history), pattern, history)
FROM (VALUES
    ('[]', '22023 history must be a JSON object%'),
    ('{"inclusiv": true}', '22023 %"inclusiv"%'),
    ('{"current": "nope"}', '42703 %"nope"%'),
    ('{"current": "valid_to"}', '22023 %cannot say which version is current%'),
    ('{"current_values": ["T", "T"]}', '22023 %two different values%'),
    ('{"current_values": "T"}', '22023 %two different values%'),
    ('{"inclusive": "1 second"}', '22023 invalid value for "inclusive"%'),
    ('{"first_from": "2999-01-01"}', '22023 %not before the open end%')
) AS cases (history, pattern);

CREATE FUNCTION inferred_as(type text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    before text;
BEGIN
    DROP TABLE IF EXISTS guessed;
    EXECUTE format('CREATE TABLE guessed (sk serial, id text UNIQUE, city text, "IsInferred" %s)', type);
    PERFORM run(sale('guessed', '2024-01-01', ', "on_missing": "infer"'));
    before := rows_of('TABLE guessed');
    PERFORM load_dimension('guessed', $q$SELECT 'A' AS id, 'Oslo' AS city$q$);
    PERFORM load_dimension('guessed', $q$SELECT 'A' AS id, 'Rome' AS city$q$);
    RETURN before || rows_of('TABLE guessed');
END
$$;
SELECT is(inferred_as(type), format('(1,A,,%s)(1,A,Oslo,%s)', yes, no), 'is_inferred as ' || type)
FROM (VALUES ('char(1)', 'Y', 'N'), ('smallint', '1', '0'), ('numeric(1)', '1', '0'), ('boolean', 't', 'f')) AS cases (type, yes, no);

-- Open ends
CREATE TABLE far (sk serial PRIMARY KEY, id text, city text, valid_from date, valid_to date, UNIQUE (id, valid_from));
INSERT INTO far VALUES (-1, '?', NULL, NULL, NULL), (-2, '-', NULL, NULL, NULL), (0, '0', NULL, NULL, NULL);
INSERT INTO far (id, city, valid_from, valid_to)
VALUES ('A', 'Oslo', '2020-01-01', '2099-01-01'), ('B', 'Bern', '2020-01-01', '2999-12-31'), ('C', 'Kiel', '2020-01-01', '2999-12-31');
SELECT gives(state('far', '2024-01-01', 'Rome'), 'staged=1 versioned=1 keys=4..4', 'an end in 2099 is open');
SELECT holds($$SELECT valid_to FROM far WHERE id = 'A' ORDER BY sk$$, '(2024-01-01) (2999-12-31)', 'a new row takes the commonest open end from key 1 up');
INSERT INTO far (id, city, valid_from, valid_to) SELECT 'gone ' || n, 'x', '2020-01-01', '2021-01-01' FROM generate_series(1, 600) AS n;
SELECT FROM run(state('far', '2024-01-01', 'Rome', id => 'D')) \gset
ALTER TABLE far ALTER valid_to SET DEFAULT 'infinity';
SELECT FROM run(state('far', '2024-01-01', 'Rome', id => 'E')) \gset
SELECT holds($$SELECT valid_to FROM far WHERE id IN ('D', 'E') ORDER BY sk$$, '(2999-12-31) (infinity)', 'behind many ended rows too; but a default wins');

-- Inclusive ends
CREATE TABLE days (sk serial PRIMARY KEY, id text, city text, valid_from date, valid_to date, UNIQUE (id, valid_from));
INSERT INTO days (id, city, valid_from, valid_to)
VALUES ('A', 'Kiel', '2023-12-31', '2023-12-31'), ('A', 'Oslo', '2024-01-01', '2024-04-30'), ('A', 'Rome', '2024-05-01', '9999-12-31');
TRUNCATE sale;
SELECT fails(sale('days', at, '', $$, on_missing => 'unknown'$$), '22023 cannot tell whether versions in k.days include their ends%(id)=(A)%' || at || '%', 'an event on ' || at)
FROM unnest('{2024-04-30,2023-12-31}'::text[]) AS at;
SELECT FROM unnest('{2023-12-31,2024-04-30,2024-05-01}'::text[]) AS at, run(sale('days', at, ', "history": {"inclusive": true}')) LIMIT 1 OFFSET 2 \gset
SELECT holds('SELECT sk FROM sale ORDER BY at', '(1) (2) (3)', 'with inclusive, an end belongs to its version');
SELECT gives(sale('days', '2024-04-30', ', "history": {"inclusive": false}', $$, on_missing => 'null'$$), 'staged=1 inserted=1 missing={"sk": 1}', 'without, it is a gap');
SELECT fails(state('days', '2024-06-01', 'Bern'), '22023 %include their ends | Of 2 ended versions%2 end a day%', 'a new version asks too');
SELECT gives(state('days', '2024-06-01', 'Rome'), 'staged=1 existing=1', 'a load that makes none does not');
SELECT gives(state('days', '2024-06-01', 'Bern', '{"inclusive": true}'), 'staged=1 versioned=1 keys=4..4', 'inclusive settles it');
\set late '$$load_dimension(''days'', $q$SELECT ''A'' AS id, ''Bonn'' AS city, date ''2024-03-01'' AS at$q$, changed_at => ''at'', history => ''{"inclusive": true}'')$$'
SELECT gives(:late, 'staged=1 versioned=1 keys=5..5', 'a late change');
SELECT gives(:late, 'staged=1 existing=1', 'and its replay');
SELECT holds('SELECT city, valid_to FROM days ORDER BY valid_from',
    '(Kiel,2023-12-31) (Oslo,2024-02-29) (Bonn,2024-04-30) (Rome,2024-05-31) (Bern,9999-12-31)', 'keep the convention');
INSERT INTO days (id, city, valid_from) SELECT n, 'x', '2024-01-01' FROM generate_series(1, 3000) AS n;
ANALYZE days;
SELECT fails(state('days', '2024-06-01', 'Bern', id => '7'), '22023 %include their ends%', 'a sample of a larger table shows it');

CREATE FUNCTION next_end(type text, first_end text, inclusive text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS ticks;
    EXECUTE format('CREATE TABLE ticks (sk serial, id text, city text, valid_from %1$s, valid_to %1$s)', type);
    EXECUTE format($q$INSERT INTO ticks (id, city, valid_from, valid_to) VALUES ('A', 'Oslo', '2024-01-01', %L), ('A', 'Rome', '2024-05-01', NULL)$q$, first_end);
    PERFORM run(state('ticks', '2024-06-01', 'Bern', format('{"inclusive": %s}', inclusive)));
    RETURN (SELECT valid_to::timestamp FROM ticks WHERE city = 'Rome');
END
$$;
SELECT is(next_end(type, first_end, inclusive), expected, format('%s, after an end at %s', type, first_end))
FROM (VALUES ('timestamp', '2024-04-30', 'true', '2024-05-31 00:00:00'),
             ('timestamp', '2024-04-30 23:59:59.997', 'true', '2024-05-31 23:59:59.997'),
             ('timestamp(2)', '2024-02-01', 'true', '2024-05-31 23:59:59.99'),
             ('timestamp', '2024-02-01', '"1 minute"', '2024-05-31 23:59:00'),
             ('timestamp', '2024-04-30 21:00', 'null', '2024-06-01 00:00:00'),
             ('timestamptz', '2024-04-30 23:59:59', 'true', '2024-05-31 23:59:59')) AS cases (type, first_end, inclusive, expected);
TRUNCATE sale;
SELECT fails(sale('ticks', '2024-04-30 23:59:59.5'), '22023 %include their ends%', 'an event within the tick asks');
SELECT FROM run(sale('ticks', '2024-04-30 23:59:59.5', ', "history": {"inclusive": true}')) \gset
SELECT holds('SELECT sk FROM sale', '(1)', 'and belongs to the older version');

-- first_from
CREATE TABLE firsts (sk serial, id text, city text, valid_from date, valid_to date, is_inferred boolean);
\set first '''{"first_from": "1900-01-01"}'''
\set log '$$load_dimension(''firsts'', $q$SELECT ''L'' AS id, * FROM (VALUES (''Kiel'', date ''2024-01-01''), (''Bonn'', ''2024-02-01'')) v (city, at)$q$, key => ''id'', changed_at => ''at'', history => ''{"first_from": "1900-01-01"}'')$$'
SELECT FROM run(sale('firsts', '2024-01-01', ', "on_missing": "infer"')) \gset
SELECT FROM run(state('firsts', '2024-01-01', 'Bern', :first)) \gset
SELECT FROM run(state('firsts', '2024-01-01', 'Oslo', :first, 'B')) \gset
SELECT FROM run(state('firsts', '2024-02-01', 'Rome', :first, 'B')) \gset
SELECT FROM load_dimension('firsts', $$SELECT 'C' AS id, 'Graz' AS city$$, key => 'id', history => :first) \gset
SELECT gives(:log, 'staged=2 inserted=1 versioned=1 keys=5..6', 'a change log with first_from');
SELECT gives(:log, 'staged=2 existing=2', 'can be replayed');
SELECT holds('SELECT id, city, valid_from, valid_to FROM firsts ORDER BY sk',
    '(A,Bern,1900-01-01,) (B,Oslo,1900-01-01,2024-02-01) (B,Rome,2024-02-01,) (C,Graz,1900-01-01,) (L,Kiel,1900-01-01,2024-02-01) (L,Bonn,2024-02-01,)',
    'only first versions start at first_from');

CREATE TABLE timed (sk serial, id text, city text, name text, at date, valid_from date, valid_to date, UNIQUE (id, valid_from));
CREATE FUNCTION change(id text, city text, at date, newer text, op text = 'U') RETURNS text LANGUAGE sql
RETURN format($$load_dimension('timed', %L, changed_at => 'at', overwrite => 'name', newer => %L, deleted_when => 'op = ''D''',
                               history => '{"first_from": "1900-01-01"}')$$,
              format('SELECT %L AS id, %2$L AS city, %2$L AS name, date %3$L AS at, %4$L AS op', id, city, at, op), newer);
SELECT FROM run(change('A', 'Bonn', '2024-03-01', NULL)) \gset
SELECT fails(change('A', 'Kiel', '2024-01-01', NULL), '22023 cannot tell whether the change of (id)=(A) at 2024-01-01 follows%newer%',
    'a change that may be older than the first version is refused');
SELECT fails(change('A', 'Bonn', '2024-01-01', NULL, 'D'), '22023 cannot tell whether%', 'and so is a delete');
SELECT gives(change('A', 'Kiel', '2024-02-01', 'at'), 'staged=1 versioned=1 keys=2..2', 'unless newer keeps the time');
SELECT FROM run(change('A', 'Graz', '2024-01-01', 'at')) \gset
SELECT FROM run(change('A', 'Oslo', '2024-01-15', 'at')) \gset
SELECT gives(change('A', 'Bern', '2024-01-01', 'at'), 'staged=1 updated=1', 'then the first version can be corrected');
SELECT holds('SELECT city, name, valid_from, valid_to FROM timed ORDER BY valid_from',
    '(Bern,Bonn,1900-01-01,2024-01-15) (Oslo,Bonn,2024-01-15,2024-02-01) (Kiel,Bonn,2024-02-01,2024-03-01) (Bonn,Bonn,2024-03-01,)',
    'and the order of arrival does not matter');

-- A changed_at that would lose its place in time
SET LOCAL timezone = 'Europe/Oslo';
CREATE TABLE by_date (sk serial, id text, city text, valid_from date, valid_to date);
CREATE TABLE by_clock (sk serial, id text, city text, valid_from timestamp, valid_to timestamp);
CREATE TABLE by_second (sk serial, id text, city text, valid_from timestamp(0), valid_to timestamp(0));
SELECT fails(format($$load_dimension(%L, %L, key => 'id', changed_at => 'at', dry_run => true)$$, target,
                    format($$SELECT 'A' AS id, 'Oslo' AS city, %s AS at$$, at)), pattern, at || ' for ' || target)
FROM (VALUES
    ('by_date', $$timestamp '2024-01-01 10:00'$$, '22023 %row 1%2024-01-01 10:00:00 has a time of day%cast changed_at to date%'),
    ('by_date', $$text '1999-01-01 10:00'$$, '22023 %time of day%'),
    ('by_date', $$timestamptz '2024-01-01 00:00+00'$$, '22023 %time of day%'),
    ('by_date', $$timestamptz '2024-01-01'$$, 'no error%'),
    ('by_date', $$text '1999-01-01'$$, 'no error%'),
    ('by_second', $$timestamp '2024-01-01 10:00:00.4'$$, '22023 %row 1%10:00:00.4 would be rounded%'),
    ('by_second', $$text '2024-01-01 10:00:00.6'$$, '22023 %would be rounded%'),
    ('by_second', $$timestamptz '2024-10-27 02:00+02'$$, '22023 %hour that repeats%'),
    ('by_second', $$timestamp(0) '2024-01-01 10:00:00.4'$$, 'no error%'),
    ('by_second', $$text '2024-01-01 10:00:01.000'$$, 'no error%'),
    ('by_clock', $$timestamptz '2024-10-27 02:00+02'$$, '22023 %hour that repeats%'),
    ('by_clock', $$timestamptz '2024-10-27 02:59:59.9+01'$$, '22023 %hour that repeats%'),
    ('by_clock', $$text '2024-10-27T00:30:00Z'$$, '22023 %hour that repeats%'),
    ('by_clock', $$timestamptz '2024-10-27 01:59:59.9+02'$$, 'no error%'),
    ('by_clock', $$timestamptz '2024-10-27 03:00+01'$$, 'no error%'),
    ('by_clock', $$timestamptz '2024-03-31 03:00+02'$$, 'no error%'),
    ('by_clock', $$timestamp '2024-10-27 02:30'$$, 'no error%'),
    ('by_clock', $$text '2024-10-27 02:30'$$, 'no error%')
) AS cases (target, at, pattern);

SELECT * FROM finish();
ROLLBACK;
