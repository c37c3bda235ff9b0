# Period calls, reserve_keys, plain inserts and every kind of default share one
# sequence, in a seeded random order and from several sessions.

use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('mix');

$node->init;
$node->start;

my %defaults = (
	plain => q{bigint DEFAULT nextval('fact_id_seq')},
	named => q{bigint DEFAULT nextval('fact_id_seq'::text)},
	as_text => q{text DEFAULT nextval('fact_id_seq')},
	by_domain => 'key',
	by_text_domain => 'text_key',
	by_sql => 'bigint DEFAULT in_sql()',
	by_plpgsql => 'bigint DEFAULT in_plpgsql()');
my @tables = sort keys %defaults;

# The other session is at the far end of a foreign table, until we disconnect.
$node->safe_psql(
	'postgres', qq{
	CREATE EXTENSION pg_starload;
	CREATE EXTENSION postgres_fdw;
	CREATE SERVER other FOREIGN DATA WRAPPER postgres_fdw
	OPTIONS (host '${\ $node->host}', port '${\ $node->port}', dbname 'postgres');
	CREATE USER MAPPING FOR CURRENT_USER SERVER other;

	CREATE TABLE fact (id bigserial, period int, n int);
	CREATE DOMAIN key AS bigint DEFAULT nextval('fact_id_seq');
	CREATE DOMAIN text_key AS bigint DEFAULT nextval('fact_id_seq'::text);
	CREATE FUNCTION in_sql() RETURNS bigint RETURN nextval('fact_id_seq');
	CREATE FUNCTION in_plpgsql() RETURNS bigint LANGUAGE plpgsql AS 'BEGIN RETURN nextval(''fact_id_seq''); END';
	CREATE FUNCTION doubled() RETURNS bigint LANGUAGE sql AS 'SELECT 2 * in_plpgsql()';
	${\ join '', map { "CREATE TABLE $_ (id $defaults{$_});" } @tables}
	CREATE VIEW block AS SELECT first_key FROM starload.reserve_keys('public.fact', 3);
	CREATE FOREIGN TABLE far_block (first_key bigint) SERVER other OPTIONS (table_name 'block');
	CREATE TABLE reserved (id bigint);
	CREATE TABLE seen (rewound bool, repeated bigint)});

my $keys = join ' UNION ALL ', map { "SELECT id::bigint FROM $_" } @tables, 'fact', 'reserved';
my $next = 'SELECT last_value + is_called::int AS n FROM fact_id_seq';
my $use_blocks = 'INSERT INTO plain TABLE reserved; DELETE FROM reserved;';
my $period = 1;

sub refresh
{
	my ($key) = @_;
	my $rows = 1 + int rand 5;

	return qq{SELECT starload.refresh_period(
		'{"fact": {"source": "SELECT generate_series(1, $rows) AS n", "key": "$key"}}', 'period', $period);};
}

my @steps = (
	sub { refresh('') },
	sub { refresh('') },
	sub { refresh('n') },
	sub { $period++; refresh('') },
	sub { "SELECT starload.clear_period('fact', 'period', $period);" },
	sub { "$use_blocks SELECT starload.reseed('fact');" },
	sub { 'INSERT INTO fact (period) VALUES (0);' },
	sub { "INSERT INTO $tables[rand @tables] DEFAULT VALUES;" },
	sub { "INSERT INTO $tables[rand @tables] DEFAULT VALUES;" },
	sub { "SELECT starload.load_fact('fact', 'SELECT 0 AS period, 0 AS n');" },
	sub { 'INSERT INTO reserved SELECT generate_series(first_key, first_key + 2) FROM block;' });

srand($ENV{STARLOAD_SEED} || 1);
for my $round (1 .. 12)
{
	my $script = 'SET client_min_messages = error;';

	if ($round == 11)
	{
		$script .= 'CREATE TABLE computed (id bigint DEFAULT doubled());';
		$keys .= ' UNION ALL SELECT id / 2 FROM computed';
		push @steps, (sub { 'INSERT INTO computed DEFAULT VALUES;' }) x 3;
	}
	for my $step (1 .. 30)
	{
		my $sql =
		  $round % 2 == 0 && $step % 15 == 0
		  ? 'INSERT INTO reserved SELECT generate_series(first_key, first_key + 2) FROM far_block;'
		  : $steps[ rand @steps ]->();

		$script .= "$next \\gset\n$sql
			INSERT INTO seen SELECT ($next) < :n, count(*) - count(DISTINCT id) FROM ($keys) AS k;\n";
	}
	$node->safe_psql('postgres', "$script $use_blocks");
}
is($node->safe_psql('postgres', 'SELECT count(*), sum(repeated) FROM seen'), '360|0', 'no key is there twice');
cmp_ok($node->safe_psql('postgres', 'SELECT count(*) FROM seen WHERE rewound'),
	'>', 5, 'though the sequence does go back');

my $reseed = q{SELECT old_next - new_next FROM starload.reseed('fact')};
my $alone = q{SELECT count(*) = 0 FROM pg_locks WHERE locktype = 'advisory'};

$node->safe_psql('postgres', 'DROP TABLE computed');
$node->poll_query_until('postgres', $alone);
my (undef, $rewound, $warning) =
  $node->psql('postgres', "SELECT FROM starload.reseed('fact'); BEGIN; SELECT FROM far_block; ROLLBACK; $reseed");
is($rewound =~ s/^\s+//r, 0, "another session's block is kept, after a rollback too");
like($warning, qr/Another session has called reserve_keys/, 'with a warning');
$node->poll_query_until('postgres', $alone);
is($node->safe_psql('postgres', $reseed), 3, 'until that session ends');

done_testing();
