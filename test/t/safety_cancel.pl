# How long a large call can go without looking for a cancel, in any phase.
#
# A request to log memory contexts is answered at the very points where a cancel
# is, and lets the call go on.  So one run of each call, under a stream of such
# requests, shows its longest deaf spell.  That is taken in the process's own CPU
# time, which other work on the machine does not stretch.
use strict;
use warnings;

use POSIX qw(sysconf _SC_CLK_TCK);
use PostgreSQL::Test::Utils;
use SafetySession;
use SafetyTest qw(start_node create_warehouse calls_of statement);
use Test::More;
use Time::HiRes qw(sleep);

plan skip_all => 'a measurement, which needs STARLOAD_LONG and /proc' if !$ENV{STARLOAD_LONG} || !-d '/proc/self';

my $node = start_node('cancel');
create_warehouse($node, 'large', 3_000_000);
my %calls = calls_of($node, 'large', 'calls');
my $watcher = SafetySession->new($node, 'postgres');

sub cpu_seconds
{
	my ($pid) = @_;
	my @fields = split q{ }, slurp_file("/proc/$pid/stat");

	return ($fields[13] + $fields[14]) / sysconf(_SC_CLK_TCK);
}

sub longest_deaf_spell
{
	my ($session) = @_;
	my $pid = $session->pid;
	my $longest = 0;

	while ($session->is_busy)
	{
		my ($start, $log_size) = (cpu_seconds($pid), -s $node->logfile);

		$watcher->query("SELECT pg_log_backend_memory_contexts($pid)");
		sleep 0.02 while slurp_file($node->logfile, $log_size) !~ /Grand total/;

		my $spell = cpu_seconds($pid) - $start;
		$longest = $spell if $spell > $longest;
		sleep 0.05;
	}
	return $longest;
}

# With much memory the work is in our own loops, and with little in PostgreSQL's.
for my $memory ('2GB', '16MB')
{
	for my $name (grep { $memory eq '2GB' || /^load_|with keys/ } sort keys %calls)
	{
		my $session = SafetySession->new($node, 'large');

		$session->begin("SET maintenance_work_mem = '$memory'; BEGIN; " . statement($calls{$name}));
		my $seconds = sprintf '%.2f', longest_deaf_spell($session);

		is($session->result, 'finished', "$name runs in $memory");
		cmp_ok($seconds, '<', 1, "$name in $memory is deaf for at most $seconds s");
		$session->query('ROLLBACK');
		$session->quit;
	}
}

$watcher->quit;
done_testing();
