/*
 * other_periods.c
 *	  Checking a call's period against those that its tables hold.
 *
 * A period closes when a table holds a later one.  Periods are compared as
 * numbers, so one day among quarters would close them all for good.
 */
#include "postgres.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/settings.h"
#include "period/other_periods.h"

#define BACKFILL_HINT                                                         \
	"To replace an older period, pass backfill => true to refresh_period() or clear_period()."

/* The least number of 4, 6 and 8 digits: years, months and the like, days. */
static const int32 least_of_length[] = {1000, 100000, 10000000};

/* SQL that is true of a period with another of those lengths than ours. */
static const char *
other_length_condition(const PeriodTable *table)
{
	int32 number = table->range.number;
	const char *condition = "false";
	bool has_length = false;

	for (int i = 0; i < lengthof(least_of_length); i++)
	{
		int32 least = least_of_length[i];

		if (number >= least && number < least * 10)
			has_length = true;
		else
			condition =
				psprintf("%1$s OR %2$s OPERATOR(pg_catalog.>=) %3$d"
						 " AND %2$s OPERATOR(pg_catalog.<) %4$d",
						 condition, table->column_name, least, least * 10);
	}
	return has_length && !period_is_calendar(&table->range) ? condition :
															  "false";
}

static const char *
later_condition(const PeriodTable *table)
{
	if (table->plan->period.backfill)
		return "false";
	return psprintf("%s OPERATOR(pg_catalog.>=) %s", table->column_name,
					period_bound(&table->range, table->range.to));
}

/*
 * We expect no row, whatever the statistics say.  A count keeps the planner
 * from walking a whole index in the hope of an early match.
 */
static bool
has_rows(const PeriodTable *table, const char *condition)
{
	int64 count = 0;

	(void) query_integer(
		psprintf("SELECT pg_catalog.count(*) FROM %s t WHERE %s", table->name,
				 condition),
		&count);
	return count > 0;
}

static bool
newest_number(const PeriodTable *table, const char *condition, int64 *newest)
{
	return query_integer(
		psprintf("SELECT pg_catalog.max(%s)::pg_catalog.int8 FROM %s WHERE %s",
				 table->column_name, table->name, condition),
		newest);
}

static void
explain_conflict(const PeriodTable *table)
{
	int32 period = table->range.number;
	int64 other;

	if (period_is_calendar(&table->range))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("period %d is closed in %s", period, table->name),
				errdetail("It has rows with a later %s.", table->column_name),
				errhint(BACKFILL_HINT));

	/* Clearing is how a stray period is removed. */
	if (newest_number(table, other_length_condition(table), &other) &&
		(table->load != NULL ||
		 !has_rows(table, period_table_condition(table))))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("period %d has another grain than the periods of %s",
				   period, table->name),
			errdetail("The table holds period %lld.", (long long) other),
			errhint(
				"Keep to one grain in a table. Remove a stray period with clear_period()."));
	if (newest_number(table, later_condition(table), &other))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("period %d is closed in %s", period, table->name),
				errdetail("Its newest period is %lld.", (long long) other),
				errhint(BACKFILL_HINT));
}

void
check_other_periods(const PeriodPlan *plan)
{
	int level = settings_override("enable_seqscan", "off");

	/* A scan that cannot be avoided would seem costly enough to compile. */
	(void) settings_override("jit", "off");
	foreach_ptr(const PeriodTable, table, plan->tables)
		if (has_rows(table, psprintf("%s OR %s", later_condition(table),
									 other_length_condition(table))))
			explain_conflict(table);
	settings_restore(level);
}
