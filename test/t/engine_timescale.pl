# Hypertables, with every chunk compressed before each call, give what plain tables give.
use strict;
use warnings;

use EngineTest qw(skip_unless_installed start_engine compare_with_plain);
use Test::More;

skip_unless_installed('timescaledb');

my $node = start_engine(
	'main', q{
	shared_preload_libraries = 'timescaledb'
	timescaledb.telemetry_level = off
	timescaledb.max_background_workers = 0});

$node->safe_psql('postgres', 'CREATE DATABASE engine');
compare_with_plain(
	$node,
	take_over => q{
		CREATE EXTENSION timescaledb;
		SELECT create_hypertable('customer', by_range('customer_sk', 2000)), create_hypertable('shop', by_range('shop', 10)),
		       create_hypertable('sale', by_range('ticket', 1000)), create_hypertable('visit', by_range('quarter', 1)),
		       create_hypertable('trip', by_range('ticket', 30));}
	  . join(q{}, map { "ALTER TABLE $_ SET (timescaledb.compress);" } qw(customer shop sale visit trip)),
	before_step => q{DO 'BEGIN PERFORM compress_chunk(c) FROM unnest(''{customer, shop, sale, visit, trip}''::regclass[]) AS t,
		show_chunks(t) AS c; END'});

done_testing();
