-- Sources, the matching and conversion of columns, names, and bad arguments.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TYPE mood AS ENUM ('glad', 'sad');
CREATE TABLE person (
    sk serial, id int UNIQUE, email varchar(5), born date, score numeric(4, 1), ok boolean, token uuid,
    mood mood, tags int[], rank positive, twice int GENERATED ALWAYS AS (id * 2) STORED
);

CREATE TABLE file ("ID" text, "Email" text, born text, score text, ok text, token text, mood text, tags text, rank text, twice text);
INSERT INTO file VALUES (' 1 ', ' a ', E'\t2009-03-26 ', ' 1.25', ' yes ', ' a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 ', E'glad\r', ' {1,2} ', '3 ', 'junk');
SELECT gives($$load_dimension('person', 'file')$$, 'staged=1 inserted=1 keys=1..1', 'a file staged as text, with capitals and spaces');
SELECT holds('TABLE person', '(1,1," a ",2009-03-26,1.3,t,a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11,glad,"{1,2}",3,2)',
    'is parsed by each type; text keeps its spaces, and a generated column is computed');
SELECT gives($$load_dimension('person', 'file', overwrite => '*')$$, 'staged=1 existing=1', 'and compared after that');
SELECT gives($$load_dimension('person', $q$SELECT 2.0 AS id, timestamp '2020-01-01 10:00' AS born, 77 AS email$q$)$$,
    'staged=1 inserted=1 keys=2..2', 'other types get the assignment cast');
SELECT holds('SELECT id, born, email FROM person WHERE sk = 2', '(2,2020-01-01,77)', 'as in INSERT');

SELECT fails($$load_dimension('person', $q$SELECT unnest('{5,6,x7}'::text[]) AS id$q$)$$,
    '22P02 column "id" of k.person: invalid input syntax for type integer: "x7" | Column "id" is "x7" in row 3 of the source query. | %', 'an unparsable value');
SELECT fails($$load_dimension('person', $q$SELECT 5 AS id, 'abcdef' AS email$q$)$$, '22001 column "email"%"abcdef" in row 1%', 'an overlong value');
SELECT fails($$load_dimension('person', 'SELECT 5000000000 AS id')$$, '22003 column "id"%"5000000000" in row 1%', 'a number out of range');
SELECT fails($$load_dimension('person', 'SELECT 5 AS id, 0 AS rank')$$, '23514 column "rank"%in row 1%', 'a domain''s check');
SELECT fails($$load_dimension('person', 'SELECT 5 AS id, 0 AS born')$$, '42804 column "born" of k.person is of type date but%integer%', 'no assignment cast');
SELECT fails($$load_dimension('person', 'SELECT 5 AS id, 1 AS "E/Mail"')$$,
    '42703 column "E/Mail" of the source query nearly matches column "email" of k.person%', 'a near miss names both');
SELECT fails($$load_dimension('person', 'SELECT 5 AS "Id", 6 AS "ID"')$$, '42702 %ambiguous%', 'two columns that differ in case');
SELECT fails($$load_dimension('person', 'SELECT 5 AS id, 6 AS id')$$, '42702 %ambiguous%', 'two columns of one name');
SELECT fails($$load_dimension('person', 'VALUES (1)')$$, '42703 no column of the source query matches%', 'no column in common');
SELECT is((SELECT count(*) FROM person), 2::bigint, 'none of those loaded anything');
SELECT gives($$load_dimension('person', 'SELECT 1 AS id, 6 AS "ID", 1 AS email, 2 AS e_mail')$$, 'staged=1 existing=1', 'an exact name wins');

