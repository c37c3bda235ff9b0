/*
 * parquet_decode.c
 *	  Decoding the levels and values in a Parquet page.
 *
 * A few bytes can stand for millions of values, so each decoder keeps its
 * place and yields only as many as it is asked for.  No count in a page
 * decides how much memory is taken.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "format/parquet_decode.h"
#include "format/thrift_read.h"

#define INT96_BYTES 12
#define MAX_RUN_WIDTH 32
#define MAX_DELTA_WIDTH 64

static inline uint64
bytes_left(const ByteRange *bytes)
{
	return bytes->end - bytes->next;
}

bool
take_bytes(ByteRange *bytes, uint64 length, ByteRange *taken)
{
	if (length > bytes_left(bytes))
		return false;
	taken->next = bytes->next;
	bytes->next += length;
	taken->end = bytes->next;
	return true;
}

/* Bytes that follow their length. */
bool
take_counted_bytes(ByteRange *bytes, ByteRange *taken)
{
	return take_bytes(bytes, sizeof(uint32), taken) &&
		   take_bytes(bytes, load_uint32(taken->next), taken);
}

static bool
take_varint(ByteRange *bytes, uint64 *value)
{
	*value = 0;
	for (int shift = 0; shift < 64 && bytes->next < bytes->end; shift += 7)
	{
		uint8 byte = *bytes->next++;

		*value |= (uint64) (byte & 0x7F) << shift;
		if (byte < 0x80)
			return true;
	}
	return false;
}

/*
 * Take count packed values, or as many as there are: some writers leave out
 * the padding of the last.  Returns how many.
 */
static uint64
take_packed(ByteRange *bytes, uint64 count, int width, const char **packed)
{
	if (width > 0)
		count = Min(count, bytes_left(bytes) * BITS_PER_BYTE / width);
	*packed = bytes->next;
	bytes->next += (count * width + BITS_PER_BYTE - 1) / BITS_PER_BYTE;
	return count;
}

static inline uint64
unpack(const char *packed, uint64 bit, int width)
{
	const char *first = packed + bit / BITS_PER_BYTE;
	int shift = bit % BITS_PER_BYTE;
	uint64 word = load_uint64(first) >> shift;

	if (unlikely(shift + width > 64))
		word |= (uint64) (uint8) first[sizeof(uint64)] << (64 - shift);
	return width == 64 ? word : word & (((uint64) 1 << width) - 1);
}

void
runs_start(RunDecoder *runs, ByteRange bytes, int width)
{
	*runs = (RunDecoder){.bytes = bytes, .width = width};
}

static bool
open_run(RunDecoder *runs)
{
	uint64 header;
	ByteRange value;

	if (!take_varint(&runs->bytes, &header) || header > PG_UINT32_MAX)
		return false;
	if (header & 1)
	{
		/* Packed values come in groups of eight. */
		runs->left = take_packed(&runs->bytes, (header >> 1) * 8, runs->width,
								 &runs->packed);
		runs->bit = 0;
		return true;
	}
	if (!take_bytes(&runs->bytes,
					(runs->width + BITS_PER_BYTE - 1) / BITS_PER_BYTE, &value))
		return false;
	runs->left = header >> 1;
	runs->packed = NULL;
	runs->repeated = (uint32) unpack(value.next, 0,
									 (int) bytes_left(&value) * BITS_PER_BYTE);
	return (uint64) runs->repeated >> runs->width == 0;
}

bool
runs_decode(RunDecoder *runs, uint32 *out, int count)
{
	while (count > 0)
	{
		RunDecoder run;
		int n;

		if (runs->left == 0 && !open_run(runs))
			return false;

		/* The compiler knows that writing to out leaves a copy alone. */
		run = *runs;
		n = (int) Min(count, run.left);
		if (run.packed)
			for (int i = 0; i < n; i++)
				out[i] = (uint32) unpack(
					run.packed, run.bit + (uint64) i * run.width, run.width);
		else
			for (int i = 0; i < n; i++)
				out[i] = run.repeated;
		runs->bit += (uint64) n * run.width;
		runs->left -= n;
		out += n;
		count -= n;
	}
	return true;
}

