-- Write the sales into files whose rows carry a number.
SELECT file_no, rows FROM starload.export('SELECT row_number() OVER (ORDER BY sale_sk) AS row_no, * FROM dw.sales',
                                          :'export_dir' || '/numbered.csv.gz', max_rows => 4000);

-- Through the manifest they come back checked, into a new table with the same types.
SELECT * FROM starload.import('sales_again', :'export_dir' || '/numbered.csv.gz.manifest.json');

-- Or query the files where they are, with each row's place.
SELECT * FROM starload.read_file(:'export_dir' || '/numbered_*.csv.gz') AS t (row_no bigint, _file text, _line bigint)
WHERE row_no IN (1, 4000, 4001);
