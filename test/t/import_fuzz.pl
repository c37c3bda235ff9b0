# Damaged files are read or refused: no crash, no internal error and no leak.  It is
# meant for the sanitizers too.
use strict;
use warnings FATAL => 'all';

use ImportTest qw(start_server save);
use PostgreSQL::Test::Utils;
use SafetyTest qw(short_or_long seed pick);
use Test::More;

my ($node, $folder) = start_server();

seed();
$node->safe_psql(
	'postgres', <<'SQL');
CREATE TABLE t (id int, note text, paid numeric(9, 2), at timestamptz, tags text[]);
CREATE TABLE bad (reason text, source_row jsonb);
CREATE FUNCTION attempt(target text, path text, parse jsonb, jobs int) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM starload.import(target, path, parse => parse, rejects => 'bad', max_rejects => 1, jobs => jobs);
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN OTHERS THEN
    RETURN CASE WHEN SQLSTATE = 'UNDO0' THEN 'read' WHEN SQLSTATE LIKE 'XX%' THEN SQLERRM || ' in ' || path ELSE 'refused' END;
END $$;
CREATE VIEW sample AS
SELECT n AS id, (ARRAY[E'a "b",\n', U&'\20AC\\', NULL])[n] AS note, n * 1.25 AS paid,
       timestamptz '2024-03-31 01:30' AS at, ARRAY['x', NULL] AS tags
FROM generate_series(1, 3) AS n;
SQL

my %samples;
for my $kind ([ 'csv', 'csv' ], [ 'txt', 'text' ], [ 'jsonl', 'jsonl' ], [ 'csv.gz', 'csv' ], [ 'csv.zst', 'csv' ])
{
	my ($ending, $format) = @$kind;

	$node->safe_psql('postgres', "SELECT starload.export('sample', '$folder/s.$ending', format => '$format')");
	$samples{$ending} = slurp_file("$folder/s_0001.$ending");
}
$samples{'manifest.json'} = slurp_file("$folder/s.csv.manifest.json");

my @pieces = (split(//, qq(",;|\t\r\n \\\0{}[]:-.e9\xC3\xFF)), '""', "\r\n", '\u', '\ud800', "sep=;\n", "\nTotal", 'null',
	"\xEF\xBB\xBF", '9' x 30);
my @parses = (
	('{}') x 6, '{"header": false}', '{"header": 2, "footer": 1}', '{"footer": 9}', '{"quote": ""}', '{"delimiter": " "}',
	'{"encoding": "SJIS"}', '{"encoding": "WIN1252"}', '{"decimal": ",", "thousands": " ", "null": ["null"]}');

sub damaged
{
	my ($bytes) = @_;

	for (0 .. rand 3)
	{
		my $at = int rand length $bytes;

		substr $bytes, $at, pick(0, 0, 1, 1, 5, 999), pick(q{}, chr rand 256, pick(@pieces), pick(@pieces), substr $bytes, rand $at, 9);
	}
	return $bytes;
}

my @calls;
for my $number (1 .. short_or_long(600, 30_000))
{
	my $ending = pick(sort(keys %samples), qw(csv csv jsonl));
	my $path = save("$number.$ending", damaged($samples{$ending}));
	my $parse = $ending eq 'txt' ? '{"format": "text"}' : $ending eq 'manifest.json' ? '{}' : pick(@parses);

	push @calls, sprintf "SELECT attempt('%s', '%s', '%s', %d);", pick(qw(t t t made)), $path, $parse, $number % 50 ? 1 : 3;
}

my %count;
$node->psql('postgres', join("\n", @calls), stdout => \my $output, stderr => \my $messages, on_error_die => 1);
$count{$_}++ for split /\n/, $output;
is_deeply([ sort keys %count ], [qw(read refused)], 'some files are read, and the rest are refused');
unlike($messages, qr/WARNING/, 'nothing leaks');
unlike(slurp_file($node->logfile), qr/"starload reader".*(?:signal|exit code)/, 'no worker dies');

done_testing();
