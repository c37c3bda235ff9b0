# An export shows its progress, workers' rows included, while it runs.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('export_progress');
$node->init;
$node->start;
my $dir = PostgreSQL::Test::Utils::tempdir();

# The view reads the exporting session's own entry as each row is produced.
$node->safe_psql(
	'postgres', q{
	CREATE EXTENSION pg_starload;
	CREATE TABLE t AS SELECT n, md5(n::text) FROM generate_series(1, 100000) n;
	ANALYZE t;
	CREATE FUNCTION seen() RETURNS text LANGUAGE sql AS $$
		SELECT pg_stat_clear_snapshot();
		SELECT concat_ws(' ', relid::regclass, command, type, tuples_processed, bytes_processed)
		FROM pg_stat_progress_copy $$;
	CREATE VIEW watched AS SELECT md5, CASE WHEN n = 100000 THEN seen() END FROM t});

sub notices
{
	my ($interval, $source, $jobs) = @_;
	my (undef, $output, $notices) = $node->psql(
		'postgres', "SET starload.progress_interval = '$interval';
		SELECT rows FROM starload.export('$source', '$dir/x.csv', if_exists => 'replace', jobs => $jobs);
		SELECT count(*) FROM pg_stat_progress_copy", on_error_die => 1);
	is($output, "100000\n0", "$source, $jobs jobs: the entry ends with the export");
	return $notices;
}

is(notices(0, 'watched', 1), q{}, 'an interval of 0 gives no notice');
my ($rows, $bytes) = slurp_file("$dir/x_0001.csv") =~ /,watched COPY TO FILE (\d+) (\d+)$/m;
ok($rows > 99_000     && $rows < 100_000,                 'pg_stat_progress_copy counts the rows');
ok($bytes > 2_000_000 && $bytes < -s "$dir/x_0001.csv", 'and the bytes');

$node->safe_psql('postgres', 'CREATE VIEW slow AS SELECT md5, CASE WHEN n % 9000 = 0 THEN pg_sleep(0.01)::text END FROM t');
for my $jobs (1, 3)
{
	my @counts = notices('1ms', 'slow', $jobs) =~ m{NOTICE: +public[.]slow: exporting, (\d+) rows, \d+ rows/s, \d+%$}mg;
	is("@counts", join(q{ }, sort { $a <=> $b } @counts), "$jobs jobs: the notices count up");
	cmp_ok($counts[-1], '>=', 99_000, "$jobs jobs: to the rows of all processes");
}

done_testing();
