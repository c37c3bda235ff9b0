# Each fast path for writing runs, runs only with starload.bulk on, and steps
# aside for partitions that it cannot serve.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('write');
$node->init;
$node->append_conf('postgresql.conf', 'min_parallel_index_scan_size = 0');
$node->start;

# Presorting needs a collation other than "C".
my $collation = $node->safe_psql('postgres', <<'SQL');
SELECT collname FROM pg_collation WHERE collname IN ('en-x-icu', 'C.utf8') ORDER BY collprovider DESC LIMIT 1;
SQL
$node->safe_psql('postgres', sprintf <<'SQL', $collation || 'default');
CREATE EXTENSION pg_starload;
CREATE TABLE parent AS SELECT 1 AS id;
ALTER TABLE parent ADD PRIMARY KEY (id);
CREATE TABLE fact (code text COLLATE "%s" UNIQUE, ref int REFERENCES parent);
CREATE VIEW staged AS SELECT 'c' || n AS code, 1 AS ref FROM generate_series(112000, 100001, -1) n;
SQL

sub messages_of
{
	my ($sql) = @_;
	my (undef, undef, $messages) = $node->psql('postgres', "SET client_min_messages = debug2; $sql");
	return $messages;
}

my %messages = map { $_ => messages_of(<<"SQL") } qw(on off);
SET starload.bulk = $_;
TRUNCATE fact;
SELECT starload.load_fact('fact', 'staged');
SELECT starload.load_fact('fact', 'SELECT upper(code) AS code, ref FROM staged LIMIT 50');
SELECT starload.copy_tables('parent, fact', 'copy_$_');
SQL
unlike($messages{$_}, qr/ERROR/, "the calls succeed with starload.bulk $_") for qw(on off);

my @paths = (
	'through the bulk back end',
	'waking the WAL writer',
	'checking the foreign keys of new rows as a set',
	'inserting index entries of 50 rows in key order',
	'building deferred index fact_code_key',
	'filling hidden index fact_code_key',
	$collation ? 'presorting the keys of index fact_code_key' : ());
for my $path (@paths)
{
	like($messages{on}, qr/\Q$path/, "on: $path");
	unlike($messages{off}, qr/\Q$path/, "off: not $path");
}

$node->safe_psql('postgres', <<'SQL');
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TABLE audited (ref int REFERENCES parent);
CREATE TRIGGER each_row AFTER INSERT ON audited FOR EACH ROW EXECUTE FUNCTION audit();
CREATE TRIGGER all_rows AFTER INSERT ON audited REFERENCING NEW TABLE added EXECUTE FUNCTION audit();
CREATE TABLE postponed (ref int REFERENCES parent INITIALLY DEFERRED);
SQL

# A trigger for each row would read the parent 100 times.
for my $table (qw(audited postponed))
{
	my $load = qq{BEGIN; SELECT FROM starload.load_fact('$table', 'SELECT 1 AS ref FROM staged LIMIT 100');
		SET CONSTRAINTS ALL IMMEDIATE;
		SELECT seq_scan + idx_scan < 100 FROM pg_stat_xact_user_tables WHERE relid = 'parent'::regclass};

	is($node->safe_psql('postgres', $load), 't', "on: the keys of $table are checked as a set");
	is($node->safe_psql('postgres', "SET starload.bulk = off; $load"), 'f', 'off: and row by row');
}

is( $node->safe_psql('postgres', <<'SQL'), 3000, 'temporary partitions may outnumber the local buffers');
SET temp_buffers = 100;
CREATE TEMP TABLE wide (n int) PARTITION BY HASH (n);
SELECT format('CREATE TEMP TABLE wide_%s PARTITION OF wide FOR VALUES WITH (MODULUS 110, REMAINDER %1$s)', n)
FROM generate_series(0, 109) n \gexec
SELECT inserted FROM starload.load_fact('wide', 'SELECT generate_series(1, 3000) AS n');
SQL

# A prepared lock makes DETACH CONCURRENTLY time out halfway.
$node->append_conf('postgresql.conf', 'max_prepared_transactions = 1');
$node->restart;
$node->safe_psql('postgres', <<'SQL');
CREATE TABLE parted (part int, ref int) PARTITION BY LIST (part);
CREATE INDEX ON parted (ref);
CREATE TABLE staying PARTITION OF parted FOR VALUES IN (1);
CREATE TABLE leaving PARTITION OF parted (FOREIGN KEY (ref) REFERENCES parent) FOR VALUES IN (2);
BEGIN; LOCK ONLY parted IN ACCESS SHARE MODE; PREPARE TRANSACTION 'reader';
SQL
$node->psql('postgres', 'SET lock_timeout = 10; ALTER TABLE parted DETACH PARTITION leaving CONCURRENTLY');
is( $node->safe_psql('postgres', <<'SQL'), 1, 'a partition is half detached');
COMMIT PREPARED 'reader';
SELECT count(*) FROM pg_inherits WHERE inhdetachpending;
SQL
is($node->safe_psql('postgres', q{SELECT count(*) FROM starload.copy_tables('parted, leaving', 'apart', 'none')}),
	2, 'it is copied as a table of its own');
like(messages_of(<<'SQL'), qr/plain back end.*violates foreign key/s, 'its own foreign key still holds');
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT starload.load_fact('parted', 'SELECT 2 AS part, generate_series(1, 20) AS ref');
SQL

done_testing();
