# Citus's distributed and reference tables, on a coordinator and two workers, give what plain tables give.
use strict;
use warnings;

use EngineTest qw(skip_unless_installed start_engine compare_with_plain);
use Test::More;

skip_unless_installed('citus');

my $settings = q{
	shared_preload_libraries = 'citus'
	citus.enable_statistics_collection = off
	citus.shard_count = 4
	max_connections = 60
	wal_level = logical};
my ($coordinator, @workers) = map { start_engine($_, $settings) } qw(coordinator worker_1 worker_2);

for my $node ($coordinator, @workers)
{
	$node->safe_psql('postgres', q{ALTER SYSTEM SET citus.local_hostname = '} . $node->host . q{'; CREATE DATABASE engine});
	$node->reload;
	$node->safe_psql('engine', 'CREATE EXTENSION citus');
}
$coordinator->safe_psql('engine', sprintf q{SELECT citus_set_coordinator_host('%s', %d)},
	$coordinator->host, $coordinator->port);
$coordinator->safe_psql('engine', sprintf q{SELECT citus_add_node('%s', %d)}, $_->host, $_->port) for @workers;

compare_with_plain(
	$coordinator,
	take_over => q{
		SELECT create_reference_table('customer');
		SELECT create_reference_table('till');
		SELECT create_distributed_table('shop', 'shop');
		SELECT create_distributed_table('sale', 'ticket');
		SELECT create_distributed_table('visit', 'ticket');
		SELECT create_distributed_table('refund', 'ticket')},
	before_step => q{},
	refused => {
		'a cascade' => qr/cannot delete rows from public[.]visit/,
		map { $_ => qr/cannot restart sequence public[.]\w+_sk_seq/ } 'a reload', 'reseed', 'a period with sequences'
	});

$workers[0]->safe_psql('engine', 'INSERT INTO shop (shop) VALUES (1000)');
my (undef, undef, $error) = $coordinator->psql('engine', q{SELECT starload.reserve_keys('shop', 1)});
like($error, qr/cannot number new rows of public[.]shop/, "keys do not continue in a worker's range");

# Citus sends the rows of a table with such a column as text.
is( $coordinator->safe_psql('engine', <<'SQL'), "\n1\n(2020-03-04)", 'day and month keep their places');
CREATE TYPE stay AS (day date);
CREATE TABLE booking (id int, stay stay);
SELECT create_distributed_table('booking', 'id');
SET DateStyle = 'SQL, DMY';
SELECT inserted FROM starload.load_fact('booking', $$SELECT 1 AS id, '(2020-03-04)'::stay$$);
RESET DateStyle;
SELECT stay FROM booking;
SQL

done_testing();
