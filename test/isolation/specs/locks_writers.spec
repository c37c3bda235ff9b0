# Loads that take the locks of an INSERT, beside each other and plain writers.

setup
{
	CREATE TABLE dim (sk serial PRIMARY KEY, id int UNIQUE, name text);
	INSERT INTO dim (id, name) SELECT n, 'old' FROM generate_series(1, 3) AS n;
	CREATE TABLE fact (fact_sk serial PRIMARY KEY, sk int REFERENCES dim);
	INSERT INTO fact (sk) VALUES (1);
	CREATE TABLE line (bill int, line int, n int, UNIQUE (bill, line));
	INSERT INTO line VALUES (1, 1, 0), (1, 2, 0);
	CREATE TABLE guarded (sk serial, id int, name text, valid_from date, valid_to date);
	CREATE UNIQUE INDEX ON guarded (id) WHERE valid_to IS NULL;
	CREATE TABLE unguarded (sk serial, id int, name text, valid_from date, valid_to date, UNIQUE (id, valid_from));

	CREATE FUNCTION member(id int, name text) RETURNS TABLE (inserted bigint, updated bigint) LANGUAGE sql AS $$
		SELECT inserted, updated
		FROM starload.load_dimension('dim', format('SELECT %s AS id, %L AS name', id, name), overwrite => '*') $$;
	CREATE FUNCTION new_version(target regclass) RETURNS TABLE (inserted bigint, versioned bigint) LANGUAGE sql AS $$
		SELECT inserted, versioned
		FROM starload.load_dimension(target, 'SELECT 1 AS id, ''new'' AS name', track => '*', as_of => '2021-01-01') $$;
	CREATE FUNCTION append(id int, count int) RETURNS TABLE (first_key bigint, last_key bigint) LANGUAGE sql AS $$
		SELECT first_key, last_key
		FROM starload.load_fact('fact', format('SELECT %s AS id FROM generate_series(1, %s)', id, count),
								on_missing => CASE WHEN id > 1 THEN 'infer' ELSE 'error' END) $$;
	CREATE FUNCTION lines(source text, on_absent text) RETURNS TABLE (inserted bigint, deleted bigint) LANGUAGE sql AS $$
		SELECT inserted, deleted FROM starload.load_fact('line', source, key => 'bill, line', on_absent => on_absent) $$;
	CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NEW; END $$;
}
teardown { DROP TABLE fact, dim, line, guarded, unguarded; DROP FUNCTION member, new_version, append, lines, keep; }

session a
setup				{ BEGIN; }
step a_insert		{ INSERT INTO dim (id, name) VALUES (4, 'plain'); }
step a_update		{ UPDATE dim SET name = 'plain' WHERE id = 1; }
step a_delete		{ DELETE FROM dim WHERE id = 1; }
step a_update_other	{ UPDATE dim SET name = 'plain' WHERE id = 3; }
step a_member		{ SELECT * FROM member(4, 'a'); }
step a_append		{ SELECT * FROM append(1, 100); }
step a_append_many	{ SELECT * FROM append(1, 10000); }
step a_append_known	{ SELECT * FROM append(2, 100); }
step a_infer		{ SELECT * FROM append(4, 100); }
step a_update_line	{ UPDATE line SET n = 1 WHERE line = 2; }
step a_null_line	{ INSERT INTO line VALUES (2, NULL, 0); }
step a_versions
{
	INSERT INTO guarded (id, name, valid_from) VALUES (1, 'plain', '2020-01-01');
	INSERT INTO unguarded (id, name, valid_from) VALUES (1, 'plain', '2020-01-01');
}
step a_commit		{ COMMIT; }
step a_rollback		{ ROLLBACK; }

session b
step b_trigger		{ CREATE TRIGGER keep BEFORE UPDATE ON dim FOR EACH ROW EXECUTE FUNCTION keep(); }
step b_no_facts		{ DELETE FROM fact; }
step b_add			{ SELECT * FROM member(4, 'b'); }
step b_change		{ SELECT * FROM member(1, 'b'); }
step b_append		{ SELECT * FROM append(1, 100); }
step b_append_many	{ SELECT * FROM append(1, 10000); }
step b_append_known	{ SELECT * FROM append(2, 100); }
step b_infer		{ SELECT * FROM append(4, 100); }
step b_delete_other	{ DELETE FROM dim WHERE id = 3; }
step b_drop_line	{ SELECT * FROM lines('SELECT 1 AS bill, 1 AS line, 0 AS n', 'delete'); }
step b_whole_line	{ SELECT * FROM lines('SELECT 2 AS bill, 1 AS line, 0 AS n', 'keep'); }
step b_null_line	{ SELECT * FROM lines('SELECT 2 AS bill, NULL::int AS line, 0 AS n', 'keep'); }
step b_guarded		{ SELECT * FROM new_version('guarded'); }
step b_unguarded	{ SELECT * FROM new_version('unguarded'); }
step members		{ SELECT id, name FROM dim ORDER BY id; }

# A writer of other rows is not waited for.  A clash fails, and loses nothing.
permutation a_update_other b_add b_change a_commit members
permutation a_insert b_add a_commit members
permutation a_update b_change a_commit members
permutation a_update b_change a_rollback members
permutation b_trigger a_update b_change a_commit members
permutation b_no_facts a_delete b_change a_commit members
permutation a_update_line b_drop_line a_commit

# Keyed loads queue, so they never clash.
permutation a_member b_add a_commit members

# Appends run side by side, each with one block of keys, until both infer.
permutation a_append b_append a_commit
permutation a_append_many b_append_many a_commit
permutation a_append_known b_append_known b_add a_commit
permutation a_infer b_infer a_commit members

# Only a large load holds its parent still, and only if nobody is writing there.
permutation a_append b_delete_other a_commit
permutation a_append_many b_delete_other a_commit
permutation a_update_other b_append_many a_commit
permutation b_no_facts a_delete b_append_many a_commit

# Where the index would let a key repeat, the load waits and sees the row.
permutation a_null_line b_whole_line b_null_line a_commit
permutation a_versions b_guarded a_commit
permutation a_versions b_unguarded a_commit
