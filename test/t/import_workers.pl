# Reading files when workers are missing or die, when the caller fails, and under another session's settings.
use strict;
use warnings FATAL => 'all';

use ImportTest qw(start_server save outcome);
use PostgreSQL::Test::Utils;
use Test::More;

my ($node, $folder) = start_server();
my $readers = q{FROM pg_stat_activity WHERE backend_type = 'starload reader'};

# More rows than a queue holds, so that the worker is alive when the first row is checked.
my $many = save('many.csv', "n\n" . "1\n" x 300_000);
my $few = save('few.csv', "n\n1\n2\n");

# Run the statement for the first row that is converted.
sub during_import
{
	my ($statement, $path) = @_;

	return outcome(
		qq{BEGIN; CREATE SEQUENCE calls;
		   CREATE FUNCTION act() RETURNS bool LANGUAGE plpgsql AS
			 \$\$ BEGIN IF nextval('calls') = 1 THEN $statement; END IF; RETURN true; END \$\$;
		   CREATE DOMAIN acting AS int CHECK (act()); CREATE TABLE t (n acting);
		   SELECT rows FROM starload.import('t', '$path', jobs => 2)});
}
like(during_import("PERFORM pg_terminate_backend(pid) $readers", $many), qr/a worker that reads files has exited/,
	"a worker's death is an error");
like(during_import("PERFORM pg_cancel_backend(pid) $readers", $many), qr/canceling statement/, 'and so is its cancel');
like(during_import('PERFORM pg_cancel_backend(pg_backend_pid())', $many), qr/canceling statement/, "the caller's cancel");
ok($node->poll_query_until('postgres', "SELECT count(*) = 0 $readers"), 'leaves no worker');