/* The first value is in the header.  It is yielded as a difference of 0. */
static bool
deltas_start(DeltaDecoder *deltas, ByteRange bytes)
{
	uint64 block_values;
	uint64 total;
	uint64 first;

	/* A page of nulls may have no header. */
	*deltas = (DeltaDecoder){.bytes = bytes, .packed = bytes.next};
	if (bytes_left(&bytes) == 0)
		return true;
	if (!take_varint(&deltas->bytes, &block_values) ||
		!take_varint(&deltas->bytes, &deltas->miniblocks) ||
		!take_varint(&deltas->bytes, &total) ||
		!take_varint(&deltas->bytes, &first) || block_values > PG_INT32_MAX ||
		total > PG_INT32_MAX || deltas->miniblocks == 0 ||
		block_values % deltas->miniblocks != 0)
		return false;
	deltas->miniblock_values = block_values / deltas->miniblocks;
	deltas->last = zigzag_decode(first);
	deltas->left = Min(total, 1);
	deltas->unopened = total - deltas->left;
	return deltas->miniblock_values > 0 &&
		   deltas->miniblock_values % BITS_PER_BYTE == 0;
}

static bool
open_miniblock(DeltaDecoder *deltas)
{
	if (deltas->unopened == 0)
		return false;
	if (bytes_left(&deltas->widths) == 0)
	{
		uint64 least;

		if (!take_varint(&deltas->bytes, &least) ||
			!take_bytes(&deltas->bytes, deltas->miniblocks, &deltas->widths))
			return false;
		deltas->least_delta = zigzag_decode(least);
	}
	deltas->width = (uint8) *deltas->widths.next++;
	deltas->left = Min(deltas->miniblock_values, deltas->unopened);
	deltas->unopened -= deltas->left;
	deltas->bit = 0;
	return deltas->width <= MAX_DELTA_WIDTH &&
		   take_packed(&deltas->bytes, deltas->miniblock_values, deltas->width,
					   &deltas->packed) >= deltas->left;
}

/* Sums wrap around, as the writer's differences did. */
static bool
deltas_decode(DeltaDecoder *deltas, StoredValue *out, int count, bool narrow)
{
	for (int i = 0; i < count; i++)
	{
		if (deltas->left == 0 && !open_miniblock(deltas))
			return false;
		deltas->last += deltas->least_delta +
						unpack(deltas->packed, deltas->bit, deltas->width);
		deltas->bit += deltas->width;
		deltas->left--;
		out[i].integer = narrow ? (int32) deltas->last : (int64) deltas->last;
	}
	return true;
}

/* Start on the lengths at the front of bytes, and step bytes over them. */
static bool
take_lengths(ByteRange *bytes, DeltaDecoder *lengths)
{
	DeltaDecoder ahead;

	if (!deltas_start(lengths, *bytes))
		return false;
	for (ahead = *lengths; ahead.unopened > 0;)
		if (!open_miniblock(&ahead))
			return false;
	*bytes = ahead.bytes;
	return true;
}

/* Of a value; 0 if that varies, or is less than a byte. */
static int
stored_width(const ParquetType *type)
{
	switch (type->physical)
	{
		case PARQUET_INT32:
		case PARQUET_FLOAT:
			return sizeof(int32);
		case PARQUET_INT64:
		case PARQUET_DOUBLE:
			return sizeof(int64);
		case PARQUET_INT96:
			return INT96_BYTES;
		case PARQUET_FIXED_LEN_BYTE_ARRAY:
			return type->length;
		default:
			return 0;
	}
}

static inline StoredValue
fixed_value(ParquetPhysical physical, const char *data, int width)
{
	if (physical == PARQUET_INT32 || physical == PARQUET_FLOAT)
		return (StoredValue){.integer = (int32) load_uint32(data)};
	if (physical == PARQUET_INT64 || physical == PARQUET_DOUBLE)
		return (StoredValue){.integer = (int64) load_uint64(data)};
	return (StoredValue){.data = data, .length = width};
}

static inline StoredValue
range_value(ByteRange range)
{
	return (StoredValue){.data = range.next,
						 .length = (int) bytes_left(&range)};
}

