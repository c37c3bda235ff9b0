# Runs the same calls on plain tables and on tables that another extension has taken over, and compares the two.
package EngineTest;

use strict;
use warnings;

use Exporter qw(import);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT_OK = qw(skip_unless_installed start_engine compare_with_plain);

sub skip_unless_installed
{
	my ($extension) = @_;
	my ($share) = run_command([ 'pg_config', '--sharedir' ]);

	plan skip_all => "$extension is not installed" if !-e "$share/extension/$extension.control";
	plan skip_all => "$extension is not built for the sanitizers" if $ENV{STARLOAD_SANITIZE};
	return;
}

sub start_engine
{
	my ($name, $settings) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name);

	$node->init(extra => [ '--encoding=UTF8', '--no-locale' ]);
	$node->append_conf('postgresql.conf', "autovacuum = off\nlog_statement = none\n$settings");
	$node->start;
	return $node;
}

# customer and visit have primary keys.  shop and sale have none, and a part of their business keys can be null.
my $TABLES = q{
	CREATE TABLE customer (customer_sk bigserial PRIMARY KEY, code text NOT NULL, name text, city text,
	                       valid_from date NOT NULL, valid_to date NOT NULL);
	CREATE TABLE shop (shop_sk bigserial, shop int NOT NULL, wing varchar(5), size int, valid_from date, valid_to date);
	CREATE TABLE till (till int PRIMARY KEY);
	INSERT INTO till VALUES (1), (2);
	CREATE TABLE sale (sale_sk bigserial, quarter int NOT NULL, ticket int NOT NULL, line int, customer_sk bigint,
	                   paid float8, tags text[], note json, till int DEFAULT 1 REFERENCES till);
	CREATE TABLE visit (visit_sk bigserial, quarter int NOT NULL, ticket int, minutes int, PRIMARY KEY (quarter, ticket));
	CREATE TABLE trip (ticket int PRIMARY KEY, customer_sk bigint, day date);
	CREATE TABLE refund (quarter int, ticket int);
	CREATE TABLE card (card_sk bigserial, customer_sk bigint);
	CREATE TABLE staged AS
	SELECT n AS ticket, nullif(n % 3, 0) AS line, 'c' || n % 1500 AS code, n / 7::float8 AS paid,
	       ARRAY[n::text, NULL, 'a "b", c'] AS tags, json_build_object('n', n) AS note
	FROM generate_series(1, 3000) AS n};

my $LOOKUPS = '{"customer_sk": {"dimension": "customer", "match": {"code": "code"}}}';

sub customers
{
	my ($count, $name, $city, $more) = @_;

	return "SELECT * FROM starload.load_dimension('customer', \$\$SELECT 'c' || n AS code, $name AS name, $city AS city
	        FROM generate_series(0, $count - 1) AS n\$\$, key => 'code', overwrite => 'name', $more)";
}

sub shops
{
	my ($size, $day) = @_;

	return "SELECT * FROM starload.load_dimension('shop', \$\$SELECT n / 2 AS shop, CASE n % 2 WHEN 0 THEN 'east' END AS wing,
	        $size AS size FROM generate_series(1, 40) AS n\$\$, key => 'shop, wing', track => 'size', as_of => '$day')";
}

sub sales
{
	my ($paid, $where, $more) = @_;

	return "SELECT * FROM starload.load_fact('sale', 'SELECT 1 AS quarter, 1 AS till, ticket, line, code, $paid AS paid, tags, note
	        FROM staged WHERE $where', lookups => '$LOOKUPS', event_time => 'current' $more)";
}

sub star
{
	my ($city, $day, $first, $dry_run) = @_;

	return qq{SELECT table_name, inserted, updated, versioned, existing, rekeyed FROM starload.load_star('trip, customer',
		\$\$SELECT n AS ticket, 's' || n % 3 AS code, 'n' AS name, '$city' AS city, date '2020-06-01' + n AS day
		FROM generate_series($first, $first + 19) AS n\$\$,
		'{"customer": {"key": "code"}, "trip": {"lookups": $LOOKUPS}}', '$day', dry_run => $dry_run)};
}

