# DuckDB and pyarrow read what is written as Parquet, with equal values and
# usable statistics.  The rules that need no other reader are in
# test/pgtap/export_parquet.sql.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

plan skip_all => 'STARLOAD_DUCKDB and STARLOAD_PYARROW name no other readers'
  unless $ENV{STARLOAD_DUCKDB} && $ENV{STARLOAD_PYARROW};

my $node = PostgreSQL::Test::Cluster->new('parquet_write');
$node->init(extra => [ '--encoding=UTF8', '--no-locale' ]);
$node->start;
my $dir = PostgreSQL::Test::Utils::tempdir();

sub sql { return $node->safe_psql('postgres', shift); }

sub output_of
{
	my @command = @_;
	my ($out, $error) = run_command(\@command);
	diag $error if $error;
	return $out;
}

sub duckdb { return output_of($ENV{STARLOAD_DUCKDB}, '-list', '-noheader', '-c', shift); }
sub pyarrow { return output_of($ENV{STARLOAD_PYARROW}, 'test/lib/parquet_pyarrow.py', glob shift); }

sub same_lines
{
	my ($got, $expected, $label) = @_;
	my @got = split /\n/, $got;
	my @expected = split /\n/, $expected;
	my ($line) = grep { ($got[$_] // '') ne $expected[$_] } 0 .. $#expected;
	return is_deeply([ split /\|/, $got[$line] // '' ], [ split /\|/, $expected[$line] ], "$label: line $line")
	  if defined $line;
	return ok(@got == @expected && @got > 0, $label);
}

# How PostgreSQL and DuckDB print a value @ as parquet_pyarrow.py does.
sub time_as
{
	my ($infinity, $ours, $theirs) = @_;
	return [
		map { "CASE WHEN @ = 'infinity' THEN $infinity WHEN @ = '-infinity' THEN -$infinity ELSE $_ END" } $ours,
		$theirs
	];
}
my %shown = (
	number => [ '@', '@' ],
	fraction => [ '@', q{regexp_replace(@::text, '^(-?)\.', '\10.')} ],
	float4 => [ q{('x' || encode(float4send(@), 'hex'))::bit(32)}, '@::bit' ],
	float8 => [ q{('x' || encode(float8send(@), 'hex'))::bit(64)}, '@::bit' ],
	date => time_as(2147483647, "@ - '1970-01-01'", "@ - date '1970-01-01'"),
	time => [ '(extract(epoch FROM @) * 1e6)::int8', "date_diff('microsecond', time '00:00', @)" ],
	stamp => time_as(9223372036854775807, '(extract(epoch FROM @) * 1e6)::int8', 'epoch_us(@)'),
	uuid => [ 'md5(uuid_send(@))', q{md5(unhex(replace(@::text, '-', '')))} ],
	bytes => [ 'md5(@)', 'md5(@)' ],
	text => [ "CASE WHEN @ IS NOT NULL THEN md5(concat(@)) END", 'md5(@::text)' ]);

# Our type, DuckDB's, how it is shown, values from n, and values at its edges.
my @types = (
	[ 'bool', 'BOOLEAN', 'number', 'n % 3 = 0' ],
	[ 'int2', 'SMALLINT', 'number', 'signed(4)', -32768, 32767 ],
	[ 'int4', 'INTEGER', 'number', 'signed(9)', -2147483648, 2147483647 ],
	[ 'int4', 'INTEGER', 'number', 'signed(8)', -536870912, 536870911 ],
	[ 'int4', 'INTEGER', 'number', 'n' ],
	[ 'int8', 'BIGINT', 'number', 'signed(18)', '-9223372036854775808', '9223372036854775807' ],
	[ 'int8', 'BIGINT', 'number', 'signed(16)' ],
	[ 'float4', 'FLOAT', 'float4', 'signed(9)', '-0', 'infinity', '-infinity' ],
	[ 'float8', 'DOUBLE', 'float8', 'signed(99)', '-0', 'NaN', '5e-324' ],
	[ 'numeric(9,2)', 'DECIMAL(9,2)', 'number', 'signed(6)', '9999999.99', '-0.01', 0 ],
	[ 'numeric(18,7)', 'DECIMAL(18,7)', 'number', 'signed(10)', '-99999999999.9999999', '1e-7', '1e10' ],
	[ 'numeric(38,9)', 'DECIMAL(38,9)', 'number', 'signed(28)', '9' x 29 . '.' . '9' x 9, '-1e28', '-1e-9' ],
	[ 'numeric(38)', 'DECIMAL(38,0)', 'number', 'signed(37)', '9' x 38, '-' . '9' x 38 ],
	[ 'numeric(5,-2)', 'DECIMAL(7,0)', 'number', 'signed(6)', 9999900 ],
	[ 'numeric(2,5)', 'DECIMAL(5,5)', 'fraction', 'signed(1) / 20000', '-0.00099' ],
	[ 'price', 'DECIMAL(7,2)', 'number', 'abs(signed(4))' ],
	[ 'date', 'DATE', 'date', "date '2000-01-01' + signed(5)::int", qw(infinity -infinity 5874897-12-31), '4713-01-01 BC' ],
	[ 'time', 'TIME', 'time', "time '00:00' + random() * interval '23h'", '00:00', '24:00' ],
	[ 'timestamp', 'TIMESTAMP', 'stamp', "timestamp '2000-01-01' + signed(9) * interval '1s'", qw(infinity -infinity), '4713-01-01 BC' ],
	[ 'timestamptz', 'TIMESTAMP WITH TIME ZONE', 'stamp', "now() + n * interval '1h'", '200000-01-01' ],
	[ 'uuid', 'UUID', 'uuid', 'md5(n::text)' ],
	[ 'bytea', 'BLOB', 'bytes', 'sha256(int4send(n))', '', '\xfe' . 'ff' x 70 ],
	[ 'text', 'VARCHAR', 'text', "repeat(chr(200 + n), n % 50)", '', '語' x 30 ],
	[ 'varchar(9)', 'VARCHAR', 'text', 'n' ],
	[ 'char(6)', 'VARCHAR', 'text', 'n' ],
	[ 'json', 'JSON', 'text', "json_build_object('n', n)", '{ "a" : 1, "a" : 2 }' ],
	[ 'jsonb', 'JSON', 'text', "to_jsonb(repeat('x', n % 90))" ],
	[ 'numeric', 'VARCHAR', 'text', 'signed(50)', 'NaN', '1.500' ],
	[ 'numeric(50,3)', 'VARCHAR', 'text', 'signed(45)' ],
	[ 'interval', 'VARCHAR', 'text', "signed(9) * interval '1s'", '-1 mon +1 day' ],
	[ 'timetz', 'VARCHAR', 'text', "'12:00+05:30'" ],
	[ 'daterange', 'VARCHAR', 'text', "daterange('2000-01-02', date '2000-01-02' + n)" ],
	[ 'mood', 'VARCHAR', 'text', "'glad'" ],
	[ 'int2vector', 'VARCHAR', 'text', "'1 2'" ]);

# Each type has varied values, few values, and lists.
my (@columns, @duckdb_types, @ours, @theirs);
for my $i (0 .. $#types)
{
	my ($type, $duckdb_type, $kind, $value, @edges) = @{ $types[$i] };
	my $edges = join '', map { "WHEN $_ THEN '$edges[$_ - 1]'::$type " } 1 .. @edges;
	my ($ours, $theirs) = map { "coalesce(($_)::text, 'null')" } @{ $shown{$kind} };

	push @columns, "CASE n ${edges}WHEN 9 + n / 50 * 50 THEN NULL::$type ELSE ($value)::$type END AS v$i";
	push @duckdb_types, $duckdb_type, $duckdb_type, $duckdb_type . '[]';
	push @ours, (map { $ours =~ s/@/$_$i/gr } qw(v few)),
	  "CASE WHEN list$i IS NULL THEN 'null' ELSE '[' || array_to_string(ARRAY(SELECT "
	  . ($ours =~ s/@/e/gr)
	  . " FROM unnest(list$i) e), ';') || ']' END";
	push @theirs, (map { $theirs =~ s/@/$_$i/gr } qw(v few)),
	  "coalesce('[' || array_to_string([" . ($theirs =~ s/@/e/gr) . " FOR e IN list$i], ';') || ']', 'null')";
}
my $shapes = join ', ', map {
	"a.v$_, b.v$_ AS few$_, (CASE WHEN a.n % 7 > 0 THEN (ARRAY[a.v$_, NULL, b.v$_])[1 : a.n % 4] END)::$types[$_][0]\[] AS list$_"
} 0 .. $#types;

sql(qq{
	CREATE EXTENSION pg_starload;
	CREATE DOMAIN price AS numeric(7, 2);
	CREATE TYPE mood AS ENUM ('glad');
	CREATE FUNCTION signed(digits int) RETURNS float8 RETURN (random() * 2 - 1) * 10 ^ (random() * digits);
	SELECT setseed(0.4);
	CREATE TABLE varied AS SELECT n, @{[ join ', ', @columns ]} FROM generate_series(1, 500) n;
	CREATE TABLE sample AS SELECT $shapes
	FROM varied a JOIN varied b ON b.n = 1 + CASE WHEN a.n < 300 THEN a.n % 11 ELSE a.n / 43 END ORDER BY a.n});

my $expected = sql('SELECT ' . join(', ', @ours) . ' FROM sample');
my $read = 'SELECT ' . join(', ', @theirs) . ' FROM';

# The session's styles must not reach the file.
my %options = (
	zstd => '',
	none => ", compression => 'none', max_rows => 499",
	snappy => ", compression => 'snappy', max_rows => 257",
	gzip => ", compression => 'gzip', max_bytes => 500000",
	lz4 => ", compression => 'lz4'");
sql("SET DateStyle = German; SET IntervalStyle = sql_standard; SET TimeZone = 'Asia/Kathmandu';" . join '',
	map { "SELECT starload.export('sample', '$dir/$_.parquet' $options{$_});" } sort keys %options);
$expected = "$expected\n" x keys %options;
same_lines(pyarrow("$dir/*.parquet"), $expected, 'pyarrow reads every type');
same_lines(duckdb("$read '$dir/*.parquet'"), $expected, 'DuckDB reads every type');
is( duckdb("SELECT column_type FROM (DESCRIBE FROM '$dir/zstd_0001.parquet')"),
	join("\n", @duckdb_types),
	'DuckDB sees the types');
is(duckdb("SELECT DISTINCT compression FROM parquet_metadata('$dir/*.parquet') ORDER BY ALL"),
	"GZIP\nLZ4_RAW\nSNAPPY\nUNCOMPRESSED\nZSTD", 'and the compressions');
is( duckdb(qq{
		SELECT DISTINCT compression, encodings FROM parquet_metadata('$dir/zstd_0001.parquet') ORDER BY ALL}),
	"ZSTD|PLAIN, RLE, RLE_DICTIONARY\nZSTD|RLE, DELTA_BINARY_PACKED\nZSTD|RLE, PLAIN",
	'zstd is the default, and each encoding was tried');

# Several pages in a chunk, and several row groups from several processes.
sql(q{
	CREATE TABLE large AS
	SELECT n, CASE WHEN n % 100 > 0 THEN repeat(md5(n::text), 40) END AS words,
	       repeat('é', 200) || n % 3 AS few, CASE WHEN n = 7000 THEN 'NaN' ELSE n::float8 END AS float,
	       CASE WHEN n % 1100 = 0 THEN ARRAY(SELECT generate_series(n::int8, n + 19999)) END AS list
	FROM generate_series(1, 11000) n});
my $sums = q{SELECT count(*), sum(n), count(words), min(md5(words)), max(md5(few || n)), sum(list[20000]) FROM};
for my $files (1, 3)
{
	my $set = "'$dir/large${files}_*.parquet'";

	sql("SELECT starload.export('large', '$dir/large$files.parquet', files => $files, jobs => 3)");
	is(duckdb("$sums $set"), sql("$sums large"), "a large table in $files files");
	is(duckdb("SELECT count(*) > $files FROM parquet_metadata($set) WHERE column_id = 0"),
		'true', 'has several row groups');
}
is(scalar(split /\n/, pyarrow("$dir/large1_*.parquet")), 11000, 'whose statistics are those of their values');
for my $condition ('n = 8999', 'float > 1e9', "words >= 'ff'", "few = repeat('é', 200) || 2")
{
	is( duckdb("SELECT count(*) FROM '$dir/large1_*.parquet' WHERE $condition"),
		sql("SELECT count(*) FROM large WHERE $condition"),
		"skipping row groups loses no row with $condition");
}

sql("SELECT starload.export('TABLE sample LIMIT 0', '$dir/empty.parquet')");
is(duckdb("SELECT count(*), count(list1) FROM '$dir/empty_0001.parquet'"), '0|0', 'an empty file has its columns');

sql("CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0");
$node->safe_psql(
	'latin', qq{
	SET client_encoding = 'UTF8';
	CREATE EXTENSION pg_starload;
	SELECT starload.export(\$\$SELECT 'é' AS "ü", ARRAY['ß'], '\\xe9'::bytea\$\$, '$dir/latin.parquet')});
is(duckdb(qq{SELECT "ü", "array"[1], hex(bytea) FROM '$dir/latin_0001.parquet'}), 'é|ß|E9', 'text is in UTF-8');

done_testing();
