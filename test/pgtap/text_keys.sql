-- Padded, blank and rounded keys, and order_by on text.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE TABLE member (sk serial PRIMARY KEY, id varchar(3), valid_from date, valid_to date, UNIQUE (id, valid_from));
CREATE TABLE visit (member_sk int REFERENCES member);
CREATE TABLE stg (id text);
INSERT INTO stg VALUES ('C1');
SELECT gives($$load_dimension('member', 'stg', as_of => '2009-01-01')$$, 'staged=1 inserted=1 keys=1..1', 'a clean key');

SELECT fails(format($$load_dimension('member', %L, on_absent => 'close')$$, format('SELECT %L AS id', id)),
             '22023 the key in row 1 of the source query is blank, or has white space around it | No row of k.member has (id)=(%"trim"%', format('%s is refused', to_json(id)))
FROM unnest(ARRAY['C1 ', ' C1', E'C1\r', E'C1\t', U&'C1\00A0', U&'\FEFFC1', '', ' ']) AS id;
SELECT fails(format($$load_fact('visit', $q$SELECT 'C1 ' AS id$q$, event_time => 'current', on_missing => %L)$$, policy), '22023 the key in row 1%', 'also in a lookup, under ' || policy)
FROM unnest(ARRAY['error', 'null', 'unknown', 'infer']) AS policy;
SELECT fails($$load_dimension('member', $q$SELECT 'C1 ' AS id$q$, dry_run => true)$$, '22023 the key%', 'and in a dry run');

INSERT INTO stg VALUES (U&'  C1\00A0 '), (' ');
SELECT gives($$load_dimension('member', 'stg', parse => '{"trim": true}')$$, 'staged=3 existing=1 duplicates=1 skipped=1', 'trim comes before the length check, and a blank is null');
SELECT gives($$load_fact('visit', 'stg', event_time => 'current', parse => '{"trim": true}')$$, 'staged=3 inserted=3', 'a lookup trims');
SELECT holds('TABLE visit', '(1) (1) ()', 'and finds the member');
SELECT gives($$load_dimension('member', $q$SELECT unnest('{"C1 ",""}'::text[]) AS id$q$, as_of => '2009-01-01', parse => '{"trim": false}')$$,
    'staged=2 inserted=2 keys=2..3', 'trim false keeps such keys');
SELECT gives($$load_dimension('member', $q$SELECT unnest('{"C1 ",""}'::text[]) AS id$q$)$$, 'staged=2 existing=2', 'a member that has one is found');
SELECT gives($$load_fact('visit', $q$SELECT 'C1 ' AS id$q$, event_time => 'current')$$, 'staged=1 inserted=1', 'by a lookup too');
SELECT gives($$load_fact('visit', $q$SELECT ' C2' AS id$q$, event_time => 'current', on_missing => 'infer', parse => '{"trim": false}')$$,
    'staged=1 inserted=1 missing={"member_sk": 1}', 'and one can be inferred');

CREATE TABLE pair (sk serial, a text, b char(4), UNIQUE (a, b));
SELECT gives($$load_dimension('pair', $q$SELECT '' AS a, 'x ' AS b$q$)$$, 'staged=1 inserted=1 keys=1..1', 'one empty part, and the padding of char(n), are ordinary');
SELECT fails($$load_dimension('pair', $q$SELECT NULL AS a, '  ' AS b$q$)$$, '22023 the key%', 'every part blank is not');

CREATE TABLE many (sk serial, id text UNIQUE);
INSERT INTO many (id) SELECT n || ' ' FROM generate_series(1, 40000) AS n WHERE n NOT IN (30000, 35000);
SET LOCAL maintenance_work_mem = '1MB';
SET LOCAL work_mem = '64kB';
SELECT fails($$load_dimension('many', $q$SELECT generate_series(1, 40000) || ' ' AS id$q$)$$, '22023 the key in row 30000 %("30000 ")%', 'the first unknown key of many');

