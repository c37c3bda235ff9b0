-- Deletes, scopes, partial rows and several feeds give what plain SQL derives
-- from the same rows, in any order of arrival and past the memory budget.
BEGIN;
\ir ../fixtures/keys.sql
\ir ../fixtures/keys_modes.sql
SELECT no_plan();
SELECT setseed(0.16) \gset

CREATE TABLE dim (sk serial, id int, city text, name int, valid_from date, valid_to date, is_current boolean, UNIQUE (id, valid_from));
CREATE UNIQUE INDEX ON dim (id) WHERE is_current;
CREATE TABLE fact (id int PRIMARY KEY, grp int, a text, b int, seq int);
CREATE FUNCTION wide(below int) RETURNS text LANGUAGE sql RETURN repeat(pick(below)::text, 300);
CREATE FUNCTION agrees(query text, model text, description text) RETURNS text
LANGUAGE sql RETURN is(differences(query, 'TABLE ' || model), 0::bigint, description);

-- A log in which each delete follows values.  A delete never comes in an
-- earlier batch than the first change after the delete before it.
CREATE TABLE log AS
WITH times AS (SELECT DISTINCT pick(900) AS id, date '1999-12-20' + pick(20) AS at FROM generate_series(1, 4000)),
drawn AS (SELECT *, pick(3) = 0 AS wish, 1 + pick(3) AS batch FROM times ORDER BY id, at),
marked AS (SELECT *, wish AND NOT lag(wish, 1, true) OVER (PARTITION BY id ORDER BY at) AS gone FROM drawn),
lives AS (SELECT *, count(*) FILTER (WHERE gone) OVER (PARTITION BY id ORDER BY at) - gone::int AS life FROM marked)
SELECT id, at, gone, CASE WHEN NOT gone THEN wide(3) END AS city, CASE WHEN NOT gone THEN pick(9) END AS name,
       CASE WHEN gone THEN greatest(batch, first_value(batch) OVER (PARTITION BY id, life ORDER BY at)) ELSE batch END AS batch
FROM lives;
CREATE TABLE log_model AS
SELECT id, city, first_value(name) OVER (PARTITION BY id ORDER BY at DESC), at, until, until IS NULL AS is_open
FROM (SELECT *, lead(at) OVER (PARTITION BY id ORDER BY at) AS until FROM log) AS l WHERE NOT gone;

-- Two feeds take turns: one has the city, and the other the name.
CREATE TABLE turns AS
SELECT day, id, date '2000-01-01' + day AS at,
       CASE WHEN day % 2 = 0 THEN day || wide(3) END AS city, CASE WHEN day % 2 = 1 THEN day END AS name
FROM generate_series(0, 3) AS day, generate_series(1, 2500) AS id WHERE pick(4) > 0;
CREATE TABLE turn_model AS
SELECT id, max(city COLLATE "C") OVER w, max(name) OVER w AS name, at, lead(at) OVER w FROM turns WINDOW w AS (PARTITION BY id ORDER BY at);

-- Partial updates and deletes of facts.  Each batch also replays older rows of facts that exist.
CREATE TABLE events AS
SELECT seq, 1 + seq / 2001 AS batch, pick(2000) AS id, pick(6) = 0 AS gone,
       CASE WHEN pick(3) > 0 THEN wide(9) END AS a, CASE WHEN pick(2) > 0 THEN pick(99) END AS b
FROM generate_series(1, 6000) AS seq;
CREATE TABLE event_model AS
SELECT id, (array_agg(a ORDER BY seq DESC) FILTER (WHERE a IS NOT NULL))[1] AS a,
       (array_agg(b ORDER BY seq DESC) FILTER (WHERE b IS NOT NULL))[1] AS b, max(seq)
FROM (SELECT *, max(seq) FILTER (WHERE gone) OVER (PARTITION BY id) AS last_delete FROM events) AS e
WHERE seq > coalesce(last_delete, 0) GROUP BY id;

-- Extracts of some groups, whose keys are wide enough to spill.
CREATE TABLE line (id text PRIMARY KEY, grp text, b int);
CREATE TABLE extracts AS
SELECT run, rpad(n::text, 250, '.') AS id, rpad((n / 2)::text, 250, '.') AS grp, pick(2) AS b
FROM generate_series(1, 2) AS run, generate_series(1, 6000) AS n WHERE pick(4) > 0;
CREATE TABLE group_model AS
SELECT id, grp, b FROM extracts WHERE run = 2 OR grp NOT IN (SELECT grp FROM extracts WHERE run = 2);
CREATE TABLE condition_model AS
SELECT id, grp, b FROM extracts WHERE run = 2 OR b = 0 AND id NOT IN (SELECT id FROM extracts WHERE run = 2);

