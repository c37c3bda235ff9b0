# An old snapshot reads a truncated table as empty.  A subset refuses to follow
# keys through it, even in a dry run, which copies nothing.

setup
{
	CREATE TABLE parent (id int PRIMARY KEY);
	CREATE TABLE child (parent int REFERENCES parent);
	INSERT INTO parent VALUES (1), (2);
	INSERT INTO child VALUES (1), (2);
}
teardown { DROP TABLE child, parent; }

session a
setup			{ BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1 AS started; }
step count		{ SELECT source_table, rows FROM starload.copy_tables('child', 'part', filter => 'parent = 1', dry_run => true); }
step copy		{ SELECT source_table, rows FROM starload.copy_tables('child', 'part', filter => 'parent = 1'); }
teardown		{ ROLLBACK; }

session b
step refill		{ TRUNCATE child; INSERT INTO child VALUES (1); }
step rewrite	{ ALTER TABLE parent ADD extra serial; }

permutation count
permutation refill count
permutation rewrite count
permutation refill copy
