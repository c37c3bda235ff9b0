-- 5,000 empty tables at scale 1.  Each has three foreign keys, to tables chosen
-- at random among those before it; the first has only itself to choose from.
CREATE SCHEMA graph;
SELECT setseed(0.5);

DO $$
DECLARE
    parents int[];
BEGIN
    SET synchronous_commit = off;
    FOR n IN 1 .. greatest(10, ceil(5000 * :scale)) LOOP
        parents := ARRAY(SELECT 1 + floor(random() * (n - 1)) FROM generate_series(1, 3));
        EXECUTE format(
            'CREATE TABLE graph.t%s (id int PRIMARY KEY, name varchar(40) NOT NULL,
                 a int REFERENCES graph.t%s, b int REFERENCES graph.t%s, c int REFERENCES graph.t%s)',
            VARIADIC n || parents);
        COMMIT;
    END LOOP;
END
$$;

VACUUM ANALYZE;
