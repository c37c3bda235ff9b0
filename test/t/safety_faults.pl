# Every function that writes meets a fault at a random point.  Afterwards the
# warehouse is all old or all new, is sound, and the call can be run again.
use strict;
use warnings;

# A mount namespace lets any user have a small disk, which vanishes with it.
# This comes before the test modules, which take over the output.
BEGIN
{
	my @namespace = qw(unshare --map-current-user --keep-caps --mount);

	if (!$ENV{STARLOAD_MAY_MOUNT} && system("@namespace mount -t tmpfs none /tmp 2>/dev/null") == 0)
	{
		local $ENV{STARLOAD_MAY_MOUNT} = 1;
		exec @namespace, $^X, (map { "-I$_" } @INC), $0;
	}
}

use Digest::MD5 qw(md5_hex);
use File::Find;
use File::Path qw(remove_tree);
use PostgreSQL::Test::Utils;
use SafetySession;
use SafetyTest qw(short_or_long seed start_node create_warehouse calls_of statement);
use Test::More;
use Time::HiRes qw(sleep time);

seed();
my $node = start_node('faults');
my $disk = PostgreSQL::Test::Utils::tempdir();

system_or_bail(qw(mount -t tmpfs -o size=256m none), $disk) if $ENV{STARLOAD_MAY_MOUNT};
mkdir "$disk/$_" or die "mkdir: $!" for qw(tables exports);
$node->safe_psql('postgres', "CREATE TABLESPACE disk LOCATION '$disk/tables'");
my $exports = create_warehouse($node, 'original', short_or_long(16_000, 40_000), "$disk/exports");
my %calls = calls_of($node, 'original', 'calls');

# In a copy of this database the server "loopback" is another source, so the history tables must name none.
$node->safe_psql('original', 'COMMENT ON TABLE history.customer IS NULL; COMMENT ON TABLE history.sale IS NULL');

sub fresh_session
{
	$node->safe_psql(
		'postgres', q{
		DROP DATABASE IF EXISTS copy (FORCE);
		CREATE DATABASE copy TEMPLATE original TABLESPACE disk STRATEGY file_copy});
	remove_tree($exports, { keep_root => 1 });

	my $session = SafetySession->new($node, 'copy');
	$session->query(qq{SELECT starload.export('SELECT generate_series(1, 9)', '$exports/sale.csv', 1)});
	return $session;
}

# The rows and files, and where the sequences stand that a call may rewind.
sub state_of_warehouse
{
	return join "\n", $node->safe_psql(
		'copy', q{
		TABLE contents;
		SELECT last_value + is_called::int FROM rpt.customer_customer_sk_seq;
		SELECT last_value + is_called::int FROM rpt.sale_sale_sk_seq}),
	  map { "$_ " . md5_hex(slurp_file($_)) } glob "$exports/*";
}

sub bytes_on_disk
{
	my $bytes = 0;

	find(sub { $bytes += -s if -f }, $disk);
	return $bytes;
}

sub stray_files
{
	my @files = glob "$exports/.[!.]*";

	find(sub { push @files, $File::Find::name if -f && $File::Find::name =~ /pgsql_tmp/ }, $disk);
	return @files;
}

# Each fault runs a call, and returns what its session printed.

sub signal_caller
{
	my ($signal, $session, $trial) = @_;
	my $log_size = -s $node->logfile;

	$session->begin($trial->{sql});
	sleep $trial->{fraction} * $trial->{seconds};
	kill $signal, $session->pid;

	my $output = $session->result;
	$node->wait_for_log(qr/ready to accept connections/, $log_size) if $signal eq 'KILL';
	return $output;
}

sub terminate_helpers
{
	my ($session, $trial) = @_;
	my $killer = SafetySession->new($node, 'postgres');

	$session->begin($trial->{sql});
	sleep $trial->{fraction} * $trial->{seconds};
	$killer->query(
		q{SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		  WHERE backend_type = 'parallel worker' OR datname = 'original'});
	$killer->quit;
	return $session->result;
}

