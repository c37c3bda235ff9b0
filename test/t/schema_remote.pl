# load_order, diagram and ddl with a server: logging in, failures and versions.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SchemaTest qw(literal);
use Test::More;

my $source = PostgreSQL::Test::Cluster->new('source');
$source->init(allows_streaming => 1);
my $hba = slurp_file($source->data_dir . '/pg_hba.conf');
unlink $source->data_dir . '/pg_hba.conf';
$source->append_conf('pg_hba.conf', "local all reader scram-sha-256\n$hba");
$source->append_conf('postgresql.conf', 'max_prepared_transactions = 1');
$source->start;
$source->safe_psql('postgres', slurp_file('test/fixtures/hostile.sql') . <<'SQL');
CREATE ROLE reader LOGIN PASSWORD 'sesame';
CREATE ROLE trusted LOGIN;
GRANT USAGE ON SCHEMA hostile TO reader, trusted;
ALTER ROLE reader SET search_path = hostile;
ALTER ROLE reader SET DateStyle = 'SQL, DMY';
SQL

my $target = PostgreSQL::Test::Cluster->new('target');
$target->init;
$target->start;
my ($host, $port) = ($source->host, $source->port);
$target->safe_psql('postgres', <<"SQL");
CREATE EXTENSION pg_starload;
CREATE EXTENSION postgres_fdw;
CREATE ROLE analyst;
CREATE SERVER src FOREIGN DATA WRAPPER postgres_fdw
    OPTIONS (host '$host', port '$port', dbname 'postgres', fetch_size '10');
CREATE FOREIGN DATA WRAPPER lax;
CREATE SERVER unchecked FOREIGN DATA WRAPPER lax;
SQL
my $direct = literal($source->connstr('postgres'));

sub fails_with
{
	my ($node, $sql, $pattern, $name) = @_;
	my (undef, undef, $errors) = $node->psql('postgres', $sql);

	like($errors, $pattern, $name);
	return $errors;
}

sub map_analyst
{
	my ($options) = @_;

	$target->safe_psql('postgres',
		"DROP USER MAPPING IF EXISTS FOR analyst SERVER src; CREATE USER MAPPING FOR analyst SERVER src OPTIONS ($options)"
	);
	return;
}

my $as_analyst = q{SET ROLE analyst; SELECT string_agg(table_name, ' ') FROM starload.load_order('hostile.visit', server => 'SRC')};
my $in_order = 'hostile.staff hostile.visit';

fails_with($target, $as_analyst, qr/permission denied for foreign server src/, 'USAGE is needed');
$target->safe_psql('postgres', 'GRANT USAGE ON FOREIGN SERVER src, unchecked TO analyst');
fails_with($target, $as_analyst, qr/user mapping not found/, 'a mapping is needed');
fails_with($target, $as_analyst =~ s/SRC/unchecked/r, qr/not a postgres_fdw server/, 'no other wrapper');
fails_with($target, $as_analyst =~ s/'SRC'/$direct/r, qr/only a superuser/, 'no connection string');
map_analyst(q{user 'trusted'});
fails_with($target, $as_analyst, qr/must have a password/, 'a password is needed');
map_analyst(q{user 'trusted', password 'unused'});
fails_with($target, $as_analyst, qr/did not ask for a password/, 'and must be used');
map_analyst(q{user 'trusted', password_required 'false'});
is($target->safe_psql('postgres', $as_analyst), $in_order, 'unless a superuser waives it');
map_analyst(q{user 'reader', password 'sesame'});
is($target->safe_psql('postgres', $as_analyst =~ s/hostile[.]//r),
	$in_order, 'a bare name follows the remote search_path');
like(
	$target->safe_psql('postgres',
		q{SET ROLE analyst; SELECT statement FROM starload.ddl('everything', server => 'src')}),
	qr/DEFAULT '2020-03-04'/, '4 March stays 4 March');
fails_with($target, $as_analyst =~ s/visit/absent/r,
	qr/hostile.absent does not exist in server "src"/, 'an unknown table');

my $escaped_host = $host =~ s{/}{%2F}gr;
for my $server (
	"host=$host port=$port user=reader password=hunter2",
	"host=$host port=$port password=x hunter2",
	"postgresql://reader:x\@hunter2\@$escaped_host:$port/postgres",
	'reader:hunter2')
{
	my $errors = fails_with($target, "SELECT starload.diagram('t', server => '$server')",
		qr/could not connect|connection string/, 'a bad login is an error');
	unlike($errors, qr/hunter2/, 'which does not show the password');
}

my $no_sessions = q{SELECT count(*) = 0 FROM pg_stat_activity WHERE application_name = 'pulling'};
my $named = literal($source->connstr('postgres') . ' application_name=pulling');
is( $target->safe_psql('postgres', <<"SQL"), q{}, 'errors leave no connection open');
DO \$\$ BEGIN
    FOR n IN 1 .. 30 LOOP
        BEGIN
            PERFORM starload.diagram('absent', server => $named);
        EXCEPTION WHEN undefined_table THEN
        END;
    END LOOP;
END \$\$
SQL

# Reading a check waits for a lock, which a prepared transaction holds.
$source->safe_psql('postgres', q{BEGIN; LOCK hostile.booking; PREPARE TRANSACTION 'busy'});
my $blocked = "SELECT starload.ddl('hostile.booking', server => $named)";
fails_with($target, "SET lock_timeout = 50; $blocked", qr/lock timeout/, 'lock_timeout holds there too');
fails_with($target, "SET statement_timeout = 300; $blocked", qr/statement timeout/, 'a wait can be cancelled');
ok($source->poll_query_until('postgres', $no_sessions), 'and the remote session ends');

my $errors = q{};
my $caller = IPC::Run::start([ 'psql', '-X', '-d', $target->connstr('postgres'), '-c', $blocked ], '2>', \$errors);
$source->poll_query_until('postgres',
	q{SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'pulling' AND wait_event_type = 'Lock'});
$caller->finish;
like($errors, qr/ERROR: .*(?:terminating|lost the) connection/, 'a lost connection is an error');
$source->safe_psql('postgres', q{ROLLBACK PREPARED 'busy'});

$source->safe_psql('postgres', 'CREATE EXTENSION pg_starload');
my $replace = "SELECT count(*) > 0 FROM starload.ddl('hostile.staff', with_drop => true, server => %s)";
fails_with($source, sprintf($replace, $direct), qr/is also a source/, 'a server that leads back here');

$source->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($source, 'base', has_streaming => 1);
$standby->start;
is($source->safe_psql('postgres', sprintf $replace, literal($standby->connstr('postgres'))),
	't', 'a standby is another database');
my $everything = q{SELECT * FROM starload.ddl('hostile.*')};
is($standby->safe_psql('postgres', $everything), $source->safe_psql('postgres', $everything),
	'ddl runs on a standby');

done_testing();
