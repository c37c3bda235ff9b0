# Large loads whose AFTER trigger keeps a total in the dimension lock only the
# members that they use, as INSERT does.

setup
{
	CREATE TABLE shop (shop_sk int PRIMARY KEY, shop_id int UNIQUE, sales bigint DEFAULT 0);
	INSERT INTO shop VALUES (1, 1), (2, 2), (3, 3);
	CREATE TABLE sale (shop_sk int REFERENCES shop);
	CREATE FUNCTION add_up() RETURNS trigger LANGUAGE plpgsql AS $$
	BEGIN
		PERFORM pg_advisory_xact_lock_shared(1);
		UPDATE shop SET sales = sales + n FROM (SELECT shop_sk AS sk, count(*) AS n FROM added GROUP BY 1) AS totals
		WHERE shop_sk = sk;
		RETURN NULL;
	END $$;
	CREATE TRIGGER add_up AFTER INSERT ON sale REFERENCING NEW TABLE added EXECUTE FUNCTION add_up();
	CREATE FUNCTION sell(shop int) RETURNS bigint LANGUAGE sql AS $$
		SELECT inserted FROM starload.load_fact('sale', format('SELECT %s AS shop_id FROM generate_series(1, 10000)', shop)) $$;
}
teardown { DROP TABLE sale, shop; DROP FUNCTION sell, add_up; }

session a
step a_load		{ SELECT sell(1); }

session b
step b_load		{ SELECT sell(2); }
step b_delete	{ DELETE FROM shop WHERE shop_sk = 1; }

session c
setup			{ BEGIN; SELECT count(*) FROM pg_advisory_xact_lock(1); }
step c_release	{ COMMIT; }
step c_totals	{ SELECT shop_id, sales FROM shop ORDER BY 1; }

# Both have written their rows before either trigger updates the dimension.
permutation a_load b_load(a_load) c_release c_totals

# No trigger checks the key, but its member stays locked.
permutation a_load b_delete(a_load) c_release c_totals
