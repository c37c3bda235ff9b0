-- Load one table at a time.

-- C3 has a new address, and the member that the star inferred gets its name.
SELECT * FROM starload.load_dimension('dw.customer', $$
    SELECT * FROM (VALUES ('C3', 'Customer 3', 'c3@example.com', 'Turin'), ('C1003', 'Customer 1003', NULL, 'Lyon'))
        AS v (customer_id, name, email, city)
$$, overwrite => '*');

-- These facts are known by their key, so none is added.
SELECT * FROM starload.load_fact('dw.sales', 'stg.sales', key => 'ticket');

-- A block of keys for a loader that numbers its own rows.
SELECT * FROM starload.reserve_keys('dw.sales', 1000);

-- Type 2 history from a change log, in whatever order the changes come.
CREATE TEMP TABLE price (price_sk serial, item_id text, list_price numeric, valid_from date, valid_to date);
SELECT * FROM starload.load_dimension('price', $$
    SELECT * FROM (VALUES ('BELL', 9.50, '2025-03-01'), ('BELL', 8.00, '2025-01-01')) AS v (item_id, list_price, since)
$$, key => 'item_id', changed_at => 'since');
SELECT * FROM price ORDER BY valid_from;
DROP TABLE price;
