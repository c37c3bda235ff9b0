# Files as the source of import and of the loads: targets, rejects, workers, manifests and rights.
use strict;
use warnings FATAL => 'all';

use ImportTest qw(start_server save outcome);
use PostgreSQL::Test::Utils;
use Test::More;

my ($node, $folder) = start_server();
my $both = "'$folder/c_?.csv'";

save('c_1.csv', "Customer ID,City,twice\n1,Oslo,0\n2,Rome,0\n");
save('c_2.csv', "twice;city;customer_id\n0;Bern;2\n");
$node->safe_psql(
	'postgres', q{
	CREATE TABLE c (customer_id serial, city text, twice int GENERATED ALWAYS AS (customer_id * 2) STORED);
	CREATE TABLE dim (sk serial PRIMARY KEY, customer_id int UNIQUE, city text, origin text, line int);
	CREATE TABLE monthly (month int, customer_id int, city text);
	CREATE TABLE bad (reason text, source_row jsonb)});

is(outcome("SELECT * FROM starload.import('c', $both, dry_run => true); SELECT count(*) FROM c"),
	"1|c_1.csv|2|0|41\n2|c_2.csv|1|0|32\n0", 'a dry run counts');
is(outcome("SELECT sum(rows) FROM starload.import('c', $both); TABLE c; SELECT nextval('c_customer_id_seq')"),
	"3\n1|Oslo|2\n2|Rome|4\n2|Bern|4\n3", 'each file is matched by name, and the sequence follows');
like(outcome("SELECT starload.import('c', $both)"), qr/has rows already/, 'rows are an error');
is(outcome("SELECT sum(rows) FROM starload.import('c', $both, '$_->[0]'); SELECT count(*) FROM c"), "3\n$_->[1]", $_->[0])
  for [ 'append', 6 ], [ 'reload', 3 ];
