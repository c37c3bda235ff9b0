-- A reload gives the source's rows or fails: drift, triggers, late checks, sequences and empty sources.
BEGIN;
SET client_min_messages = warning;
SELECT no_plan();

CREATE FUNCTION pg_temp.reload(tables text, more text DEFAULT '') RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE format('SELECT sum(rows) FROM starload.copy_tables(%L, ''m'', if_exists => ''reload'' %s)', tables, more)
    INTO result;
    RETURN result;
EXCEPTION WHEN others THEN
    GET STACKED DIAGNOSTICS result = PG_EXCEPTION_DETAIL;
    RETURN sqlstate || ' ' || result;
END $$;

CREATE SCHEMA s;
CREATE TABLE s.pay (id int, amount numeric(9, 2), day date, twice int GENERATED ALWAYS AS (id * 2) STORED);
INSERT INTO s.pay VALUES (1, 1.25, '2026-01-01');
SELECT is(pg_temp.reload('s.pay'), '1', 'the first reload creates');
ALTER TABLE s.pay ALTER amount TYPE numeric(12, 4), ALTER day TYPE timestamp, ADD note text, ALTER twice DROP EXPRESSION;
SELECT is(pg_temp.reload('s.pay', ', dry_run => true'),
'42804 Column amount of m.pay is numeric(9,2), but numeric(12,4) in the source.
Column day of m.pay is date, but timestamp without time zone in the source.
Column twice of m.pay is not generated as the source''s is.
m.pay has no column note.', 'all drift is listed at once');
ALTER TABLE m.pay ALTER amount TYPE numeric, ADD note text, ALTER twice DROP EXPRESSION;
SELECT is(pg_temp.reload('s.pay', $$, mask => '{"s.pay": {"day": "day::date"}}' $$), '1',
          'a wider column, or a mask, settles it');

CREATE TABLE s.person (name text, shout text GENERATED ALWAYS AS (upper(name)) STORED);
CREATE TABLE m.person (name text, shout text);
SELECT matches(pg_temp.reload('s.person', $$, mask => '{"s.person": {"name": "NULL"}}' $$), '^42804 Column shout',
               'a generated column that a mask would leave null');

CREATE TABLE s.base (n int);
INSERT INTO s.base VALUES (1);
SELECT is(pg_temp.reload('s.base'), '1', 'a plain table');
CREATE TABLE m.heir () INHERITS (m.base);
INSERT INTO m.heir VALUES (2);
SELECT is(pg_temp.reload('s.base'), '42804 m.base has the rows of m.heir, a child that its source lacks.',
          'rows that would stay are refused');
DROP TABLE m.heir;

-- Empty sources
SELECT matches(pg_temp.reload('s.base', ', filter => ''n = 0'''), '^P0002 The filter', 'a filter that keeps nothing');
SELECT throws_ok($$ SELECT starload.copy_tables('s.base', 'm', 'none', 'replace', 'n = 0', dry_run => true) $$,
                 'P0002', 'the copy would empty m.base', 'under replace and in a dry run too');
SELECT is(pg_temp.reload('s.base', ', filter => ''n = 0'', allow_empty => true'), '0', 'unless it is allowed');
SELECT is(pg_temp.reload('s.base', ', filter => ''n = 0'''), '0', 'or there is nothing to lose');

-- Triggers
CREATE FUNCTION s.negate() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.n := -NEW.n; RETURN NEW; END';
CREATE TRIGGER negate BEFORE INSERT ON m.base FOR EACH ROW EXECUTE FUNCTION s.negate();
CREATE TRIGGER on_update BEFORE UPDATE ON m.base FOR EACH ROW EXECUTE FUNCTION s.negate();
ALTER TABLE m.base ENABLE ALWAYS TRIGGER negate;
SELECT is(pg_temp.reload('s.base'), '55000 m.base has trigger negate: the source does not have it.', 'a trigger asks');
SELECT is(pg_temp.reload('s.base', ', triggers => ''fire'''), '1', 'fire');
SELECT is((TABLE m.base), -1, 'lets it work');
SELECT is(pg_temp.reload('s.base', ', triggers => ''skip'''), '1', 'skip');
SELECT is((TABLE m.base), 1, 'does not');
SELECT is((SELECT tgenabled::text FROM pg_trigger WHERE tgname = 'negate'), 'A', 'and leaves it as it was');
CREATE ROLE reloader;
GRANT USAGE ON SCHEMA s, m, starload TO reloader;
GRANT SELECT, INSERT, TRUNCATE ON s.base, m.base TO reloader;
SET ROLE reloader;
SELECT matches(pg_temp.reload('s.base', ', triggers => ''skip'''), 'only the table''s owner', 'skipping takes ownership');
RESET ROLE;

CREATE TABLE s.ruled AS SELECT 1 AS n;
CREATE TABLE m.ruled (n int);
CREATE TABLE m.journal (n int);
CREATE RULE note AS ON INSERT TO m.ruled DO ALSO INSERT INTO m.journal VALUES (new.n);
SELECT is(pg_temp.reload('s.ruled'), '55000 m.ruled has rule note: the source does not have it.', 'a rule asks too');
SELECT is(pg_temp.reload('s.ruled', format(', triggers => %L', choice)), '1', choice)
FROM unnest('{fire,skip}'::text[]) AS choice;
SELECT results_eq('TABLE m.journal', 'VALUES (1)', 'and acts only when it is to fire');

-- Checks
CREATE FUNCTION s.is_known(int) RETURNS bool STABLE LANGUAGE sql AS 'SELECT $1 IN (TABLE m.base)';
CREATE TABLE s.asks (n int CHECK (s.is_known(n)));
INSERT INTO s.asks VALUES (1);
SELECT is(pg_temp.reload('s.asks'), '1', 'a check that reads a table');
SELECT is(pg_temp.reload('s.asks, s.base', ', triggers => ''skip'''), '2', 'waits for its rows');
SELECT matches(pg_temp.reload('s.asks, s.base', ', triggers => ''fire'''), '^23514', 'and is then tested');
SELECT throws_ok('INSERT INTO m.asks VALUES (5)', '23514', NULL, 'as it is afterwards');
ALTER TABLE m.base ADD CHECK (n > 1) NOT VALID;
SELECT matches(pg_temp.reload('s.base', ', triggers => ''skip'''), '^23514', 'the target''s own NOT VALID check holds');
CREATE TABLE s.whole (n int);
CREATE FUNCTION s.fits(s.whole) RETURNS bool IMMUTABLE RETURN true;
CREATE INDEX ON s.whole (s.fits(whole));
SELECT matches(pg_temp.reload('s.whole'), '^0A000 .* s.fits', 'a function of the row type is refused by name');

CREATE TABLE s.rate AS SELECT 11 AS rate;
CREATE TABLE s.sale AS SELECT 1 AS id;
CREATE TABLE m.rate (rate int);
CREATE FUNCTION m.rate_now() RETURNS int STABLE RETURN (TABLE m.rate);
CREATE TABLE m.sale (id int, rate int DEFAULT m.rate_now());
SELECT is(pg_temp.reload('s.rate, s.sale'), '2');
SELECT is((SELECT rate FROM m.sale), 11, 'a default sees the rows that the call has written');

-- Partitions
CREATE TABLE s.parts (n int) PARTITION BY RANGE (n);
CREATE TABLE s.low PARTITION OF s.parts FOR VALUES FROM (0) TO (5);
CREATE TABLE s.high PARTITION OF s.parts FOR VALUES FROM (10) TO (20) PARTITION BY LIST (n);
CREATE TABLE s.ten PARTITION OF s.high FOR VALUES IN (10);
CREATE TABLE m.parts (n int) PARTITION BY RANGE (n);
CREATE TABLE m.own PARTITION OF m.parts FOR VALUES FROM (0) TO (10);
INSERT INTO s.parts VALUES (1), (10);
SELECT is(pg_temp.reload('s.parts'), '2', 'a table that lacks partitions');
SELECT is((SELECT string_agg(tableoid::regclass::text, ' ' ORDER BY n) FROM m.parts), 'm.own m.ten',
          'gets those that do not overlap its own');
ALTER TABLE s.high DETACH PARTITION s.ten;
SELECT is(pg_temp.reload('s.parts, s.ten'), '42804 m.ten is a partition, but its source is not.', 'a detached one');

-- Sequences
CREATE SCHEMA q;
CREATE SEQUENCE q.shared;
CREATE SEQUENCE q.loose START 7;
CREATE FUNCTION q.draw() RETURNS bigint RETURN nextval('q.shared');
CREATE TABLE q.a (n bigint DEFAULT q.draw());
CREATE TABLE q.b (n bigint DEFAULT nextval('q.shared'));
CREATE TABLE q.c (id serial);
INSERT INTO q.c DEFAULT VALUES;
SELECT is(pg_temp.reload('q.*', $$, mask => '{"q.c": {"id": "id + 100"}}' $$), '1', 'a schema with sequences');
INSERT INTO m.a DEFAULT VALUES;
INSERT INTO m.b DEFAULT VALUES;
SELECT is((SELECT ARRAY[a.n, b.n] FROM m.a, m.b), '{1,2}', 'one that a function draws from is not split');
SELECT is(nextval('m.loose'), 7::int8, 'a free-standing one comes along');
SELECT is(nextval('m.c_id_seq'), 102::int8, 'and a copy stands past masked keys');
CREATE TABLE q.left_out (n bigint);
CREATE TABLE m.left_out AS SELECT nextval('m.loose') AS n;
SELECT is(pg_temp.reload('q.*', $$, exclude => 'q.left_out', mask => '{"q.c": {"id": "id + 10"}}' $$), '1');
SELECT is(nextval('m.loose'), 9::int8, 'a free-standing one stays past the keys of an excluded table');
SELECT is(nextval('m.c_id_seq'), 12::int8, 'while an owned one goes back');
CREATE FUNCTION q.draw_c() RETURNS bigint RETURN nextval('q.c_id_seq');
ALTER TABLE q.c ADD other bigint DEFAULT q.draw_c();
SELECT throws_ok($$ SELECT starload.copy_tables('q.c', 'other') $$, '0A000',
                 'the copy would split sequence q.c_id_seq in two', 'an owned one cannot be shared');

-- No sequence of a reloaded table gives a copied key again.
CREATE SEQUENCE s.down INCREMENT -1;
CREATE SEQUENCE m.down INCREMENT -1;
CREATE SEQUENCE m.wrapped;
CREATE FUNCTION m.wrapped() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN RETURN nextval('m.wrapped'); END $$;
CREATE TABLE s.keyed (down int DEFAULT nextval('s.down'), own int, wrapped int, limited int);
CREATE TABLE m.keyed (down int DEFAULT nextval('m.down'), own serial, wrapped int DEFAULT m.wrapped(),
                      limited int GENERATED BY DEFAULT AS IDENTITY (MAXVALUE 100));
CREATE TABLE m.shares_down (down int DEFAULT nextval('m.down'));
INSERT INTO s.keyed (own, wrapped, limited) VALUES (1, 10, 20), (2, 11, 999);
SELECT is(pg_temp.reload('s.keyed'), '2');
SELECT results_eq('INSERT INTO m.keyed DEFAULT VALUES RETURNING *', 'VALUES (-3, 3, 12, 21)',
                  'one that counts down, that the source lacks, that a function calls, or that a key lies beyond');

-- The target's sequences have other names than the source's.
CREATE TABLE s.renamed (called serial, logged serial, computed text);
CREATE SEQUENCE s.ticket;
ALTER TABLE s.renamed ALTER computed SET DEFAULT 'T' || nextval('s.ticket');
INSERT INTO s.renamed SELECT FROM generate_series(1, 5);
CREATE SEQUENCE m.first;
CREATE SEQUENCE m.second;
CREATE SEQUENCE m.third;
CREATE FUNCTION m.plainly() RETURNS int LANGUAGE sql AS $$ SELECT nextval('m.first') $$;
CREATE FUNCTION m.noisily() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RAISE DEBUG 'one'; RETURN nextval('m.second'); END $$;
CREATE TABLE m.renamed (called int DEFAULT m.plainly(), logged int DEFAULT m.noisily(),
                        computed text DEFAULT 'T' || nextval('m.third'));
SELECT is(pg_temp.reload('s.renamed'), '5');
SELECT results_eq('INSERT INTO m.renamed DEFAULT VALUES RETURNING *', $$ VALUES (6, 6, 'T6') $$,
                  'they follow the columns that draw from them');

-- The rows of a foreign partition are not the target's to delete.
CREATE FOREIGN DATA WRAPPER reload_wrapper;
CREATE SERVER reload_archive FOREIGN DATA WRAPPER reload_wrapper;
CREATE TABLE s.event (year int) PARTITION BY LIST (year);
CREATE TABLE s.event_old PARTITION OF s.event FOR VALUES IN (2020);
INSERT INTO s.event VALUES (2020);
CREATE TABLE m.event (year int) PARTITION BY LIST (year);
CREATE FOREIGN TABLE m.event_old PARTITION OF m.event FOR VALUES IN (2020) SERVER reload_archive;
SELECT is(pg_temp.reload('s.event'), '42809 That would delete rows outside this database, through: m.event_old.');
DROP FOREIGN TABLE m.event_old;
SELECT is(pg_temp.reload('s.event'), '1', 'an ordinary partition takes its place');

CREATE SCHEMA lab;
CREATE SCHEMA lab_copy;
CREATE TABLE lab.reading AS SELECT 0.1234567890123456::float8 AS value;
CREATE TABLE lab_copy.reading (value text);
CREATE SEQUENCE lab.ticket;
CREATE MATERIALIZED VIEW lab.total AS SELECT count(*) FROM lab.reading;
CREATE MATERIALIZED VIEW lab_copy.total AS SELECT count(*) FROM lab_copy.reading;
SET LOCAL extra_float_digits = 0;
SELECT is(rows, 1::int8) FROM starload.copy_tables('lab.*', 'lab_copy', if_exists => 'reload', exclude => 'lab.ticket, lab.total');
SELECT is((TABLE lab_copy.reading), '0.1234567890123456', 'a float keeps its digits in a text column');
SELECT is(to_regclass('lab_copy.ticket'), NULL, 'exclude may name a sequence');
SELECT is((TABLE lab_copy.total), 0::int8, 'or a materialized view');

CREATE TABLE public.ticket ();
SELECT is(rows, 1::int8) FROM starload.copy_tables('lab.*', 'lab_copy', if_exists => 'reload', exclude => 'ticket');
SELECT has_sequence('lab_copy', 'ticket', 'a bare name means nothing outside the search_path');

SELECT * FROM finish();
ROLLBACK;
