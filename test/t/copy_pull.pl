# What a pull must get right: values, owners, hosts, and tables truncated meanwhile.
use strict;
use warnings;

use IO::Socket::INET;
use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use SchemaTest qw(literal);
use Test::More;

# The source gets a locale whose currency has no cents.
my $locales = PostgreSQL::Test::Utils::tempdir();
append_to_file("$locales/yen.def", <<'DEFINITION');
LC_MONETARY
int_curr_symbol "JPY "
currency_symbol "Y"
mon_decimal_point "."
mon_thousands_sep ","
mon_grouping 3
int_frac_digits 0
frac_digits 0
END LC_MONETARY
DEFINITION
run_command([ 'localedef', '--force', '--inputfile', "$locales/yen.def", "$locales/yen" ]);

my $source = PostgreSQL::Test::Cluster->new('source');
$source->init;
{
	local $ENV{LOCPATH} = $locales;
	$source->start;
}
my $target = PostgreSQL::Test::Cluster->new('target');
$target->init;
$target->start;
$_->safe_psql('postgres', 'CREATE EXTENSION pg_starload') for $source, $target;
my $server = 'server => ' . literal($source->connstr('postgres'));

sub there { return $source->safe_psql('postgres', shift); }
sub here { return $target->safe_psql('postgres', shift); }
sub pull { return "SELECT sum(rows) FROM starload.copy_tables($_[0], $server);"; }
sub messages { return ($target->psql('postgres', shift))[2]; }

# Values
there(<<'SQL');
CREATE TYPE grade AS ENUM ('A', 'A ', '');
CREATE TABLE spaced (g grade, j json, at timestamptz, m money);
INSERT INTO spaced VALUES ('A ', E' {"a": 1}\n', '2009-03-31 22:30Z', 1000), ('', '1', NULL, NULL);
SQL
my $bytes = 'SELECT to_json(g::text), to_json(j::text), m FROM spaced ORDER BY g';
is(here(pull(q{'spaced'}) . $bytes), "2\n" . there($bytes), 'white space arrives');
is(here(<<"SQL"), "1\n2009-04-01|2009-04-01", 'a query has the caller\'s zone and day order');
SET TimeZone = 'Europe/Oslo'; SET DateStyle = 'ISO, DMY';
CREATE TABLE report (period int, day date, cutoff date);
SELECT inserted FROM starload.refresh_period(
    \$\$ {"report": "SELECT at::date AS day, date '01/04/2009' AS cutoff FROM spaced WHERE g = 'A '"} \$\$, 'period', 200902, $server);
SELECT day, cutoff FROM report;
SQL

there(q{ALTER DATABASE postgres SET lc_monetary = 'yen'});
like(messages(pull(q{'spaced', 'yen'})), qr/money in column "m"/, 'yen do not become cents');
there('ALTER DATABASE postgres RESET lc_monetary');

there(q{CREATE TABLE coded AS SELECT 'C1' AS code});
like(
	messages(
		q{CREATE SEQUENCE only_here; CREATE TABLE coded (code text DEFAULT 'C' || nextval('only_here'));}
		  . pull(q{'coded', if_exists => 'reload'})),
	qr/WARNING:.* move sequence public[.]only_here/,
	'a sequence that has nothing to follow is named');

