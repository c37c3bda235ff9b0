-- Whatever a target is like, a call gives the same rows, sound indexes, or the
-- same error with starload.bulk on as with it off.
BEGIN;
\ir ../fixtures/keys.sql
\ir ../fixtures/keys_modes.sql
SELECT no_plan();
SELECT setseed(0.15) \gset
CREATE EXTENSION amcheck SCHEMA k;
SET LOCAL check_function_bodies = off;

CREATE TABLE parent (id int PRIMARY KEY);
INSERT INTO parent SELECT generate_series(0, 9);
CREATE SCHEMA origin;
CREATE TABLE origin.rate AS SELECT 7 AS rate;
CREATE TABLE rate (rate int);

CREATE FUNCTION squeeze(text) RETURNS text LANGUAGE sql IMMUTABLE RETURN replace($1, ' ', '');
CREATE FUNCTION on_path(code text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN squeeze(code); END';
CREATE FUNCTION latest_rate() RETURNS int LANGUAGE sql STABLE AS 'SELECT max(rate) FROM k.rate';
CREATE FUNCTION rows_so_far() RETURNS bigint LANGUAGE sql VOLATILE AS 'SELECT count(*) FROM (SELECT FROM k.t LIMIT 20) AS s';
CREATE DOMAIN positive AS int CHECK (value > 0);
CREATE DOMAIN early AS int CHECK (rows_so_far() < 20);
CREATE DOMAIN nested AS early;

-- What a target can have.  %1$s is the target, and %2$s one table that stores its rows.
CREATE TABLE features (feature serial, ddl text);
INSERT INTO features (ddl) VALUES
('ALTER TABLE %2$s ADD CHECK (NOT %2$s IS NULL)'),
('ALTER TABLE %2$s ADD CHECK (length(%2$s::text) < 200)'),
('ALTER TABLE %2$s ADD CHECK (code <> ''bad'')'),
('ALTER TABLE %2$s ALTER code SET NOT NULL'),
('ALTER TABLE %1$s ADD CHECK ((ref + 1)::positive IS NOT NULL)'),
('ALTER TABLE %1$s ADD CHECK (ref::nested IS NOT NULL)'),
('ALTER TABLE %1$s ADD CHECK ((''{'' || ref || ''}'')::early[] IS NOT NULL)'),
('CREATE INDEX ON %2$s ((ref::early))'),
('ALTER TABLE %1$s ADD omitted early'),
('ALTER TABLE %1$s ADD seen bigint DEFAULT rows_so_far()'),
('ALTER TABLE %1$s ADD seen_too tsquery DEFAULT ts_rewrite(''a'', $$SELECT ''a''::tsquery, k.rows_so_far()::text::tsquery$$)'),
('ALTER TABLE %1$s ADD rate int DEFAULT latest_rate()'),
('ALTER TABLE %1$s ADD gone int; ALTER TABLE %1$s DROP gone'),
('ALTER TABLE %1$s ADD twice int GENERATED ALWAYS AS (ref * 2) STORED REFERENCES parent'),
('ALTER TABLE %1$s ADD half positive GENERATED ALWAYS AS (ref / 2 + 1) STORED; CREATE INDEX ON %1$s (half)'),
('ALTER TABLE %1$s ADD FOREIGN KEY (ref) REFERENCES parent'),
('ALTER TABLE %2$s ADD FOREIGN KEY (ref) REFERENCES parent'),
('ALTER TABLE %1$s ADD FOREIGN KEY (ref) REFERENCES parent; ALTER TABLE %2$s DISABLE TRIGGER ALL'),
('CREATE UNIQUE INDEX ON %2$s (code)'),
('CREATE INDEX ON %1$s (on_path(code))'),
('CREATE INDEX ON %1$s (ref DESC, code) WHERE id < 0');

-- What can be wrong with the source.  Its last row goes to the second partition.
CREATE TABLE flaws (flaw serial, code text, ref int);
INSERT INTO flaws (code, ref) VALUES ('fine', 1), ('bad', 1), (NULL, 1), ('c 1', 1), ('fine', 7), ('fine', 99), ('fine', -1);

CREATE TABLE calls (call serial, sql text);
INSERT INTO calls (sql) VALUES
($$SELECT FROM load_fact('t', 'origin.t')$$),
($$SELECT FROM generate_series(1, 2) AS round,
   load_fact('t', 'SELECT part, hashtext(n::text) AS id, code, ref FROM staged --' || round,
             key => 'part, id')$$),
($$SELECT FROM copy_tables('origin.rate, origin.t', 'k', if_exists => 'reload')$$);

-- Each feature in each layout, then random mixes, then the mixes that must not be left to chance.
CREATE TABLE cases AS
SELECT ARRAY[feature] AS features, partitioned, 1 AS flaw, 1 + (feature + partitioned::int) % 3 AS call, 30 AS size
FROM features, (VALUES (false), (true)) AS p (partitioned)
UNION ALL
SELECT ARRAY[1 + pick(5), 12 + pick(5), 17 + pick(5)], pick(2) = 0, 1 + pick(7), 1 + pick(3), 30
FROM generate_series(1, 25);
INSERT INTO cases
VALUES ('{1}', false, 1, 1, 30), ('{12}', false, 1, 3, 30), ('{3}', true, 2, 1, 30), ('{4}', true, 3, 3, 30),
       ('{5}', false, 7, 1, 30), ('{14}', true, 5, 1, 30), ('{16}', true, 6, 3, 30), ('{17}', true, 6, 1, 30),
       ('{18}', true, 6, 1, 30), ('{19}', true, 4, 1, 4200), ('{20}', false, 1, 1, 2100), ('{15,19,21}', true, 1, 2, 4200);

-- A copy ends in ANALYZE, which from version 17 evaluates index expressions without our search_path.
UPDATE cases SET call = 1 WHERE call = 3 AND 20 = ANY (features);

CREATE TABLE staged (n int, part int, code text, ref int);
CREATE TABLE origin.t (part int, id int, code text, ref int);

CREATE FUNCTION set_up(c cases) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    command text;
BEGIN
    INSERT INTO staged SELECT n, n % 2, 'c ' || n, n % 5 FROM generate_series(1, c.size) AS n
    UNION ALL SELECT 0, 1, code, ref FROM flaws WHERE flaw = c.flaw;
    INSERT INTO origin.t SELECT part, hashtext(n::text), code, ref FROM staged;
    IF c.partitioned THEN
        CREATE TABLE t (LIKE origin.t) PARTITION BY LIST (part);
        CREATE TABLE t0 PARTITION OF t DEFAULT;
        CREATE TABLE t1 (ref int, gone int, code text, id int, part int);
        ALTER TABLE t1 DROP gone;
        ALTER TABLE t ATTACH PARTITION t1 FOR VALUES IN (1);
    ELSE
        CREATE TABLE t (LIKE origin.t);
    END IF;
    CREATE UNIQUE INDEX ON t (part, id);
    FOR command IN SELECT ddl FROM features WHERE feature = ANY (c.features) LOOP
        EXECUTE format(command, 't', CASE WHEN c.partitioned THEN 't1' ELSE 't' END);
    END LOOP;
END
$$;

-- The error's SQLSTATE, or the number of rows and their digest.  Nothing is kept.
CREATE FUNCTION outcome(c cases, mode text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    PERFORM use_mode(mode);
    EXECUTE (SELECT sql FROM calls WHERE call = c.call);
    PERFORM bt_index_check(indexrelid, true) FROM pg_index
    WHERE indrelid = to_regclass(CASE WHEN c.partitioned THEN 't1' ELSE 't' END)
      AND pg_get_indexdef(indexrelid) NOT SIMILAR TO '%(on_path|early)%';
    EXECUTE $q$SELECT count(*) || ' rows ' || md5(string_agg(tableoid || t::text, ' ' ORDER BY id)) FROM t$q$ INTO result;
    RAISE SQLSTATE 'SL000';
EXCEPTION
    WHEN SQLSTATE 'SL000' THEN RETURN result;
    WHEN OTHERS THEN RETURN SQLSTATE;
END
$$;

CREATE FUNCTION compare(c cases, OUT bulk text, OUT plain text) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_up(c);
    -- A rolled-back load leaves pages behind, so the mode that needs an empty table goes first.
    bulk := outcome(c, 'bulk');
    plain := outcome(c, 'plain');
    RAISE SQLSTATE 'SL000';
EXCEPTION WHEN SQLSTATE 'SL000' THEN
END
$$;

CREATE TABLE outcomes AS SELECT c.*, o.* FROM cases AS c, compare(c) AS o;

SELECT is_empty('SELECT * FROM outcomes WHERE bulk IS DISTINCT FROM plain', 'both modes have the same outcome');
SELECT is_empty($$SELECT * FROM outcomes WHERE plain LIKE '% rows %' AND plain NOT LIKE size + 1 || ' rows %'$$,
    'each row is written once, also by a rerun with a computed key');
SELECT set_eq($$SELECT substring(plain FROM '^\w{5}$|rows') FROM outcomes$$,
    ARRAY['rows', '23502', '23503', '23505', '23514'], 'the cases succeed, or break each kind of constraint');

-- Only version 15 lets a partition generate a column that its parent does not.
CREATE TABLE t (LIKE origin.t, extra int REFERENCES parent) PARTITION BY LIST (part);
SELECT current_setting('server_version_num')::int < 160000 AS generates \gset
\if :generates
CREATE TABLE t1 (extra int GENERATED ALWAYS AS (ref * 10) STORED, LIKE origin.t);
ALTER TABLE t ATTACH PARTITION t1 DEFAULT;
SELECT fails($$load_fact('t', 'SELECT generate_series(1, 20) AS ref', lookups => '{"extra": null}')$$,
    '23503 %', 'a foreign key holds for a column that only the partition generates');
\endif

SELECT * FROM finish();
ROLLBACK;
