# Dimensions and facts whose source is on another server.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('main');
$node->init;
$node->start;
$node->safe_psql('postgres', 'CREATE DATABASE shop');
$node->safe_psql(
	'shop', q{
	CREATE TABLE client ("Client No" int, "Full Name" text, version int);
	INSERT INTO client VALUES (7, 'Berg', 1), (7, 'Borg', 2), (8, 'Lund', 1);
	CREATE TABLE sale (client_no int, day date, net numeric);
	INSERT INTO sale VALUES (8, '2024-03-04', 9.5), (7, '2024-04-03', 2);
	ALTER DATABASE shop SET datestyle = 'SQL, DMY'});
$node->safe_psql(
	'postgres', qq{
	CREATE EXTENSION pg_starload;
	CREATE EXTENSION postgres_fdw;
	CREATE SERVER shop FOREIGN DATA WRAPPER postgres_fdw
	OPTIONS (host '${\ $node->host}', port '${\ $node->port}', dbname 'shop');
	CREATE USER MAPPING FOR CURRENT_USER SERVER shop;
	CREATE TABLE client (sk serial PRIMARY KEY, client_no int UNIQUE, full_name text, batch int);
	CREATE TABLE sale (client_sk int REFERENCES client, day date, paid numeric) PARTITION BY RANGE (day)});

is( $node->safe_psql(
		'postgres', q{
	SELECT inserted FROM starload.load_dimension('client', 'client', order_by => 'version',
		stamp => '{"batch": "version * 10"}', server => 'shop');
	SELECT client_no, full_name, batch FROM client ORDER BY 1}),
	"2\n7|Borg|20\n8|Lund|10",
	'a dimension from a remote table of the same name');

my $facts = q{SELECT inserted FROM starload.load_fact('sale', 'SELECT * FROM sale WHERE net > 0',
	columns => '{"paid": "net"}', partitions => 'month', server => 'shop'};
is($node->safe_psql('postgres', "BEGIN READ ONLY; $facts, dry_run => true); SELECT count(*) FROM sale"),
	"2\n0", 'a dry run');
is( $node->safe_psql(
		'postgres', qq{$facts);
	SELECT sale.tableoid::regclass, full_name, day, paid FROM sale JOIN client ON sk = client_sk ORDER BY day}),
	"2\nsale_202403|Lund|2024-03-04|9.5\nsale_202404|Borg|2024-04-03|2",
	'facts from a remote query, looked up here');

my (undef, undef, $error) = $node->psql('postgres', q{SELECT starload.load_fact('sale', 'nowhere', server => 'shop')});
like($error, qr/"nowhere" does not exist/, 'a missing remote table');

is( $node->safe_psql(
		'postgres', q{
	CREATE FOREIGN TABLE far (client_no int, net numeric) SERVER shop OPTIONS (table_name 'sale');
	SELECT updated FROM starload.load_fact('far', 'SELECT 8 AS client_no, 1 AS net', 'client_no', overwrite => 'net');
	SELECT * FROM far ORDER BY 1}),
	"1\n7|2\n8|1",
	'a foreign table that is no partition is updated');

done_testing();
