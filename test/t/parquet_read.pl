# Parquet files that are built by hand: old layouts, the edges of types, and
# damage of each kind.
use strict;
use warnings;

use Compress::Zlib qw(crc32);
use ParquetFile qw(parquet_file framed leaf group page dictionary levels varint write_bytes
  INT32 INT64 INT96 BYTE_ARRAY FIXED REQUIRED OPTIONAL REPEATED);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $node = PostgreSQL::Test::Cluster->new('parquet_read');
$node->init(extra => [qw(--encoding=UTF8 --no-locale)]);
$node->start;
my $dir = PostgreSQL::Test::Utils::tempdir();

# The new column's type and values, or the error.
my $setup = <<'END';
CREATE EXTENSION pg_starload;
CREATE FUNCTION reading(path text, OUT result text) LANGUAGE plpgsql AS $$
DECLARE
	detail text;
BEGIN
	PERFORM starload.import('t', path);
	SELECT (SELECT format_type(atttypid, atttypmod) FROM pg_attribute WHERE attrelid = 't'::regclass AND attnum = 1)
		|| ': ' || coalesce(string_agg(coalesce(c::text, 'null'), ' | '), '') INTO result FROM t;
	DROP TABLE t;
EXCEPTION WHEN OTHERS THEN
	GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
	result := SQLERRM || '. ' || detail;
END $$;
END
$node->safe_psql('postgres', $setup);

my @cases;

sub expect
{
	my ($label, $expected, @file) = @_;

	push @cases, [ $label, $expected, write_bytes("$dir/" . @cases . '.parquet', @file > 1 ? parquet_file(@file) : @file) ];
	return;
}

# A required column, with each value's bytes.
sub flat
{
	my ($type, $more, @values) = @_;

	return (schema => [ leaf('c', REQUIRED, $type, %$more) ], rows => scalar @values, pages => page(scalar @values, join '', @values));
}

sub int32s { my @values = @_; return map { pack 'l<', $_ } @values; }
sub int64s { my @values = @_; return map { pack 'q<', $_ } @values; }
sub strings { my @values = @_; return map { pack 'V/a', $_ } @values; }

# Lists
my @list = (6 => 3);
my $ints = join '', int32s(1, 2, 3);
my @four_rows = (rows => 4, entries => 5, pages => page(5, levels(0, 1, 0, 0, 0) . levels(2, 2, 0, 1, 2) . $ints));
my $four_lists = 'integer[]: {1,2} | null | {} | {3}';
my @two_levels = (schema => [ group('c', OPTIONAL, 1, @list), leaf('e', REPEATED, INT32) ]);
my @bare = (schema => [ leaf('c', REPEATED, INT32) ]);

expect('a list of two levels', $four_lists, @two_levels, @four_rows);
expect('a list with other names', $four_lists, @four_rows,
	schema => [ group('c', OPTIONAL, 1, @list), group('bag', REPEATED, 1), leaf('array_element', REQUIRED, INT32) ]);
expect('a repeated column', 'integer[]: {1,2} | {} | {3}', @bare, rows => 3, entries => 4,
	pages => page(4, levels(0, 1, 0, 0) . levels(1, 1, 0, 1) . $ints));
expect('a list that goes on in the next page', 'text[]: {"a b",NULL,"NULL"} | {""}', rows => 2, entries => 4,
	schema => [ group('c', REQUIRED, 1, @list), group('list', REPEATED, 1), leaf('element', OPTIONAL, BYTE_ARRAY, 6 => 0) ],
	pages => page(2, levels(0, 1) . levels(2, 1) . join '', strings('a b')) . page(2, levels(1, 0) . levels(2, 2) . join '', strings('NULL', '')));
for my $name (qw(array c_tuple))
{
	expect("a list of tuples named $name", qr/column "c" .* is nested/, @four_rows,
		schema => [ group('c', OPTIONAL, 1, @list), group($name, REPEATED, 1), leaf('e', REQUIRED, INT32) ]);
}
expect('a list of lists', qr/column "c" .* is nested/, @four_rows,
	schema => [ group('c', OPTIONAL, 1, @list), group('list', REPEATED, 1), leaf('e', REPEATED, INT32) ]);
