-- Surrogates without a sequence, and the rows that a partial unique index leaves out.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE FUNCTION first_column(definition text, arguments text DEFAULT '') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    outcome text;
BEGIN
    EXECUTE format('DROP TABLE IF EXISTS d; CREATE TABLE d (%s)', definition);
    outcome := error_of(format($f$load_dimension('d', 'SELECT unnest(ARRAY[5, 6]) AS code', 'code' %s)$f$, arguments));
    RETURN CASE WHEN outcome LIKE '22023 cannot tell whether%' THEN 'asks'
                WHEN outcome LIKE 'no error%' THEN rows_of('TABLE d') ELSE outcome END;
END $$;
SELECT is(first_column(definition, arguments), expected, definition || arguments)
FROM (VALUES
    ('n int PRIMARY KEY, code int', '', '(1,5) (2,6)'),
    ('d_sk int, code int', '', '(1,5) (2,6)'),
    ('"StoreKey" int, code int', '', '(1,5) (2,6)'),
    ('store_no int, code int', '', 'asks'),
    ('d_sk int, code int PRIMARY KEY', '', 'asks'),
    ('d_sk int, code int, PRIMARY KEY (d_sk, code)', '', 'asks'),
    ('batch_key int DEFAULT 77, code int', '', '(77,5) (77,6)'),
    ('store_no int, code int', $$, surrogate => 'store_no'$$, '(1,5) (2,6)'),
    ('store_no int, code int', $$, surrogate => ''$$, '(,5) (,6)'),
    ('store_no int, code int', $$, columns => '{"store_no": null}'$$, '(,5) (,6)'),
    ('audit_key int, code int', $$, stamp => '{"audit_key": 9}'$$, '(9,5) (9,6)')) AS v (definition, arguments, expected);

-- A primary key that its default fills
CREATE TABLE item (sk uuid PRIMARY KEY DEFAULT gen_random_uuid(), code text UNIQUE, name text, is_inferred bool);
CREATE TABLE sale (item_sk uuid REFERENCES item, n int);
CREATE VIEW items AS SELECT code, upper(code) AS name FROM unnest('{a,b}'::text[]) AS code;
SELECT gives($$load_dimension('item', 'items')$$, 'staged=2 inserted=2', 'a uuid is a surrogate');
SELECT gives(format($$load_dimension('item', 'items', surrogate => %L)$$, name), 'staged=2 existing=2', format('a rerun with surrogate %L', name))
FROM unnest(ARRAY[NULL, 'sk', '']) AS name;
SELECT gives($$load_dimension('item', 'SELECT gen_random_uuid() AS sk, * FROM items', overwrite => '*')$$, 'staged=2 existing=2', 'it never changes');
CREATE VIEW sales AS SELECT * FROM (VALUES ('a', 1), ('c', 1), ('c', 2), ('d', 1)) AS v (code, n);
SELECT gives(format($$load_fact('sale', 'sales', 'item_sk, n', on_missing => 'infer', dry_run => %L)$$, dry_run),
    'staged=4 inserted=4 missing={"item_sk": 3}', format('infer, dry_run %s', dry_run))
FROM unnest(ARRAY[true, false]) AS dry_run;
SELECT holds('SELECT code, n, is_inferred FROM sale JOIN item ON sk = item_sk ORDER BY 1, 2', '(a,1,f) (c,1,t) (c,2,t) (d,1,t)', 'adds the members');
SET LOCAL maintenance_work_mem = '1MB';
SELECT gives($$load_fact('sale', $q$SELECT 'a' AS code UNION ALL SELECT n::text FROM generate_series(1, 20000) n$q$, on_missing => 'infer')$$,
    'staged=20001 inserted=20001 missing={"item_sk": 20000}', 'also past the memory budget');
RESET maintenance_work_mem;
CREATE TABLE loose (ref uuid);
SELECT gives($$load_fact('loose', $q$SELECT 'b' AS code$q$, lookups => '{"ref": {"dimension": "item"}}')$$, 'staged=1 inserted=1', 'without a foreign key');
SELECT holds('SELECT code FROM loose JOIN item ON sk = ref', '(b)', 'a lookup copies it');
CREATE TABLE staff (sk uuid PRIMARY KEY DEFAULT gen_random_uuid(), id int UNIQUE, boss_sk uuid REFERENCES staff);
SELECT gives($$load_dimension('staff', 'SELECT * FROM (VALUES (1, 2), (2, NULL)) v (id, boss)', lookups => '{"boss_sk": "boss"}')$$,
    'staged=2 inserted=2', 'a row may reference another new one');
