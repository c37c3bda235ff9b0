-- The examples of docs/order.md.
CREATE SCHEMA dw;
CREATE TABLE dw.region (region_sk int PRIMARY KEY, name text NOT NULL);
CREATE TABLE dw.store (store_sk serial PRIMARY KEY, region_sk int REFERENCES dw.region);
CREATE TABLE dw.item (item_sk int PRIMARY KEY);
CREATE TABLE dw.sales (store_sk int REFERENCES dw.store, item_sk int REFERENCES dw.item);

SELECT * FROM starload.load_order('dw.sales');
SELECT table_name FROM starload.load_order('dw.store', follow => 'children') ORDER BY step DESC;

\pset format unaligned
\pset tuples_only on
SELECT starload.diagram('dw.sales');
SELECT starload.diagram('dw.store', format => 'dot');
SELECT phase, statement FROM starload.ddl('dw.store', 'mart');

\set ECHO none
SELECT statement FROM starload.ddl('dw.sales', 'mart') \gexec
\set ECHO all
SELECT table_name FROM starload.load_order('mart.sales');

SET client_min_messages = warning;
DROP SCHEMA dw, mart CASCADE;
