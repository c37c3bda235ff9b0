/*
 * refresh.c
 *	  Replacing one period in a set of tables.
 *
 * Tables without a key lose the period first, all of them, so that a sequence
 * that they share rewinds past every old row.  Then the tables are loaded,
 * parents first; one with a key loses only the rows that its source lacks.
 * The sources' snapshot is older than all of that, so a source may read a
 * target and sees it as it was.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/plain_heap.h"
#include "load/load_source.h"
#include "period/clear.h"
#include "period/other_periods.h"
#include "period/partition.h"
#include "period/references.h"
#include "period/refresh.h"
#include "star/passes.h"
#include "star/order.h"
#include "write/target_rows.h"
#include "period/loads.h"

/* An empty source more often means a failed extract than an empty table. */
static void
check_source_not_empty(const PeriodTable *table, int64 staged)
{
	if (staged > 0 || table->allow_empty)
		return;
	/* Citus cannot run a subquery that has no columns. */
	if (table->deleted > 0 ||
		query_finds_row(psprintf("SELECT 1 FROM %s WHERE %s IS NOT NULL",
								 table->name, table->column_name)))
		ereport(
			ERROR, errcode(ERRCODE_NO_DATA_FOUND),
			errmsg("the source of %s is empty", table->name),
			errdetail(
				"The table's newest period has rows, and period %d would have none.",
				table->range.number),
			errhint("If that is right, list the table in allow_empty."));
}

/* Might a lookup of the call add inferred members to the table? */
static bool
is_looked_up(const PeriodTable *table)
{
	foreach_ptr(const PeriodTable, other, table->plan->tables)
		if (list_member_oid(other->lookup_tables, table->relid))
			return true;
	return false;
}

/* The pipeline calls this for a keyed table, before it writes. */
static void
make_room(void *arg, int64 staged, int64 added, const TidList *absent)
{
	PeriodTable *table = arg;
	MemoryContext previous =
		MemoryContextSwitchTo(GetMemoryChunkContext(table));

	check_source_not_empty(table, staged);
	clear_absent_rows(table, absent);
	references_before_update(table);

	/* A restart writes catalog rows, and serves only to move or draw keys. */
	if (added > 0 || table->deleted > 0 || is_looked_up(table) ||
		!sequences_are_in_place(table->counters))
		reseed_after_delete(table->counters, &table->plan->deletion, false);
	MemoryContextSwitchTo(previous);
}

static void
complete_specs(const PeriodPlan *plan)
{
	List *specs = NIL;

	foreach_ptr(PeriodTable, table, plan->tables)
		specs = lappend(specs, table->load);

	foreach_ptr(PeriodTable, table, plan->tables)
	{
		LoadPeriod *period = palloc0(sizeof(LoadPeriod));

		period->column = table->column;
		period->range = table->range;
		period->specs = specs;
		period->make_room = period_table_is_keyed(table) ? make_room : NULL;
		period->arg = table;
		table->load->period = period;
	}
}

static void
order_tables(PeriodPlan *plan)
{
	List *loads = NIL;

	foreach_ptr(PeriodTable, table, plan->tables)
	{
		StarLoad *load = palloc0(sizeof(StarLoad));

		load->spec = table->load;
		if (!period_is_calendar(&table->range))
			load->constant_columns = bms_make_singleton(table->column);
		load->arg = table;
		loads = lappend(loads, load);
	}
	plan->loads = star_order(loads);
	plan->tables = NIL;
	foreach_ptr(StarLoad, load, plan->loads)
	{
		PeriodTable *table = load->arg;

		table->lookup_tables = load->lookup_tables;
		plan->tables = lappend(plan->tables, table);
	}
}

/* This takes the place of make_room() in a second pass, which deletes nothing.
 */
static void
require_none_absent(void *load, int64 staged, int64 added,
					const TidList *absent)
{
	star_require_matched(load, absent->count);
}

static void
before_pass(StarLoad *load, LoadSpec *spec)
{
	PeriodTable *table = load->arg;

	if (load->passes_done > 0)
	{
		spec->period->make_room = require_none_absent;
		spec->period->arg = load;
	}
	else if (!period_table_is_keyed(table))
		reseed_after_delete(table->counters, &table->plan->deletion, true);
	else if (load->postponed_columns != NULL &&
			 table_is_taken_over(table->relid))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot refresh %s by key, as its lookups form a cycle",
					   table->name),
				errdetail("Another extension stores its rows."),
				errhint("Leave out its \"key\"."));
	else if (load->postponed_columns != NULL)
		table->old_tids = collect_rows(period_statement(
			table,
			psprintf("SELECT t.tableoid, t.ctid FROM %s t", table->name),
			NULL));
}

/* Count a row that either pass updated once: it has lost its old TID. */
static void
recount_updates(PeriodTable *table)
{
	TargetRows unchanged = {table->relid, period_table_condition(table),
							&table->old_tids};
	LoadResult *result = &table->result;
	int64 kept = result->updated + result->existing;

	result->existing = target_rows_count(&unchanged, false);
	result->updated = kept - result->existing;
	tuplestore_end(table->old_tids.rows);
}

static void
after_pass(StarLoad *load)
{
	PeriodTable *table = load->arg;
	bool second = load->passes_done > 1;

	table->result = load->result;
	if (second && period_table_is_keyed(table))
		recount_updates(table);
	if (!second && !period_table_is_keyed(table))
		check_source_not_empty(table, table->result.staged);

	table->loaded = second || load->postponed_columns == NULL;
	if (table->loaded)
		references_after_update(table);
}

void
refresh_prepare(PeriodPlan *plan)
{
	period_plan_lock(plan);
	complete_specs(plan);
	order_tables(plan);
	check_other_periods(plan);
	foreach_ptr(PeriodTable, table, plan->tables)
		partition_provide(table->relid, table->column, &table->range);
}

void
refresh_run(PeriodPlan *plan)
{
	Snapshot snapshot = snapshot_take();

	clear_unkeyed_tables(plan);
	star_run(plan->loads, snapshot, &(StarHooks){before_pass, after_pass});
	UnregisterSnapshot(snapshot);

	foreach_ptr(PeriodTable, table, plan->tables)
	{
		check_rows_stayed_in_period(table);
		references_finish(table);
	}
	period_plan_finish(plan);
}

static void
name_the_target(void *table)
{
	errcontext("source of %s", ((const PeriodTable *) table)->name);
}

static void
open_source(PeriodTable *table, Connection *remote)
{
	ErrorContextCallback context = {error_context_stack, name_the_target,
									table};

	error_context_stack = &context;
	table->load->source =
		load_source_open(table->load, table->source_text, remote);
	error_context_stack = context.previous;
}

static List *
refresh_tables(const void *arg)
{
	const RefreshRequest *request = arg;
	PeriodPlan *plan = period_plan_create(&request->period);
	Connection *remote = NULL;

	loads_parse(plan, request->loads);
	loads_allow_empty(plan, request->allow_empty);
	refresh_prepare(plan);

	if (request->server != NULL)
		remote = connection_open(request->server);
	foreach_ptr(PeriodTable, table, plan->tables)
		open_source(table, remote);
	refresh_run(plan);
	if (remote != NULL)
		connection_close(remote);
	return plan->tables;
}

List *
refresh_period(const RefreshRequest *request)
{
	PreventCommandIfReadOnly("refresh_period()");
	return run_or_rehearse(refresh_tables, request, request->dry_run);
}