SELECT holds('SELECT s.id, b.id FROM staff s JOIN staff b ON b.sk = s.boss_sk', '(1,2)', 'by its new key');
CREATE TABLE site (sk uuid PRIMARY KEY DEFAULT gen_random_uuid(), id int, name text, valid_from date, valid_to date, UNIQUE (id, valid_from));
SELECT gives($$load_dimension('site', $q$SELECT 1 AS id, n AS name, date '2020-01-01' + n AS at FROM generate_series(1, 2) n$q$, changed_at => 'at')$$,
    'staged=2 inserted=1 versioned=1', 'each version gets its own');

-- Partial unique indexes
CREATE TABLE usr (sk serial PRIMARY KEY, email text, name text, deleted bool DEFAULT false);
CREATE UNIQUE INDEX ON usr (email) WHERE NOT deleted;
INSERT INTO usr (email, name, deleted) VALUES ('a', 'old', true), ('b', 'gone', true), ('c', 'gone', true);
SELECT gives($$load_dimension('usr', $q$SELECT 'a' AS email, 'new' AS name$q$, overwrite => 'name')$$, 'staged=1 inserted=1 keys=4..4',
    'a row outside the predicate is no member');
SELECT gives($$load_dimension('usr', $q$SELECT 'a' AS email, 'newer' AS name$q$, 'email', overwrite => 'name')$$, 'staged=1 updated=1', 'under a named key too');
SELECT holds($$SELECT name FROM usr WHERE email = 'a' ORDER BY sk$$, '(old) (newer)', 'and is left alone');
SELECT gives($$load_dimension('usr', $q$SELECT 'c' AS email, true AS deleted$q$, 'email')$$, 'staged=1 existing=1',
    'a named key finds it if the source has the predicate''s columns');
SELECT fails($$load_dimension('usr', $q$SELECT * FROM (VALUES ('d', false), ('e', true)) v (email, deleted)$q$, dry_run => true)$$,
    '22023 row 2 of % would be added to %usr again by each load%NOT t.deleted%name key%', 'otherwise a new row outside the predicate is refused');
CREATE TABLE pupil (sk serial PRIMARY KEY, id int, grade int DEFAULT 0, enrolled bool GENERATED ALWAYS AS (grade > 0) STORED);
CREATE UNIQUE INDEX ON pupil (id) WHERE enrolled;
SELECT fails($$load_dimension('pupil', 'SELECT 1 AS id', 'id', dry_run => true)$$, '22023 %again by each load%', 'also if a default puts it there');
SELECT gives($$load_dimension('pupil', 'SELECT 1 AS id, 2 AS grade')$$, 'staged=1 inserted=1 keys=1..1', 'a row inside it is added');
CREATE TABLE login (usr_sk int REFERENCES usr);
SELECT gives($$load_fact('login', $q$SELECT unnest('{a,b}'::text[]) AS email$q$, on_missing => 'infer')$$,
    'staged=2 inserted=2 missing={"usr_sk": 1}', 'a lookup misses it');
SELECT holds('TABLE login', '(4) (5)', 'and finds the members');

CREATE TABLE shop (sk serial PRIMARY KEY, id int, valid_from date, valid_to date, deleted bool DEFAULT false);
CREATE UNIQUE INDEX ON shop (id) WHERE valid_to IS NULL AND NOT deleted;
INSERT INTO shop (id, valid_from, valid_to, deleted)
VALUES (1, '2019-01-01', NULL, true), (1, '2020-01-01', '2021-01-01', false), (1, '2021-01-01', NULL, false);
CREATE TABLE visit (shop_sk int REFERENCES shop);
CREATE VIEW visits AS SELECT 1 AS id, date '2020-06-01' AS day;
SELECT gives($$load_fact('visit', 'visits', event_time => 'day')$$, 'staged=1 inserted=1', 'older versions stay members');
SELECT holds('TABLE visit', '(2)', 'for the lookup');
DELETE FROM shop WHERE deleted;
ALTER TABLE shop RENAME valid_to TO "EndDate";
SELECT fails($$load_fact('visit', 'visits', event_time => 'day')$$, '21000 more than one row%validity%',
    'a history that the call has not named is not cut down to its open versions');

CREATE TABLE stay (shop_sk int, day date);
CREATE TABLE bad_stay (reason text, source_row jsonb);
SELECT FROM load_fact('stay', $$SELECT 1 AS id, 'soon' AS day$$, event_time => 'day', rejects => 'bad_stay', max_rejects => 1,
    lookups => '{"shop_sk": {"dimension": "site", "surrogate": "id", "match": {"id": "id"}}}') \gset
SELECT is(reason, 'day: invalid input syntax for type date: "soon"', 'a value that is read twice is rejected for one reason') FROM bad_stay;

SELECT * FROM finish();
ROLLBACK;
