/*
 * values.h
 *	  Inline output of the common types, byte for byte as PostgreSQL's.
 *
 * Each put_ function writes at out, may scribble on up to VALUE_ROOM bytes
 * there, and returns the end of the value.  Those that can return NULL do so
 * for a value or setting that is left to the type's own output function.
 */
#ifndef STARLOAD_FORMAT_VALUES_H
#define STARLOAD_FORMAT_VALUES_H

#include <math.h>

#include "common/shortest_dec.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "port/pg_bswap.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/float.h"
#include "utils/uuid.h"

#include "base/compat.h"

#define VALUE_ROOM 80

/* Every character that these functions write outside JSON. */
#define VALUE_CHARACTERS "0123456789abcdeft+-.: "

/* 0001-01-01 and 10000-01-01, in days from PostgreSQL's epoch */
#define FIRST_PLAIN_DAY (-730119)
#define END_OF_PLAIN_DAYS 2921940

/* The short form of numeric.c's disk format, which pg_upgrade keeps fixed. */
#define NUMERIC_FORM_MASK 0xC000
#define NUMERIC_FORM_SHORT 0x8000
#define NUMERIC_NEGATIVE 0x2000
#define NUMERIC_SCALE(header) (((header) >> 7) & 0x3F)
#define NUMERIC_WEIGHT(header) (((header) &0x3F) - ((header) &0x40))

/* Neighbouring rows tend to share their day and their offset from UTC. */
typedef struct TimeCache
{
	int32 day;		   /* PG_INT32_MIN at first */
	char day_text[16]; /* ten bytes, and room to write them */
	pg_tz *zone;	   /* NULL at first */
	pg_time_t offset_from;
	pg_time_t offset_until;
	int offset;
} TimeCache;

static inline void
store_little_endian(char *out, uint64 bytes)
{
#ifdef WORDS_BIGENDIAN
	bytes = pg_bswap64(bytes);
#endif
	memcpy(out, &bytes, sizeof(bytes));
}

/* Turn numbers below 100, in 16 bits each, into two digits, a byte each. */
static inline uint64
split_pairs(uint64 pairs)
{
	uint64 tens = ((pairs * 103) >> 10) & UINT64CONST(0x000F000F000F000F);

	return tens | ((pairs - tens * 10) << 8);
}

/* The four digits of each number below 10000, the first in the lowest byte. */
static uint32 digit_table[10000];

/* Call this before any put_ function. */
static inline void
digit_table_fill(void)
{
	if (digit_table[lengthof(digit_table) - 1] != 0)
		return;
	for (int i = 0; i < lengthof(digit_table); i++)
		digit_table[i] = split_pairs(i / 100 | (i % 100) << 16);
}

static inline uint64
four_digits(uint32 value)
{
	return digit_table[value];
}

static inline uint64
eight_digits(uint32 value)
{
	return four_digits(value / 10000) | four_digits(value % 10000) << 32;
}

/* Write the first count of eight digits. */
static inline char *
put_digits(char *out, uint64 digits, int count)
{
	store_little_endian(out, digits | UINT64CONST(0x3030303030303030));
	return out + count;
}

/* Write eight digits less their leading zeros, without a branch. */
static pg_attribute_always_inline char *
put_significant(char *out, uint64 digits)
{
	int zeros = pg_rightmost_one_pos64(digits | UINT64CONST(1) << 56) / 8;

	return put_digits(out, digits >> (8 * zeros), 8 - zeros);
}

static pg_attribute_always_inline char *
put_integer(char *out, int64 value)
{
	const uint64 e8 = 100000000;
	uint64 magnitude = (uint64) value;

	if (value < 0)
	{
		*out++ = '-';
		magnitude = 0 - magnitude;
	}
	if (magnitude < 10000)
		return put_significant(out, four_digits(magnitude) << 32);
	if (likely(magnitude < e8))
		return put_significant(out, eight_digits(magnitude));

	if (magnitude < e8 * e8)
		out = put_significant(out, eight_digits(magnitude / e8));
	else
	{
		out = put_significant(out, eight_digits(magnitude / e8 / e8));
		out = put_digits(out, eight_digits(magnitude / e8 % e8), 8);
	}
	return put_digits(out, eight_digits(magnitude % e8), 8);
}

