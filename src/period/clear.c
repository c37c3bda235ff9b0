/*
 * clear.c
 *	  Deleting a period's rows.
 *
 * Each table gets one ordinary DELETE, so its policies, rules and triggers
 * apply.  Only the triggers of the foreign keys that reference it are left
 * out; references.c does their work as a set.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/progress.h"
#include "period/clear.h"
#include "period/references.h"
#include "scan/scan_plan.h"
#include "write/wal_writer.h"

#define ROWS_PER_REPORT 1024

/* An executor node that counts the rows on their way into a DELETE. */
typedef struct RowCounter
{
	ResultState node;
	Progress *progress;
	int64 rows;

	/* If the rows are found by the page */
	PagedPlan *pages;
	RowBatch *batch;
	int next;
	TupleTableSlot *slot;
} RowCounter;

static TupleTableSlot *
next_of_pages(RowCounter *counter)
{
	TupleTableSlot *slot = ExecClearTuple(counter->slot);

	if (counter->batch == NULL || counter->next == counter->batch->nrows)
	{
		counter->batch = paged_plan_next(counter->pages);
		counter->next = 0;
	}
	if (counter->batch == NULL)
		return NULL;
	for (int i = 0; i < counter->batch->width; i++)
	{
		slot->tts_values[i] = batch_values(counter->batch, counter->next)[i];
		slot->tts_isnull[i] = batch_nulls(counter->batch, counter->next)[i];
	}
	counter->next++;
	return ExecStoreVirtualTuple(slot);
}

static TupleTableSlot *
count_row(PlanState *node)
{
	RowCounter *counter = (RowCounter *) node;

	CHECK_FOR_INTERRUPTS();
	if (++counter->rows % ROWS_PER_REPORT == 0)
		progress_advance(counter->progress, ROWS_PER_REPORT);
	return counter->pages ? next_of_pages(counter) :
							ExecProcNode(outerPlanState(node));
}

static void
run_executor(void *query)
{
	compat_executor_run(query);
}

/* RETURNING would give the same count, but fetches each row once more. */
static void
run_with_progress(QueryDesc *delete, Progress *progress)
{
	PlanState *scan = outerPlanState(delete->planstate);
	RowCounter counter = {.progress = progress};

	counter.node.ps = (PlanState){.type = T_ResultState,
								  .plan = (Plan *) makeNode(Result),
								  .state = delete->estate,
								  .ExecProcNode = count_row,
								  .lefttree = scan};
	if (IsA(delete->planstate, ModifyTableState) &&
		plan_suits_pages(delete->plannedstmt, scan->plan))
	{
		TupleDesc desc = ExecGetResultType(scan);

		counter.pages =
			paged_plan_start(scan, select_first_columns(desc->natts), NULL);
		counter.slot =
			ExecInitExtraTupleSlot(delete->estate, desc, &TTSOpsVirtual);
	}
	outerPlanState(delete->planstate) = &counter.node.ps;
	with_wal_writer(run_executor, delete);
	outerPlanState(delete->planstate) = scan;
}

/* triggers is the executor's own copy, so this lasts for one statement. */
static void
disable_foreign_key_triggers(TriggerDesc *triggers)
{
	triggers->trig_delete_after_row = false;
	for (int i = 0; i < triggers->numtriggers; i++)
	{
		Trigger *trigger = &triggers->triggers[i];

		if (RI_FKey_trigger_type(trigger->tgfoid) == RI_TRIGGER_PK)
			trigger->tgenabled = TRIGGER_DISABLED;
		else if (TRIGGER_TYPE_MATCHES(trigger->tgtype, TRIGGER_TYPE_ROW,
									  TRIGGER_TYPE_AFTER, TRIGGER_TYPE_DELETE))
			triggers->trig_delete_after_row = true;
	}
}

