/*
 * period_key.c
 *	  The number of the period that holds a moment.
 *
 * A key is the year followed by the period's place in it, so the keys of one
 * grain sort in time order.
 */
#include "postgres.h"

#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "period/period_key.h"

const char *const grain_words[] = {"year", "quarter", "month",
								   "week", "day",	  NULL};

static int64
key_of(int year, int month, int day, Grain grain, int first_month)
{
	/* A fiscal year is named for the year in which it ends. */
	int64 fiscal_year = year + (first_month > 1 && month >= first_month);
	int months_in = (month - first_month + MONTHS_PER_YEAR) % MONTHS_PER_YEAR;

	switch (grain)
	{
		case GRAIN_YEAR:
			return fiscal_year;
		case GRAIN_QUARTER:
			return fiscal_year * 100 + months_in / 3 + 1;
		case GRAIN_MONTH:
			return fiscal_year * 100 + months_in + 1;
		case GRAIN_WEEK:
			return (int64) date2isoyear(year, month, day) * 100 +
				   date2isoweek(year, month, day);
		case GRAIN_DAY:
			return ((int64) year * 100 + month) * 100 + day;
	}
	pg_unreachable();
}

int32
period_of_day(DateADT day, Grain grain, int first_month)
{
	struct pg_tm tm = {0};
	int64 key = 0;

	if (first_month < 1 || first_month > MONTHS_PER_YEAR)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("invalid value for first_month: %d", first_month),
				errhint("Give a month's number, from 1 to 12."));

	if (!DATE_NOT_FINITE(day))
		j2date(day + POSTGRES_EPOCH_JDATE, &tm.tm_year, &tm.tm_mon,
			   &tm.tm_mday);
	if (tm.tm_year >= 1)
		key = key_of(tm.tm_year, tm.tm_mon, tm.tm_mday, grain, first_month);

	if (key < 1 || key > PG_INT32_MAX)
		ereport(
			ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
			errmsg("date %s has no period key",
				   DatumGetCString(
					   DirectFunctionCall1(date_out, DateADTGetDatum(day)))),
			errdetail("Keys start at year 1, and must fit in type integer."));
	return (int32) key;
}

/* The date at a moment, in a time zone or, for NULL, in the session's. */
DateADT
day_in_zone(TimestampTz at, const char *time_zone)
{
	int length;
	Datum local;

	if (time_zone == NULL)
		return DatumGetDateADT(
			DirectFunctionCall1(timestamptz_date, TimestampTzGetDatum(at)));

	while (scanner_isspace(*time_zone))
		time_zone++;
	length = (int) strlen(time_zone);
	while (length > 0 && scanner_isspace(time_zone[length - 1]))
		length--;

	local = DirectFunctionCall2(
		timestamptz_zone,
		PointerGetDatum(cstring_to_text_with_len(time_zone, length)),
		TimestampTzGetDatum(at));
	return DatumGetDateADT(DirectFunctionCall1(timestamp_date, local));
}
