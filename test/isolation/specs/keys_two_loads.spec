# Two sessions write one dimension at once.  It has no index or sequence, so
# only the load keeps surrogates and business keys from being given twice.

setup
{
	CREATE TABLE dim (sk int, id int);
	INSERT INTO dim VALUES (1, 0);
	CREATE FUNCTION load(first int, last int, key text = 'id')
	RETURNS TABLE (inserted bigint, existing bigint, first_key bigint) LANGUAGE sql AS $$
		SELECT inserted, existing, first_key
		FROM starload.load_dimension('dim', format('SELECT generate_series(%s, %s) AS id', first, last), key)
	$$;
}
teardown { DROP TABLE dim; DROP FUNCTION load; }

session a
setup			{ BEGIN; }
step a_load		{ SELECT * FROM load(1, 20); }
step a_insert	{ INSERT INTO dim VALUES (50, 11); }
step a_commit	{ COMMIT; }
step a_rollback	{ ROLLBACK; }

session b
step read_committed		{ BEGIN ISOLATION LEVEL READ COMMITTED; }
step repeatable_read	{ BEGIN ISOLATION LEVEL REPEATABLE READ; }
step serializable		{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_impatient		{ SET LOCAL lock_timeout = '10ms'; }
step b_load				{ SELECT * FROM load(11, 30); }
step b_append			{ SELECT * FROM load(21, 40, ''); }
step b_dry_run			{ SELECT inserted FROM starload.load_dimension('dim', 'SELECT 1 AS id', 'id', dry_run => true); }
step b_commit			{ COMMIT; }
step check				{ SELECT count(*), count(DISTINCT sk) AS surrogates, count(DISTINCT id) AS keys FROM dim; }

# The second load queues, and then sees the first one's members or fails.
permutation read_committed a_load b_load a_commit b_commit check
permutation repeatable_read a_load b_load a_commit b_commit check
permutation serializable a_load b_load a_commit b_commit check
permutation repeatable_read a_load b_load a_rollback b_commit check
permutation read_committed a_insert b_load a_commit b_commit check

# The maximum is the committed one, however old the snapshot.
permutation repeatable_read check a_load a_commit b_append b_commit check
permutation serializable check a_load a_commit b_append b_commit check

# Readers and dry runs do not wait, and a writer waits no longer than it allows.
permutation read_committed a_load check b_dry_run b_impatient b_load(*) b_commit a_commit
