# Indexes that workers build are sound, also on a replica and after a crash.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('primary');
$node->init(allows_streaming => 1);
$node->append_conf('postgresql.conf', "min_parallel_index_scan_size = 0\nlog_min_messages = debug1");
$node->start;
$node->safe_psql('postgres', <<'SQL');
CREATE EXTENSION pg_starload;
CREATE EXTENSION amcheck;
CREATE SCHEMA dw;
CREATE TABLE dw.dim (id int PRIMARY KEY, code text UNIQUE, tags int[]);
CREATE INDEX ON dw.dim USING gin (tags);
CREATE INDEX ON dw.dim (lower(code)) WHERE id > 10;
CREATE TABLE dw.fact (id int PRIMARY KEY, dim int REFERENCES dw.dim) PARTITION BY HASH (id);
CREATE TABLE dw.fact_0 PARTITION OF dw.fact FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE dw.fact_1 PARTITION OF dw.fact FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO dw.dim SELECT n, md5(n::text), ARRAY[n % 100] FROM generate_series(1, 5000) n;
INSERT INTO dw.fact SELECT n, 1 + n % 5000 FROM generate_series(1, 20000) n;
SQL
$node->backup('base');
my $replica = PostgreSQL::Test::Cluster->new('replica');
$replica->init_from_backup($node, 'base', has_streaming => 1);
$replica->start;

sub copy_into
{
	my ($schema, $settings) = @_;

	$node->safe_psql('postgres', "$settings; SELECT starload.copy_tables('dw.fact', '$schema', jobs => 3)");
	return;
}

sub check_indexes
{
	my ($server, $schema, $name) = @_;

	is($server->safe_psql('postgres', <<"SQL"), "5\n50\n20000", $name);
SELECT count(bt_index_check(oid, true)) FROM pg_class
WHERE relkind = 'i' AND relam = 403 AND relnamespace = '$schema'::regnamespace;
SET enable_seqscan = off;
SELECT count(*) FROM $schema.dim WHERE tags \@> '{7}';
SELECT count(*) FROM $schema.fact WHERE id > 0;
SQL
	return;
}

sub crash
{
	$node->stop('immediate');
	$node->start;
	return;
}

copy_into('a', 'RESET ALL');
like(slurp_file($node->logfile), qr/starting[ ]background[ ]worker.*parallel[ ]worker/x, 'workers start');
check_indexes($node, 'a', 'built by workers');
$node->wait_for_catchup($replica);
check_indexes($replica, 'a', 'on a replica');
is($replica->safe_psql('postgres', q{SELECT sum(rows) FROM starload.copy_tables('dw.fact', 'z', dry_run => true)}),
	25000, 'a dry run works on a standby');
like(($replica->psql('postgres', q{SELECT starload.copy_tables('dw.fact', 'z')}))[2],
	qr/read-only[ ]transaction/x, 'a copy does not');
$replica->stop;

my (undef, undef, $notices) =
  $node->psql('postgres', q{SET starload.progress_interval = 1; SELECT starload.copy_tables('dw.fact', 'noisy')});
like($notices, qr/NOTICE:\s+noisy[.]fact:[ ]copying,[ ]\d+[ ]rows/x, 'progress is reported');

$node->safe_psql('postgres', <<'SQL');
CREATE TABLE dw.lone (id uuid PRIMARY KEY);
INSERT INTO dw.lone SELECT md5(n::text)::uuid FROM generate_series(1, 20000) n;
SQL
my $logged = -s $node->logfile;
(undef, my $checked, $notices) = $node->psql('postgres', <<'SQL');
SET min_parallel_table_scan_size = 0;
SET maintenance_work_mem = '128MB';
SELECT FROM starload.copy_tables('dw.lone', 'a');
SELECT count(*) FROM bt_index_check('a.lone_pkey', true);
SQL
is("$checked$notices", 1, 'a lone index is sound');
like(slurp_file($node->logfile, $logged), qr/starting[ ]background[ ]worker.*parallel[ ]worker/x, 'and has workers');

# A worker would make this call again, though the caller's copy of the predicate has it folded.
$logged = -s $node->logfile;
$node->safe_psql('postgres', <<'SQL');
CREATE FUNCTION dw.unsafe() RETURNS int LANGUAGE plpgsql IMMUTABLE PARALLEL UNSAFE AS 'BEGIN RETURN 1; END';
CREATE TABLE dw.folded AS SELECT 2 AS n;
CREATE INDEX whole ON dw.folded (n);
CREATE INDEX partial ON dw.folded (n) WHERE n > dw.unsafe();
SELECT starload.copy_tables('dw.folded', 'a', jobs => 2);
SQL
is(join(q{ }, slurp_file($node->logfile, $logged) =~ /filling hidden index (\w+)/g),
	'whole', 'an index that calls an unsafe function is no task');

