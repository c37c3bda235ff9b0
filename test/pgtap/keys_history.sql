-- Type 2 history, from states and from change logs.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE TABLE customer (
    sk serial PRIMARY KEY, id text NOT NULL, city text, name text,
    valid_from date NOT NULL, valid_to date, is_current boolean NOT NULL, UNIQUE (id, valid_from)
);
CREATE UNIQUE INDEX ON customer (id) WHERE is_current;

CREATE FUNCTION state(as_of date, members text, options text DEFAULT '') RETURNS text LANGUAGE sql
RETURN format($$load_dimension('customer', %L, track => 'city', overwrite => 'name', as_of => %L %s)$$,
              format('SELECT * FROM (VALUES %s) v (id, city, name)', members), as_of, options);

SELECT gives(state('1999-01-01', $$('A', 'Oslo', 'Ann'), ('B', 'Rome', 'Bo')$$), 'staged=2 inserted=2 keys=1..2', 'the key is inferred without the validity columns');
SELECT gives(state('1999-02-01', $$('A', 'Bern', 'Ann'), ('B', 'Rome', 'Bo')$$, ', dry_run => true'), 'staged=2 versioned=1 existing=1 keys=3..3', 'a dry run');
SELECT gives(state('1999-02-01', $$('A', 'Bern', 'Ann'), ('B', 'Rome', 'Bo')$$), 'staged=2 versioned=1 existing=1 keys=3..3', 'a tracked change starts a version');
SELECT gives(state('1999-02-01', $$('A', 'Bonn', 'Ann')$$), 'staged=1 updated=1', 'or corrects the one that starts then');
SELECT gives(state('2001-03-01', $$('A', 'Bonn', 'Anna')$$), 'staged=1 updated=1', 'an overwritten change starts none');
SELECT holds('TABLE customer ORDER BY sk', '(1,A,Oslo,Anna,1999-01-01,1999-02-01,f) (2,B,Rome,Bo,1999-01-01,,t) (3,A,Bonn,Anna,1999-02-01,,t)',
    'and reaches every version');
SELECT fails(state('1999-01-15', $$('A', 'Bonn', 'Anna')$$),
    '22023 as_of is before the newest version of (id)=(A) in k.customer | as_of is 1999-01-15, and a version % at 1999-02-01. | %changed_at.', 'an old as_of');

SELECT gives(state('2001-04-01', $$('A', 'Bonn', 'Anna')$$, $$, on_absent => 'CLOSE'$$), 'staged=1 existing=1 closed=1', 'an absent member is closed');
SELECT gives(state('2001-05-01', $$('A', 'Bonn', 'Anna')$$, $$, on_absent => 'close'$$), 'staged=1 existing=1', 'once');
SELECT fails(state('2001-03-15', $$('B', 'Rome', 'Bo')$$), '22023 %a version ends at 2001-04-01%', 'it cannot return before it left');
SELECT gives(state('2001-06-01', $$('B', 'Rome', 'Bo')$$), 'staged=1 versioned=1 keys=4..4', 'it returns as a new version');
SELECT holds('SELECT sk, valid_from, valid_to, is_current FROM customer WHERE sk IN (2, 4) ORDER BY sk',
    '(2,1999-01-01,2001-04-01,f) (4,2001-06-01,,t)', 'after a gap');
SELECT fails(state('2001-06-01', '(NULL, NULL, NULL)', $$, on_absent => 'close'$$), 'P0002 %every member of k.customer would be closed%allow_empty%', 'an empty source');
SELECT gives(state('2001-06-01', '(NULL, NULL, NULL)', $$, on_absent => 'close', allow_empty => true$$), 'staged=1 skipped=1 closed=2', 'allow_empty');
SELECT gives(state('2001-06-01', $$('B', 'Rome', 'Bo')$$), 'staged=1 updated=1', 'a version closed as it began is opened again');
SELECT holds('SELECT sk FROM customer WHERE is_current AND valid_to IS NULL', '(4)', 'under its key');

