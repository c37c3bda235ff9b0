# CSV and JSON Lines as people save them: the right rows, or the cause.
use strict;
use warnings FATAL => 'all';

use Compress::Zlib qw(crc32);
use ImportTest qw(start_server save outcome);
use IO::Compress::Gzip qw(gzip);
use PostgreSQL::Test::Utils;
use Test::More;

my ($node, $folder) = start_server();

sub read_as
{
	my ($name, $bytes, $parse, $columns) = @_;
	my $path = save($name, $bytes);

	$parse //= '{}';
	$columns //= 'id int, first_name text, paid numeric';
	return outcome("SELECT * FROM starload.read_file('$path', '$parse') AS t($columns)");
}

sub zipped
{
	my ($bytes, @options) = @_;

	gzip(\$bytes, \my $result, @options) or die 'cannot compress';
	return $result;
}

my $head = "id,first_name,paid\n";
my $clean = "${head}1,Ann,2.50\n2,Bo,\n";
my $json = qq({"id": 1, "first_name": "\\u0041nn"}\n\n{"paid": null, "ID": "2", "First Name": "Bo"});

for my $case (
	[ 'clean', $clean ],
	[ 'no last line end', $clean =~ s/\n$//r ],
	[ 'CR LF and a mark', "\xEF\xBB\xBF" . $clean =~ s/\n/\r\n/gr ],
	[ 'CR', $clean =~ s/\n/\r/gr ],
	[ 'semicolons', $clean =~ s/,/;/gr ],
	[ 'tabs', $clean =~ s/,/\t/gr ],
	[ 'bars', $clean =~ s/,/|/gr ],
	[ 'spaces after commas', qq(id, first_name, paid\n1, "Ann", 2.50\n2, Bo, \n) ],
	[ 'a sep= line', "sep=~\n" . $clean =~ s/,/~/gr ],
	[ 'titles', "Paid\nAs of May 1, 2024,,\n\n$clean" ],
	[ 'blank rows', "\n$head\n1,Ann,2.50\n,,\n,,,,,\n  \n2,Bo,\n\n\n" ],
	[ 'trailing commas', $clean =~ s/\n/,\n/gr ],
	[ 'trailing commas in rows', "${head}1,Ann,2.50,\n2,Bo,,\n" ],
	[ 'a trailing comma in the header', $clean =~ s/\n/,\n/r ],
	[ 'a full row without the trailing comma', "id,first_name,paid,\n1,Ann,2.50\n2,Bo,,\n" ],
	[ 'other names and order', qq(" Paid",x,ID,First Name\n2.50,5" nail,1,Ann\n,,2,Bo\n) ],
	[ 'a footer', qq(${clean}Total,,2.50\n\n"2 rows\n\n), '{"footer": 2}' ],
	[ 'no header', "1;Ann;2,50\n2;Bo;\n", '{"header": false, "delimiter": ";", "decimal": ","}' ],
	[ 'a given header', "$head$clean", '{"header": 2}' ],
	[ 'another quote', "${head}1,'Ann',2.50\n2,Bo,\n", q({"quote": "''"}) ],
	[ 'TSV', $clean =~ s/,/\t/gr, undef, 'a.tsv' ],
	[ 'a format against the ending', $json =~ s/}/, "paid": 2.50}/r, '{"format": "jsonl"}' ],
	[ 'gzip members', zipped($head) . zipped("1,Ann,2.50\n2,Bo,\n"), undef, 'a.CSV.gz' ],
	[ 'JSON Lines', $json =~ s/}/, "paid": 2.50}/r, undef, 'a.ndjson' ])
{
	my ($what, $bytes, $parse, $name) = @$case;

	is(read_as($name // 'a.csv', $bytes, $parse), "1|Ann|2.50\n2|Bo|", $what);
}

for my $case (
	[ "${clean}3,Cy\n", qr/line 4 of file "a.csv": too few fields, 2 instead of 3/ ],
	[ "${clean}3,Cy, Jr,\n", qr/line 4 of file "a.csv": too many fields, 4 instead of 3/ ],
	[ qq(${head}1,"A\nn",1\n3,"Cy,1\n), qr/line 4 of file "a.csv" has a quote that is not closed/ ],
	[ qq(${head}1,"A,1\n3,"Cy",1\n), qr/line 2 .* has text after a closing quote/ ],
	[ "${head}3,Cy, Jr,\n1,Ann,2.50\n", qr/line 2 .*too many fields, 4 instead of 3: 3,Cy/ ],
	[ "${head}3,Cy, 4,\n", qr/line 2 .*too many fields, 4 instead of 3/ ],
	[ "${head}3,4,\n1,Ann,2.50,\n2,Bo,,\n", qr/line 2 .*too few fields, 3 instead of 4/ ],
	[ "${head}1,Ann,2.50,\n2,Bo,,\n3,Cy,4,5\n", qr/line 4 .*too many fields, 4 instead of 3/ ],
	[ "id,first_name,paid,\n1,Ann,2.50\n2,Bo,\n3,Cy, 4,\n", qr/line 4 .*too many fields, 4 instead of 3/ ],
	[ "$clean\xEF\xBB\xBF$clean", qr/line 4 .*the header is repeated/ ],
	[ qq($clean"id","first_name","paid"\n), qr/line 4 .*the header is repeated/ ],
	[ "$clean$clean", qr/line 4 .*the header is repeated/ ],
	[ "$clean,Total,2.50\n\n", qr/line 4 .* looks like a total.*"footer"/s ],
	[ "$clean\nx,Cy,1\n", qr/Column "id" is "x" in line 5 of file "a.csv"/ ],
	[ "${clean}3,Zo\xEB,1\n", qr/line 4 .* byte 0xeb, which is not UTF8.*"encoding"/s ],
	[ "${clean}3,Zo,\xC3", qr/line 4 .* byte 0xc3/ ],
	[ "\xFF\xFE" . $clean =~ s/(.)/$1\0/gsr, qr/is UTF-16 text/ ],
	[ $clean =~ s/(.)/$1\0/gsr, qr/If the file is UTF-16/ ],
	[ "PK\3\4\0", qr/is an Excel workbook/ ],
	[ zipped($clean), qr/is compressed with gzip/ ],
	[ '', qr/is empty/ ],
	[ "id,name,paid\n", qr/no column "first_name".*"id", "name", "paid"/s ],
	[ "1,Ann,1\n2,paid,2\n", qr/header .* could be line 1 or 2/ ],
	[ 'id' . ',x' x 1600 . "\n", qr/more than 1600 columns/ ],
	[ $head . 'x' x 9_000_000, qr/row of more than 8 MB at or after line 2/ ],
	[ substr(zipped($clean), 0, -5), qr/the file is cut short/, 'a.csv.gz' ],
	[ zipped($head . ("\n" x 4_000_000) . "1,,\n2,,\n3,,\n") . 'junk', qr/could not decompress/, 'a.csv.gz' ],
	[ zipped($clean) =~ s/.{8}$/\0\0\0\0\0\0\0\0/sr, qr/does not match its checksum/, 'a.csv.gz' ],
	[ zipped($head) . zipped('1,' . 'x' x 999_990 . ",1\n") x 90, qr/expands to more than 400/, 'a.csv.gz' ],
	[ qq($json\n{"id": 3,}), qr/line 4 of file "a.jsonl": not one whole JSON object/, 'a.jsonl' ],
	[ qq($json\n{"id": 3, "id": 4}), qr/line 4 .*key "id" is repeated/, 'a.jsonl' ],
	[ qq($json\n{"id": ) . '[' x 100_000, qr/line 4 .*nested more than 200 deep/, 'a.jsonl' ],
	[ "\n", qr/is empty/, 'a.jsonl' ],
	[ qq([\n{"id": 1}\n]), qr/is a JSON document, not JSON Lines/, 'a.json' ])
{
	my ($bytes, $message, $name) = @$case;

	like(read_as($name // 'a.csv', $bytes), $message, "refused: $message");
}

# Fields are found 64 bytes at a time.  These end at each place of a block, before a plain field and before a quoted one.
for my $end ("\n", "\r\n")
{
	my $path = save('a.csv', join $end, 'id,name,paid', map { ("$_," . 'x' x $_ . ',3', "$_," . 'x' x $_ . ',"3"') } 1 .. 140);

	is( outcome(
			"SELECT count(*) FROM starload.read_file('$path') AS t(id int, name text, paid text)
			 WHERE name = repeat('x', id) AND paid = '3'"),
		280, 'fields of every length');
}

# A file is read 128 kB at a time.  Empty members put each byte of one with a full header at the start of a read.
my $member = zipped("1,Ann,2.50\n", Name => 'ab', Comment => 'cd', ExtraField => [ BC => 'ef' ]);

# The module's own HeaderCRC keeps only one of the checksum's two bytes.
vec($member, 3, 8) |= 2;
$member =~ s/^(.*cd\0)/$1 . pack('v', crc32($1))/se;
my $members = zipped($head);
for my $offset (1 .. length $member)
{
	my $gap = $offset * (128 * 1024 - 1) - length($members) - length(zipped('', Comment => 'x'));

	$members .= zipped('', Comment => 'x' x ($gap + 1)) . $member;
}
is(read_as('a.csv.gz', $members), join("\n", ('1|Ann|2.50') x length $member), 'a gzip member may span reads anywhere');

is( outcome(
		"SELECT rows FROM starload.export('SELECT 7 AS id', '$folder/packed.csv.zst');
		SELECT * FROM starload.read_file('$folder/packed_0001.csv.zst') AS t(id int)"),
	"1\n7",
	'the ending gives zstd, without a manifest');
like(read_as('a.txt', "a\nx\n\\101\n", '{"format": "text"}', 'a text'), qr/line 3 .* octal/, 'no byte escapes');
is(read_as('a.csv', "n\n1\n\n3\n", undef, '_line int, n int'), "2|1\n3|\n4|3", 'one column keeps its blank rows');
is(read_as('a.csv', "a,b\nx,y\nTotal,z\n", '{"footer": 0}', 'a text'), "x\nTotal", 'a total can be data');
is(read_as('a.csv', "a,b\nx,y\nTotally,z\n", undef, 'a text'), "x\nTotally", 'only the word is a total');
is(read_as('a.csv', "a\nZo\xEB \x80\n", '{"encoding": "windows-1252"}', 'a text'), "Zo\xC3\xAB \xE2\x82\xAC", 'WIN1252');
is(read_as('a.csv', "a|b\n\x83\x7C|x\n", '{"encoding": "SJIS"}', 'a text, b text'),
	"\xE3\x83\x9D|x", 'a second byte is no delimiter');
is(read_as('a.jsonl', qq({"j": "x", "a": [1, null], "t": {"k": [1]}}), undef, 'j jsonb, a int[], t text'),
	'"x"|{1,NULL}|{"k": [1]}', 'JSON values follow the wanted type');

my $comma = '{"decimal": ",", "thousands": "."}';
is( read_as('a.jsonl', qq({"n": 1.234, "f": 1.5e3, "t": 1.5}\n{"n": "1.234,5", "f": "2,5"}), $comma, 'n numeric, f real, t text'),
	"1.234|1500|1.5\n1234.5|2.5|", 'a JSON number has a point, whatever strings have');
for my $ending (qw(csv jsonl parquet))
{
	is( outcome(
			"SELECT rows FROM starload.export(\$\$SELECT 1.234 AS n, '1.234' AS t\$\$, '$folder/point.$ending');
			 SELECT * FROM starload.read_file('$folder/point.$ending.manifest.json', '$comma') AS t(n numeric, t numeric)"),
		"1\n1.234|1234", "an exported number has a point in $ending");
}

my $dates = '{"d": ["03/04/2009", null]}';
like(read_as('a.jsonl', $dates, undef, 'd date[]'), qr/cannot tell the day from the month/, 'dates in a JSON array ask');
is(read_as('a.jsonl', $dates =~ s{03/04/2009}{2009-04-03}r, undef, 'd date[]'), '{2009-04-03,NULL}', 'unless they are clear');
like(
	outcome(
		"SELECT starload.export(\$\$SELECT ARRAY['03/04/2009'] AS d\$\$, '$folder/list.parquet');
		 SELECT * FROM starload.read_file('$folder/list_0001.parquet') AS t(d date[])"),
	qr/cannot tell the day from the month/, 'dates in a list of strings ask');

SKIP:
{
	skip 'STARLOAD_CORPUS is not set', 1 if !$ENV{STARLOAD_CORPUS};
	for my $original (glob "$ENV{STARLOAD_CORPUS}/csv/*.csv")
	{
		my $expected = slurp_file($original =~ s/csv$/json/r);

		# Git may have taken the CRs out of the files that are about them.
		my $path = $original =~ /crlf/ ? save('crlf.csv', slurp_file($original) =~ s/\r?\n/\r\n/gr) : $original;

		is( outcome(
				"BEGIN; SELECT count(*) AS files FROM starload.import('t', '$path') \\gset
				 SELECT jsonb_agg(t) = \$j\$$expected\$j\$ FROM t"),
			't', $original =~ s{.*/}{corpus: }r);
	}
}

done_testing();
