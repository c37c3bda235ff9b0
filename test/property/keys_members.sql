-- For keys of many types, the bulk writer, the plain writer and a load that is
-- over its memory budget all give what a model in plain SQL gives.
BEGIN;
\ir ../fixtures/keys.sql
\ir ../fixtures/keys_modes.sql
SELECT no_plan();
SELECT setseed(0.31) \gset
CREATE EXTENSION citext SCHEMA k;
CREATE EXTENSION amcheck SCHEMA k;

-- Each key has a part a, staged as text that is made from a number n and spelt
-- in one of two ways according to s, and some have a second part b.
CREATE TABLE cases (type, spelling, key) AS VALUES
    ('int', $$repeat('0', s) || n$$, 'a'),
    ('bigint', $$(n - 500) * 4294967296$$, 'a, b'),
    ('text', $$repeat('é', n % 23) || n / 23 || repeat(' ', s)$$, 'a'),
    ('char(16)', $$'K' || n || repeat(' ', s)$$, 'b, a'),
    ('citext', $$substr('kK', s + 1, 1) || n$$, 'a'),
    ('numeric', $$n / 10 || '.' || n % 10 || repeat('0', s)$$, 'a, b'),
    ('float8', $$CASE n % 500 WHEN 0 THEN repeat('-', s) || '0' WHEN 1 THEN 'NaN' ELSE n || 'e-3' END$$, 'a'),
    ('date', $$date '1995-01-01' + n$$, 'a'),
    ('uuid', $$CASE s WHEN 0 THEN md5(n::text) ELSE upper(md5(n::text)) END$$, 'a'),
    ('interval', $$CASE s WHEN 0 THEN n || ' days' ELSE n * 24 || ' hours' END$$, 'a'),
    ('int[]', $$ARRAY[n / 10, nullif(n % 10, 0)]$$, 'a'),
    ('bit(16)', $$n::bit(16)$$, 'a, b');

-- Loads into an empty table, then of few keys (which probes), then of many.
CREATE TABLE rounds (round, size) AS VALUES (1, 3000), (2, 25), (3, 5000);

CREATE FUNCTION stage(spelling text, size int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    TRUNCATE stg;
    EXECUTE format($q$INSERT INTO stg SELECT line, CASE WHEN pick(50) > 0 THEN (%s)::text END, nullif(pick(3), 0), repeat(pick(2)::text, 200)
                      FROM (SELECT line, pick(6000) AS n, pick(2) AS s FROM generate_series(1, $1) AS line) AS r$q$, spelling) USING size;
END
$$;

-- Load stg into the table "model", and return the counts that a load must give.
CREATE FUNCTION load_model(type text, key text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($q$
        CREATE TABLE grouped AS
        SELECT %2$s, max(sk) AS sk, min(line) AS first_line, count(line) AS staged,
               max(v) FILTER (WHERE line IS NULL) AS old_v, (array_agg(v ORDER BY line DESC NULLS LAST))[1] AS v
        FROM (SELECT NULL::int AS sk, line, a::%1$s, b, v FROM stg UNION ALL SELECT sk, NULL, a, b, v FROM model) AS both_sides
        WHERE num_nonnulls(%2$s) > 0 GROUP BY %2$s;

        TRUNCATE model;
        INSERT INTO model (sk, %2$s, v)
        SELECT coalesce(sk, (SELECT count(sk) FROM grouped) + row_number() OVER (PARTITION BY sk IS NULL ORDER BY first_line)), %2$s, v
        FROM grouped$q$, type, key);
    RETURN rows_of($q$SELECT count(*) FILTER (WHERE sk IS NULL), count(*) FILTER (WHERE v <> old_v), count(*) FILTER (WHERE v = old_v),
                             sum(staged - 1), (SELECT count(*) FROM stg) - sum(staged) FROM grouped WHERE staged > 0$q$);
END
$$;

CREATE FUNCTION check_type(type text, spelling text, key text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    mode text;
    size int;
    counts text;
BEGIN
    EXECUTE format('CREATE TABLE model (sk int, a %s, b int, v text)', type);
    FOR mode IN SELECT m.mode FROM modes AS m LOOP
        EXECUTE format('CREATE TABLE %I (sk serial, a %s, b int, v text, UNIQUE (%s))', mode, type, key);
    END LOOP;

    FOR size IN SELECT r.size FROM rounds AS r ORDER BY round LOOP
        PERFORM stage(spelling, size);
        counts := load_model(type, key);
        DROP TABLE grouped;
        FOR mode IN SELECT m.mode FROM modes AS m LOOP
            PERFORM use_mode(mode);
            RETURN NEXT holds(
                format($q$SELECT inserted, updated, existing, duplicates, skipped
                          FROM load_dimension(%L, 'SELECT %s, v, line FROM stg', overwrite => 'v', order_by => 'line',
                                              parse => '{"trim": false}')$q$, mode, key),
                counts, format('%s, %s, %s rows: the counts', type, mode, size));
        END LOOP;
    END LOOP;

    FOR mode IN SELECT m.mode FROM modes AS m LOOP
        RETURN NEXT is(differences('TABLE model', 'TABLE ' || mode), 0::bigint, format('%s, %s: the rows', type, mode));
        RETURN NEXT lives_ok(format('SELECT bt_index_check(indexrelid, true) FROM pg_index WHERE indrelid = %L::regclass', mode),
                             format('%s, %s: the index', type, mode));
        EXECUTE format('DROP TABLE %I', mode);
    END LOOP;
    DROP TABLE model;
END
$$;

CREATE TABLE stg (line int, a text, b int, v text);
SELECT check_type(type, spelling, key) FROM cases;

-- A full extract without overwrite, whose keys alone pass the smallest budget.
CREATE TABLE known AS SELECT row_number() OVER () AS sk, md5(n::text) AS id FROM generate_series(1, 20000) AS n WHERE pick(10) > 0;
CREATE TABLE extract AS SELECT line, md5(pick(21000)::text) AS id FROM generate_series(1, 25000) AS line;
CREATE TABLE extract_model AS
TABLE known UNION ALL
SELECT (SELECT max(sk) FROM known) + row_number() OVER (ORDER BY min(line)), id
FROM extract WHERE id NOT IN (SELECT id FROM known) GROUP BY id;
ANALYZE extract;

CREATE FUNCTION check_extract(mode text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM use_mode(mode);
    CREATE TABLE dim AS TABLE known;
    ANALYZE dim;
    RETURN NEXT holds($q$SELECT existing, duplicates FROM load_dimension('dim', 'extract', 'id')$q$,
        rows_of('SELECT count(DISTINCT id) FILTER (WHERE sk > 0), count(*) - count(DISTINCT id) FROM extract LEFT JOIN known USING (id)'),
        format('a full extract, %s: the counts', mode));
    RETURN NEXT is(differences('TABLE dim', 'TABLE extract_model'), 0::bigint, format('a full extract, %s: the rows', mode));
    DROP TABLE dim;
END
$$;
SELECT check_extract(mode) FROM modes;

SELECT * FROM finish();
ROLLBACK;