/* One of a numeric's digits in base 10000, which are not aligned. */
static inline uint64
numeric_digit(const char *digits, int count, int n)
{
	uint16 digit = 0;

	if ((unsigned) n < (unsigned) count)
		memcpy(&digit, digits + n * sizeof(digit), sizeof(digit));
	return Min(digit, 9999);
}

static pg_attribute_always_inline char *
put_numeric(char *out, Pointer value)
{
	const char *digits;
	uint16 header;
	int count;
	int weight;
	int scale;

	if (unlikely(VARATT_IS_EXTERNAL(value) || VARATT_IS_COMPRESSED(value)))
		return NULL;
	memcpy(&header, VARDATA_ANY(value), sizeof(header));
	digits = VARDATA_ANY(value) + sizeof(header);
	count = (VARSIZE_ANY_EXHDR(value) - sizeof(header)) / sizeof(uint16);
	weight = NUMERIC_WEIGHT(header);
	scale = NUMERIC_SCALE(header);
	if (unlikely((header & NUMERIC_FORM_MASK) != NUMERIC_FORM_SHORT ||
				 4 * Max(weight, 0) + scale > VALUE_ROOM - 16))
		return NULL;

	*out = '-';
	out += (header & NUMERIC_NEGATIVE) != 0;
	out = put_significant(
		out, four_digits(numeric_digit(digits, count, Min(weight, 0))) << 32);
	for (int n = 1; n <= weight; n++)
		out = put_digits(out, four_digits(numeric_digit(digits, count, n)), 4);
	if (scale == 0)
		return out;

	*out++ = '.';
	for (int done = 0, n = weight + 1; done < scale; done += 4, n++)
		put_digits(out + done, four_digits(numeric_digit(digits, count, n)),
				   4);
	return out + scale;
}

static inline char *
put_float4(char *out, float4 value)
{
	if (unlikely(extra_float_digits <= 0 || !isfinite(value)))
		return NULL;
	return out + float_to_shortest_decimal_bufn(value, out);
}

static inline char *
put_float8(char *out, float8 value)
{
	if (unlikely(extra_float_digits <= 0 || !isfinite(value)))
		return NULL;
	return out + double_to_shortest_decimal_bufn(value, out);
}

static inline char *
put_bool(char *out, bool value, bool json)
{
	memcpy(out, value ? "true " : "false", sizeof("false"));
	return out + (!json ? 1 : value ? 4 : 5);
}

static inline char *
put_uuid(char *out, const pg_uuid_t *uuid)
{
	static const char hex[] = "0123456789abcdef";
	static const uint8 places[UUID_LEN] = {0,  2,  4,  6,  9,  11, 14, 16,
										   19, 21, 24, 26, 28, 30, 32, 34};

	out[8] = out[13] = out[18] = out[23] = '-';
	for (int i = 0; i < UUID_LEN; i++)
	{
		uint8 byte = uuid->data[i];

		out[places[i]] = hex[byte >> 4];
		out[places[i] + 1] = hex[byte & 0x0F];
	}
	return out + 36;
}

static inline char *
put_pair(char *out, char before, int value)
{
	*out = before;
	return put_digits(out + 1, split_pairs(value), 2);
}

