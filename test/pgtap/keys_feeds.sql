-- deleted_when, on_absent, scope, newer, ignore_nulls, and several feeds.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE TABLE d (sk serial PRIMARY KEY, id text, name text, city text, valid_from date, valid_to date, UNIQUE (id, valid_from));
\set versions '$$SELECT id, name, city, extract(day FROM valid_from), extract(day FROM valid_to) FROM d ORDER BY id, valid_from$$'

-- Rows of (op, day, id, name, city), as a source.
CREATE FUNCTION feed(rows text) RETURNS text LANGUAGE sql
RETURN format($$SELECT op, date '2023-12-31' + n AS ts, id, name::text, city::text, row_number() OVER () AS line
                FROM (VALUES %s) AS v (op, n, id, name, city)$$, rows);
CREATE FUNCTION changes(rows text, options text DEFAULT '') RETURNS text LANGUAGE sql
RETURN format($$load_dimension('d', %L, changed_at => 'ts', deleted_when => 'op = ''D''' %s)$$, feed(rows), options);
CREATE FUNCTION state(rows text, day int, options text) RETURNS text LANGUAGE sql
RETURN format($$load_dimension('d', %L, as_of => %L, %s)$$, feed(rows), date '2023-12-31' + day, options);

-- Deletes in a change log
SELECT gives(changes($$('I', 1, 'a', 'Ann', 'Oslo'), ('D', 5, 'a', NULL, NULL)$$, $$, overwrite => 'name'$$),
             'staged=2 inserted=1 closed=1 keys=1..1', 'a delete counts as closed');
SELECT holds(:versions, '(a,Ann,Oslo,1,5)', 'and writes no values');
SELECT gives(changes($$('D', 5, 'a', 'x', 'x')$$), 'staged=1 existing=1', 'its replay changes nothing');
SELECT fails(changes($$('D', 7, 'a', NULL, NULL)$$), '55000 the delete of (id)=(a) at 2024-01-07 has no version%', 'a delete in a gap');
SELECT fails(changes($$('D', 3, 'a', NULL, NULL)$$), '55000 the delete of (id)=(a) at 2024-01-05 %', 'a delete that would erase a later one');
SELECT fails(changes($$('D', 3, 'z', NULL, NULL)$$), '55000 the delete of (id)=(z)%', 'a delete of an unknown member');
SELECT fails(changes($$('I', 2, 'b', 'Bo', 'Rome'), ('D', 2, 'b', NULL, NULL)$$),
             '21000 % deleted_when holds for row 2, but not for row 1. %order_by%', 'a delete ties with a change');
SELECT gives(changes($$('I', 2, 'b', 'Bo', 'Rome'), ('D', 2, 'b', NULL, NULL), ('D', 1, 'a', NULL, NULL), ('I', 1, 'a', 'Ann', 'Oslo')$$,
                     $$, order_by => 'line'$$),
             'staged=4 inserted=1 existing=1 duplicates=1 closed=1 keys=2..2', 'order_by settles that');
SELECT holds(:versions, '(a,Ann,Oslo,1,5) (b,Bo,Rome,2,2)', 'a member that lived for no time');
SELECT gives(changes($$('I', 2, 'b', 'Bo', 'Rome')$$), 'staged=1 updated=1', 'a later load at that time');
SELECT holds(:versions, '(a,Ann,Oslo,1,5) (b,Bo,Rome,2,)', 'reopens it');

-- Deletes in a state
SELECT gives(state($$('U', 0, 'b', 'x', 'x'), ('D', 0, 'b', NULL, NULL), ('D', 0, 'a', NULL, NULL), ('D', 0, 'z', NULL, NULL),
                     (NULL, 0, 'c', 'Cy', 'Bonn')$$, 9, $$deleted_when => 'op = ''D''', overwrite => '*', order_by => 'line'$$),
             'staged=5 inserted=1 existing=2 duplicates=1 closed=1 keys=3..3', 'the last row of a key decides');
SELECT holds(:versions, '(a,Ann,Oslo,1,5) (b,Bo,Rome,2,9) (c,Cy,Bonn,9,)', 'and closes at as_of');