is( outcome(
		"SELECT sum(rows) FROM starload.import('made', $both, dry_run => true); SELECT to_regclass('made') IS NULL;
		 SELECT sum(rows) FROM starload.import('made', $both); SELECT max(\"Customer ID\" || \"City\") FROM made"),
	"3\nt\n3\n2Rome", 'a missing table is created with text columns');
like(outcome("SELECT starload.import('c', '$folder/none*.csv', 'append')"), qr/no file matches/, 'no match');
save('d_1.csv', "customer_id\n1\n");
save('d_2.csv', "customer_id,city\n2,Rome\n");
like(outcome("SELECT starload.import('c', '$folder/d_*', 'append')"), qr/"d_2.csv" has a column "city", unlike/,
	'a column of a later file is not lost');
like(outcome("SELECT starload.import('monthly', $both)"), qr/Left null: month. Unused: twice/, 'columns are accounted for');

is( outcome(
		qq{SELECT inserted FROM starload.load_dimension('dim', $both, order_by => '_file, _line',
			 columns => '{"origin": "_file", "line": null}');
		   SELECT * FROM dim ORDER BY 1}),
	"2\n1|1|Oslo|c_1.csv|\n2|2|Bern|c_2.csv|", 'a load orders by _file and _line');
is( outcome(
		qq{SELECT count(*) FROM starload.refresh_period('{"monthly": "$folder/c_1.csv"}', 'month', 202401); TABLE monthly}),
	"1\n202401|1|Oslo\n202401|2|Rome", 'a refresh reads files');

# The third row is in line 3 of the second file.
save('late_1.csv', "code,paid\nA,1\nB,2\n");
save('late_2.csv', "Title\ncode,paid\nZ,3\n");
$node->safe_psql(
	'postgres', q{
	CREATE TABLE coded (coded_sk serial PRIMARY KEY, code text UNIQUE);
	INSERT INTO coded (code) VALUES ('A'), ('B');
	CREATE TABLE looked_up (coded_sk int NOT NULL REFERENCES coded, paid int);
	CREATE TABLE checked (code text, paid int CHECK (paid < 3));
	CREATE TABLE one_code (one_code_sk serial PRIMARY KEY, k int UNIQUE, code text)});
for my $case (
	[ "load_fact('looked_up', %s)", 'the first is' ],
	[ "load_fact('checked', %s)", 'This is' ],
	[ q{load_dimension('one_code', %s, on_null_key => 'error', columns => '{"k": "paid"}', parse => '{"null": ["3"]}')}, 'ERROR: ' ])
{
	my ($call, $words) = @$case;

	like(outcome('SELECT starload.' . sprintf $call, "'$folder/late_*.csv'"),
		qr/$words line 3 of file "late_2.csv"/, "$call gives the file and line");
}

# Several chunks, with line breaks and stray quotes, and two bad rows far down.
my $rows = join '', map { $_ % 3 ? qq($_,"a\n""$_"",\r\n",2024-07-01 12:00\n) : qq($_,5" x,1 July 2024 12:00\n) } 1 .. 30_000;
my $large = save('large.csv', "n,note,at\n${rows}x,y,\n7\n");
$node->safe_psql(
	'postgres', q{
	CREATE DOMAIN counted AS int CHECK (VALUE > 0);
	CREATE TABLE plain (place serial, n int, note text, at timestamptz);
	CREATE TABLE busy (place serial, n counted, note text, at timestamptz);
	CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
	CREATE TRIGGER keep BEFORE INSERT ON busy FOR EACH ROW EXECUTE FUNCTION keep();
	CREATE TABLE narrow (n int CHECK (n <> 30000), note text)});
for my $run ([ 'plain', 1 ], [ 'plain', 4 ], [ 'busy', 2 ])
{
	my ($table, $jobs) = @$run;

	is( outcome(
			qq{TRUNCATE bad, $table RESTART IDENTITY; SET timezone = 'Asia/Tokyo';
			   SELECT rows, rejected FROM starload.import('$table', '$large', rejects => 'bad', max_rejects => 2, jobs => $jobs);
			   SELECT count(*) FROM $table WHERE place = n AND at = '2024-07-01 03:00Z'
			   AND note = CASE WHEN n % 3 = 0 THEN '5" x' ELSE E'a\\n"' || n || E'",\\r\\n' END;
			   SELECT reason, source_row->>'n' FROM bad}),
		qq(30000|2\n30000\nn: invalid input syntax for type integer: "x"|x\n)
		  . 'line 70003 of file "large.csv": too few fields, 1 instead of 3: 7|7',
		"$table with $jobs jobs keeps the order, and rejects");
}
like(outcome("SELECT starload.import('narrow', '$large', rejects => 'bad', max_rejects => 2, jobs => 3)"),
	qr/violates check.*This is line 70001 of file "large.csv"/s, "a constraint's error has the line");
save('open.csv', qq(n,note,at\n${rows}1,"y\n));
like(outcome("SET client_min_messages = debug1; SELECT starload.import('plain', '$folder/open.csv', 'append', jobs => 3)"),
	qr/with 2 workers.*line 70002 of file "open.csv" has a quote that is not closed/s, "a worker's error arrives");
like(outcome("SET starload.progress_interval = 1;
		SELECT starload.import('plain', '$large', 'append', rejects => 'bad', max_rejects => 2)"),
	qr/importing, \d+ rows, \d+ rows.s, \d+ bytes, \d+%/, 'progress has bytes and percent');

$node->safe_psql('postgres', "SELECT starload.export('SELECT 17 AS n', '$folder/set.csv')");
my $manifest = slurp_file("$folder/set.csv.manifest.json");
my $import_set = "SELECT starload.import('from_set', '$folder/set.csv.manifest.json')";
for my $case (
	[ "n\n18\n", $manifest, qr/does not have its manifest's checksum/ ],
	[ "n\n1", $manifest, qr/has 3 bytes, but its manifest says 5/ ],
	[ "n\n17\n", $manifest =~ s/"rows": 1/"rows": 2/gr, qr/fewer rows than its manifest's 2/ ],
	[ "n\n17\n", $manifest =~ s{set_0001}{../set_0001}r, qr/no valid "name"/ ],
	[ "n\n17\n", $manifest =~ s/integer/int); SELECT (1/r, qr/syntax error/ ])
{
	save('set_0001.csv', $case->[0]);
	save('set.csv.manifest.json', $case->[1]);
	like(outcome($import_set), $case->[2], "manifest: $case->[2]");
}

like(outcome("SELECT starload.import('typo', '${\ save('set.csv.manifest.json', $manifest =~ s/integer/intger/r)}')"),
	qr/type "intger" of column "n" in "set.csv.manifest.json"/, 'a type that does not exist is traced to its manifest');

# Files are a source of an export too, with the types that they record.
is( outcome(
		qq{SELECT file, rows FROM starload.export($both, '$folder/split.jsonl', max_rows => 2);
		SELECT pg_read_file('$folder/split_0002.jsonl')}),
	qq(split_0001.jsonl|2\nsplit_0002.jsonl|1\n{"Customer ID":"2","City":"Bern","twice":"0"}\n),
	'an export splits files, as text');
is( outcome(
		qq{SET DateStyle = 'SQL, DMY';
		SELECT rows FROM starload.export('SELECT 1.5::numeric(3, 2) AS n, date ''2024-03-04'' AS day', '$folder/first.csv');
		RESET DateStyle;
		SELECT rows FROM starload.export('$folder/first.csv.manifest.json', '$folder/second.parquet');
		SELECT rows FROM starload.export('$folder/second_*.parquet', '$folder/third.jsonl');
		SELECT pg_read_file('$folder/third_0001.jsonl')}),
	qq(1\n1\n1\n{"n":1.50,"day":"2024-03-04"}\n),
	'and keeps the types of a manifest and of Parquet');
like(outcome("SET client_min_messages = debug1; SELECT sum(rows) FROM starload.export('${\ save('whole.csv', qq(n,note,at\n$rows))}',
		'$folder/parts.csv.gz', files => 3, jobs => 3)"), qr/\A30000.*with 2 workers/s, 'which workers read');
like(outcome("SELECT starload.$_, server => '${\ $node->connstr =~ s/'/''/gr} dbname=postgres')"),
	qr/files cannot be read on another server/, "$_ takes no server")
  for "export($both, '$folder/far.csv'", "load_fact('c', $both";

is(outcome("SELECT inserted FROM starload.load_fact('monthly', '/* a comment */ SELECT 1 AS month')"),
	1, 'a query that opens with a comment is no path');
is( outcome(
		qq{CREATE TABLE traced (city text, _file text, _line int);
		SELECT rows FROM starload.import('traced', '$folder/c_2.csv', columns => '{"*": null}');
		SELECT inserted FROM starload.load_fact('traced', '$folder/c_2.csv', stamp => '{"_file": "_file", "_line": "_line"}');
		TABLE traced}),
	"1\n1\nBern||\nBern|c_2.csv|2",
	'_file and _line fill only what names them');

mkdir "$folder/in" or die "cannot make a folder: $!";
save('in/own.csv', "city\nOslo\n");
symlink "$folder/c_1.csv", "$folder/in/link.csv" or die "cannot link: $!";
$node->safe_psql('postgres', 'CREATE ROLE clerk');

sub as_clerk
{
	my ($path, $directory) = @_;

	return outcome("SET starload.import_directory = '$directory'; SET ROLE clerk;
		SELECT * FROM starload.read_file('$folder/$path') AS t(city text)");
}
is(as_clerk('in/own.csv', "$folder/in"), 'Oslo', 'a confined role reads its folder');
like(as_clerk('in/own.csv', ''), qr/permission denied to import from/, 'but none by default');
like(as_clerk($_, "$folder/in"), qr/permission denied to import from/, "and not $_")
  for 'c_1.csv', 'in/../c_1.csv', 'in/link.csv', 'in/*.csv';

like(outcome("SET ROLE clerk; CALL starload.download($both, 'c.csv')"),
	qr/permission denied to import from/, 'nor can it download them');

done_testing();
