# An export that is cancelled, terminated, killed or raced leaves the old set
# whole and no stray file; and export works on a standby.
use strict;
use warnings;

use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('export');
$node->init(allows_streaming => 1);
$node->append_conf('postgresql.conf', 'restart_after_crash = on');
$node->start;
$node->safe_psql('postgres',
	'CREATE EXTENSION pg_starload; CREATE TABLE t AS SELECT n, md5(n::text) FROM generate_series(1, 40000) n');

my $dir   = PostgreSQL::Test::Utils::tempdir();
my $stage = "$dir/.x.csv.starload";

sub call
{
	my ($source, $options, $name) = @_;
	$name //= 'x.csv';
	return "SELECT sum(rows) FROM starload.export('$source', '$dir/$name', $options)";
}

sub listing
{
	return join ' ', sort grep { !/^[.][.]?$/ } slurp_dir($dir);
}

sub set_is_whole
{
	return system("cd '$dir' && sha256sum --quiet -c x.csv.sha256") == 0;
}

my $replace = "if_exists => 'replace', checksum => 'sha256'";
$node->safe_psql('postgres', call('t', "files => 2, $replace"));
my $old = listing();
is($old, 'x.csv.manifest.json x.csv.sha256 x_0001.csv x_0002.csv', 'the set');

# Each source stalls at its last row, with files written and workers running.
my $stalling = 'SELECT *, pg_sleep(n / 40000 * 100)::text FROM t';
my %faults   = (
	cancel    => sub { kill 'INT',  shift },
	terminate => sub { kill 'TERM', shift },
	crash     => sub { kill 'KILL', shift });
for my $case ([ cancel => $stalling ], [ cancel => "$stalling OFFSET 1" ],
	[ terminate => $stalling ], [ crash => $stalling ])
{
	my ($fault, $source) = @$case;
	my $output  = q{};
	my $session = IPC::Run::start(
		[ 'psql', '-X', '-d', $node->connstr('postgres'), '-c',
			call($source, "max_rows => 9000, jobs => 3, $replace") ],
		'>&', \$output);
	$node->poll_query_until('postgres', "SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'")
	  or BAIL_OUT("the export did not stall: $output");

	my (undef, undef, $error) = $node->psql('postgres', call('t', $replace));
	like($error, qr/another export/, 'a second export to the path is refused');

	$faults{$fault}->($node->safe_psql('postgres', 'SELECT pid FROM pg_stat_progress_copy'));
	$session->finish;
	if ($fault eq 'crash')
	{
		$node->wait_for_log(qr/reinitializing/);
		$node->poll_query_until('postgres', 'SELECT true');
		ok(-d $stage, 'a crash leaves the stage');
		$node->psql('postgres', call('t', 'files => 1'));
	}
	is(listing(), $old, "$fault: no stray file");
	ok(set_is_whole(), "$fault: the old set is whole");
}

# What a crash leaves when one of two new files has been moved into place.
mkdir $stage;
rename "$dir/x.csv.manifest.json", "$stage/old.-1";
rename "$dir/x.csv.sha256",        "$stage/old.0";
rename "$dir/x_000$_.csv",         "$stage/old.$_" for 1, 2;
append_to_file($_, 'new') for "$dir/x.csv.sha256", "$dir/x_0001.csv", map { "$stage/new.$_" } -1, 2, 3;
$node->psql('postgres', call('t', 'files => 1'));
is(listing(), $old, 'the next export undoes half a publication');
ok(set_is_whole(), 'and the old set is back');

append_to_file("$dir/x_0003.csv", 'mine');
my (undef, undef, $error) = $node->psql('postgres', call('t', "files => 4, $replace"));
like($error, qr/belongs to no earlier export/, 'a stranger in the way');
is(listing(), "$old x_0003.csv", 'is kept');
ok(set_is_whole(), 'with the old set');
unlink "$dir/x_0003.csv";

$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;
is($standby->safe_psql('postgres', call('t', 'jobs => 2', 's.csv.gz')), 40000, 'on a standby');
is($node->safe_psql('postgres', 'BEGIN READ ONLY; ' . call('t', 'jobs => 2', 's.csv.zst')),
	40000, 'in a read-only transaction');
$node->safe_psql('postgres', "COPY t TO '$dir/plain' (FORMAT csv, HEADER)");
command_ok([ 'sh', '-c', "gzip -dc '$dir/s_0001.csv.gz' | cmp - '$dir/plain'" ],  'gzip reads its file');
command_ok([ 'sh', '-c', "zstd -dc '$dir/s_0001.csv.zst' | cmp - '$dir/plain'" ], 'zstd reads its file');
is($node->safe_psql('postgres', call('t', 'files => 5000', 'many.csv')), 40000, 'more files than descriptors');

done_testing();
