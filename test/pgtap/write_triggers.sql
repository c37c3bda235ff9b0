-- A load into a table with AFTER triggers or deferrable keys does what an
-- INSERT does.  test/t/write_fast_paths.pl shows which back end writes.
BEGIN;
SELECT no_plan();

CREATE TABLE dim (sk int PRIMARY KEY, code text UNIQUE);
INSERT INTO dim SELECT n, 'c' || n FROM generate_series(1, 9) n;
CREATE TABLE log (step serial, entry text);
CREATE VIEW staged AS SELECT n AS id, 1 + n % 9 AS dim_sk, repeat(md5(n::text), 1 + 999 * (n = 7)::int) AS note
FROM generate_series(1, 1100) n;
CREATE VIEW with_orphan AS TABLE staged UNION ALL SELECT 5000, 77, 'orphan';

CREATE FUNCTION log_row() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO log (entry)
    SELECT concat_ws(' ', tg_name, tg_table_name, new, (SELECT count(*) FROM fact WHERE id = 1101 - new.id));
    RETURN NULL;
END $$;
CREATE FUNCTION log_rows() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO log (entry) SELECT tg_name || added::text FROM added;
    RETURN NULL;
END $$;
CREATE FUNCTION run() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE tg_argv[0];
    RETURN NULL;
END $$;
CREATE FUNCTION facts_so_far() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN RETURN (SELECT count(*) FROM fact); END $$;

