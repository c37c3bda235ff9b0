/*
 * parse_date.c
 *	  Reading dates and timestamps, whatever DateStyle says.
 *
 * PostgreSQL reads 03/04/2009 by a setting that knows nothing of the file, and
 * drops the offset of a timestamp.  Both give wrong values without an error.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "source/parse_date.h"

#define DIGITS "0123456789"

bool
has_month_name(const char *text)
{
	while (*text != '\0')
	{
		char word[TOKMAXLEN + 1];
		int length = 0;
		int month;

		for (; isalpha((unsigned char) *text); text++)
			if (length < TOKMAXLEN)
				word[length++] = (char) pg_ascii_tolower(*text);
		word[length] = '\0';
		if (length == 0)
			text++;
		else if (length >= 3 && DecodeSpecial(0, word, &month) == MONTH)
			return true;
	}
	return false;
}

/* The first digit that is no part of a time of day, or the text's end. */
static char *
first_date_digit(char *text)
{
	for (;;)
	{
		text += strcspn(text, DIGITS);
		if (text[strspn(text, DIGITS)] != ':')
			return text;
		text += strcspn(text, " \t,");
	}
}

void
report_unknown_day_order(const char *text)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
		errmsg("cannot tell the day from the month in \"%s\"", text),
		errhint(
			"Pass parse => '{\"date_order\": \"dmy\"}' if the day comes first, or \"mdy\" if the month does."));
}

/*
 * Refuse a date that needs an order if there is none.  Returns text for the
 * input function, which takes any run of digits to begin with the year.
 */
char *
settle_day_order(char *text, DayOrder order)
{
	char *date = first_date_digit(text);
	size_t digits = strspn(date, DIGITS);
	bool is_run = digits >= 6 && date[digits] != '-' &&
				  (date == text || pg_ascii_tolower(date[-1]) != 'j');

	if (is_run && digits != 6 && digits != 8)
		ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
				errmsg("\"%s\" is a number, not a date", text));

	/* Eight digits end in the year if YYYYMMDD would have no such month. */
	if (is_run ? digits == 8 && strncmp(date + 4, "12", 2) <= 0 :
				 digits == 0 || digits > 2)
		return text;
	if (order == DAY_ORDER_UNKNOWN && !has_month_name(text))
		report_unknown_day_order(text);
	if (!is_run || has_month_name(text))
		return text;
	return psprintf("%.*s-%.2s-%s", (int) (date + 2 - text), text, date + 2,
					date + 4);
}

/* Returns false if text is invalid or names a time zone. */
static bool
decode_local_time(const char *text, int *kind, struct pg_tm *tm,
				  fsec_t *fraction)
{
	char buffer[MAXDATELEN + MAXDATEFIELDS];
	char *fields[MAXDATEFIELDS];
	int types[MAXDATEFIELDS];
	int count;

	return ParseDateTime(text, buffer, sizeof(buffer), fields, types,
						 MAXDATEFIELDS, &count) == 0 &&
		   compat_decode_local_time(fields, types, count, kind, tm, fraction);
}

bool
text_is_local_time(const char *text)
{
	int kind;
	struct pg_tm tm;
	fsec_t fraction;

	return decode_local_time(text, &kind, &tm, &fraction);
}

/* Like timestamp_in(), but text with a time zone is moved to the session's. */
Datum
timestamp_in_session_zone(PG_FUNCTION_ARGS)
{
	int kind;
	struct pg_tm tm;
	fsec_t fraction;
	Timestamp result;

	if (!decode_local_time(PG_GETARG_CSTRING(0), &kind, &tm, &fraction))
	{
		/* Text that is invalid gets the error of the right type. */
		(void) timestamp_in(fcinfo);
		return DirectFunctionCall1(timestamptz_timestamp,
								   timestamptz_in(fcinfo));
	}
	if (kind != DTK_DATE || tm2timestamp(&tm, fraction, NULL, &result) != 0)
		return timestamp_in(fcinfo);
	return DirectFunctionCall2(timestamp_scale, TimestampGetDatum(result),
							   PG_GETARG_DATUM(2));
}
