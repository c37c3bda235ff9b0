/*
 * parquet_encode.c
 *	  Writing values in Parquet's encodings.
 *
 * Encodings.md in the format's specification defines them.
 */
#include "postgres.h"

#include "common/hashfn.h"

#include "batch/batch.h"
#include "format/parquet_encode.h"
#include "format/thrift.h"
#include "format/values.h"

/* Bits are packed for this many values at a time, which fill whole bytes. */
#define PACKED_GROUP 8

/* The widest values that pack_bits() takes. */
#define MAX_PACKED_BITS 56

#define DELTA_MINIBLOCK 32
#define DELTA_MINIBLOCKS 4
#define DELTA_BLOCK (DELTA_MINIBLOCK * DELTA_MINIBLOCKS)

/* Readers keep a dictionary in memory. */
#define MAX_DICTIONARY_BYTES (1024 * 1024)

/* Values whose hashes collide this often get no dictionary. */
#define MAX_PROBES 128

static int
bits_needed(uint64 largest)
{
	return largest == 0 ? 0 : pg_leftmost_one_pos64(largest) + 1;
}

/* Room for so many bytes, and for writing a whole word at their end. */
static char *
extend(StringInfo out, int64 bytes)
{
	char *start;

	enlargeStringInfo(out, (int) Min(bytes + sizeof(int64), PG_INT32_MAX));
	start = out->data + out->len;
	out->len += (int) bytes;
	return start;
}

/* Item i of an array of unsigned integers that are size bytes each. */
static pg_attribute_always_inline uint64
item(const void *items, int size, int i)
{
	if (size == sizeof(uint8))
		return ((const uint8 *) items)[i];
	if (size == sizeof(uint32))
		return ((const uint32 *) items)[i];
	return ((const uint64 *) items)[i];
}

/* Append items, the lowest bit first, and zeros up to a whole group. */
static pg_attribute_always_inline void
pack_bits(const void *items, int size, int first, int end, int bits,
		  StringInfo out)
{
	int64 bytes =
		(int64) (end - first + PACKED_GROUP - 1) / PACKED_GROUP * bits;
	char *at = extend(out, bytes);
	char *stop = at + bytes;
	uint64 pending = 0;
	int used = 0;

	Assert(bits <= MAX_PACKED_BITS);
	for (int i = first; i < end; i++)
	{
		pending |= item(items, size, i) << used;
		used += bits;
		store_little_endian(at, pending);
		at += used / BITS_PER_BYTE;
		pending >>= used & ~7;
		used &= 7;
	}
	at += used > 0;
	memset(at, 0, stop - at);
}

static pg_attribute_always_inline void
append_packed_run(const void *items, int size, int first, int end, int bits,
				  StringInfo out)
{
	if (first == end)
		return;
	append_varint(out, (uint64) (end - first + PACKED_GROUP - 1) / PACKED_GROUP
							   << 1 |
						   1);
	pack_bits(items, size, first, end, bits, out);
}

/*
 * The hybrid of run lengths and packed bits.  Only the last packed run may be
 * padded, so a repeated value is looked for only where a group would begin.
 */
static pg_attribute_always_inline void
append_runs(const void *items, int size, int count, int bits, StringInfo out)
{
	/* A run of narrow values must be longer to pay for its header. */
	int shortest = bits < 4 ? 4 * PACKED_GROUP : PACKED_GROUP;
	int written = 0;

	for (int at = 0; at + shortest <= count;)
	{
		uint64 value = item(items, size, at);
		int end = at + 1;

		while (end < count && item(items, size, end) == value)
			end++;
		if (end - at < shortest)
		{
			at += PACKED_GROUP;
			continue;
		}
		append_packed_run(items, size, written, at, bits, out);
		append_varint(out, (uint64) (end - at) << 1);
		store_little_endian(extend(out, (bits + 7) / BITS_PER_BYTE), value);
		written = at = end;
	}
	append_packed_run(items, size, written, count, bits, out);
}

