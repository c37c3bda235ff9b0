-- After star.sql: 10M rows, at scale 1, in both dw.customer and dw.sales,
-- for small calls to meet.  The foreign key triggers are off to save time.

SET session_replication_role = replica;

INSERT INTO dw.customer (customer_id, first_name, last_name, email, birth_year, country)
SELECT * FROM stg.make_customers(1, 10 * :customers);

INSERT INTO dw.sales (customer_sk, item_sk, store_sk, day_sk, ticket, quantity, price, paid, sold_at)
SELECT n, 1 + n % 50000, 1 + n % 200, 1 + n % 2000, n, 1, 9.90, 9.90, timestamp '2020-01-01'
FROM generate_series(1, 10 * :customers) AS n;

VACUUM ANALYZE dw.customer, dw.sales;
