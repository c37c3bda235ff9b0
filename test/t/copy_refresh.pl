# pg_dump --schema-only, then a reload of *.*: the dumps of both databases are equal.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SchemaTest qw(create_database load_fixture literal);
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('main');
$node->init;
$node->append_conf('postgresql.conf', 'min_parallel_index_scan_size = 0');
$node->start;
$node->safe_psql('postgres', 'CREATE ROLE clerk');

sub dump_of
{
	my ($database, @options) = @_;
	my ($dump, $errors) = run_command([ $node->installed_command('pg_dump'), @options, $node->connstr($database) ]);

	die "pg_dump failed: $errors" if $dump !~ /dump complete/;
	return $dump;
}

sub lines_of
{
	my ($database) = @_;

	return [ grep { !/^\\(?:un)?restrict /x } split /\n/, dump_of($database) ];
}

sub copy_from
{
	my ($database, $arguments) = @_;

	return "SELECT sum(rows) FROM starload.copy_tables($arguments, server => "
	  . literal($node->connstr($database)) . ');';
}

sub restore_schema
{
	my ($from, $to) = @_;

	$node->safe_psql('postgres', "CREATE DATABASE $to STRATEGY file_copy");
	$node->safe_psql($to,        dump_of($from, '--schema-only'));
	return;
}

sub refresh_is_exact
{
	my ($from, $to, $name, $before) = @_;

	$node->safe_psql($to, ($before // q{}) . copy_from($from, q{'*.*', if_exists => 'reload', jobs => 2}));
	is_deeply(lines_of($to), lines_of($from), $name);
	return;
}

sub error_of
{
	my ($database, $sql) = @_;

	return ($node->psql($database, $sql))[2];
}

my $application = slurp_file('test/fixtures/application.sql');
my $reload = copy_from('prod', q{'*.*', if_exists => 'reload'});

# A dump reorders the columns of some inheritance children, so the source has been through one too.
create_database($node, 'origin', load_fixture($node));
$node->safe_psql('postgres', 'CREATE DATABASE prod STRATEGY file_copy');
$node->safe_psql('prod', dump_of('origin') . 'RESET ALL;' . $application);
restore_schema('prod', 'dev');
refresh_is_exact('prod', 'dev', 'the first refresh');
is($node->safe_psql('dev', 'TABLE app.a_total'), '3', 'materialized views are refreshed in order');

$node->safe_psql('prod', <<'SQL');
CREATE TABLE app.visit_2025 PARTITION OF app.visit (CHECK (post > 0)) FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
CREATE INDEX ON app.visit_2025 (post);
INSERT INTO app.visit VALUES ('2025-05-05', 1);
INSERT INTO app.comment (post) VALUES (1);
SELECT lo_put(body, 0, 'C'), lo_truncate(lo_open(body, 131072), 3) FROM app.post WHERE id = 1;
SELECT lo_unlink(body) FROM app.post WHERE id = 2;
UPDATE app.post SET body = NULL WHERE id = 2;
SQL
refresh_is_exact('prod', 'dev', 'the next, after both have changed',
	q{SELECT nextval('app.ticket') FROM generate_series(1, 9); INSERT INTO app.post (title) VALUES ('mine');});

$node->safe_psql('dev',  q{SELECT lo_from_bytea(777, 'mine')});
$node->safe_psql('prod', q{UPDATE app.post SET body = lo_from_bytea(777, 'theirs') WHERE id = 2});
like(error_of('dev', $reload), qr/large object 777 already exists/, 'a large object of our own is not overwritten');
$node->safe_psql('dev', 'SELECT lo_unlink(777)');

$node->safe_psql('prod', <<'SQL');
CREATE OR REPLACE FUNCTION app.rate() RETURNS numeric IMMUTABLE LANGUAGE sql AS 'SELECT 0.25';
ALTER TYPE app.state ADD VALUE 'paid' BEFORE 'done';
UPDATE app.line SET state = 'paid';
SQL
my ($remedy) = error_of('dev', $reload) =~ /Run this first:(.*)/s;
like($remedy, qr/ADD VALUE 'paid' BEFORE 'done'/, 'a stale enum is refused');
like($remedy, qr/REPLACE FUNCTION app[.]rate/,    'and so is a function that another one calls');
refresh_is_exact('prod', 'dev', 'the hint mends both', "SET starload.bulk = off; $remedy");

create_database($node, 'bare', copy_from('prod', q{'app.*', mask => '{"app.post": {"body": "NULL"}}'}));
is( $node->safe_psql(
		'bare', q{SELECT (SELECT min(quantity) FROM app.line), (SELECT count(*) FROM app.note),
		                 (SELECT count(*) FROM pg_largeobject_metadata), nextval('app.ticket'), app.words('A b')}),
	q{-1|1|0|43|'a':1 'b':2},
	'new tables get what their functions name, and no large object that a mask removed');
$node->safe_psql('prod', 'ALTER DOMAIN app.code DROP CONSTRAINT known');
like(
	error_of('bare', copy_from('prod', q{'app.line', if_exists => 'replace'})),
	qr/These differ: type app[.]code/,
	'replace refuses a stale domain');

$node->safe_psql('prod', <<'SQL');
CREATE TABLE public.setting (name text PRIMARY KEY, own bool);
ALTER EXTENSION pg_starload ADD TABLE public.setting;
UPDATE pg_extension SET extconfig = ARRAY['public.setting'::regclass], extcondition = '{WHERE own}'
WHERE extname = 'pg_starload';
CREATE DATABASE twin TEMPLATE prod STRATEGY file_copy;
INSERT INTO public.setting VALUES ('installed there', false), ('new', true);
CREATE FUNCTION public.inner_step(int) RETURNS int IMMUTABLE RETURN $1;
CREATE FUNCTION public.outer_step(int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN inner_step($1); END';
CREATE TABLE public.on_path (n int);
CREATE INDEX ON public.on_path (outer_step(n));
INSERT INTO public.on_path VALUES (1);
SQL
is( $node->safe_psql(
		'twin',
		q{INSERT INTO public.setting VALUES ('installed here', false), ('old', true);}
		  . copy_from('prod', q{'public.*', if_exists => 'reload'})
		  . copy_from('prod', q{'on_path', if_exists => 'replace', jobs => 2})
		  . q{SELECT name FROM public.setting ORDER BY 1}) =~ s/^\d+\n//r,
	"1\ninstalled here\nnew",
	'the marked rows of an extension come, and an index function has its search_path');

SKIP:
{
	skip 'STARLOAD_CORPUS is not set', 3 if !$ENV{STARLOAD_CORPUS};
	for my $name (qw(chinook northwind omop))
	{
		create_database($node, $name, slurp_file("$ENV{STARLOAD_CORPUS}/$name/$name.sql") . $application);
		restore_schema($name, "${name}_dev");
		refresh_is_exact($name, "${name}_dev", $name);
	}
}

done_testing();
