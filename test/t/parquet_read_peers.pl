# The Parquet files of DuckDB, pyarrow and other writers give the values that
# DuckDB reads from them.
use strict;
use warnings;

use File::Basename;
use FindBin;
use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

plan skip_all => 'STARLOAD_DUCKDB is not set' if !$ENV{STARLOAD_DUCKDB};

my $node = PostgreSQL::Test::Cluster->new('parquet_read_peers');
$node->init(extra => [qw(--encoding=UTF8 --no-locale)]);
$node->append_conf('postgresql.conf', "timezone = 'Asia/Kolkata'");
$node->start;
$node->safe_psql('postgres', 'CREATE EXTENSION pg_starload');
my $dir = PostgreSQL::Test::Utils::tempdir();

sub duckdb
{
	my ($sql) = @_;

	IPC::Run::run([ $ENV{STARLOAD_DUCKDB}, qw(-bail -list -noheader) ], \$sql, \my $out) or die "DuckDB failed: $sql";
	return split /\n/, $out;
}

# DuckDB's expression for a value's text, as PostgreSQL reads it.
sub as_text
{
	my ($value, $type) = @_;

	if ($type =~ /^(.*)\[\]$/)
	{
		my $element = as_text('e', $1);

		return qq{'{' || array_to_string(list_transform($value, lambda e:
			coalesce('"' || regexp_replace($element, '(["\\\\])', '\\\\\\1', 'g') || '"', 'NULL')), ',') || '}'};
	}
	return "'\\x' || hex($value)" if $type eq 'BLOB';
	return "regexp_replace(${value}::VARCHAR, '(\\.\\d{6})\\d+', '\\1')" if $type =~ /_NS$/;
	return "${value}::VARCHAR";
}

# Import each file into a table of its name, and compare the rows in order.
sub reads_as_duckdb
{
	my (@files) = @_;
	my %columns;

	for (duckdb(join '', map { "SELECT '$_', column_name, column_type FROM (DESCRIBE FROM '$_');" } @files))
	{
		my ($file, $name, $type) = split /\|/;
		push @{ $columns{$file} }, as_text(qq{"$name"}, $type);
	}
	duckdb(join '', map { 'COPY (SELECT ' . join(', ', @{ $columns{$_} }) . " FROM '$_') TO '$dir/" . basename($_) . ".csv' (HEADER false);" } @files);

	for my $file (@files)
	{
		my $name = basename($file);
		my (undef, $out, $error) = $node->psql('postgres', <<"END");
SELECT FROM starload.import('"$name"', '$file', parse => '{"cut_nanoseconds": true}');
CREATE TEMP TABLE expected (LIKE "$name");
COPY expected FROM '$dir/$name.csv' (FORMAT csv);
SELECT got, want
FROM (SELECT row_number() OVER (), t::text FROM "$name" AS t) AS g (n, got)
FULL JOIN (SELECT row_number() OVER (), t::text FROM expected AS t) AS w (n, want) USING (n)
WHERE got IS DISTINCT FROM want LIMIT 3;
END
		is($out . $error, '', $name);
	}
	return;
}

sub types_of
{
	my ($name) = @_;

	return $node->safe_psql('postgres', qq{SELECT format_type(atttypid, atttypmod) FROM pg_attribute
		WHERE attrelid = '"$name"'::regclass AND attnum > 0 ORDER BY attnum});
}

# DuckDB's type, a value for row n, and our type.
my $moment = q{TIMESTAMP '1969-06-01' + to_microseconds(n * 123456789012)};
my @types = (
	[ BOOLEAN          => 'n % 3 = 0',                               'boolean' ],
	[ TINYINT          => 'n % 256 - 128',                           'smallint' ],
	[ SMALLINT         => 'n * 9 - 32768',                           'smallint' ],
	[ INTEGER          => 'hash(n) % 4294967296 - 2147483648::HUGEINT', 'integer' ],
	[ BIGINT           => 'hash(n) - 9223372036854775808::HUGEINT',  'bigint' ],
	[ UTINYINT         => 'n % 256',                                 'smallint' ],
	[ USMALLINT        => '65535 - n',                               'integer' ],
	[ UINTEGER         => '4294967295 - n',                          'bigint' ],
	[ UBIGINT          => 'hash(n)',                                 'numeric(20,0)' ],
	[ FLOAT            => '1 / (n - 8)',                             'real' ],
	[ DOUBLE           => q{if(n = 1, 'nan'::DOUBLE, n / 7)},        'double precision' ],
	[ 'DECIMAL(4,2)'   => '(n - 300) * 0.01',                        'numeric(4,2)' ],
	[ 'DECIMAL(18,18)' => q{'-0.' || hash(n) % 1000000000000000000}, 'numeric(18,18)' ],
	[ 'DECIMAL(38,10)' => q{if(n % 2, '-', '') || hash(n) || '.' || n}, 'numeric(38,10)' ],
	[ DATE             => q{if(n = 1, DATE '-infinity', DATE '0001-01-01' + (n::INT - 9) * 5000)}, 'date' ],
	[ TIME             => $moment,                                   'time without time zone' ],
	[ TIMETZ           => "($moment)::TIME",                         'time with time zone' ],
	[ TIMESTAMP        => "if(n = 1, TIMESTAMP 'infinity', $moment)", 'timestamp without time zone' ],
	[ TIMESTAMP_S      => $moment,                                   'timestamp without time zone' ],
	[ TIMESTAMP_MS     => $moment,                                   'timestamp without time zone' ],
	[ TIMESTAMP_NS     => 'make_timestamp_ns((n - 99) * 123456789012345)', 'timestamp without time zone' ],
	[ TIMESTAMPTZ      => $moment,                                   'timestamp with time zone' ],
	[ INTERVAL         => 'to_months(n::INT) + to_days(n::INT) + to_milliseconds(n)', 'interval' ],
	[ UUID             => 'md5(n::VARCHAR)',                         'uuid' ],
	[ VARCHAR          => q{repeat(chr(233) || ' "{},\\', n % 4)},    'text' ],
	[ "ENUM('a', 'b')" => q{if(n % 2, 'a', 'b')},                    'text' ],
	[ JSON             => q{'{"n": ' || n || '}'},                   'json' ],
	[ BLOB             => 'unhex(repeat(md5(n::VARCHAR), n % 3))',   'bytea' ]);
