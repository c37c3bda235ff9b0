# Random tables go through export and import, in every format and compression and at
# every number of jobs, and come back equal.  With starload.bulk off, the
# types' input functions read what the inline parsers read otherwise.
use strict;
use warnings FATAL => 'all';

use ImportTest qw(start_server outcome);
use SafetyTest qw(short_or_long seed pick);
use Test::More;

my ($node, $folder) = start_server();
my $seed = seed();

$node->safe_psql(
	'postgres', <<'SQL');
CREATE TYPE mood AS ENUM ('', ' glad', 'a,b');
CREATE TYPE pair AS (n int, t text);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE FUNCTION words() RETURNS text LANGUAGE sql AS $$
SELECT coalesce(string_agg(parts[1 + floor(random() * cardinality(parts))], ''), '')
FROM generate_series(1, floor(random() * 6)::int),
     (VALUES (ARRAY['"', ',', ';', E'\t', E'\n', E'\r', E'\r\n', '\', '\N', '\.', ' ', 'Total', 'NULL', U&'\FEFF', U&'\00E9',
                    'sep=', repeat('long ', 30)])) AS p (parts)
$$;
SQL

my @values = (
	'words()', 'words()::varchar(999)', 'words()::char(4)', '(random() * 65000 - 32500)::smallint',
	'((random() - 0.5) * 1.8e19)::bigint', '(1 + random() * 9)::positive', 'random() < 0.5',
	'((random() - 0.5) * 1e7)::numeric(12, 3)', 'random()::numeric ^ 3', '(random() * 10 ^ (random() * 60 - 30))::real',
	q{CASE WHEN random() < 0.1 THEN 'NaN' ELSE random() * 10 ^ (random() * 600 - 300) END},
	q{date '2000-01-01' + (random() * 1e6 - 8e5)::int}, q{timestamp '2000-01-01' + (random() - 0.5) * interval '99999 days'},
	q{timestamptz '2000-01-01' + random() * interval '9999 days'}, q{(random() - 0.5) * interval '1 year -9 days 1 s'},
	q{time '0:00' + random() * interval '1 day'}, 'md5(words())::uuid', q{convert_to(words(), 'UTF8')},
	'to_jsonb(words())', q{jsonb_build_object(words(), ARRAY[1, 2])}, 'ARRAY[words(), NULL]', 'ARRAY[[1, 2], [3, n]]',
	'(enum_range(NULL::mood))[1 + n % 3]', '(n, words())::pair', 'int4range(n, n + n % 2)', q{''::tsvector});
my @settings = (q{}, 'SET starload.bulk = off', q{SET DateStyle = 'SQL, DMY'; SET IntervalStyle = sql_standard});
my $round = 0;

for my $format (('csv', 'text', 'jsonl', 'parquet') x short_or_long(1, 10))
{
	for my $compression (qw(none gzip zstd), $format eq 'parquet' ? qw(snappy lz4) : ())
	{
		# Only a large file that is not compressed is shared among workers.
		my $is_large = $compression eq 'none';
		my @columns = $is_large ? @values : map { pick(@values) } 0 .. pick(0, 1, 5);
		s/\[\[1, 2\], \[3, n\]\]/[1, n]/ for $format eq 'parquet' ? @columns : ();    # A list has one dimension.
		my $number = 0;
		my $list = join ', ', map { "CASE WHEN random() < 0.9 THEN $_ END AS \"c \"\"" . $number++ . '"' } @columns;
		my $rows = $is_large ? 1500 : pick(0, 1, 300);
		my $options = join q{}, $is_large ? q{} : ', max_rows => 70', pick(q{}, q{, checksum => 'sha256'}),
		  $format =~ /jsonl|parquet/ ? () : pick(q{}, q{, delimiter => '|', null_as => 'NULL'}, ', header => false');
		my $path = "$folder/set" . ++$round;
		my $setting = $settings[ ($round + int($round / 3)) % @settings ];
		my $digest = q{SELECT count(*), md5(string_agg(t::text, E'\n' ORDER BY n)) FROM};

		my $expected = $node->safe_psql(
			'postgres', "
			DROP TABLE IF EXISTS original; DO 'BEGIN PERFORM setseed(${\ rand}); END';
			CREATE TABLE original AS SELECT n, $list FROM generate_series(1, $rows) AS n;
			$digest original AS t; $setting;
			SELECT count(*) FROM starload.export('original', '$path', format => '$format', compression => '$compression'$options) \\gset");

		for my $jobs (1 .. 4)
		{
			is( outcome(
					"BEGIN; SET starload.bulk = ${\ ($jobs == 2 ? 'off' : 'on')};
					 SELECT count(*) FROM starload.import('back', '$path.manifest.json', jobs => $jobs) \\gset
					 $digest back AS t"),
				$expected, "seed $seed: $format, $compression, $jobs jobs$options $setting");
		}
	}
}

# A Parquet file records its types, so a whole schema needs no manifests to come back.
my $number = 0;
my $facts = join ', ', map { "$_ AS c" . $number++ } grep { !/\[\[|positive/ } @values;
my $contents = q{SELECT md5(string_agg(t::text, '' ORDER BY n)), (SELECT array_agg(format_type(atttypid, atttypmod) ORDER BY attnum)
	FROM pg_attribute WHERE attrelid = min(t.tableoid) AND attnum > 0) FROM};
$node->safe_psql(
	'postgres', "
	CREATE SCHEMA dw; CREATE SCHEMA lake;
	CREATE TABLE dw.member AS SELECT n, ARRAY[n * interval '1 s'] AS waits, ARRAY[n * 1.5]::numeric(6, 2)[] AS prices,
		localtimestamp(2) AS seen FROM generate_series(1, 300) AS n;
	ALTER TABLE dw.member ADD PRIMARY KEY (n);
	CREATE TABLE dw.fact AS SELECT n, $facts FROM generate_series(1, 300) AS n;
	ALTER TABLE dw.fact ADD FOREIGN KEY (n) REFERENCES dw.member;
	SELECT FROM starload.export('dw.*', '$folder/*.parquet', max_rows => 200)");
for my $table (qw(member fact))
{
	is( outcome("SELECT count(*) FROM starload.import('lake.$table', '$folder/*${table}_*.parquet') \\gset\n $contents lake.$table AS t"),
		$node->safe_psql('postgres', "$contents dw.$table AS t"), "$table comes back from Parquet with its types");
}

done_testing();
