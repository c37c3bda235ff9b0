-- What fills each column: names, columns, stamp, and the refusals to guess.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

-- JSON arguments
CREATE TABLE plain (a int, b int);
SELECT throws_ok(format('SELECT %L::strict_json', json), '22030', 'key "a" is given twice in one JSON object', json)
FROM unnest(ARRAY['{"a": 1, "b": 2, "a": 1}', '[{"x": {"a": {}, "\u0061": []}}]', '{"a": {"b": 1}, "a": 2}']) AS json;
SELECT is('{"a": {"a": "a"}, "b": [{"a": 1}, {"a": 2}]}'::strict_json::text, '{"a": {"a": "a"}, "b": [{"a": 1}, {"a": 2}]}',
    'a key may be in several objects');
SELECT throws_ok($$SELECT '{"a"'::strict_json$$, '22P02');
SELECT fails(format(call, '{"a": null, "a": null}'), '22030 %', call)
FROM unnest(ARRAY[
    $$load_fact('plain', 'plain', lookups => %L)$$, $$load_dimension('plain', 'plain', columns => %L::json)$$,
    $$load_fact('plain', 'plain', stamp => %L)$$, $$copy_tables('plain', 'x', mask => %L)$$, $$refresh_period(%L, 'a')$$]) AS call;
SELECT gives(format($$load_fact('plain', 'SELECT 1 AS x', columns => %s)$$, argument), 'staged=1 inserted=1', argument)
FROM unnest(ARRAY[$$jsonb_build_object('a', 'x')$$, $$json_build_object('a', 'x')$$]) AS argument;
PREPARE with_jsonb(jsonb) AS SELECT inserted FROM load_fact('plain', 'SELECT 1 AS x', columns => $1);
SELECT results_eq($$EXECUTE with_jsonb('{"a": "x"}')$$, 'VALUES (1::bigint)', 'a jsonb parameter');

-- Names
CREATE TABLE person (first_name text, "LastName" text, zip_code text, "Ärende Nr" text);
SELECT gives($$load_fact('person', $q$SELECT 'a' "First Name", 'b' last_name, 'c' "Zip-Code.", 'd' "Ärende_nr"$q$)$$,
    'staged=1 inserted=1', 'names match across case and separators');
SELECT holds('TABLE person', '(a,b,c,d)', 'each in its column');
SELECT fails($$load_fact('person', 'SELECT 1 "first name", 2 firstname')$$, '42702 %"first name" or "firstname"%', 'two equally close names');
SELECT gives($$load_fact('person', 'SELECT 1 "first name", 2 firstname', columns => '{"first_name": "first name"}')$$,
    'staged=1 inserted=1', 'are settled by columns');
CREATE TABLE twin (a_b int, ab int);
SELECT gives($$load_fact('twin', 'SELECT 1 AS ab')$$, 'staged=1 inserted=1', 'the closer of two targets');
SELECT fails($$load_fact('twin', 'SELECT 2 "a b"')$$, '42702 %', 'two equally close targets');
SELECT gives($$load_fact('twin', 'SELECT 2 "a b"', columns => '{"a_b": "a b"}')$$, 'staged=1 inserted=1', 'settled');
SELECT gives($$load_fact('twin', 'SELECT 3 AS a_b, 4 AS ab', columns => '{"a_b": "ab", "ab": "a_b"}')$$, 'staged=1 inserted=1', 'swapped');
SELECT holds('TABLE twin', '(,1) (2,) (4,3)', 'and only the meant column is filled');

-- Columns left null
CREATE DOMAIN unit AS text DEFAULT 'kg';
CREATE TABLE sale (ticket int, amount numeric, note text, unit unit, shop text DEFAULT 'web', twice int GENERATED ALWAYS AS (ticket * 2) STORED);
CREATE VIEW till AS SELECT 1 AS ticket, 9.5 AS "Net Amount", 'x' AS extra, 0 AS twice;
SELECT fails($$load_fact('sale', 'till')$$, '42703 % | Left null: amount, note. Unused: "Net Amount", extra. | %columns%', 'both sides are listed');
SELECT fails($$load_fact('sale', 'till', dry_run => true, columns => '{"amount": "Net Amount"}')$$, '42703 %Left null: note. Unused: extra.%', 'until none is left');
SELECT gives(format($$load_fact('sale', %L, columns => %L)$$, source, columns), 'staged=1 inserted=1', description)
FROM (VALUES
    ('till', '{"amount": "Net Amount", "note": null}', 'null settles one'),
    ('till', '{"*": null}', '"*" settles all'),
    ('till', '{"AMOUNT": "net_amount", "note": "\"extra\""}', 'names in columns match as others do'),
    ('SELECT 2 AS ticket, 5 AS amount, 6 AS shop', '{"shop": null}', 'null sets a namesake aside')) AS v (source, columns, description);
