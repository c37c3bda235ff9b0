# A star goes out with export('dw.*', ...) and comes back equal with import.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('star');
$node->init(extra => [ '--encoding=UTF8', '--locale=C' ]);
$node->start;
$node->safe_psql(
	'postgres', q{
	CREATE EXTENSION pg_starload;
	CREATE SCHEMA dw;
	CREATE TYPE dw.tier AS ENUM ('gold', 'so so');
	CREATE TABLE dw.customer (customer_sk int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, id uuid, name text, code char(4),
	                          tier dw.tier, tiers dw.tier[], tags text[], doc jsonb, photo bytea, stay daterange);
	CREATE TABLE dw.day (day date PRIMARY KEY, is_open bool, opens time, hours interval);
	CREATE TABLE dw.sale (customer_sk int REFERENCES dw.customer, day date REFERENCES dw.day, paid numeric(9, 2),
	                      rate numeric, weight float8, at timestamptz, twice numeric GENERATED ALWAYS AS (paid * 2) STORED)
	PARTITION BY HASH (day);
	CREATE TABLE dw.sale_0 PARTITION OF dw.sale FOR VALUES WITH (MODULUS 2, REMAINDER 0);
	CREATE TABLE dw.sale_1 PARTITION OF dw.sale FOR VALUES WITH (MODULUS 2, REMAINDER 1);
	CREATE TABLE dw.unsold (LIKE dw.day);
	INSERT INTO dw.customer (id, name, code, tier, tiers, tags, doc, photo, stay)
	SELECT md5(n::text)::uuid, name, 'a', 'so so', '{gold,NULL}', ARRAY[name, 'NULL'], to_jsonb(name), sha224(name::bytea),
	       daterange('2009-04-03', date '2009-04-03' + n::int)
	FROM unnest(ARRAY['', NULL, ' Åse ', E'two\nlines', 'a "b", c', 'Total']) WITH ORDINALITY AS names (name, n);
	INSERT INTO dw.day SELECT date '2009-04-01' + n, n % 2 = 0, '09:30', '-1 day -2 hours' FROM generate_series(0, 19) n;
	INSERT INTO dw.sale
	SELECT nullif(n % 7, 0), date '2009-04-01' + n % 20, n / 7.0, 1.0 / n, 0.1::float8 * n,
	       timestamptz '2009-04-03 12:00Z' + n * interval '1001.5 s'
	FROM generate_series(1, 3000) n});

my @tables = qw(customer day sale unsold);
my $server = $node->connstr('postgres') =~ s/'/''/gr;

sub contents
{
	my ($schema) = @_;

	return $node->safe_psql('postgres',
		join ';', map { "SELECT count(*), md5(string_agg(t::text, ' ' ORDER BY t::text)) FROM $schema.$_ AS t" } @tables);
}

my $original = contents('dw');
for my $ending (qw(csv jsonl.gz parquet))
{
	for my $options ('jobs => 2', "server => '$server'")
	{
		my $dir = PostgreSQL::Test::Utils::tempdir();

		$node->safe_psql(
			'postgres', qq{
			SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard; SET TimeZone = 'Asia/Kolkata';
			SELECT starload.export('dw.*', '$dir/*.$ending', max_rows => 1000, $options)});
		$node->safe_psql('postgres',
			join ';', 'DROP SCHEMA IF EXISTS back CASCADE; CREATE SCHEMA back',
			map { "SELECT starload.import('back.$_', '$dir/$_.$ending.manifest.json')" } @tables);
		is(contents('back'), $original, "$ending with " . $options =~ s/ =>.*//r);
	}
}

# Outside ISO, a time has its zone's abbreviation, which may mean another zone or none.
for my $zone (qw(Asia/Shanghai Asia/Jakarta Europe/Dublin America/Havana UTC+3))
{
	my $dir = PostgreSQL::Test::Utils::tempdir();

	is( $node->safe_psql(
			'postgres', qq{
			CREATE TEMP TABLE times AS
			SELECT at, ARRAY[at] AS list FROM generate_series(timestamptz '1850-01-01 12:00Z', '2050-01-01', '100 days') AS at;
			CREATE TEMP TABLE back (LIKE times);
			SET DateStyle = German; SET TimeZone = '$zone';
			SELECT count(*) FROM starload.export('times', '$dir/t.csv') \\gset
			SET DateStyle = ISO; SET TimeZone = UTC;
			SELECT count(*) FROM starload.import('back', '$dir/t.csv.manifest.json') \\gset
			SELECT count(*), timestamptz '2009-01-01 12:00 CST' FROM (TABLE times EXCEPT TABLE back) AS lost}),
		'0|2009-01-01 18:00:00+00',
		"times in $zone");
}

done_testing();
