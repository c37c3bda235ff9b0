# Jobs that share dimensions, or that create the same thing at once.

setup
{
	CREATE TABLE customer (customer_sk serial PRIMARY KEY, customer_id int, valid_from date, valid_to date);
	CREATE UNIQUE INDEX ON customer (customer_id) WHERE valid_to IS NULL;
	CREATE TABLE item (item_sk serial PRIMARY KEY, item_id int UNIQUE);
	INSERT INTO customer VALUES (0, 0, '2020-01-01');
	INSERT INTO item VALUES (0, 0);
	CREATE TABLE sales (day date, customer_sk int REFERENCES customer, item_sk int REFERENCES item) PARTITION BY RANGE (day);
	CREATE TABLE sales_old PARTITION OF sales FOR VALUES FROM ('2020-01-01') TO ('2021-01-01');
	CREATE TABLE returns (day date, item_sk int REFERENCES item, customer_sk int REFERENCES customer) PARTITION BY RANGE (day);
	CREATE TABLE returns_old PARTITION OF returns FOR VALUES FROM ('2020-01-01') TO ('2021-01-01');

	CREATE FUNCTION facts(day date) RETURNS text LANGUAGE sql
	RETURN format('SELECT 0 AS customer_id, 0 AS item_id, %L::date AS day', day);
	CREATE FUNCTION load(target regclass, day date) RETURNS bigint LANGUAGE sql AS $$
		SELECT inserted FROM starload.load_fact(target, facts(day), event_time => 'day', partitions => 'year') $$;
	CREATE FUNCTION refresh(target text) RETURNS bigint LANGUAGE sql AS $$
		SELECT inserted FROM starload.refresh_period(
			jsonb_build_object(target, jsonb_build_object('source', facts('2021-06-01'), 'event_time', 'day')),
			'day', 2021, grain => 'year') $$;
}
teardown
{
	SET client_min_messages = warning;
	DROP TABLE sales, returns, customer, item;
	DROP FUNCTION load, refresh, facts;
	DROP SCHEMA IF EXISTS mart CASCADE;
}

session a
setup				{ BEGIN; }
step a_customer		{ SELECT inserted FROM starload.load_dimension('customer', 'SELECT 1 AS customer_id'); }
step a_sales		{ SELECT load('sales', '2020-06-01'); }
step a_new_year		{ SELECT load('sales', '2021-06-01'); }
step a_refresh		{ SELECT refresh('sales'); }
step a_copy			{ SELECT rows FROM starload.copy_tables('customer', 'mart'); }
step a_commit		{ COMMIT; }

session b
setup				{ BEGIN; }
step b_item			{ SELECT inserted FROM starload.load_dimension('item', 'SELECT 1 AS item_id'); }
step b_returns		{ SELECT load('returns', '2020-06-01'); }
step b_new_year		{ SELECT load('sales', '2021-07-01'); }
step b_refresh		{ SELECT refresh('returns'); }
step b_rekey		{ SELECT updated FROM starload.rekey('sales', 'day'); }
step b_copy			{ SELECT rows FROM starload.copy_tables('item', 'mart'); }
step b_snapshot		{ SELECT inserted FROM starload.snapshot('item', 'mart', 1); }
step b_commit		{ COMMIT; }

session c
step c_item			{ BEGIN; UPDATE item SET item_id = item_id; }
step c_commit		{ COMMIT; }

# Each writes one dimension, and then looks up in both.
permutation a_customer b_item a_sales b_returns a_commit b_commit

# Both need a new partition, and so strong locks on both dimensions.
permutation c_item a_refresh b_refresh c_commit a_commit b_commit
permutation a_new_year b_new_year a_commit b_commit

# rekey waits for facts that were looked up before it began.
permutation a_sales b_rekey a_commit b_commit

permutation a_copy b_copy a_commit b_commit
permutation a_copy b_snapshot a_commit b_commit
