# Eight sessions mix the job functions with plain writes and reads, at each
# isolation level, while another vacuums, builds indexes and detaches partitions.
# pgbench puts up with serialization failures and deadlocks, and fails on any
# other error.  The log then shows whether plain SQL could have had each deadlock.
use strict;
use warnings;

use IPC::Run;
use PostgreSQL::Test::Utils;
use SafetyTest qw(short_or_long seed start_node create_warehouse);
use Test::More;

my $seed = seed();
my $node = start_node('traffic');
my $seconds = short_or_long(3, 300);
my $scripts = PostgreSQL::Test::Utils::tempdir();
my @levels = ('read committed', 'repeatable read', 'serializable');

$node->append_conf('postgresql.conf', "autovacuum = on\nautovacuum_naptime = 5s\ndeadlock_timeout = 200ms");
$node->restart;
my $exports = create_warehouse($node, 'original', 400);
$node->safe_psql(
	'original', q{
	CREATE FUNCTION customers(first int, count int, OUT customer_id int, OUT name text, OUT city text)
	RETURNS SETOF record LANGUAGE sql AS
	$$ SELECT n, 'name ' || (n + first) % 3, 'city ' || (n + first) % 2 FROM generate_series(first, first + count) AS n $$;

	-- Losing a race with a delete, an insert or a detach is right for plain SQL too.  A repeated surrogate is not.
	CREATE FUNCTION unless_beaten(statement text) RETURNS void LANGUAGE plpgsql AS $$
	BEGIN
		EXECUTE statement;
	EXCEPTION WHEN foreign_key_violation OR check_violation THEN NULL;
		WHEN unique_violation THEN IF sqlerrm LIKE '%pkey%' THEN RAISE; END IF;
	END $$;

	CREATE TABLE dw.visit (visit_sk bigserial, customer_sk int REFERENCES dw.customer, shop int) PARTITION BY LIST (shop);
	CREATE TABLE dw.visit_0 PARTITION OF dw.visit FOR VALUES IN (0);
	CREATE TABLE dw.visit_1 PARTITION OF dw.visit FOR VALUES IN (1);
	CREATE INDEX ON dw.visit (customer_sk);
	CREATE UNIQUE INDEX ON dw.version (customer_id) WHERE valid_to IS NULL;
	CREATE TABLE dw.address (LIKE dw.version INCLUDING ALL);

	SELECT starload.refresh_period('{"rpt.customer": "app.customer", "rpt.sale": "app.sale"}', 'quarter', 2);
	CREATE TABLE settled AS SELECT * FROM rpt.sale WHERE quarter = 1});

