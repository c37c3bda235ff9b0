# A matrix of call by missing right.  Each call runs with the rights that the
# manual lists, and is refused when any one of them is taken away.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use SafetySession;
use SafetyTest qw(start_node create_warehouse functions_of calls_of statement);
use Test::More;

my $node = start_node('rights', allows_streaming => 1);
my $exports = create_warehouse($node, 'rights', 80);
my %calls = calls_of($node, 'rights', 'calls', 'reading_calls');
my $session = SafetySession->new($node, 'rights');

$session->query('CREATE ROLE guest; SET client_min_messages = warning');

sub grants
{
	my ($rights, @objects) = @_;
	my @grants;

	for my $object (@objects)
	{
		push @grants, map { "GRANT $_ ON $object TO guest" } split /;\s*/, $rights;
	}
	return @grants;
}

sub schemas
{
	my @names = @_;

	return grants('USAGE', map { "SCHEMA $_" } @names);
}

sub owns
{
	my @tables = @_;

	return map { "ALTER TABLE $_ OWNER TO guest" } @tables;
}

my @app = (schemas('app'), grants('SELECT', 'app.customer', 'app.sale'));
my @customers = (schemas('app', 'dw'), grants('SELECT', 'app.customer'));
my @mart = (schemas('mart'), grants('CREATE', 'SCHEMA mart'), owns('mart.customer', 'mart.sale'));
my @sequence = grants('SELECT', 'SEQUENCE app.customer_customer_id_seq');
my @server = grants('USAGE', 'FOREIGN SERVER loopback');
my @rpt = (schemas('rpt'), owns('rpt.customer', 'rpt.sale'));
my @history = (schemas('history'), owns('history.customer', 'history.sale'));
my @sales = (schemas('app'), grants('SELECT', 'app.sale'));

my %needs = (
	'load_order' => [ schemas('dw', 'rpt') ],
	'diagram' => [ schemas('dw', 'rpt') ],
	'ddl' => [ schemas('dw') ],
	'ddl from a server' => [@server],
	'period_key' => [],
	'calendar' => [],
	'copy_tables' => [ @app, @sequence, @mart ],
	'copy_tables with workers' => [ @app, @sequence, @mart ],
	'copy_tables with links' => [ @app, @sequence, @mart, schemas('dw') ],
	'copy_tables from a server' => [ @server, @mart ],
	'copy_tables of a subset' => [
		@app, @sequence, schemas('mart'), grants('INSERT; TRUNCATE', 'mart.customer', 'mart.sale'),
		grants('SELECT (customer_id)', 'mart.customer'), grants('UPDATE', 'SEQUENCE mart.customer_customer_id_seq') ],
	'load_dimension' => [
		@customers, grants('SELECT; INSERT (customer_sk, customer_id); INSERT (name, city); UPDATE (name); UPDATE (city)', 'dw.customer'),
		grants('USAGE', 'SEQUENCE dw.customer_customer_sk_seq') ],
	'load_dimension in order' =>
	  [ @customers, grants('SELECT; INSERT', 'dw.new_customer'), grants('USAGE', 'SEQUENCE dw.new_customer_customer_sk_seq') ],
	'load_dimension with history' => [
		@customers, grants('SELECT; INSERT; UPDATE', 'dw.version'), grants('USAGE', 'SEQUENCE dw.version_version_sk_seq') ],
	'load_fact' => [
		@sales, schemas('dw'), grants('SELECT (sale_sk); SELECT (sale_id); INSERT', 'dw.sale'),
		grants('SELECT (customer_sk); SELECT (customer_id); INSERT', 'dw.customer'),
		grants('USAGE', 'SEQUENCE dw.customer_customer_sk_seq') ],
	'load_fact with deletes' => [
		@sales, schemas('dw'), grants('SELECT; INSERT; UPDATE; DELETE', 'dw.sale'),
		grants('SELECT; INSERT', 'dw.customer'), grants('USAGE', 'SEQUENCE dw.customer_customer_sk_seq') ],
	'load_fact with partitions' => [
		schemas('dw'), grants('CREATE', 'SCHEMA dw'), owns('dw.daily_quote'), grants('SELECT', 'dw.quote'),
		grants('INSERT', 'dw.audit') ],
	'load_fact from a server' => [
		@server, schemas('dw'), grants('SELECT; INSERT', 'dw.sale'), grants('SELECT', 'dw.customer'), grants('INSERT', 'dw.rejects') ],
	'load_star from a file' => [
		schemas('dw'), grants('SELECT; INSERT; UPDATE', 'dw.customer'), grants('USAGE', 'SEQUENCE dw.customer_customer_sk_seq'),
		'GRANT pg_read_server_files TO guest' ],
	'load_star' => [
		@app, schemas('dw'), grants('SELECT; INSERT; UPDATE', 'dw.customer', 'dw.sale'),
		grants('USAGE', 'SEQUENCE dw.customer_customer_sk_seq') ],
	'rekey' => [ schemas('dw'), grants('SELECT; UPDATE (rate_sk)', 'dw.quote'), grants('SELECT', 'dw.rate') ],
	'reserve_keys' => [ schemas('dw'), grants('SELECT (sale_sk); INSERT', 'dw.sale') ],
	'reseed' => [@rpt],
	'clear_period' => [@rpt],
	'clear_period with a grain' => [ schemas('dw'), grants('SELECT; DELETE', 'dw.quote') ],
	'refresh_period' => [ @app, @rpt ],
	'refresh_period with keys' => [ @app, @rpt ],
	'snapshot' => [ @app, @history ],
	'snapshot from a server' => [ @server, @history ],
	'import' => [ schemas('dw'), grants('INSERT', 'dw.arrived'), 'GRANT pg_read_server_files TO guest' ],
	'import of Parquet' => [ schemas('dw'), grants('INSERT; TRUNCATE', 'dw.arrived'), 'GRANT pg_read_server_files TO guest' ],
	'download' => [@app],
	'export from a server' => [ @server, 'GRANT pg_write_server_files TO guest' ],
	'read_file' => ['GRANT pg_read_server_files TO guest'],
	'export' => [ @sales, 'GRANT pg_write_server_files TO guest' ],
	'export of tables' => [ @app, 'GRANT pg_write_server_files TO guest' ],
	'export to Parquet' => [ @sales, 'GRANT pg_write_server_files TO guest' ],
	'export with workers' => [ @sales, "SET LOCAL starload.export_directory = '$exports'" ]);

