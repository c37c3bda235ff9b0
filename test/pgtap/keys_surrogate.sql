-- Which column is the surrogate, which keys it gets, and reserve_keys.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE VIEW two AS SELECT unnest('{a,b}'::text[]) AS id;
CREATE FUNCTION keys_in(definition text, setup text DEFAULT '', surrogate text DEFAULT NULL) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS t;
    EXECUTE format('CREATE TABLE t (%s); %s', definition, setup);
    RETURN (SELECT first_key || '..' || last_key FROM load_dimension('t', 'two', 'id', surrogate));
END
$$;
CREATE TABLE parent (sk int PRIMARY KEY);
CREATE SEQUENCE shared START 70;
CREATE DOMAIN small_key AS int NOT NULL CHECK (VALUE < 10);

SELECT is(keys_in('n int, id text, sk bigserial'), '1..2', 'a serial column, wherever it is');
SELECT holds('TABLE t', '(,a,1) (,b,2)', 'comes before the first column');
SELECT is(keys_in('sk serial, id text, other int', surrogate => 'other'), '1..2', 'a named column');
SELECT holds('TABLE t', '(1,a,1) (2,b,2)', 'leaves a serial one to its default');
SELECT is(keys_in('gone text, sk smallint, id text', 'ALTER TABLE t DROP gone'), '1..2', 'the first column that is not dropped');
SELECT is(keys_in('id text', surrogate => ''), NULL, 'no surrogate at all');
SELECT is(keys_in('id text, sk numeric(5)', 'INSERT INTO t (sk) VALUES (41)', 'sk'), '42..43', 'a numeric column');
SELECT is(keys_in($$id text, sk int DEFAULT nextval('shared')::int$$), '70..71', 'a sequence behind a cast');
SELECT fails($$keys_in('id text, n int')$$, '22023 cannot tell which column of k.t is the surrogate key%', 'a first column that is no integer');
SELECT fails($$keys_in('p int REFERENCES parent, id text')$$, '22023 cannot tell%', 'or is a foreign key');
SELECT fails($$keys_in('id int')$$, '22023 cannot tell%', 'or is staged');
SELECT fails($$keys_in('a serial, b serial, id text')$$, '42702 %Both "a" and "b"%', 'two sequences');
SELECT fails($$keys_in('sk int, id text', surrogate => 'id')$$, '42804 column "id" of k.t cannot be a surrogate key%', 'a text column');
SELECT fails($$keys_in('sk int, id text', surrogate => 'nope')$$, '42703 %"nope"%', 'an unknown column');

SELECT is(keys_in('sk int, id text', 'INSERT INTO t VALUES (-1)'), '1..2', 'keys start at 1 at least');
SELECT is(keys_in('sk int, id text', 'INSERT INTO t VALUES (3), (8), (NULL), (50); DELETE FROM t WHERE sk = 50; CREATE INDEX ON t ' || index),
    '9..10', 'the maximum, with an index on ' || index)
FROM unnest(ARRAY['(sk)', '(sk DESC)', '(sk NULLS FIRST)', '(sk) WHERE sk < 5', '(id, sk)', '((-sk))', 'USING hash (sk)']) AS index;
SELECT is(keys_in('sk serial, id text', 'INSERT INTO t VALUES (500)'), '501..502', 'after a maximum that is ahead of the sequence');
SELECT is(nextval('t_sk_seq'), 503::bigint, 'and the sequence follows');
SELECT is(keys_in('sk int GENERATED ALWAYS AS IDENTITY (START 100 INCREMENT 10), id text'), '100..101', 'at the sequence''s next value, consecutively');
SELECT is(keys_in('sk int GENERATED ALWAYS AS IDENTITY (CACHE 20) PRIMARY KEY, id text', 'INSERT INTO t DEFAULT VALUES'), '21..22', 'after cached values');
SELECT lives_ok('INSERT INTO t (id) SELECT generate_series(1, 50)', 'a plain INSERT after a load does not collide');
SELECT fails($$keys_in('sk int GENERATED ALWAYS AS IDENTITY (INCREMENT -1), id text')$$, '0A000 sequence k.t_sk_seq counts down%', 'a descending sequence');

