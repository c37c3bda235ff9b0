# A partition is attached after a load has chosen to write in bulk, and gets
# some of its rows.  The load waits in between, to check its foreign key.

setup
{
	CREATE TABLE item (id int PRIMARY KEY);
	INSERT INTO item VALUES (1);
	CREATE TABLE sale (shop int, item int REFERENCES item DEFERRABLE) PARTITION BY LIST (shop);
	CREATE TABLE sale_0 PARTITION OF sale FOR VALUES IN (0);
	CREATE TABLE sale_1 (item int, shop int);
	CREATE TABLE other (id int PRIMARY KEY);
	CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
}
teardown { DROP TABLE sale, item, other; DROP FUNCTION pass; }

session a
step load	{ SELECT inserted FROM starload.load_fact('sale', 'SELECT n % 2 AS shop, 1 AS item FROM generate_series(1, 20) n'); }
step count	{ SELECT tableoid::regclass, shop, item, count(*) FROM sale GROUP BY 1, 2, 3 ORDER BY 2; }

session b
setup		{ BEGIN; LOCK item IN EXCLUSIVE MODE; }
step before	{ CREATE TRIGGER pass BEFORE INSERT ON sale_1 FOR EACH ROW EXECUTE FUNCTION pass(); }
step after	{ CREATE TRIGGER pass AFTER INSERT ON sale_1 FOR EACH ROW EXECUTE FUNCTION pass(); }
step key	{ ALTER TABLE sale_1 ADD FOREIGN KEY (item) REFERENCES other; }
step attach	{ ALTER TABLE sale ATTACH PARTITION sale_1 FOR VALUES IN (1); COMMIT; }

permutation load attach count

# The load would pass over the partition's own trigger or key, so it fails.
permutation load before attach count
permutation load after attach count
permutation load key attach count
