/*
 * parquet_datum.c
 *	  Turning Parquet's values into PostgreSQL's.
 *
 * Each of Parquet's types becomes the narrowest of ours that holds all of its
 * values.  Nobody checks a Datum after us, so every value is checked here
 * against its type's range.  Nanoseconds are cut off if the caller allows it;
 * rounding could carry a time into the next day.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "common/int.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/float.h"
#include "utils/numeric.h"
#include "utils/timestamp.h"
#include "utils/uuid.h"

#include "base/settings.h"
#include "base/short_numeric.h"
#include "format/parquet_datum.h"

#define OUT_OF_RANGE "The value is outside the range of its type."
#define HAS_NANOSECONDS                                                       \
	"It has nanoseconds, which PostgreSQL cannot store. To drop them, pass {\"cut_nanoseconds\": true} in parse."

#define UINT64_DIGITS 20
#define FLOAT16_BYTES 2
#define INTERVAL_BYTES 12

/* NUMERIC_MAX_PRECISION digits and a sign fit in so many bytes. */
#define MAX_DECIMAL_BYTES 416

static const char *
read_null(const ParquetType *type, StoredValue stored, FileValue *out)
{
	out->isnull = true;
	return NULL;
}

static const char *
read_boolean(const ParquetType *type, StoredValue stored, FileValue *out)
{
	out->datum = BoolGetDatum(stored.integer != 0);
	return NULL;
}

static const char *
read_int2(const ParquetType *type, StoredValue stored, FileValue *out)
{
	out->datum = Int16GetDatum((int16) stored.integer);
	return stored.integer == (int16) stored.integer ? NULL : OUT_OF_RANGE;
}

static const char *
read_int4(const ParquetType *type, StoredValue stored, FileValue *out)
{
	out->datum = Int32GetDatum((int32) stored.integer);
	return NULL;
}

static const char *
read_int8(const ParquetType *type, StoredValue stored, FileValue *out)
{
	out->datum = Int64GetDatum(stored.integer);
	return NULL;
}

static const char *
read_uint32(const ParquetType *type, StoredValue stored, FileValue *out)
{
	out->datum = Int64GetDatum((uint32) stored.integer);
	return NULL;
}

static const char *
read_float4(const ParquetType *type, StoredValue stored, FileValue *out)
{
	uint32 bits = (uint32) stored.integer;
	float4 value;

	memcpy(&value, &bits, sizeof(value));
	out->datum = Float4GetDatum(value);
	return NULL;
}

static const char *
read_float8(const ParquetType *type, StoredValue stored, FileValue *out)
{
	float8 value;

	memcpy(&value, &stored.integer, sizeof(value));
	out->datum = Float8GetDatum(value);
	return NULL;
}

/* IEEE's half precision: a sign, five bits of exponent, and ten of fraction.
 */
static const char *
read_float16(const ParquetType *type, StoredValue stored, FileValue *out)
{
	int bits = (uint8) stored.data[0] | (uint8) stored.data[1] << 8;
	int exponent = bits >> 10 & 0x1F;
	int fraction = bits & 0x3FF;
	float4 value;

	if (exponent == 0x1F)
		value = fraction ? get_float4_nan() : get_float4_infinity();
	else if (exponent == 0)
		value = ldexpf((float4) fraction, -24);
	else
		value = ldexpf((float4) (fraction | 0x400), exponent - 25);
	out->datum = Float4GetDatum(bits & 0x8000 ? -value : value);
	return NULL;
}

static Datum
numeric_from_digits(const char *digits, bool negative, int scale)
{
	char text[MAX_DECIMAL_BYTES * 3];

	snprintf(text, sizeof(text), "%s%se-%d", negative ? "-" : "", digits,
			 scale);
	return DirectFunctionCall3(numeric_in, CStringGetDatum(text),
							   ObjectIdGetDatum(InvalidOid),
							   Int32GetDatum(-1));
}

static const char *
read_scaled(uint64 magnitude, bool negative, int precision, int scale,
			FileValue *out)
{
	char digits[UINT64_DIGITS + 1];

	if (starload_bulk && scale <= SHORT_MAX_SCALE &&
		magnitude < powers_of_ten[SHORT_NUMERIC_DIGITS])
	{
		out->datum = short_numeric((int64) magnitude, scale, scale, negative);
		return magnitude <
					   powers_of_ten[Min(precision, SHORT_NUMERIC_DIGITS)] ?
				   NULL :
				   OUT_OF_RANGE;
	}
	if (snprintf(digits, sizeof(digits), UINT64_FORMAT, magnitude) > precision)
		return OUT_OF_RANGE;
	out->datum = numeric_from_digits(digits, negative, scale);
	return NULL;
}