SELECT is(keys_in('sk smallint, id text', 'INSERT INTO t VALUES (32765)'), '32766..32767', 'up to the last key');
SELECT fails($$keys_in('sk smallint, id text', 'INSERT INTO t VALUES (32766)')$$,
    '2200H column "sk" of k.t would run out of keys | 2 keys are needed, starting at 32767, and the limit is 32767. | %bigint.', 'and no further');
SELECT is(keys_in('sk bigserial, id text', 'INSERT INTO t VALUES (9223372036854775805)'), '9223372036854775806..9223372036854775807', 'the end of bigint');
SELECT fails($$reserve_keys('t', 1)$$, '2200H %', 'does not wrap');
SELECT fails($$keys_in('sk numeric(2), id text', 'INSERT INTO t VALUES (98)', 'sk')$$, '2200H %limit is 99%', 'the limit of a numeric');
SELECT fails($$keys_in('sk int GENERATED ALWAYS AS IDENTITY (START 5 MAXVALUE 5 CYCLE), id text')$$, '2200H %MAXVALUE of sequence k.t_sk_seq.', 'the limit of a sequence');
SELECT fails($$keys_in('sk small_key, id text', 'INSERT INTO t VALUES (8)')$$, '23514 %small_key%', 'the check of a domain');

-- Supplied surrogates
CREATE TABLE day (day_sk int PRIMARY KEY, label text);
CREATE VIEW days (day_sk, label) AS VALUES (20090327, 'Fri'), (20090326, 'Thu');
SELECT gives($$load_dimension('day', 'days', surrogate => 'day_sk')$$, 'staged=2 inserted=2 keys=20090326..20090327', 'a supplied surrogate is kept');
SELECT gives($$load_dimension('day', 'days', surrogate => 'day_sk')$$, 'staged=2 existing=2', 'and is the key if there is no other');
CREATE TABLE month (month_sk int, first_day date UNIQUE, label text UNIQUE);
SELECT gives($$load_dimension('month', 'SELECT day_sk / 100 AS month_sk FROM days', surrogate => 'month_sk')$$,
    'staged=2 inserted=1 duplicates=1 keys=200903..200903', 'or if there are several');
SELECT fails($$load_dimension('day', 'SELECT day_sk AS "day_sk#", label FROM days', 'label')$$, '42703 %"day_sk#"%"day_sk"%', 'a misspelt one is not replaced');
CREATE TABLE item (sk int GENERATED ALWAYS AS IDENTITY, id text UNIQUE);
SELECT gives($$load_dimension('item', $q$SELECT 50 AS sk, 'a' AS id$q$)$$, 'staged=1 inserted=1 keys=50..50', 'also in an identity column');
SELECT fails($$load_dimension('item', 'SELECT 70 AS "sk#", 1 AS id')$$, '42703 %"sk#"%"sk"%', 'where it must be spelt right too');
SELECT is(nextval('item_sk_seq'), 51::bigint, 'the sequence passes it');
SELECT gives($$load_dimension('item', $q$SELECT * FROM (VALUES (NULL, 'b'), (60, 'c'), (99, 'a')) v (sk, id)$q$, overwrite => '*')$$,
    'staged=3 inserted=2 existing=1 keys=60..61', 'a null is numbered after the supplied keys');
SELECT holds('TABLE item ORDER BY id', '(50,a) (61,b) (60,c)', 'and a surrogate never changes');

-- Facts
CREATE TABLE fact (n int, id text);
SELECT gives($$load_fact('fact', 'two')$$, 'staged=2 inserted=2', 'load_fact never guesses a surrogate');
SELECT gives($$load_fact('fact', 'two', surrogate => 'n')$$, 'staged=2 inserted=2 keys=1..2', 'but takes a named one');

-- Periods
CREATE TABLE report (sk int PRIMARY KEY, quarter int, id text);
SELECT fails($$refresh_period('{"report": "two"}', 'quarter')$$, '23502 nothing fills column "sk" of k.report,%"surrogate"%', 'refresh_period asks for a surrogate without a sequence');