SELECT fails(format($$load_dimension('customer', 'SELECT id, city, valid_from AS at FROM customer', %s)$$, arguments), pattern, arguments)
FROM (VALUES
    ($$track => 'city', overwrite => 'city'$$, '22023 %both overwrite and track%'),
    ($$track => '*', overwrite => '*'$$, '22023 %'),
    ($$track => 'id'$$, '22023 %Keys never change.'),
    ($$track => 'city', key => ''$$, '22023 cannot keep the history%'),
    ($$track => 'city', validity => 'valid_from'$$, '22023 validity must name two%'),
    ($$track => 'city', validity => 'valid_from, until'$$, '42703 %"until"%'),
    ($$track => 'city', validity => 'valid_from, name'$$, '42804 %cannot bound versions%'),
    ($$track => 'city', as_of => 'infinity'$$, '22023 as_of is not before the open end%'),
    ($$changed_at => 'when'$$, '42703 %"when"%')
) AS cases (arguments, pattern);

-- Change logs
TRUNCATE customer RESTART IDENTITY;
CREATE FUNCTION changes(changes text, options text DEFAULT '') RETURNS text LANGUAGE sql
RETURN format($$load_dimension('customer', %L, changed_at => 'at', overwrite => 'name' %s)$$,
              format('SELECT * FROM (VALUES %s) v (id, at, city, name)', changes), options);
\set three '$$(''A'', ''2020-05-01'', ''Rome'', ''n5''), (''A'', ''2020-02-01'', ''Oslo'', ''n2''), (''A'', ''2020-03-01'', ''Oslo'', ''n3'')$$'

SELECT gives(changes(:three), 'staged=3 inserted=1 versioned=2 keys=1..3', 'three changes to a key are three versions');
SELECT gives(changes(:three), 'staged=3 existing=3', 'a replay changes nothing');
SELECT gives(changes($$('A', '2020-04-01', 'Bern', 'n4'), ('A', '2020-01-01', 'Kiel', 'n1')$$), 'staged=2 versioned=2 keys=4..5', 'old changes arrive late');
SELECT gives(changes($$('A', '2020-03-01', 'Bonn', 'n3')$$), 'staged=1 updated=1', 'a change at a known time corrects its version');
SELECT holds('TABLE customer ORDER BY valid_from',
    '(5,A,Kiel,n5,2020-01-01,2020-02-01,f) (2,A,Oslo,n5,2020-02-01,2020-03-01,f) (3,A,Bonn,n5,2020-03-01,2020-04-01,f) '
    '(4,A,Bern,n5,2020-04-01,2020-05-01,f) (1,A,Rome,n5,2020-05-01,,t)', 'no gap, no overlap, the same surrogates and the newest name');
CREATE VIEW one_day AS
SELECT 'B' AS id, at::date, at AS moment, city, 'b' AS name FROM (VALUES (timestamp '2020-01-01 15:00', 'Late'), ('2020-01-01 9:00', 'Early')) AS v (at, city);
SELECT fails($$load_dimension('customer', 'one_day', changed_at => 'at')$$, '21000 business key (id)=(B) has conflicting rows%', 'two changes on one date conflict');
SELECT gives($$load_dimension('customer', 'one_day', changed_at => 'at', order_by => 'moment')$$, 'staged=2 inserted=1 duplicates=1 keys=6..6', 'order_by sees their times of day');
SELECT holds('SELECT city FROM customer WHERE sk = 6', '(Late)', 'and takes the later');
SELECT fails(changes($$('C', NULL, 'x', 'x')$$), '23502 changed_at is null in row 1%', 'a change without a time');
SELECT fails(changes($$('C', 'infinity', 'x', 'x')$$), '22008 changed_at is infinity in row 1%', 'or at the open end');

