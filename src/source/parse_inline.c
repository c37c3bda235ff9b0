/*
 * parse_inline.c
 *	  Reading the commonest spellings of common types without their input
 *	  functions.
 *
 * This is a fast path, and decides nothing.  Each parser gives the very bytes
 * that the input function would, or declines: whatever is invalid, would be
 * rounded or is spelt in a rarer way.  None raises an error about a value.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"
#include "utils/uuid.h"

#include "base/compat.h"
#include "base/short_numeric.h"
#include "source/parse_inline.h"

/* So many decimal digits always fit an int64. */
#define MAX_DIGITS 18

typedef struct Cursor
{
	const char *at;
	const char *end;
} Cursor;

static inline bool
take(Cursor *cursor, char wanted)
{
	if (cursor->at == cursor->end || *cursor->at != wanted)
		return false;
	cursor->at++;
	return true;
}

/* Append up to "most" digits to *number, and return how many there were. */
static inline int
take_digits(Cursor *cursor, int most, int64 *number)
{
	const char *start = cursor->at;
	const char *stop = start + Min(most, cursor->end - start);
	const char *at = start;
	int64 sum = *number;

	for (; at < stop && (unsigned char) (*at - '0') <= 9; at++)
		sum = sum * 10 + (*at - '0');
	*number = sum;
	cursor->at = at;
	return (int) (at - start);
}

static pg_attribute_always_inline bool
take_two_digits(Cursor *cursor, int greatest, int64 *number)
{
	const char *at = cursor->at;

	if (cursor->end - at < 2 || (unsigned char) (at[0] - '0') > 9 ||
		(unsigned char) (at[1] - '0') > 9)
		return false;
	*number = (at[0] - '0') * 10 + (at[1] - '0');
	cursor->at += 2;
	return *number <= greatest;
}

static bool
parse_integer(const InlineTarget *target, const char *text, int length,
			  Datum *value)
{
	Cursor cursor = {text, text + length};
	bool negative = take(&cursor, '-');
	int64 number = 0;

	if (take_digits(&cursor, MAX_DIGITS, &number) == 0 ||
		cursor.at != cursor.end ||
		(target->type == INT4OID && number > PG_INT32_MAX) ||
		(target->type == INT2OID && number > PG_INT16_MAX))
		return false;
	if (negative)
		number = -number;
	*value = target->type == INT8OID ? Int64GetDatum(number) :
									   Int32GetDatum((int32) number);
	return true;
}

static bool
parse_numeric(const InlineTarget *target, const char *text, int length,
			  Datum *value)
{
	const int most = SHORT_NUMERIC_DIGITS;
	Cursor cursor = {text, text + length};
	bool negative = take(&cursor, '-');
	int64 number = 0;
	int whole = take_digits(&cursor, most, &number);
	int decimals =
		take(&cursor, '.') ? take_digits(&cursor, most - whole, &number) : 0;
	int scale = decimals;

	if (whole == 0 || cursor.at != cursor.end)
		return false;
	if (target->typmod >= VARHDRSZ)
	{
		int precision = (target->typmod - VARHDRSZ) >> 16;

		/* A negative scale looks like a large one here. */
		scale = (target->typmod - VARHDRSZ) & 0xFFFF;
		if (scale > SHORT_MAX_SCALE || decimals > scale ||
			whole > precision - scale)
			return false;
	}
	*value = short_numeric(number, decimals, scale, negative);
	return true;
}

static bool
parse_boolean(const InlineTarget *target, const char *text, int length,
			  Datum *value)
{
	bool truth;

	/* Given just "o", this function would look at the byte after it. */
	if ((length == 1 && pg_ascii_tolower(*text) == 'o') ||
		!parse_bool_with_len(text, length, &truth))
		return false;
	*value = BoolGetDatum(truth);
	return true;
}