is( outcome(
		"BEGIN; CREATE TYPE mood AS ENUM ('1', '2'); CREATE TABLE t (n mood); LOCK pg_type, pg_class;
		 SELECT rows FROM starload.import('t', '$few', jobs => 3); SELECT max(n) FROM t"),
	"2\n2", "workers need not see the caller's types, and do not wait for its locks");

# The second value has the column's length in bytes only.
my $codes = save('codes.csv', "code\nab\n\xC3\xA9\nc\nde \n");
is(outcome("SELECT string_agg(octet_length(code)::text, '') FROM starload.read_file('$codes') AS t(code char(2))"),
	'2322', 'char(n) is padded by characters');

# Workers form the tuples of rows that they can parse.  Every ninth row here is left to the caller.
$node->safe_psql(
	'postgres', qq{
	CREATE TABLE sent (a bool, b int8, c char(3), d int2, e varchar(4), f numeric(6, 2), g text, h date, i timestamptz, j int);
	INSERT INTO sent
	SELECT n % 2 = 0, nullif(n % 5, 0), (ARRAY['', 'a', 'abc', U&'\\00E9', U&'\\00E9\\00E9\\00E9'])[n % 6], n,
	       (ARRAY['', ' a', 'abcd', U&'\\00E9\\00E9\\00E9'])[n % 5], n / 7.0, repeat('x', CASE n WHEN 7 THEN 9000 ELSE n % 140 END),
	       CASE WHEN n % 9 = 0 THEN 'infinity' ELSE date '2024-01-01' + n END, to_timestamp(n), nullif(n % 3, 0)
	FROM generate_series(1, 1500) AS n;
	COPY sent TO '$folder/sent.csv' (FORMAT csv, HEADER);
	SELECT starload.export('sent', '$folder/sent.parquet');
	CREATE TABLE same (LIKE sent);
	CREATE TABLE numbered (id serial, LIKE sent, twice int GENERATED ALWAYS AS (d * 2) STORED, CHECK (d > 0));
	CREATE TABLE split (LIKE sent) PARTITION BY LIST (a);
	CREATE TABLE split_true PARTITION OF split FOR VALUES IN (true);
	CREATE TABLE split_false (gone int, LIKE sent); ALTER TABLE split_false DROP gone;
	ALTER TABLE split ATTACH PARTITION split_false DEFAULT;
	CREATE TABLE widths (LIKE sent); ALTER TABLE widths ALTER b TYPE int2, ALTER d TYPE int8;});
for my $case ([ 'same', 'sent.csv' ], [ 'numbered', 'sent.csv' ], [ 'split', 'sent.csv' ], [ 'widths', 'sent_0001.parquet' ])
{
	my ($table, $file) = @$case;
	my $columns = 'a, b::int8, c, d::int2, e, f, g, h, i, j';
	my (undef, undef, $log) = $node->psql('postgres',
		"SET client_min_messages = debug1; SELECT starload.import('$table', '$folder/$file', jobs => 2)");

	like($log, qr/workers, which form the tuples/, "workers form the tuples of $table");
	is( outcome(
			"SELECT count(*) FROM (SELECT $columns FROM $table) AS t JOIN sent USING (d)
			 WHERE t *= sent AND pg_column_size(t) = pg_column_size(sent)"),
		1500, 'which have the bytes that were sent');
}
like(
	outcome("CREATE TABLE narrow (e varchar(3)); SELECT starload.import('narrow', '$folder/sent.csv', jobs => 2)"),
	qr/too long for type character varying\(3\).*line 4 of/s, 'a string that is too long is left to the caller');
like(
	outcome(
		"SELECT FROM starload.export('VALUES (1), (32768)', '$folder/big.parquet'); CREATE TABLE small (column1 int2);
		 SELECT starload.import('small', '$folder/big_0001.parquet', jobs => 2)"),
	qr/smallint out of range.*row 2 of/s, 'and so is an integer that is too large');
like(
	outcome("CREATE TABLE strict (j int NOT NULL); SELECT starload.import('strict', '$folder/sent.csv', jobs => 2)"),
	qr/violates not-null.*line 4 of/s, 'constraints hold for formed tuples');

# The file keeps its size, and as a rule its second.
like(
	outcome(
		qq{BEGIN; CREATE FUNCTION rewrite() RETURNS bool LANGUAGE plpgsql AS
			 \$\$ BEGIN PERFORM pg_sleep(0.02); COPY (VALUES ('n'), ('3'), ('4')) TO '$folder/fresh.csv'; RETURN true; END \$\$;
		   CREATE DOMAIN rewriting AS int CHECK (rewrite()); SELECT rewrite();
		   SELECT * FROM starload.read_file('$folder/fresh.csv') AS t(n rewriting)}),
	qr/"fresh.csv" changed while it was read/, 'a rewrite in place is noticed');

$node->safe_psql(
	'postgres', q{
	CREATE FUNCTION seen() RETURNS text LANGUAGE sql AS
	  $$ SELECT concat_ws(' ', ('01/02/2024'::text)::date, ('2024-07-01 12:00 IST'::text)::timestamptz, ('-1 2:00'::text)::interval) $$;
	CREATE DOMAIN clock AS timestamp;
	CREATE TABLE styled (day date, at timestamptz, wall timestamp, local timestamptz, span interval,
	  noon timestamp, seen text DEFAULT seen())});
for my $style ('SQL, DMY', 'German, MDY', 'SQL, YMD', 'Postgres, DMY')
{
	my $path = "$folder/" . $style =~ s/\W//gr . '.csv';

	$node->safe_psql(
		'postgres', qq{
		SET DateStyle = '$style'; SET timezone = 'Asia/Kolkata'; SET IntervalStyle = sql_standard;
		SELECT starload.export(\$\$SELECT date '2024-03-04' AS day, at, at AS wall, timestamp '2024-07-01 12:00' AS local,
		  interval '-1 day -2 hours' AS span, clock '2024-07-01 12:00' AS noon
		  FROM CAST('2024-07-01 12:00Z' AS timestamptz) AS at, generate_series(1, 600)\$\$, '$path')});
	is( outcome(
			"SET timezone = 'Asia/Jerusalem'; SELECT FROM starload.import('styled', '$path.manifest.json', 'reload');
			 SELECT DISTINCT day, at, wall, local, span, noon::time, seen = seen() FROM styled"),
		'2024-03-04|2024-07-01 15:00:00+03|2024-07-01 15:00:00|2024-07-01 12:00:00+03|-1 days -02:00:00|12:00:00|t',
		"$style is read, and no default sees it");
}

$node->append_conf('postgresql.conf', 'max_worker_processes = 0');
$node->restart;
is(outcome("SELECT rows FROM starload.import('alone', '$few', jobs => 4)"), 2, 'without a free slot, the caller reads');

done_testing();
