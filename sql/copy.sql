-- The examples of docs/copy.md.
CREATE SCHEMA shop;
CREATE TABLE shop.staff (
    staff_id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    manager_id int REFERENCES shop.staff,
    email text,
    password text
);
CREATE TABLE shop.store (store_id int PRIMARY KEY, city text);
CREATE TABLE shop.sale (
    sale_id int PRIMARY KEY,
    staff_id int NOT NULL REFERENCES shop.staff,
    store_id int NOT NULL REFERENCES shop.store,
    sold_on date
);
INSERT INTO shop.staff (manager_id, email, password)
VALUES (NULL, 'ada@example.com', 'a'), (1, 'bo@example.com', 'b'), (1, 'cy@example.com', 'c');
INSERT INTO shop.store VALUES (1, 'Bergen'), (2, 'Lyon');
INSERT INTO shop.sale VALUES (1, 3, 1, '2024-12-31'), (2, 2, 2, '2025-01-01'), (3, 2, 2, '2025-01-02');

SELECT step, source_table, target_table, rows FROM starload.copy_tables('shop.sale', 'shop_mart');

SELECT * FROM starload.copy_tables('shop.sale', 'shop_mart');
SELECT target_table, rows FROM starload.copy_tables('shop.sale', 'shop_mart', if_exists => 'reload');

SELECT target_table, rows, pulled_in
FROM starload.copy_tables('shop.sale', 'shop_dev',
    filter => $$ sold_on >= '2025-01-01' $$,
    whole => 'shop.store',
    mask => '{"shop.staff": {"password": "NULL", "email": "md5(email)"}}');
SELECT * FROM shop_dev.staff ORDER BY staff_id;

SELECT target_table, rows, pulled_in
FROM starload.copy_tables('shop.store', 'shop_lyon', follow => 'children',
    filter => $$ city = 'Lyon' $$, dry_run => true);

SET client_min_messages = warning;
DROP SCHEMA shop, shop_mart, shop_dev CASCADE;
