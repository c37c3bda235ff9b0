-- The examples of docs/export.md.  The files go to the data directory.
CREATE TABLE sales AS SELECT n AS sale_id, n * 1.50 AS paid FROM generate_series(1, 2500) n;
SELECT current_setting('data_directory') || '/export_example' AS dir \gset
\set make_dir 'mkdir "' :dir '"'
\set remove_dir 'rm -r "' :dir '"'
COPY (SELECT WHERE false) TO PROGRAM :'make_dir';
SET DateStyle = 'ISO, MDY';
SET IntervalStyle = postgres;
SET TimeZone = 'UTC';
SET lc_monetary = 'C';

SELECT file_no, replace(file, :'dir', '/data') AS file, rows, bytes, digest
FROM starload.export('sales', :'dir' || '/sales.csv', max_rows => 1000);
SELECT pg_read_file(:'dir' || '/sales.csv.manifest.json') AS manifest \gset
\echo :manifest

SELECT file_no, replace(file, :'dir', '/data') AS file, rows
FROM starload.export('SELECT * FROM sales ORDER BY paid DESC', :'dir' || '/top.jsonl.gz', files => 2);

CREATE TABLE shop AS SELECT 1 AS shop_id;
SELECT file_no, replace(file, :'dir', '/data') AS file, rows FROM starload.export('sales, shop', :'dir' || '/*.tsv');

COPY (SELECT WHERE false) TO PROGRAM :'remove_dir';
DROP TABLE sales, shop;
