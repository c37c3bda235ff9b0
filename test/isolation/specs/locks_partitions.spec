# Loads of one partitioned table and of its partitions, side by side.

setup
{
	CREATE TABLE item (item_sk serial PRIMARY KEY, item_id int, valid_from date, valid_to date);
	CREATE UNIQUE INDEX ON item (item_id) WHERE valid_to IS NULL;
	INSERT INTO item VALUES (0, 0, '2020-01-01');

	-- Without an index, the greatest sales_sk takes a query, which locks every partition.
	CREATE TABLE sales (sales_sk serial, day date, item_sk int REFERENCES item) PARTITION BY RANGE (day);
	CREATE TABLE sales_old PARTITION OF sales FOR VALUES FROM ('2020-01-01') TO ('2021-01-01');
	CREATE TABLE sales_other PARTITION OF sales DEFAULT;
	INSERT INTO sales (day) SELECT '2020-01-01' FROM generate_series(1, 5000);

	CREATE TABLE visit (visit_sk serial, shop int, PRIMARY KEY (visit_sk, shop)) PARTITION BY LIST (shop);
	CREATE TABLE visit_1 PARTITION OF visit FOR VALUES IN (1);
	CREATE TABLE visit_2 PARTITION OF visit FOR VALUES IN (2);

	CREATE FUNCTION sell(day date) RETURNS bigint LANGUAGE sql AS $$
		SELECT inserted FROM starload.load_fact('sales', format('SELECT 0 AS item_id, %L::date AS day', day),
												event_time => 'day', partitions => 'year') $$;
	CREATE FUNCTION fill(shop int) RETURNS bigint LANGUAGE sql AS $$
		SELECT inserted FROM starload.load_fact(('visit_' || shop)::regclass,
												format('SELECT %s AS shop FROM generate_series(1, 2000)', shop)) $$;
}
teardown { DROP TABLE sales, visit, item; DROP FUNCTION sell, fill; }

session a
step a_begin	{ BEGIN; }
step a_old_year	{ SELECT sell('2020-06-01'); }
step a_new_year	{ SELECT sell('2021-06-01'); }
step a_fill		{ SELECT fill(1); }
step a_commit	{ COMMIT; }

session b
step b_new_year	{ SELECT sell('2021-07-01'); }
step b_rekey	{ SELECT updated FROM starload.rekey('sales_old', 'day'); }
step b_append	{ SELECT inserted FROM starload.load_fact('visit', 'SELECT 2 AS shop'); }
step b_read		{ SELECT count(*) FROM visit; }
step b_years	{ SELECT tableoid::regclass, count(*) FROM sales GROUP BY 1 ORDER BY 2; }

session c
step c_item		{ BEGIN; UPDATE item SET item_id = item_id; }
step c_commit	{ COMMIT; }

# Two appends that add a partition both need the default one to themselves.
permutation c_item a_new_year b_new_year(a_new_year) c_commit b_years

# rekey of a partition waits for an append through the table above it.
permutation a_begin a_old_year b_rekey a_commit

# Filling an empty partition stops neither loads of its siblings nor readers.
permutation a_begin a_fill b_append b_read a_commit
