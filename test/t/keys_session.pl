# What a session sees of a load apart from its result: warnings, progress,
# timeouts, memory, and what a crash leaves.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('keys');
$node->init;
$node->start;
$node->safe_psql(
	'postgres', q{
	CREATE EXTENSION pg_starload;
	CREATE TABLE dim (sk serial PRIMARY KEY, id text UNIQUE, v int);
	CREATE TABLE padded (sk serial, id char(8) UNIQUE);
	CREATE TABLE fact (sk int REFERENCES dim);
});

sub messages_of
{
	my ($sql) = @_;
	my (undef, undef, $messages) = $node->psql('postgres', $sql);
	return $messages;
}

sub load
{
	my ($table, $source) = @_;
	return "SELECT starload.load_dimension('$table', \$\$$source\$\$);";
}

sub numbers
{
	my ($first, $final) = @_;
	return "SELECT generate_series($first, $final) AS id";
}

is(messages_of(load('padded', q{SELECT 'b ' AS id})),
	'', 'the padding of char(n) gives no message');

my $debug = 'SET client_min_messages = debug1;';
like(
	messages_of($debug . load('dim', numbers(1, 9))),
	qr/through the plain back end/,
	'a few rows go through INSERT');
like(
	messages_of($debug . load('dim', numbers(10, 19))),
	qr/through the bulk back end/,
	'more go in bulk');
like(
	messages_of(
		"$debug SET starload.bulk = off;" . load('dim', numbers(20, 29))),
	qr/through the plain back end/,
	'unless that is turned off');

my $slow =
  'SELECT n AS id, (pg_sleep(0.01 * (n = 1)::int) IS NULL)::int AS v FROM generate_series(1, 3000) n';
like(
	messages_of('SET starload.progress_interval = 1;' . load('dim', $slow)),
	qr{NOTICE:  public\.dim: reading, \d+ rows, \d+ rows/s, \d+%},
	'a notice gives the table, phase, rows, rate and percentage');
is(messages_of('SET starload.progress_interval = 0;' . load('dim', $slow)),
	'', 'an interval of 0 gives none');
like(
	messages_of(
		q{
	CREATE TABLE large AS SELECT n AS sk, n AS id, n AS v FROM generate_series(1, 200000) n;
	SET starload.progress_interval = 1;
	SELECT FROM starload.load_dimension('large', 'SELECT id, v FROM large', 'id', overwrite => 'v')}),
	qr{NOTICE:  public\.large: matching, [1-9]\d* rows},
	'notices go on while the target is read');

is( $node->safe_psql(
		'postgres', q{
	CREATE TABLE seen (relid regclass);
	SELECT FROM starload.load_fact('seen', 'SELECT relid FROM pg_stat_progress_copy');
	SELECT relid, (SELECT count(*) FROM pg_stat_progress_copy) FROM seen}),
	'seen|0',
	'pg_stat_progress_copy shows a load until it ends');

like(
	messages_of(
		q{SET statement_timeout = '100ms';} . load('dim', numbers(1, 2e9))),
	qr/statement timeout/,
	'statement_timeout ends a load');

# The first calls fill the caches.
my $calls = q{
	DO $$ BEGIN FOR i IN 1..500 LOOP
		PERFORM starload.load_dimension('dim', format('SELECT 1 AS id, %s AS v', i), overwrite => 'v', order_by => 'v');
		PERFORM starload.load_fact('fact', 'SELECT generate_series(1, 20) AS id');
		PERFORM starload.reserve_keys('dim', 1);
	END LOOP; END $$;
	SELECT sum(used_bytes) FROM pg_backend_memory_contexts;};
my ($before, $after) = split /\n/,
  $node->safe_psql('postgres', "BEGIN; $calls $calls ROLLBACK;");
cmp_ok($after - $before, '<', 500 * 200, 'calls leave no memory behind');

my $reserved = $node->safe_psql('postgres',
	q{SELECT last_key FROM starload.reserve_keys('dim', 1000)});
$node->safe_psql('postgres',
	'TRUNCATE padded;' . load('padded', numbers(1, 3000)));
$node->stop('immediate');
$node->start;
is($node->safe_psql('postgres', q{SELECT nextval('dim_sk_seq')}),
	$reserved + 1, 'a reserved block outlives a crash');
is( $node->safe_psql(
		'postgres',
		q{SET enable_seqscan = off; SELECT count(*) FROM padded WHERE id > ''}),
	3000,
	'and so does an index that was built after its rows');

done_testing();