sub refresh
{
	my ($period, $where, $value, $key) = @_;
	my ($sale_key, $visit_key) = $key ? (', "key": "ticket, line"', ', "key": "ticket"') : (q{}, q{});

	return qq{SELECT table_name, deleted, inserted, updated, unchanged FROM starload.refresh_period('{
		"sale": {"source": "SELECT 2 AS till, ticket, line, $value AS paid FROM staged WHERE $where" $sale_key},
		"visit": {"source": "SELECT ticket, $value AS minutes FROM staged WHERE $where" $visit_key}}', 'quarter', $period)};
}

sub copy
{
	my ($tables, $schema, $more) = @_;

	return "SELECT source_table, rows FROM starload.copy_tables('$tables', '$schema' $more) ORDER BY 1;
	        SELECT count(*), sum(ticket) FROM $schema.sale";
}

sub steps
{
	my ($node, $database) = @_;
	my $exports = PostgreSQL::Test::Utils::tempdir();
	my $keyed = q{, key => 'ticket, line'};
	my $reload = q{DELETE FROM copied.sale WHERE ticket = 5;
		SELECT rows FROM starload.copy_tables('copied.sale', 'public', follow => 'none', if_exists => 'reload',
			triggers => 'fire')};
	my $clear_visit = q{DO $$BEGIN PERFORM starload.clear_period('visit', 'quarter', 2);
		EXCEPTION WHEN foreign_key_violation THEN END$$; TABLE refund};
	my $server = $node->host . q{', port '} . $node->port;

	return (
		[ 'a first load' => customers(1500, q{'n'}, q{'Oslo'}, q{track => 'city', as_of => '2020-01-01'}) ],
		[ 'a rerun' => customers(1500, q{'n'}, q{'Oslo'}, q{track => 'city', as_of => '2020-01-02'}) ],
		[ 'history' => customers(1510, q{'n' || n % 2}, q{'Oslo' || n % 3}, q{track => 'city', as_of => '2020-02-01'}) ],
		[ 'a few members' => customers(3, q{'few'}, q{'Rome'}, q{track => 'city', as_of => '2020-03-01'}) ],
		[
			'absent members' =>
			  customers(1500, q{'n'}, q{'Rome'}, q{track => 'city', as_of => '2020-04-01', on_absent => 'close'})
		],
		[
			'dates with the day first' => q{SET DateStyle = 'SQL, DMY';}
			  . customers(9, q{'n'}, q{'Bern'}, q{track => 'city', as_of => '2020-05-03'})
			  . '; RESET DateStyle'
		],
		[ 'keys with nulls' => shops('1', '2020-01-01') ],
		[ 'history without a primary key' => shops('n % 3', '2020-02-01') ],
		[ 'a second change' => shops('n % 4', '2020-03-01') ],
		[ 'facts with lookups' => sales('paid', 'ticket <= 2000', q{}) ],
		[ 'keyed facts' => sales('paid', 'true', $keyed) ],
		[ 'overwritten facts' => sales('paid + ticket % 2', 'true', "$keyed, overwrite => 'paid'") ],
		[ 'a few overwritten facts' => sales('0', 'ticket < 7', "$keyed, overwrite => 'paid'") ],
		[
			'floats that print rounded' => 'SET extra_float_digits = 0;'
			  . sales('paid / 3', 'ticket < 70', "$keyed, overwrite => 'paid'")
			  . '; RESET extra_float_digits'
		],
		[ 'a dry run' => sales('1', 'true', "$keyed, overwrite => 'paid', dry_run => true") ],
		[ 'a star' => star('Oslo', '2020-06-01', 1, 'false') ],
		[ 'a dry star' => star('Rome', '2020-06-10', 21, 'true') ],
		[ 'a star with a late change' => star('Rome', '2020-06-10', 21, 'false') . '; SELECT * FROM trip ORDER BY ticket' ],
		[ 'a star again' => star('Rome', '2020-06-10', 21, 'false') ],
		[
			'a source' => q{CREATE TABLE tickets (ticket_sk serial, ticket int);
			SELECT staged, inserted FROM starload.load_dimension('tickets', 'sale', key => 'ticket')}
		],
		[
			'export' => "SELECT sum(rows), sum(bytes) FROM starload.export('sale', '$exports/sale.csv', files => 2, header => false);
			SELECT rows, digest FROM starload.export('SELECT * FROM customer ORDER BY 1', '$exports/customer.csv')"
		],
		[
			'a foreign key' => q{ALTER TABLE card ADD FOREIGN KEY (customer_sk) REFERENCES customer;
			SELECT inserted FROM starload.load_fact('card', 'SELECT generate_series(1, 2000) AS customer_sk')}
		],
		[
			'an orphan' => q{DO $$BEGIN
				PERFORM starload.load_fact('card', 'SELECT generate_series(4000, 6000) AS customer_sk');
			EXCEPTION WHEN foreign_key_violation THEN END$$;
			SELECT count(*) FROM card}
		],
		[ 'ddl' => q{SELECT count(*) FROM starload.ddl('sale') WHERE statement LIKE 'CREATE TABLE%'} ],
		[ 'load_order' => q{SELECT table_name FROM starload.load_order('sale, customer')} ],
		[ 'a copy' => copy('sale, customer', 'copied', q{}) ],
		[
			'a copy from a server' => "CREATE EXTENSION postgres_fdw;
			CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '$server', dbname '$database');
			CREATE USER MAPPING FOR CURRENT_USER SERVER self;" . copy('sale, customer', 'fetched', q{, server => 'self'})
		],
		[ 'a filter' => copy('sale', 'filtered', q{, filter => 'ticket < 10', follow => 'none'}) ],
		[ 'a subset' => copy('sale', 'few', q{, filter => 'ticket < 10'}) ],
		[ 'a subset from a server' => copy('sale', 'fewer', q{, filter => 'ticket < 5', server => 'self'}) ],
		[ 'a reload' => $reload ],
		[ 'a snapshot' => q{SELECT inserted FROM starload.snapshot('customer', 'history', 1)} ],
		[ 'reserve_keys' => q{SELECT * FROM starload.reserve_keys('sale', 10)} ],
		[ 'a dry reseed' => q{SELECT old_next, new_next FROM starload.reseed('sale', dry_run => true)} ],
		[ 'reseed' => q{SELECT old_next, new_next FROM starload.reseed('sale')} ],
		[ 'a period with sequences' => refresh(2, 'ticket <= 100', '1', 0) ],
		[
			'no sequences' => join q{},
			map { "ALTER TABLE IF EXISTS $_.sale DROP sale_sk; ALTER TABLE IF EXISTS $_.visit DROP visit_sk;" } qw(stored copied public)
		],
		[ 'a reload without sequences' => $reload ],
		[ 'a period' => refresh(2, 'ticket <= 100', '1', 0) ],
		[ 'a period again' => refresh(2, 'ticket <= 90', '2', 0) ],
		[ 'a keyed period' => refresh(2, 'ticket BETWEEN 10 AND 120', 'ticket % 3', 1) ],
		[
			'a referenced period' => q{ALTER TABLE refund ADD CONSTRAINT visit FOREIGN KEY (quarter, ticket) REFERENCES visit;
			INSERT INTO refund VALUES (2, 20);} . $clear_visit
		],
		[
			'a cascade' => q{ALTER TABLE refund DROP CONSTRAINT visit;
			ALTER TABLE refund ADD FOREIGN KEY (quarter, ticket) REFERENCES visit ON DELETE CASCADE;} . $clear_visit
		],
		[
			'a reload under a cascade' => q{CREATE TABLE copied.visit AS TABLE visit;
			SELECT rows FROM starload.copy_tables('copied.visit', 'public', if_exists => 'reload')}
		],
		[ 'no references' => 'DROP TABLE refund' ],
		[ 'clear_period' => q{SELECT table_name, deleted FROM starload.clear_period('sale, visit', 'quarter', 2)} ],
		[
			'an empty source' =>
			  q{SELECT inserted FROM starload.refresh_period('{"visit": "SELECT ticket FROM staged LIMIT 0"}', 'quarter', 2)}
		]);
}