# Neither a salt nor a password gets into the log, or into a query that an error quotes.
my $logged = -s $target->logfile;
for my $mistake ('missing', 'a a')
{
	my $mask = qq{mask => '{"secret": {"a": "''pepper'' || $mistake"}}'};

	unlike(
		messages(
			"SET log_statement = none; CREATE TEMP TABLE secret (a text);
			DO \$\$ BEGIN PERFORM starload.copy_tables('secret', 'x', $mask); END \$\$"),
		qr/QUERY:|\A\z/,
		"an error in a mask: $mistake");
}
my $with_password = literal($source->connstr('postgres') . ' password=pepper');
like(messages("SET log_statement = none; SELECT starload.copy_tables('missing', server => $with_password)"),
	qr/does not exist/, 'an error after the login');
unlike(slurp_file($target->logfile, $logged), qr/pepper/, 'the log has no secret');

# The source judges whether a key's mask is immutable.
there(<<'SQL');
CREATE FUNCTION scramble(text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN upper($1); END';
CREATE TABLE person (email text PRIMARY KEY);
CREATE TABLE login (who text REFERENCES person);
INSERT INTO person VALUES ('ann'); INSERT INTO login VALUES ('ann');
SQL
is(here(pull(q{'login', mask => '{"person": {"email": "scramble(email)"}}'}) . 'TABLE login'), "2\nANN", 'a mask follows a key');
like(messages(pull(qq{'login', 'x', mask => '{"person": {"email": "email || $_"}}'})), qr/They are: public.login.who/, "but not with $_")
  for 'now()', 'random()';

# Owners
there(<<'SQL');
CREATE ROLE app; CREATE SCHEMA a AUTHORIZATION app; SET ROLE app;
CREATE FUNCTION a.ok(int) RETURNS bool LANGUAGE plpgsql AS $$ BEGIN RAISE WARNING 'runs as %', current_user; RETURN true; END $$;
CREATE FUNCTION a.secret() RETURNS int LANGUAGE sql SECURITY DEFINER RETURN 1;
CREATE TABLE a.checked (id int DEFAULT a.secret() CHECK (a.ok(id)));
CREATE TABLE a.reaching (id int CHECK (query_to_xml('SELECT', true, true, '') IS NOT NULL));
CREATE TABLE a.plain (id serial CHECK (id > 0), at timestamptz DEFAULT now() CHECK (at <= now()));
INSERT INTO a.checked VALUES (1);
RESET ROLE;
CREATE TABLE a.borrowed (id int CHECK (a.ok(id)));
INSERT INTO a.borrowed VALUES (1);
SQL
is(here(pull(q{'a.plain', 'p'})), '0', 'a table without code needs no role');
like(messages(pull(q{'a.*'})), qr/table a.checked .* table a.reaching .* function a.ok\(integer\) of role app/, 'code does');

sub roles_that_run
{
	my %roles = map { $_ => 1 } messages(shift) =~ /(?:runs[ ]as|ERROR:)\s+(.*)/gx;
	return join q{ }, sort keys %roles;
}
is(roles_that_run('BEGIN; CREATE ROLE dev;' . pull(q{'a.checked, a.borrowed', owner => 'dev'})), 'dev', 'it runs as owner');
here('CREATE ROLE app');
is(roles_that_run(pull("'a.checked, a.borrowed', if_exists => '$_'")), 'app', "or as its author's namesake: $_")
  for qw(error reload replace);
is(here(q{SELECT proowner::regrole, has_function_privilege('public', oid, 'EXECUTE') FROM pg_proc WHERE proname = 'secret'}),
	'app|f', 'SECURITY DEFINER lends nobody else\'s rights, to nobody else');

there(<<'SQL');
CREATE FUNCTION a.read_file(text) RETURNS text LANGUAGE internal STRICT AS 'pg_read_file_all';
REVOKE ALL ON FUNCTION a.read_file FROM PUBLIC;
CREATE FUNCTION a.length_of(text) RETURNS int LANGUAGE internal STRICT AS 'textlen';
CREATE TABLE a.filled (size int DEFAULT a.length_of(a.read_file('PG_VERSION')));
SQL
here(pull(q{'a.filled'}));
is(here(q{SELECT has_function_privilege('app', 'a.read_file(text)', 'EXECUTE'), has_function_privilege('app', 'a.length_of(text)', 'EXECUTE')}),
	'f|t', 'a function in an untrusted language is no more open than in the source');

# The first host accepts the connection, and says nothing.
my $silent = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 1) or die "cannot listen: $!";
my $hosts = sprintf 'host=127.0.0.1,%s port=%d,%d dbname=postgres connect_timeout=1', $source->host, $silent->sockport, $source->port;
is(here("SELECT table_name FROM starload.load_order('person', server => '$hosts')"), 'public.person', 'connect_timeout is for each host');

# Run sql on a node while the source holds a table that it has truncated and filled again.
sub while_truncated
{
	my ($node, $table, $sql) = @_;
	my $job = IPC::Run::start([ 'psql', '-XAtq', '-d', $source->connstr('postgres'), '-c', <<"SQL" ]);
TRUNCATE $table; INSERT INTO $table VALUES (1);
DO 'BEGIN WHILE NOT EXISTS (SELECT FROM pg_locks WHERE NOT granted) LOOP PERFORM pg_sleep(0.01); END LOOP; END';
SQL

	$source->poll_query_until('postgres',
		"SELECT count(*) > 0 FROM pg_locks WHERE relation = '$table'::regclass AND mode = 'AccessExclusiveLock'");
	my $output = join q{}, ($node->psql('postgres', "\\set VERBOSITY sqlstate\n$sql"))[ 1, 2 ];
	$job->finish;
	return $output;
}
there(<<'SQL');
CREATE TABLE member AS SELECT generate_series(1, 3) AS id;
CREATE TABLE gone (id int) PARTITION BY LIST (id);
CREATE TABLE gone_rest PARTITION OF gone DEFAULT;
INSERT INTO gone VALUES (1);
SQL
my $filtered = q{'member', 'kept', filter => 'id NOT IN (TABLE gone)'};
is(while_truncated($source, 'gone_rest', "SELECT rows FROM starload.copy_tables($filtered)"), '2', 'a filter sees the committed rows');
like(while_truncated($target, 'gone_rest', pull($filtered)), qr/40001/, 'or fails on a server');
like(
	while_truncated(
		$target, 'gone_rest', qq{CREATE TABLE ids (period int, id int);
		SELECT starload.refresh_period('{"ids": "gone"}', 'period', 200901, $server)}),
	qr/40001/,
	'as does a refresh');

done_testing();