/* A date with a four-digit year, which may come last if the order is known. */
static pg_attribute_always_inline bool
take_date(Cursor *cursor, DayOrder order, struct pg_tm *tm)
{
	int64 parts[3] = {0};
	int first = take_digits(cursor, 4, &parts[0]);
	bool year_first = first == 4;
	char separator;

	if (cursor->at == cursor->end ||
		!(year_first ||
		  (order != DAY_ORDER_UNKNOWN && (first == 1 || first == 2))))
		return false;
	separator = *cursor->at++;
	if ((separator != '-' && separator != '/' && separator != '.') ||
		take_digits(cursor, 2, &parts[1]) == 0 || !take(cursor, separator) ||
		take_digits(cursor, year_first ? 2 : 4, &parts[2]) <
			(year_first ? 1 : 4))
		return false;

	tm->tm_year = (int) parts[year_first ? 0 : 2];
	tm->tm_mon = (int) parts[year_first || order == DAY_ORDER_DMY ? 1 : 0];
	tm->tm_mday = (int) parts[year_first ? 2 : order == DAY_ORDER_DMY ? 0 : 1];
	return tm->tm_year > 0 && tm->tm_mon >= 1 &&
		   tm->tm_mon <= MONTHS_PER_YEAR && tm->tm_mday >= 1 &&
		   tm->tm_mday <= day_tab[isleap(tm->tm_year)][tm->tm_mon - 1];
}

/* HH:MM, with optional seconds and as many decimals as the type keeps. */
static pg_attribute_always_inline bool
take_time(Cursor *cursor, int32 typmod, struct pg_tm *tm, TimeADT *time)
{
	int64 hour;
	int64 minute;
	int64 second = 0;
	int64 fraction = 0;
	int decimals = 0;

	if (!take_two_digits(cursor, 23, &hour) || !take(cursor, ':') ||
		!take_two_digits(cursor, 59, &minute))
		return false;
	if (take(cursor, ':'))
	{
		if (!take_two_digits(cursor, 59, &second))
			return false;
		if (take(cursor, '.') &&
			(decimals =
				 take_digits(cursor, typmod < 0 ? MAX_TIME_PRECISION : typmod,
							 &fraction)) == 0)
			return false;
	}
	tm->tm_hour = (int) hour;
	tm->tm_min = (int) minute;
	tm->tm_sec = (int) second;
	*time = hour * USECS_PER_HOUR + minute * USECS_PER_MINUTE +
			second * USECS_PER_SEC +
			fraction * powers_of_ten[MAX_TIME_PRECISION - decimals];
	return true;
}

/* Z, +HH, +HHMM or +HH:MM, which must end the text. */
static pg_attribute_always_inline bool
take_offset(Cursor *cursor, int64 *offset)
{
	bool negative = take(cursor, '-');
	int64 hours = 0;
	int64 minutes = 0;

	if (negative || take(cursor, '+'))
	{
		if (!take_two_digits(cursor, MAX_TZDISP_HOUR, &hours) ||
			((take(cursor, ':') || cursor->at != cursor->end) &&
			 !take_two_digits(cursor, 59, &minutes)))
			return false;
	}
	else if (!take(cursor, 'Z'))
		return false;
	*offset = (negative ? -1 : 1) *
			  (hours * USECS_PER_HOUR + minutes * USECS_PER_MINUTE);
	return cursor->at == cursor->end;
}

static inline DateADT
day_number(const struct pg_tm *tm)
{
	return date2j(tm->tm_year, tm->tm_mon, tm->tm_mday) - POSTGRES_EPOCH_JDATE;
}

static bool
parse_date(const InlineTarget *target, const char *text, int length,
		   Datum *value)
{
	Cursor cursor = {text, text + length};
	struct pg_tm tm;

	if (!take_date(&cursor, target->date_order, &tm) ||
		cursor.at != cursor.end)
		return false;
	*value = DateADTGetDatum(day_number(&tm));
	return true;
}

