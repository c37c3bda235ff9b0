-- What a load makes up must pass the column's domain and type modifier, as it
-- would in an INSERT or UPDATE.  A value that is not written is not checked.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE DOMAIN finite AS date CHECK (isfinite(value));
CREATE DOMAIN never AS bool CHECK (NOT value);
CREATE DOMAIN always AS bool CHECK (value);
CREATE DOMAIN seconds AS timestamp(0);
CREATE TABLE member (sk serial PRIMARY KEY, id text, name text, valid_from finite, valid_to finite NOT NULL,
    UNIQUE (id, valid_from));
CREATE TABLE sale (sk int REFERENCES member);
CREATE TABLE staged AS SELECT 'a' AS id, 'Ann' AS name, date '2020-01-01' AS day;
\set state '$$load_dimension(''member'', ''staged'', track => ''name'', as_of => ''2020-01-01'')$$'
\set refused '$$23514 value for domain %$$'
\set infer '$$load_fact(''sale'', ''SELECT ''''b'''' AS id'', on_missing => ''infer'', event_time => ''current'')$$'

SELECT fails(:state, :refused, 'infinity as the open end');
SELECT fails(replace(:state, ')', ', dry_run => true)'), :refused, 'in a dry run too');
SELECT fails($$load_dimension('member', 'staged', changed_at => 'day')$$, :refused, 'and for a change log');

INSERT INTO member (id, name, valid_from, valid_to) VALUES ('a', 'Ann', '2020-01-01', '2020-01-01');
SELECT fails(:state, :refused, 'and when a version is opened again');
SELECT gives($$load_dimension('member', 'SELECT id, name, day - 9 AS day FROM staged', changed_at => 'day')$$,
    'staged=1 versioned=1 keys=2..2', 'a closed version needs no open end, and the failures used no key');

ALTER TABLE member ALTER valid_to SET DEFAULT '9999-12-31';
SELECT gives(:state, 'staged=1 updated=1', 'a default gives an open end that fits');
SELECT fails(:infer, :refused, '-infinity as the start of an inferred member');

TRUNCATE member, sale;
ALTER TABLE member ALTER valid_from TYPE seconds, ALTER valid_to TYPE seconds, ADD is_inferred never;
SELECT fails(:infer, :refused, 'is_inferred, when a member is inferred');
ALTER TABLE member ALTER is_inferred TYPE always;
SELECT alike(run(:infer), '%inserted=1%', 'a domain that allows it');
SELECT fails($$load_dimension('member', 'SELECT ''b'' AS id')$$, :refused, 'is_inferred, when the member arrives');

ALTER TABLE member DROP is_inferred;
SELECT run($$load_dimension('member', 'staged', track => 'name', as_of => '2020-01-01 10:00:00.7')$$) \gset
SELECT holds($$SELECT valid_from FROM member WHERE id = 'a'$$, '("2020-01-01 10:00:01")', 'as_of takes the precision');

SELECT * FROM finish();
ROLLBACK;
