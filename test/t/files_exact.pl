# What a file could lose or gain unnoticed: totals before notes, values that
# JSON cannot spell, and a directory that becomes a link during the call.
use strict;
use warnings FATAL => 'all';

use ImportTest qw(start_server save outcome);
use PostgreSQL::Test::Utils;
use Test::More;

my ($node, $folder) = start_server();

sub names_in
{
	my ($text, $parse) = @_;
	my $path = save('a.csv', "name,paid\n$text");

	return outcome("SELECT count(*) || ' ' || max(name) FROM starload.read_file('$path', '$parse') AS t(name text)");
}

for my $rows (1, 60_000)
{
	my $data = "Berg,1\n" x $rows;

	like(names_in("$data$_->[0]", '{}'), qr/line @{[ $rows + 2 ]} .* looks like a total.*"footer": $_->[1]\b/s, "$_->[2], after $rows rows")
	  for [ "Total,1\n\nPrinted today,\n", 2, 'a total before a note' ], [ "Total sales,1\nPage 1\nEnd\n", 3, 'a longer label' ],
	  [ "TOTAL:,1\nAverage,1\n", 2, 'a total before another sum' ];
}
is(names_in("Berg,1\nTotal,1\n\nPrinted today,\n", '{"footer": 2}'), '1 Berg', 'the hint settles it');
is(names_in("Total SA,1\nBerg,1\n", '{}'), '2 Total SA', 'a name among complete rows is data');

$node->safe_psql('postgres', <<'SQL');
CREATE TYPE box_of AS (doc jsonb, days date[]);
CREATE TABLE odd (n serial, doc jsonb, raw json, numbers int[], docs jsonb[], boxed box_of, days date[]);
INSERT INTO odd (doc, raw, numbers, docs, boxed, days) VALUES
	('null', 'null', '[0:1]={1,2}', '{"null",NULL}', '(null,)', '[2:2]={2009-04-03}'),
	(NULL, NULL, '{1}', '{[1],[2]}', '(1,[0:0]={2009-04-03})', '{2009-04-03}'),
	('"null"', '[null]', NULL, '{1}', '(,{2009-04-03})', NULL);
SQL
is(outcome(<<"SQL"), '3|0', 'JSON nulls and array bounds come back from JSON Lines');
SET DateStyle = 'SQL, DMY';
SELECT FROM starload.export('odd', '$folder/odd.jsonl') \\gset
SET DateStyle = 'SQL, MDY';
SELECT rows FROM starload.import('back', '$folder/odd.jsonl.manifest.json') \\gset
SELECT :rows, count(*) FROM (SELECT odd::text FROM odd EXCEPT SELECT back::text FROM back) AS lost;
SQL
is(outcome("SELECT count(doc) FROM starload.read_file('" . save('b.jsonl', qq({"doc": null}\n)) . "') AS t(doc jsonb)"),
	0, 'without a manifest, a null is an SQL one');

is(outcome(<<"SQL"), qq([]|{}|[]\n["a\\"", null]|{(1,1),(0,0);NULL;(3,3),(2,2)}|[{"a": 1}]), "Parquet's lists of strings are JSON, or any array");
SELECT FROM starload.export(\$\$VALUES ('{}'::text[], '{}'::box[], '{}'::jsonb[]),
	(ARRAY['a"', NULL], '{(1,1),(0,0);NULL;(3,3),(2,2)}', ARRAY['{"a": 1}'::jsonb])\$\$, '$folder/lists.parquet') \\gset
SELECT * FROM starload.read_file('$folder/lists_0001.parquet') AS t(column1 jsonb, column2 box[], column3 jsonb);
SQL
save('c.jsonl', '{"spans": ["[2009-03-26T08:00Z,)"], "boxed": {"days": ["2009-04-03"]}}');
is(outcome("SET DateStyle = German; SELECT * FROM starload.read_file('$folder/c.jsonl') AS t(spans tsrange[], boxed box_of)"),
	'{"[\\"26.03.2009 09:00:00\\",)"}|(,{03.04.2009})', 'times inside JSON lists and objects');

$node->safe_psql('postgres', 'CREATE TYPE visit AS (gone int, at timestamp, boxed box_of); ALTER TYPE visit DROP ATTRIBUTE gone');
save('d.jsonl', '{"visits": [{"at": "2009-03-26T08:00Z", "boxed": {"days": ["03/04/2009"]}}]}');
my $visits = "SELECT visits[1].at, visits[1].boxed.days FROM starload.read_file('$folder/d.jsonl', '%s') AS t(visits visit[])";
is(outcome($visits =~ s/%s/{"date_order": "dmy"}/r), '2009-03-26 09:00:00|{2009-04-03}', 'at any depth');
like(outcome($visits =~ s/%s/{}/r), qr/cannot tell the day from the month/, 'where the order of a date is asked for too');

# swap() runs as the rows are read, after the path has been checked.
mkdir "$folder/$_" or die "cannot make a folder: $!" for qw(own own/in own/out);
save("own/in/$_.csv", "n\n$_\n") for 1, 2;
$node->safe_psql('postgres', <<"SQL");
CREATE ROLE clerk;
GRANT CREATE ON SCHEMA public TO clerk;
CREATE FUNCTION swap(name text) RETURNS bool LANGUAGE plpgsql SECURITY DEFINER AS \$\$
BEGIN
	EXECUTE format('COPY (SELECT WHERE false) TO PROGRAM %L',
		format('cd "$folder" && test -L own/%1\$s || { mv own/%1\$s moved_%1\$s && ln -s ../moved_%1\$s own/%1\$s; }', name));
	RETURN true;
END \$\$;
CREATE DOMAIN swapping AS int CHECK (swap('in'));
SQL
my $clerk = "SET starload.export_directory = '$folder/own'; SET starload.import_directory = '$folder/own'; SET ROLE clerk;";

like(outcome("$clerk SELECT * FROM starload.export('SELECT swap(''out'')', '$folder/own/out/x.csv')"),
	qr/ERROR: .*Not a directory/, 'an export does not follow a new link');
is(join('', map { slurp_file($_) } glob "$folder/moved_out/* $folder/moved_out/.x.csv.starload/*"), "swap\n", 'and writes no row behind it');
like(outcome("$clerk SELECT count(*) FROM starload.read_file('$folder/own/in/*.csv') AS t(n swapping)"),
	qr/could not open file "own\/in\/2.csv": Not a directory/, 'nor does a reader');

done_testing();