-- Partitions
CREATE TABLE whole (id text, sk int GENERATED BY DEFAULT AS IDENTITY) PARTITION BY LIST (id);
CREATE TABLE part_ab PARTITION OF whole FOR VALUES IN ('a', 'b');
CREATE TABLE part_rest PARTITION OF whole DEFAULT;
INSERT INTO whole VALUES ('z');
SELECT gives($$load_fact('part_ab', 'two')$$, 'staged=2 inserted=2 keys=2..3', 'a partition draws on its root''s identity');
CREATE TABLE plain_whole (sk int, id text) PARTITION BY LIST (id);
CREATE INDEX ON plain_whole (sk);
CREATE TABLE plain_ab PARTITION OF plain_whole FOR VALUES IN ('a', 'b');
CREATE TABLE plain_rest PARTITION OF plain_whole DEFAULT;
INSERT INTO plain_whole VALUES (7, 'z');
SELECT gives($$load_dimension('plain_ab', 'two', 'id')$$, 'staged=2 inserted=2 keys=8..9', 'or follows its siblings'' keys');

-- reserve_keys
CREATE TABLE line (sk int GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, id text);
INSERT INTO line VALUES (10);
SELECT gives($$reserve_keys('line', 5)$$, 'keys=11..15', 'a block starts after the maximum');
SELECT fails($$reserve_keys('line', 5) AS b, int4div(1, (b.first_key * 0)::int)$$, '22012 %', 'a subtransaction takes a block and fails');
SELECT gives($$reserve_keys('line', 1, 'SK')$$, 'keys=21..21', 'the block does not roll back');
SELECT gives($$load_dimension('line', 'two', 'id')$$, 'staged=2 inserted=2 keys=22..23', 'a load keeps clear of reserved keys');
SELECT gives($$load_dimension('line', 'SELECT 11 AS sk, 1 AS id', 'id')$$, 'staged=1 inserted=1 keys=11..11', 'a reserved key is used later');
SELECT fails($$reserve_keys('line', 2147483647)$$, '2200H %', 'a block past the limit');
SELECT is(nextval('line_sk_seq'), 24::bigint, 'and neither moves the sequence');
SELECT fails($$reserve_keys('line', 9223372036854775807)$$, '2200H %', 'the largest count');
SELECT fails($$reserve_keys('line', 0)$$, '22023 count must be at least 1, not 0', 'no keys');
SELECT fails($$reserve_keys('line', NULL)$$, '22004 argument "count" must not be null', 'a null count');
SELECT fails($$reserve_keys('fact', 1, 'n')$$, '55000 k.fact has no surrogate key with a sequence%', 'it needs a sequence');
SELECT fails($$reserve_keys('line_pkey', 1)$$, '42809 %', 'an index');
SELECT fails($$reserve_keys(0, 1)$$, '42P01 %', 'no table');

-- The maximum is found wherever it lies in an index that has the surrogate second.
SELECT is(keys_in('sk int, id text, g text', format($$
              INSERT INTO t SELECT n, NULL, n %% %s FROM generate_series(1, 9000) n;
              INSERT INTO t VALUES (20000, NULL, %2$L), (NULL, NULL, %2$L), (30000, NULL, '3');
              CREATE INDEX ON t (%s); DELETE FROM t WHERE sk = 30000$$, groups, holder, index), 'sk'),
          '20001..20002', format('%s groups, the maximum in %L, by %s', groups, holder, index))
FROM unnest('{5, 4000}'::int[]) AS groups, unnest(ARRAY['0', '3', 'z', NULL]) AS holder,
     unnest(ARRAY['g, sk', 'g DESC, sk', 'g, sk DESC', 'g text_pattern_ops, sk']) AS index;
SELECT is(keys_in('sk numeric, id text', 'INSERT INTO t VALUES (41)', 'sk'), '42..43', 'a small numeric column');

SET LOCAL transaction_read_only = on;
SELECT fails($$reserve_keys('line', 1)$$, '25006 %', 'a read-only transaction reserves nothing');
SELECT fails($$load_fact('line', 'two')$$, '25006 %', 'and loads nothing');
SELECT gives($$load_fact('line', 'two', dry_run => true)$$, 'staged=2 inserted=2 keys=25..26', 'but may make a dry run');

SELECT * FROM finish();
ROLLBACK;
