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
#include "period/clear.h"
#include "period/partition.h"
#include "period/references.h"
#include "period/refresh.h"
#include "schema/table_set.h"
#include "source/remote_source.h"
#include "star/cycle.h"
#include "period/loads.h"

/* An empty source more often means a failed extract than an empty table. */
static void
check_source_not_empty(const PeriodTable *table, int64 staged)
{
	if (staged > 0 || table->allow_empty)
		return;
	if (table->deleted > 0 ||
		query_finds_row(psprintf("SELECT FROM %s WHERE %s IS NOT NULL",
								 table->name, table->column_name)))
		ereport(
			ERROR, errcode(ERRCODE_NO_DATA_FOUND),
			errmsg("the source of %s is empty", table->name),
			errdetail(
				"The table's newest period has rows, and period %d would have none.",
				table->plan->period),
			errhint("If that is right, list the table in allow_empty."));
}

/* The pipeline calls this for a keyed table, before it writes. */
static void
make_room(void *arg, int64 staged, const RowIds *absent)
{
	PeriodTable *table = arg;
	MemoryContext previous =
		MemoryContextSwitchTo(GetMemoryChunkContext(table));

	check_source_not_empty(table, staged);
	clear_absent_rows(table, absent);
	references_before_update(table);
	reseed_for_load(table->counters, false);
	MemoryContextSwitchTo(previous);
}

static void
complete_specs(const PeriodPlan *plan)
{
	List *specs = NIL;
	ListCell *cell;

	foreach(cell, plan->tables)
		specs = lappend(specs, ((PeriodTable *) lfirst(cell))->load);

	foreach(cell, plan->tables)
	{
		PeriodTable *table = lfirst(cell);
		LoadPeriod *period = palloc0(sizeof(LoadPeriod));

		period->column = table->column;
		period->value = plan->period;
		period->specs = specs;
		period->make_room = period_table_is_keyed(table) ? make_room : NULL;
		period->arg = table;
		table->load->period = period;
	}
}

/* The tables, in the order that load_order() gives. */
static List *
in_foreign_key_order(const PeriodPlan *plan)
{
	List *relids = NIL;
	List *ordered = NIL;
	ListCell *cell;

	if (list_length(plan->tables) == 1)
		return plan->tables;

	foreach(cell, plan->tables)
		relids = lappend_oid(relids, ((PeriodTable *) lfirst(cell))->relid);
	foreach(
		cell,
		tableset_of_oids(connection_open(NULL), relids, FOLLOW_NONE)->tables)
	{
		Oid relid = ((const Table *) lfirst(cell))->oid;
		PeriodTable *table = period_plan_table_holding(plan, relid);

		if (table != NULL && table->relid == relid)
			ordered = lappend(ordered, table);
	}

	/* The graph has no foreign tables. */
	return list_concat_unique_ptr(ordered, plan->tables);
}

/* Another of the waiting tables that this one looks up, if there is any. */
static PeriodTable *
awaited_by(const PeriodTable *table, List *waiting)
{
	ListCell *cell;

	foreach(cell, table->lookup_tables)
	{
		PeriodTable *parent =
			period_plan_table_holding(table->plan, lfirst_oid(cell));

		if (parent != table && list_member_ptr(waiting, parent) &&
			!list_member_ptr(table->postponed, parent))
			return parent;
	}
	return NULL;
}

/* Postpone one lookup of a cycle among tables that all await another. */
static void
open_cycle(List *waiting)
{
	PeriodTable *table = linitial(waiting);

	/* So many steps are sure to enter a cycle, and then to go round it. */
	for (int i = 0; i < list_length(waiting); i++)
		table = awaited_by(table, waiting);
	for (int i = 0; i < list_length(waiting); i++)
	{
		PeriodTable *parent = awaited_by(table, waiting);

		if (cycle_postpone(table, parent))
		{
			table->postponed = lappend(table->postponed, parent);
			return;
		}
		table = parent;
	}
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("the lookups of %s and %s form a cycle", table->name,
			   awaited_by(table, waiting)->name),
		errdetail(
			"None of its tables can be loaded first and be completed afterwards."),
		errhint(
			"Give one of them a \"key\", and let its foreign key column in the cycle be NULL."));
}

/* The first of the waiting tables that can be loaded now. */
static PeriodTable *
first_ready(List *waiting)
{
	for (;;)
	{
		ListCell *cell;

		CHECK_FOR_INTERRUPTS();
		foreach(cell, waiting)
			if (awaited_by(lfirst(cell), waiting) == NULL)
				return lfirst(cell);
		open_cycle(waiting);
	}
}

/* Lookups can add edges that no foreign key declares, and leave some out. */
static void
order_parents_first(PeriodPlan *plan)
{
	List *waiting = list_copy(in_foreign_key_order(plan));
	List *ordered = NIL;
	ListCell *cell;

	foreach(cell, waiting)
	{
		PeriodTable *table = lfirst(cell);

		table->lookup_tables = load_lookup_tables(table->load);
	}
	while (waiting != NIL)
	{
		ordered = lappend(ordered, first_ready(waiting));
		waiting = list_delete_ptr(waiting, llast(ordered));
	}
	plan->tables = ordered;
}

static void
finish_loading(PeriodTable *table)
{
	table->loaded = true;
	references_after_update(table);
}

static void
reload(PeriodTable *table, Snapshot snapshot)
{
	if (!period_table_is_keyed(table))
	{
		reseed_for_load(table->counters, true);
		table->load->period->was_cleared = table->deleted > 0;
	}

	if (table->postponed != NIL)
		cycle_first_pass(table, snapshot);
	else
	{
		table->result = load_run(table->load, snapshot);
		finish_loading(table);
	}

	if (!period_table_is_keyed(table))
		check_source_not_empty(table, table->result.staged);
}

static void
fill_postponed_lookups(PeriodTable *table, Snapshot snapshot)
{
	if (table->postponed == NIL)
		return;
	cycle_second_pass(table, snapshot);
	finish_loading(table);
}

void
refresh_prepare(PeriodPlan *plan)
{
	ListCell *cell;

	period_plan_lock(plan);
	complete_specs(plan);
	order_parents_first(plan);
	period_plan_require_open(plan);
	foreach(cell, plan->tables)
		partition_provide(lfirst(cell));
}

void
refresh_run(PeriodPlan *plan)
{
	Snapshot snapshot = snapshot_take();
	ListCell *cell;

	clear_unkeyed_tables(plan);
	foreach(cell, plan->tables)
		reload(lfirst(cell), snapshot);
	foreach(cell, plan->tables)
		fill_postponed_lookups(lfirst(cell), snapshot);
	UnregisterSnapshot(snapshot);

	foreach(cell, plan->tables)
		references_finish(lfirst(cell));
	period_plan_read_next_keys(plan);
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
	table->load->source = remote ?
							  remote_source_open(remote, table->source_text) :
							  source_open(table->source_text);
	error_context_stack = context.previous;
}

static List *
refresh_tables(const void *arg)
{
	const RefreshRequest *request = arg;
	PeriodPlan *plan = period_plan_create(request->period_column,
										  request->period, request->backfill);
	Connection *remote = NULL;
	ListCell *cell;

	loads_parse(plan, request->loads);
	loads_allow_empty(plan, request->allow_empty);
	refresh_prepare(plan);

	if (request->server != NULL)
		remote = connection_open(request->server);
	foreach(cell, plan->tables)
		open_source(lfirst(cell), remote);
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
