# copy_tables between servers: definitions, standbys, versions and failures.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SchemaTest qw(create_database load_fixture dump_schema literal);
use Test::More;

my $source = PostgreSQL::Test::Cluster->new('source');
$source->init(allows_streaming => 1);
$source->start;
my $target = PostgreSQL::Test::Cluster->new('target');
$target->init;
$target->append_conf('postgresql.conf', 'min_parallel_index_scan_size = 0');
$target->start;

# Every row of every table, and where each sequence stands.
sub contents
{
	my ($node, $database) = @_;

	return $node->safe_psql($database, <<'SQL');
SET DateStyle = ISO;
SELECT format('SELECT %L, to_jsonb(t.*)::text FROM ONLY %1$s t ORDER BY 2', oid::regclass)
FROM pg_class WHERE relkind = 'r' AND oid >= 16384 ORDER BY oid::regclass::text \gexec
SELECT schemaname, sequencename, last_value FROM pg_sequences ORDER BY 1, 2;
SQL
}

sub pull
{
	my ($from, $database, $arguments) = @_;

	return "SELECT sum(rows) FROM starload.copy_tables($arguments, server => "
	  . literal($from->connstr($database)) . ');';
}

sub check_pull
{
	my ($from, $to, $database, $tables) = @_;
	my $call = pull($from, $database, "'$tables', if_exists => 'replace', jobs => 2");

	create_database($to, $database, $database eq q{hostile} ? $call . $call : $call);
	is(contents($to, $database), contents($from, $database), "$database: the same rows");
	is_deeply(dump_schema($to, $database), dump_schema($from, $database), "$database: the same schema")
	  if $from->pg_version == $to->pg_version;
	return;
}

sub error_of
{
	my ($node, $database, $sql) = @_;

	return ($node->psql($database, $sql))[2];
}

my $hostile = 'hostile.*, "123a".*';
create_database($source, 'hostile', load_fixture($source));
check_pull($source, $target, 'hostile', $hostile . ($source->pg_version >= 18 ? ', newer.*' : q{}));

SKIP:
{
	skip 'keys that are temporal or NOT ENFORCED need PostgreSQL 18', 1 if $source->pg_version < 18;
	$target->safe_psql('hostile',
		pull($source, 'hostile', q{'newer.parent, newer.temporal', follow => 'children', if_exists => 'reload'}));
	is(contents($target, 'hostile'), contents($source, 'hostile'), 'they can be reloaded');
}

SKIP:
{
	skip 'STARLOAD_CORPUS is not set', 6 if !$ENV{STARLOAD_CORPUS};
	for my $name (qw(chinook northwind omop))
	{
		create_database($source, $name, slurp_file("$ENV{STARLOAD_CORPUS}/$name/$name.sql"));
		check_pull($source, $target, $name, 'public.*');
	}
}

create_database($source, 'app', <<'SQL');
CREATE TABLE boss (id int PRIMARY KEY, up int REFERENCES boss, name text, secret text, doc jsonb,
                   day date DEFAULT '2020-03-04', days daterange);
INSERT INTO boss (id, up, name, secret, doc, days)
SELECT n, nullif(n - 1, 0), U&'\00E9', 'hunter2', U&'["\00E9"]', '[2020-03-04,)' FROM generate_series(1, 5) n;
CREATE FUNCTION hang_up() RETURNS text LANGUAGE sql RETURN pg_terminate_backend(pg_backend_pid());
ALTER DATABASE app SET DateStyle = 'SQL, DMY';
SQL
create_database($target, 'app');

$source->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($source, 'base', has_streaming => 1);
$standby->start;

is( $target->safe_psql(
		'app',
		'SET client_encoding = LATIN1;'
		  . pull($standby, 'app',
			q{'boss', filter => 'id = 3 AND day = ''03/04/2020''', mask => '{"boss": {"secret": "id * 2"}}'})
		  . q{INSERT INTO boss (id) VALUES (9) RETURNING day;
		      SELECT string_agg(secret, ' ' ORDER BY id), min(lower(days)), bool_and(name = doc->>0),
		             min(ascii(name)) FROM boss}),
	"3\n2020-03-04\n2 4 6|2020-03-04|t|233",
	'a masked subset from a standby with another DateStyle, for a client with another encoding');

