-- Masks that are remembered, passed on through keys, or required.
BEGIN;
SET client_min_messages = warning;
\ir ../fixtures/copy.sql
SELECT no_plan();

CREATE SCHEMA s;
CREATE TABLE s.usr (id int PRIMARY KEY, email text, "Full Name" text);
CREATE TABLE s.post (id int, usr int REFERENCES s.usr, email text);
COMMENT ON COLUMN s.usr.email IS 'Where to write';
INSERT INTO s.usr VALUES (1, 'ann@example.com', 'Ann');
INSERT INTO s.post VALUES (1, 1, 'reply@example.com');

-- A copy remembers its masks.
SELECT is(pg_temp.copied($$ 's.post', 'm', mask => '{"usr": {"email": "md5(''pepper'' || email)"}}' $$), 'usr 1, post 1');
SELECT is(col_description('m.usr'::regclass, 2),
          E'Where to write\nThis column is masked by pg_starload. Not masked: "id", "Full Name".',
          'the comment says so, without the salt');
SELECT is(pg_temp.detail(format($$ 's.post', 'm', if_exists => %L, dry_run => %L $$, mode, dry_run)),
          'These columns are not in mask: s.usr.email (masked before).', mode || ' refuses to forget a mask')
FROM unnest(ARRAY['reload', 'replace']) AS mode, unnest(ARRAY[true, false]) AS dry_run;
SELECT is(pg_temp.copied($$ 's.post', 'm', 'none', 'reload' $$), 'post 1', 'the child can be reloaded alone');

SELECT is(pg_temp.copied($$ 'm.usr', 'again' $$), 'usr 1');
SELECT is(pg_temp.differences($$ 'm.usr', 'again', if_exists => 'reload' $$), '{}', 'a masked source needs no mask');
SELECT throws_like($$ SELECT starload.copy_tables('s.usr', 'again', if_exists => 'reload') $$, '%real values%');

ALTER TABLE s.usr ADD ssn text DEFAULT '078';
ALTER TABLE m.usr ADD ssn text;
SELECT is(pg_temp.detail(format($$ 's.post', 'm', if_exists => %L, mask => '{"usr": {"email": null}}' $$, mode)),
          'These columns are not in mask: s.usr.ssn (new).', mode || ' refuses a new column')
FROM unnest(ARRAY['reload', 'replace']) AS mode;
SELECT starload.copy_tables('s.post', 'm', if_exists => 'reload', mask => '{"usr": {"email": null, "ssn": "ssn"}}');
SELECT starload.copy_tables('s.post', 'm', if_exists => 'replace', mask => '{"usr": {"email": null}}');
SELECT results_eq('SELECT email, ssn FROM m.usr', $$ VALUES (NULL::text, '078') $$, 'naming it once is enough');

ALTER TABLE s.usr RENAME email TO mail;
SELECT is(pg_temp.detail($$ 's.post', 'm', if_exists => 'replace' $$),
          'These columns are not in mask: s.usr.mail (new).', 'a renamed column is new');
ALTER TABLE s.usr RENAME mail TO email;
SELECT is(pg_temp.differences($$ 's.post', 'm', if_exists => 'reload', mask => '{"usr": {"email": "email"}}' $$), '{}');
SELECT is(col_description('m.usr'::regclass, 2), 'Where to write', 'its own name unmasks a column');

-- Every table
SELECT starload.copy_tables('s.post', 'star', mask => '{"*": {"email": "''x''", "Full Name": null}, "post": {"email": "''y''"}}');
SELECT results_eq('SELECT u.email, "Full Name", p.email FROM star.usr u, star.post p',
                  $$ VALUES ('x', NULL::text, 'y') $$, '"*" yields to a table''s own entry');
SELECT throws_ok($$ SELECT starload.copy_tables('s.post', 'x', mask => '{"*": {"emial": null}}') $$, '42703');
SELECT throws_like($$ SELECT starload.copy_tables('s.usr', 'x', mask => '{"usr": {"ssn": null}, "usr": {"email": null}}') $$,
                   '%"usr"%');

-- Columns that must be named
CREATE DOMAIN s.document AS jsonb;
CREATE TABLE s.kinds (n int, day date, v varchar(9), j json, d s.document, a int[], b bytea, t tsvector,
                      g tsvector GENERATED ALWAYS AS (to_tsvector('simple', v)) STORED);
SELECT is(pg_temp.detail($$ 's.kinds', 'x', unmasked => 'error' $$),
          'It lacks: s.kinds.v, s.kinds.j, s.kinds.d, s.kinds.a, s.kinds.b.');
SELECT is(pg_temp.detail($$ 's.kinds', 'x', mask => '{"kinds": {"v": null}}' $$), 'It lacks: s.kinds.t.');
SELECT is(pg_temp.copied($$ 's.kinds', 'x', unmasked => 'error',
                            mask => '{"*": {"v": null, "j": "j", "d": "d", "a": "a", "b": null, "t": null}}' $$), 'kinds 0');
CREATE EXTENSION hstore SCHEMA s;
CREATE TYPE s.contact AS (rank int, phone text);
CREATE TYPE s.spot AS (x int, y int);
CREATE TABLE s.nested (c s.contact, p s.spot, x xml, h s.hstore);
SELECT is(pg_temp.detail($$ 's.nested', 'x', unmasked => 'error' $$), 'It lacks: s.nested.c, s.nested.x, s.nested.h.');
SELECT throws_ok($$ SELECT starload.copy_tables('s.kinds', 'y', unmasked => 'skip') $$, '22023');

