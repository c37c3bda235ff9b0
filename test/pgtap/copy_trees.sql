-- Filters, cuts and masks where the members of a tree differ in their keys or parents.
BEGIN;
SET client_min_messages = warning;
SELECT no_plan();
\ir ../fixtures/copy.sql

CREATE SCHEMA s;
CREATE TABLE s.post (id int PRIMARY KEY);
CREATE TABLE s.usr (id int PRIMARY KEY);
INSERT INTO s.post VALUES (1), (2);
INSERT INTO s.usr VALUES (1), (2);

-- What a tag refers to depends on its partition.
CREATE TABLE s.tag (kind text, ref int) PARTITION BY LIST (kind);
CREATE TABLE s.post_tag PARTITION OF s.tag (FOREIGN KEY (ref) REFERENCES s.post) FOR VALUES IN ('post');
CREATE TABLE s.usr_tag PARTITION OF s.tag (FOREIGN KEY (ref) REFERENCES s.usr) FOR VALUES IN ('usr');
INSERT INTO s.tag VALUES ('post', 1), ('usr', 1);

SELECT is(pg_temp.copied($$ 's.post', 'a', 'children', filter => 'id = 1', exclude => 's.usr' $$),
          'post 1, tag 1', 'a key does not count for a partition whose own key leaves the set');
SELECT is(pg_temp.copied($$ 's.tag', 'b', links => '[{"from": "s.usr_tag(ref)", "to": null}]' $$), 'post 2, tag 2');
SELECT results_eq('TABLE b.tag ORDER BY 1', $$ VALUES ('post', 1), ('usr', NULL) $$, 'a cut on one partition spares the others');
SELECT is(pg_temp.copied($$ 's.tag, s.post', 'c', links => '[{"from": "s.tag(ref)", "to": null}]' $$), 'post 2, tag 2');
SELECT results_eq('TABLE c.tag ORDER BY 1', $$ VALUES ('post', 1), ('usr', NULL) $$, 'each partition goes by its own parent');
SELECT is(pg_temp.detail($$ 's.tag', 'd', exclude => 's.usr', mask => '{"post": {"id": "id + 100"}}' $$),
          'They are: s.tag.ref.', 'a mask is not passed on to values that are no references');

-- Only some inheritance children repeat a key.
CREATE TABLE s.visit (usr int);
CREATE TABLE s.new_visit (FOREIGN KEY (usr) REFERENCES s.usr) INHERITS (s.visit);
CREATE TABLE s.old_visit () INHERITS (s.visit);
INSERT INTO s.new_visit VALUES (1);
INSERT INTO s.old_visit VALUES (2);

SELECT is(pg_temp.copied($$ 's.visit', 'e', mask => '{"usr": {"id": "id + 100"}}' $$), 'usr 2, visit 2');
SELECT results_eq('TABLE e.visit ORDER BY 1', ARRAY[101, 102], 'a mask reaches the children without the key');
ALTER TABLE s.visit ADD FOREIGN KEY (usr) REFERENCES s.usr;
SELECT is(pg_temp.copied($$ 's.visit', 'f', filter => 'true', links => '[{"from": "s.visit(usr)", "to": null}]' $$),
          'visit 2', 'a cut on the parent cuts the children''s keys');
SELECT is((SELECT count(usr) FROM f.visit), 0::int8);

-- A table in two trees
CREATE TABLE s.item (id int);
CREATE TABLE s.stamped (at int);
CREATE TABLE s.book () INHERITS (s.item, s.stamped);
INSERT INTO s.item VALUES (1), (9);
INSERT INTO s.book VALUES (2, 0), (8, 0);

SELECT is(pg_temp.copied($$ 's.item', 'g', filter => 'id < 5' $$), 'item 2, stamped 0');
SELECT results_eq('TABLE g.item ORDER BY 1', ARRAY[1, 2], 'it follows the filter of the tree that is named');
SELECT is(pg_temp.detail($$ 's.stamped', 'h', filter => 'at = 5', whole => 's.item' $$),
          'It inherits from s.item, but goes with the rows of s.stamped.', 'two rules for its rows are refused');
SELECT is(pg_temp.copied($$ 's.item, s.stamped', 'i', filter => 'true' $$), 'item 2, stamped 2', 'unless they are the same');

SELECT * FROM finish();
ROLLBACK;