-- Absent members
TRUNCATE d RESTART IDENTITY;
INSERT INTO d VALUES (-1, '?', NULL, 'north', '2024-01-01'), (0, '0', NULL, 'north', '2024-01-01');
\set three '$$(0, 1, ''a'', ''A'', ''north''), (0, 1, ''b'', ''B'', ''north''), (0, 1, ''c'', ''C'', ''south'')$$'
\set one '$$(0, 1, ''a'', ''A'', ''north'')$$'
SELECT gives(state(:three, 2, $$on_absent => 'close', changed_at => 'ts'$$), 'staged=3 inserted=3 keys=1..3', 'special members stay open');
SELECT gives(state(:one, 3, $$on_absent => 'close', dry_run => true$$), 'staged=1 existing=1 closed=2', 'without changed_at too');
SELECT gives(state(:one, 3, $$on_absent => 'close', scope => 'city = ''north'' -- ours', dry_run => true$$),
             'staged=1 existing=1 closed=1', 'a scope');
SELECT gives(state(:one, 3, $$on_absent => 'close', changed_at => 'ts'$$), 'staged=1 existing=1 closed=2', 'an extract with times');
SELECT gives(state($$(0, 1, 'a', 'A', 'north'), (0, 1, 'b', 'B', 'north'), (0, 4, 'c', 'C', 'west')$$, 6, $$on_absent => 'close', changed_at => 'ts'$$),
             'staged=3 versioned=2 existing=1 keys=4..5', 'members return');
SELECT gives(state(:one, 3, $$on_absent => 'close', changed_at => 'ts'$$), 'staged=1 existing=1', 'an old extract closes no later version');
SELECT gives(state(:three, 7, $$on_absent => 'close', changed_at => 'ts'$$), 'staged=3 existing=3', 'a member returns once');
SELECT holds(replace(:versions, 'ORDER', 'WHERE sk > 0 ORDER'),
             '(a,A,north,1,) (b,B,north,1,3) (b,B,north,6,) (c,C,south,1,3) (c,C,west,4,)', 'at as_of, or when it changed');
SELECT fails(state($$(0, 1, NULL::text, 'A', 'north')$$, 8, $$on_absent => 'close'$$), 'P0002 %allow_empty%', 'no usable row');

-- newer, with history
CREATE TABLE h (sk serial PRIMARY KEY, id text, name text, city text, ts date, valid_from date, valid_to date, UNIQUE (id, valid_from));
CREATE FUNCTION night(rows text, day int) RETURNS text LANGUAGE sql
RETURN replace(state(rows, day, $$track => '*', overwrite => 'name', newer => 'ts', deleted_when => 'op = ''D'''$$), '(''d''', '(''h''');
SELECT run(night($$('U', 1, 'a', 'Lnud', 'Oslo')$$, 1));
SELECT gives(night($$('U', 3, 'a', 'Lund', 'Rome'), ('U', 2, 'a', 'x', 'x')$$, 3), 'staged=2 versioned=1 duplicates=1 keys=2..2', 'the greatest wins');
SELECT gives(night($$('U', 1, 'a', 'Lnud', 'Oslo')$$, 1), 'staged=1 existing=1', 'a replay of an old night');
SELECT gives(night($$('U', 5, 'a', 'Lund', 'Rome')$$, 5), 'staged=1 updated=1', 'newer grows without a version');
SELECT gives(night($$('D', 4, 'a', NULL, NULL)$$, 6), 'staged=1 existing=1', 'an older delete');
SELECT gives(night($$('D', 7, 'a', NULL, NULL)$$, 7), 'staged=1 closed=1', 'a newer delete');
SELECT gives(night($$('U', 5, 'a', 'Lund', 'Rome')$$, 8), 'staged=1 existing=1', 'which no replay undoes');
SELECT holds('SELECT name, city, ts, valid_to FROM h ORDER BY sk', '(Lund,Oslo,2024-01-01,2024-01-03) (Lund,Rome,2024-01-07,2024-01-07)',
             'old versions keep their own value of it');
SELECT fails(night($$('U', NULL::int, 'a', 'x', 'x')$$, 9), '23502 newer is null in row 1%', 'a null');

CREATE TABLE replayed (sk serial, id int, name text, city text, valid_from date, valid_to date, UNIQUE (id, valid_from));
SELECT FROM (VALUES ('Lnud', date '2024-01-01'), ('Lund', '2024-01-02'), ('Lnud', '2024-01-01')) AS nights (name, day),
    load_dimension('replayed', format('SELECT 1 AS id, %L AS name, 0 AS city', name), track => 'city', overwrite => 'name', as_of => day);