my @flat = map { "if(n % 7 = 0, NULL, CAST($_->[1] AS $_->[0]))" } @types;
my @lists = map { "CASE n % 5 WHEN 0 THEN NULL WHEN 1 THEN [] ELSE [$_, NULL, $_] END" } @flat;
my $count = 0;
my $columns = join ', ', map { "$_ AS c" . ++$count } @flat, @lists;
my %options = (
	snappy => 'COMPRESSION snappy',
	zstd   => 'COMPRESSION zstd, PARQUET_VERSION v2',
	gzip   => 'COMPRESSION gzip, DICTIONARY_SIZE_LIMIT 1000',
	lz4    => 'COMPRESSION lz4_raw');

duckdb(join '', "CREATE TABLE t AS SELECT $columns FROM range(600) AS r(n);",
	map { "COPY t TO '$dir/$_.parquet' ($options{$_});" } keys %options);
reads_as_duckdb(map { "$dir/$_.parquet" } sort keys %options);
is(types_of('snappy.parquet'), join("\n", (map { $_->[2] } @types), map { "$_->[2]\[]" } @types), 'the types of a new table');

# Row groups go to workers, and with so little memory pages go to files.
duckdb(qq{COPY (SELECT {a: n, b: [n]} AS s, n, md5(n::VARCHAR) AS m FROM range(60000) AS r(n))
	TO '$dir/groups.parquet' (ROW_GROUP_SIZE 20000)});
my $log_start = -s $node->logfile;
for my $jobs (1, 2)
{
	is($node->safe_psql('postgres', <<"END"), '60000|t', "rows keep their order with $jobs jobs, beside a nested column");
SET maintenance_work_mem = '1MB';
SET log_temp_files = 0;
CREATE TEMP TABLE groups (place serial, n int, m text);
DO \$\$ BEGIN PERFORM starload.import('groups', '$dir/groups.parquet', columns => '{"n": "n", "m": "m"}', jobs => $jobs); END \$\$;
SELECT count(*), bool_and(place = n + 1 AND m = md5(n::text)) FROM groups;
END
}
like(slurp_file($node->logfile, $log_start), qr/temporary file: path "[^"]*", size 7\d{5}$/m, 'a large page is kept in a file');

SKIP:
{
	skip 'STARLOAD_PYARROW is not set', 2 if !$ENV{STARLOAD_PYARROW};
	mkdir "$dir/arrow" or die $!;
	system_or_bail($ENV{STARLOAD_PYARROW}, "$FindBin::RealBin/../fixtures/parquet_samples.py", "$dir/arrow");
	reads_as_duckdb(glob "$dir/arrow/arrow_*.parquet");
	is($node->safe_psql('postgres', "SELECT FROM starload.import('spans', '$dir/arrow/durations.parquet') \\gset\nTABLE spans"),
		'-3000|-00:50:00|-00:00:03|-00:00:00.003|-00:00:00.000003|{00:00:01,NULL}', 'durations are intervals');
}

SKIP:
{
	my @files = $ENV{STARLOAD_CORPUS} ? glob "$ENV{STARLOAD_CORPUS}/parquet/*.parquet" : ();

	skip 'STARLOAD_CORPUS has no Parquet files', 1 if !@files;
	reads_as_duckdb(grep { !/nested_maps|int96_from_spark|split_extended/ } @files);

	my $import = sub { return "SELECT FROM starload.import('$_[0]', '$ENV{STARLOAD_CORPUS}/parquet/$_[0]*.parquet');" };
	like(($node->psql('postgres', $import->('nested_maps')))[2], qr/column "a" of .* is nested/, 'a map is refused by name');

	# DuckDB overflows on the last of these times, and cannot read the next file.
	is( $node->safe_psql('postgres', $import->('int96_from_spark') . "SELECT string_agg((extract(epoch FROM a) * 1e6)::int8::text, ' ') FROM int96_from_spark"),
		'1704141296123456 1704070800000000 253402225200000000 1735599600000000 9089380393200000000', "Spark's times");
	my $pairs = join ' AND ', map { "${_}_plain = ${_}_byte_stream_split" } qw(float16 float double int32 int64 flba5 decimal);
	is($node->safe_psql('postgres', $import->('byte_stream_split_extended') . "SELECT count(*) FROM byte_stream_split_extended WHERE $pairs"),
		200, 'split streams of every type equal their plain twins');
}

done_testing();