sub fill_disk
{
	my ($session, $trial) = @_;
	my $room = int($trial->{fraction} * $trial->{bytes});
	my ($free) = run_command([ qw(df --block-size=1 --output=avail), $disk ]);

	system_or_bail('fallocate', '--length', ($free =~ s/\D//gr) - $room, "$disk/filler");
	my $output = $session->query($trial->{sql});
	unlink "$disk/filler";
	return $output;
}

sub limit_temp_files
{
	my ($session, $trial) = @_;
	my $kilobytes = int($trial->{fraction}**2 * 2000);

	return $session->query("SET temp_file_limit = $kilobytes; $trial->{sql}");
}

my %faults = (
	'cancel' => [ sub { signal_caller('INT', @_) }, qr/57014/ ],
	'terminate' => [ sub { signal_caller('TERM', @_) }, qr/57P01/ ],
	'kill' => [ sub { signal_caller('KILL', @_) }, qr/server closed the connection/ ],
	'lost helper' => [ \&terminate_helpers, qr/ERROR: \s+ (?:57P01|08...|55000)/x ],
	'full disk' => [ \&fill_disk, qr/53100/ ],
	'temp_file_limit' => [ \&limit_temp_files, qr/53400/ ]);

SKIP:
{
	last SKIP if $ENV{STARLOAD_MAY_MOUNT};
	delete $faults{'full disk'};
	skip 'a full disk needs user namespaces', 1;
}

# Run a call undisturbed, to learn its outcome, its time and its size.
sub rehearse
{
	my ($name) = @_;
	my $session = fresh_session();
	my %trial = (name => $name, sql => statement($calls{$name}), bytes => -bytes_on_disk());
	my $start = time;

	is($session->query($trial{sql}), 'finished', "$name runs");
	$trial{seconds} = time - $start;
	$trial{bytes} = abs($trial{bytes} + bytes_on_disk());
	$trial{new} = state_of_warehouse();
	$session->quit;
	return \%trial;
}

fresh_session()->quit;
my $old = state_of_warehouse();
my %interrupted;

sub round
{
	my ($trial, $fault, $fraction) = @_;
	my ($inject, $error) = @{ $faults{$fault} };
	my $label = sprintf '%s, %s at %.2f', $trial->{name}, $fault, $fraction;
	my $session = fresh_session();
	my $output = $inject->($session, { %{$trial}, fraction => $fraction });

	$session->quit;
	$node->poll_query_until('postgres', q{SELECT count(*) = 0 FROM pg_stat_activity WHERE datname <> 'postgres'})
	  or die 'a worker or a connection outlives its call';

	# A fault that comes with the commit may hide the call's success.
	my $state = state_of_warehouse();
	my $finished = $output =~ /^finished/;
	like($output, $error, "$label: the error names the fault") if !$finished;
	is($state, $finished || $state ne $old ? $trial->{new} : $old, "$label: all old or all new");
	is_deeply([ grep { $fault ne 'kill' || !/[.]starload$/ } stray_files() ], [], "$label: no stray file");
	is($node->safe_psql('copy', "SELECT damage(); $trial->{sql}; SELECT damage()"),
		'finished', "$label: sound, before and after another try");
	is_deeply([ stray_files() ], [], "$label: which clears what a killed export left") if $fault eq 'kill';
	$interrupted{$fault}++ if !$finished;
	return;
}

# A short run has one round for each kind of fault; a long one tries every pair.
my @rounds = short_or_long(0, 1)
  ? map { [ $_, (sort keys %faults) x 3 ] } sort keys %calls
  : ( [ 'copy_tables with workers', 'kill' ],
	[ 'copy_tables from a server', 'lost helper' ],
	[ 'load_fact', 'temp_file_limit', 'cancel' ],
	[ 'refresh_period', 'full disk' ],
	[ 'export with workers', 'terminate' ]);

for my $round (@rounds)
{
	my ($name, @faults) = @{$round};
	my $trial = rehearse($name);

	round($trial, $_, rand short_or_long(0.6, 1.1)) for grep { $faults{$_} } @faults;
}
note "$_ interrupted $interrupted{$_} calls" for sort keys %interrupted;
ok(scalar %interrupted, 'faults came in time to interrupt calls');

$node->stop;
system_or_bail('umount', $disk) if $ENV{STARLOAD_MAY_MOUNT};
done_testing();
