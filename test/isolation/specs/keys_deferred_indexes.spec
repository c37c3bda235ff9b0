# A large load into an empty table builds its indexes after the rows.

setup
{
	CREATE TABLE dim (sk int, id int UNIQUE);
	CREATE TABLE note (n int);
}
teardown { DROP TABLE dim, note; }

session loader
setup				{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step read_notes		{ SELECT count(*) FROM note; }
step load			{ SELECT inserted FROM starload.load_fact('dim', 'SELECT generate_series(1, 2500) AS id'); }
step commit			{ COMMIT; }

session other
setup				{ SET enable_seqscan = off; }
step begin_other	{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step probe			{ SELECT count(*) FROM dim WHERE id = 7; }
step write_note		{ INSERT INTO note VALUES (1); }
step commit_other	{ COMMIT; }

# A reader that comes later waits for the index, and finds the row through it.
permutation load probe commit

# A reader that came first is neither waited for nor blocked.
permutation begin_other probe load probe commit commit_other probe

# Write skew: each misses what the other writes.  The other's predicate lock is
# on an index page that the load never inserts into.
permutation read_notes begin_other probe write_note commit_other load commit probe
