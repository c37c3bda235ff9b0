# A streaming replica and a logical subscriber end up with the primary's rows,
# and the replica, once promoted, gives no key twice.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use SafetyTest qw(start_node create_warehouse calls_of statement);
use Test::More;

my $primary = start_node('primary', allows_streaming => 'logical');
my $subscriber = start_node('subscriber');

create_warehouse($_, 'dw', 6000) for $primary, $subscriber;
my %calls = calls_of($primary, 'dw', 'calls');

$primary->backup('backup');
my $replica = PostgreSQL::Test::Cluster->new('replica');
$replica->init_from_backup($primary, 'backup', has_streaming => 1);
$replica->start;

$primary->safe_psql('dw', 'CREATE PUBLICATION warehouse FOR TABLES IN SCHEMA dw, rpt, history, mart');
$subscriber->safe_psql('dw',
	q{CREATE SUBSCRIPTION subscriber CONNECTION '} . ($primary->connstr('dw') =~ s/'//gr) . q{'
	  PUBLICATION warehouse WITH (copy_data = false)});

sub run_and_compare
{
	my ($name, @followers) = @_;

	$primary->safe_psql('dw', statement($calls{$name}));
	my $rows = $primary->safe_psql('dw', 'TABLE contents');
	for my $follower (@followers)
	{
		$primary->wait_for_catchup($follower->name, 'replay', $primary->lsn('flush'));
		is($follower->safe_psql('dw', 'TABLE contents'), $rows, "$name reaches the " . $follower->name);
	}
	return;
}

# Logical replication carries no DDL, so it cannot follow a replaced table or a new partition.
my @replacing = grep { $calls{$_} =~ /^copy_tables.*'replace'|partitions/ } sort keys %calls;

run_and_compare($_, $replica, $subscriber)
  for grep { $calls{$_} !~ /'replace'|partitions/ } sort keys %calls;
$subscriber->safe_psql('dw', 'DROP SUBSCRIPTION subscriber');
run_and_compare($_, $replica) for @replacing;

my $reserved = $primary->safe_psql('dw', q{SELECT last_key FROM starload.reserve_keys('dw.sale', 1000)});
$primary->wait_for_catchup($replica, 'replay', $primary->lsn('flush'));
$primary->stop('immediate');
$replica->promote;

is($replica->safe_psql('dw', 'SELECT damage()'), q{}, 'the promoted replica is sound, and its sequences are past their keys');
is( $replica->safe_psql('dw', q{SELECT first_key FROM starload.load_fact('dw.sale', 'app.sale')}),
	$reserved + 1,
	'it continues after a block that the primary reserved');

done_testing();
