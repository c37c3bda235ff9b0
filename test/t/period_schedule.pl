# The manual's ways to run a refresh: from a procedure and from pg_cron.
use strict;
use warnings;

use FindBin;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my ($share) = run_command([ 'pg_config', '--sharedir' ]);
my $has_cron = -e "$share/extension/pg_cron.control";

sub start_node
{
	my ($name, $settings) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name);

	$node->init;
	$node->append_conf('postgresql.conf',
		"shared_preload_libraries = pg_cron\ncron.host = '${\ $node->host}'\n$settings")
	  if $has_cron;
	$node->start;
	$node->safe_psql(
		'postgres', q{
		CREATE EXTENSION pg_starload;
		CREATE TABLE source AS SELECT generate_series(1, 3) AS id;
		CREATE TABLE target (sk serial PRIMARY KEY, quarter int, id int);
	});
	return $node;
}

sub schedule
{
	my ($node) = @_;
	my ($star) = slurp_file("$FindBin::RealBin/../../docs/scheduling.md") =~ /^(CREATE TABLE star_log.*?'warehouse'\);)/ms;
	my $folder = PostgreSQL::Test::Utils::tempdir();

	$node->safe_psql(
		'postgres', q{
		CREATE SCHEMA dw;
		CREATE TABLE dw.item (item_sk serial PRIMARY KEY, item_id text UNIQUE);
		CREATE TABLE dw.sales (item_sk int REFERENCES dw.item, sold_at date UNIQUE);
		CREATE EXTENSION pg_cron;
		SELECT cron.schedule('good', '* * * * *', $$SELECT * FROM starload.snapshot('public.source', 'history')$$);
		SELECT cron.schedule('bad', '* * * * *', $$SELECT * FROM starload.snapshot('public.missing', 'history')$$);
	});

	# The manual's job, each minute, on one directory.
	append_to_file("$folder/item.csv", "item_id\nA\n");
	append_to_file("$folder/sales.csv", "item_id,sold_at\nA,2009-03-26\n");
	$node->safe_psql('postgres',
		$star =~ s/^```.*//gmr =~ s/30 2/* */r =~ s/warehouse/postgres/r =~ s{"/in/"YYYY-MM-DD}{"$folder"}r);
	return;
}

sub check_jobs
{
	my ($node) = @_;
	my $name = $node->name;
	my $runs = q{FROM cron.job_run_details JOIN cron.job USING (jobid)
	             WHERE status IN ('succeeded', 'failed') AND end_time IS NOT NULL};

	$node->poll_query_until('postgres', "SELECT count(DISTINCT jobid) = 3 $runs");
	is( $node->safe_psql(
			'postgres',
			"SELECT DISTINCT jobname, status, return_message ~ 'does not exist' $runs ORDER BY 1"),
		"bad|failed|t\ngood|succeeded|f\nstar|succeeded|f",
		"$name: pg_cron records each outcome");
	is($node->safe_psql('postgres', 'SELECT count(DISTINCT id) FROM history.source'),
		3, "$name: the snapshot is taken");
	is($node->safe_psql('postgres', 'SELECT table_name, sum(inserted) FROM star_log GROUP BY 1 ORDER BY 1'),
		"dw.item|1\ndw.sales|1", "$name: the star is loaded and logged");
	return;
}

# pg_cron fires once a minute, so both of its modes wait for the same one.
my @nodes = (start_node('libpq', ''));
if ($has_cron)
{
	push @nodes, start_node('workers', 'cron.use_background_workers = on');
	schedule($_) for @nodes;
}

is( $nodes[0]->safe_psql(
		'postgres', q{
		CREATE TABLE run_log (entry text);
		CREATE PROCEDURE nightly() LANGUAGE plpgsql AS $$
		DECLARE
		    source text;
		BEGIN
		    FOREACH source IN ARRAY '{source, SELECT 1 / (id - 2) AS id FROM source, source}'::text[] LOOP
		        BEGIN
		            INSERT INTO run_log SELECT format('%s %s', deleted, next_key)
		            FROM starload.refresh_period(jsonb_build_object('target', source), 'quarter', 1);
		            PERFORM starload.snapshot('source', 'rehearsal', dry_run => true);
		        EXCEPTION WHEN division_by_zero THEN
		            INSERT INTO run_log VALUES ('failed');
		        END;
		        COMMIT;
		    END LOOP;
		    PERFORM starload.clear_period('target', 'quarter', 1);
		    ROLLBACK;
		    INSERT INTO run_log SELECT count(*) || ' ' || nextval('target_sk_seq') FROM target;
		END $$;
		CALL nightly();
		TABLE run_log;
	}),
	"0 4\nfailed\n3 4\n3 4",
	'a procedure with an EXCEPTION block, COMMIT and ROLLBACK');

my $manual = slurp_file("$FindBin::RealBin/../../docs/scheduling.md");
my ($create_log) = $manual =~ /^(CREATE TABLE snapshot_log.*?;)/ms;
my ($nightly) = $manual =~ /^(CREATE PROCEDURE nightly.*?^\$\$;)/ms;
$nodes[0]->safe_psql(
	'postgres', qq{
	DROP PROCEDURE nightly;
	CREATE SCHEMA app; CREATE TABLE app.clash (snapshot_sk int);
	CREATE SCHEMA crm; CREATE TABLE crm.account AS TABLE source;
	$create_log $nightly});
my ($status, undef, $error) = $nodes[0]->psql('postgres', 'CALL nightly()');
isnt($status, 0, "the manual's nightly() fails when a snapshot has");
like($error, qr/snapshots failed: app: app.clash has a column/, 'and says which');
is($nodes[0]->safe_psql('postgres', 'SELECT table_name, inserted FROM snapshot_log'),
	'crm_history.account|3', 'the other snapshot is kept');
$nodes[0]->safe_psql('postgres', 'ALTER TABLE app.clash RENAME snapshot_sk TO id');
is(scalar $nodes[0]->psql('postgres', 'CALL nightly()'), 0, 'it succeeds when all do');

my $notices = ($nodes[0]->psql(
		'postgres', q{
		INSERT INTO target (quarter) SELECT 1 FROM generate_series(1, 1100);
		CREATE FUNCTION pause() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.01); RETURN NULL; END';
		CREATE TRIGGER pause BEFORE DELETE ON target EXECUTE FUNCTION pause();
		SET starload.progress_interval = 1;
		SELECT starload.clear_period('target', 'quarter', 1);
	}))[2];
like($notices, qr/public.target: deleting, 1103 rows/, 'a slow delete reports its rows');

SKIP:
{
	skip 'pg_cron is not installed for this server', 6 if !$has_cron;
	check_jobs($_) for @nodes;
}

done_testing();
