-- Copy a fact table.  Its dimensions are found, created and loaded first.
SELECT * FROM starload.copy_tables('dw.sales', 'mart');

-- A development copy: a few sales, just the rows they need, and no real email.
SELECT * FROM starload.copy_tables('dw.sales', 'dev', filter => 'ticket <= 20',
    mask => '{"dw.customer": {"email": "md5(''a long secret salt'' || email)"}}');

-- Refresh the mart's rows, keeping its tables, grants and views.
SELECT * FROM starload.copy_tables('dw.sales', 'mart', if_exists => 'reload');