-- The forms of the validity columns
CREATE DOMAIN some_date AS date NOT NULL;
CREATE FUNCTION versions_in(columns text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS t;
    EXECUTE format('CREATE TABLE t (sk serial, id int, v int, %s)', columns);
    PERFORM load_dimension('t', 'SELECT 1 AS id, 1 AS v', 'id', track => '*', validity => 'a, z', as_of => '2020-01-01 10:00');
    PERFORM load_dimension('t', 'SELECT 1 AS id, 2 AS v', 'id', track => '*', validity => 'a, z', as_of => '2020-01-02 10:00');
    RETURN replace(rows_of('TABLE t ORDER BY sk'), '"', '');
END
$$;
SELECT is(versions_in(columns), expected, columns)
FROM (VALUES
    ('a timestamptz, z timestamptz', '(1,1,1,2020-01-01 10:00:00+00,2020-01-02 10:00:00+00) (2,1,2,2020-01-02 10:00:00+00,)'),
    ('a timestamp, z timestamp NOT NULL', '(1,1,1,2020-01-01 10:00:00,2020-01-02 10:00:00) (2,1,2,2020-01-02 10:00:00,infinity)'),
    ($$a date, z date DEFAULT '2999-12-31', is_current char(1)$$, '(1,1,1,2020-01-01,2020-01-02,N) (2,1,2,2020-01-02,2999-12-31,Y)'),
    ('a some_date, z some_date, is_current smallint', '(1,1,1,2020-01-01,2020-01-02,0) (2,1,2,2020-01-02,infinity,1)'),
    ('a date, z date, is_current boolean GENERATED ALWAYS AS (z IS NULL) STORED', '(1,1,1,2020-01-01,2020-01-02,f) (2,1,2,2020-01-02,,t)')
) AS cases (columns, expected);

CREATE TABLE by_hand (sk int, id int, v int, valid_from date, valid_to date);
INSERT INTO by_hand VALUES (1, 1, 1, NULL, '9999-12-31'), (2, 2, 1, '2000-01-01', NULL), (3, 2, 1, '2001-01-01', NULL);
SELECT gives($$load_dimension('by_hand', 'SELECT 1 AS id, 2 AS v', 'id', track => 'v')$$, 'staged=1 versioned=1 keys=4..4', 'the year 9999 is an open end');
SELECT fails($$load_dimension('by_hand', 'SELECT 2 AS id, 2 AS v', 'id', track => 'v')$$, '21000 k.by_hand has two open versions of (id)=(2)%', 'a broken history');

SELECT gives($$load_dimension('by_hand', $q$SELECT 3 AS id, '2030-01-01' AS valid_to$q$, 'id')$$, 'staged=1 inserted=1 keys=5..5', 'a load that makes no versions');
SELECT holds('SELECT valid_from, valid_to FROM by_hand WHERE id = 3', '(,2030-01-01)', 'keeps the times that it is given');

-- A closed version moves to another partition
CREATE TABLE split (sk serial, id int, v int, valid_from date, valid_to date, is_current boolean) PARTITION BY LIST (is_current);
CREATE TABLE split_now PARTITION OF split FOR VALUES IN (true);
CREATE TABLE split_then PARTITION OF split FOR VALUES IN (false);
SELECT gives($$load_dimension('split', 'SELECT n AS id, 0 AS v FROM generate_series(1, 30) n', 'id', track => 'v', as_of => '2020-01-01')$$,
    'staged=30 inserted=30 keys=1..30', 'a partitioned history');
SELECT gives($$load_dimension('split', 'SELECT n AS id, n % 2 AS v FROM generate_series(1, 30) n', 'id', track => 'v', as_of => '2020-01-02')$$,
    'staged=30 versioned=15 existing=15 keys=31..45', 'gets new versions');
SELECT holds('SELECT count(*), sum(id) FROM split_then', '(15,225)', 'and the old ones move');

-- Inferred members
TRUNCATE customer RESTART IDENTITY;
ALTER TABLE customer ADD is_inferred boolean NOT NULL DEFAULT false;
CREATE TABLE sale (sk int REFERENCES customer);
SELECT gives($$load_fact('sale', $q$SELECT unnest('{A,B}'::text[]) AS id, date '2020-01-05' AS at$q$, event_time => 'at', on_missing => 'infer')$$,
    'staged=2 inserted=2 missing={"sk": 2}', 'facts infer members');
SELECT holds('TABLE customer ORDER BY sk', '(1,A,,,-infinity,,t,t) (2,B,,,-infinity,,t,t)', 'that hold at any time');
SELECT gives(state('2020-02-01', $$('B', 'Rome', 'Bo')$$, $$, on_absent => 'close'$$), 'staged=1 updated=1', 'a state completes one and does not close the other');
SELECT gives(changes(:three), 'staged=3 updated=1 versioned=2 keys=3..4', 'a change log completes it with its newest change');
SELECT holds('TABLE customer ORDER BY sk LIMIT 2', '(1,A,Rome,n5,2020-05-01,,t,f) (2,B,Rome,Bo,2020-02-01,,t,f)', 'in place');

SELECT * FROM finish();
ROLLBACK;
