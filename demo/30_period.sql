-- Periods: one snapshot a quarter, refreshed every day.

SELECT starload.period_key(date '2025-03-26') AS march, starload.period_key(date '2025-04-02') AS april;

-- The last run of the first quarter, and the first run of the second.
SELECT * FROM starload.snapshot('app.*', 'history', 202501);
SELECT * FROM starload.snapshot('app.*', 'history', 202502);

-- A day later, only what has changed is written, and a new column is followed.
UPDATE app.repair SET status = 'done' WHERE repair_id <= 30;
DELETE FROM app.repair WHERE repair_id > 590;
ALTER TABLE app.account ADD COLUMN phone text;

SELECT * FROM starload.snapshot('app.*', 'history', 202502);

-- Tables of your own design: foreign keys are looked up within the quarter.
CREATE SCHEMA rpt;
CREATE TABLE rpt.account (
    account_sk int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    quarter int NOT NULL,
    account_id int NOT NULL,
    balance numeric(9, 2),
    UNIQUE (quarter, account_id)
);
CREATE TABLE rpt.repair (
    repair_sk int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    quarter int NOT NULL,
    account_sk int NOT NULL REFERENCES rpt.account,
    status text
);

\set loads '{"rpt.account": "app.account", "rpt.repair": "app.repair"}'
SELECT * FROM starload.refresh_period(:'loads', 'quarter', 202501);
SELECT * FROM starload.refresh_period(:'loads', 'quarter', 202502);

-- However often the quarter is reloaded, next_key stays where it is.
SELECT * FROM starload.refresh_period(:'loads', 'quarter', 202502);
