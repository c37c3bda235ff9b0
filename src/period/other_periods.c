/*
 * other_periods.c
 *	  Checking a call's period against those that its tables hold.
 *
 * A period closes when a table holds a later one.  Periods are compared as
 * numbers, so one day among quarters would close them all for good.
 */
#include "postgres.h"

#include "access/relation.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/plain_heap.h"
#include "base/settings.h"
#include "period/other_periods.h"
#include "scan/scan_plan.h"
#include "write/target_rows.h"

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

static void
note_rows(RowBatch *batch, void *found)
{
	*(bool *) found = true;
}

/*
 * We expect no row, whatever the statistics say.  With a LIMIT, the planner
 * would walk a whole index in the hope of an early match.  Another extension
 * may fetch the rows from afar, so it is asked for their count.
 */
static bool
has_rows(const PeriodTable *table, const char *condition)
{
	char *rows = psprintf("FROM %s t WHERE %s", table->name, condition);
	Statement *query = statement_create(psprintf("SELECT %s", rows));
	Snapshot snapshot;
	bool found = false;
	int64 count = 0;

	if (table_is_taken_over(table->relid))
		return query_integer(psprintf("SELECT pg_catalog.count(*) %s", rows),
							 &count) &&
			   count > 0;

	snapshot = snapshot_take_latest();
	query_batches(query, snapshot, &(RowLayout){0}, note_rows, &found);
	UnregisterSnapshot(snapshot);
	return found;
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

static bool
has_triggers_or_rules(const PeriodTable *table)
{
	bool found = false;

	foreach_oid(member, table->members)
	{
		Relation relation = relation_open(member, AccessShareLock);
		const TriggerDesc *triggers = relation->trigdesc;

		found |= relation->rd_rules != NULL;
		for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
			found |= !triggers->triggers[i].tgisinternal;
		relation_close(relation, NoLock);
	}
	return found;
}

/*
 * After a refresh: a row that a trigger has moved to another period would
 * change that one, and each rerun would add it again.  A trigger may also just
 * decline a row, so the other periods are counted if this one lacks any.
 */
void
check_rows_stayed_in_period(const PeriodTable *table)
{
	const LoadResult *result = &table->result;
	TargetRows rows = {table->relid, period_table_condition(table)};
	char *count_others;
	int64 before = 0;
	int64 after = 0;

	if (!has_triggers_or_rules(table) ||
		target_rows_count(&rows, false) >=
			result->inserted + result->updated + result->existing)
		return;

	count_others =
		psprintf("SELECT pg_catalog.count(*) FROM %s t WHERE (%s) IS NOT TRUE",
				 table->name, rows.condition);
	(void) query_integer_under(count_others, table->plan->deletion.before,
							   &before);
	(void) query_integer(count_others, &after);
	if (after > before)
		ereport(
			ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
			errmsg("a trigger or rule moved rows of %s out of period %d",
				   table->name, table->range.number),
			errhint(
				"Have it leave column %s alone. To load another period, name that in period.",
				table->column_name));
}
