# pg_dump --schema-only, then a reload of *.*: the dumps of both databases are equal.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SchemaTest qw(create_database load_fixture literal);
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('main');
$node->init;
$node->append_conf('postgresql.conf', "autovacuum = off\njit = off\nlog_statement = none\nmin_parallel_index_scan_size = 0");
my ($share) = run_command([ 'pg_config', '--sharedir' ]);
my $has_cron = -e "$share/extension/pg_cron.control";
$node->append_conf('postgresql.conf', "shared_preload_libraries = pg_cron\ncron.host = '${\ $node->host}'") if $has_cron;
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

# Files are slow to remove once the kernel has written them out, so databases go as soon as they can.
sub drop_databases
{
	my (@names) = @_;

	$node->safe_psql('postgres', join q{}, map { "DROP DATABASE $_;" } @names);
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
$node->safe_psql('prod', dump_of('origin') . "RESET ALL; $application GRANT SELECT ON LARGE OBJECT 501 TO PUBLIC;");
drop_databases('origin');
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
REVOKE ALL ON LARGE OBJECT 501 FROM PUBLIC;
GRANT UPDATE ON LARGE OBJECT 501 TO PUBLIC;
COMMENT ON LARGE OBJECT 501 IS 'no longer public';
UPDATE app.post SET body = NULL WHERE id = 2;
SQL
refresh_is_exact('prod', 'dev', 'the next, after both have changed',
	q{SELECT nextval('app.ticket') FROM generate_series(1, 9); INSERT INTO app.post (title) VALUES ('mine');});
is($node->safe_psql('dev', 'TABLE app.a_hidden'), '4', 'a view gets the new rows of one that its function reads');

$node->safe_psql('dev',  q{SELECT lo_from_bytea(777, 'mine')});
$node->safe_psql('prod', q{UPDATE app.post SET body = lo_from_bytea(777, 'theirs') WHERE id = 2});
like(error_of('dev', $reload), qr/large object 777 already exists/, 'a large object of our own is not overwritten');
for my $case (
	[ q{'*.*'}, 1 ],
	[ q{'app.post'}, 1 ],
	[ q{'app.post', follow => 'children', filter => 'id = 2'}, 1 ],
	[ q{'app.post', follow => 'children', filter => 'id = 1'}, 0 ],
	[ q{'app.post', mask => '{"post": {"body": null}}'}, 0 ])
{
	my ($arguments, $clashes) = @{$case};

	like(
		error_of('dev', copy_from('prod', "$arguments, if_exists => 'reload', dry_run => true")),
		$clashes ? qr/large object 777 already exists/ : qr/\A\z/,
		"a dry run checks the objects that would come: $arguments");
}
is( $node->safe_psql(
		'dev',
		'SELECT lo_unlink(777); BEGIN; UPDATE app.post SET body = lo_create(778) WHERE id = 2;'
		  . copy_from('prod', q{'app.post', follow => 'children', if_exists => 'reload'})
		  . q{SELECT (SELECT count(*) FROM pg_largeobject_metadata WHERE oid = 778), count(*)
		      FROM pg_locks WHERE classid = 'pg_largeobject'::regclass; ROLLBACK}) =~ s/.*\n//sr,
	'0|0',
	'removing and replacing objects keeps no lock for each');

$node->safe_psql('prod', <<'SQL');
CREATE OR REPLACE FUNCTION app.rate() RETURNS numeric IMMUTABLE LANGUAGE sql AS 'SELECT 0.25';
ALTER TYPE app.state ADD VALUE 'paid' BEFORE 'done';
UPDATE app.line SET state = 'paid';
SQL
my ($remedy) = error_of('dev', $reload) =~ /Run this first:(.*)/s;
like($remedy, qr/ADD VALUE 'paid' BEFORE 'done'/, 'a stale enum is refused');
like($remedy, qr/REPLACE FUNCTION app[.]rate/,    'and so is a function that another one calls');
refresh_is_exact('prod', 'dev', 'the hint mends both', "SET starload.bulk = off; $remedy");
drop_databases('dev');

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

my $settings = q{'public.*', if_exists => 'reload'};
like(
	error_of('twin', copy_from('prod', "$settings, unmasked => 'error'")),
	qr/It lacks: .*public[.]setting[.]name/,
	'the rows of an extension are reviewed');
for my $table (qw(* public.setting))
{
	$node->safe_psql('twin', copy_from('prod', qq{$settings, mask => '{"$table": {"name": "upper(name)"}}'}));
	is($node->safe_psql('twin', 'SELECT name FROM public.setting WHERE own'), 'NEW', "and masked through $table");
}
like(
	error_of('twin', copy_from('prod', $settings)),
	qr/public[.]setting[.]name [(]masked before[)]/,
	'and their masks are remembered');
like(
	error_of('bare', copy_from('prod', "$settings, dry_run => true")),
	qr/cannot copy the rows of public[.]setting/,
	'a dry run finds that their table is missing');
drop_databases(qw(prod bare twin));

SKIP:
{
	skip 'pg_cron is not installed', 1 if !$has_cron;

	# pg_cron lives in one database of a cluster, so the source has a stand-in.
	create_database($node, 'scheduled', <<'SQL');
CREATE SCHEMA cron;
CREATE SEQUENCE cron.jobid_seq START 50;
CREATE TABLE cron.job AS SELECT 7::bigint AS jobid, '0 0 1 1 *' AS schedule, 'SELECT 2' AS command;
CREATE TABLE kept ();
ALTER EXTENSION pg_starload ADD TABLE cron.job;
ALTER EXTENSION pg_starload ADD SEQUENCE cron.jobid_seq;
UPDATE pg_extension SET extname = 'pg_cron', extconfig = '{cron.job, cron.jobid_seq}'::regclass[], extcondition = '{"", ""}'
WHERE extname = 'pg_starload';
SQL
	$node->safe_psql('postgres',
		q{CREATE EXTENSION pg_starload; CREATE EXTENSION pg_cron; SELECT cron.schedule('0 0 1 1 *', 'SELECT 1');}
		  . copy_from('scheduled', q{'*.*', if_exists => 'reload'}));
	is($node->safe_psql('postgres', q{SELECT command, nextval('cron.jobid_seq') FROM cron.job}),
		'SELECT 1|2', 'the jobs here stay, and the source\'s do not come');
}

# Keys that a default computes do not show how far its sequence has come.
my $invoices = q{
CREATE SEQUENCE plain; CREATE SEQUENCE called; CREATE SEQUENCE typed;
CREATE FUNCTION number() RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN 'B-' || nextval('public.called'); END $$;
CREATE DOMAIN code AS text DEFAULT 'C-' || nextval('typed');
CREATE TABLE invoice (a text DEFAULT 'A-' || nextval('plain'), b text DEFAULT number(), c code);
};
my $new_invoice = 'INSERT INTO invoice DEFAULT VALUES RETURNING *;';
create_database($node, 'billing',     $invoices . $new_invoice x 2);
create_database($node, 'billing_dev', $invoices);
$node->safe_psql('billing_dev', copy_from('billing', q{'public.invoice', if_exists => 'reload'}));
is($node->safe_psql('billing_dev', $new_invoice), 'A-3|B-3|C-3', 'computed keys continue after a reload by name');

# A large object goes once its column is masked, though a materialized view had it too.
my $scans = 'CREATE TABLE scan (image oid); CREATE MATERIALIZED VIEW gallery AS TABLE scan;';
my $mask_scans = copy_from('billing', q{'public.*', if_exists => 'reload', mask => '{"scan": {"image": null}}'});
$node->safe_psql('billing',     "$scans INSERT INTO scan VALUES (lo_from_bytea(900, 'passport')); GRANT SELECT ON scan TO clerk");
$node->safe_psql('billing_dev', $scans . copy_from('billing', q{'public.*', if_exists => 'reload'}));
my $as_clerk = <<"SQL";
BEGIN;
CREATE EXTENSION postgres_fdw;
CREATE SERVER billing FOREIGN DATA WRAPPER postgres_fdw
    OPTIONS (host '${\ $node->host}', port '${\ $node->port}', dbname 'billing');
CREATE USER MAPPING FOR clerk SERVER billing OPTIONS (password_required 'false');
GRANT USAGE ON FOREIGN SERVER billing TO clerk;
GRANT USAGE ON SCHEMA starload TO clerk;
ALTER TABLE scan OWNER TO clerk;
SET ROLE clerk;
SELECT starload.copy_tables('scan', if_exists => 'reload', mask => '{"scan": {"image": null}}', server => 'billing');
SQL
like(
	error_of('billing_dev', $as_clerk),
	qr/ERROR:  cannot remove the large .* 900\nDETAIL:.*gallery/,
	'a masked copy that cannot remove an object fails');
is($node->safe_psql('billing_dev', "$mask_scans SELECT count(*) FROM pg_largeobject_metadata"),
	"3\n0", 'and otherwise removes it');
drop_databases('billing', 'billing_dev');

SKIP:
{
	my @samples = $ENV{STARLOAD_LONG} ? qw(chinook northwind omop) : qw(northwind);

	skip 'STARLOAD_CORPUS is not set', scalar @samples if !$ENV{STARLOAD_CORPUS};
	for my $name (@samples)
	{
		create_database($node, $name, slurp_file("$ENV{STARLOAD_CORPUS}/$name/$name.sql") . $application);
		restore_schema($name, "${name}_dev");
		refresh_is_exact($name, "${name}_dev", $name);
		drop_databases($name, "${name}_dev");
	}
}

done_testing();
