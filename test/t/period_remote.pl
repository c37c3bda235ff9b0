# Periods that are pulled from another server, and that are stored on shards.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

# The source needs no extension, and may be another major version.
my $other = $ENV{STARLOAD_OTHER_INSTALL};
my $source = PostgreSQL::Test::Cluster->new('source', $other ? (install_path => $other) : ());
my $target = PostgreSQL::Test::Cluster->new('target');
for my $node ($source, $target)
{
	$node->init;
	$node->start;
}

$source->safe_psql(
	'postgres', q{
	CREATE SCHEMA app;
	CREATE TYPE app.mood AS ENUM ('glad', 'sad');
	CREATE DOMAIN app.code AS varchar(3) NOT NULL;
	CREATE TABLE app.customer (customer_id app.code PRIMARY KEY, mood app.mood, born date, visits int);
	CREATE TABLE app.sale (sale_id int, customer_id app.code REFERENCES app.customer);
	INSERT INTO app.customer VALUES ('a', 'glad', '2001-03-04', 1), ('b', 'sad', NULL, 2);
	INSERT INTO app.sale VALUES (1, 'a'), (2, 'b'), (3, 'b');
	CREATE TABLE shard (sk bigint, quarter int, id int, amount int);
	ALTER DATABASE postgres SET datestyle = 'SQL, DMY';
});
$target->safe_psql(
	'postgres', qq{
	CREATE EXTENSION pg_starload;
	CREATE EXTENSION postgres_fdw;
	CREATE SERVER far FOREIGN DATA WRAPPER postgres_fdw
	OPTIONS (host '${\ $source->host}', port '${\ $source->port}', dbname 'postgres', batch_size '100');
	CREATE USER MAPPING FOR CURRENT_USER SERVER far;
	CREATE TABLE customer (sk serial PRIMARY KEY, quarter int, customer_id text, born date, UNIQUE (quarter, customer_id));
	CREATE TABLE sale (sk serial, quarter int, sale_id int, customer_sk int REFERENCES customer);
});

sub run_sql
{
	my ($sql) = @_;

	return $target->safe_psql('postgres', $sql);
}

sub error_of
{
	my ($sql) = @_;

	return ($target->psql('postgres', $sql))[2];
}

my $counts = 'table_name, deleted, inserted, updated, unchanged';

sub pull
{
	my ($sales) = @_;

	return qq{SELECT $counts FROM starload.refresh_period(
		'{"customer": {"source": "app.customer", "key": "customer_id"}, "sale": "$sales"}',
		'quarter', 1, server => 'far')};
}

my $sales = 'SELECT sale_id, customer_id, born FROM sale JOIN customer ON customer.sk = customer_sk ORDER BY 1';
my $pulled = "1|a|2001-03-04\n2|b|\n3|b|";

is(run_sql(pull('app.sale')), "public.customer|0|2|0|0\npublic.sale|0|3|0|0", 'refresh_period pulls');
is(run_sql($sales), $pulled, 'values and lookups are right');
like(error_of(pull('SELECT *, pg_terminate_backend(pg_backend_pid()) FROM app.sale')),
	qr/ERROR/, 'a lost connection is an error');
like(error_of(pull('SELECT * FROM app.sale LIMIT 0')), qr/is empty/, 'so is an empty source');
is(run_sql($sales), $pulled, 'and neither changes anything');

my $snapshot = "SELECT $counts, schema_changes FROM starload.snapshot('app.*', 'app', %d, server => 'far')";
is( run_sql(sprintf $snapshot, 1),
	qq(app.customer|0|2|0|0|{"created table"}\napp.sale|0|3|0|0|{"created table"}),
	'snapshot pulls, into a schema of the source\'s name');
is(run_sql(q{SELECT pg_typeof(customer_id), pg_typeof(mood), mood FROM app.customer WHERE customer_id = 'a'}),
	'character varying|text|glad', 'the columns need no type of the source');

$source->safe_psql('postgres',
	'ALTER TABLE app.customer ALTER visits TYPE numeric USING visits + 0.6, DROP born');
like(run_sql(sprintf $snapshot, 2), qr/widened column visits.*dropped column born/, 'remote changes are followed');
is(run_sql(q{SELECT visits, born FROM app.customer WHERE customer_id = 'a' ORDER BY snapshot_period}),
	"1|2001-03-04\n1.6|", 'and nothing is rounded');

$source->safe_psql('postgres', q{ALTER TYPE app.mood ADD VALUE 'so''so'; ALTER TYPE app.mood ADD VALUE 'calm'});
$source->safe_psql('postgres', q{UPDATE app.customer SET mood = 'so''so'});
like(run_sql(sprintf $snapshot, 2), qr/app.customer\|0\|0\|2\|0/, 'new labels of an enum need no step here');

my $there = $source->connstr('postgres');
like(
	error_of("SELECT starload.snapshot('app.sale', 'app', 2, server => \$\$$there\$\$)"),
	qr/not the history of app.sale in database postgres of cluster \d+.*app.sale on server "far"/s,
	'a history table knows its server');
$source->safe_psql('postgres', 'ALTER TABLE app.sale RENAME TO sold');
like(
	error_of("SELECT starload.snapshot('app.customer', 'app', 2, server => 'far')"),
	qr/WARNING:  the source of history table app.sale is gone/,
	'a warning names a history table without a source');

my $here = $target->connstr('postgres');
like(error_of("SELECT starload.snapshot('sale', 'public', server => \$\$$here\$\$)"),
	qr/its own history table/, 'a server that leads back to the source');

run_sql(
	q{
	CREATE TABLE today AS SELECT id, 1 AS amount FROM generate_series(1, 500) AS id;
	CREATE TABLE fact (sk bigserial, quarter int, id int, amount int) PARTITION BY HASH (id);
	CREATE TABLE fact_here PARTITION OF fact FOR VALUES WITH (MODULUS 2, REMAINDER 0);
	CREATE FOREIGN TABLE fact_far PARTITION OF fact FOR VALUES WITH (MODULUS 2, REMAINDER 1)
	SERVER far OPTIONS (table_name 'shard');
});
my $sharded = qq{SELECT $counts, next_key FROM starload.refresh_period(
	'{"fact": {"source": "today", "key": "%s"}}', 'quarter', %d, dry_run => %s)};
my $totals = 'SELECT quarter, count(*), sum(amount), max(sk) FROM fact GROUP BY 1 ORDER BY 1';

run_sql(sprintf $sharded, '', $_, 'false') for 1, 2;
is(run_sql(sprintf $sharded, '', 2, 'false'), 'public.fact|500|500|0|0|1001', 'a sharded table is reloaded');
run_sql('DELETE FROM today WHERE id > 480; UPDATE today SET amount = 2 WHERE id <= 10');
is(run_sql(sprintf $sharded, 'id', 2, $_), 'public.fact|20|0|10|470|981', "and under a key, dry_run $_")
  for qw(true false);
is(run_sql($totals), "1|500|500|500\n2|480|490|980", 'on every shard');

done_testing();
