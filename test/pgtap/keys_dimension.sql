-- load_dimension without history: the business key, overwrite and order_by.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE TABLE customer (sk int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id text UNIQUE, name text, city text DEFAULT 'unknown');
CREATE TABLE stg (id text, name text, line int);
INSERT INTO stg VALUES ('C', 'Cy', 3), ('A', 'Ann', 1), (NULL, 'Nobody', 4), ('B', 'Bo', 2), ('A', 'Ann', 5);

SELECT gives($$load_dimension('customer', 'stg', dry_run => true)$$,
    'staged=5 inserted=3 duplicates=1 skipped=1 keys=1..3', 'a dry run gives the counts and the keys');
SELECT holds('SELECT count(*), (SELECT is_called FROM customer_sk_seq) FROM customer', '(0,f)', 'and uses up nothing');
SELECT gives($$load_dimension('customer', 'stg')$$,
    'staged=5 inserted=3 duplicates=1 skipped=1 keys=1..3', 'identical rows collapse and null keys are skipped');
SELECT holds('TABLE customer ORDER BY sk', '(1,C,Cy,unknown) (2,A,Ann,unknown) (3,B,Bo,unknown)',
    'keys follow the source, unused columns are ignored and unfilled ones take their default');
SELECT gives($$load_dimension('customer', 'stg')$$, 'staged=5 existing=3 duplicates=1 skipped=1', 'a rerun adds nothing');
SELECT gives($$load_dimension('customer', 'SELECT * FROM stg WHERE false')$$, '', 'an empty source does nothing');
SELECT fails($$load_dimension('customer', 'stg', on_null_key => ' Error ')$$,
    '23502 row 3 of k.stg has no business key | Its key for k.customer is (id)=(null). | %', 'on_null_key => error');

-- overwrite
TRUNCATE stg;
INSERT INTO stg VALUES ('A', 'Anna', 1), ('B', NULL, 2), ('C', 'Cy', 3), ('D', 'Di', 4);
SELECT gives($$load_dimension('customer', 'stg')$$, 'staged=4 inserted=1 existing=3 keys=4..4', 'known keys are left alone');
CREATE TABLE place AS SELECT ctid AS tid FROM customer WHERE id = 'C';
SELECT gives($$load_dimension('customer', 'stg', overwrite => '*', dry_run => true)$$, 'staged=4 updated=2 existing=2', 'a dry overwrite');
SELECT gives($$load_dimension('customer', 'stg', overwrite => 'NAME')$$, 'staged=4 updated=2 existing=2', 'overwrite');
SELECT holds('SELECT sk, name FROM customer ORDER BY sk', '(1,Cy) (2,Anna) (3,) (4,Di)', 'keeps the surrogates, and can set a null');
SELECT is((SELECT ctid FROM customer WHERE id = 'C'), (TABLE place), 'an unchanged row is not rewritten');
SELECT gives($$load_dimension('customer', $q$SELECT 'D' AS id, 'Dee' AS name, 'Oslo' AS city$q$, overwrite => 'city')$$,
    'staged=1 updated=1', 'overwriting one column');
SELECT holds('SELECT name, city FROM customer WHERE sk = 4', '(Di,Oslo)', 'leaves the others');
SELECT fails($$load_dimension('customer', 'stg', overwrite => 'id')$$, '22023 column "id" of k.customer cannot be in overwrite | Keys never change.', 'the key');
SELECT fails($$load_dimension('customer', 'stg', overwrite => 'city')$$, '22023 %"city"%The source does not supply it.', 'a column that is not staged');
SELECT fails($$load_dimension('customer', 'stg', overwrite => 'nme')$$, '42703 column "nme", named in overwrite,%', 'an unknown column');
CREATE TABLE computed (sk serial, name text, id text GENERATED ALWAYS AS (upper(name)) STORED UNIQUE);
SELECT fails($$load_dimension('computed', 'stg')$$, '0A000 column "id" of k.computed is generated%', 'a generated key');
SELECT fails($$load_dimension('customer', 'stg', key => '', overwrite => 'name')$$, '22023 cannot overwrite rows of k.customer without a business key%', 'no key');