static const char *
read_uint64(const ParquetType *type, StoredValue stored, FileValue *out)
{
	return read_scaled(stored.integer, false, UINT64_DIGITS, 0, out);
}

static const char *
read_decimal(const ParquetType *type, StoredValue stored, FileValue *out)
{
	bool negative = stored.integer < 0;

	return read_scaled(negative ? 0 - (uint64) stored.integer : stored.integer,
					   negative, type->precision, type->scale, out);
}

/* Divide the magnitude by ten again and again; the remainders are digits. */
static const char *
read_long_decimal(const ParquetType *type, const uint8 *bytes, int length,
				  bool negative, FileValue *out)
{
	uint8 magnitude[MAX_DECIMAL_BYTES];
	char digits[NUMERIC_MAX_PRECISION + 1];
	int next = type->precision;
	int carry = negative;

	if (length > MAX_DECIMAL_BYTES)
		return OUT_OF_RANGE;
	for (int i = length - 1; i >= 0; i--)
	{
		carry += negative ? (uint8) ~bytes[i] : bytes[i];
		magnitude[i] = (uint8) carry;
		carry >>= BITS_PER_BYTE;
	}
	digits[next] = '\0';
	for (int first = 0; first < length;)
	{
		int remainder = 0;

		for (int i = first; i < length; i++)
		{
			remainder = remainder << BITS_PER_BYTE | magnitude[i];
			magnitude[i] = remainder / 10;
			remainder %= 10;
		}
		if (next == 0)
			return OUT_OF_RANGE;
		digits[--next] = (char) ('0' + remainder);
		while (first < length && magnitude[first] == 0)
			first++;
	}
	out->datum = numeric_from_digits(digits + next, negative, type->scale);
	return NULL;
}

/* The bytes are an integer in two's complement, the highest first. */
static const char *
read_decimal_from_bytes(const ParquetType *type, StoredValue stored,
						FileValue *out)
{
	const uint8 *bytes = (const uint8 *) stored.data;
	int length = stored.length;
	bool negative = length > 0 && IS_HIGHBIT_SET(bytes[0]);
	uint64 word = negative ? PG_UINT64_MAX : 0;

	/* Skip the bytes that only repeat the sign. */
	while (length > 1 && bytes[0] == (uint8) word &&
		   (IS_HIGHBIT_SET(bytes[1]) != 0) == negative)
	{
		bytes++;
		length--;
	}
	if (length > sizeof(word))
		return read_long_decimal(type, bytes, length, negative, out);
	for (int i = 0; i < length; i++)
		word = word << BITS_PER_BYTE | bytes[i];
	return read_decimal(type, (StoredValue){.integer = (int64) word}, out);
}

static const char *
read_date(const ParquetType *type, StoredValue stored, FileValue *out)
{
	int64 days = stored.integer - PARQUET_EPOCH_DAYS;

	if (stored.integer == PARQUET_INFINITE_DATE)
		days = DATEVAL_NOEND;
	else if (stored.integer == -PARQUET_INFINITE_DATE)
		days = DATEVAL_NOBEGIN;
	else if (!IS_VALID_DATE(days))
		return OUT_OF_RANGE;
	out->datum = DateADTGetDatum((DateADT) days);
	return NULL;
}

/* Returns false if there are too many. */
static inline bool
to_microseconds(int64 count, ParquetUnit unit, int64 *result)
{
	if (unit == PARQUET_MILLIS)
		return !pg_mul_s64_overflow(count, 1000, result);
	*result =
		unit == PARQUET_MICROS ? count : count / 1000 - (count % 1000 < 0);
	return true;
}

static inline const char *
check_nanoseconds(const ParquetType *type, ParquetUnit unit, int64 count)
{
	return unit == PARQUET_NANOS && count % 1000 != 0 &&
				   !type->cuts_nanoseconds ?
			   HAS_NANOSECONDS :
			   NULL;
}

static const char *
read_time(const ParquetType *type, StoredValue stored, FileValue *out)
{
	TimeADT time;

	if (!to_microseconds(stored.integer, type->unit, &time) || time < 0 ||
		time > USECS_PER_DAY)
		return OUT_OF_RANGE;
	out->datum = TimeADTGetDatum(time);
	if (type->is_utc)
	{
		TimeTzADT *zoned = palloc0(sizeof(TimeTzADT));

		zoned->time = time;
		out->datum = TimeTzADTPGetDatum(zoned);
	}
	return check_nanoseconds(type, type->unit, stored.integer);
}