is( join(q{ }, grep { !$calls{$_} } functions_of($node, 'rights')), q{}, 'every function has a call');

# Run a call as the guest, after some statements, and roll it all back.
sub as_guest
{
	my ($name, @statements) = @_;

	return $session->query(join ";\n", 'BEGIN', @statements, 'SET LOCAL ROLE guest', statement($calls{$name}), 'ROLLBACK');
}

# A refusal holds no customer's name, all of which are checksums.
my $refused = qr/\A ERROR: \s+ 42501 (?!.*[[:xdigit:]]{32})/sx;

for my $name (sort keys %calls)
{
	my @needs = @{ $needs{$name} };

	is(as_guest($name, @needs), 'finished', "$name runs with its rights");
	for my $missing (@needs)
	{
		like(as_guest($name, grep { $_ ne $missing } @needs), $refused, "$name needs $missing");
	}
}

# Row security, on each table whose every row a call must see
my %must_see = (
	'copy_tables' => [qw(app.customer app.sale)],
	'copy_tables with workers' => [qw(app.sale)],
	'copy_tables with links' => [qw(app.customer app.sale)],
	'copy_tables of a subset' => [qw(app.customer app.sale)],
	'load_dimension' => [qw(dw.customer)],
	'load_dimension with history' => [qw(dw.version)],
	'load_fact' => [qw(dw.customer dw.sale)],
	'load_star' => [qw(dw.customer dw.sale)],
	'rekey' => [qw(dw.quote dw.rate)],
	'reserve_keys' => [qw(dw.sale)],
	'reseed' => [qw(rpt.sale)],
	'clear_period' => [qw(rpt.customer rpt.sale)],
	'refresh_period' => [qw(rpt.customer rpt.sale)],
	'snapshot' => [qw(app.sale history.sale)]);

for my $name (sort keys %must_see)
{
	like(as_guest($name, @{ $needs{$name} }, "ALTER TABLE $_ ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY"),
		$refused, "$name is refused when a policy hides rows of $_")
	  for @{ $must_see{$name} };
}

my @writers = grep { !/^(?:load_order|diagram|ddl|period_key|calendar|export|download|read_file)/x } sort keys %calls;

# A role that may only read is refused before it queues for a writer's lock.
my $holder = SafetySession->new($node, 'rights');
$holder->query(
	q{BEGIN; SELECT 'LOCK ' || relation || ' IN SHARE ROW EXCLUSIVE MODE' FROM warehouse WHERE relkind = 'r' \gexec
	  SELECT nextval(relation) FROM warehouse WHERE relkind = 'S'});
like(as_guest($_, 'GRANT pg_read_all_data TO guest', @server, q{SET LOCAL lock_timeout = '1s'}),
	$refused, "$_ locks nothing for a reader")
  for @writers;
$holder->quit;

