-- Load today's extract into the star.

-- New customers get the next keys, C2's new city overwrites the old one, and
-- the row that was staged twice collapses.
SELECT * FROM starload.load_dimension('dw.customer', 'stg.customer', overwrite => '*');

-- Facts find their four surrogates through the foreign keys.  Customer C1003
-- has not arrived, so a member is inferred for it.
SELECT * FROM starload.load_fact('dw.sales', 'stg.sales', key => 'ticket', on_missing => 'infer');

SELECT s.sale_sk, s.ticket, s.customer_sk, c.customer_id, s.item_sk, s.store_sk, s.day_sk
FROM dw.sales AS s INNER JOIN dw.customer AS c USING (customer_sk)
WHERE s.ticket > 10000 ORDER BY s.sale_sk;

-- Under a key, a rerun adds nothing.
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
