/*
 * calendar.c
 *	  SQL entry point: calendar.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"

#include "api/call.h"
#include "base/compat.h"

#define NCOLUMNS 12

/* Keys have the form YYYYMMDD. */
#define LAST_YEAR 9999

PG_FUNCTION_INFO_V1(starload_calendar);

static const char *const month_names[] = {
	"January", "February", "March",		"April",   "May",	   "June",
	"July",	   "August",   "September", "October", "November", "December"};

/* Returns a Julian day. */
static int
required_day(FunctionCallInfo fcinfo, const char *name)
{
	DateADT day = DatumGetDateADT(required_arg(fcinfo, name, DATEOID));

	if (day < date2j(1, 1, 1) - POSTGRES_EPOCH_JDATE ||
		day > date2j(LAST_YEAR, 12, 31) - POSTGRES_EPOCH_JDATE)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be in the years 1 to %d", name, LAST_YEAR));
	return day + POSTGRES_EPOCH_JDATE;
}

/* A fiscal year is named after the year in which it ends. */
static void
add_day(FunctionCallInfo fcinfo, int julian, const struct pg_tm *date,
		int first_month)
{
	int year = date->tm_year;
	int month = date->tm_mon;
	int weekday = (j2day(julian) + 6) % 7 + 1;
	int fiscal_month =
		(month - first_month + MONTHS_PER_YEAR) % MONTHS_PER_YEAR;
	Datum values[NCOLUMNS] = {
		Int32GetDatum(year * 10000 + month * 100 + date->tm_mday),
		DateADTGetDatum(julian - POSTGRES_EPOCH_JDATE),
		Int32GetDatum(year),
		Int32GetDatum((month - 1) / 3 + 1),
		Int32GetDatum(month),
		CStringGetTextDatum(month_names[month - 1]),
		Int32GetDatum(date2isoweek(year, month, date->tm_mday)),
		Int32GetDatum(weekday),
		CStringGetTextDatum(days[j2day(julian)]),
		BoolGetDatum(weekday >= 6),
		Int32GetDatum(year + (first_month > 1 && month >= first_month)),
		Int32GetDatum(fiscal_month / 3 + 1)};
	bool nulls[NCOLUMNS] = {false};

	result_add(fcinfo, values, nulls);
	pfree(DatumGetPointer(values[5]));
	pfree(DatumGetPointer(values[8]));
}

Datum
starload_calendar(PG_FUNCTION_ARGS)
{
	int first = required_day(fcinfo, "first_day");
	int last = required_day(fcinfo, "last_day");
	int first_month =
		DatumGetInt32(required_arg(fcinfo, "first_month", INT4OID));

	if (first_month < 1 || first_month > MONTHS_PER_YEAR)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("first_month must be from 1 to 12"));
	result_begin(fcinfo, NCOLUMNS);
	for (int julian = first; julian <= last; julian++)
	{
		struct pg_tm date;

		CHECK_FOR_INTERRUPTS();
		j2date(julian, &date.tm_year, &date.tm_mon, &date.tm_mday);
		add_day(fcinfo, julian, &date, first_month);
	}
	return (Datum) 0;
}
