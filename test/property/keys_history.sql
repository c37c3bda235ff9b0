-- However a change log is shuffled, split and replayed, it gives one history;
-- and a series of states gives the history that plain SQL derives from it.
BEGIN;
\ir ../fixtures/keys.sql
\ir ../fixtures/keys_modes.sql
SELECT no_plan();
SELECT setseed(0.52) \gset

CREATE FUNCTION new_history(type text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS dim;
    EXECUTE format('CREATE TABLE dim (sk serial, id int, city text, name int, valid_from %1$s, valid_to %1$s, is_current boolean,
                                      UNIQUE (id, valid_from))', type);
    CREATE UNIQUE INDEX ON dim (id) WHERE is_current;
END
$$;
\set history '$$SELECT id, city, name, valid_from::date, valid_to::date, is_current FROM dim$$'

-- Dates before 2000 are negative numbers inside the server.
CREATE TABLE log AS
SELECT DISTINCT ON (id, at) *
FROM (SELECT pick(2500) AS id, date '1999-12-15' + pick(30) AS at, repeat(pick(3)::text, 100) AS city, pick(9) AS name
      FROM generate_series(1, 9000)) AS r;
CREATE TABLE log_model AS
SELECT id, city, first_value(name) OVER (PARTITION BY id ORDER BY at DESC) AS name, at, lead(at) OVER w AS until, lead(at) OVER w IS NULL AS is_open
FROM log WINDOW w AS (PARTITION BY id ORDER BY at);

-- Each batch has its own changes, and replays some of any other's.
CREATE FUNCTION load_shuffled() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    r record;
    well_kept boolean := true;
BEGIN
    CREATE TABLE dealt AS SELECT *, CASE WHEN pick(300) = 0 THEN 3 ELSE (ARRAY[1, 2, 4])[1 + pick(3)] END AS batch FROM log;
    FOR i IN 1..4 LOOP
        CREATE TABLE earlier AS SELECT sk, id, valid_from FROM dim;
        SELECT * INTO r FROM load_dimension('dim',
            format('SELECT * FROM (SELECT * FROM dealt WHERE batch = %s UNION ALL SELECT * FROM dealt WHERE pick(%s) = 0) d ORDER BY random()',
                   i, CASE i WHEN 3 THEN 300 ELSE 4 END),
            changed_at => 'at', overwrite => 'name');
        well_kept := well_kept AND r.staged = r.inserted + r.versioned + r.updated + r.existing + r.duplicates
            AND differences('TABLE earlier', 'SELECT sk, id, valid_from FROM dim') = r.inserted + r.versioned;
        DROP TABLE earlier;
    END LOOP;
    DROP TABLE dealt;
    RETURN well_kept;
END
$$;

CREATE TABLE states AS
SELECT day, id, repeat((pick(5) / 4)::text, 200) AS city, pick(5) / 4 AS name
FROM generate_series(0, 4) AS day, generate_series(1, 4000) AS id WHERE pick(6) > 0;
CREATE TABLE state_model AS
WITH starts AS (
    SELECT *, (lag(day) OVER w, lag(city) OVER w) IS DISTINCT FROM (day - 1, city) AS starts,
           first_value(name) OVER (PARTITION BY id ORDER BY day DESC) AS newest
    FROM states WINDOW w AS (PARTITION BY id ORDER BY day)
), versions AS (
    SELECT *, count(*) FILTER (WHERE starts) OVER (PARTITION BY id ORDER BY day) AS version FROM starts
)
SELECT id, city, newest, date '1999-12-30' + min(day) AS since, date '1999-12-31' + nullif(max(day), 4) AS until, max(day) = 4 AS is_open
FROM versions GROUP BY id, version, city, newest;

CREATE FUNCTION check_mode(mode text, type text, history text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM use_mode(mode), new_history(type);
    RETURN NEXT ok(load_shuffled(), format('%s: each change is counted once, and no surrogate changes', mode));
    RETURN NEXT is(differences(history, 'TABLE log_model'), 0::bigint, format('%s: shuffled changes give the model''s history', mode));
    RETURN NEXT gives($q$load_dimension('dim', 'log', changed_at => 'at', overwrite => 'name')$q$,
        (SELECT format('staged=%1$s existing=%1$s', count(*)) FROM log), format('%s: a replay changes nothing', mode));

    PERFORM new_history(type);
    PERFORM load_dimension('dim', 'SELECT * FROM states WHERE day = ' || day, track => 'city', overwrite => 'name',
                           on_absent => 'close', as_of => date '1999-12-30' + day)
    FROM generate_series(0, 4) AS day;
    RETURN NEXT is(differences(history, 'TABLE state_model'), 0::bigint, format('%s: states give the model''s history', mode));
    RETURN NEXT is(differences('SELECT sk FROM dim', 'SELECT generate_series(1, count(*)) FROM dim'), 0::bigint, format('%s: keys are consecutive', mode));
END
$$;
SELECT check_mode(mode, type, :history)
FROM (VALUES ('bulk', 'date'), ('plain', 'timestamp'), ('spilled', 'timestamptz')) AS cases (mode, type);

SELECT * FROM finish();
ROLLBACK;
