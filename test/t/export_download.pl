# download sends what export writes; several tables have one snapshot, however
# many they are; and a server's rows give the same files as local ones.
use strict;
use warnings;

use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('download');
$node->init(extra => [ '--encoding=UTF8', '--locale=C' ]);
$node->start;
$node->safe_psql(
	'postgres', q{
	CREATE EXTENSION pg_starload;
	CREATE SCHEMA dw;
	CREATE TYPE dw.mood AS ENUM ('calm', 'so so');
	CREATE TABLE dw.sale AS SELECT n, md5(n::text) FROM generate_series(1, 40000) n;
	CREATE TABLE dw.kinds AS
	SELECT '{"a": [1]}'::jsonb AS doc, interval '-1 day 2 hours' AS span, '{x,NULL}'::varchar(3)[] AS tags,
	       'calm'::dw.mood AS mood, '{"so so"}'::dw.mood[] AS moods, 1.50::numeric(5, 2) AS paid, now() AS at, NULL::json AS no;
	CREATE ROLE reader;
	GRANT USAGE ON SCHEMA dw TO reader;
	GRANT SELECT ON ALL TABLES IN SCHEMA dw TO reader});

sub contents
{
	my ($dir) = @_;

	return { map { $_ => slurp_file("$dir/$_") } grep { !/^[.][.]?$/ } slurp_dir($dir) };
}

sub exported
{
	my ($source, $name, $options) = @_;
	my $dir = PostgreSQL::Test::Utils::tempdir();

	$node->safe_psql('postgres', "SELECT starload.export('$source', '$dir/$name', $options)");
	return contents($dir);
}

# Returns the stream and the messages.
sub stream
{
	my ($sql) = @_;
	my ($out, $err);

	IPC::Run::run([ 'psql', '-Xq', '-d', $node->connstr('postgres'), '-c', 'SET ROLE reader', '-c', $sql ],
		'>', \$out, '2>', \$err);
	return ($out, $err);
}

my $long = 'n' x 200;
for my $case (
	[ 'dw.sale', 'sale.csv', 'max_rows => 9000, jobs => 3' ],
	[ 'TABLE dw.sale ORDER BY 2', 'sale.jsonl.gz', "files => 3, checksum => 'sha256', jobs => 2" ],
	[ 'SELECT 1 WHERE false', "$long.csv", 'header => false' ],
	[ 'dw.sale', 'sale.parquet', 'max_rows => 25000, jobs => 2' ],
	[ 'dw.*', '*.tsv', 'max_bytes => 500000' ])
{
	my ($source, $name, $options) = @$case;
	my ($tar, $err) = stream("CALL starload.download('$source', '$name', $options)");
	my $dir = PostgreSQL::Test::Utils::tempdir();
	my $listing;

	ok($err eq q{} && IPC::Run::run([ 'tar', 'xvf', q{-}, '-C', $dir ], \$tar, \$listing), "$source: a tar stream");
	is_deeply(contents($dir), exported(@$case), "$source: of the files of an export");
	like($listing, qr/\A (?:(?!.*manifest).*\n)+ (?:.*manifest[.]json\n)+ \z/x, "$source: manifests come last");
}

for my $case (
	[ q{CALL starload.download('SELECT 1 / (n - 39000) FROM dw.sale', 'x.csv', 100, jobs => 2)}, qr/division by zero/ ],
	[ q{CALL starload.download('pg_authid', 'x.csv')}, qr/permission denied/ ],
	[ q{CALL starload.download('dw.sale', '../x.csv')}, qr/invalid download name/ ],
	[ q{RESET ROLE; SET temp_file_limit = 100; CALL starload.download('dw.sale', 'x.csv')}, qr/temp_file_limit/ ])
{
	my ($tar, $err) = stream($case->[0]);

	like($err, $case->[1], $case->[0]);
	is($tar, q{}, 'sends nothing');
}
like((stream(q{DO $$ BEGIN CALL starload.download('dw.kinds', 'x.csv'); END $$}))[0], qr/\Ax_0001[.]csv\0/, 'from DO');
is_deeply(contents($node->data_dir . '/base/pgsql_tmp'), {}, 'no temporary file is left');

my $server = $node->connstr('postgres') =~ s/'/''/gr;
for my $name ('*.csv', '*.jsonl')
{
	is_deeply(exported('dw.*', $name, "server => '$server'"), exported('dw.*', $name, 'jobs => 1'), "$name from a server");
}

# Reading the first table makes another session add a row to the second.
my $dir = PostgreSQL::Test::Utils::tempdir();
my $insert = sprintf 'psql -Xq -h %s -p %d -c "INSERT INTO live.b VALUES (2)" postgres', $node->host, $node->port;
is( $node->safe_psql(
		'postgres', qq{
	CREATE SCHEMA live;
	CREATE TABLE live.a AS SELECT 1 AS n;
	CREATE TABLE live.b AS SELECT 1 AS n;
	CREATE FUNCTION meddle() RETURNS bool LANGUAGE plpgsql SECURITY DEFINER
	AS \$\$ BEGIN COPY (SELECT WHERE false) TO PROGRAM '$insert'; RETURN true; END \$\$;
	CREATE POLICY meddle ON live.a USING (meddle());
	ALTER TABLE live.a ENABLE ROW LEVEL SECURITY;
	GRANT pg_read_all_data, pg_write_server_files TO reader;
	SET ROLE reader;
	SELECT sum(rows) FROM starload.export('live.*', '$dir/*.csv');
	SELECT count(*) FROM live.b}),
	"2\n2",
	'tables are read under one snapshot');

# While it runs, a call keeps others out of each of its sets, with one open file.
is( $node->safe_psql(
		'postgres', qq{
	CREATE OR REPLACE FUNCTION meddle() RETURNS bool LANGUAGE plpgsql SECURITY DEFINER AS \$\$
	BEGIN
		EXECUTE format('COPY (SELECT WHERE false) TO PROGRAM %L',
			format('test `ls -l /proc/%s/fd | grep -c [.]starload/.*lock` = 1', pg_backend_pid()));
		PERFORM starload.export('SELECT 1', '$dir/t40.csv');
		RETURN false;
	EXCEPTION WHEN object_in_use THEN
		RETURN true;
	END \$\$;
	SELECT string_agg(format('CREATE TABLE live.t%s ()', n), ';') FROM generate_series(1, 40) n \\gexec
	SET ROLE reader;
	SELECT count(*), sum(rows) FROM starload.export('live.*', '$dir/*.csv', if_exists => 'replace')}),
	'42|3',
	'many sets are locked');

done_testing();
