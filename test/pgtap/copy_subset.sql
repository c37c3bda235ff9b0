-- filter, whole and mask.
BEGIN;
SET client_min_messages = warning;
SELECT no_plan();
\ir ../fixtures/copy.sql

CREATE SCHEMA s;
CREATE EXTENSION citext SCHEMA s;
CREATE TABLE s.country (id int PRIMARY KEY, code s.citext UNIQUE);
CREATE TABLE s.staff (id int PRIMARY KEY, boss int REFERENCES s.staff, born int REFERENCES s.country,
                      lives s.citext REFERENCES s.country (code), email varchar(32), pay numeric(6, 1),
                      shout text GENERATED ALWAYS AS (upper(email)) STORED);
CREATE TABLE s.sale (id int, year int, staff int REFERENCES s.staff, PRIMARY KEY (id, year)) PARTITION BY LIST (year);
CREATE TABLE s.sale_1 PARTITION OF s.sale FOR VALUES IN (1);
CREATE TABLE s.sale_2 PARTITION OF s.sale FOR VALUES IN (2);
CREATE TABLE s.line (sale int, year int, FOREIGN KEY (sale, year) REFERENCES s.sale MATCH FULL);
CREATE TABLE s.note (id int, body text);
CREATE TABLE s.long_note (more text) INHERITS (s.note);
INSERT INTO s.country VALUES (1, 'no'), (2, 'fr'), (3, 'pt');
INSERT INTO s.staff VALUES (1, NULL, 1, 'FR', 'a@x', 1), (2, 1, 1, NULL, 'b@x', 2), (3, 2, 1, NULL, 'c@x', 3),
                           (4, 1, 3, NULL, 'd@x', 4);
INSERT INTO s.sale VALUES (1, 1, 1), (2, 1, 3), (1, 2, 4), (2, 2, NULL);
INSERT INTO s.line VALUES (1, 1), (2, 1), (2, 1), (1, 2), (NULL, NULL);
INSERT INTO s.note VALUES (1, 'secret'), (2, 'secret');
INSERT INTO s.long_note VALUES (1, 'secret', 'secret');

CREATE FUNCTION pg_temp.subset(arguments text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DROP SCHEMA IF EXISTS m CASCADE;
    RETURN pg_temp.copied(arguments || ', target_schema => ''m''');
END $$;

SELECT is(pg_temp.subset($$ 's.staff', filter => 'id = 3' $$), 'country 2+2, staff 3+2',
          'the chain of managers comes, and both keys of a parent are followed with their own equality');
SELECT is(pg_temp.subset($$ 's.staff', follow => 'descendants', filter => 'staff.id = 2 -- one' $$),
          'country 2+2, staff 3+1, sale 1, line 2', 'down once, then up, and never down again');
SELECT is(pg_temp.subset($$ 's.line', filter => 'year = 2' $$), 'country 3+3, staff 2+2, sale 1+1, line 1',
          'a row is known by its partition too');
SELECT is(pg_temp.subset($$ 's.line', filter => 'year = 2', dry_run => true $$),
          'country 3+3, staff 2+2, sale 1+1, line 1', 'a dry run counts the same');
SELECT is(pg_temp.subset($$ 's.staff', follow => 'none', filter => 'id = 2' $$), 'staff 2+1', 'follow none');
SELECT is(pg_temp.subset($$ 's.staff', filter => 'false', whole => 's.country, s.note' $$),
          'country 3, note 3, staff 0', 'whole adds tables');
SELECT is(pg_temp.subset($$ 's.staff, s.sale', filter => 'email IS NULL', whole => 's.sale' $$),
          'country 3+3, staff 4+4, sale 4', 'a whole table escapes the filter and pulls in its parents');
SELECT is(pg_temp.subset($$ 's.note', filter => 'note.id = 1' $$), 'note 2', 'inheritance children are filtered');
SELECT lives_ok($$ SELECT pg_temp.subset($a$ 's.line', filter => 'random() < 0.5' $a$) FROM generate_series(1, 5) $$,
                'a volatile filter leaves no orphan');

CREATE TABLE s.chain (id int PRIMARY KEY, up int);
INSERT INTO s.chain SELECT n, nullif(n - 1, 0) FROM generate_series(1, 20001) n;
ALTER TABLE s.chain ADD FOREIGN KEY (up) REFERENCES s.chain;
SET maintenance_work_mem = '1MB';
SELECT is(pg_temp.subset($$ 's.chain', filter => 'id = 20000' $$), 'chain 20000+19999', 'a long chain, in batches');

SELECT throws_ok(format($$ SELECT starload.copy_tables('s.note', 'x', %I => %L) $$, name, value), '42601', NULL, value)
FROM unnest(ARRAY['', 'true;', 'true; DROP TABLE s.note', 'true) OR (true', 'true UNION SELECT', 'true LIMIT 1',
                  'true /*', '1, 2', 'SELECT true']) AS bad,
     LATERAL (VALUES ('filter', bad),
                     ('mask', jsonb_build_object('s.note', jsonb_build_object('body', bad))::text)) AS v (name, value);
SELECT throws_ok($$ SELECT starload.copy_tables('s.note, s.line', 'x', filter => 'id = 1') $$, '42703');

SELECT is(pg_temp.subset($$ 's.staff, s.note', mask => '{"S.Staff": {"EMAIL": "left(md5(email), 4)", "pay": 0.25},
                                                         "note": {"body": "NULL"}, "long_note": {"more": null}}' $$),
          'country 3, note 3, staff 4', 'masks');
SELECT results_eq($$ SELECT email::text, pay, shout FROM m.staff WHERE id = 1 $$,
                  $$ SELECT left(md5('a@x'), 4), 0.3, upper(left(md5('a@x'), 4)) $$,
                  'are cast, and reach generated columns');
SELECT unalike(pg_temp.contents('m.note') || pg_temp.contents('m.long_note'), '%secret%', 'and inheritance children');
SELECT is(pg_temp.subset($$ 's.line', mask => '{"s.sale": {"year": "3 - year"}, "s.line": {"year": "3 - year"}}' $$),
          'country 3, staff 4, sale 4, line 5', 'a key can be masked on both sides');
SELECT is((SELECT array_agg(staff ORDER BY id) FROM m.sale_2), '{1,3}', 'and rows move to their new partition');

SELECT throws_ok(format($$ SELECT starload.copy_tables('s.sale', 'x', mask => %L) $$, mask), state, NULL, mask)
FROM (VALUES ('{"s.staff": {"born": "born + 10"}}', '23503'),
             ('{"s.country": {"code": "''x''"}}', '23505'),
             ('{"s.staff": {"email": "repeat(email, 20)"}}', '22001'),
             ('{"s.staff": {"pay": "generate_series(1, 2)"}}', '0A000'),
             ('{"s.staff": {"pay": "max(pay)"}}', '42803'),
             ('{"s.staff": {"shout": "NULL"}}', '428C9'),
             ('{"s.staff": {"mail": "NULL"}}', '42703'),
             ('{"s.staff": {"email": "NULL", "EMAIL": "email"}}', '42701'),
             ('{"s.note": {"body": "NULL"}}', '42P01'),
             ('{"s.sale_1": {"staff": "NULL"}}', '42809'),
             ('{"s.staff": {"email": []}}', '22023'), ('{"s.staff": "NULL"}', '22023'),
             ('[]', '22023'), ('1', '22023')) AS v (mask, state);

SELECT * FROM finish();
ROLLBACK;