-- Rows that disagree
TRUNCATE stg;
INSERT INTO stg VALUES ('E', 'Berg', 10), ('F', 'Fay', 2), ('E', 'Borg', 9);
SELECT fails($$load_dimension('customer', 'stg')$$,
    '21000 business key (id)=(E) has conflicting rows in k.stg | Column "name" is "Berg" in row 1 and "Borg" in row 3. | Pass order_by to choose the last row.',
    'a conflict names the key, both values and both rows');
SELECT fails($$load_dimension('customer', 'stg', order_by => 'id')$$, '21000 %row 1 and%row 3%tie in order_by%', 'a tie does not choose');
SELECT gives($$load_dimension('customer', 'stg', order_by => 'line')$$,
    'staged=3 inserted=2 duplicates=1 keys=5..6', 'order_by chooses, and the failures used up no key');
SELECT holds('SELECT sk, name FROM customer WHERE sk > 4 ORDER BY sk', '(5,Fay) (6,Berg)', 'the last row wins and keys follow the order');
SELECT gives($$load_dimension('customer', 'stg')$$, 'staged=3 existing=2 duplicates=1', 'rows may disagree about what is not written');
SELECT fails($$load_dimension('customer', 'stg', overwrite => 'name')$$, '21000 %', 'but not about what is overwritten');
SELECT gives($$load_dimension('customer', 'stg', overwrite => 'name', order_by => 'line DESC')$$,
    'staged=3 updated=1 existing=1 duplicates=1', 'order_by with overwrite');

-- order_by
CREATE TABLE ordered (sk int, id text);
CREATE FUNCTION order_of(lines text[], order_by text) RETURNS text LANGUAGE sql AS $$
    TRUNCATE ordered;
    SELECT load_dimension('ordered', format('SELECT chr(96 + n::int) AS id, line FROM unnest(%L::text[]) WITH ORDINALITY u (line, n)', lines),
                          key => '', order_by => order_by);
    SELECT string_agg(id, '' ORDER BY sk) FROM ordered;
$$;
SELECT is(order_of('{10," 9",-1}', 'line'), 'cba', 'text that is all numbers sorts as numbers');
SELECT is(order_of('{2020-01-02,2019-12-31,"2020-01-02 09:00"}', 'line'), 'bac', 'text that is all times sorts as times');
SELECT is(order_of('{10,9,x}', 'line COLLATE "C"'), 'abc', 'other text sorts as text');
SELECT is(order_of('{2,NULL,1,2}', 'line DESC NULLS LAST'), 'adcb', 'direction and nulls; ties keep their order');
SELECT is(order_of('{aaa,b,cc}', 'length(line), id'), 'bca', 'an expression');
SELECT fails($$order_of('{1}', 'lime')$$, '42703 column "lime", named in order_by,%', 'an unknown column');
SELECT fails($$order_of('{1}', '1')$$, '0A000 %', 'a position');
SELECT fails($$order_of('{1}', 'line; DROP TABLE stg')$$, '42601 %', 'a second statement');
SELECT fails($$order_of('{1}', 'line LIMIT 1')$$, '42601 %', 'another clause');
SELECT fails($$order_of('{1}', '(SELECT 1)')$$, '0A000 %', 'a subquery');
SELECT fails($$order_of('{1}', 'line::json')$$, '42883 %json%', 'a type without an order');

