# An export of several tables crashes before each of its renames in turn.  Every
# manifest then stands beside its whole set, and none is new while another is old.
use strict;
use warnings;

use JSON::PP;
use PostgreSQL::Test::Utils;
use SafetyTest qw(start_node);
use Test::More;

plan skip_all => 'needs LD_PRELOAD to itself' if $^O ne 'linux' || $ENV{STARLOAD_SANITIZE};

my $dir = PostgreSQL::Test::Utils::tempdir();
my $limit = PostgreSQL::Test::Utils::tempdir() . '/limit';
my ($libraries) = run_command([qw(pg_config --pkglibdir)]);
my $node = do
{
	local @ENV{qw(LD_PRELOAD CRASH_AT_RENAME)} = ("$libraries/crash_at_rename.so", $limit);
	start_node('publish');
};

$node->safe_psql('postgres', q{CREATE EXTENSION pg_starload; CREATE TABLE a AS SELECT '' AS age; CREATE TABLE b AS TABLE a});

sub export_as
{
	my ($age, $if_exists) = @_;
	my ($status) = $node->psql(
		'postgres', qq{
		UPDATE a SET age = '$age';
		UPDATE b SET age = '$age';
		SELECT starload.export('a, b', '$dir/*.csv', header => false, if_exists => '$if_exists')});

	return $status == 0;
}

# For each table, what its files say, or "-" if it has no manifest.
sub ages
{
	return join q{ }, map { age_of("$dir/$_.csv") } qw(a b);
}

sub age_of
{
	my ($path) = @_;

	return q{-} if !-e "$path.manifest.json";

	my ($file) = @{ decode_json(slurp_file("$path.manifest.json"))->{files} };
	my $text = slurp_file("$dir/$file->{name}");

	return length $text == $file->{bytes} ? $text =~ s/\n//r : 'damaged';
}

my @states;

ok(export_as('old', 'error'), 'the first export');
for my $renames (0 .. 99)
{
	my $log_size = -s $node->logfile;

	append_to_file($limit, 'x' x $renames);
	my $finished = export_as('newer', 'replace');
	unlink $limit;
	last if $finished;

	$node->wait_for_log(qr/ready to accept connections/, $log_size);
	push @states, ages();

	ok(export_as('old', 'replace'), "after $renames renames, the next export runs");
	is(join(q{ }, ages(), sort grep { !/^[.][.]?$/ } slurp_dir($dir)),
		'old old a.csv.manifest.json a_0001.csv b.csv.manifest.json b_0001.csv', 'and leaves only its own files');
}

my %seen;
is_deeply([ grep { !$seen{$_}++ } @states, ages() ], [ 'old old', '- old', '- -', 'newer -', 'newer newer' ],
	'the old manifests all go before the first new one comes');

done_testing();
