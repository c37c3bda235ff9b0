# The limits of docs/guarantees.md are refused with a hint.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SafetyTest qw(start_node);
use Test::More;

my $node = start_node('limits');
my $exports = PostgreSQL::Test::Utils::tempdir();
my $columns = join ', ', map { "c$_" } 1 .. 33;

$node->append_conf('postgresql.conf', "max_locks_per_transaction = 10\nmax_connections = 5");
$node->restart;
$node->safe_psql(
	'postgres', qq{
	CREATE EXTENSION pg_starload;
	CREATE SCHEMA many;
	SELECT format('CREATE TABLE many.t%s (id int)', n) FROM generate_series(1, 150) AS n \\gexec
	CREATE TABLE wide (sk serial PRIMARY KEY, @{[ $columns =~ s/(c\d+)/$1 int/gr ]});
	CREATE TABLE fact (sk int REFERENCES wide)});

my %refusals = (
	q{snapshot('many.*', 'history')} => qr/54000.*max_locks_per_transaction\ to\ at\ least\ \d+/sx,
	qq{load_dimension('wide', 'wide', '$columns')} => qr/54011.*32\ columns/sx,
	qq{load_fact('fact', 'wide', lookups => '{"sk": "$columns"}')} => qr/54011.*32\ columns/sx,
	qq{export('wide', '$exports/a.csv', files => 100001)} => qr/54000.*100000/sx,
	q{reserve_keys('wide', 2147483648)} => qr/2200H/);

for my $call (sort keys %refusals)
{
	my (undef, undef, $error) = $node->psql('postgres', "\\set VERBOSITY verbose\nSELECT starload.$call");
	my ($function) = $call =~ /^(\w+)/;

	like($error, $refusals{$call}, "$function refuses");
	like($error, qr/^HINT:/m, 'with a hint');
}

done_testing();
