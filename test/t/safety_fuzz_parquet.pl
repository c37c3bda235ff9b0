# A Parquet file with a few bytes changed is read, or gives a clear error, and
# either way takes little memory.
use strict;
use warnings;

use FindBin;

use ParquetFile qw(parquet_file leaf group page dictionary levels varint write_bytes INT32 BYTE_ARRAY REQUIRED OPTIONAL REPEATED);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SafetyTest qw(short_or_long seed pick);
use Test::More;

my $rounds = short_or_long(1, 60);
my $files_per_round = 600;
my $largest_sample = 20_000;

seed();
my $node = PostgreSQL::Test::Cluster->new('fuzz_parquet');
$node->init(extra => [qw(--encoding=UTF8 --no-locale)]);
$node->append_conf('postgresql.conf', "statement_timeout = 60s\nlog_statement = none");
$node->start;
my $dir = PostgreSQL::Test::Utils::tempdir();

# An error ends every call, so that no table stays.
$node->safe_psql('postgres', <<'END');
CREATE EXTENSION pg_starload;
CREATE FUNCTION outcome(path text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
	PERFORM starload.import('pg_temp.t', path);
	RAISE SQLSTATE 'P0999' USING MESSAGE = 'read';
EXCEPTION WHEN OTHERS THEN
	RETURN SQLSTATE || ' ' || to_json(SQLERRM);
END $$;
END

# The lengths 3, 2 and 1, and the prefixes 0, 1 and 2, as packed differences.
my $lengths = "\x80\1\4\3\6" . "\1\1\0\0\0\0\0\0\0";
my $prefixes = "\x80\1\4\3\0" . "\2\0\0\0\0";
my @strings = (schema => [ leaf('c', REQUIRED, BYTE_ARRAY, 6 => 0) ], rows => 3);
my @samples = (
	parquet_file(@strings, pages => page(3, "${lengths}abcdef", encoding => 6)),
	parquet_file(@strings, pages => page(3, "$prefixes${lengths}abcdef", encoding => 7)),
	parquet_file(
		schema => [ group('c', OPTIONAL, 1, 6 => 3), group('list', REPEATED, 1), leaf('element', OPTIONAL, INT32, 6 => 5, 7 => 2, 8 => 9) ],
		rows => 3,
		entries => 5,
		pages => dictionary(2, pack 'l<*', 5, -6) . page(5, levels(0, 1, 1, 0, 0) . levels(3, 2, 3, 0, 1) . "\1\3\2", encoding => 8)));
is($node->safe_psql('postgres', "SELECT outcome('" . write_bytes("$dir/sample.parquet", $_) . "')"), 'P0999 "read"', 'a sample is whole')
  for @samples;

my @others = $ENV{STARLOAD_CORPUS} ? glob "$ENV{STARLOAD_CORPUS}/parquet/*.parquet" : ();
if ($ENV{STARLOAD_PYARROW})
{
	system_or_bail($ENV{STARLOAD_PYARROW}, "$FindBin::RealBin/../fixtures/parquet_samples.py", $dir);
	push @others, glob "$dir/arrow_*.parquet";
}
push @samples, map { slurp_file($_) } grep { $ENV{STARLOAD_LONG} || -s $_ < $largest_sample } @others;

# Half of the changes are in the footer.  Most leave all else in its place.
sub damage
{
	my ($bytes) = @_;
	my $footer = 8 + unpack 'V', substr $bytes, -8;

	for (0 .. rand 3)
	{
		my $at = rand() < 0.5 ? length($bytes) - 1 - int rand $footer : int rand length $bytes;
		my $old = ord substr $bytes, $at, 1;
		my $new = pick(
			chr int rand 256, chr($old ^ 1 << rand 8), chr(($old + pick(-2, -1, 1, 2)) % 256), "\0",
			varint(pick(2**32 - 2, 2**31, 2**21, 1 << 62)), "\xFF\xFF\xFF\x7F", substr $bytes, rand length $bytes, 8);

		substr $bytes, $at, rand() < 0.9 ? length $new : 1, $new;
	}
	return $bytes;
}

my (%outcomes, @unclear);
my $peak = 0;
for (1 .. $rounds)
{
	my @files = map { write_bytes("$dir/$_.parquet", damage(pick(@samples))) } 1 .. $files_per_round;
	my @lines = split /\n/, $node->safe_psql('postgres', join '', (map { "SELECT outcome('$_');" } @files),
		q{SELECT substring(pg_read_file('/proc/self/status', 0, 9999, true) FROM 'VmHWM:\s*(\d+)') || 'kB';});
	my $kilobytes = @lines > @files ? pop(@lines) =~ s/kB//r : 0;

	$peak = $kilobytes if $kilobytes > $peak;
	$outcomes{ substr $_, 0, 5 }++ for @lines;

	# Bad data, something unsupported, a bad name, or a stated limit.
	push @unclear, grep { !/^(P0999|22|0A|42|54)/ } @lines;
}
note "$_: $outcomes{$_}" for sort keys %outcomes;

is_deeply(\@unclear, [], 'every error is about the file') or diag join "\n", @unclear;
cmp_ok($outcomes{$_}, '>', $files_per_round / 20, "many files end in $_") for qw(P0999 22P04);
SKIP:
{
	skip 'memory cannot be measured here', 1 if !$peak || $ENV{STARLOAD_SANITIZE};
	cmp_ok($peak, '<', 128 * 1024, 'memory stays within the budget');
}

done_testing();
