# Page scans, block ranges and inline parsing run, give what the executor gives, and step aside where they must.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SafetyTest qw(start_node);
use Test::More;

my $node = start_node('main');
my $exports = PostgreSQL::Test::Utils::tempdir();

# The rows differ in their number of columns, and row security hides a third of them.
$node->safe_psql(
	'postgres', q{
	CREATE EXTENSION pg_starload;
	CREATE TABLE staged AS SELECT n, 1 AS gone, nullif(repeat('x', n % 200), '') AS note FROM generate_series(1, 1500) AS n;
	ALTER TABLE staged DROP gone, ADD added text DEFAULT 'missing';
	INSERT INTO staged SELECT n, 'late', 'stored' FROM generate_series(1501, 3000) AS n;
	CREATE TABLE fact (n int, note text, added text);
	CREATE ROLE loader;
	GRANT pg_write_server_files TO loader;
	GRANT USAGE ON SCHEMA starload TO loader;
	GRANT ALL ON staged, fact TO loader;
	ALTER TABLE staged ENABLE ROW LEVEL SECURITY;
	CREATE POLICY most ON staged USING (n % 3 > 0)});

for my $bulk (qw(on off))
{
	my ($status, $out, $log) = $node->psql(
		'postgres', qq{
		SET ROLE loader; SET starload.bulk = $bulk; TRUNCATE fact; SET client_min_messages = debug2;
		BEGIN ISOLATION LEVEL SERIALIZABLE;
		SELECT inserted FROM starload.load_fact('fact', 'staged');
		SELECT count(*) FROM pg_locks WHERE mode = 'SIReadLock' AND relation = 'staged'::regclass AND pid = pg_backend_pid();
		COMMIT;
		SELECT count(*) FROM (TABLE staged EXCEPT TABLE fact) AS lost;
		SELECT rows FROM starload.export('fact', '$exports/$bulk.csv');
		SELECT FROM starload.load_fact('fact', 'SELECT ''1'' AS n')});

	is($out, "2000\n1\n0\n2000", "bulk $bulk: the visible rows, under a predicate lock") or diag $log;
	is(scalar($log =~ /reading "staged" by the page/), $bulk eq 'on', "bulk $bulk: the page scan");
	is(scalar($log =~ /reading "fact" in block ranges/), $bulk eq 'on', "bulk $bulk: block ranges");
	is(scalar($log =~ /parsing text as integer inline/), $bulk eq 'on', "bulk $bulk: inline parsing");
}

done_testing();
