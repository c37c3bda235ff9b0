/*
 * period_key.c
 *	  The number of the period that holds a moment.
 *
 * A key is the year followed by the period's place in it, so the keys of one
 * grain sort in time order.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "period/period_key.h"
#include "base/spaces.h"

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

/* The first day of a calendar period, and that of the next. */
void
days_of_period(int32 period, Grain grain, DateADT *first, DateADT *next)
{
	int year = grain == GRAIN_YEAR ? period :
			   grain == GRAIN_DAY  ? period / 10000 :
									 period / 100;
	int place = period % 100;
	int months = grain == GRAIN_YEAR	? MONTHS_PER_YEAR :
				 grain == GRAIN_QUARTER ? 3 :
										  1;
	int month = grain == GRAIN_YEAR ? 0 :
				grain == GRAIN_DAY	? period / 100 % 100 - 1 :
									  (place - 1) * months;
	bool valid =
		year >= 1000 && year <= 9999 &&
		(grain == GRAIN_WEEK || (month >= 0 && month < MONTHS_PER_YEAR));

	if (valid)
	{
		*first =
			(grain == GRAIN_WEEK ?
				 isoweek2j(year, place) :
				 date2j(year, month + 1, grain == GRAIN_DAY ? place : 1)) -
			POSTGRES_EPOCH_JDATE;
		month += months;
		*next = grain == GRAIN_DAY	? *first + 1 :
				grain == GRAIN_WEEK ? *first + 7 :
									  date2j(year + month / MONTHS_PER_YEAR,
											 month % MONTHS_PER_YEAR + 1, 1) -
										  POSTGRES_EPOCH_JDATE;
	}
	if (!valid || period_of_day(*first, grain, 1) != period)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("period %d is not a %s", period, grain_words[grain]),
				errhint("The %s that holds 26 March 2009 is %d.",
						grain_words[grain],
						(int) key_of(2009, 3, 26, grain, 1)));
}

bool
zone_is_offset(const char *zone)
{
	const char *digit = strpbrk(zone, "0123456789");

	return digit != NULL && strchr(zone, '/') == NULL &&
		   (digit == zone || strpbrk(zone, "+-") != NULL ||
			digit[strspn(digit, "0123456789:")] == '\0');
}

/* PostgreSQL reads "+02" and "UTC+2" as west of Greenwich, as POSIX does. */
static void
refuse_offset(const char *zone)
{
	if (zone_is_offset(zone))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("time_zone \"%s\" is an offset", zone),
				errdetail("Its sign can be read either way."),
				errhint("Give a zone's name, such as Europe/Oslo or UTC."));
}

/*
 * The date at a moment, in a time zone or, for NULL, in the session's.  A name
 * such as CET is also an abbreviation, which knows no summer time.
 */
DateADT
day_in_zone(TimestampTz at, const char *time_zone)
{
	char *name;
	pg_tz *zone;
	struct pg_tm tm;
	fsec_t fraction;
	int offset;
	int length;

	if (time_zone == NULL)
		return DatumGetDateADT(
			DirectFunctionCall1(timestamptz_date, TimestampTzGetDatum(at)));

	length = (int) strlen(time_zone);
	trim_spaces(&time_zone, &length);
	name = pnstrdup(time_zone, length);
	refuse_offset(name);
	zone = name[0] != '\0' ? pg_tzset(name) : NULL;
	if (zone != NULL && !TIMESTAMP_NOT_FINITE(at) &&
		timestamp2tm(at, &offset, &tm, &fraction, NULL, zone) == 0)
		return date2j(tm.tm_year, tm.tm_mon, tm.tm_mday) -
			   POSTGRES_EPOCH_JDATE;
	return DatumGetDateADT(DirectFunctionCall1(
		timestamp_date,
		DirectFunctionCall2(timestamptz_zone, CStringGetTextDatum(name),
							TimestampTzGetDatum(at))));
}

/*
 * The first moment of a day.  Where clocks change at midnight, 00:00 comes
 * twice or not at all, so this searches for the second at which the date
 * turns.
 */
TimestampTz
start_of_day(DateADT day, const char *time_zone)
{
	int64 before = ((int64) day - 1) * SECS_PER_DAY;
	int64 within = ((int64) day + 1) * SECS_PER_DAY;

	while (within - before > 1)
	{
		int64 middle = before + (within - before) / 2;

		if (day_in_zone(middle * USECS_PER_SEC, time_zone) < day)
			before = middle;
		else
			within = middle;
	}
	return within * USECS_PER_SEC;
}
