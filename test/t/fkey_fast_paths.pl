# The fast paths along foreign keys run, starload.bulk turns them off, and the
# result is the same.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('node');
$node->init;
$node->start;
$node->safe_psql('postgres', <<'SQL');
CREATE EXTENSION pg_starload;
CREATE SCHEMA dw;
CREATE TABLE dw.dim (id int PRIMARY KEY);
CREATE TABLE dw.fact (id int, dim int REFERENCES dw.dim);
INSERT INTO dw.dim SELECT generate_series(1, 100);
INSERT INTO dw.fact SELECT n, n % 100 + 1 FROM generate_series(1, 1000) n;
SQL

# Run a call, and return a query's result and the debug messages.
sub run_with_bulk
{
	my ($bulk, $call, $query) = @_;
	my (undef, $result, $messages) = $node->psql(
		'postgres',
		"BEGIN; SET starload.bulk = $bulk; SET client_min_messages = debug1;
		DO \$\$ BEGIN PERFORM starload.$call; END \$\$; $query; ROLLBACK",
		on_error_die => 1);

	return ($result, $messages);
}

for my $bulk ('on', 'off')
{
	my $expect = $bulk eq 'on' ? \&like : \&unlike;
	my ($result, $messages) = run_with_bulk(
		$bulk,
		"copy_tables('dw.fact', 'part', filter => 'id <= 3')",
		'SELECT array_agg(id ORDER BY id) FROM part.dim');

	is($result, '{2,3,4}', "the subset with bulk $bulk");
	$expect->($messages, qr/following foreign keys with a hash join/, "the join with bulk $bulk");
	$expect->($messages, qr/fetching 3 rows by TID/, "the fetch with bulk $bulk");
	$expect->($messages, qr/checking foreign keys as a set, with bitmaps/, "a copy's check with bulk $bulk");

	($result, $messages) = run_with_bulk($bulk, "load_fact('dw.fact', 'TABLE dw.fact', lookups => '{\"dim\": null}')",
		'SELECT count(*) FROM dw.fact');
	is($result, 2000, "the load with bulk $bulk");
	$expect->($messages, qr/checking foreign keys as a set/, "a load's check with bulk $bulk");
}

# A bitmap proves a key or leaves it to the hash join, whatever the values.
$node->safe_psql('postgres', <<'SQL');
CREATE TABLE dw.wide (id bigint UNIQUE);
CREATE TABLE dw.narrow (id bigint REFERENCES dw.wide (id), small smallint REFERENCES dw.wide (id));
INSERT INTO dw.wide VALUES (NULL), (0), (-1), (7), (65534), (900000), (9223372036854775807);
SQL
for my $case (
	[ 'NULL, NULL', 1 ], [ '900000, 0', 1 ], [ '9223372036854775807, -1', 1 ],
	[ '8, 7', 0 ], [ '7, -2', 0 ], [ '900001, 7', 0 ], [ '4294967303, 7', 0 ])
{
	my ($values, $valid) = @{$case};
	my (undef, undef, $error) = $node->psql(
		'postgres',
		"BEGIN; SET session_replication_role = replica; INSERT INTO dw.narrow VALUES (7, 7), ($values);
		RESET session_replication_role; SELECT starload.copy_tables('dw.narrow', 'part'); ROLLBACK");

	like($error, $valid ? qr/\A\z/ : qr/is not present in table "wide"/, "the keys $values");
}

done_testing();