expect('deep groups', qr/column "c" .* is nested/, schema => [ (group('c', OPTIONAL, 1)) x 5000, leaf('e', OPTIONAL, INT32) ]);

# Types
my $out_of_range = qr/column "c" in row 2 of .* outside the range/;
my %decimal = (6 => 5, 7 => 2, 8 => 4);

expect('dates', 'date: 1970-01-01 | 1969-12-31 | infinity | -infinity', flat(INT32, { 6 => 6 }, int32s(0, -1, 2**31 - 1, 1 - 2**31)));
expect('too early a date', $out_of_range, flat(INT32, { 6 => 6 }, int32s(0, -3_000_000)));
expect('milliseconds', 'timestamp without time zone: 1969-12-31 23:59:59.999', flat(INT64, { 6 => 9 }, int64s(-1)));
expect('too many milliseconds', $out_of_range, flat(INT64, { 6 => 9 }, int64s(0, 1 << 60)));
my $nanoseconds = { 10 => { 8 => { 2 => { 3 => {} } } } };
expect('whole microseconds', 'timestamp without time zone: 1969-12-31 23:59:59.999999', flat(INT64, $nanoseconds, int64s(-1000)));
expect('nanoseconds', qr/row 2 .*"cut_nanoseconds"/, flat(INT64, $nanoseconds, int64s(0, 1999)));
expect('nanoseconds in an INT96', qr/"cut_nanoseconds"/, flat(INT96, {}, pack 'q< l<', 1, 2_440_589));
expect("a damaged schema of Arrow's", 'bigint: 7', flat(INT64, {}, int64s(7)), footer => { 5 => [ { 1 => \'ARROW:schema', 2 => \('/' x 40) } ] });
expect('a time past midnight', $out_of_range, flat(INT32, { 6 => 7 }, int32s(86_400_000, 86_400_001)));
expect('INT96', 'timestamp without time zone: 1970-01-02 00:00:01.5', flat(INT96, {}, pack 'q< l<', 1_500_000_000, 2_440_589));
expect('too late an INT96', $out_of_range, flat(INT96, {}, map { pack 'q< l<', 0, $_ } 2_440_589, 216_000_000));
expect('unsigned', 'bigint: 4294967295', flat(INT32, { 6 => 13 }, int32s(-1)));
expect('long unsigned', 'numeric(20,0): 18446744073709551615 | 7', flat(INT64, { 6 => 14 }, int64s(-1, 7)));
expect('too large for 16 bits', $out_of_range, flat(INT32, { 6 => 16 }, int32s(32767, 32768)));
expect('decimals', 'numeric(4,2): -99.99 | 0.00 | 0.01', flat(INT32, \%decimal, int32s(-9999, 0, 1)));
expect('too many digits', $out_of_range, flat(INT32, \%decimal, int32s(9999, 10000)));
expect('decimals in bytes', 'numeric(30,2): -0.01 | 1.28 | 92233720368547758.08 | -184467440737095516.16',
	flat(BYTE_ARRAY, { %decimal, 8 => 30 }, strings("\xFF" x 20, "\0\x80", "\0\x80" . "\0" x 7, "\xFF" . "\0" x 8)));
expect('too many digits in bytes', $out_of_range, flat(BYTE_ARRAY, \%decimal, strings("\1", "\1" x 12)));
expect('text as it is', "text:  |  a  | NULL | \\N | \xC3\xA9", flat(BYTE_ARRAY, { 6 => 0 }, strings('', ' a ', 'NULL', '\\N', "\xC3\xA9")));
expect('text that is not UTF-8', qr/row 2 .* not valid UTF-8/, flat(BYTE_ARRAY, { 6 => 0 }, strings('a', "\xE9")));
expect('a zero byte', qr/row 1 .* zero byte/, flat(BYTE_ARRAY, { 6 => 0 }, strings("a\0")));
expect('too short a uuid', qr/column "c" .* type that cannot be read/, flat(FIXED, { 2 => 4, 10 => { 14 => {} } }, 'abcd'));
expect('no rows', 'integer: ', flat(INT32, {}));