SELECT holds('TABLE sale', '(1,9.5,,kg,web,2) (1,,,kg,web,2) (1,9.5,x,kg,web,2) (2,5,,kg,web,4)', 'with these rows');
SELECT gives($$load_fact('sale', 'SELECT 3 AS ticket, now() AS at, 1 AS n, 2 AS b', 'ticket', event_time => 'at', order_by => 'n', stamp => '{"note": "b + 1"}')$$,
    'staged=1 inserted=1', 'a column that an argument names is used');
SELECT gives($$load_fact('sale', 'SELECT 4 AS ticket, 0 AS op', 'ticket', deleted_when => 'op = 1')$$,
    'staged=1 inserted=1', 'in deleted_when too');
SELECT fails(format($$load_fact('sale', 'till', %s)$$, arguments), pattern, arguments)
FROM (VALUES
    ($$columns => '[]'$$, '22023 columns must be a JSON object%'),
    ($$columns => '{"amount": 1}'$$, '22023 %"amount"%'),
    ($$columns => '{"*": "extra"}'$$, '22023 %must be null'),
    ($$columns => '{"amont": "extra"}'$$, '42703 column "amont", named in columns%k.sale%'),
    ($$columns => '{"amount": "gross"}'$$, '42703 column "gross", named in columns%k.till%'),
    ($$columns => '{"note": "extra", "NOTE": null}'$$, '42701 %'),
    ($$columns => '{"twice": "ticket"}'$$, '22023 %cannot be in columns%'),
    ($$columns => '{"note": "extra"}', stamp => '{"note": "1"}'$$, '42701 %'),
    ($$stamp => '{"twice": "1"}'$$, '22023 %cannot be in stamp%'),
    ($$stamp => '{"note": []}'$$, '22023 %'),
    ($$stamp => '{"note": "nowhere"}'$$, '42703 %named in stamp%'),
    ($$stamp => '{"note": "1; DROP TABLE sale"}'$$, '42601 %'),
    ($$stamp => '{"note": "1 UNION SELECT"}'$$, '42601 %'),
    ($$stamp => '{"note": "max(ticket)"}'$$, '42803 %'),
    ($$stamp => '{"amount": "upper(extra)"}'$$, '42804 %"amount"%Cast%'),
    ($$key => 'note', stamp => '{"note": "extra", "amount": 1}'$$, '22023 %stamped%business key%'),
    ($$key => 'ticket', overwrite => 'note', stamp => '{"note": "extra"}'$$, '22023 %It is stamped%')) AS v (arguments, pattern);

-- stamp
CREATE SEQUENCE writes;
CREATE TABLE city (sk serial, id int, name text, mayor text, valid_from date, valid_to date, batch int, label text, run int, nth int);
CREATE FUNCTION night(batch int, rows text) RETURNS text LANGUAGE sql RETURN run(format(
    $$load_dimension('city', %L, 'id', overwrite => 'mayor', track => 'name', on_absent => 'close', as_of => %L, stamp => %L)$$,
    format('SELECT *, %L AS batch FROM (VALUES %s) v (id, name, mayor)', batch, rows), date '2020-01-01' + batch,
    jsonb_build_object('batch', 'batch', 'label', 'name || batch', 'run', quote_literal(batch * 10), 'nth', 'nextval(''writes'')')));
SELECT is(night(1, $$(1, 'a', 'm'), (2, 'b', 'm'), (3, 'c', 'm'), (4, 'd', 'm')$$), 'staged=4 inserted=4 keys=1..4', 'stamps on new rows');
SELECT is(night(2, $$(1, 'a', 'm'), (2, 'b', 'n'), (3, 'C', 'm')$$), 'staged=3 updated=1 versioned=1 existing=1 closed=1 keys=5..5', 'are never compared');
SELECT holds('SELECT id, batch, label, run FROM city ORDER BY sk', '(1,1,a1,10) (2,2,b2,20) (3,1,c1,20) (4,1,d1,20) (3,2,C2,20)',
    'a changed row gets all of them, and an ended version those that read no staged column');