# The strongest lock on each table, if it is stronger than a SELECT's
my $writer = 'ShareRowExclusiveLock';
my %locks = (
	'copy_tables' => 'mart.customer AccessExclusiveLock, mart.sale AccessExclusiveLock',
	'load_dimension' => 'dw.customer RowExclusiveLock',
	'load_dimension in order' => 'dw.new_customer RowExclusiveLock',
	'load_dimension with history' => "dw.version $writer",
	'load_fact' => "dw.customer RowExclusiveLock, dw.sale $writer",
	'load_star' => "dw.customer RowExclusiveLock, dw.sale $writer",
	'load_fact with partitions' => "dw.audit RowExclusiveLock, dw.rate $writer",
	'load_fact from a server' => "dw.customer RowShareLock, dw.rejects RowExclusiveLock, dw.sale $writer",
	'load_star from a file' => 'dw.customer RowExclusiveLock',
	'import' => 'dw.arrived RowExclusiveLock',
	'import of Parquet' => 'dw.arrived AccessExclusiveLock',
	'rekey' => 'dw.quote RowExclusiveLock, dw.rate RowShareLock',
	'clear_period with a grain' => "dw.quote $writer",
	'snapshot' => "history.customer $writer, history.sale $writer",
	map { $_ => "rpt.customer $writer, rpt.sale $writer" } qw(reseed clear_period refresh_period));
my $held = q{
	SELECT string_agg(name || ' ' || mode, ', ' ORDER BY name) FROM (
		SELECT DISTINCT ON (1) relation::regclass::text AS name, mode
		FROM pg_locks JOIN pg_class c ON c.oid = relation
		WHERE pid = pg_backend_pid() AND relkind = 'r' AND mode <> 'AccessShareLock' AND c.oid >= 16384 AND NOT relispartition
		ORDER BY 1, array_position('{AccessExclusiveLock,ExclusiveLock,ShareRowExclusiveLock,ShareLock,RowExclusiveLock}', mode)) AS strongest};

is($session->query('BEGIN;' . statement($calls{$_}) . "; $held; ROLLBACK"),
	"finished\n" . ($locks{$_} // $locks{s/\s.*//r} // q{}), "$_ holds the locks that the manual lists")
  for sort keys %calls;

# The functions, operators and common types of pg_catalog get namesakes that fail.
is( $session->query(
		<<'SQL'), q{}, 'a hostile schema is set up');
CREATE SCHEMA hostile;
GRANT USAGE ON SCHEMA hostile TO PUBLIC;
SET check_function_bodies = off;
SELECT format('CREATE FUNCTION hostile.%I(%s) RETURNS %s LANGUAGE plpgsql AS %L',
              proname, oidvectortypes(proargtypes), prorettype::regtype, 'BEGIN RAISE ''hijacked''; END')
FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace AND proname <> 'md5' AND NOT EXISTS (
    SELECT FROM pg_type WHERE oid = ANY (proargtypes::oid[] || prorettype) AND typtype = 'p' AND typname !~ '^any.') \gexec
SELECT format('CREATE OPERATOR hostile.%s (leftarg = %s, rightarg = %s, function = hostile.%I)',
              oprname, oprleft::regtype, oprright::regtype, p.proname)
FROM pg_operator JOIN pg_proc own ON own.oid = oprcode
JOIN pg_proc p ON (p.proname, p.proargtypes) = (own.proname, own.proargtypes) AND p.pronamespace = 'hostile'::regnamespace
WHERE oprkind = 'b' AND (oprname, oprleft, oprright) <> ('<', 'numeric'::regtype, 'numeric'::regtype) \gexec
SELECT format('CREATE TABLE hostile.%I ()', typname) FROM pg_type
WHERE typnamespace = 'pg_catalog'::regnamespace AND typname ~ '^(int.|text|oid|tid|name|bool|regclass|numeric|timestamptz|pg_[a-z]+)$' \gexec
RESET check_function_bodies
SQL

sub outcome_under
{
	my ($path, $name) = @_;
	my $keyless = q{SELECT regexp_replace(string_agg, '(dw.\w+ \d+):-?\d+', '\1', 'g') FROM contents};

	return $session->query(join ";\n", 'BEGIN', "SET LOCAL search_path = $path", statement($calls{$name}),
		'RESET search_path', $keyless, 'ROLLBACK');
}

is(outcome_under('hostile, pg_catalog', $_), outcome_under('public', $_), "$_ ignores a hostile search_path")
  for sort keys %calls;

# Read-only transactions, and a standby
$node->backup('backup');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'backup', has_streaming => 1);
$standby->start;
my $on_standby = SafetySession->new($standby, 'rights');

for my $name (sort keys %calls)
{
	my $sql = statement($calls{$name});
	my $expected = (grep { $_ eq $name } @writers) ? qr/\AERROR: \s+ 25006/x : qr/\Afinished\z/;

	like($session->query("BEGIN READ ONLY; $sql; ROLLBACK"), $expected, "$name in a read-only transaction");
	like($on_standby->query($sql), $expected, "$name on a standby");
}
for my $name (grep { /^(?:copy_tables|load_dimension|load_fact|reseed)/x } @writers)
{
	is($on_standby->query(statement($calls{$name} =~ s/[)]$/, dry_run => true)/r)), 'finished', "$name as a dry run on a standby");
}

$_->quit for $session, $on_standby;
done_testing();