-- Rounding
CREATE TABLE shoe (shoe_sk serial PRIMARY KEY, size int UNIQUE);
CREATE TABLE sold (shoe_sk int REFERENCES shoe, pairs int);
CREATE TABLE dose (sk serial, mg numeric(3, 1) UNIQUE);
CREATE TABLE day (sk serial, day date UNIQUE);
INSERT INTO shoe (size) VALUES (10), (1234567);
SELECT fails($$load_fact('sold', 'SELECT 9.5 AS size')$$, '22003 column "size" of k.shoe: key 9.5 would be rounded to 10%', 'a lookup does not round');
SELECT fails($$load_dimension('shoe', 'SELECT 9.5::float8 AS size')$$, '22003 %rounded%', 'nor does a dimension');
SELECT fails($$load_dimension('dose', $q$SELECT '1,25' AS mg$q$, parse => '{"decimal": ","}')$$, '22003 %rounded to 1.3%', 'nor a scale');
SELECT gives($$load_dimension('dose', 'SELECT 0.1::float8 AS mg')$$, 'staged=1 inserted=1 keys=1..1', 'a float that is as exact as it can be');
CREATE TABLE card (sk serial, id numeric UNIQUE);
CREATE TABLE gauge (sk serial, id float4 UNIQUE);
SELECT fails($$load_dimension('card', 'SELECT 1234567890123456::float8 AS id')$$, '22003 %rounded to 1234567890123460%', 'a float loses no digit in a numeric');
SELECT fails($$load_dimension('gauge', 'SELECT 16777217 AS id')$$, '22003 %key 16777217 would be rounded%', 'nor an integer in a float');
SELECT gives($$load_dimension('gauge', 'SELECT 16777216 AS id')$$, 'staged=1 inserted=1 keys=1..1', 'which holds some exactly');
SELECT fails(format($$load_dimension('gauge', %L)$$, format('SELECT 16777217::%s AS id', type)), '22003 %would be rounded%', 'nor ' || type)
FROM unnest(ARRAY['text', 'numeric', 'float8']) AS type;
SELECT alike(run(format($$load_dimension('gauge', %L)$$, format('SELECT unnest(ARRAY[''0.10'', ''NaN'', ''16777216''])::%s AS id', type))),
             'staged=3 %existing=%', 'a float stands for the ' || type || ' that it prints as')
FROM unnest(ARRAY['text', 'numeric', 'float8']) AS type;
SELECT gives($$load_dimension('shoe', 'SELECT 1234567::float4 AS size')$$, 'staged=1 existing=1', 'a large one');
SELECT gives($$load_fact('sold', 'SELECT 10.0 AS size, 1.5 AS pairs')$$, 'staged=1 inserted=1', 'a whole number is a key, and a measure is rounded');
SELECT gives($$load_dimension('day', $q$SELECT timestamp '2009-03-26 10:00' AS day$q$)$$, 'staged=1 inserted=1 keys=1..1', 'a timestamp finds its date');

-- order_by
CREATE TABLE latest (sk serial, id int UNIQUE, v text, kept text DEFAULT '');
CREATE FUNCTION winner(old text, new text, order_by text = 'o', name text = 'o') RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    TRUNCATE latest;
    PERFORM load_dimension('latest', format($q$SELECT * FROM (VALUES (1, 'new', %L), (1, 'old', %L)) v (id, v, %I)$q$, new, old, name), order_by => order_by);
    RETURN (SELECT v FROM latest);
EXCEPTION WHEN datatype_mismatch THEN
    RETURN 'asks';
END
$$;
SET LOCAL timezone = 'Europe/Oslo';
SELECT is(winner(old, new), 'new', format('%s before %s', old, new))
FROM (VALUES ('9', ' 10'), ('-10', '-9'), ('9', '10000000000000000000000'), ('2009-03-26', '2009-03-26T00:01'), ('09:00:00', '10:00:00.5'),
    ('2009-03-26 12:00+05', '2009-03-26 08:00Z'), ('2009-03-29 02:30', '2009-03-29 03:10'), ('April', 'May'), ('Ann May 1', 'Bo'), ('', 'a')) AS v (old, new);
SELECT is(winner(old, new), 'asks', format('%L and %L', old, new))
FROM (VALUES ('9', 'n/a'), ('999', '1,000'), ('1.9', '1.10'), ('26-MAR-2009', '01-APR-2009'), ('Mar 26 2009', 'Apr 1 2009'), ('12/31/08', '01/01/09'),
    ('02/03/2009', '01/04/2009'), ('', '2009-01-01'), ('$9', '$10'), ('9', '2009-01-01')) AS v (old, new);
SELECT is(winner('9', '10', 'kept', 'kept'), 'new', 'text that fills a text column is read alike');
SELECT is(winner('1.10', '1.9', 'o::numeric'), 'new', 'a cast settles it');
SELECT is(winner('10', '9', 'o::text'), 'new', 'also one to text');

CREATE TABLE coarse (sk serial, id int UNIQUE, day date, size numeric(3), v text);
SELECT run($$load_dimension('coarse', $q$SELECT * FROM (VALUES (1, '2020-01-01 10:00', '1', 'new', 1), (1, '2020-01-01 09:00', '1', 'old', 2),
                                                               (2, '2020-01-01', '1.2', 'new', 3), (2, '2020-01-01', '1.1', 'old', 4))
                                         v (id, day, size, v, line)$q$, order_by => 'day, size, line')$$);
SELECT holds('SELECT id, v FROM coarse ORDER BY id', '(1,new) (2,new)', 'text is ordered before its column rounds it');

SELECT * FROM finish();
ROLLBACK;