SELECT holds('SELECT name FROM replayed', '(Lnud)', 'without newer, the replay of an old night overwrites');

CREATE TABLE daily (sk serial PRIMARY KEY, id int, city text, ts timestamp, valid_from date, valid_to date, UNIQUE (id, valid_from));
SELECT FROM (VALUES ('evening', '18:00'), ('morning', '09:00')) AS v (city, clock),
    load_dimension('daily', format($$SELECT 1 AS id, %L AS city, date '2024-01-01' AS day, date '2024-01-01' + time %L AS ts$$, city, clock),
                   changed_at => 'day', overwrite => '*', newer => 'ts');
SELECT holds('SELECT city FROM daily', '(evening)', 'newer orders the changes of one day across loads');

-- Several feeds
CREATE TABLE shared (sk serial PRIMARY KEY, id int, city text, rating text DEFAULT 'none', token int UNIQUE, n serial,
                     valid_from date, valid_to date, UNIQUE (id, valid_from));
INSERT INTO shared VALUES (1, 1, 'Oslo', 'AA', 7, 0, '2024-01-01'), (2, 2, 'Oslo', 'none', NULL, 0, '2024-01-05');
CREATE FUNCTION move(id int, day text, city text) RETURNS text LANGUAGE sql
RETURN format($$load_dimension('shared', %L, key => 'id', surrogate => 'sk', changed_at => 'at')$$,
              format('SELECT unnest(ARRAY[%s, 9]) AS id, %L AS city, date %L AS at', id, city, day));
SELECT run(move(1, '2024-01-05', 'Rome'));
SELECT holds('SELECT id, city, rating, token, n > 0 FROM shared WHERE sk > 2 ORDER BY sk', '(1,Rome,AA,,t) (9,Rome,none,,t)',
             'a new version keeps what is neither unique nor made by a default');
SELECT fails(move(1, '2024-01-03', 'Bonn'), '22023 % lacks column "rating" of k.shared, so it cannot change (id)=(1) before%', 'a late change');
SELECT fails(move(1, '2024-01-01', 'Bonn'), '22023 % lacks column "rating"%', 'a late correction');
SELECT gives(move(2, '2024-01-03', 'Bonn'), 'staged=2 versioned=2 keys=5..6', 'but not of members with only defaults there');
SELECT fails(changes($$('U', 5, 'b', NULL, 'x')$$, $$, ignore_nulls => 'name'$$), '22023 with ignore_nulls, (id)=(b) cannot%', 'nor with ignore_nulls');
SELECT gives(state($$(0, 0, 'a', NULL, 'east'), (0, 0, 'b', NULL, NULL)$$, 9, $$track => '*', ignore_nulls => 'name, city'$$),
             'staged=2 versioned=1 existing=1 keys=6..6', 'a null is no change');
SELECT holds('SELECT name, city FROM d WHERE sk = 6', '(A,east)', 'and keeps the value in a new version');

-- Facts
CREATE DOMAIN amount AS int NOT NULL;
CREATE TABLE item (item_sk serial PRIMARY KEY, item_id text UNIQUE);
INSERT INTO item VALUES (1, 'i'), (2, 'j'), (-1, NULL);
CREATE TABLE f (sk serial PRIMARY KEY, ord int, line int, item_sk int NOT NULL REFERENCES item, paid amount, is_open boolean DEFAULT true,
                UNIQUE (ord, line));
CREATE TABLE rejected (ord int, line int, item_id text, paid text, reason text);
CREATE FUNCTION facts(rows text, options text, key text DEFAULT 'ord, line') RETURNS text LANGUAGE sql
RETURN format($$load_fact('f', %L, key => %L, %s)$$,
              format('SELECT ord, line, item_id::text, paid::text FROM (VALUES %s) AS v (ord, line, item_id, paid)', rows), key, options);
INSERT INTO f (ord, line, item_sk, paid) SELECT ord, line, line, 5 FROM generate_series(1, 3) AS ord, generate_series(1, 2) AS line;
INSERT INTO f VALUES (-1, 0, 0, -1, 0);

SELECT gives(facts($$(3, 2, NULL, 'gone'), (3, 9, 'what', 'gone')$$, $$deleted_when => 'paid = ''gone'''$$),
             'staged=2 existing=1 deleted=1', 'a delete is neither converted nor looked up');