like(
	error_of($source, 'app', pull($source, 'app', q{'boss', if_exists => 'replace'})),
	qr/both[ ]a[ ]source[ ]and[ ]a[ ]target/x,
	'a server that leads back to the target is refused');

like(
	error_of(
		$source, 'app',
		'CREATE SCHEMA loop; CREATE TABLE loop.boss (id int REFERENCES boss);'
		  . pull($source, 'app', q{'boss', 'loop', if_exists => 'replace'})),
	qr/which[ ]references[ ]source[ ]table/x,
	'and so is a drop that would wait for its lock');
like(
	error_of(
		$source, 'app',
		'SET deadlock_timeout = 50; BEGIN; LOCK boss;' . pull($source, 'app', q{'boss', 'again'})),
	qr/waits[ ]for[ ]a[ ]lock[ ]that[ ]this[ ]transaction[ ]holds/x,
	'nor does it wait for ours');

$source->safe_psql('app', <<'SQL');
CREATE SCHEMA ids;
CREATE SEQUENCE ids.for_domain INCREMENT 10;
CREATE SEQUENCE ids.for_function;
CREATE SEQUENCE ids.for_both;
CREATE DOMAIN ids.key AS int DEFAULT nextval('ids.for_domain');
CREATE DOMAIN ids.shared AS int DEFAULT nextval('ids.for_both');
CREATE FUNCTION ids.next() RETURNS int LANGUAGE plpgsql AS $$ BEGIN RETURN nextval('ids.for_function'); END $$;
CREATE TABLE ids.t (a ids.key, b int DEFAULT ids.next(), c ids.shared, d int DEFAULT nextval('ids.for_both'));
INSERT INTO ids.t DEFAULT VALUES;
SQL
is($target->safe_psql('app', pull($source, 'app', q{'ids.t'}) . 'INSERT INTO ids.t DEFAULT VALUES RETURNING *'),
	"1\n11|2|3|4", 'sequences that domains and functions draw from continue');

like(
	error_of(
		$source, 'app',
		q{CREATE ROLE ann; ALTER TABLE boss OWNER TO ann; CREATE SCHEMA closed;
		  SELECT starload.copy_tables('boss', 'closed')}),
	qr/WARNING.*GRANT[ ]USAGE[ ]ON[ ]SCHEMA[ ]closed[ ]TO[ ]ann/xs,
	'a copy says when its owner cannot reach it');

my $before = contents($target, 'app');
like(
	error_of(
		$target, 'app',
		pull($source, 'app', q{'boss', if_exists => 'replace', mask => '{"boss": {"name": "hang_up()", "secret": null}}'})),
	qr/ERROR:.*connection/x,
	'a lost connection is an error');
like(
	error_of(
		$target, 'app',
		'SET statement_timeout = 300;'
		  . pull($source, 'app', q{'boss', if_exists => 'reload', mask => '{"boss": {"secret": "pg_sleep(600)::text"}}'})),
	qr/statement[ ]timeout/x,
	'a wait for the source can be cancelled');
is(contents($target, 'app'), $before, 'and neither changes anything');

SKIP:
{
	skip 'STARLOAD_OTHER_INSTALL is not set', 2 if !$ENV{STARLOAD_OTHER_INSTALL};
	my $other = PostgreSQL::Test::Cluster->new('other', install_path => $ENV{STARLOAD_OTHER_INSTALL});

	$other->init;
	$other->start;
	create_database($source, 'there', slurp_file('test/fixtures/hostile.sql'));
	check_pull($source, $other, 'there', $hostile);
	create_database($other, 'back', slurp_file('test/fixtures/hostile.sql'));
	check_pull($other, $target, 'back', $hostile);
}

done_testing();
