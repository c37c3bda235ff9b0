# An export that fills the disk leaves the old set whole and no stray file.
# The disk is a small tmpfs, which only the test's server can see.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $dir        = PostgreSQL::Test::Utils::tempdir();
my @small_disk = (
	qw(unshare --map-current-user --keep-caps --mount sh -c),
	'mount -t tmpfs -o size=1m,nr_inodes=50 none "$0" && exec "$@"', $dir);
plan skip_all => 'this account cannot mount a file system in a namespace' unless run_log([ @small_disk, 'true' ]);

my $node = PostgreSQL::Test::Cluster->new('export_full_disk');
$node->init;
system_or_bail(@small_disk, 'pg_ctl', 'start', '-w', '-D', $node->data_dir, '-l', $node->logfile);
END { local $? = $?; run_log([ 'pg_ctl', 'stop', '-D', $node->data_dir ]) if $node; }

$node->safe_psql('postgres',
	'CREATE EXTENSION pg_starload; CREATE TABLE t AS SELECT n, md5(n::text) FROM generate_series(1, 80000) n');

sub export
{
	my ($source, $options) = @_;
	my (undef, undef, $error) =
	  $node->psql('postgres', "SELECT starload.export('$source', '$dir/x.csv', if_exists => 'replace', $options)");
	return $error;
}

sub contents
{
	return $node->safe_psql('postgres',
		"SELECT f, md5(pg_read_file('$dir/' || f)) FROM pg_ls_dir('$dir') f ORDER BY f");
}

is(export('TABLE t LIMIT 100', 'files => 2'), q{}, 'a small set fits');
my $old = contents();

for my $case (
	[ 't',                 'jobs => 1' ],
	[ 't',                 'jobs => 3, max_rows => 9000' ],
	[ 'TABLE t OFFSET 1',  q{jobs => 3, compression => 'zstd'} ],
	[ 'TABLE t LIMIT 100', 'files => 100' ])
{
	like(export(@$case), qr/No space left on device\nHINT: +Free some space/, "@$case: the disk is full");
	is(contents(), $old, "@$case: only the old set is there");
}

done_testing();
