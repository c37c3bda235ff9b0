/*
 * clear.c
 *	  Deleting a period's rows.
 *
 * The triggers of the foreign keys that reference a table do not fire, so that
 * nothing cascades into another period; references.c checks those keys.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/compat.h"
#include "period/clear.h"
#include "period/other_periods.h"
#include "period/references.h"
#include "write/delete.h"

/* Delete only the listed rows or, given NULL, the whole period. */
static void
clear_rows(PeriodTable *table, const TidList *only)
{
	DeleteSpec delete = {
		.rows = {table->relid, period_table_condition(table), only},
		.label = psprintf("period %d", table->range.number),
		.caller_checks_references = true};

	references_before_delete(table, only);
	table->deleted = delete_rows(&delete);
}

/* Delete the period from each table that has no key, children first. */
void
clear_unkeyed_tables(const PeriodPlan *plan)
{
	for (int i = list_length(plan->tables) - 1; i >= 0; i--)
		if (!period_table_is_keyed(list_nth(plan->tables, i)))
			clear_rows(list_nth(plan->tables, i), NULL);

	foreach_ptr(PeriodTable, table, plan->tables)
		if (!period_table_is_keyed(table))
			references_after_delete(table);
}

/* Delete the rows of a keyed table that its source no longer has. */
void
clear_absent_rows(PeriodTable *table, const TidList *absent)
{
	clear_rows(table, absent);
	references_after_delete(table);
}

static List *
clear_tables(const void *arg)
{
	const ClearRequest *request = arg;
	PeriodPlan *plan = period_plan_create(&request->period);
	List *counters = NIL;
	List *children_first = NIL;

	foreach_oid(relid, request->relids)
		period_plan_add_table(plan, relid);
	period_plan_lock(plan);
	check_other_periods(plan);
	clear_unkeyed_tables(plan);

	foreach_ptr(PeriodTable, table, plan->tables)
	{
		references_finish(table);
		counters = list_concat(counters, table->counters);
		children_first = lcons(table, children_first);
	}
	reseed_after_delete(counters, &plan->deletion, true);
	period_plan_finish(plan);
	return children_first;
}

/* Delete one period from every table, and reseed their sequences. */
List *
clear_period(const ClearRequest *request)
{
	PreventCommandIfReadOnly("clear_period()");
	return run_or_rehearse(clear_tables, request, request->dry_run);
}