$logged = -s $node->logfile;
$node->safe_psql('postgres', q{SELECT starload.copy_tables('dw.folded', 'a', if_exists => 'reload', jobs => 2)});
like(slurp_file($node->logfile, $logged), qr/filling hidden index whole/, 'a reload hides its indexes too');

# The sample is the whole of so small a table, so the statistics must be those of ANALYZE.
$node->safe_psql('postgres', <<'SQL');
CREATE TYPE dw.mood AS ENUM ('low', 'high');
CREATE TABLE dw.varied (id int PRIMARY KEY, gone int, code text UNIQUE, mood dw.mood, tags int[], span int4range,
    words tsvector, doc json, skipped int, coarse int, told int, twice int GENERATED ALWAYS AS (id * 2) STORED);
ALTER TABLE dw.varied DROP gone, ALTER skipped SET STATISTICS 0, ALTER coarse SET STATISTICS 5,
    ALTER told SET (n_distinct = 7);
INSERT INTO dw.varied SELECT n, md5(n::text), (ARRAY['low', 'high']::dw.mood[])[n % 3], ARRAY[n % 9], int4range(0, n),
    to_tsvector('simple', 'w' || n % 5), '{}', n, n % 50, n FROM generate_series(1, 500) n;
SQL
my $statistics = q{
SELECT s FROM pg_statistic s WHERE starelid = 'a.varied'::regclass ORDER BY staattnum;
SELECT relname, relpages, reltuples FROM pg_class WHERE relname ~ '^varied' AND relnamespace = 'a'::regnamespace ORDER BY 1;};
for my $mode ('replace', 'reload')
{
	$logged = -s $node->logfile;
	$node->safe_psql('postgres', "SELECT starload.copy_tables('dw.varied', 'a', if_exists => '$mode', jobs => 2)");
	like(slurp_file($node->logfile, $logged), qr/statistics of varied that were computed ahead/, "$mode analyzes beside workers");
	is($node->safe_psql('postgres', $statistics), $node->safe_psql('postgres', "ANALYZE a.varied; $statistics"), 'as ANALYZE does');
	$node->safe_psql('postgres', 'DELETE FROM dw.varied WHERE id % 4 = 0');
}
is($node->safe_psql('postgres', <<'SQL'), '1|t|t|t', 'a sample of a larger table is fair, and an index expression has statistics');
SET default_statistics_target = 10;
CREATE TABLE dw.sampled (n int PRIMARY KEY, m int UNIQUE);
INSERT INTO dw.sampled SELECT n, CASE WHEN n > 5000 THEN n END FROM generate_series(1, 20000) n;
DO $$ BEGIN PERFORM starload.copy_tables('dw.sampled', 'a', jobs => 2); END $$;
SELECT correlation, null_frac BETWEEN 0.2 AND 0.3, (histogram_bounds::text::int[])[6] BETWEEN 11500 AND 13500,
    EXISTS (SELECT FROM pg_stats WHERE schemaname = 'a' AND attname = 'lower')
FROM pg_stats WHERE schemaname = 'a' AND tablename = 'sampled' AND attname = 'm';
SQL

copy_into('b', 'SET default_transaction_isolation = serializable');
crash();
check_indexes($node, 'b', 'after a crash');

$node->append_conf('postgresql.conf', "wal_level = minimal\nmax_wal_senders = 0");
$node->restart;
copy_into('c', 'SET wal_skip_threshold = 0');
copy_into('d', q{SET wal_skip_threshold = '1GB'});
crash();
check_indexes($node, 'c', 'with wal_level = minimal, synced');
check_indexes($node, 'd', 'with wal_level = minimal, logged at commit');

$node->append_conf('postgresql.conf', "max_worker_processes = 0\nmax_locks_per_transaction = 10\nmax_connections = 5");
$node->restart;
copy_into('e', 'RESET ALL');
check_indexes($node, 'e', 'with no free worker');

my (undef, undef, $error) = $node->psql('postgres', <<'SQL');
CREATE SCHEMA many;
SELECT format('CREATE TABLE many.t%s (id int PRIMARY KEY, name text)', n) FROM generate_series(1, 50) n \gexec
SELECT starload.copy_tables('many.*', 'f');
SQL
like($error, qr/too[ ]many[ ]tables.*Raise[ ]max_locks_per_transaction/xs, 'too many locks are refused');

done_testing();
