-- One tenant's rows: the nearest key, a filter for each table, exclude and links.
BEGIN;
SET client_min_messages = warning;
SELECT no_plan();
\ir ../fixtures/copy.sql

CREATE SCHEMA s;
SELECT set_config('search_path', 's, ' || current_setting('search_path'), true) IS NULL AS unused \gset
CREATE TABLE s.org (id int PRIMARY KEY);
CREATE TABLE s.usr (id int PRIMARY KEY, org_id int NOT NULL REFERENCES org, invited_by int REFERENCES usr);
CREATE TABLE s.invoice (id int PRIMARY KEY, org_id int REFERENCES org, created_by int REFERENCES usr);
CREATE TABLE s.login (id int PRIMARY KEY);
CREATE TABLE s.seat (org_id int REFERENCES org, login_id int NOT NULL REFERENCES login);
CREATE TABLE s.secret (login_id int REFERENCES login);
CREATE TABLE s.file (kind text, "Record (id)" varchar);
INSERT INTO org VALUES (1), (2);
INSERT INTO usr VALUES (1, 1, NULL), (2, 2, 1), (3, 2, 2);
INSERT INTO invoice VALUES (1, 1, 1), (2, 2, 1), (3, NULL, 1), (4, NULL, 2), (5, 2, 3);
INSERT INTO login VALUES (1), (2);
INSERT INTO seat VALUES (1, 1), (2, 2);
INSERT INTO secret VALUES (1), (1), (2);
INSERT INTO file VALUES ('Org', '1'), ('Org', '2'), ('Page', '1'), ('Page', 'home');