static int64
run_delete(Statement *delete, Progress *progress)
{
	PlannedStmt *plan = llast_node(PlannedStmt, delete->plans);
	Snapshot snapshot;
	ListCell *cell;
	int64 deleted;

	/* The actions of DO ALSO rules come first, while the rows are there. */
	delete->plans = list_delete_last(delete->plans);
	if (delete->plans != NIL)
		(void) statement_write(delete);

	snapshot = snapshot_take();
	statement_start(delete, plan, snapshot, None_Receiver);
	foreach(cell, delete->running->estate->es_opened_result_relations)
	{
		ResultRelInfo *target = lfirst(cell);

		if (target->ri_TrigDesc != NULL)
			disable_foreign_key_triggers(target->ri_TrigDesc);
	}
	run_with_progress(delete->running, progress);
	deleted = (int64) statement_end(delete);
	UnregisterSnapshot(snapshot);
	CommandCounterIncrement();
	return deleted;
}

/* Could a DELETE under the latest snapshot pass over a row? */
static bool
may_keep_rows(const PeriodTable *table)
{
	bool may_keep = false;
	ListCell *cell;

	foreach(cell, table->members)
	{
		Relation member = relation_open(lfirst_oid(cell), NoLock);

		may_keep |= member->rd_rel->relrowsecurity ||
					member->rd_rel->relkind == RELKIND_FOREIGN_TABLE ||
					(member->trigdesc != NULL &&
					 member->trigdesc->trig_delete_before_row);
		relation_close(member, NoLock);
	}
	return may_keep;
}

/* Rows that stayed behind would be doubled by the reload. */
static void
require_all_deleted(const PeriodTable *table, const RowIds *only)
{
	if (may_keep_rows(table) && period_count_rows(table, only, false) > 0)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("could not delete every row of period %d from %s",
				   table->plan->period, table->name),
			errdetail("A trigger or a row-level security policy keeps some."),
			errhint("Exempt this role from it."));

	if (IsolationUsesXactSnapshot() &&
		period_count_rows(table, only, true) > 0)
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not serialize access to %s", table->name),
			errdetail(
				"Period %d was loaded after this transaction's snapshot was taken.",
				table->plan->period),
			errhint("Retry the transaction."));
}

/* Delete only the listed rows or, given NULL, the whole period. */
static void
delete_rows(PeriodTable *table, const RowIds *only)
{
	char *head = psprintf("DELETE FROM %s t", table->name);
	Progress *progress;

	references_before_delete(table, only);
	if (only != NULL && only->count == 0)
		return;

	progress = progress_begin(PROGRESS_LOADING, table->relid, table->name);
	progress_phase(progress, "deleting", only ? only->count : 0);
	table->deleted = run_delete(period_statement(table, head, only), progress);
	progress_end(progress);
	require_all_deleted(table, only);
}

/* Delete the period from each table that has no key, children first. */
void
clear_unkeyed_tables(const PeriodPlan *plan)
{
	ListCell *cell;

	for (int i = list_length(plan->tables) - 1; i >= 0; i--)
		if (!table_is_keyed(list_nth(plan->tables, i)))
			delete_rows(list_nth(plan->tables, i), NULL);

	foreach(cell, plan->tables)
		if (!table_is_keyed(lfirst(cell)))
			references_after_delete(lfirst(cell));
}

/* Delete the rows of a keyed table that its source no longer has. */
void
clear_absent_rows(PeriodTable *table, const RowIds *absent)
{
	delete_rows(table, absent);
	references_after_delete(table);
}

static List *
clear_tables(const void *arg)
{
	const ClearRequest *request = arg;
	PeriodPlan *plan = plan_create(request->period_column, request->period,
								   request->backfill);
	List *counters = NIL;
	List *children_first = NIL;
	ListCell *cell;

	foreach(cell, request->relids)
		plan_add_table(plan, lfirst_oid(cell));
	plan_lock(plan);
	plan_check_period_is_open(plan);
	clear_unkeyed_tables(plan);

	foreach(cell, plan->tables)
	{
		PeriodTable *table = lfirst(cell);

		references_finish(table);
		counters = list_concat(counters, table->counters);
		children_first = lcons(table, children_first);
	}
	reseed_columns(counters, false);
	plan_read_next_keys(plan);
	return children_first;
}

/* Delete one period from every table, and reseed their sequences. */
List *
clear_period(const ClearRequest *request)
{
	PreventCommandIfReadOnly("clear_period()");
	return run_or_rehearse(clear_tables, request, request->dry_run);
}
