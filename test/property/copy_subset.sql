-- On random graphs with cycles, a subset is what a plain SQL model gives.
BEGIN;
SET client_min_messages = warning;
SELECT no_plan();

-- The model: each row that references another, by table number and key.
CREATE TEMP TABLE reference (child int, child_id int, parent int, parent_id int);

CREATE PROCEDURE pg_temp.make_graph() LANGUAGE plpgsql AS $$
DECLARE
    parent int;
BEGIN
    DROP SCHEMA IF EXISTS g, m CASCADE;
    CREATE SCHEMA g;
    DELETE FROM reference;
    FOR t IN 1..5 LOOP
        IF random() < 0.25 THEN
            EXECUTE format('CREATE TABLE g.t%1$s (id int PRIMARY KEY, f1 int, f2 int) PARTITION BY RANGE (id);
                            CREATE TABLE g.low%1$s PARTITION OF g.t%1$s FOR VALUES FROM (0) TO (15);
                            CREATE TABLE g.high%1$s PARTITION OF g.t%1$s DEFAULT', t);
        ELSE
            EXECUTE format('CREATE TABLE g.t%s (id int PRIMARY KEY, f1 int, f2 int)', t);
        END IF;
        EXECUTE format('INSERT INTO g.t%s SELECT n, CASE WHEN random() < 0.7 THEN ceil(random() * 30) END,
                        CASE WHEN random() < 0.4 THEN ceil(random() * 30) END FROM generate_series(1, 30) n', t);
    END LOOP;
    FOR t IN 1..5 LOOP
        FOR f IN 1..2 LOOP
            CONTINUE WHEN random() < 0.25;
            parent := ceil(random() * 5);
            EXECUTE format('ALTER TABLE g.t%1$s ADD FOREIGN KEY (f%2$s) REFERENCES g.t%3$s;
                            INSERT INTO reference SELECT %1$s, id, %3$s, f%2$s FROM g.t%1$s WHERE f%2$s > 0',
                           t, f, parent);
        END LOOP;
    END LOOP;
END $$;

CREATE FUNCTION pg_temp.model(down bool, whole int) RETURNS TABLE (t int, id int, pulled bool) LANGUAGE sql AS $$
    WITH RECURSIVE below (t, id) AS (
        SELECT 1, generate_series(7, 30, 7)
        UNION SELECT child, child_id FROM below JOIN reference ON (parent, parent_id) = (t, id) WHERE down),
    kept AS (TABLE below UNION SELECT whole, generate_series(1, 30) WHERE whole IS NOT NULL),
    above (t, id) AS (
        TABLE kept
        UNION SELECT parent, parent_id FROM above JOIN reference ON (child, child_id) = (t, id))
    SELECT t, id, (t, id) NOT IN (TABLE kept) FROM above
$$;

CREATE FUNCTION pg_temp.check_seed(seed int) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    down bool := seed % 2 = 0;
    whole int := CASE WHEN seed % 3 = 0 THEN 2 END;
    copied text;
    pulled int8;
BEGIN
    PERFORM setseed(seed / 1000.0);
    CALL pg_temp.make_graph();
    SELECT string_agg(format('SELECT %s, id FROM %s', right(target_table, 1), target_table), ' UNION ALL '),
           sum(pulled_in) INTO copied, pulled
    FROM starload.copy_tables('g.t1', 'm', CASE WHEN down THEN 'children' ELSE 'parents' END,
                              filter => 'id % 7 = 0', whole => 'g.t' || whole);
    RETURN NEXT bag_eq(copied, format('SELECT t, id FROM pg_temp.model(%L, %L)', down, whole), 'rows, seed ' || seed);
    RETURN NEXT is(pulled, (SELECT count(*) FROM pg_temp.model(down, whole) m WHERE m.pulled), 'pulled_in');
END $$;

SELECT pg_temp.check_seed(seed) FROM generate_series(1, 18) seed;

SELECT * FROM finish();
ROLLBACK;
