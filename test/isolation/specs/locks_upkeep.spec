# Calls beside vacuums and concurrent index builds.

setup
{
	CREATE TABLE dim (sk serial PRIMARY KEY, id int, valid_from date, valid_to date);
	CREATE UNIQUE INDEX ON dim (id) WHERE valid_to IS NULL;
	INSERT INTO dim (id, valid_from) VALUES (1, '2020-01-01');
	CREATE TABLE fact (fact_sk serial, sk int REFERENCES dim, day date) PARTITION BY RANGE (day);
	CREATE TABLE fact_old PARTITION OF fact FOR VALUES FROM ('2020-01-01') TO ('2021-01-01');
	CREATE SCHEMA source;
	CREATE TABLE source.fact AS SELECT 1 AS n;
	CREATE FUNCTION load(day date, count int) RETURNS bigint LANGUAGE sql AS $$
		SELECT inserted FROM starload.load_fact(
			'fact', format('SELECT 1 AS id, %L::date AS day FROM generate_series(1, %s)', day, count),
			event_time => 'day', partitions => 'year') $$;
}
teardown { DROP TABLE fact, dim, source.fact; DROP SCHEMA source; DROP FUNCTION load; }

session holder
step like_vacuum	{ BEGIN; LOCK dim, fact IN SHARE UPDATE EXCLUSIVE MODE; }
step like_writer	{ BEGIN; LOCK dim, fact IN ROW EXCLUSIVE MODE; }
step like_reindex	{ BEGIN; LOCK dim IN SHARE MODE; }
step write_dim		{ BEGIN; LOCK dim IN ROW EXCLUSIVE MODE; }
step release		{ COMMIT; }

session builder
setup				{ SET deadlock_timeout = '10s'; }
step index_dim		{ CREATE INDEX CONCURRENTLY ON dim (id); }
step index_fact	{ CREATE INDEX CONCURRENTLY ON fact_old (day); }
step invalid		{ SELECT count(*) FROM pg_index WHERE NOT indisvalid; }

session caller
setup				{ SET deadlock_timeout = '600ms'; }
step member			{ SELECT inserted FROM starload.load_dimension('dim', 'SELECT 2 AS id'); }
step few			{ SELECT load('2020-06-01', 1); }
step many			{ SELECT load('2020-06-01', 10000); }
step new_year		{ SELECT load('2021-06-01', 1); }
step rekey			{ SELECT updated FROM starload.rekey('fact', 'day'); }
step reseed			{ SELECT new_next FROM starload.reseed('dim'); }
step replace		{ SELECT rows FROM starload.copy_tables('source.fact', 'public', if_exists => 'replace'); }

# Loads wait for neither.
permutation like_vacuum member few many rekey release
permutation like_writer index_dim member few many rekey release invalid
permutation like_writer index_fact few many rekey release invalid

# A call that needs a strong lock fails at once, and the build finishes.
permutation like_writer index_dim reseed new_year release invalid

# So it does if the build is still queued when the call comes.
permutation like_reindex index_dim(reseed) reseed release invalid

# Or if a command takes the lock: dropping a table locks those that it references.
permutation write_dim index_dim(replace) replace release invalid
