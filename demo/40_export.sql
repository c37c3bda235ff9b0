-- Split the fact table into files of at most 4,000 rows, each with a header.
SELECT * FROM starload.export('dw.sales', :'export_dir' || '/sales.csv', max_rows => 4000);

-- The manifest comes last, and stands only beside a complete set.
SELECT pg_read_file(:'export_dir' || '/sales.csv.manifest.json') AS manifest;

-- Or deal a query's rows into exactly two files; the ending picks the compression.
SELECT * FROM starload.export('SELECT * FROM dw.customer ORDER BY city',
                              :'export_dir' || '/customers.jsonl.gz', files => 2, format => 'jsonl');
