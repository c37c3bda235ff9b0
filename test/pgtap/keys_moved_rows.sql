-- A row that a trigger changes before the load does has a new TID.  The load
-- must fail, whatever the table's shape, rather than count a change it lost.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE TABLE plain (id int PRIMARY KEY, boss int REFERENCES plain, name text, reports int DEFAULT 0);
CREATE TABLE parted (LIKE plain INCLUDING ALL, FOREIGN KEY (boss) REFERENCES parted) PARTITION BY LIST (id);
CREATE TABLE part PARTITION OF parted DEFAULT;
CREATE TABLE inherited (LIKE plain INCLUDING ALL, FOREIGN KEY (boss) REFERENCES inherited);
CREATE TABLE heir () INHERITS (inherited);
CREATE TABLE ruled (LIKE plain INCLUDING ALL, FOREIGN KEY (boss) REFERENCES ruled);
CREATE RULE keep AS ON UPDATE TO ruled WHERE new.name = 'declined' DO INSTEAD NOTHING;
CREATE VIEW shapes AS SELECT unnest('{plain, parted, inherited, ruled}'::text[]) AS shape;

CREATE FUNCTION count_report() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('UPDATE %I SET reports = reports + 1 WHERE id = $1', tg_argv[0]) USING new.boss;
    RETURN NULL;
END $$;
CREATE FUNCTION decline() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE FUNCTION load_of(shape text, staged text) RETURNS text LANGUAGE sql
RETURN format(
    $$load_dimension(%L, %L, key => 'id', surrogate => '', overwrite => 'name')$$,
    shape, format('SELECT * FROM (VALUES %s) AS v (id, boss, name)', staged));
SELECT format(
    $$INSERT INTO %1$I VALUES (1, NULL, 'old');
    CREATE TRIGGER count_report AFTER INSERT ON %1$I FOR EACH ROW EXECUTE FUNCTION count_report(%1$L)$$, shape)
FROM shapes \gexec

\set moving '$$(1, NULL::int, ''new''), (2, 1, ''x'')$$'
SELECT fails(load_of(shape, :moving), '27000 rows of % changed while % 1 of the rows%', shape) FROM shapes;

CREATE TRIGGER decline BEFORE UPDATE ON plain FOR EACH ROW WHEN (new.name = 'declined') EXECUTE FUNCTION decline();
CREATE TRIGGER decline BEFORE UPDATE ON part FOR EACH ROW WHEN (new.name = 'declined') EXECUTE FUNCTION decline();
CREATE TRIGGER decline BEFORE UPDATE ON inherited FOR EACH ROW WHEN (new.name = 'declined') EXECUTE FUNCTION decline();
SELECT fails(load_of(shape, :moving), '27000 %', shape || ', where changes can be declined') FROM shapes;
SELECT gives(load_of(shape, $$(1, NULL::int, 'declined')$$), 'staged=1 updated=1', shape || ' may decline a change')
FROM shapes;
SELECT holds('SELECT name FROM ' || shape, '(old)', shape || ' is then as it was') FROM shapes;
SELECT gives(load_of(shape, $$(1, NULL::int, 'new')$$), 'staged=1 updated=1', shape || ' accepts another') FROM shapes;
SELECT holds('SELECT name FROM ' || shape, '(new)', shape || ' has it') FROM shapes;

SELECT * FROM finish();
ROLLBACK;
