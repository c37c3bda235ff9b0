# The fast paths for building indexes run where they should, and give sound
# indexes that enforce their keys and outlast a crash.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('index');
$node->init(extra => [ '--encoding=UTF8', '--no-locale' ]);
$node->start;
$node->safe_psql('postgres', 'CREATE EXTENSION pg_starload; CREATE EXTENSION amcheck');

my %has = map { $_ => 1 } split /\n/, $node->safe_psql('postgres', 'SELECT collname FROM pg_collation');

sub messages_of
{
	my ($sql) = @_;
	my (undef, undef, $messages) = $node->psql('postgres', "SET client_min_messages = debug1; $sql");
	return $messages;
}

# The rows of the table, once each index is found to be in order and to hold them all.
sub checked_rows
{
	return $node->safe_psql('postgres', <<'SQL');
SELECT count(bt_index_parent_check(indexrelid, true)) AS checked FROM pg_index WHERE indrelid = 'dim'::regclass \gset
SELECT count(*) FROM dim;
SQL
}

sub load_codes
{
	my ($type, $value, $settings) = @_;
	return messages_of(<<"SQL");
DROP TABLE IF EXISTS dim;
CREATE TABLE dim (code $type UNIQUE);
$settings;
SELECT starload.load_fact('dim', \$\$SELECT $value AS code FROM generate_series(1, 12000) n\$\$);
SQL
}

my $email = q{'user' || n || '@example.com'};
my $cased = q{(ARRAY['abcdefgh', 'abcdefgH', 'Abcdefgh', 'ABCDEFGH'])[n % 4 + 1] || n / 4};
my $name = q{(ARRAY['Émile', 'emil', 'Zoë', 'EMIL'])[n % 4 + 1] || n};
for my $case (
	[ 'codes', 'en-x-icu', 'text', q{'Kü-' || md5(n::text)}, 'bytes' ],
	[ 'e-mail addresses', 'en-x-icu', 'text', $email, 'weights' ],
	[ 'keys that differ in case', 'en-x-icu', 'text', $cased, 'weights' ],
	[ 'padded names', 'en-x-icu', 'char(20)', $name, 'collation keys' ],
	[ 'some nulls', 'en-x-icu', 'text', "CASE WHEN n % 7 > 0 THEN $email END", 'weights' ],
	[ 'runs on disk', 'en-x-icu', 'text', "repeat('-', 90) || $name", 'collation keys', '4MB' ],
	[ 'e-mail addresses', 'en_US.utf8', 'text', $email, '(weights|collation keys)' ],
	[ 'names', 'en_US.utf8', 'text', $name, 'collation keys' ],
	[ 'e-mail addresses', 'C.utf8', 'text', $email, 'bytes' ])
{
	my ($keys, $collation, $type, $value, $order, $memory) = @{$case};
  SKIP:
	{
		skip("no collation $collation", 2) if !$has{$collation};
		like(
			load_codes(qq{$type COLLATE "$collation"}, $value, $memory ? "SET maintenance_work_mem = '$memory'" : ''),
			qr/presorting the keys of index dim_code_key by $order/,
			"$keys under $collation are presorted by $order");
		is(checked_rows(), 12000, 'and indexed');
	}
}

my $messages = load_codes('int', 'n', '');
like($messages, qr/read 12000 fresh rows for index dim_code_key/, 'new rows are read a page at a time');
unlike(load_codes('int', 'n', 'SET starload.bulk = off'), qr/fresh rows/, 'but not with starload.bulk off');

$node->safe_psql('postgres', <<'SQL');
DROP TABLE dim;
CREATE TABLE dim (id int UNIQUE, code text UNIQUE, kind int);
CREATE INDEX ON dim (kind, id) WHERE kind > 0;
SQL

sub load_side_by_side
{
	my ($id, $settings) = @_;
	return messages_of(<<"SQL");
SET min_parallel_table_scan_size = 0; $settings;
SELECT starload.load_fact('dim', 'SELECT $id AS id, md5(n::text) AS code, n % 3 AS kind FROM generate_series(1, 12000) n');
SQL
}

like(
	load_side_by_side('least(n, 11999)', ''),
	qr/could not create unique index "dim_id_key".*\(id\)=\(11999\)/s,
	'a duplicate is found, whichever process builds its index');
is(checked_rows(), 0, 'and the empty indexes are back');

unlike(load_side_by_side('n', 'TRUNCATE dim; SET max_parallel_maintenance_workers = 0'),
	qr/ERROR|beside others/, 'without workers, indexes are built one by one');

$messages = load_side_by_side('n', 'TRUNCATE dim');
SKIP:
{
	skip('one processor', 1) if qx{getconf _NPROCESSORS_ONLN} < 2;
	like($messages, qr/building deferred index dim_code_key beside others/, 'with them, side by side');
}
is($node->safe_psql('postgres', q{SELECT reltuples FROM pg_class WHERE relname = 'dim'}),
	12000, 'the planner knows the size of the table');
$node->stop('immediate');
$node->start;
is(checked_rows(), 12000, 'the indexes outlast a crash');

done_testing();
