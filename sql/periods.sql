-- The examples of docs/periods.md and docs/scheduling.md.
SET client_min_messages = warning;
CREATE SCHEMA app;
CREATE SCHEMA rpt;
CREATE TABLE app.customer (customer_id text PRIMARY KEY, name text);
CREATE TABLE app.sale (sale_id int PRIMARY KEY, customer_id text, amount int, void bool);
INSERT INTO app.customer VALUES ('C1', 'Ann'), ('C2', 'Bo');
INSERT INTO app.sale VALUES (1, 'C1', 10, false), (2, 'C2', 20, false), (3, 'C2', 30, true);

-- period_key
SELECT grain, starload.period_key(date '2009-03-26', grain) AS calendar,
       starload.period_key(date '2009-03-26', grain, first_month => 2) AS fiscal
FROM unnest('{year, quarter, month, week, day}'::text[]) AS grain;

-- snapshot
SELECT * FROM starload.snapshot('app.*', 'history', 200901);
ALTER TABLE app.sale ALTER amount TYPE numeric;
UPDATE app.sale SET amount = 2.6 WHERE sale_id = 1;
SELECT * FROM starload.snapshot('app.*', 'history', 200902);
SELECT * FROM history.sale ORDER BY snapshot_period, sale_id;
ALTER TABLE app.sale ALTER sale_id TYPE text;
SELECT * FROM starload.snapshot('app.*', 'history', 200902);

-- refresh_period
CREATE TABLE rpt.customer (
    customer_sk int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    quarter int NOT NULL, customer_id text, name text
);
CREATE TABLE rpt.sale (
    sale_sk int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    quarter int NOT NULL, customer_sk int REFERENCES rpt.customer, amount numeric
);
PREPARE refresh (int) AS
SELECT * FROM starload.refresh_period('{
    "rpt.customer": {"source": "app.customer", "key": "customer_id"},
    "rpt.sale": "SELECT * FROM app.sale WHERE NOT void"
}', 'quarter', $1);
EXECUTE refresh(200901);
EXECUTE refresh(200902);
UPDATE app.customer SET name = 'Anna' WHERE customer_id = 'C1';
EXECUTE refresh(200902);
EXECUTE refresh(200901);

-- clear_period and reseed
SELECT * FROM starload.clear_period('rpt.customer', 'quarter', 200902);
SELECT * FROM starload.clear_period('rpt.customer, rpt.sale', 'quarter', 200902);
DELETE FROM rpt.sale;
SELECT * FROM starload.reseed('rpt.*');

-- A procedure, with a log
DROP SCHEMA history CASCADE;
CREATE TABLE snapshot_log AS
SELECT now() AS run_at, * FROM starload.snapshot('app.*', 'history')
WITH NO DATA;

CREATE PROCEDURE nightly() LANGUAGE plpgsql AS $$
DECLARE
    yesterday int := starload.period_key(now() - interval '1 day');
    source text;
BEGIN
    FOREACH source IN ARRAY ARRAY['app', 'crm'] LOOP
        BEGIN
            INSERT INTO snapshot_log
            SELECT now(), * FROM starload.snapshot(source || '.*', source || '_history', yesterday);
        EXCEPTION WHEN OTHERS THEN
            RAISE WARNING 'snapshot of % failed: %', source, SQLERRM;
        END;
        COMMIT;
    END LOOP;
END
$$;

CALL nightly();
SELECT table_name, inserted FROM snapshot_log ORDER BY step;

DROP PROCEDURE nightly;
DROP TABLE snapshot_log;
DROP SCHEMA app, app_history, rpt CASCADE;