-- Sources
CREATE SEQUENCE reads;
CREATE TABLE log (sk serial, n bigint);
CREATE TABLE history AS SELECT (load_fact('log', $$SELECT nextval('reads') AS n FROM generate_series(1, 4);$$)).*;
SELECT holds('TABLE history', '(4,4,0,0,0,0,{},1,4,0)', 'a call in the select list');
SELECT is(currval('reads'), 4::bigint, 'runs once, and reads its source once');
SELECT gives($$load_fact('log', 'SELECT n FROM log')$$, 'staged=4 inserted=4 keys=5..8', 'a table may be its own source');
SELECT gives($$load_fact('log', 'WITH c AS (SELECT 1 AS n) TABLE c -- comment')$$, 'staged=1 inserted=1 keys=9..9', 'any query');
CREATE TEMP TABLE "Mixed Case" AS SELECT 1 AS n;
SELECT gives($$load_fact('log', ' "Mixed Case" ')$$, 'staged=1 inserted=1 keys=10..10', 'a quoted name');
SELECT fails(format('load_fact(%L, %L)', 'log', source), pattern, format('source %L', source))
FROM (VALUES
    ('nowhere', '42P01 %"nowhere"%'), ('', '22023 %'), ('SELECT 1 AS n; DROP TABLE log', '22023 %several%'),
    ('DELETE FROM log RETURNING n', '22023 %'), ('WITH d AS (DELETE FROM log RETURNING n) TABLE d', '22023 %'),
    ('SELECT 1 AS n INTO made', '22023 %'), ('SELECT n FROM log FOR UPDATE', '22023 %'), ('SELEC n FROM log', '42601 %'), (NULL, '22004 %"source"%')
) AS cases (source, pattern);

-- Arguments
CREATE VIEW a_view AS TABLE log;
SELECT fails(call, pattern, call)
FROM (VALUES
    ($$load_fact(NULL, 'log')$$, '22004 %"target"%'),
    ($$load_fact(0, 'log')$$, '42P01 %'),
    ($$load_fact('a_view', 'log')$$, '42809 k.a_view is not a table%'),
    ($$load_fact('reads', 'log')$$, '42809 %'),
    ($$load_fact('log', 'log', dry_run => NULL)$$, '22004 %"dry_run"%'),
    ($$load_fact('log', 'log', on_missing => 'skip')$$, '22023 %on_missing%infer%'),
    ($$load_fact('log', 'log', key => 'n,')$$, '42602 %key%'),
    ($$load_fact('log', 'log', key => 'ctid')$$, '42703 %'),
    ($$load_fact('log', 'log', event_time => 'nope')$$, '42703 %event_time%'),
    ($$load_dimension('log', 'log', on_absent => 'delete')$$, '22023 %on_absent%close%'),
    ($$load_dimension('log', 'log', as_of => NULL)$$, '22004 %"as_of"%')
) AS cases (call, pattern);

-- Hostile names
CREATE SCHEMA "1 a.b";
CREATE TABLE "1 a.b"."x""; --" (
    "s,k" serial PRIMARY KEY, "desc" text, U&"new\000aline" text, "%s" text, "From" date, "To" date, UNIQUE ("desc", "From")
);
CREATE TABLE "1 a.b".changes (gone int, "t.c0" int REFERENCES "1 a.b"."x""; --", c0 int, c1 int);
ALTER TABLE "1 a.b".changes DROP gone;
CREATE TABLE wanted ("desc", U&"new\000aline", "%s") AS VALUES ('a', 'b', 'c');
CREATE FUNCTION load_odd(as_of timestamptz) RETURNS text LANGUAGE sql
RETURN run(format($$load_dimension('"1 a.b"."x""; --"', 'wanted', '"desc"', '"s,k"', E'"new\nline"', '"%%s"', '"desc"', %L, validity => '"From", "To"')$$, as_of));
SELECT is(load_odd('2020-01-01'), 'staged=1 inserted=1 keys=1..1', 'names with quotes, commas and newlines');
UPDATE wanted SET U&"new\000aline" = 'B', "%s" = 'C';
SELECT is(load_odd('2020-02-01'), 'staged=1 versioned=1 keys=2..2', 'in an update');
SELECT gives($$load_fact('"1 a.b".changes', 'SELECT "desc" AS "A b", 1 AS c0 FROM wanted', event_time => 'current',
    lookups => '{"t.c0": {"match": {"desc": "A b"}, "validity": "\"From\", \"To\""}}')$$, 'staged=1 inserted=1', 'and in a lookup');
SELECT holds('TABLE "1 a.b".changes', '(2,1,)', 'which finds the open version');

SELECT * FROM finish();
ROLLBACK;