static bool
parse_time(const InlineTarget *target, const char *text, int length,
		   Datum *value)
{
	Cursor cursor = {text, text + length};
	struct pg_tm tm;
	TimeADT time;

	if (!take_time(&cursor, target->typmod, &tm, &time) ||
		cursor.at != cursor.end)
		return false;
	*value = TimeADTGetDatum(time);
	return true;
}

static bool
parse_timestamp(const InlineTarget *target, const char *text, int length,
				Datum *value)
{
	Cursor cursor = {text, text + length};
	struct pg_tm tm = {0};
	Timestamp time = 0;
	int64 offset;

	if (!take_date(&cursor, target->date_order, &tm) ||
		(cursor.at != cursor.end &&
		 !((take(&cursor, ' ') || take(&cursor, 'T')) &&
		   take_time(&cursor, target->typmod, &tm, &time))))
		return false;
	time += day_number(&tm) * USECS_PER_DAY;

	if (cursor.at == cursor.end)
	{
		if (target->type == TIMESTAMPTZOID)
			time +=
				DetermineTimeZoneOffset(&tm, session_timezone) * USECS_PER_SEC;
		*value = TimestampGetDatum(time);
		return true;
	}

	if (!take_offset(&cursor, &offset))
		return false;
	*value = TimestampTzGetDatum(time - offset);
	if (target->type == TIMESTAMPOID)
		*value = DirectFunctionCall1(timestamptz_timestamp, *value);
	return true;
}

/* Thirty-two hexadecimal digits, with the usual four hyphens. */
static bool
parse_uuid(const InlineTarget *target, const char *text, int length,
		   Datum *value)
{
	Cursor cursor = {text, text + length};
	pg_uuid_t *uuid;
	bool is_valid = true;

	if (length != 2 * UUID_LEN + 4)
		return false;
	uuid = palloc0(sizeof(pg_uuid_t));
	for (int i = 0; i < 2 * UUID_LEN; i++)
	{
		uint8 digit;

		if ((i == 8 || i == 12 || i == 16 || i == 20) && !take(&cursor, '-'))
			return false;
		digit = *cursor.at++;
		is_valid &= ((uint8) (digit - '0') <= 9) |
					((uint8) ((digit | 0x20) - 'a') <= 5);

		/* Only letters have the bit 0x40, and theirs count from 1. */
		uuid->data[i / 2] =
			uuid->data[i / 2] << 4 | ((digit & 0xF) + 9 * (digit >> 6));
	}
	*value = UUIDPGetDatum(uuid);
	return is_valid;
}

static inline int
count_characters(const char *text, int length)
{
	char bits = 0;

	for (int i = 0; i < length; i++)
		bits = (char) (bits | text[i]);
	return IS_HIGHBIT_SET(bits) ? pg_mbstrlen_with_len(text, length) : length;
}

/* A varchar or a char that is not too long; the latter is padded. */
static bool
parse_string(const InlineTarget *target, const char *text, int length,
			 Datum *value)
{
	int limit = target->typmod - VARHDRSZ;
	bool pads = target->type == BPCHAROID;
	int spare = 0;
	char *result;

	if (limit >= 0 && (pads || length > limit))
		spare = limit - count_characters(text, length);
	if (spare < 0)
		return false;
	if (!pads)
		spare = 0;
	result = palloc(VARHDRSZ + length + spare);
	SET_VARSIZE(result, VARHDRSZ + length + spare);
	memcpy(VARDATA(result), text, length);
	if (spare > 0)
		memset(VARDATA(result) + length, ' ', spare);
	*value = PointerGetDatum(result);
	return true;
}

/* NULL if the type has none. */
InlineParser
inline_parser_for(Oid type)
{
	switch (type)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
			return parse_integer;
		case NUMERICOID:
			return parse_numeric;
		case BOOLOID:
			return parse_boolean;
		case DATEOID:
			return parse_date;
		case TIMEOID:
			return parse_time;
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return parse_timestamp;
		case UUIDOID:
			return parse_uuid;
		case VARCHAROID:
		case BPCHAROID:
			return parse_string;
		default:
			return NULL;
	}
}
