-- The steps of docs/tutorial.md.
SET timezone = 'UTC';
SET datestyle = 'ISO, MDY';
SET starload.progress_interval = 0;

-- The star
CREATE SCHEMA dw;
CREATE TABLE dw.day (
    day_sk int PRIMARY KEY,
    day date NOT NULL UNIQUE,
    quarter int NOT NULL
);
CREATE TABLE dw.customer (
    customer_sk int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    customer_id text NOT NULL,
    name text,
    city text,
    valid_from date NOT NULL,
    valid_to date,
    is_current boolean NOT NULL,
    is_inferred boolean NOT NULL,
    UNIQUE (customer_id, valid_from)
);
CREATE TABLE dw.item (
    item_sk int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    item_id text NOT NULL UNIQUE
);
CREATE TABLE dw.sales (
    sale_sk bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    ticket int NOT NULL UNIQUE,
    customer_sk int NOT NULL REFERENCES dw.customer,
    item_sk int NOT NULL REFERENCES dw.item,
    order_day_sk int NOT NULL REFERENCES dw.day,
    ship_day_sk int REFERENCES dw.day,
    paid numeric(9, 2) NOT NULL
);

-- The staging tables
CREATE SCHEMA stg;
CREATE VIEW stg.day AS SELECT * FROM starload.calendar('2009-01-01', '2009-12-31');
CREATE TABLE stg.customer (customer_id text, name text, city text);
CREATE TABLE stg.sales (
    ticket text, customer_id text, item_id text, order_date text, ship_date text, paid text
);

-- The call
CREATE PROCEDURE dw.load_night(night date) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM starload.load_star('dw.sales', 'stg.*', as_of => night, options => '{
        "customer": {"overwrite": "name"},
        "item": "stg.sales",
        "sales": {"event_time": "order_date", "on_missing": "infer",
                  "lookups": {"order_day_sk": "order_date", "ship_day_sk": "ship_date"}}}');
END
$$;

-- The first night
INSERT INTO stg.customer VALUES ('C1', 'Ann Berg', 'Oslo'), ('C2', 'Bo Lnud', 'Lyon');
INSERT INTO stg.sales VALUES
    ('101', 'C1', 'LAMP', '2009-03-26', '2009-03-26', '31.90'),
    ('102', 'C1', 'BELL', '2009-03-26', NULL, '9.50'),
    ('103', 'C3', 'LAMP', '2009-03-26', '2009-03-26', '31.90');
CALL dw.load_night('2009-03-26');
SELECT * FROM dw.customer ORDER BY customer_sk;
SELECT * FROM dw.sales ORDER BY sale_sk;

-- The next night
TRUNCATE stg.customer, stg.sales;
INSERT INTO stg.customer VALUES ('C1', 'Ann Berg', 'Turin'), ('C2', 'Bo Lund', 'Lyon'), ('C3', 'Cy Holm', 'Porto');
INSERT INTO stg.sales VALUES
    ('102', 'C1', 'BELL', '2009-03-26', '2009-03-27', '9.50'),
    ('104', 'C1', 'PUMP', '2009-03-27', NULL, '18.00');
CALL dw.load_night('2009-03-27');
SELECT * FROM dw.customer ORDER BY customer_sk;
SELECT * FROM dw.sales ORDER BY sale_sk;

-- Running it again
CALL dw.load_night('2009-03-27');
SELECT c.city, count(*) AS sales, sum(s.paid) AS paid
FROM dw.sales AS s INNER JOIN dw.customer AS c USING (customer_sk)
GROUP BY c.city ORDER BY c.city;

-- A late change
TRUNCATE stg.sales;
INSERT INTO stg.sales VALUES ('105', 'C2', 'BELL', '2009-03-29', NULL, '9.50');
CALL dw.load_night('2009-03-27');
TRUNCATE stg.sales;
UPDATE stg.customer SET city = 'Ghent' WHERE customer_id = 'C2';
CALL dw.load_night('2009-03-28');
SELECT s.ticket, c.city, c.valid_from
FROM dw.sales AS s INNER JOIN dw.customer AS c USING (customer_sk)
WHERE s.ticket = 105;

SET client_min_messages = warning;
DROP SCHEMA dw, stg CASCADE;
