# In a database of any encoding, for a client of any other, an export has the
# bytes of COPY and to_json, with and without workers.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('export_encodings');
$node->init;
$node->start;
my $dir = PostgreSQL::Test::Utils::tempdir();

# Two characters as UTF-8.  In SJIS and BIG5 they end in the bytes of \ and |.
my @cases = (
	[ LATIN1    => 'c3a9',   'c397',   qw(LATIN1 UTF8 SQL_ASCII) ],
	[ WIN1251   => 'd18f',   'd096',   qw(WIN1251 KOI8R UTF8) ],
	[ EUC_JP    => 'e8a1a8', 'e3839d', qw(EUC_JP SJIS UTF8) ],
	[ EUC_TW    => 'e58a9f', 'e59b9b', qw(EUC_TW BIG5) ],
	[ SQL_ASCII => 'c3a9',   'e8a1a8', qw(SQL_ASCII UTF8) ]);

sub same_files
{
	my ($label) = @_;
	return ok(slurp_file("$dir/x_0001") eq slurp_file("$dir/expected"), $label);
}

for my $case (@cases)
{
	my ($encoding, $one, $two, @clients) = @$case;
	$node->safe_psql('postgres', qq{CREATE DATABASE "$encoding" ENCODING '$encoding' LOCALE 'C' TEMPLATE template0});
	$node->safe_psql(
		$encoding, qq{
		CREATE EXTENSION pg_starload;
		SELECT setseed(0.4);
		CREATE TABLE t AS
		SELECT n, words, ARRAY[words] AS list, timestamptz '2020-01-01' + random() * interval '9 years' AS moment
		FROM (SELECT ARRAY[convert_from('\\x$one', 'UTF8'), convert_from('\\x$two', 'UTF8'),
		                   'sixteen plain ones', '"', ',', '|', '\\', E'\\n']) AS p (parts),
		     generate_series(1, 9000) n,
		     LATERAL (SELECT string_agg(parts[1 + floor(random() * 8) + 0 * i], '')
		              FROM generate_series(1, n % 7) i) AS w (words);
		DO \$\$ BEGIN EXECUTE format('ALTER TABLE t RENAME words TO %I', convert_from('\\x$one', 'UTF8')); END \$\$});

	my $round = 0;
	for my $client (@clients)
	{
		for my $format (qw(csv text))
		{
			for my $jobs (1, 3)
			{
				my $source = $round++ % 3 ? 'TABLE t' : 'TABLE t OFFSET 1';
				$node->safe_psql(
					$encoding, "SET client_encoding = '$client';
					COPY ($source) TO '$dir/expected' (FORMAT $format, HEADER, DELIMITER '|');
					SELECT starload.export('$source', '$dir/x', format => '$format', delimiter => '|',
					                       jobs => $jobs, if_exists => 'replace')");
				same_files("$encoding to $client: $source as $format, $jobs jobs");
			}
		}
	}

	for my $jobs (1, 3)
	{
		$node->safe_psql(
			$encoding, qq{
			COPY (SELECT to_json(t) FROM t) TO '$dir/expected'
			    (FORMAT csv, QUOTE E'\\x01', DELIMITER E'\\x02', ENCODING 'UTF8');
			SELECT starload.export('t', '$dir/x', format => 'jsonl', jobs => $jobs, if_exists => 'replace')});
		same_files("$encoding: jsonl is UTF-8, $jobs jobs");
	}
	my $name = pack 'H*', $one;
	like(slurp_file("$dir/x.manifest.json"), qr/"name": "$name"/, "$encoding: and so is the manifest");
}

done_testing();
