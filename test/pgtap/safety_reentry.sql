-- A function in the source cannot alter a table that the load has planned with.
BEGIN;
\ir ../fixtures/keys.sql
SELECT no_plan();

CREATE TABLE dim (sk serial PRIMARY KEY, id int UNIQUE);
CREATE TABLE parent (code int PRIMARY KEY);
CREATE TABLE fact (sk int REFERENCES dim, code int REFERENCES parent, v int);
CREATE TABLE bad (id int, reason text);
INSERT INTO dim (id) VALUES (1);
INSERT INTO parent VALUES (1);
CREATE FUNCTION meddle(change text) RETURNS int LANGUAGE plpgsql AS 'BEGIN EXECUTE change; RETURN 1; END';

SELECT fails(format($$load_fact('fact', %L, on_missing => 'reject', rejects => 'bad')$$,
                    format('SELECT generate_series(1, 20) AS id, 1 AS code, (SELECT meddle(%L)) AS v', change)),
             '55006 %', change)
FROM unnest(ARRAY['ALTER TABLE fact ALTER v TYPE text', 'ALTER TABLE dim ALTER id TYPE text',
                  'ALTER TABLE parent ALTER code TYPE numeric', 'ALTER TABLE bad ALTER id TYPE text']) AS change;

SELECT * FROM finish();
ROLLBACK;
