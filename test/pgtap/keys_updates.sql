-- A large UPDATE leaves the indexes whole, and makes every check.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();
CREATE EXTENSION amcheck SCHEMA k;
SET LOCAL maintenance_work_mem = '1MB';

CREATE TABLE member (
    sk serial PRIMARY KEY, id text UNIQUE, email text UNIQUE, score int CHECK (score >= 0), note text,
    boss text REFERENCES member (email), twice int GENERATED ALWAYS AS (2 * score) STORED
) WITH (fillfactor = 80);
CREATE INDEX ON member (twice);
CREATE INDEX ON member (boss);
CREATE INDEX ON member (lower(email)) WHERE score % 2 = 0;
CREATE TABLE staged AS
SELECT md5(n::text) AS id, 'Mail' || n AS email, n AS score, 'first' AS note, NULL AS boss
FROM generate_series(1, 12000) AS n;
INSERT INTO member (id, email, score, note) SELECT id, email, score, note FROM staged;

CREATE FUNCTION agrees(description text) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT lives_ok($q$SELECT bt_index_check(indexrelid, true) FROM pg_index INNER JOIN pg_class AS c ON c.oid = indexrelid
                       WHERE indrelid = 'member'::regclass AND c.relam = 403$q$, description || ': indexes')
    UNION ALL
    SELECT bag_eq('SELECT id, email, score, note, boss FROM member', 'TABLE staged', description || ': rows');
$$;
\set load '$$load_dimension(''member'', ''staged'', key => ''id'', overwrite => ''*'')$$'

-- The first rows of each page stay in it and need no entries; the rest move.
UPDATE staged SET note = CASE WHEN score % 1000 = 0 THEN repeat(id, 5000) ELSE 'second' END;
SELECT gives(:load, 'staged=12000 updated=12000', 'a column without an index changes');
SELECT agrees('some versions stay in their page');

UPDATE staged SET score = score + 1, email = 'New' || score, boss = 'New' || 12001 - score;
SELECT gives(:load, 'staged=12000 updated=12000', 'keys change, and rows reference the new ones');
SELECT agrees('every version needs entries');
SET LOCAL enable_seqscan = off;
SELECT holds($$SELECT count(*) FROM member WHERE twice > 0
               UNION ALL SELECT count(*) FROM member WHERE lower(email) > '' AND score % 2 = 0$$,
    '(12000) (6000)', 'generated columns, expressions and predicates count');
RESET enable_seqscan;

SAVEPOINT clean;
UPDATE staged SET note = 'third', email = CASE score WHEN 9000 THEN 'New5' ELSE email END;
SELECT error_of(:load) AS duplicate \gset
ROLLBACK TO clean;
UPDATE staged SET note = 'third', boss = CASE score WHEN 9000 THEN 'nobody' ELSE boss END;
SELECT error_of(:load) AS orphan \gset
ROLLBACK TO clean;
UPDATE staged SET note = 'third', email = CASE score WHEN 2 THEN 'New2' WHEN 3 THEN 'New1' ELSE email END;
SELECT error_of(:load) AS swap \gset
ROLLBACK TO clean;
UPDATE staged SET score = 11000 - score;
SELECT error_of(:load) AS negative \gset
ROLLBACK TO clean;
SELECT alike(:'duplicate'::text, '23505 %(email)=(New5)%', 'a duplicate is found');
SELECT alike(:'swap'::text, '23505 %', 'even one that a later row would clear, as in any UPDATE');
SELECT alike(:'orphan'::text, '23503 %(boss)=(nobody)%', 'and an orphan');
SELECT alike(:'negative'::text, '23514 %', 'and a failed check');
SELECT agrees('failed loads leave nothing');

CREATE FUNCTION find_last() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    PERFORM FROM member WHERE id = current_setting('my.last');
    ASSERT found;
    PERFORM set_config('my.last', new.id, true);
    RETURN new;
END $$;
CREATE TRIGGER find_last BEFORE UPDATE ON member FOR EACH ROW EXECUTE FUNCTION find_last();
SELECT set_config('my.last', md5('1'), true) \gset
UPDATE staged SET score = score + 1 WHERE score <= 1001;
SELECT gives(:load, 'staged=12000 updated=1000 existing=11000', 'a trigger finds the rows before its own');
DROP TRIGGER find_last ON member;

-- Unlike a B-tree, this needs to hear of versions that stay in their page.
CREATE INDEX by_note ON member USING brin (note);
UPDATE staged SET note = 'zzz' WHERE score % 10 = 0;
SELECT gives(:load, 'staged=12000 updated=1200 existing=10800', 'a table with a BRIN index');
SET LOCAL enable_seqscan = off;
SELECT holds($$SELECT count(*) FROM member WHERE note = 'zzz'$$, '(1200)', 'which finds the new values');

SELECT * FROM finish();
ROLLBACK;