SELECT gives(facts($$(1, 1, 'i', 5)$$, $$on_absent => 'delete', dry_run => true$$), 'staged=1 existing=1 deleted=4', 'a dry run counts');
SELECT gives(facts($$(1, 1, 'i', 5)$$, $$on_absent => 'delete', scope => 'ord < 3', dry_run => true$$), 'staged=1 existing=1 deleted=3', 'a condition');
SELECT gives(facts($$(1, 1, 'i', 5), (2, 1, 'what', 5)$$, $$on_absent => 'delete', scope => ' ORD ', on_missing => 'reject', rejects => 'rejected'$$),
             'staged=2 existing=1 rejected=1 missing={"item_sk": 1} deleted=2', 'staged orders');
SELECT holds('SELECT ord, line FROM f ORDER BY 1', '(0,0) (1,1) (2,1) (3,1)', 'a rejected row is present');
SELECT fails(facts($$(1, 1, 'i', 5), (2, 1, 'what', 5)$$, $$on_absent => 'delete', on_missing => 'reject', rejects => 'rejected'$$, 'ord, item_sk'),
             '23502 cannot tell which rows of k.f are absent, as rejected row 2 %', 'unless its key is unknown');
SELECT fails(facts($$(2, 1, 'what', 5)$$, $$on_absent => 'delete', on_missing => 'reject', rejects => 'rejected'$$),
             'P0002 %allow_empty%', 'a source of rejects is empty');

SELECT gives(facts($$(1, 1, NULL, 6), (4, 1, NULL, 6)$$, $$overwrite => '*', ignore_nulls => 'item_sk', on_missing => 'unknown'$$),
             'staged=2 inserted=1 updated=1 missing={"item_sk": 1} keys=7..7', 'a null business key under ignore_nulls');
SELECT holds('SELECT ord, item_sk FROM f WHERE paid = 6 ORDER BY 1', '(1,1) (4,-1)', 'keeps the member, or takes the unknown one');
SELECT fails(facts($$(5, 1, NULL, 6)$$, $$ignore_nulls => '*'$$), '23502 (ord, line)=(5, 1) is new, and has no member%', 'or is an error');
SELECT gives(facts($$(5, 1, NULL, 6), (5, 1, 'j', 6)$$, $$ignore_nulls => '*'$$), 'staged=2 inserted=1 duplicates=1 keys=8..8', 'tied rows complete each other');
SELECT fails(facts($$(5, 1, 'i', 6), (5, 1, 'j', 6), (5, 1, NULL, 7)$$, $$ignore_nulls => '*', overwrite => '*', order_by => 'paid::int'$$),
             '21000 %"item_sk"%', 'a value that is passed on must be agreed');
SELECT gives(facts($$(5, 1, 'i', 9), (5, 1, 'i', 10)$$, $$overwrite => '*', order_by => 'paid'$$), 'staged=2 updated=1 duplicates=1', 'order_by');
SELECT holds('SELECT paid FROM f WHERE ord = 5', '(10)', 'takes the last row');

SELECT fails(call, pattern, pattern) FROM (VALUES
    (facts('(1, 1, 1, 1)', $$on_absent => 'close'$$), '22023 on_absent cannot be "close" for facts%'),
    (state(:one, 9, $$on_absent => 'delete'$$), '22023 on_absent cannot be "delete" for a dimension%'),
    (facts('(1, 1, 1, 1)', $$scope => 'ord'$$), '22023 scope has no effect%'),
    (facts('(1, 1, 1, 1)', $$on_absent => 'delete'$$, NULL), '22023 on_absent needs a key%'),
    (facts('(1, 1, 1, 1)', $$deleted_when => 'true'$$, NULL), '22023 deleted_when needs a key%'),
    (facts('(1, 1, 1, 1)', $$deleted_when => 'paid'$$), '42804 argument of deleted_when must be type boolean%'),
    (facts('(1, 1, 1, 1)', $$newer => 'ord'$$), '22023 % cannot be in newer | Keys never change.'),
    (state(:one, 9, $$newer => 'name'$$), '42804 % is a string%'),
    (facts('(1, 1, 1, 1)', $$ignore_nulls => 'is_open'$$), '22023 % cannot be in ignore_nulls%'),
    (facts('(1, 1, 1, 1)', $$on_absent => 'delete', scope => ' '$$), '22023 scope is blank%'),
    (facts('(1, 1, 1, 1)', $$on_absent => 'delete', scope => 'is_open'$$), '22023 scope "is_open" is ambiguous%'),
    (facts('(1, 1, 1, 1)', $$on_absent => 'delete', scope => 'ord = 1) OR (true'$$), '42601 %'),
    (facts('(1, 1, 1, 1)', $$on_absent => 'delete', scope => 'odr = 1'$$), '42703 %odr%')
) AS cases (call, pattern);

