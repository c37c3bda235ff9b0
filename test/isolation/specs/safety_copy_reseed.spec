# A copy sees keys that a later reseed has given back to the source's sequence.
# Its own sequence must not give them again.

setup		{ CREATE TABLE t (sk serial PRIMARY KEY, quarter int); INSERT INTO t (quarter) VALUES (1), (2), (2); }
teardown	{ DROP TABLE t, copied.t; DROP SCHEMA copied; }

session copier
step begin	{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; }
step copy	{ SELECT rows FROM starload.copy_tables('t', 'copied', if_exists => 'reload'); }
step insert	{ INSERT INTO copied.t DEFAULT VALUES RETURNING sk; }
step commit	{ COMMIT; }

session refresher
step clear	{ SELECT next_key FROM starload.clear_period('t', 'quarter', 2); }

permutation begin clear copy insert commit
permutation copy begin clear copy insert commit