sub recording
{
	my ($json) = @_;

	return (footer => { 5 => [ { 1 => \'pg_starload.types', 2 => \$json } ] });
}
my @text = flat(BYTE_ARRAY, { 6 => 0 }, strings('1.50'));
expect('a recorded type', 'numeric: 1.50', @text, recording('{"b": "date", "c": "numeric"}'));
expect('a recorded precision', 'timestamp(3) without time zone: 1970-01-01 00:00:00',
	flat(INT64, { 6 => 10 }, int64s(0)), recording('{"c": "timestamp(3) without time zone"}'));
expect('a record that is out of date', 'numeric(4,2): 0.15', flat(INT32, \%decimal, int32s(15)), recording('{"c": "numeric(4,1)"}'));
expect('a record that is a command', qr/syntax error/, @text, recording('{"c": "int); DROP TABLE t; --"}'));
expect('a record that is not JSON', qr/is damaged.*not a JSON object/, @text, recording('{"c"'));

# Damage
my @one = flat(INT32, {}, int32s(7));
my ($seven) = int32s(7);
my $most = 2**31 - 1;
my $whole = parquet_file(@one);
my $checksum = unpack 'l', pack 'L', crc32($seven);

expect('a checksum', 'integer: 7', @one, pages => page(1, $seven, 4 => $checksum));
expect('a wrong checksum', qr/Column "c" .* checksum/, @one, pages => page(1, $seven, 4 => $checksum + 1));
expect('an empty file', qr/is not a Parquet file/, '');
expect('CSV', qr/is not a Parquet file/, "c\n1\n2\n3\n4\n5\n6\n");
expect('encryption', qr/is encrypted/, $whole =~ s/PAR1/PARE/gr);
expect('a file cut short', qr/cut short/, substr $whole, 0, -1);
expect('a long footer', qr/footer is longer/, substr($whole, 0, -8) . "\xFF\xFF\xFF\xFFPAR1");
expect('deep metadata', qr/metadata before byte \d+ is not valid/, framed('', "\xFC" x 100_000));
expect('a long schema', qr/metadata before byte/, framed('', "\x29\xFC" . varint($most)));
expect('many children', qr/schema is not valid/, @one, schema => [ group('c', OPTIONAL, $most), leaf('e', OPTIONAL, INT32) ]);
expect('a wrong total', qr/should have 2 rows/, @one, footer => { 3 => 2 });
expect('many rows', qr/another number of rows/, @one, rows => 1 << 60, entries => 1);
expect('few rows of lists', qr/more rows than/, @two_levels, @four_rows, rows => 3);
expect('many rows of lists', qr/fewer rows than/, @two_levels, @four_rows, rows => 5);
expect('a chunk outside the file', qr/wrong type or place/, @one, chunk => { 9 => 1 << 40 });
expect('a long page', qr/impossible sizes/, @one, pages => page(1, $seven, 3 => $most));
expect('many values', qr/more values than/, @one, pages => page($most, $seven));
expect('few values', qr/values are not valid/, @one, rows => 2, pages => page(2, $seven));
expect('a long string', qr/values are not valid/, flat(BYTE_ARRAY, {}, "\xFF\xFF\xFF\x7Fa"));
expect('a long dictionary', qr/dictionary is not valid/, @text, pages => dictionary($most, "\0" x 8));
expect('an index past the dictionary', qr/values are not valid/, @one, pages => dictionary(1, $seven) . page(1, "\1\2\1", encoding => 8));
expect('no dictionary', qr/values are not valid/, @one, pages => page(1, "\1\2\0", encoding => 8));
expect('too high a level', qr/levels are not valid/, @two_levels, pages => page(1, levels(0) . levels(3) . $seven));
expect('a list without a start', qr/middle of a list/, @bare, pages => page(1, levels(1) . levels(1) . $seven));
expect('a list of two billion', qr/list in column "c" in row 1 .* too long/, @bare, entries => $most,
	pages => dictionary(1, $seven) . page($most, pack('V/a V/a', "\2\0" . varint(2 * $most - 2) . "\1", varint(2 * $most) . "\1") . "\0" . varint(2 * $most), encoding => 8));
for my $codec (1, 2, 6, 7)
{
	expect("a huge page in codec $codec", qr/cannot decompress/, @one, chunk => { 4 => $codec }, pages => page(1, $seven, 2 => $most));
	expect("noise in codec $codec", qr/decompress/, @one, chunk => { 4 => $codec });
}
expect('Brotli', qr/column "c" .* Brotli compression, which is not supported/, @one, chunk => { 4 => 4 });
expect('a newer encoding', qr/column "c" .* encoding number 10/, @one, pages => page(1, $seven, encoding => 10));

