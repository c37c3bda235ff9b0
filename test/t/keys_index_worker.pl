# A worker helps to enter new rows in a table's indexes, and nothing shows it.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('primary');
$node->init(allows_streaming => 1);
$node->start;
$node->safe_psql('postgres', <<'SQL');
CREATE EXTENSION pg_starload;
CREATE EXTENSION amcheck;
CREATE FUNCTION alone(int) RETURNS int LANGUAGE plpgsql IMMUTABLE PARALLEL UNSAFE
AS $$ BEGIN PERFORM set_config('my.last', $1::text, true); RETURN $1; END $$;
CREATE TABLE fact (sk serial PRIMARY KEY, n int, code text, tags int[]);
CREATE INDEX ON fact (alone(n));
CREATE INDEX ON fact USING gin (tags);
CREATE INDEX ON fact (lower(code)) WHERE n % 2 = 0;
CREATE UNIQUE INDEX by_code ON fact (code);
INSERT INTO fact (n, code) VALUES (0, 'ffffffff');
CREATE FUNCTION staged(low int, high int) RETURNS TABLE (n int, code text, tags int[]) LANGUAGE sql
AS $$ SELECT n, md5(n::text), ARRAY[n % 10] FROM generate_series(low, high) n $$;
SQL

# A failed build leaves an index without a single page.
$node->psql('postgres', 'CREATE INDEX CONCURRENTLY unready ON fact ((1 / n))');
$node->backup('base');
my $replica = PostgreSQL::Test::Cluster->new('replica');
$replica->init_from_backup($node, 'base', has_streaming => 1);
$replica->start;

my $rows = 1;

# Returns the messages of a load of 30,000 more rows, and of any others after them.
sub load
{
	my ($before, $others, $table) = @_;
	my $source = sprintf 'SELECT * FROM staged(%d, %d) %s', $rows, $rows + 29_999, $others // q{};
	my ($status, undef, $messages) = $node->psql('postgres', sprintf <<'SQL', $before, $table // 'fact', $source);
BEGIN; %s; SET client_min_messages = debug1;
SELECT starload.load_fact('%s', $$%s$$); COMMIT;
SQL

	$rows += 30_000 if $status == 0 && !defined $table;
	return $messages;
}

sub check_indexes
{
	my ($server, $name) = @_;

	is($server->safe_psql('postgres', <<'SQL'), "4\n$rows\n" . ($rows - 1) / 10, $name);
SELECT count(bt_index_check(indexrelid, true)) FROM pg_index JOIN pg_class c ON c.oid = indexrelid
WHERE indrelid = 'fact'::regclass AND relam = 403 AND indisvalid;
SET enable_seqscan = off;
SELECT count(*) FROM fact WHERE code > '';
SELECT count(*) FROM fact WHERE tags @> '{7}';
SQL
	return;
}

like(load('SELECT'), qr/with 1 parallel workers/, 'a worker starts');
like(load('SAVEPOINT s'), qr/with 1 parallel workers/, 'in a subtransaction too');
like(load('SET max_parallel_workers = 0'), qr/with 0 parallel workers/, 'the caller can do without');
unlike(load($_), qr/parallel workers|ERROR/, "no worker after $_")
  for 'SET max_parallel_maintenance_workers = 0', 'SET TRANSACTION ISOLATION LEVEL SERIALIZABLE';
unlike(load('CREATE TEMP TABLE own (LIKE fact INCLUDING ALL); INSERT INTO own VALUES (0)', q{}, 'own'),
	qr/parallel workers|ERROR/, 'no worker for a temporary table');
unlike(load('CREATE TABLE fresh (LIKE fact INCLUDING ALL); INSERT INTO fresh VALUES (0)', q{}, 'fresh'),
	qr/parallel workers|ERROR/, 'nor for indexes that the transaction has created');
check_indexes($node, 'the indexes are sound');

# The worker starts from the end of the last index, and the caller from the start of the first.
like(
	load('SELECT', q{UNION ALL VALUES (0, 'ffffffff', NULL::int[])}),
	qr/unique constraint "by_code".*\(ffffffff\) already exists\.\nThis is row 30001 of/s,
	'an error that the worker is likely to meet names its row');
like(
	load('SELECT', q{UNION ALL VALUES (0, '0', NULL::int[]), (0, '1', NULL), (0, '0', NULL)}),
	qr/unique constraint "by_code".*\(0\) already exists\.\nThis is row 30003 of/s,
	'and so does one that the caller is likely to meet');
check_indexes($node, 'failed loads leave nothing');

$node->safe_psql('postgres', <<'SQL');
CREATE TABLE periodic (sk serial PRIMARY KEY, period int, n int);
INSERT INTO periodic (period) SELECT 1 FROM generate_series(1, 30000);
SQL
my (undef, $result, $messages) = $node->psql('postgres', <<'SQL');
SET client_min_messages = debug1;
SELECT next_key FROM starload.refresh_period('{"periodic": "SELECT generate_series(1, 40000) AS n"}', 'period', 1);
SELECT bt_index_check('periodic_pkey', true);
SQL
like($messages, qr/with 1 parallel workers/, 'a refresh shares the one index whose keys it uses again');
is($result, "40001\n", 'and leaves it sound');

# The new versions have the same code, so their entries should displace dead ones.
$node->safe_psql('postgres', <<'SQL');
CREATE TABLE churned (sk serial, id int, code int, round int) WITH (autovacuum_enabled = off);
INSERT INTO churned (id, code) SELECT n, n FROM generate_series(1, 110000) n;
CREATE INDEX by_round ON churned (round);
CREATE INDEX unchanged ON churned (code) WITH (fillfactor = 60, deduplicate_items = off) WHERE code > 1;
SQL
my $size_query = q{SELECT pg_relation_size('unchanged') FROM bt_index_check('unchanged', true)};
my $size = $node->safe_psql('postgres', $size_query);
(undef, undef, $messages) = $node->psql('postgres', <<"SQL") for 1 .. 4;
SET client_min_messages = debug1;
SELECT FROM starload.load_dimension('churned', 'SELECT generate_series(1, 110000, 5) AS id, $_ AS round',
    key => 'id', overwrite => 'round');
SQL
like($messages, qr/with 1 parallel workers/, 'an update has a worker too');
cmp_ok($node->safe_psql('postgres', $size_query), '<', $size * 1.1, 'and does not bloat an index');

$node->wait_for_catchup($replica);
check_indexes($replica, 'a replica has every entry');
load('SELECT');
$node->stop('immediate');
$node->start;
check_indexes($node, 'every entry outlasts a crash');

done_testing();
