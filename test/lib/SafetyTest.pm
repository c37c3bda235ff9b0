# Helpers for the safety_* tests, which share test/fixtures/safety.sql.
package SafetyTest;

use strict;
use warnings;

use Exporter qw(import);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT_OK = qw(short_or_long seed pick start_node create_warehouse functions_of calls_of statement);

sub short_or_long
{
	my ($short, $long) = @_;

	return $ENV{STARLOAD_LONG} ? $long : $short;
}

# Seed rand(), and return the seed.
sub seed
{
	my $seed = $ENV{STARLOAD_SEED} || 1;

	note "STARLOAD_SEED=$seed";
	return srand $seed;
}

sub pick
{
	my @choices = @_;

	return $choices[ rand @choices ];
}

# Small tables go to workers, and spill, as large ones would.
sub start_node
{
	my ($name, @options) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name);

	$node->init(extra => [ '--encoding=UTF8', '--no-locale' ], @options);
	$node->append_conf(
		'postgresql.conf', q{
		autovacuum = off
		log_statement = none
		maintenance_work_mem = 1MB
		max_connections = 30
		min_parallel_index_scan_size = 0
		min_parallel_table_scan_size = 0
		restart_after_crash = on
		shared_buffers = 32MB
		starload.progress_interval = 0});
	$node->start;
	return $node;
}

# Returns the directory that the warehouse's calls export to.
sub create_warehouse
{
	my ($node, $database, $rows, $exports) = @_;

	$exports //= PostgreSQL::Test::Utils::tempdir();
	$node->safe_psql('postgres', "CREATE DATABASE $database STRATEGY file_copy");
	$node->safe_psql($database, "\\set rows $rows\n\\set exports '$exports'\n\\i test/fixtures/safety.sql");
	return $exports;
}

# The names of the functions and procedures that users call.
sub functions_of
{
	my ($node, $database) = @_;

	return split /\n/, $node->safe_psql($database,
		q{SELECT DISTINCT proname FROM pg_proc WHERE pronamespace = 'starload'::regnamespace AND proargnames IS NOT NULL});
}

# The warehouse's calls by name, from the tables that are given.
sub calls_of
{
	my ($node, $database, @tables) = @_;
	my $rows = $node->safe_psql($database,
		join q{}, map { qq{SELECT name, regexp_replace(call, '\\s+', ' ', 'g') FROM $_;} } @tables);

	return map { split /[|]/, $_, 2 } split /\n/, $rows;
}

# Input for psql that makes a call, and prints "finished" unless it fails.
sub statement
{
	my ($call) = @_;

	return "CALL starload.$call \\g /dev/null\nSELECT 'finished' WHERE NOT :ERROR" if $call =~ /^download/;
	return "SELECT 'finished' FROM starload.$call LIMIT 1";
}

1;
