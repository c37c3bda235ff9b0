# Two fact loads infer the same member, which must be added once.

setup
{
	CREATE TABLE dim (sk serial PRIMARY KEY, id int);
	CREATE TABLE fact_a (sk int REFERENCES dim);
	CREATE TABLE fact_b (sk int REFERENCES dim);
}
teardown { DROP TABLE fact_a, fact_b, dim; }

session a
setup			{ BEGIN; }
step a_infer	{ SELECT missing FROM starload.load_fact('fact_a', 'SELECT 7 AS id', lookups => jsonb_build_object('sk', 'id'), on_missing => 'infer'); }
step a_plain	{ SELECT inserted FROM starload.load_fact('fact_a', 'SELECT 7 AS id', lookups => jsonb_build_object('sk', 'id'), on_missing => 'null'); }
step a_commit	{ COMMIT; }

session b
step read_committed		{ BEGIN ISOLATION LEVEL READ COMMITTED; }
step repeatable_read	{ BEGIN ISOLATION LEVEL REPEATABLE READ; }
step serializable		{ BEGIN ISOLATION LEVEL SERIALIZABLE; }
step b_infer			{ SELECT missing FROM starload.load_fact('fact_b', 'SELECT 7 AS id', lookups => jsonb_build_object('sk', 'id'), on_missing => 'infer'); }
step b_plain			{ SELECT inserted FROM starload.load_fact('fact_b', 'SELECT 7 AS id', lookups => jsonb_build_object('sk', 'id'), on_missing => 'null'); }
step b_commit			{ COMMIT; }
teardown				{ TABLE dim; }

permutation read_committed a_infer b_infer a_commit b_commit
permutation repeatable_read a_infer b_infer a_commit b_commit
permutation serializable a_infer b_infer a_commit b_commit

# Loads that only look members up share the dimension.
permutation read_committed a_plain b_plain a_commit b_commit
