# A refresh that is cancelled, terminated or killed leaves the old rows and
# the old sequences; one that has committed survives a crash.
use strict;
use warnings;

use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('crash');
$node->init;
$node->append_conf('postgresql.conf', 'restart_after_crash = on');
$node->start;
$node->safe_psql(
	'postgres', q{
	CREATE EXTENSION pg_starload;
	CREATE TABLE source AS SELECT generate_series(1, 2000) AS id;
	CREATE TABLE parent (sk serial PRIMARY KEY, quarter int, id int, UNIQUE (quarter, id));
	CREATE TABLE child (sk serial PRIMARY KEY, quarter int, parent_sk int REFERENCES parent);
	CREATE VIEW refresh AS
	SELECT * FROM starload.refresh_period('{"parent": "source", "child": "source"}', 'quarter', 1);
	TABLE refresh;
	DELETE FROM source WHERE id > 1500;

	-- By the time this fires, both sequences are rewound and drawn from.
	CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql
	AS 'BEGIN PERFORM pg_sleep(600); RETURN NULL; END';
	CREATE TRIGGER linger AFTER INSERT ON child EXECUTE FUNCTION linger();
});

# The rows of each table, and whether its sequence stands at or after $last.
sub state_of
{
	my ($last) = @_;

	return $node->safe_psql(
		'postgres', qq{
		SELECT (SELECT count(*) FROM parent),
		       (SELECT count(*) FROM child JOIN parent ON parent.sk = parent_sk),
		       (SELECT bool_and(last_value BETWEEN $last AND $last + 33) FROM pg_sequences)});
}

sub interrupt_refresh
{
	my ($signal) = @_;
	my $output = '';
	my $sleeper = q{FROM pg_stat_activity WHERE wait_event = 'PgSleep'};
	my $client = IPC::Run::start(
		[ 'psql', '-X', '-d', $node->connstr('postgres'), '-c', 'TABLE refresh' ],
		'>&', \$output);

	$node->poll_query_until('postgres', "SELECT count(*) = 1 $sleeper")
	  or BAIL_OUT('the refresh never reached its trigger');

	# Put the unfinished work on disk, where recovery will find it.
	$node->safe_psql('postgres', 'CHECKPOINT');
	kill $signal, $node->safe_psql('postgres', "SELECT pid $sleeper");
	$client->finish;
	return $output;
}

like(interrupt_refresh('INT'), qr/canceling statement/, 'cancelled');
is(state_of(2000), '2000|2000|t', 'all is old after a cancel');

like(interrupt_refresh('TERM'), qr/terminating connection/, 'terminated');
is(state_of(2000), '2000|2000|t', 'all is old after a termination');

my $log_size = -s $node->logfile;
interrupt_refresh('KILL');
$node->wait_for_log(qr/ready to accept connections/, $log_size);
is(state_of(2000), '2000|2000|t', 'all is old after a kill');

$node->safe_psql('postgres', 'DROP TRIGGER linger ON child; TABLE refresh');
$node->stop('immediate');
$node->start;
is(state_of(1500), '1500|1500|t', 'all is new after a commit and a crash');

done_testing();
