-- On random stars and snowflakes, load_star equals the same loads called one
-- by one, its dry run gives its counts, and a second run changes nothing.
BEGIN;
\ir ../fixtures/star.sql
\ir ../fixtures/keys_modes.sql
SELECT no_plan();
SELECT setseed(0.21) \gset

-- A table's parents have lower numbers; its name says nothing of that.
CREATE TABLE shape (n int, name text, is_fact bool, has_history bool, parents text[]);

CREATE FUNCTION make_star() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    dimensions int := 2 + pick(4);
    t shape;
BEGIN
    TRUNCATE shape;
    DROP SCHEMA IF EXISTS whole, single, stg CASCADE;
    CREATE SCHEMA whole;
    CREATE SCHEMA single;
    CREATE SCHEMA stg;
    FOR i IN 1..dimensions + 1 + pick(2) LOOP
        INSERT INTO shape
        SELECT i, chr(97 + pick(26)) || i, i > dimensions, i <= dimensions AND pick(2) = 0, array(
            SELECT name FROM shape AS p WHERE NOT is_fact AND (pick(3) = 0 OR (i > dimensions AND NOT EXISTS (
                SELECT FROM shape WHERE NOT is_fact AND p.name = ANY (parents)))))
        RETURNING * INTO t;
        EXECUTE string_agg(format('CREATE TABLE %1$s.%2$s (sk serial PRIMARY KEY, %2$s_id int, value int%3$s, %4$s);', home, t.name,
                (SELECT string_agg(format(', %2$s_sk int REFERENCES %1$s.%2$s', home, p), '') FROM unnest(t.parents) AS p),
                format(CASE WHEN t.has_history THEN 'valid_from date, valid_to date, UNIQUE (%s_id, valid_from)'
                            WHEN t.is_fact THEN 'at date, UNIQUE (%s_id)' ELSE 'UNIQUE (%s_id)' END, t.name)), '')
            FROM unnest('{whole,single}'::text[]) AS home;
    END LOOP;
END
$$;

-- Dimensions grow each night.  Facts are a sample, some of them from days to come.
CREATE FUNCTION stage(t shape, night int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('DROP TABLE IF EXISTS stg.%1$s; CREATE TABLE stg.%1$s AS SELECT n AS %1$s_id, pick(2) AS value%2$s%3$s',
        t.name, (SELECT string_agg(format(', nullif(pick(%s), 0) AS %s_id', 5 * night, p), '') FROM unnest(t.parents) AS p),
        CASE WHEN t.is_fact THEN $q$, date '2020-01-01' + pick(5) AS at FROM generate_series(1, 60) AS n WHERE pick(2) = 0$q$
             ELSE format(' FROM generate_series(1, %s) AS n', 5 * night) END);
END
$$;

CREATE FUNCTION load_singly(t shape, day date) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    target regclass := 'single.' || t.name;
    source text := 'stg.' || t.name;
    moved bigint := 0;
BEGIN
    IF NOT t.is_fact THEN
        RETURN ARRAY[staged, inserted, updated, versioned, existing, 0] FROM load_dimension(target, source, as_of => day,
            track => CASE WHEN t.has_history THEN '*' END, overwrite => CASE WHEN NOT t.has_history THEN '*' END);
    END IF;
    IF EXISTS (SELECT FROM shape WHERE name = ANY (t.parents) AND has_history) THEN
        moved := sum(updated) FROM rekey(target, 'at');
    END IF;
    RETURN ARRAY[staged, inserted, updated, 0, existing, moved]
    FROM load_fact(target, source, key => t.name || '_id', overwrite => '*', event_time => 'at');
END
$$;

CREATE FUNCTION load_whole(day date, dry_run bool) RETURNS jsonb LANGUAGE sql AS $$
    SELECT jsonb_object_agg(substr(table_name, 7), ARRAY[staged, inserted, updated, versioned, existing, rekeyed])
    FROM load_star((SELECT string_agg('whole.' || name, ',') FROM shape WHERE is_fact), 'stg.*',
                   '{"*": {"event_time": "at"}}', day, dry_run => dry_run)
$$;

CREATE FUNCTION contents(home text, columns text) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(rows_of(format('SELECT %s FROM %s.%s ORDER BY sk', columns, home, name)), ' | ' ORDER BY n) FROM shape
$$;

CREATE SEQUENCE rekeyed;
CREATE FUNCTION check_star(mode text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    day date;
    counts jsonb;
    before text;
BEGIN
    PERFORM use_mode(mode), make_star();
    FOR night IN 1..3 LOOP
        day := date '2020-01-01' + night;
        PERFORM stage(shape, night) FROM shape;
        counts := jsonb_object_agg(name, load_singly(t, day)) FROM (SELECT * FROM shape ORDER BY n) AS t;
        PERFORM nextval('rekeyed') FROM jsonb_each(counts) WHERE (value -> 5)::int > 0;
        RETURN NEXT is(load_whole(day, true), counts, mode || ': the counts of a dry run');
        RETURN NEXT is(load_whole(day, false), counts, mode || ': and of the real one');
        RETURN NEXT is(contents('whole', '*'), contents('single', '*'), mode || ': the rows and their keys');
    END LOOP;
    before := contents('whole', 'ctid, *');
    PERFORM load_whole(day, false);
    RETURN NEXT is(contents('whole', 'ctid, *'), before, mode || ': a second run touches no row');
END
$$;
SELECT check_star(mode) FROM unnest('{bulk,plain,spilled}'::text[]) AS mode, generate_series(1, 2);
SELECT cmp_ok(currval('rekeyed'), '>', 3::bigint, 'late changes were among the cases');

SELECT * FROM finish();
ROLLBACK;