static bool
decode_plain(ValueDecoder *decoder, StoredValue *out, int count)
{
	ParquetPhysical physical = decoder->type->physical;
	int width = stored_width(decoder->type);
	ByteRange taken;

	if (physical == PARQUET_BOOLEAN)
	{
		if (decoder->bit + count > bytes_left(&decoder->bytes) * BITS_PER_BYTE)
			return false;
		for (int i = 0; i < count; i++)
			out[i].integer =
				(int64) unpack(decoder->bytes.next, decoder->bit++, 1);
	}
	else if (physical == PARQUET_BYTE_ARRAY)
	{
		for (int i = 0; i < count; i++)
		{
			if (!take_counted_bytes(&decoder->bytes, &taken))
				return false;
			out[i] = range_value(taken);
		}
	}
	else
	{
		if (!take_bytes(&decoder->bytes, (uint64) count * width, &taken))
			return false;
		for (int i = 0; i < count; i++)
			out[i] =
				fixed_value(physical, taken.next + (Size) i * width, width);
	}
	return true;
}

/* The bytes must stay until the column chunk has been read. */
bool
decoder_set_dictionary(ValueDecoder *decoder, ByteRange bytes, int count)
{
	uint32 *offsets;
	ByteRange taken;

	decoder->dictionary = bytes.next;
	decoder->dictionary_count = count;
	if (decoder->type->physical != PARQUET_BYTE_ARRAY)
		return take_bytes(&bytes, (uint64) count * stored_width(decoder->type),
						  &taken);

	if (count > bytes_left(&bytes) / sizeof(uint32))
		return false;
	offsets = (uint32 *) buffer_reserve(decoder->pool, &decoder->offsets,
										sizeof(uint32) * count);
	for (int i = 0; i < count; i++)
	{
		offsets[i] = bytes.next - decoder->dictionary;
		if (!take_counted_bytes(&bytes, &taken))
			return false;
	}
	return true;
}

static bool
decode_indexes(ValueDecoder *decoder, StoredValue *out, int count)
{
	ParquetPhysical physical = decoder->type->physical;
	int width = stored_width(decoder->type);
	const char *dictionary = decoder->dictionary;
	const uint32 *offsets = (uint32 *) decoder->offsets.data;
	uint32 indexes[DECODE_BATCH];

	if (!runs_decode(&decoder->runs, indexes, count))
		return false;
	for (int i = 0; i < count; i++)
	{
		if (dictionary == NULL || indexes[i] >= decoder->dictionary_count)
			return false;
		if (physical == PARQUET_BYTE_ARRAY)
		{
			const char *entry = dictionary + offsets[indexes[i]];

			out[i].data = entry + sizeof(uint32);
			out[i].length = (int) load_uint32(entry);
		}
		else
			out[i] = fixed_value(
				physical, dictionary + (Size) indexes[i] * width, width);
	}
	return true;
}

static bool
decode_boolean_runs(ValueDecoder *decoder, StoredValue *out, int count)
{
	uint32 bits[DECODE_BATCH];

	if (!runs_decode(&decoder->runs, bits, count))
		return false;
	for (int i = 0; i < count; i++)
		out[i].integer = bits[i];
	return true;
}

static bool
decode_by_lengths(ValueDecoder *decoder, StoredValue *out, int count)
{
	if (!deltas_decode(&decoder->deltas, out, count, true))
		return false;
	for (int i = 0; i < count; i++)
	{
		ByteRange taken;

		if (!take_bytes(&decoder->bytes, out[i].integer, &taken))
			return false;
		out[i] = range_value(taken);
	}
	return true;
}

/* A value is a prefix of the one before, which it overwrites, and a suffix. */
static bool
decode_by_prefix(ValueDecoder *decoder, StoredValue *out)
{
	StoredValue prefix;
	StoredValue suffix;

	if (!deltas_decode(&decoder->prefixes, &prefix, 1, true) ||
		!decode_by_lengths(decoder, &suffix, 1) || prefix.integer < 0 ||
		prefix.integer > decoder->previous_length)
		return false;
	memcpy(decoder->work.data + prefix.integer, suffix.data, suffix.length);
	out->data = decoder->work.data;
	out->length = decoder->previous_length =
		(int) prefix.integer + suffix.length;
	return decoder->type->physical == PARQUET_BYTE_ARRAY ||
		   out->length == decoder->type->length;
}