/* Repetition or definition levels, after their length. */
void
encode_levels(const uint8 *levels, int count, int highest, StringInfo out)
{
	int start;
	char length[sizeof(int64)];

	extend(out, sizeof(int32));
	start = out->len;
	append_runs(levels, sizeof(uint8), count, bits_needed(highest), out);
	store_little_endian(length, out->len - start);
	memcpy(out->data + start - sizeof(int32), length, sizeof(int32));
}

/* RLE_DICTIONARY.  Not every reader takes a width of no bits. */
void
encode_indexes(const uint32 *indexes, int count, int distinct, StringInfo out)
{
	int bits = Max(bits_needed(distinct - 1), 1);

	appendStringInfoChar(out, (char) bits);
	append_runs(indexes, sizeof(uint32), count, bits, out);
}

int64
plain_size(const ColumnValues *from)
{
	int64 size = 0;

	if (from->column->width > 0)
		return (int64) from->count * from->column->width;
	for (int i = 0; i < from->count; i++)
		size += plain_value_size(from, from->values[i]);
	return size;
}

void
encode_plain(const ColumnValues *from, StringInfo out)
{
	const int64 *values = from->values;
	int count = from->count;
	int width = from->column->width;
	char *at;

	if (from->column->type.physical == PARQUET_BOOLEAN)
	{
		pack_bits(values, sizeof(int64), 0, count, 1, out);
		return;
	}

	at = extend(out, plain_size(from));
	if (!holds_strings(from->column))
		for (int i = 0; i < count; i++, at += width)
			store_little_endian(at, values[i]);
	else
		for (int i = 0; i < count; i++)
		{
			int length = string_length(values[i]);

			if (width == 0)
			{
				store_little_endian(at, length);
				at += sizeof(int32);
			}
			copy_bytes(at, string_data(from, values[i]), length);
			at += length;
		}
}

/* One block of DELTA_BINARY_PACKED. */
typedef struct DeltaBlock
{
	int64 least;
	uint64 deltas[DELTA_BLOCK]; /* less the least, and padded with zeros */
	uint8 bits[DELTA_MINIBLOCKS];
} DeltaBlock;

/* The block that begins with the step from values[first - 1]. */
static void
make_delta_block(const ColumnValues *from, int first, DeltaBlock *block)
{
	const int64 *values = from->values + first;
	int count = Min(from->count - first, DELTA_BLOCK);
	int64 least = PG_INT64_MAX;

	for (int i = 0; i < count; i++)
	{
		int64 delta = values[i] - values[i - 1];

		block->deltas[i] = delta;
		least = Min(least, delta);
	}
	for (int i = count; i < DELTA_BLOCK; i++)
		block->deltas[i] = least;

	block->least = least;
	for (int mini = 0; mini < DELTA_MINIBLOCKS; mini++)
	{
		uint64 *deltas = block->deltas + (Size) mini * DELTA_MINIBLOCK;
		uint64 any = 0;

		for (int i = 0; i < DELTA_MINIBLOCK; i++)
			any |= deltas[i] -= least;
		block->bits[mini] = bits_needed(any);
	}
}

/* At least what encode_delta() appends, but for its header. */
int64
delta_size(const ColumnValues *from)
{
	int64 size = 0;
	DeltaBlock block;

	for (int first = 1; first < from->count; first += DELTA_BLOCK)
	{
		make_delta_block(from, first, &block);
		size += sizeof(int64) + DELTA_MINIBLOCKS;
		for (int mini = 0; mini < DELTA_MINIBLOCKS; mini++)
			size += block.bits[mini] * DELTA_MINIBLOCK / BITS_PER_BYTE;
	}
	return size;
}

/* Can delta_size() and encode_delta() take integers in this range? */
bool
delta_fits(const WrittenColumn *column, int64 least, int64 greatest)
{
	/* A step, less the block's least, can be twice the range. */
	return bits_needed((uint64) greatest - (uint64) least) <
		   Min(column->width * BITS_PER_BYTE - 1, MAX_PACKED_BITS);
}

