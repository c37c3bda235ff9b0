# A member is deleted while facts load: one of the two fails, and no fact is an
# orphan.  A small load locks the rows that it references, whatever its rights
# on the dimension.

setup
{
	CREATE TABLE dim (sk int PRIMARY KEY, id int UNIQUE);
	INSERT INTO dim VALUES (1, 10), (2, 20), (3, 30);
	CREATE TABLE fact (sk int REFERENCES dim);
	CREATE TABLE stg AS SELECT 10 + n % 2 * 10 AS id FROM generate_series(1, 20) n;
	CREATE ROLE regress_keys_reader;
	GRANT SELECT ON dim, stg TO regress_keys_reader;
	GRANT SELECT, INSERT ON fact TO regress_keys_reader;
}
teardown { DROP TABLE fact, dim, stg; DROP ROLE regress_keys_reader; }

session loader
step read_committed		{ BEGIN ISOLATION LEVEL READ COMMITTED; }
step repeatable_read	{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM fact; }
step serializable		{ BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM fact; }
step as_reader			{ SET LOCAL ROLE regress_keys_reader; }
step load				{ SELECT inserted FROM starload.load_fact('fact', 'stg'); }
step load_raw			{ SELECT inserted FROM starload.load_fact('fact', 'SELECT id / 10 AS sk FROM stg'); }
step commit				{ COMMIT; }
teardown				{ SELECT count(*) AS orphans FROM fact WHERE sk NOT IN (SELECT sk FROM dim); }

session other
step begin_other	{ BEGIN; }
step delete			{ DELETE FROM dim WHERE sk = 2; }
step delete_unused	{ DELETE FROM dim WHERE sk = 3; }
step truncate_stg	{ TRUNCATE stg; INSERT INTO stg VALUES (10); }
step commit_other	{ COMMIT; }

permutation read_committed load delete commit
permutation read_committed as_reader load delete_unused delete commit
permutation read_committed begin_other delete load commit_other commit
permutation read_committed as_reader begin_other delete load commit_other commit

# The snapshot still shows the member.
permutation repeatable_read delete load commit
permutation repeatable_read delete load_raw commit
permutation repeatable_read as_reader delete load commit
permutation serializable delete load commit
permutation serializable as_reader delete load_raw commit

# The snapshot would show an empty source.
permutation repeatable_read truncate_stg load commit