static pg_attribute_always_inline char *
put_date(char *out, int32 day, TimeCache *cache, bool json)
{
	if (unlikely((!json && DateStyle != USE_ISO_DATES) ||
				 day < FIRST_PLAIN_DAY || day >= END_OF_PLAIN_DAYS))
		return NULL;

	if (day != cache->day)
	{
		int year;
		int month;
		int mday;

		j2date(day + POSTGRES_EPOCH_JDATE, &year, &month, &mday);
		put_digits(cache->day_text, four_digits(year), 4);
		put_pair(cache->day_text + 4, '-', month);
		put_pair(cache->day_text + 7, '-', mday);
		cache->day = day;
	}
	memcpy(out, cache->day_text, sizeof(cache->day_text));
	return out + 10;
}

static inline bool
is_plain_timestamp(Timestamp value)
{
	return value >= FIRST_PLAIN_DAY * USECS_PER_DAY &&
		   value < END_OF_PLAIN_DAYS * USECS_PER_DAY;
}

static pg_attribute_always_inline char *
put_timestamp(char *out, Timestamp value, TimeCache *cache, bool json)
{
	uint64 since_first;
	uint64 time;
	uint32 seconds;
	uint32 micros;

	if (unlikely(!is_plain_timestamp(value)))
		return NULL;
	since_first = value - FIRST_PLAIN_DAY * USECS_PER_DAY;
	out =
		put_date(out, (int32) (since_first / USECS_PER_DAY) + FIRST_PLAIN_DAY,
				 cache, json);
	if (unlikely(out == NULL))
		return NULL;

	time = since_first % USECS_PER_DAY;
	seconds = time / USECS_PER_SEC;
	micros = time % USECS_PER_SEC;
	out = put_pair(out, json ? 'T' : ' ', seconds / SECS_PER_HOUR);
	out = put_pair(out, ':', seconds / SECS_PER_MINUTE % MINS_PER_HOUR);
	out = put_pair(out, ':', seconds % SECS_PER_MINUTE);
	if (micros != 0)
	{
		uint64 digits = eight_digits(micros * 100);

		*out++ = '.';
		out = put_digits(out, digits, pg_leftmost_one_pos64(digits) / 8 + 1);
	}
	return out;
}

/* Make cache->offset the seconds that the session's zone is east of UTC. */
static inline bool
find_zone_offset(TimestampTz value, TimeCache *cache)
{
	pg_time_t time =
		(value - FIRST_PLAIN_DAY * USECS_PER_DAY) / USECS_PER_SEC +
		(int64) (FIRST_PLAIN_DAY + POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) *
			SECS_PER_DAY;
	long before;
	long after;
	int dst;
	int found;

	if (cache->zone == session_timezone && time >= cache->offset_from &&
		time < cache->offset_until)
		return true;

	cache->zone = NULL;
	found = pg_next_dst_boundary(&time, &before, &dst, &cache->offset_until,
								 &after, &dst, session_timezone);
	if (found < 0)
		return false;
	if (found == 0)
		cache->offset_until = PG_INT64_MAX;
	cache->zone = session_timezone;
	cache->offset_from = time;
	cache->offset = (int) before;
	return true;
}

static inline char *
put_timestamptz(char *out, TimestampTz value, TimeCache *cache, bool json)
{
	int minutes;

	if (unlikely(!is_plain_timestamp(value) ||
				 !find_zone_offset(value, cache)))
		return NULL;
	minutes = abs(cache->offset) / SECS_PER_MINUTE;
	if (unlikely(cache->offset % SECS_PER_MINUTE != 0 ||
				 minutes >= HOURS_PER_DAY * MINS_PER_HOUR))
		return NULL;

	out =
		put_timestamp(out, value + cache->offset * USECS_PER_SEC, cache, json);
	if (unlikely(out == NULL))
		return NULL;
	out =
		put_pair(out, cache->offset < 0 ? '-' : '+', minutes / MINS_PER_HOUR);
	if (json || minutes % MINS_PER_HOUR != 0)
		out = put_pair(out, ':', minutes % MINS_PER_HOUR);
	return out;
}

#endif /* STARLOAD_FORMAT_VALUES_H */
