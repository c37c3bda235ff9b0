-- After star.sql: fill dw.customer from staging.

INSERT INTO dw.customer (customer_id, first_name, last_name, email, birth_year, country)
SELECT * FROM stg.customer;

VACUUM ANALYZE dw.customer;
