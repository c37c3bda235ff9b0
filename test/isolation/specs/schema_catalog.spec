# The order and the DDL describe the tables as they are now, whatever the
# transaction's snapshot.  ddl keeps no lock, and load_order waits for none.

setup
{
	CREATE TABLE parent (id int PRIMARY KEY);
	CREATE TABLE child (id int CHECK (id > 0));
}

teardown { DROP TABLE child, parent; }

session reader
setup { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step order { SELECT table_name, level FROM starload.load_order('child'); }
step ddl { SELECT count(*) FROM starload.ddl('child', 'mart') WHERE phase = 'constraint'; }
teardown { COMMIT; }

session writer
step add_key { ALTER TABLE child ADD FOREIGN KEY (id) REFERENCES parent; }
step lock { BEGIN; LOCK TABLE parent, child; }
step unlock { COMMIT; }

permutation order ddl add_key order ddl
permutation ddl lock order unlock