my @scripts = (
	q{SELECT unless_beaten($$SELECT starload.load_dimension('dw.customer', 'SELECT * FROM customers(:id, :count)',
	      overwrite => '*')$$)},
	q{SELECT unless_beaten($$SELECT starload.load_dimension('dw.address', 'SELECT * FROM customers(:id, :count)',
	      track => 'city', as_of => '2021-01-01')$$)},
	q{SELECT unless_beaten($$INSERT INTO dw.address (customer_id, valid_from) VALUES (:id, '2020-01-01')$$)},
	q{SELECT unless_beaten($$SELECT starload.load_fact('dw.visit',
	      'SELECT customer_id, :id % 2 AS shop FROM customers(:id, :count)', on_missing => 'infer')$$)},
	q{SELECT unless_beaten($$SELECT starload.load_fact('dw.visit', 'SELECT :id + n % 50 AS customer_id, 0 AS shop
	      FROM generate_series(1, CASE WHEN :id < 100 THEN 10000 ELSE 100 END) AS n', on_missing => 'null')$$)},
	q{DELETE FROM dw.visit},
	q{SELECT starload.load_dimension('dw.version',
	      'SELECT *, to_timestamp(1.6e9 + :id % 6) AS at FROM customers(:id, :count)',
	      'customer_id', track => 'city', changed_at => 'at')},
	q{SELECT unless_beaten($$SELECT starload.load_fact('dw.sale',
	      'SELECT customer_id, customer_id AS sale_id FROM customers(:id, :count)', key => 'sale_id', on_missing => 'infer')$$)},
	q{SELECT starload.refresh_period('{"rpt.customer": "app.customer", "rpt.sale": "app.sale"}', 'quarter', 2)},
	q{SELECT starload.refresh_period('{"rpt.customer": {"source": "app.customer", "key": "customer_id"},
	      "rpt.sale": {"source": "app.sale", "key": "sale_id"}}', 'quarter', 2)},
	q{SELECT starload.snapshot('dw.customer, dw.sale', 'dw_history', 2, '*')},
	q{SELECT starload.reseed('dw.customer, dw.version, dw.sale')},
	q{SELECT starload.copy_tables('dw.sale', 'dw_mart', if_exists => 'replace', allow_empty => true)},
	q{BEGIN;
	  LOCK dw.sale IN ROW EXCLUSIVE MODE;
	  SELECT unless_beaten(format('INSERT INTO dw.sale SELECT %s + row_number() OVER (), customer_sk
	                                   FROM (TABLE dw.customer LIMIT 5) AS c', first_key - 1))
	  FROM starload.reserve_keys('dw.sale', 5);
	  COMMIT},
	q{INSERT INTO dw.customer (customer_id) VALUES (:id) ON CONFLICT (customer_id) DO NOTHING},
	q{SELECT unless_beaten('INSERT INTO dw.sale (customer_sk) SELECT customer_sk FROM dw.customer WHERE customer_id = :id')},
	q{INSERT INTO rpt.sale (quarter, sale_id) VALUES (2, nextval('app.customer_customer_id_seq') + 1000)},
	q{DELETE FROM dw.sale WHERE sale_id BETWEEN :id AND :id + 300 OR sale_id IS NULL},
	q{SELECT unless_beaten('DELETE FROM dw.customer c WHERE customer_id BETWEEN :id AND :id + 100
	                            AND NOT EXISTS (SELECT FROM dw.sale s WHERE s.customer_sk = c.customer_sk)')},

	# Readers divide by zero if they see half a refresh, or an orphan.
	q{SELECT 1 / (count(*) = (SELECT count(*) FROM app.sale))::int
	  FROM rpt.sale s JOIN rpt.customer c USING (customer_sk, quarter) WHERE quarter = 2},
	q{SELECT 1 / (count(*) = 0)::int FROM dw.sale s WHERE customer_sk NOT IN (SELECT customer_sk FROM dw.customer)},
	qq{SELECT 1 / (sum(rows) = (SELECT count(*) FROM app.sale))::int
	   FROM starload.export('SELECT * FROM rpt.sale WHERE quarter = 2 AND customer_sk > 0',
	                        '$exports/' || current_database() || :client_id || '.csv', if_exists => 'replace')});

append_to_file("$scripts/$_", "\\set id random(1, 1000)\n\\set count random_exponential(1, 200, 4)\n$scripts[$_];\n")
  for 0 .. $#scripts;

sub start_traffic
{
	my ($level) = @_;
	my %run = (level => $level, database => $level =~ s/\s/_/r, output => q{}, upkeep => q{});

	$node->safe_psql(
		'postgres', qq{
		CREATE DATABASE $run{database} TEMPLATE original STRATEGY file_copy;
		ALTER DATABASE $run{database} SET default_transaction_isolation = '$level'});
	$run{pgbench} = IPC::Run::start(
		[ 'pgbench', '--no-vacuum', '--client=8', '--failures-detailed', "--random-seed=$seed",
		  "--time=$seconds", (map { "--file=$scripts/$_" } 0 .. $#scripts),
		  $node->connstr($run{database}) ],
		'>&', \$run{output});
	return \%run;
}

# One round of upkeep.  Returns the errors of all but the detach and the attach,
# which can lose a deadlock against plain writers too.
sub maintain
{
	my ($database, $table) = @_;
	my ($output, $errors);

	$node->psql(
		$database, qq{
		SET default_transaction_isolation = 'read committed';
		SET deadlock_timeout = '1s';
		VACUUM $table;
		CREATE INDEX CONCURRENTLY upkeep ON $table (customer_sk);
		REINDEX TABLE CONCURRENTLY $table;
		DROP INDEX CONCURRENTLY dw.upkeep}, stdout => \$output, stderr => \$errors);
	$node->psql(
		$database, q{
		SET default_transaction_isolation = 'read committed';
		ALTER TABLE dw.visit DETACH PARTITION dw.visit_1 CONCURRENTLY;
		SELECT 'ALTER TABLE dw.visit DETACH PARTITION dw.visit_1 FINALIZE' FROM pg_inherits WHERE inhdetachpending \gexec
		ALTER TABLE dw.visit ATTACH PARTITION dw.visit_1 FOR VALUES IN (1)},
		stdout => \$output, stderr => \$output, on_error_stop => 0);
	return $errors;
}

my @runs = map { start_traffic($_) } @levels;
my @maintained = qw(dw.customer dw.sale dw.visit_0);
my ($end, $round) = (time + $seconds, 0);

while (time < $end)
{
	my $run = $runs[ $round % @runs ];

	$run->{upkeep} .= maintain($run->{database}, $maintained[ ($round + $round / @runs) % @maintained ]);
	$round++;
}
note "$round rounds of upkeep";

for my $run (@runs)
{
	my ($level, $database) = @{$run}{qw(level database)};

	ok($run->{pgbench}->finish, "$level: no unexpected error") or diag grep { /error/i } split /^/, $run->{output};
	like($run->{output}, qr/actually processed: [1-9]/, "$level: work is done");
	note $run->{output};
	is($node->safe_psql($database, 'SELECT damage()'), q{}, "$level: the warehouse is sound");
	is($run->{upkeep}, q{}, "$level: no vacuum or index build fails");
	is($node->safe_psql($database, 'SELECT indexrelid::regclass FROM pg_index WHERE NOT indisvalid'),
		q{}, "$level: no index is left invalid");
	is( $node->safe_psql(
			$database, q{
			SELECT visit_sk FROM (TABLE dw.visit_0 UNION ALL TABLE dw.visit_1) AS v LEFT JOIN dw.customer c USING (customer_sk)
			GROUP BY 1 HAVING count(*) > 1 OR count(v.customer_sk) > count(c.customer_sk)}),
		q{}, "$level: appends repeat no key and leave no orphan");
	is($node->safe_psql($database, 'SELECT sale_id FROM dw.sale GROUP BY 1 HAVING count(sale_id) > 1'),
		q{}, "$level: no fact is loaded twice, though no index forbids it");
	is( $node->safe_psql(
			$database, q{
			SELECT * FROM (SELECT valid_to, lead(valid_from) OVER (PARTITION BY customer_id ORDER BY valid_from) AS next
			               FROM dw.version
			               UNION ALL
			               SELECT valid_to, lead(valid_from) OVER (PARTITION BY customer_id ORDER BY valid_from)
			               FROM dw.address) AS v WHERE valid_to IS DISTINCT FROM next}),
		q{}, "$level: versions have no gap or overlap");
	is($node->safe_psql($database, 'TABLE settled EXCEPT TABLE rpt.sale'), q{}, "$level: the earlier period is untouched");
}

# These lock writers out: reseed, and a keyed load that no unique index guards.
my $takes_strong_lock = qr/starload[.] (?: reseed | load_fact[(]'dw[.]sale' )/x;

sub kind_of_deadlock
{
	my ($report) = @_;
	my ($statement) = $report =~ /STATEMENT: (.*)/s;

	# In a function, LOCK TABLE would deadlock with the build too.
	return 'a strong lock beside an index build'
	  if $statement =~ $takes_strong_lock && $report =~ /while\ an\ index\ is\ being\ built | (?:INDEX|TABLE)\ CONCURRENTLY/x;
	return 'a detach or an attach' if $report =~ /TACH PARTITION/;
	return 'row locks only' if $report =~ /waits for/ && $report !~ /waits\ for\ \w+\ on\ (?!transaction|tuple|speculative)/x;
	return;
}

my $deadlock = qr/ERROR: \s+ (?: deadlock\ detected | cannot\ lock )/x;
my (%kinds, @unexplained);

for my $report (slurp_file($node->logfile) =~ /($deadlock .*? STATEMENT: .*? \n(?!\t))/gsx)
{
	my $kind = kind_of_deadlock($report);

	$kinds{$kind}++ if $kind;
	push @unexplained, $report if !$kind;
}
note "deadlocks over $_: $kinds{$_}" for sort keys %kinds;
is(join(q{}, @unexplained), q{}, 'no deadlock comes of a lock that plain SQL would not need');

done_testing();
