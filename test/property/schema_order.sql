-- On random graphs, load_order agrees with a model written in plain SQL.
BEGIN;
SELECT plan(3);
SELECT setseed(0.25);

CREATE TEMP TABLE node AS
SELECT format('g%s', g) AS graph, n, format('g%s.t%s', g, n) AS name
FROM generate_series(1, 8) AS g, generate_series(1, 20) AS n;

-- From a few chains in the first graph to one big cycle in the last.
CREATE TEMP TABLE edge AS
SELECT c.name AS child, p.name AS parent
FROM node AS c JOIN node AS p USING (graph)
WHERE random() < 0.02 + 0.012 * substr(graph, 2)::int + 0 * c.n * p.n;

DO $$
DECLARE
    command text;
BEGIN
    FOR command IN
        SELECT DISTINCT format('CREATE SCHEMA %s', graph) FROM node
        UNION ALL SELECT format('CREATE TABLE %s (id int PRIMARY KEY)', name) FROM node
        UNION ALL SELECT format('ALTER TABLE %s ADD FOREIGN KEY (id) REFERENCES %s', child, parent) FROM edge
    LOOP
        EXECUTE command;
    END LOOP;
END
$$;

CREATE TEMP TABLE reach AS
WITH RECURSIVE r (child, parent) AS (
    SELECT name, name FROM node
    UNION SELECT r.child, e.parent FROM r JOIN edge AS e ON e.child = r.parent
)
TABLE r;

CREATE TEMP TABLE component AS
SELECT a.child AS name, min(a.parent COLLATE "C") AS leader, count(*) AS size
FROM reach AS a JOIN reach AS b ON (a.child, a.parent) = (b.parent, b.child)
GROUP BY a.child;

CREATE TEMP TABLE model AS
WITH RECURSIVE depth (leader, level) AS (
    SELECT leader, 0 FROM component
    UNION
    SELECT c.leader, level + 1
    FROM depth JOIN component AS p USING (leader)
    JOIN edge ON parent = p.name
    JOIN component AS c ON c.name = child AND c.leader <> p.leader
)
SELECT name, leader, size, max(level) AS level FROM component JOIN depth USING (leader)
GROUP BY name, leader, size;

SELECT results_eq(
    $$SELECT * FROM starload.load_order((SELECT string_agg(DISTINCT graph || '.*', ',') FROM node))$$,
    $$SELECT row_number() OVER (ORDER BY level, name COLLATE "C")::int, name, level,
             CASE WHEN size > 1 THEN dense_rank() OVER (PARTITION BY size > 1 ORDER BY level, leader) END::int,
             ARRAY(SELECT parent FROM edge WHERE child = name AND parent <> name ORDER BY parent COLLATE "C")
      FROM model ORDER BY 1$$,
    'steps, levels, cycles and dependencies');

SELECT bag_eq(
    'SELECT name, table_name FROM node, starload.load_order(name)',
    'TABLE reach',
    'parents, from every table');

SELECT bag_eq(
    $$SELECT name, table_name FROM node, starload.load_order(name, 'children')$$,
    'SELECT DISTINCT down.parent AS name, up.parent FROM reach AS down JOIN reach AS up USING (child)',
    'children, from every table');

SELECT * FROM finish();
ROLLBACK;
