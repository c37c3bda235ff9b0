-- After customers.sql: fill dw.sales from staging, in order of ticket.  The
-- foreign key triggers are off only to save time; the joins supply the keys.

SET session_replication_role = replica;

INSERT INTO dw.sales (customer_sk, item_sk, store_sk, day_sk, ticket, quantity, price, paid, sold_at)
SELECT c.customer_sk, i.item_sk, t.store_sk, d.day_sk, s.ticket, s.quantity, s.price, s.paid, s.sold_at
FROM stg.sales AS s
INNER JOIN dw.customer AS c ON c.customer_id = s.customer_id
INNER JOIN dw.item AS i ON i.item_id = s.item_id
INNER JOIN dw.store AS t ON t.store_id = s.store_id
INNER JOIN dw.day AS d ON d.day = s.day
ORDER BY s.ticket;

VACUUM ANALYZE dw.sales;