CREATE FUNCTION check_mode(mode text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    history CONSTANT text := 'SELECT id, city, name, valid_from, valid_to FROM dim';
    scope record;
BEGIN
    PERFORM use_mode(mode);
    TRUNCATE dim, fact;
    RETURN NEXT is(bool_and(staged = inserted + versioned + updated + existing + duplicates + closed), true, mode || ': each change is counted once')
    FROM generate_series(1, 3) AS n,
         load_dimension('dim', format('SELECT * FROM log WHERE batch = %1$s OR batch < %1$s AND pick(4) = 0 ORDER BY random()', n),
                        changed_at => 'at', overwrite => 'name', deleted_when => 'gone');
    RETURN NEXT agrees('SELECT id, city, name, valid_from, valid_to, is_current FROM dim', 'log_model', mode || ': a shuffled log with deletes');
    RETURN NEXT gives($q$load_dimension('dim', 'log', changed_at => 'at', overwrite => 'name', deleted_when => 'gone')$q$,
        (SELECT format('staged=%1$s existing=%1$s', count(*)) FROM log), mode || ': its replay changes nothing');

    TRUNCATE dim;
    PERFORM FROM generate_series(0, 3) AS n,
        load_dimension('dim', format('SELECT id, at, %s FROM turns WHERE day = %s ORDER BY random()', (ARRAY['city', 'name'])[1 + n % 2], n),
                       columns => '{"*": null}', track => '*', as_of => date '2000-01-01' + n, changed_at => CASE WHEN n IN (1, 2) THEN 'at' END);
    RETURN NEXT agrees(history, 'turn_model', mode || ': two feeds, as states and as logs');
    TRUNCATE dim;
    PERFORM FROM generate_series(0, 1) AS n,
        load_dimension('dim', format('SELECT * FROM turns WHERE day / 2 = %1$s OR day / 2 < %1$s AND pick(3) = 0 ORDER BY random()', n),
                       changed_at => 'at', ignore_nulls => '*');
    RETURN NEXT agrees(history, 'turn_model', mode || ': the same as one log with nulls');

    PERFORM FROM generate_series(1, 3) AS n,
        load_fact('fact', format('SELECT id, a, b, seq, gone FROM events WHERE batch = %1$s
                                  OR batch < %1$s AND pick(2) = 0 AND id IN (SELECT id FROM fact) ORDER BY random()', n),
                  key => 'id', overwrite => '*', newer => 'seq', ignore_nulls => 'a, b', deleted_when => 'gone');
    RETURN NEXT agrees('SELECT id, a, b, seq FROM fact', 'event_model', mode || ': partial updates and deletes of facts');

    FOR scope IN VALUES ('grp', 'group_model'), ('b = 1', 'condition_model') LOOP
        TRUNCATE line;
        INSERT INTO line SELECT id, grp, b FROM extracts WHERE run = 1;
        PERFORM load_fact('line', 'SELECT * FROM extracts WHERE run = 2 ORDER BY random()',
                          key => 'id', overwrite => 'b', on_absent => 'delete', scope => scope.column1);
        RETURN NEXT agrees('TABLE line', scope.column2, format('%s: scope %s', mode, scope.column1));
    END LOOP;
END
$$;
SELECT check_mode(mode) FROM modes;

-- Every order of five changes, loaded one by one, gives one history or is refused.
CREATE TABLE five (n, gone, city) AS VALUES (1, false, 'a'), (2, false, 'b'), (3, true, NULL), (4, false, 'c'), (5, true, NULL);
CREATE FUNCTION history_after(arrival int[]) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM dim;
    PERFORM FROM unnest(arrival) AS i,
        load_dimension('dim', $q$SELECT 1 AS id, city, gone, date '2000-01-01' + n AS at FROM five WHERE n = $q$ || i,
                       changed_at => 'at', deleted_when => 'gone', history => '{"inclusive": false}');
    RETURN rows_of($q$SELECT city, valid_from - '2000-01-01', valid_to - '2000-01-01' FROM dim ORDER BY 2$q$);
EXCEPTION WHEN object_not_in_prerequisite_state THEN
    RETURN 'refused';
END
$$;
TRUNCATE dim;
CREATE TABLE outcomes AS
WITH RECURSIVE orders (arrival) AS (SELECT '{}'::int[] UNION ALL SELECT arrival || n FROM orders, five WHERE n <> ALL (arrival))
SELECT history_after(arrival) AS history,
       array_position(arrival, 3) < least(array_position(arrival, 1), array_position(arrival, 2))
       OR array_position(arrival, 5) < array_position(arrival, 4) AS delete_is_early
FROM orders WHERE cardinality(arrival) = 5;
SELECT holds($$SELECT DISTINCT history FROM outcomes WHERE history <> 'refused' OR NOT delete_is_early$$,
             '("(a,1,2) (b,2,3) (c,4,5)")', 'only a delete that comes before its insert is refused');

SELECT * FROM finish();
ROLLBACK;