SELECT holds('SELECT count(DISTINCT nth), max(nth) FROM city', '(5,8)', 'a volatile one is evaluated for each row written');
CREATE DOMAIN small AS int CHECK (VALUE < 10);
CREATE TABLE mark (id int, batch small);
SELECT gives($$load_fact('mark', 'SELECT 1 AS id, n FROM generate_series(1, 3) n', 'id', order_by => 'n', stamp => '{"batch": "n"}')$$,
    'staged=3 inserted=1 duplicates=2', 'rows that differ only in a stamp agree');
SELECT holds('TABLE mark', '(1,3)', 'and the last one stamps');
SELECT fails(format($$load_fact('mark', 'SELECT 10 AS id', stamp => '{"batch": "%s"}')$$, stamp), '23514 %', 'the domain checks ' || stamp)
FROM unnest(ARRAY['10', 'id', 'id + 1']) AS stamp;

CREATE TABLE tally (id int, seen bigint);
CREATE FUNCTION tally_rows() RETURNS bigint LANGUAGE sql RETURN (SELECT count(*) FROM tally);
SELECT run($$load_fact('tally', 'SELECT generate_series(1, 2100) AS id', stamp => '{"seen": "tally_rows()"}')$$);
SELECT holds('SELECT DISTINCT seen FROM tally', '(0)', 'a function in a stamp does not see the table half written');

CREATE TABLE balance (period int, id int, amount int, run int);
CREATE FUNCTION refresh(run int, second int) RETURNS bigint LANGUAGE sql RETURN (
    SELECT unchanged FROM refresh_period(jsonb_build_object('balance', jsonb_build_object(
        'source', format('SELECT * FROM (VALUES (1, 5), (2, %s)) v (no, net)', second), 'key', 'id',
        'columns', '{"id": "no", "amount": "net"}'::jsonb, 'stamp', jsonb_build_object('run', run))), 'period', 200901));
SELECT is(ARRAY[refresh(1, 6), refresh(2, 7)], '{0,1}', 'columns and stamp in a refresh');
SELECT holds('TABLE balance ORDER BY id', '(200901,1,5,1) (200901,2,7,2)', 'stamp only what changes');

CREATE TABLE team (sk serial PRIMARY KEY, period int, team_id int, lead_sk int, note text, UNIQUE (period, team_id));
CREATE TABLE member (sk serial PRIMARY KEY, period int, member_id int, team_sk int NOT NULL REFERENCES team, UNIQUE (period, member_id));
ALTER TABLE team ADD FOREIGN KEY (lead_sk) REFERENCES member;
\set cycle '$$refresh_period(''{"team": "SELECT 1 AS team_id, 2 AS member_id%s", "member": "SELECT 2 AS member_id, 1 AS team_id"}'', ''period'', 1)$$'
SELECT fails(format(:cycle, ', 3 AS remark'), '42703 %Left null: note. Unused: remark.%', 'a column left null in a cycle');
SELECT holds('SELECT inserted FROM ' || format(:cycle, ''), '(1) (1)', 'where a lookup of the second pass uses its source column');

-- A foreign key with the name of the business key
CREATE TABLE customer (id serial PRIMARY KEY, customer_id int UNIQUE);
INSERT INTO customer (customer_id) VALUES (2), (1);
CREATE TABLE visit (customer_id int REFERENCES customer);
SELECT fails($$load_fact('visit', 'SELECT 1 AS customer_id')$$, '42702 %(customer_id)%lookups%columns%', 'is ambiguous');
SELECT gives(format($$load_fact('visit', 'SELECT 1 AS customer_id', %s => '{"customer_id": "customer_id"}')$$, argument), 'staged=1 inserted=1', argument)
FROM unnest(ARRAY['lookups', 'columns']) AS argument;
SELECT holds('TABLE visit', '(2) (1)', 'one looks it up, and the other copies it');
CREATE TABLE call (customer_id int REFERENCES customer (customer_id));
SELECT gives($$load_fact('call', 'SELECT 1 AS customer_id')$$, 'staged=1 inserted=1', 'unless it references that key');
ALTER TABLE customer DROP CONSTRAINT customer_customer_id_key CASCADE;
SELECT fails($$load_fact('visit', 'SELECT 1 AS customer_id')$$, '42702 %', 'no index need say that it is the key');

SELECT * FROM finish();
ROLLBACK;
