-- Load today's extract into the whole star, in one call.

-- New customers get the next keys, and C2's new city overwrites the old one.
-- Sales then find their four surrogates through the foreign keys.  Customer
-- C1003 has not arrived, so a member is inferred for it.
SELECT table_name, source, staged, inserted, updated, existing, duplicates, missing
FROM starload.load_star('dw.sales', 'stg.*', '{"sales": {"key": "ticket", "on_missing": "infer"}}');

SELECT s.sale_sk, s.ticket, s.customer_sk, c.customer_id, s.item_sk, s.store_sk, s.day_sk
FROM dw.sales AS s INNER JOIN dw.customer AS c USING (customer_sk)
WHERE s.ticket > 10000 ORDER BY s.sale_sk;

-- A rerun changes nothing.
SELECT table_name, staged, inserted, updated, existing
FROM starload.load_star('dw.sales', 'stg.*', '{"sales": {"key": "ticket"}}') WHERE source IS NOT NULL;