CREATE ROLE regress_feeder;
GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA k TO regress_feeder;
GRANT USAGE ON ALL SEQUENCES IN SCHEMA k TO regress_feeder;
SET LOCAL ROLE regress_feeder;
SELECT fails(facts($$(1, 1, 'i', 5)$$, $$on_absent => 'delete', dry_run => true$$), '42501 %', 'deleting needs the right');
RESET ROLE;

SELECT gives($$load_fact('f', 'SELECT ord, line, item_sk, paid FROM f LIMIT 0', key => 'ord, line', on_absent => 'delete', allow_empty => true)$$,
             'deleted=5', 'allow_empty');
SELECT holds('SELECT sk FROM f', '(-1)', 'spares a surrogate below 1');

-- A key that holds a member with history means the member in deletes and scopes too.
CREATE TABLE visit (day date, sk int REFERENCES h, room int, PRIMARY KEY (day, sk, room)) PARTITION BY RANGE (day);
CREATE FUNCTION visits(rows text, options text, key text DEFAULT 'day, sk, room') RETURNS text LANGUAGE sql
RETURN format($$load_fact('visit', %L, key => %L, event_time => 'day', partitions => 'day', %s)$$,
              format($$SELECT 'a' AS id, date '2023-12-31' + n AS day, room FROM (VALUES %s) AS v (n, room)$$, rows), key, options);
SELECT run(visits('(1, 1), (2, 1), (4, 1), (4, 2)', $$deleted_when => 'false'$$));
SELECT gives(visits('(1, 1)', $$deleted_when => 'true'$$), 'staged=1 deleted=1', 'a delete finds the fact by its member');
SELECT gives(visits('(4, 1)', $$on_absent => 'delete', scope => 'sk'$$), 'staged=1 existing=1 deleted=2', 'a scope holds all versions');
SELECT holds('SELECT day, room FROM visit', '(2024-01-04,1)', 'in all partitions');
SELECT fails(visits('(4, 1)', $$on_absent => 'delete', scope => 'sk'$$, 'day, room'), '22023 column "sk" in scope names a version%', 'or is refused');

-- A row that others reference goes after they have been pointed elsewhere.
CREATE TABLE chain (sk serial PRIMARY KEY, id int UNIQUE, before_sk int REFERENCES chain);
INSERT INTO chain VALUES (1, 1, NULL), (2, 2, 1);
SELECT gives($$load_fact('chain', 'VALUES (2, 3), (3, NULL)', columns => '{"id": "column1"}', lookups => '{"before_sk": "column2"}',
                         key => 'id', overwrite => '*', on_absent => 'delete')$$,
             'staged=2 inserted=1 updated=1 deleted=1 keys=3..3', 'a fact table that references itself');

-- A default that converts a literal is a constant, so its column is kept.
CREATE DOMAIN credit_limit AS money CHECK (VALUE IS NOT NULL);
CREATE TABLE account (sk serial, id int, name text, credit credit_limit DEFAULT 0, since timestamptz(0) DEFAULT date '1900-01-01',
                      born date DEFAULT to_date('1900-01-01', 'YYYY-MM-DD'), loaded date DEFAULT now(),
                      valid_from date, valid_to date, UNIQUE (id, valid_from));
INSERT INTO account VALUES (DEFAULT, 1, 'old', 5, '2020-02-02', '1980-03-03', '2020-02-02', '2020-02-02', NULL);
SELECT run($$load_dimension('account', $q$SELECT 1 AS id, 'new' AS name$q$, track => 'name')$$);
SELECT holds($$SELECT credit::money = 5::money, since::date, born, loaded = current_date FROM account WHERE name = 'new'$$,
             '(t,2020-02-02,1980-03-03,t)', 'a converted literal is a constant, and a converted now() is not');

SELECT * FROM finish();
ROLLBACK;