/* The page has every value's first byte, then every second byte, and so on. */
static bool
join_streams(ValueDecoder *decoder)
{
	Size size = bytes_left(&decoder->bytes);
	Size width = stored_width(decoder->type);
	const char *next = decoder->bytes.next;
	char *joined = buffer_reserve(decoder->pool, &decoder->work, size);

	if (width == 0 || size % width != 0)
		return false;
	for (Size stream = 0; stream < width && stream < size; stream++)
	{
		CHECK_FOR_INTERRUPTS();
		for (Size at = stream; at < size; at += width)
			joined[at] = *next++;
	}
	decoder->bytes = (ByteRange){joined, joined + size};
	return true;
}

bool
decoder_knows(const ParquetType *type, ParquetEncoding encoding)
{
	switch (encoding)
	{
		case ENCODING_PLAIN:
			return true;
		case ENCODING_PLAIN_DICTIONARY:
		case ENCODING_RLE_DICTIONARY:
			return type->physical != PARQUET_BOOLEAN;
		case ENCODING_RLE:
			return type->physical == PARQUET_BOOLEAN;
		case ENCODING_DELTA_BINARY_PACKED:
			return type->physical == PARQUET_INT32 ||
				   type->physical == PARQUET_INT64;
		case ENCODING_DELTA_LENGTH_BYTE_ARRAY:
			return type->physical == PARQUET_BYTE_ARRAY;
		case ENCODING_DELTA_BYTE_ARRAY:
			return type->physical == PARQUET_BYTE_ARRAY ||
				   type->physical == PARQUET_FIXED_LEN_BYTE_ARRAY;
		case ENCODING_BYTE_STREAM_SPLIT:
			return stored_width(type) > 0;
		default:
			return false;
	}
}

/* Start on a page's values.  If they are all null, there may be no bytes. */
bool
decoder_start(ValueDecoder *decoder, ParquetEncoding encoding, ByteRange bytes)
{
	ByteRange runs = bytes;
	int width;

	decoder->encoding = encoding;
	decoder->bytes = bytes;
	decoder->bit = 0;
	switch (encoding)
	{
		case ENCODING_PLAIN_DICTIONARY:
		case ENCODING_RLE_DICTIONARY:
			width = bytes_left(&runs) > 0 ? (uint8) *runs.next++ : 0;
			runs_start(&decoder->runs, runs, width);
			return width <= MAX_RUN_WIDTH;
		case ENCODING_RLE:
			if (bytes_left(&bytes) > 0 && !take_counted_bytes(&bytes, &runs))
				return false;
			runs_start(&decoder->runs, runs, 1);
			return true;
		case ENCODING_DELTA_BINARY_PACKED:
			return deltas_start(&decoder->deltas, bytes);
		case ENCODING_DELTA_LENGTH_BYTE_ARRAY:
			return take_lengths(&decoder->bytes, &decoder->deltas);
		case ENCODING_DELTA_BYTE_ARRAY:
			if (!take_lengths(&decoder->bytes, &decoder->prefixes) ||
				!take_lengths(&decoder->bytes, &decoder->deltas))
				return false;

			/* No value is longer than all of the suffixes together. */
			buffer_reserve(decoder->pool, &decoder->work,
						   bytes_left(&decoder->bytes));
			decoder->previous_length = 0;
			return true;
		case ENCODING_BYTE_STREAM_SPLIT:
			return join_streams(decoder);
		default:
			return true;
	}
}

/*
 * Decode the next values, which are valid as long as the page.  But those of
 * DELTA_BYTE_ARRAY must be taken one at a time, and last until the next.
 */
bool
decoder_decode(ValueDecoder *decoder, StoredValue *out, int count)
{
	Assert(count <= DECODE_BATCH);
	switch (decoder->encoding)
	{
		case ENCODING_PLAIN_DICTIONARY:
		case ENCODING_RLE_DICTIONARY:
			return decode_indexes(decoder, out, count);
		case ENCODING_RLE:
			return decode_boolean_runs(decoder, out, count);
		case ENCODING_DELTA_BINARY_PACKED:
			return deltas_decode(&decoder->deltas, out, count,
								 decoder->type->physical == PARQUET_INT32);
		case ENCODING_DELTA_LENGTH_BYTE_ARRAY:
			return decode_by_lengths(decoder, out, count);
		case ENCODING_DELTA_BYTE_ARRAY:
			Assert(count == 1);
			return decode_by_prefix(decoder, out);
		default:
			return decode_plain(decoder, out, count);
	}
}