-- The error, or else the number of facts and a digest of all tables.  Rolls back.
CREATE FUNCTION outcome(setup text, statement text, afterwards text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE setup;
    EXECUTE statement;
    EXECUTE afterwards;
    SET CONSTRAINTS ALL IMMEDIATE;
    RAISE SQLSTATE 'UNDO0' USING message = concat_ws(' ', (SELECT count(*) FROM fact), (SELECT count(*) FROM log),
        (SELECT md5(string_agg(fact::text, '' ORDER BY id)) FROM fact),
        (SELECT md5(string_agg(dim::text, '' ORDER BY sk)) FROM dim),
        (SELECT md5(string_agg(entry, '' ORDER BY step)) FROM log));
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN RETURN sqlerrm;
    WHEN integrity_constraint_violation THEN RETURN sqlstate;
END $$;

CREATE TABLE cases (name text, key_options text, source text, triggers text, expected text, afterwards text DEFAULT 'SELECT');
INSERT INTO cases VALUES
('row and statement triggers fire in order, and find all rows through the index', '', 'staged',
 $$CREATE TRIGGER "A" AFTER INSERT ON fact FOR EACH ROW EXECUTE FUNCTION log_row();
   CREATE TRIGGER b AFTER INSERT ON fact FOR EACH ROW WHEN (new.id % 100 = 0 AND new.tableoid <> 0) EXECUTE FUNCTION log_row();
   CREATE TRIGGER c AFTER INSERT ON fact REFERENCING NEW TABLE added EXECUTE FUNCTION log_rows()$$, '1100 2211 '),
('a statement trigger alone', '', 'staged',
 $$CREATE TRIGGER c AFTER INSERT ON fact EXECUTE FUNCTION run('INSERT INTO log (entry) SELECT count(*) FROM fact')$$, '1100 1 '),
('a replica trigger does not fire', '', 'staged',
 $$CREATE TRIGGER a AFTER INSERT ON fact FOR EACH ROW EXECUTE FUNCTION log_row();
   ALTER TABLE fact ENABLE REPLICA TRIGGER a$$, '1100 0 '),
('a condition that reads the table', '', 'staged',
 $$CREATE TRIGGER a AFTER INSERT ON fact FOR EACH ROW WHEN (CASE WHEN new.id < 9 THEN facts_so_far() < 4 END)
   EXECUTE FUNCTION log_row()$$, '1100 3 '),
('a missing parent', '', 'with_orphan',
 $$CREATE TRIGGER a AFTER INSERT ON fact FOR EACH ROW WHEN (new.id = 1) EXECUTE FUNCTION log_row()$$, '23503'),
('a trigger adds the parent in time', '', 'with_orphan',
 $$CREATE TRIGGER a AFTER INSERT ON fact FOR EACH ROW WHEN (new.id = 1) EXECUTE FUNCTION run('INSERT INTO dim VALUES (77)')$$,
 '1101 0 '),
('a trigger adds the parent too late', '', 'with_orphan',
 $$CREATE TRIGGER a AFTER INSERT ON fact EXECUTE FUNCTION run('INSERT INTO dim VALUES (77)')$$, '23503'),
('a trigger removes the orphan', '', 'with_orphan',
 $$CREATE TRIGGER a AFTER INSERT ON fact FOR EACH ROW WHEN (new.id = 1) EXECUTE FUNCTION run('DELETE FROM fact WHERE id = 5000')$$,
 '1100 0 '),
('a trigger deletes a parent', '', 'staged',
 $$CREATE TRIGGER "A" AFTER INSERT ON fact FOR EACH ROW WHEN (new.id = 1) EXECUTE FUNCTION run('DELETE FROM dim WHERE sk = 9')$$,
 '23503'),
('and the delete cascades', 'ON DELETE CASCADE', 'staged',
 $$CREATE TRIGGER "A" AFTER INSERT ON fact FOR EACH ROW WHEN (new.id = 1) EXECUTE FUNCTION run('DELETE FROM dim WHERE sk = 9')$$,
 '978 0 '),
('a trigger changes a parent''s key', 'ON UPDATE CASCADE', 'staged',
 $$CREATE TRIGGER a AFTER INSERT ON fact EXECUTE FUNCTION run('UPDATE dim SET sk = 99 WHERE sk = 9')$$, '1100 0 '),
('a deferred trigger', '', 'staged',
 $$CREATE CONSTRAINT TRIGGER a AFTER INSERT ON fact INITIALLY DEFERRED FOR EACH ROW WHEN (new.id < 6)
   EXECUTE FUNCTION log_row()$$, '1100 5 '),
('a deferred unique key', '', '(TABLE staged UNION ALL SELECT 1101, 2, md5(1::text)) AS repeated',
 $$ALTER TABLE fact ADD UNIQUE (dim_sk, note) INITIALLY DEFERRED$$, '23505'),
('a deferred key whose parent never comes', 'INITIALLY DEFERRED', 'with_orphan', '', '23503');
INSERT INTO cases VALUES
('a deferred key whose parent comes later', 'INITIALLY DEFERRED', 'with_orphan', '', '1101 0 ', 'INSERT INTO dim VALUES (77)'),
('a deferred key whose parent goes later', 'INITIALLY DEFERRED', 'staged', '', '23503', 'DELETE FROM dim WHERE sk = 9'),
('and comes back', 'INITIALLY DEFERRED', 'staged', '', '1100 0 ', 'DELETE FROM dim WHERE sk = 9; INSERT INTO dim VALUES (9)');

-- The rows alternate between the partitions, one of which has another column order.
CREATE TABLE shapes (name text, ddl text);
INSERT INTO shapes VALUES
('a table', 'CREATE TABLE fact (id int, dim_sk int REFERENCES dim %s, note text); CREATE INDEX ON fact (id);'),
('partitions', 'CREATE TABLE fact (id int, dim_sk int REFERENCES dim %s, note text) PARTITION BY LIST (dim_sk);
                CREATE TABLE odd PARTITION OF fact FOR VALUES IN (1, 3, 5, 7, 9, 99);
                CREATE TABLE even (note text, dim_sk int, id int);
                ALTER TABLE fact ATTACH PARTITION even DEFAULT; CREATE INDEX ON fact (id);');

SELECT ok(loaded = inserted AND starts_with(loaded, expected), format('%s: %s', shapes.name, cases.name))
       || CASE WHEN loaded = inserted AND starts_with(loaded, expected) THEN '' ELSE E'\n' || diag(loaded, ' and ', inserted) END
FROM shapes, cases, format(ddl, key_options) AS fact,
     outcome(fact || triggers, format($$SELECT starload.load_fact('fact', 'SELECT * FROM %s', '')$$, source),
             afterwards) AS loaded,
     outcome(fact || triggers, 'INSERT INTO fact SELECT * FROM ' || source, afterwards) AS inserted;

SELECT is(outcome($$CREATE TABLE fact (id int, dim_sk int DEFAULT 77 REFERENCES dim INITIALLY DEFERRED)$$,
                  $$SELECT starload.load_fact('fact', 'SELECT id FROM staged', lookups => '{"dim_sk": null}')$$, 'SELECT'),
          '23503', 'a key that a default fills is checked too');
SELECT is(outcome($$ALTER TABLE dim ADD UNIQUE (sk, code);
                    CREATE TABLE fact (id int, dim_sk int, code text,
                                       FOREIGN KEY (dim_sk, code) REFERENCES dim (sk, code) MATCH FULL INITIALLY DEFERRED)$$,
                  $$SELECT starload.load_fact('fact', 'SELECT id, dim_sk, NULL::text AS code FROM staged')$$,
                  $$UPDATE fact SET code = 'c' || dim_sk$$) ~ '^1100 ',
          true, 'a deferred key may be half null for a while');

-- The lock on the dimension keeps other sessions from deleting a member that a lookup has found, but not this one.
CREATE TABLE fact (id int PRIMARY KEY, dim_sk int REFERENCES dim, note text);
INSERT INTO fact VALUES (1, 1, 'old');
LOCK dim IN SHARE MODE;
CREATE FUNCTION drop_member() RETURNS text LANGUAGE sql AS $$ DELETE FROM dim WHERE sk = 9; SELECT 'new' $$;

SELECT is(outcome(format('CREATE TRIGGER a AFTER UPDATE ON fact EXECUTE FUNCTION run(%L)', change),
                  $$SELECT starload.load_fact('fact', 'SELECT id, ''c'' || dim_sk AS code, note FROM staged', 'id', overwrite => '*')$$,
                  'SELECT'),
          '23503', 'no orphan comes of a trigger between lookup and insert: ' || change)
FROM unnest(ARRAY['DELETE FROM dim WHERE sk = 9', 'UPDATE dim SET sk = 99 WHERE sk = 9']) AS change;
SELECT is(outcome('SET track_counts = ' || counts,
                  $$SELECT starload.load_fact('fact', 'SELECT 1 + n AS id, CASE WHEN n = 1 THEN ''c9'' ELSE ''c1'' END AS code,
                        CASE WHEN n = 3000 THEN drop_member() END AS note FROM generate_series(1, 3000) n')$$, 'SELECT'),
          '23503', 'nor of a function in the source, with track_counts ' || counts)
FROM unnest('{on, off}'::text[]) AS counts;

SELECT * FROM finish();
ROLLBACK;
