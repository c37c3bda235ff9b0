# Build small Parquet files byte by byte: the layouts of old writers, and the
# damage that no writer makes.
#
# A Thrift struct is a hash from field numbers to values.  A value is an
# integer, a hash, an array of hashes, or a reference to a string.
package ParquetFile;

use strict;
use warnings;

use Exporter 'import';

our @EXPORT_OK = qw(parquet_file framed leaf group page dictionary levels varint write_bytes
  INT32 INT64 INT96 BYTE_ARRAY FIXED REQUIRED OPTIONAL REPEATED);

sub INT32      { return 1; }
sub INT64      { return 2; }
sub INT96      { return 3; }
sub BYTE_ARRAY { return 6; }
sub FIXED      { return 7; }
sub REQUIRED   { return 0; }
sub OPTIONAL   { return 1; }
sub REPEATED   { return 2; }

sub varint
{
	my ($number) = @_;

	return $number < 128 ? chr $number : chr($number & 127 | 128) . varint($number >> 7);
}

sub zigzag
{
	my ($number) = @_;

	return varint($number < 0 ? -2 * $number - 1 : 2 * $number);
}

# Returns the type and the bytes.
sub thrift
{
	my ($value) = @_;

	return (6, zigzag($value)) if !ref $value;
	return (8, varint(length $$value) . $$value) if ref $value eq 'SCALAR';
	return (9, "\xFC" . varint(scalar @$value) . join '', map { (thrift($_))[1] } @$value) if ref $value eq 'ARRAY';

	my $bytes = '';
	for my $field (sort { $a <=> $b } keys %$value)
	{
		my ($type, $content) = thrift($value->{$field});
		$bytes .= chr($type) . zigzag($field) . $content;
	}
	return (12, "$bytes\0");
}

sub leaf
{
	my ($name, $repetition, $type, %more) = @_;

	return { 1 => $type, 3 => $repetition, 4 => \$name, %more };
}

sub group
{
	my ($name, $repetition, $children, %more) = @_;

	return { 3 => $repetition, 4 => \$name, 5 => $children, %more };
}

# Levels as version 1 has them, each in a run of its own.
sub levels
{
	my @levels = @_;

	return pack 'V/a', join '', map { "\x02" . chr } @levels;
}

# A data page.  %header replaces fields of its header, or gives the encoding.
sub page
{
	my ($entries, $bytes, %header) = @_;
	my $data = { 1 => $entries, 2 => delete $header{encoding} // 0, 3 => 3, 4 => 3 };

	return (thrift({ 1 => 0, 2 => length $bytes, 3 => length $bytes, 5 => $data, %header }))[1] . $bytes;
}

sub dictionary
{
	my ($entries, $bytes) = @_;

	return (thrift({ 1 => 2, 2 => length $bytes, 3 => length $bytes, 7 => { 1 => $entries, 2 => 0 } }))[1] . $bytes;
}

sub framed
{
	my ($pages, $footer) = @_;

	return "PAR1$pages$footer" . pack('V', length $footer) . 'PAR1';
}

# A file of one row group and one leaf.  "chunk" and "footer" replace fields of
# the metadata.
sub parquet_file
{
	my (%file) = @_;
	my @schema = @{ $file{schema} };
	my $rows = $file{rows} // 1;
	my $chunk = { 1 => $schema[-1]{1}, 4 => 0, 5 => $file{entries} // $rows, 9 => 4, %{ $file{chunk} // {} } };
	my $footer = {
		1 => 1,
		2 => [ group('schema', REQUIRED, 1), @schema ],
		3 => $rows,
		4 => [ { 1 => [ { 3 => $chunk } ], 3 => $rows } ],
		%{ $file{footer} // {} }
	};

	return framed($file{pages} // '', (thrift($footer))[1]);
}

sub write_bytes
{
	my ($path, $bytes) = @_;

	open my $file, '>:raw', $path or die "$path: $!";
	print {$file} $bytes;
	close $file or die "$path: $!";
	return $path;
}

1;