-- Keys
CREATE TABLE s.person (email text PRIMARY KEY, boss varchar(40) REFERENCES s.person, name text);
CREATE TABLE s.account (owner text PRIMARY KEY REFERENCES s.person);
CREATE TABLE s.login (who text, at int);
INSERT INTO s.person VALUES ('a', NULL, 'Ann'), ('b', 'a', 'Bob');
INSERT INTO s.account VALUES ('b');
INSERT INTO s.login VALUES ('b', 1), ('gone', 2), (NULL, 3);
ALTER TABLE s.login ADD FOREIGN KEY (who) REFERENCES s.account NOT VALID;

SELECT starload.copy_tables('s.login', 'k', mask => '{"person": {"email": "coalesce(upper(person.email), ''?'') || ''!''"}}');
SELECT results_eq('SELECT email, boss::text FROM k.person ORDER BY 1', $$ VALUES ('A!', NULL), ('B!', 'A!') $$,
                  'a key''s mask reaches its own table, and leaves nulls');
SELECT results_eq('SELECT who FROM k.login ORDER BY at', $$ VALUES ('B!'), ('GONE!'), (NULL) $$,
                  'and a chain of keys, valid or not');
SELECT throws_like($$ SELECT starload.copy_tables('s.login', 'k', 'none', 'reload') $$, '%real values%');
SELECT starload.copy_tables('s.login', 'few', filter => 'at = 1', mask => '{"person": {"email": "upper(email)"}}');
SELECT results_eq('SELECT who FROM few.login', $$ VALUES ('B') $$, 'also in a subset');
SELECT is(pg_temp.detail(format($$ 's.account', 'y', mask => %L $$,
                                jsonb_build_object('person', jsonb_build_object('email', mask)))),
          'They are: s.person.boss, s.account.owner.', mask || ' is not passed on')
FROM unnest(ARRAY['email || random()', 'email || now()', 'email || name', 'md5(person::text)',
                  'email || (SELECT max(id) FROM s.usr)']) AS mask;

CREATE TABLE s.loose AS SELECT 'a' AS who;
SELECT starload.copy_tables('s.loose', 'l', links => '[{"from": "s.loose(who)", "to": "s.person"}]',
                            mask => '{"person": {"email": "upper(email)"}}');
SELECT results_eq('TABLE l.loose', $$ VALUES ('A') $$, 'an added link counts as a key');
SELECT is(pg_temp.detail($$ 's.loose', 'y', links => '[{"from": "s.loose(who)", "to": "s.person", "where": "who < ''b''"}]',
                            mask => '{"person": {"email": "upper(email)"}}' $$), 'They are: s.loose.who.');

CREATE TABLE s.seat (org int, n int, PRIMARY KEY (org, n));
CREATE TABLE s.ticket (seat bigint, org int, FOREIGN KEY (org, seat) REFERENCES s.seat);
INSERT INTO s.seat VALUES (2, 3);
INSERT INTO s.ticket VALUES (3, 2);
SELECT starload.copy_tables('s.ticket', 'k', mask => '{"seat": {"n": "100 * org + n"}}');
SELECT results_eq('TABLE k.ticket', 'VALUES (203::bigint, 2)', 'a mask may use all columns of its key');

-- A table that is new to a masked copy does not come unasked.
CREATE SCHEMA app;
CREATE TABLE app.usr (id int PRIMARY KEY, email text);
CREATE TABLE app.log (line text);
INSERT INTO app.usr VALUES (1, 'ann@example.com');
COMMENT ON TABLE app.log IS 'What happened';
CREATE FUNCTION pg_temp.nightly(more text = '', mode text = 'reload', tables text = 'app.*') RETURNS text LANGUAGE sql
RETURN pg_temp.detail(format($$ %L, 'dev', 'children', %L, mask => '{"app.usr": {"email": null}%s}' $$, tables, mode, more));
SELECT is(pg_temp.nightly(), NULL) FROM generate_series(1, 2);
SELECT is(obj_description('dev.log'::regclass), E'What happened\nThis table is part of a copy that pg_starload masks. Not masked: "line".');
CREATE TABLE app.card (usr int REFERENCES app.usr, number bigint);
SELECT is(pg_temp.nightly('', mode, tables), 'These tables are new to it, and not in mask: app.card.', mode || ' ' || tables)
FROM unnest(ARRAY['reload', 'replace']) AS mode, unnest(ARRAY['app.*', 'app.usr']) AS tables;
CREATE TABLE dev.card AS SELECT 0 AS usr, 0::bigint AS number;
SELECT alike(pg_temp.nightly(), '%: app.card.', 'nor if a migration has made its target');
SELECT is(pg_temp.nightly(', "card": {}'), NULL, 'an empty entry lets it through');
SELECT is(pg_temp.nightly(), NULL, 'once and for all');
ALTER TABLE app.card ADD pin int;
SELECT is(pg_temp.nightly('', 'replace'), 'These columns are not in mask: app.card.pin (new).', 'nor does a column of a table without masks');
SELECT is(pg_temp.nightly(', "card": {"pin": "pin"}', 'replace'), NULL);
CREATE TABLE app.old_log () INHERITS (app.log);
CREATE TABLE app.web_log (address inet) INHERITS (app.log);
SELECT alike(pg_temp.nightly('', 'replace'), '%: app.web_log.', 'a child counts if it adds a column');
CREATE TABLE app.order_line (usr int REFERENCES app.usr);
SELECT is(pg_temp.nightly('', 'reload', 'app.order_line'), NULL, 'a table that the call names is no surprise');

SELECT * FROM finish();
ROLLBACK;
