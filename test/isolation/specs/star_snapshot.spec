# load_star takes all of its locks first, and reads all sources under one snapshot.

setup
{
	CREATE TABLE item (item_sk serial PRIMARY KEY, item_id int UNIQUE);
	CREATE TABLE sale (ticket int PRIMARY KEY, item_sk int REFERENCES item);
	CREATE SCHEMA stg;
	CREATE TABLE stg.items AS SELECT 1 AS item_id;
	CREATE TABLE stg.sale AS SELECT 1 AS ticket, 1 AS item_id;
	CREATE VIEW stg.item AS SELECT item_id FROM stg.items, pg_advisory_xact_lock_shared(1);
}
teardown
{
	SET client_min_messages = warning;
	DROP TABLE sale, item;
	DROP SCHEMA stg CASCADE;
}

session a
step a_star			{ SELECT table_name, staged, inserted FROM starload.load_star('sale', 'stg.*'); }

session b
step b_hold_source	{ BEGIN; SELECT FROM pg_advisory_xact_lock(1); }
step b_hold_facts	{ BEGIN; LOCK sale IN SHARE MODE; }
step b_stage		{ INSERT INTO stg.items VALUES (2); INSERT INTO stg.sale VALUES (2, 2); }
step b_locks		{ SELECT mode FROM pg_locks WHERE relation = 'sale'::regclass AND mode = 'RowExclusiveLock'; }
step b_commit		{ COMMIT; }

# The facts are locked while the dimension is read, and rows staged meanwhile reach neither.
permutation b_hold_source a_star b_locks b_stage b_commit

# Nothing is read before the facts are free, so rows staged until then reach both.
permutation b_hold_facts a_star b_stage b_commit