CREATE FUNCTION pg_temp.subset(arguments text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DROP SCHEMA IF EXISTS m CASCADE;
    RETURN pg_temp.copied(arguments || ', target_schema => ''m''');
END $$;

SELECT is(pg_temp.subset($$ 'org', follow => 'children', filter => 'id = 1' $$),
          'login 1+1, org 1, seat 1, usr 1, invoice 2', 'another tenant''s rows stay out');
SELECT results_eq('SELECT id FROM m.invoice ORDER BY 1', ARRAY[1, 3], 'a farther key counts where the nearer is null');
SELECT is(pg_temp.subset($$ 'org', follow => 'descendants', filter => 'id = 1', exclude => 'seat' $$),
          'org 2+1, usr 3, invoice 5', 'descendants take every row, and no walk passes an excluded table');
SELECT is(pg_temp.subset($$ 'org', follow => 'children', filter => 'id = 1', exclude => 'usr', links => '[
              {"from": "Secret (Login_Id)", "down": true},
              {"from": "file(\"Record (id)\")", "to": "org", "where": "file.kind = ''Org'' -- polymorphic"}]' $$),
          'login 1+1, org 1, file 1, invoice 1, seat 1, secret 2', 'down, and a key that is kept as text');
SELECT is_empty($$ SELECT FROM pg_constraint WHERE conrelid = 'm.file'::regclass $$, 'a link makes no constraint');

SELECT is(pg_temp.subset($$ 'org, file', follow => 'children',
                            filter => ' {"org": "id = 1", "s.file": "kind = ''Page''", "invoice": "id > 1"}' $$),
          'file 2, login 1+1, org 1, seat 1, usr 1, invoice 1', 'a condition on a table that is not named narrows it');
SELECT is(pg_temp.detail($$ 's.*', 'x', 'children', filter => '{"org": "id = 1"}' $$),
          'The filter has no condition for, and no key is followed to: s.file, s.secret.',
          'named tables without a rule are listed');
SELECT throws_ok(format($$ SELECT starload.copy_tables('usr', 'x', filter => %L, whole => 'login') $$, filter),
                 state, NULL, filter)
FROM (VALUES ('{"usr": "true", "usr": "false"}', '22030'), ('{"usr": "true", "s.usr": "false"}', '42P07'),
             ('{"usr": null}', '22023'), ('{"seat": "true"}', '42P01'), ('{}', '22023'),
             ('{"usr": "true", "org": "id = 1"}', '22023'), ('{"usr": "true", "login": "true"}', '22023'),
             ('{"usr": "true) OR (true"}', '42601')) AS v (filter, state);

-- Cut keys
SELECT is(pg_temp.subset($$ 'usr', filter => 'id > 1', links => '[{"from": "usr(invited_by)", "to": null}]' $$),
          'org 1+1, usr 2', 'a cut key is not followed');
SELECT results_eq('SELECT invited_by FROM m.usr ORDER BY id', ARRAY[NULL, 2], 'and stays where its parent came');
SELECT is(pg_temp.subset($$ 'invoice', links => '[{"from": "invoice(created_by)", "to": null}]' $$),
          'org 2, invoice 5', 'it brings no table');
SELECT is((SELECT count(created_by) FROM m.invoice), 0::int8, 'and is then NULL in every row');
SELECT throws_ok(format($$ SELECT starload.copy_tables(%s, dry_run => true,
                           links => '[{"from": "seat(login_id)", "to": null}]') $$, arguments), '23502', NULL, arguments)
FROM unnest(ARRAY[$$ 'seat', 'x' $$, $$ 'seat, login', 'x', filter => '{"seat": true, "login": "id = 1"}' $$]) AS arguments;

CREATE DOMAIN s.number AS int;
CREATE TABLE s.task (org_id int REFERENCES org, id int, after s.number, UNIQUE (org_id, id),
                     FOREIGN KEY (org_id, after) REFERENCES task (org_id, id));
INSERT INTO task VALUES (1, 1, NULL), (1, 2, 1), (1, 3, 2);
SELECT is(pg_temp.subset($$ 'task', filter => 'id > 1', links => '[{"from": "task(after, org_id)", "to": null}]' $$),
          'org 1+1, task 2', 'a cut key of two columns');
SELECT is((SELECT string_agg(t::text, ' ' ORDER BY id) FROM m.task AS t), '(1,2,) (1,3,2)',
          'keeps the column that another key has');

SELECT throws_ok(format($$ SELECT starload.copy_tables('file', 'x', filter => 'true', links => %L) $$, links),
                 state, NULL, links)
FROM (VALUES ('{}', '22023'), ('[1]', '22023'), ('[{"to": "org"}]', '22023'), ('[{"from": "usr(id)"}]', '22023'),
             ('[{"from": "usr", "to": "org"}]', '22023'), ('[{"from": "usr(id", "to": "org"}]', '22023'),
             ('[{"from": "usr(id)", "to": "org", "up": true}]', '22023'),
             ('[{"from": "usr(org_id)", "to": null, "down": true}]', '22023'),
             ('[{"from": "usr(org_id)", "to": null}, {"from": "usr(org_id)", "down": true}]', '22023'),
             ('[{"from": "usr(org_id)", "down": true, "where": "true"}]', '22023'),
             ('[{"from": "usr(id)", "to": null}]', '42704'), ('[{"from": "usr(nope)", "to": "org"}]', '42703'),
             ('[{"from": "usr(id)", "to": "nope"}]', '42P01'), ('[{"from": "usr(id)", "to": "file"}]', '42830'),
             ('[{"from": "file(kind)", "to": "org", "where": "true) OR (true"}]', '42601')) AS v (links, state);

-- Keys of single partitions and of inheritance trees
CREATE TABLE s.pay (month int, login_id int) PARTITION BY LIST (month);
CREATE TABLE s.pay_1 PARTITION OF pay (FOREIGN KEY (login_id) REFERENCES login) FOR VALUES IN (1);
CREATE TABLE s.pay_2 (login_id int, month int);
ALTER TABLE pay ATTACH PARTITION pay_2 FOR VALUES IN (2);
INSERT INTO pay VALUES (1, 1), (1, 2), (2, 1), (2, 2);
CREATE TABLE s.visit (login_id int REFERENCES login);
CREATE TABLE s.old_visit () INHERITS (visit);
INSERT INTO old_visit VALUES (1), (2);
CREATE TABLE s.tag (kind text, id int) PARTITION BY LIST (kind);
CREATE TABLE s.login_tag PARTITION OF tag (FOREIGN KEY (id) REFERENCES login) FOR VALUES IN ('login');
CREATE TABLE s.org_tag PARTITION OF tag (FOREIGN KEY (id) REFERENCES org) FOR VALUES IN ('org');
INSERT INTO tag VALUES ('login', 1), ('login', 2), ('org', 1);
SELECT is(pg_temp.subset($$ 'login', follow => 'children', filter => 'id = 1', exclude => 'seat, secret' $$),
          'login 1, org 0, pay 2, tag 1, visit 1', 'a key counts for its whole tree, unless the tree''s keys disagree');

CREATE SCHEMA off_path;
CREATE EXTENSION citext SCHEMA off_path;
CREATE DOMAIN s.email AS off_path.citext;
CREATE TABLE s.person (email email PRIMARY KEY);
CREATE TABLE s.letter (email off_path.citext);
INSERT INTO person VALUES ('Ann'), ('Bo');
INSERT INTO letter VALUES ('ANN');
SELECT is(pg_temp.subset($$ 'letter', filter => 'true', links => '[{"from": "letter(email)", "to": "person"}]' $$),
          'person 1+1, letter 1', 'a link compares by its type, whose schema need not be on the search_path');

SELECT * FROM finish();
ROLLBACK;
