# Reading where a sequence stands survives restarts, which replace its file.
use strict;
use warnings FATAL => 'all';

use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('main');
$node->init;
$node->append_conf('postgresql.conf', 'log_statement = none');
$node->start;
$node->safe_psql('postgres',
	'CREATE EXTENSION pg_starload; CREATE TABLE d (sk serial PRIMARY KEY, k int UNIQUE); ALTER SEQUENCE d_sk_seq RESTART 50');

# Each client repeats one statement, so that the dry runs meet many commits.
# The load divides by zero if it has read the page of a discarded file.
my %statements = (
	restart => 'ALTER SEQUENCE d_sk_seq RESTART 50',
	load => q{SELECT 1 / (first_key = 50)::int FROM starload.load_dimension('d', 'SELECT 1 AS k', dry_run => true)},
	reseed => q{SELECT starload.reseed('d', dry_run => true)});
my (%clients, %output);
for my $name (keys %statements)
{
	$clients{$name} =
	  IPC::Run::start([ 'pgbench', '-n', '-T', 2, '-f', script($name), $node->connstr('postgres') ],
		'>&', \$output{$name});
}
ok($clients{$_}->finish, "$_ never fails") or diag $output{$_} for sort keys %clients;

done_testing();

sub script
{
	my ($name) = @_;
	my $file = $node->basedir . "/$name.sql";

	append_to_file($file, $statements{$name});
	return $file;
}
