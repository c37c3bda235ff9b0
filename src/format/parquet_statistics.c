/*
 * parquet_statistics.c
 *	  The bounds by which readers skip row groups.
 *
 * They follow the order that the specification gives each type, which for text
 * is that of its bytes, whatever the collation.  A wrong bound would make a
 * reader lose rows, so where none is sure to be understood, there is none.
 * The functions that find bounds need at least one value.
 */
#include "postgres.h"

#include "format/parquet_statistics.h"
#include "format/values.h"

enum StatisticsField
{
	STATISTICS_NULL_COUNT = 3,
	STATISTICS_MAX_VALUE = 5,
	STATISTICS_MIN_VALUE = 6,
	STATISTICS_MAX_IS_EXACT = 7,
	STATISTICS_MIN_IS_EXACT = 8,
	STATISTICS_NAN_COUNT = 9
};

Extremes
integer_extremes(const ColumnValues *from)
{
	int64 least = PG_INT64_MAX;
	int64 greatest = PG_INT64_MIN;

	for (int i = 0; i < from->count; i++)
	{
		least = Min(least, from->values[i]);
		greatest = Max(greatest, from->values[i]);
	}
	return (Extremes){least, greatest};
}

static Bound
word_bound(const WrittenColumn *column, int64 word)
{
	Bound bound = {column->width, true};

	store_little_endian(bound.bytes, word);
	return bound;
}

void
statistics_of_integers(ChunkStatistics *statistics,
					   const WrittenColumn *column, Extremes extremes)
{
	statistics->has_bounds = true;
	statistics->lower = word_bound(column, extremes.least);
	statistics->upper = word_bound(column, extremes.greatest);
}

static Bound
float_bound(const WrittenColumn *column, double value)
{
	return word_bound(column,
					  column->type.physical == PARQUET_FLOAT ?
						  DatumGetInt32(Float4GetDatum((float4) value)) :
						  DatumGetInt64(Float8GetDatum(value)));
}

/*
 * Bounds must leave NaN out, but readers that sort NaN last would then skip
 * the rows that have it.  Zero's bounds must cover both of its signs.
 */
void
statistics_of_floats(ChunkStatistics *statistics, const ColumnValues *from)
{
	bool is_short = from->column->type.physical == PARQUET_FLOAT;
	double least = get_float8_infinity();
	double greatest = -least;

	for (int i = 0; i < from->count; i++)
	{
		Datum bits = Int64GetDatum(from->values[i]);
		double value = is_short ? DatumGetFloat4(bits) : DatumGetFloat8(bits);

		statistics->nans += isnan(value) != 0;
		least = Min(least, value);
		greatest = Max(greatest, value);
	}
	statistics->has_bounds = statistics->nans == 0;
	statistics->lower = float_bound(from->column, least == 0 ? -0.0 : least);
	statistics->upper =
		float_bound(from->column, greatest == 0 ? 0.0 : greatest);
}

/* sign_bit is set for decimals, whose first byte is signed. */
static inline bool
sorts_before(const ColumnValues *from, int64 a, int64 b, uint8 sign_bit)
{
	const uint8 *left = (const uint8 *) string_data(from, a);
	const uint8 *right = (const uint8 *) string_data(from, b);
	int shared = Min(string_length(a), string_length(b));
	int order;

	if (shared > 0 && left[0] != right[0])
		return (left[0] ^ sign_bit) < (right[0] ^ sign_bit);
	order = memcmp(left, right, shared);
	return order != 0 ? order < 0 : string_length(a) < string_length(b);
}

static inline bool
continues_character(char byte)
{
	return (byte & 0xC0) == 0x80;
}

/* The value, or as many whole characters of it as fit. */
static Bound
string_prefix(const ColumnValues *from, int64 value)
{
	const char *data = string_data(from, value);
	Bound bound = {Min(string_length(value), MAX_BOUND_BYTES),
				   string_length(value) <= MAX_BOUND_BYTES};

	while (!bound.is_exact && bound.length > 0 &&
		   continues_character(data[bound.length]))
		bound.length--;
	memcpy(bound.bytes, data, bound.length);
	return bound;
}

/*
 * Make a prefix greater than all that begins with it, and keep text valid,
 * by raising the last byte of a character and dropping what follows.
 */
static bool
raise_prefix(Bound *bound, bool is_text)
{
	bool ends_character = true;

	for (; bound->length > 0; bound->length--)
	{
		char *last = &bound->bytes[bound->length - 1];

		if (is_text ? ends_character && (uint8) *last < 0xBF && *last != 0x7F :
					  (uint8) *last < 0xFF)
		{
			(*last)++;
			return true;
		}
		ends_character = !continues_character(*last);
	}
	return false;
}

void
statistics_of_strings(ChunkStatistics *statistics, const ColumnValues *from)
{
	ParquetLogical logical = from->column->type.logical;
	uint8 sign_bit = logical == LOGICAL_DECIMAL ? 0x80 : 0;
	int64 least = from->values[0];
	int64 greatest = least;

	for (int i = 1; i < from->count; i++)
		if (sorts_before(from, greatest, from->values[i], sign_bit))
			greatest = from->values[i];
		else if (sorts_before(from, from->values[i], least, sign_bit))
			least = from->values[i];

	statistics->lower = string_prefix(from, least);
	statistics->upper = string_prefix(from, greatest);

	/* A bound must be a value of its type, and a part of JSON is none. */
	if (logical == LOGICAL_JSON)
		statistics->has_bounds =
			statistics->lower.is_exact && statistics->upper.is_exact;
	else
		statistics->has_bounds =
			statistics->upper.is_exact ||
			raise_prefix(&statistics->upper, logical == LOGICAL_STRING);
}

/* Write the fields of a Statistics structure. */
void
statistics_write(const ChunkStatistics *statistics,
				 const WrittenColumn *column, ThriftWriter *thrift)
{
	thrift_write_i64(thrift, STATISTICS_NULL_COUNT, statistics->nulls);
	if (statistics->has_bounds)
	{
		thrift_write_binary(thrift, STATISTICS_MAX_VALUE,
							statistics->upper.bytes, statistics->upper.length);
		thrift_write_binary(thrift, STATISTICS_MIN_VALUE,
							statistics->lower.bytes, statistics->lower.length);
		thrift_write_bool(thrift, STATISTICS_MAX_IS_EXACT,
						  statistics->upper.is_exact);
		thrift_write_bool(thrift, STATISTICS_MIN_IS_EXACT,
						  statistics->lower.is_exact);
	}
	if (holds_floats(column))
		thrift_write_i64(thrift, STATISTICS_NAN_COUNT, statistics->nans);
}