my $CONTENTS = join q{;},
  map { "SELECT count(*), md5(string_agg(t::text, '' ORDER BY t::text)) FROM (SELECT * FROM $_ OFFSET 0) AS t" }
  qw(customer shop sale visit);

# The database "engine" must exist.  take_over is SQL that hands tables to the extension, and before_step is
# run there ahead of each step.  refused has, for each step that must fail, a pattern for its error.
# local_only leaves out the steps that read through a foreign server.
sub compare_with_plain
{
	my ($node, %options) = @_;

	$node->safe_psql('postgres', 'CREATE DATABASE plain');
	$node->safe_psql($_, "CREATE EXTENSION IF NOT EXISTS pg_starload; $TABLES") for qw(plain engine);
	$node->safe_psql('engine', $options{take_over});
	$options{refused}{$_} = qr/cannot follow foreign keys through rows of public[.]/ for 'a subset', 'a subset from a server';
	$options{refused}{'a reload under a cascade'} = qr/cannot delete rows from public[.]visit/;

	my @plain = steps($node, 'plain');
	for my $step (steps($node, 'engine'))
	{
		my ($name, $sql) = @$step;
		my $plain_sql = (shift @plain)->[1];

		next if $name =~ /server/ && $options{local_only};

		my (undef, $got, $error) =
		  $node->psql('engine', "SET client_min_messages = error; $options{before_step}; $sql; $CONTENTS");

		if ($options{refused}{$name})
		{
			like($error, $options{refused}{$name}, "$name is refused");
			next;
		}
		is($got . $error, $node->safe_psql('plain', "$plain_sql; $CONTENTS"), "$name: as on plain tables");
	}
	return;
}

1;
