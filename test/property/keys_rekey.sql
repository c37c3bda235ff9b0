-- After late changes, rekey and a rerun by member both give the versions that
-- plain SQL finds for the facts.
BEGIN;
\ir ../fixtures/keys.sql
\ir ../fixtures/keys_modes.sql
SELECT no_plan();
SELECT setseed(0.16) \gset

-- Wide keys outgrow the smallest memory budget in every join.
CREATE TABLE log AS
SELECT DISTINCT ON (id, at) *
FROM (SELECT repeat('k', 150) || pick(2500) AS id, date '1999-12-15' + pick(30) AS at, pick(99) AS city FROM generate_series(1, 8000)) AS r;
CREATE TABLE early AS SELECT DISTINCT ON (id) * FROM log ORDER BY id, random();
CREATE TABLE calendar AS SELECT n AS day_sk, date '1999-12-10' + n AS day FROM generate_series(0, 39) AS n;
ALTER TABLE calendar ADD PRIMARY KEY (day_sk), ADD UNIQUE (day);
CREATE TABLE events AS SELECT DISTINCT id, date '1999-12-10' + pick(40) AS day FROM early, generate_series(1, 3);

CREATE FUNCTION check_mode(mode text, event_time text, history text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    entry jsonb := format('{"sk": {"history": %s}}', history);
    wrong bigint;
BEGIN
    PERFORM use_mode(mode);
    DROP TABLE IF EXISTS dim, fact, rerun, model;
    CREATE TABLE dim (sk serial PRIMARY KEY, id text, city int, valid_from date, valid_to date, UNIQUE (id, valid_from));
    CREATE TABLE fact (sk int REFERENCES dim, day date, day_sk int REFERENCES calendar);
    CREATE TABLE rerun (sk int REFERENCES dim, day date, PRIMARY KEY (sk, day));
    PERFORM load_dimension('dim', 'early', changed_at => 'at');
    PERFORM load_fact('fact', 'events', event_time => 'day'), load_fact('rerun', 'events', 'sk, day', event_time => 'day');
    PERFORM load_dimension('dim', 'log', changed_at => 'at', history => history::jsonb);
    ANALYZE dim, fact, rerun, events;

    CREATE TABLE model AS
    SELECT DISTINCT ON (id, day) sk, day FROM events JOIN dim USING (id) ORDER BY id, day, valid_from > day, abs(day - valid_from);
    wrong := differences('SELECT sk, day FROM fact', 'TABLE model') / 2;
    RETURN NEXT cmp_ok(wrong, '>', 1000::bigint, format('%s: late changes leave facts on the wrong versions', mode));
    RETURN NEXT is((SELECT updated FROM rekey('fact', event_time, entry)), wrong, format('%s: rekey counts them', mode));
    RETURN NEXT is(differences('SELECT sk, day FROM fact', 'TABLE model'), 0::bigint, format('%s: and gives the model''s', mode));

    PERFORM load_fact('rerun', 'SELECT * FROM events ORDER BY random() LIMIT 20', 'sk, day', event_time => 'day', lookups => entry);
    PERFORM load_fact('rerun', 'events', 'sk, day', event_time => 'day', lookups => entry);
    RETURN NEXT is(differences('TABLE rerun', 'TABLE model'), 0::bigint, format('%s: so do reruns, small and large', mode));
END
$$;
SELECT check_mode(mode, event_time, history)
FROM (VALUES ('bulk', 'day', '{}'), ('plain', 'day_sk', '{"inclusive": true}'), ('spilled', 'day_sk', '{}')) AS cases (mode, event_time, history);

SELECT * FROM finish();
ROLLBACK;