static const char *
read_timestamp(const ParquetType *type, StoredValue stored, FileValue *out)
{
	Timestamp time;

	if (stored.integer == PARQUET_INFINITE_TIMESTAMP)
		time = DT_NOEND;
	else if (stored.integer == -PARQUET_INFINITE_TIMESTAMP)
		time = DT_NOBEGIN;
	else if (!to_microseconds(stored.integer, type->unit, &time) ||
			 pg_sub_s64_overflow(time, PARQUET_EPOCH_USECS, &time) ||
			 !IS_VALID_TIMESTAMP(time))
		return OUT_OF_RANGE;
	out->datum = TimestampGetDatum(time);
	return TIMESTAMP_NOT_FINITE(time) ?
			   NULL :
			   check_nanoseconds(type, type->unit, stored.integer);
}

/*
 * Nanoseconds, then a Julian day.  Spark splits them from a count of
 * microseconds that overflows in the last years of our range, so the count
 * is put together again with the same wrap-around.
 */
static const char *
read_int96(const ParquetType *type, StoredValue stored, FileValue *out)
{
	int64 day = (int32) load_uint32(stored.data + sizeof(int64));
	int64 time;

	(void) to_microseconds((int64) load_uint64(stored.data), PARQUET_NANOS,
						   &time);
	if (day < PG_INT64_MIN / USECS_PER_DAY || day >= TIMESTAMP_END_JULIAN ||
		time < -USECS_PER_DAY || time > USECS_PER_DAY)
		return OUT_OF_RANGE;
	time =
		(int64) ((uint64) (day - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY + time);
	out->datum = TimestampGetDatum(time);
	return IS_VALID_TIMESTAMP(time) ?
			   check_nanoseconds(type, PARQUET_NANOS,
								 (int64) load_uint64(stored.data)) :
			   OUT_OF_RANGE;
}

/* Months, days and milliseconds, each without a sign. */
static const char *
read_interval(const ParquetType *type, StoredValue stored, FileValue *out)
{
	Interval *interval = palloc(sizeof(Interval));

	interval->month = (int32) load_uint32(stored.data);
	interval->day = (int32) load_uint32(stored.data + sizeof(uint32));
	interval->time =
		(int64) load_uint32(stored.data + 2 * sizeof(uint32)) * 1000;
	out->datum = IntervalPGetDatum(interval);
	return interval->month >= 0 && interval->day >= 0 ? NULL : OUT_OF_RANGE;
}

static const char *
read_duration(const ParquetType *type, StoredValue stored, FileValue *out)
{
	Interval *interval = palloc0(sizeof(Interval));

	out->datum = IntervalPGetDatum(interval);
	if (type->duration_unit > 1)
		return pg_mul_s64_overflow(stored.integer, type->duration_unit / 1000,
								   &interval->time) ?
				   OUT_OF_RANGE :
				   NULL;
	interval->time = stored.integer / 1000;
	return check_nanoseconds(type, PARQUET_NANOS, stored.integer);
}

static const char *
read_uuid(const ParquetType *type, StoredValue stored, FileValue *out)
{
	out->datum =
		PointerGetDatum(memcpy(palloc(UUID_LEN), stored.data, UUID_LEN));
	return NULL;
}

static const char *
read_bytea(const ParquetType *type, StoredValue stored, FileValue *out)
{
	out->datum =
		PointerGetDatum(cstring_to_text_with_len(stored.data, stored.length));
	return NULL;
}

static const char *
read_text(const ParquetType *type, StoredValue stored, FileValue *out)
{
	int valid = pg_encoding_verifymbstr(PG_UTF8, stored.data, stored.length);

	if (valid < stored.length)
		return stored.data[valid] == '\0' ?
				   "The text holds a zero byte, which PostgreSQL cannot store." :
				   "The text is not valid UTF-8.";
	out->text = stored.data;
	out->length = stored.length;
	return NULL;
}

static const char *
read_converted_text(const ParquetType *type, StoredValue stored,
					FileValue *out)
{
	const char *problem = read_text(type, stored, out);

	if (problem)
		return problem;
	out->text = pg_any_to_server(stored.data, stored.length, PG_UTF8);
	if (out->text != stored.data)
		out->length = (int) strlen(out->text);
	return NULL;
}

static TypeReading
reading_if(bool valid, Oid type, DatumMaker make)
{
	return (TypeReading){.make = valid ? make : NULL,
						 .type = type,
						 .typmod = -1,
						 .copies = type == BYTEAOID};
}

static TypeReading
text_reading(bool valid, Oid type)
{
	bool converts = GetDatabaseEncoding() != PG_UTF8;
	TypeReading reading =
		reading_if(valid, type, converts ? read_converted_text : read_text);

	reading.is_text = true;
	reading.copies = converts;
	return reading;
}

static TypeReading
numeric_reading(bool valid, int precision, int scale, DatumMaker make)
{
	TypeReading reading = reading_if(valid && precision > 0 &&
										 precision <= NUMERIC_MAX_PRECISION &&
										 scale >= 0 && scale <= precision,
									 NUMERICOID, make);

	if (reading.make)
		reading.typmod = (precision << 16 | scale) + VARHDRSZ;
	return reading;
}

static TypeReading
integer_reading(const ParquetType *type)
{
	bool valid = type->physical == PARQUET_INT32;

	if (type->physical == PARQUET_INT64)
		return type->is_signed ?
				   reading_if(true, INT8OID, read_int8) :
				   numeric_reading(true, UINT64_DIGITS, 0, read_uint64);
	if (type->bits == 8 || (type->bits == 16 && type->is_signed))
		return reading_if(valid, INT2OID, read_int2);
	if (type->bits == 16 || type->is_signed)
		return reading_if(valid, INT4OID, read_int4);
	return reading_if(valid, INT8OID, read_uint32);
}

static TypeReading
physical_reading(ParquetPhysical physical)
{
	switch (physical)
	{
		case PARQUET_BOOLEAN:
			return reading_if(true, BOOLOID, read_boolean);
		case PARQUET_INT32:
			return reading_if(true, INT4OID, read_int4);
		case PARQUET_INT64:
			return reading_if(true, INT8OID, read_int8);
		case PARQUET_INT96:
			return reading_if(true, TIMESTAMPOID, read_int96);
		case PARQUET_FLOAT:
			return reading_if(true, FLOAT4OID, read_float4);
		case PARQUET_DOUBLE:
			return reading_if(true, FLOAT8OID, read_float8);
		default:
			return reading_if(true, BYTEAOID, read_bytea);
	}
}

TypeReading
parquet_type_reading(const ParquetType *type)
{
	bool is_fixed = type->physical == PARQUET_FIXED_LEN_BYTE_ARRAY;
	bool is_bytes = is_fixed || type->physical == PARQUET_BYTE_ARRAY;
	bool is_integer =
		type->physical == PARQUET_INT32 || type->physical == PARQUET_INT64;
	bool has_unit =
		type->unit >= PARQUET_MILLIS && type->unit <= PARQUET_NANOS;
	int length = is_fixed ? type->length : 0;

	if (is_fixed && length <= 0)
		return reading_if(false, BYTEAOID, NULL);
	if (type->duration_unit > 0)
		return reading_if(true, INTERVALOID, read_duration);
	switch (type->logical)
	{
		case LOGICAL_STRING:
		case LOGICAL_ENUM:
			return text_reading(is_bytes, TEXTOID);
		case LOGICAL_JSON:
			return text_reading(is_bytes, JSONOID);
		case LOGICAL_NULL:
			return (TypeReading){.make = read_null,
								 .type = TEXTOID,
								 .typmod = -1,
								 .is_text = true};
		case LOGICAL_INTEGER:
			return integer_reading(type);
		case LOGICAL_DECIMAL:
			return numeric_reading(
				is_bytes || is_integer, type->precision, type->scale,
				is_bytes ? read_decimal_from_bytes : read_decimal);
		case LOGICAL_DATE:
			return reading_if(type->physical == PARQUET_INT32, DATEOID,
							  read_date);
		case LOGICAL_TIME:
			return reading_if(is_integer && has_unit,
							  type->is_utc ? TIMETZOID : TIMEOID, read_time);
		case LOGICAL_TIMESTAMP:
			return reading_if(type->physical == PARQUET_INT64 && has_unit,
							  type->is_utc ? TIMESTAMPTZOID : TIMESTAMPOID,
							  read_timestamp);
		case LOGICAL_INTERVAL:
			return reading_if(length == INTERVAL_BYTES, INTERVALOID,
							  read_interval);
		case LOGICAL_UUID:
			return reading_if(length == UUID_LEN, UUIDOID, read_uuid);
		case LOGICAL_FLOAT16:
			return reading_if(length == FLOAT16_BYTES, FLOAT4OID,
							  read_float16);
		default:
			return physical_reading(type->physical);
	}
}
