# Calls that are repeated in one session leave nothing behind, whether they
# commit, share a transaction, or fail half way.
use strict;
use warnings;

use POSIX qw(ceil);
use PostgreSQL::Test::Utils;
use SafetySession;
use SafetyTest qw(short_or_long start_node create_warehouse calls_of);
use SchemaTest qw(literal);
use Test::More;

my $node = start_node('leaks');

# A long run needs vacuum, whose invalidations make the caches' size wander.
my $slack = short_or_long(8192, 32_768);
$node->append_conf('postgresql.conf', short_or_long(q{}, "autovacuum = on\nautovacuum_naptime = 2s"));
$node->reload;
my $exports = create_warehouse($node, 'leaks', 48);
my %calls = calls_of($node, 'leaks', 'calls', 'reading_calls');

$node->safe_psql(
	'leaks', qq{
	COPY app.customer TO '$exports/in.csv' (FORMAT csv, HEADER);
	CREATE TABLE picky (LIKE app.customer, CHECK (1 / (24 - customer_id) >= 0))});

# Each fails in its last rows, with its files, workers or connection open.
my $bad_sale = 'SELECT sale_id, customer_id, 1 / (48 - sale_id) AS amount FROM app.sale';
my $bad_mask = q{mask => '{"app.sale": {"amount": "1 / (48 - sale_id)"}}'};
my $bad_loads = qq{'{"rpt.customer": "app.customer", "rpt.sale": "$bad_sale"}', 'quarter', 2};
my %failing_calls = (
	'copy_tables' => "copy_tables('app.*', 'other', jobs => 2, $bad_mask)",
	'copy_tables from a server' => "copy_tables('app.*', 'other', server => 'loopback', $bad_mask)",
	'load_dimension' => "load_dimension('dw.sale', '$bad_sale', 'sale_id', order_by => 'amount')",
	'load_fact' => "load_fact('dw.sale', '$bad_sale')",
	'refresh_period from a server' => "refresh_period($bad_loads, server => 'loopback')",
	'load_star' => "load_star('dw.sale', '$bad_sale', '{\"sale\": {\"key\": \"sale_id\"}}')",
	'import' => "import('picky', '$exports/in.csv', 'append', jobs => 2)",
	'download' => "download('$bad_sale', 'bad.parquet', max_rows => 9)",
	'export with gzip' => "export('$bad_sale', '$exports/bad.csv.gz', files => 3, jobs => 2)",
	'export with zstd' => "export('$bad_sale', '$exports/bad.csv.zst', max_rows => 9)");

$calls{"export with $_"} = "export('app.sale', '$exports/$_.csv.$_', checksum => 'sha256', if_exists => 'replace')"
  for qw(gz zst);

# PostgreSQL itself keeps a cache entry or two for each table that a session
# ever created, and a note of each file that it replaced, most of which goes at
# the commit.
my $creates_tables = qr/^copy_tables(?!.*'reload')/x;
my $replaces_files = qr/^(?:copy_tables|reseed|clear_period|refresh_period|snapshot|import.*'reload')/x;

# With assertions, each COMMIT in a procedure leaves it an array of the locked
# tables, from AssertPendingSyncs_RelationCache().
my $per_commit = $node->safe_psql('leaks', 'SHOW debug_assertions') eq 'on' ? 1100 : 0;

sub bytes_allowed
{
	my ($call, $mode, $times) = @_;

	return 8 * $slack + $times * 3000 if $call =~ $creates_tables;
	return 4 * $slack + $times * 2000 if $call =~ $replaces_files && $mode eq 'in one transaction';
	return $slack + $times * (32 + $per_commit) if $call =~ $replaces_files;

	# Even after a plain INSERT, each COMMIT leaves 24 bytes with the procedure.
	return $slack + $times * 28 if $mode eq 'committed';
	return $slack + $times * 4;
}

# Sets leaks.growth to the growth in memory over the calls, after some to fill
# the caches.  The kept plans come and go with invalidations, so they count only
# as private memory.  download would not run under a CALL that returns a row.
$node->safe_psql(
	'leaks', q{
	CREATE PROCEDURE repeat_call(call text, times int, mode text)
	LANGUAGE plpgsql AS $$
	DECLARE
		statement text := CASE WHEN call ~ '^download' THEN 'CALL' ELSE 'SELECT FROM' END || ' starload.' || call;
		used bigint[];
	BEGIN
		FOR i IN -2 .. times LOOP
			IF mode = 'failing' THEN
				BEGIN
					EXECUTE statement;
					RAISE 'the call did not fail';
				EXCEPTION WHEN division_by_zero THEN
				END;
			ELSE
				EXECUTE statement;
			END IF;
			IF mode <> 'in one transaction' THEN
				COMMIT;
			END IF;
			IF i <= 0 OR i = times THEN
				used := (SELECT sum(used_bytes)::bigint FROM pg_backend_memory_contexts WHERE name <> 'pg_starload kept plans') || used;
			END IF;
		END LOOP;
		PERFORM set_config('leaks.growth', (used[1] - used[2])::text, false);
	END $$});

# The kilobytes of private memory, and the descriptors other than data files.
sub process_resources
{
	my ($pid) = @_;
	my ($kilobytes) = slurp_file("/proc/$pid/status") =~ /RssAnon:\s*(\d+)/;

	return ($kilobytes, scalar grep { (readlink() // q{}) !~ m{/pgdata/(?:base/\d+|global|pg_wal)/}x } glob "/proc/$pid/fd/*");
}

sub check_call
{
	my ($name, $call, $mode, $times) = @_;
	my $session = SafetySession->new($node, 'leaks');
	my $repeat = sub { $session->query('CALL repeat_call(' . literal($call) . ", $_[0], '$mode') \\g /dev/null\nSHOW leaks.growth") =~ s/^\n+//r };
	my $measurable = -d '/proc/self/fd' && !$ENV{STARLOAD_SANITIZE};

	$session->query('SET client_min_messages = warning');
	$repeat->(1);
	my @before = $measurable ? process_resources($session->pid) : ();
	my $growth = $repeat->($times);

	ok($growth =~ /^-?\d+$/ && $growth < bytes_allowed($call, $mode, $times), "$name, $mode: memory contexts") or diag $growth;
	note "$times calls, $growth bytes";
  SKIP:
	{
		skip 'needs /proc and the plain allocator', 2 if !$measurable;
		my @after = process_resources($session->pid);

		cmp_ok($after[0] - $before[0], '<', 4096 + bytes_allowed($call, $mode, $times) / 1024, "$name, $mode: private memory");
		is($after[1], $before[1], "$name, $mode: files and connections");
	}
	$session->quit;
	return;
}

# The calls of one function share its 10,000, but for the slow ones that start a backend or workers.
my $is_slow = qr/from\ a\ server | with\ workers/x;
my %variants;
$variants{s/\s.*//r}++ for grep { !/$is_slow/ } keys %calls;

for my $name (sort keys %calls)
{
	my $times = short_or_long(10, $name =~ $is_slow ? 500 : ceil(10_000 / $variants{ $name =~ s/\s.*//r }));

	check_call($name, $calls{$name}, 'committed', $times);
	check_call($name, $calls{$name}, 'in one transaction', short_or_long(10, $calls{$name} =~ $replaces_files ? 500 : $times))
	  if $calls{$name} !~ $creates_tables;
}
check_call($_, $failing_calls{$_}, 'failing', short_or_long(10, /$is_slow/ ? 500 : 1000)) for sort keys %failing_calls;

done_testing();