for my $bulk (qw(on off))
{
	my @results = split /\n/, $node->safe_psql('postgres', join '', "SET starload.bulk = $bulk;", map { "SELECT reading('$_->[2]');" } @cases);

	for my $case (@cases)
	{
		my ($label, $expected) = @$case;

		(ref $expected ? \&like : \&is)->(shift @results, $expected, "$label, bulk $bulk");
	}
}

my $bytes = write_bytes("$dir/bytes.parquet", parquet_file(flat(BYTE_ARRAY, {}, strings('ab', "\xC3\xA9"))));
is($node->safe_psql('postgres', "SELECT * FROM starload.read_file('$bytes') AS t(c varchar(2))"),
	"ab\n\xC3\xA9", 'bytes for a string are its text');
write_bytes($bytes, parquet_file(flat(BYTE_ARRAY, {}, strings('ab', "\xE9"))));
like(($node->psql('postgres', "SELECT * FROM starload.read_file('$bytes') AS t(c text)"))[2],
	qr/invalid byte sequence.*row 2 of file/is, 'unless they are not UTF-8');

# The value of a file's column as this type, after some settings.
sub read_as
{
	my ($type, $settings, @file) = @_;
	my $path = write_bytes("$dir/typed.parquet", parquet_file(@file));

	return $node->safe_psql('postgres', "$settings; SELECT * FROM starload.read_file('$path') AS t(c $type)");
}

# One list of a value and a null.
sub with_null
{
	my ($type, $more, $value) = @_;

	return (entries => 2, pages => page(2, levels(0, 1) . levels(2, 1) . $value),
		schema => [ group('c', REQUIRED, 1, @list), group('list', REPEATED, 1), leaf('element', OPTIONAL, $type, %$more) ]);
}

$node->safe_psql('postgres', 'CREATE DOMAIN word AS varchar(2); CREATE DOMAIN words AS word[]');
is(read_as($_, '', with_null(BYTE_ARRAY, {}, strings('ab'))), '{ab,NULL}', "a list of bytes for $_ is their text")
  for qw(text[] varchar(2)[] words text);
is(read_as('bytea[]', '', with_null(BYTE_ARRAY, {}, strings('ab'))), '{"\\\\x6162",NULL}', 'and for bytea[] the bytes');
is(read_as('text[]', 'SET array_nulls = off', with_null(BYTE_ARRAY, { 6 => 0 }, strings('ab'))),
	'{ab,NULL}', 'a null element is null whatever array_nulls says');

my $tokyo = "SET TimeZone = 'Asia/Tokyo'";
my @older = flat(INT64, { 6 => 10 }, int64s(0));
is(read_as('timestamptz', $tokyo, @older), '1970-01-01 09:00:00+09', 'the older annotation means UTC');
is(read_as('timestamp', $tokyo, @older), '1970-01-01 00:00:00', 'but is not moved for a timestamp');
is(read_as('timestamptz[]', $tokyo, with_null(INT64, { 6 => 9 }, int64s(0))), '{"1970-01-01 09:00:00+09",NULL}', 'in a list too');
is(read_as('timestamptz(0)', $tokyo, flat(INT96, {}, pack 'q< l<', 1000, 2_440_588)), '1970-01-01 09:00:00+09', 'INT96 means UTC');
is(read_as('timestamptz', $tokyo, flat(INT64, { 6 => 10, 10 => { 8 => { 2 => { 2 => {} } } } }, int64s(0))),
	'1970-01-01 00:00:00+09', 'a local timestamp stays local');

my $accent = write_bytes("$dir/accent.parquet", parquet_file(flat(BYTE_ARRAY, { 6 => 0 }, strings("\xC3\xA9", 'e'))));
$node->safe_psql('postgres', 'CREATE DATABASE latin TEMPLATE template0 ENCODING LATIN1');
is($node->safe_psql('latin', "$setup SELECT encode(convert_to(reading('$accent'), 'LATIN1'), 'escape')"),
	'text: \351 | e', "text takes the database's encoding");

done_testing();