void
encode_delta(const ColumnValues *from, StringInfo out)
{
	DeltaBlock block;

	append_varint(out, DELTA_BLOCK);
	append_varint(out, DELTA_MINIBLOCKS);
	append_varint(out, from->count);
	append_zigzag(out, from->count > 0 ? from->values[0] : 0);
	for (int first = 1; first < from->count; first += DELTA_BLOCK)
	{
		make_delta_block(from, first, &block);
		append_zigzag(out, block.least);
		memcpy(extend(out, DELTA_MINIBLOCKS), block.bits, DELTA_MINIBLOCKS);

		/* A miniblock of nothing but padding has no bits, as it must. */
		for (int mini = 0; mini < DELTA_MINIBLOCKS; mini++)
			if (block.bits[mini] > 0)
				pack_bits(block.deltas, sizeof(uint64), mini * DELTA_MINIBLOCK,
						  (mini + 1) * DELTA_MINIBLOCK, block.bits[mini], out);
	}
}

static pg_attribute_always_inline bool
same_value(const ColumnValues *from, int64 a, int64 b, bool is_string)
{
	if (!is_string)
		return a == b;
	return string_length(a) == string_length(b) &&
		   memcmp(string_data(from, a), string_data(from, b),
				  string_length(a)) == 0;
}

static pg_attribute_always_inline bool
index_values(const ColumnValues *from, Dictionary *dictionary, int most,
			 bool is_string)
{
	/* A slot holds an index plus one.  At most a quarter of them are used. */
	int slot_bits = bits_needed(most) + 2;
	uint32 mask = (1U << slot_bits) - 1;
	uint16 *slots = palloc0((mask + 1) * sizeof(uint16));
	int64 *distinct = dictionary->distinct.values;
	uint32 *indexes = dictionary->indexes;
	const int64 *values = from->values;
	int count = from->count;
	int found = 0;
	int64 bytes = 0;

	for (int i = 0; i < count; i++)
	{
		int64 value = values[i];
		uint64 hash =
			is_string ?
				hash_bytes((const unsigned char *) string_data(from, value),
						   string_length(value)) :
				(uint64) value ^ (uint64) value >> 32;
		uint32 slot =
			hash * UINT64CONST(0x9E3779B97F4A7C15) >> (64 - slot_bits);

		for (int probes = 0;
			 slots[slot] != 0 &&
			 !same_value(from, distinct[slots[slot] - 1], value, is_string);
			 slot = (slot + 1) & mask)
			if (++probes == MAX_PROBES)
				return false;
		if (slots[slot] == 0)
		{
			bytes += plain_value_size(from, value);
			if (found == most || bytes > MAX_DICTIONARY_BYTES)
				return false;
			distinct[found++] = value;
			slots[slot] = found;
		}
		indexes[i] = slots[slot] - 1;
	}
	dictionary->distinct.count = found;
	return true;
}

/* The most distinct values with which a dictionary could beat this size. */
static int
most_that_pay(const ColumnValues *from, int64 to_beat)
{
	int width = Max(from->column->width, (int) sizeof(int32));
	int64 most = 0;

	for (int64 bits = 0; bits <= bits_needed(PG_UINT16_MAX); bits++)
	{
		int64 room = to_beat - from->count * bits / BITS_PER_BYTE;

		most = Max(most, Min(room / width, (int64) 1 << bits));
	}
	return (int) Min(Min(most, from->count / 2), PG_UINT16_MAX);
}

/* Returns false unless a dictionary takes fewer bytes than to_beat. */
bool
dictionary_build(const ColumnValues *from, int64 to_beat,
				 Dictionary *dictionary)
{
	int most = most_that_pay(from, to_beat);
	int64 bits;

	if (most == 0)
		return false;
	dictionary->distinct =
		(ColumnValues){.column = from->column,
					   .values = palloc(most * sizeof(int64)),
					   .strings = from->strings};
	dictionary->indexes = palloc(from->count * sizeof(uint32));
	if (holds_strings(from->column) ?
			!index_values(from, dictionary, most, true) :
			!index_values(from, dictionary, most, false))
		return false;

	bits = bits_needed(dictionary->distinct.count - 1);
	return plain_size(&dictionary->distinct) +
			   from->count * bits / BITS_PER_BYTE <
		   to_beat;
}