-- Which columns are the key
CREATE TABLE bare (c_customer_sk int, c_customer_id char(16), c_name text);
CREATE VIEW one AS SELECT 'K1  ' AS c_customer_id, 'x' AS c_name;
SELECT fails($$load_dimension('bare', 'one')$$, '22023 cannot tell which columns of k.bare are the business key%key => ''''%', 'no index: it asks');
SELECT gives($$load_dimension('bare', 'one', 'c_customer_id')$$, 'staged=1 inserted=1 keys=1..1', 'no constraint, index or sequence is needed');
SELECT gives($$load_dimension('bare', 'one', ' C_Customer_Id ')$$, 'staged=1 existing=1', 'padding adds no member');
SELECT gives($$load_dimension('bare', 'TABLE one UNION ALL TABLE one UNION ALL VALUES (NULL, NULL)', '')$$,
    'staged=3 inserted=3 keys=2..4', 'an empty key appends every row');
SELECT gives($$load_dimension('bare', 'one', 'c_customer_id', overwrite => '*')$$, 'staged=1 existing=1', 'a key that the target has twice counts once');
SELECT fails($$load_dimension('bare', $q$SELECT repeat('x', 17) AS c_customer_id$q$, 'c_customer_id')$$,
    '22001 column "c_customer_id" of k.bare: value too long%"xxxxxxxxxxxxxxxxx" in row 1%', 'a long key is never cut short');
SELECT fails($$load_dimension('bare', 'SELECT c_name FROM one', 'c_customer_id')$$, '42703 %is in the business key, but%', 'a key that is not staged');

CREATE TABLE indexed (sk serial PRIMARY KEY, a int, b text, c text);
CREATE UNIQUE INDEX ON indexed (a) INCLUDE (c) WHERE a > 0;
SELECT gives($$load_dimension('indexed', 'SELECT 1 AS a FROM stg')$$, 'staged=3 inserted=1 duplicates=2 keys=1..1', 'a partial index gives the key');
CREATE UNIQUE INDEX ON indexed (b);
SELECT fails($$load_dimension('indexed', 'SELECT 1 AS a')$$, '22023 %It is unique on (a) and (b).%', 'two indexes: it asks');
CREATE TABLE lowered (sk serial, b text);
CREATE UNIQUE INDEX ON lowered (lower(b));
SELECT fails($$load_dimension('lowered', 'SELECT 1 AS b')$$, '22023 %(an expression)%', 'an expression is no key');

-- Keys compare part by part, in the target's type
CREATE TABLE pair (sk serial, a text, b text, UNIQUE (a, b));
CREATE VIEW pairs (a, b) AS VALUES ('ab', 'c'), ('a', 'bc'), ('a', NULL), (NULL, 'a'), ('a', ''), ('a', NULL), (NULL, NULL);
SELECT gives($$load_dimension('pair', 'pairs')$$, 'staged=7 inserted=5 duplicates=1 skipped=1 keys=1..5', 'a null part is a value');
SELECT gives($$load_dimension('pair', 'pairs')$$, 'staged=7 existing=5 duplicates=1 skipped=1', 'and is found again');
INSERT INTO pair (a, b) SELECT n, n FROM generate_series(1, 2000) AS n;
ANALYZE pair;
SELECT gives($$load_dimension('pair', 'pairs')$$, 'staged=7 existing=5 duplicates=1 skipped=1', 'also when a large table is probed');

CREATE EXTENSION citext SCHEMA k;
CREATE FUNCTION members_of(type text, staged text[]) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    source text := format('SELECT unnest(%L::text[]) AS id', staged);
BEGIN
    DROP TABLE IF EXISTS typed;
    EXECUTE format('CREATE TABLE typed (sk int, id %s)', type);
    RETURN (SELECT inserted FROM load_dimension('typed', source, 'id', parse => '{"trim": false}')) || ' then '
        || (SELECT inserted FROM load_dimension('typed', source, 'id', parse => '{"trim": false}'));
END
$$;
SELECT is(members_of(type, staged::text[]), members || ' then 0', format('keys of type %s', type))
FROM (VALUES
    ('char(16)', '{K1,"K1  "," K1"}', 2), ('text', '{K1,"K1  ",k1}', 3), ('numeric', '{1.0,1.00,1,NaN,NaN}', 2),
    ('numeric(3, 1)', '{1.000,1.0}', 1), ('float8', '{0,-0.0,NaN,-NaN}', 2), ('float4', '{0,-0.0,NaN}', 2),
    ('citext', '{Ann,ANN,Bo}', 2), ('interval', '{"1 day","24 hours"}', 1), ('int', '{7,007," 7 ",-7}', 2),
    ('timestamptz', '{"2020-01-01 01:00+01",2020-01-01}', 1), ('bit varying', '{1,01,1}', 2), ('bytea', '{a,"a "}', 2)
) AS cases (type, staged, members);
SELECT fails($$members_of('json', '{1}')$$, '42883 column "id" of k.typed cannot be part of a key%', 'a key needs equality');

SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'und-x-icu') AS has_icu \gset
\if :has_icu
CREATE COLLATION caseless (provider = icu, locale = '@colStrength=secondary', deterministic = false);
SELECT is(members_of('text COLLATE caseless', '{Ann,ANN,Bo}'), '2 then 0', 'a nondeterministic collation');
\else
SELECT skip('this server has no ICU collations');
\endif

-- Attributes
CREATE TABLE shape (sk serial, id int UNIQUE, doc json, at point, size numeric, label citext);
INSERT INTO shape VALUES (DEFAULT, 1, '{"a": 1}', '(1,2)', 1.0, 'ann');
CREATE FUNCTION restage(columns text) RETURNS bigint LANGUAGE sql
RETURN (SELECT updated FROM load_dimension('shape', 'SELECT 1 AS id, ' || columns, overwrite => '*'));
SELECT is(restage($$'{"a": 1}' AS doc, '(1,2)' AS at, 1.00 AS size$$), 0::bigint, 'equal values are no change');
SELECT is(restage($$'{"a": 2}' AS doc$$), 1::bigint, 'a change of json is seen');
SELECT is(restage($$'(1,3)' AS at$$), 1::bigint, 'a change of point is seen');
SELECT is(restage($$'Ann' AS label$$), 1::bigint, 'a change of case is seen');

-- TOAST: the source stores out of line what the target compresses
CREATE TABLE long_stg (id text, body text);
ALTER TABLE long_stg ALTER id SET STORAGE EXTERNAL, ALTER body SET STORAGE EXTERNAL;
INSERT INTO long_stg SELECT repeat('k', 9000) || n % 12, repeat('v', 50000) || n % 12 FROM generate_series(1, 24) AS n;
CREATE TABLE long (sk serial, id text, body text);
SELECT gives($$load_dimension('long', 'long_stg', 'id')$$, 'staged=24 inserted=12 duplicates=12 keys=1..12', 'toasted keys collapse');
UPDATE long_stg SET body = body || '!' WHERE id LIKE '%k3';
SELECT gives($$load_dimension('long', 'long_stg', 'id', overwrite => '*')$$, 'staged=24 updated=1 existing=11 duplicates=12', 'toasted values compare by content');
CREATE TABLE digests AS SELECT DISTINCT md5(id || body) FROM long_stg;
DROP TABLE long_stg;
SELECT set_eq('SELECT md5(id || body) FROM long', 'TABLE digests', 'and outlive the source');

-- Known rows of a wide extract are counted without being taken apart.
SELECT string_agg(format('n + %s AS c%s', i, i), ', ') AS wide FROM generate_series(1, 30) AS i \gset
CREATE TABLE wide_known AS SELECT n AS sk, :wide, 'K' || n AS id, n % 2 AS part FROM generate_series(1, 2000) AS n;
CREATE TABLE wide_staged AS
SELECT :wide, n % 2 AS part, 'K' || n AS id
FROM (SELECT generate_series(1, 2100) UNION ALL SELECT generate_series(1991, 2010)) AS numbers (n);
INSERT INTO wide_staged (c1) VALUES (0);
ANALYZE wide_known, wide_staged;
CREATE TABLE wide_outcome AS SELECT * FROM starload.load_dimension('wide_known', 'wide_staged', 'id, part');
SELECT holds('SELECT staged, inserted, existing, duplicates, skipped FROM wide_outcome', '(2121,100,2000,20,1)',
             'each row of a wide extract is counted once');
SELECT holds($$SELECT count(*) FROM wide_known WHERE id = 'K' || sk AND c30 = sk + 30$$, '(2100)',
             'and the new ones are whole and in order');

SELECT * FROM finish();
ROLLBACK;
