# What the previous release stored is still good: its library makes history
# tables and exports, and this one refreshes and replaces them.

use strict;
use warnings FATAL => 'all';

use File::Basename qw(basename);
use JSON::PP qw(decode_json);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

plan skip_all =>
  'the previous release was not built: "make test" does that from git history'
  unless $ENV{STARLOAD_PREVIOUS_INSTALL};

my $folder = PostgreSQL::Test::Utils::tempdir();
my $node = PostgreSQL::Test::Cluster->new('previous',
	install_path => $ENV{STARLOAD_PREVIOUS_INSTALL});

sub query
{
	my ($sql) = @_;

	return $node->safe_psql('postgres', $sql);
}

sub files
{
	return join ' ', map { basename($_) } glob "$folder/*";
}

sub history
{
	my ($period) = @_;

	return query(
		qq{
		SELECT snapshot_sk, id, name, tier::text FROM history.customer
		WHERE snapshot_period = $period ORDER BY 1;
		SELECT id, customer_id, amount FROM history.sale
		WHERE snapshot_period = $period ORDER BY 1});
}

sub snapshot
{
	my ($period) = @_;

	return "SELECT table_name, inserted, updated, deleted
		FROM starload.snapshot('app.*', 'history', $period) ORDER BY 1";
}

my $load = q{SELECT inserted, versioned FROM starload.load_dimension(
	'dim', 'SELECT id, name FROM app.customer ORDER BY id', key => 'id', track => 'name')};

$node->init;
$node->start;
query(
	q{
	CREATE EXTENSION pg_starload;
	CREATE SCHEMA app;
	CREATE SCHEMA billing;
	CREATE TYPE app.tier AS ENUM ('basic', 'gold');
	CREATE TABLE app.customer (id int PRIMARY KEY, name text, tier app.tier);
	CREATE TABLE app.sale (id int PRIMARY KEY, customer_id int REFERENCES app.customer, amount numeric(8, 2));
	CREATE TABLE billing.plan (tier app.tier PRIMARY KEY, price int);
	INSERT INTO billing.plan VALUES ('gold', 9);
	CREATE TABLE dim (sk int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id int, name text,
					  valid_from timestamptz, valid_to timestamptz);
	INSERT INTO app.customer VALUES (1, 'Ann', 'basic'), (2, 'Bob', 'gold');
	INSERT INTO app.sale VALUES (1, 1, 10), (2, 2, 20), (3, 2, 30)});
query(snapshot($_)) for 200901, 200902;
query(
	q{
	SELECT starload.snapshot('billing.plan', 'history', 200901);
	CREATE VIEW dear AS SELECT * FROM history.plan WHERE tier > 'basic';
	COMMENT ON TABLE history.sale IS 'Ours'});
query($load);
query(
	qq{
	SELECT starload.export('app.sale', '$folder/sale.csv', max_rows => 1, checksum => 'sha256');
	SELECT starload.export('app.customer', '$folder/customer.jsonl.gz', max_rows => 1, format => 'jsonl')}
);
append_to_file("$folder/sale_0009.csv", 'not ours');

is(query('SELECT extversion FROM pg_extension ORDER BY oid DESC LIMIT 1'),
	'0.1', 'the previous release is installed');
like(files(), qr/customer_0002\.jsonl\.gz .*sale_0003\.csv/,
	'it has written the files');
my $closed = history(200901);

# The same data directory, under this release's library.
$node->stop;
$node->backup_fs_cold('stored');
my $previous = $node;
$node = PostgreSQL::Test::Cluster->new('current');
$node->init_from_backup($previous, 'stored');
$node->start;

is(query("SELECT starload.period_key(date '2009-04-02')"),
	'200902', 'a function that has not changed works before the update');
query('ALTER EXTENSION pg_starload UPDATE');

query('CREATE SCHEMA crm; CREATE TABLE crm.customer AS SELECT 1 AS id, 2 AS visits');
like(
	($node->psql('postgres', "SELECT starload.snapshot('crm.*', 'history', 200902)"))[2],
	qr/history.customer is not the history of crm.customer/,
	'a source whose columns do not fit cannot adopt a stored table');

is( query(snapshot(200902)),
	"history.customer|0|0|0\nhistory.sale|0|0|0",
	'a refresh finds the stored period unchanged');
query(
	q{
	UPDATE app.customer SET name = 'Anna', tier = 'gold' WHERE id = 1;
	INSERT INTO app.customer VALUES (3, 'Cy', 'basic');
	DELETE FROM app.sale WHERE id > 1});
is( query(snapshot(200902)),
	"history.customer|1|1|0\nhistory.sale|0|0|2",
	'and then the changes');
is( history(200902),
	"3|1|Anna|gold\n4|2|Bob|gold\n5|3|Cy|basic\n1|1|10.00",
	'stored rows keep their keys, and new ones follow');
is( query(snapshot(200903)),
	"history.customer|3|0|0\nhistory.sale|1|0|0",
	'a new period is added');
is( query(q{SELECT obj_description('history.sale'::regclass)}),
	'Ours [history of app.sale]',
	'a stored table is adopted, and keeps its comment');
is( query(
		q{
		SELECT inserted, schema_changes FROM starload.snapshot('billing.plan', 'history', 200902);
		SELECT count(*), pg_typeof(tier) FROM dear GROUP BY 2}),
	"1|{}\n2|app.tier",
	'an enum stays where a view is in the way');
query(q{ALTER TYPE app.tier RENAME VALUE 'basic' TO 'free'});
is(history(200901), $closed, 'the closed period is as it was stored');
is(query($load), '1|1', 'a dimension goes on from its stored versions');

is( query(
		qq{
		SELECT sum(rows) FROM starload.import('sale_back', '$folder/sale.csv.manifest.json');
		SELECT sum(amount), pg_typeof(sum(id)) FROM sale_back;
		SELECT * FROM starload.read_file('$folder/customer.jsonl.gz.manifest.json') AS t(name text, tier text)}),
	"3\n60.00|bigint\nAnn|basic\nBob|gold",
	'stored exports are read through their manifests');

query(
	qq{
	SELECT starload.export('app.sale', '$folder/sale.csv', max_rows => 1, if_exists => 'replace');
	SELECT starload.export('app.customer', '$folder/customer.jsonl.gz', max_rows => 3, format => 'jsonl',
						   if_exists => 'replace')});
is( files(),
	'customer.jsonl.gz.manifest.json customer_0001.jsonl.gz '
	  . 'sale.csv.manifest.json sale_0001.csv sale_0009.csv',
	'replace removes the stored files, and no others');
is( slurp_file("$folder/sale_0001.csv"),
	"id,customer_id,amount\n1,1,10.00\n",
	'the new file has the new rows');
is( decode_json(slurp_file("$folder/customer.jsonl.gz.manifest.json"))
	  ->{files}[0]{rows},
	3,
	'the manifest is the new one');

done_testing();
