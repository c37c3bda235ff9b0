-- On random graphs with cycles and links, a subset is what a plain SQL model gives.
BEGIN;
SET client_min_messages = warning;
SET jit = off;
SELECT no_plan();
\ir ../fixtures/subset_model.sql

CREATE FUNCTION pg_temp.check_seed(seed int) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    CALL pg_temp.make_graph(seed);
    PERFORM set_config('starload.bulk', (seed % 7 <> 0)::text, true);
    RETURN is(pg_temp.subset_difference(seed, NULL), NULL, 'seed ' || seed);
END $$;

SELECT pg_temp.check_seed(seed) FROM generate_series(1, 30) seed;

SELECT * FROM finish();
ROLLBACK;
