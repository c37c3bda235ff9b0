# The set-up of docs/sharding.md: a fact table partitioned over two more servers.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use SafetySession;
use SafetyTest qw(start_node);
use Test::More;

my $hub = start_node('hub');
my @shards = map { start_node("shard_$_") } 0, 1;
my $exports = PostgreSQL::Test::Utils::tempdir();

$hub->safe_psql(
	'postgres', q{
	CREATE EXTENSION pg_starload;
	CREATE EXTENSION postgres_fdw;
	CREATE TABLE customer (customer_sk serial PRIMARY KEY, customer_id int UNIQUE);
	CREATE TABLE sale (sale_sk bigserial, quarter int, customer_sk int NOT NULL, ticket int, paid numeric)
	PARTITION BY HASH (customer_sk);
	CREATE TABLE staged AS
	SELECT n AS line, 1 AS quarter, 1000 + n % 50 AS customer_id, n AS ticket, n % 9 AS paid FROM generate_series(1, 2000) AS n;
	SELECT starload.load_dimension('customer', 'staged')});

for my $n (0, 1)
{
	my ($host, $port) = ($shards[$n]->host, $shards[$n]->port);

	$shards[$n]->safe_psql(
		'postgres', q{
		CREATE TABLE sale (sale_sk bigint PRIMARY KEY, quarter int, customer_sk int NOT NULL, ticket int,
		                   paid numeric CHECK (paid >= 0));
		CREATE TABLE inserts ();
		CREATE FUNCTION count_insert() RETURNS trigger LANGUAGE plpgsql
		AS 'BEGIN INSERT INTO public.inserts DEFAULT VALUES; RETURN NULL; END';
		CREATE TRIGGER count_insert AFTER INSERT ON sale EXECUTE FUNCTION count_insert()});
	$hub->safe_psql(
		'postgres', qq{
		CREATE SERVER shard_$n FOREIGN DATA WRAPPER postgres_fdw
		OPTIONS (host '$host', port '$port', dbname 'postgres', batch_size '500');
		CREATE USER MAPPING FOR CURRENT_USER SERVER shard_$n;
		CREATE FOREIGN TABLE sale_$n PARTITION OF sale FOR VALUES WITH (MODULUS 2, REMAINDER $n)
		SERVER shard_$n OPTIONS (table_name 'sale')});
}

my $session = SafetySession->new($hub, 'postgres');
my $lookups = '{"customer_sk": {"dimension": "customer"}}';

sub load
{
	my ($source, $more) = @_;

	return $session->query(
		"SELECT inserted, updated, existing, first_key, last_key
		 FROM starload.load_fact('sale', '$source', lookups => '$lookups'" . ($more // q{}) . ')');
}

sub refresh
{
	my ($key) = @_;

	return $session->query(
		qq{SELECT deleted, inserted, updated, unchanged, next_key
		   FROM starload.refresh_period('{"sale": {"source": "staged", "columns": {"quarter": null}, "lookups": $lookups $key}}', 'quarter', 2)});
}

sub holds_staged
{
	my ($quarter, $description) = @_;
	my $columns = 'SELECT customer_id, ticket, paid::int';

	return is(
		$session->query("$columns FROM sale JOIN customer USING (customer_sk) WHERE quarter = $quarter ORDER BY ticket"),
		$session->query("$columns FROM staged ORDER BY ticket"), $description);
}

is(load('staged'), '2000|0|0|1|2000', 'facts load');
holds_staged(1, 'with the right members');
like($_->safe_psql('postgres', 'SELECT count(*) FROM inserts'), qr/^[1-4]$/, $_->name . ' gets its rows in batches') for @shards;

like(load('SELECT customer_id, 1999 - ticket AS paid FROM staged'), qr/ERROR: \s+ 23514/x, 'a shard refuses the last row');
is($session->query('SELECT count(*) FROM sale'), 2000, 'and neither keeps any');

$session->query('UPDATE staged SET paid = 100 WHERE line % 10 = 0');
is(load('staged', q{, key => 'ticket', overwrite => 'paid'}), '0|200|1800||', 'facts are corrected');
holds_staged(1, 'in the right rows, though both shards use the same tuple IDs');

is(refresh(q{}), '0|2000|0|0|4001', 'a period is added');
$session->query('DELETE FROM staged WHERE line > 1500');
is(refresh(q{}), '2000|1500|0|0|3501', 'and replaced, under the same keys');
$session->query('UPDATE staged SET paid = 200 WHERE line % 100 = 0; DELETE FROM staged WHERE line <= 10');
is(refresh(', "key": "ticket"'), '10|0|15|1475|3501', 'with a key, only what differs is written');
holds_staged(2, 'the period matches its source');

# postgres_fdw cannot move a row between shards, and must not leave it on the wrong one.
$session->query('UPDATE staged SET customer_id = 1000 + (customer_id + 1) % 50');
like(refresh(', "key": "ticket"'), qr/0A000: \s cannot \s move .* public[.]sale_\d/x, 'a row that would change shards is refused');
is(refresh(', "key": "ticket, customer_sk"'), '1490|1490|0|0|3491', 'unless the key makes it a new row');
holds_staged(2, 'which is where a query looks for it');
is($session->query('SELECT count(*) FROM sale WHERE quarter = 1'), 2000, 'the earlier period remains');

is($session->query("SELECT sum(rows) FROM starload.export('sale', '$exports/sale.csv', files => 2, header => false, jobs => 2)"),
	3490, 'the table is exported');
is_deeply(
	[ sort map { split /\n/, slurp_file($_) } glob "$exports/sale_*.csv" ],
	[ sort map { split /\n/, $_->safe_psql('postgres', 'COPY sale TO STDOUT (FORMAT csv)') } @shards ],
	'with the rows of both shards');

# No loader commits until all have their keys and have written their rows.
my @loaders = map { SafetySession->new($hub, 'postgres') } 1 .. 3;
$_->begin(
	q{BEGIN;
	  SELECT first_key FROM starload.reserve_keys('sale', 1500) \gset
	  INSERT INTO sale SELECT :first_key + line - 1, 3, customer_sk FROM staged JOIN customer USING (customer_id)})
  for @loaders;
is($_->result, q{}, 'a loader waits for no other') for @loaders;
$_->query('COMMIT') for @loaders;
is($session->query('SELECT count(*), count(DISTINCT sale_sk) FROM sale'), '7960|7960', 'no key repeats across the shards');

$_->quit for $session, @loaders;
done_testing();
