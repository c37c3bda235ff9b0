/*
 * fill.c
 *	  Giving the targets their rows and indexes, and checking their keys.
 *
 * A new table has no foreign keys until the end, so tables may load in any
 * order, and a cycle is no obstacle.  The checks and the large tables' indexes
 * are tasks, which workers start on as soon as their tables are loaded.  The
 * small tables get their indexes from CREATE INDEX, after their rows.
 *
 * A truncated table whose keys and triggers are suspended is as good as new,
 * and goes the same way.  A small one has its indexes throughout.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "optimizer/paths.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/settings.h"
#include "copy/analyze.h"
#include "copy/fill.h"
#include "copy/safety.h"
#include "copy/statements.h"
#include "copy/targets.h"
#include "copy/transfer.h"
#include "copy/workers.h"
#include "fkey/key_check.h"
#include "index/hidden_index.h"
#include "parallel/parallel_job.h"
#include "schema/catalog.h"

/* Of min_parallel_index_scan_size, unless the caller asks for workers. */
#define CAUTIOUS_MULTIPLE 2

typedef struct Fill
{
	CopyPlan *plan;
	const Reload *reload;
	int workers;
	List *transfers;   /* those that may load in any order */
	List *large;	   /* those of them whose indexes are hidden */
	List *hidden;	   /* HiddenIndex */
	List *tasks;	   /* CopyTask, for any process */
	List *later_tasks; /* CopyTask, for the caller when it is alone again */
} Fill;

/* relpages is 0 for a table that was never vacuumed or analyzed. */
static void
measure_sources(const CopyPlan *plan)
{
	int level = connection_begin_catalog();

	foreach_row(
		row,
		catalog_query_of(
			plan->source, table_oids(plan->set->tables),
			"SELECT oid, pg_relation_size(oid) / %d FROM unnest($1) AS oid",
			BLCKSZ))
		tableset_find(plan->set, value_oid(row[0]))->definition->pages =
			value_int(row[1]);
	connection_end_catalog(level);
}

/* Declaring an index ahead costs two syncs to disk, for each partition. */
static bool
is_large(const Fill *fill, const Transfer *transfer)
{
	int64 pages = (int64) min_parallel_index_scan_size *
				  (fill->plan->spec->jobs > 1 ? 1 : CAUTIOUS_MULTIPLE);

	return starload_bulk &&
		   transfer_expected_pages(transfer) >=
			   pages * list_length(transfer->members) &&
		   workers_can_read(transfer->target);
}

/* A single task gets no worker: the caller would only wait for it. */
static int
choose_worker_count(const Fill *fill)
{
	int tasks = 0;

	foreach_ptr(const Transfer, transfer, fill->large)
	{
		tasks += transfer_foreign_keys(transfer) != NIL;
		foreach_ptr(Table, table, transfer->members)
			tasks += list_length(table->definition->indexes);
	}

	return parallel_team_size(tasks < 2 ? 0 : tasks, fill->plan->spec->jobs,
							  max_parallel_maintenance_workers);
}

/*
 * This can add triggers, for deferrable keys.  From PostgreSQL 17, CREATE
 * INDEX hides the caller's search_path from functions, so it must meet no
 * rows.
 */
static void
declare_large_indexes(Fill *fill)
{
	List *early = NIL;

	foreach_ptr(Transfer, transfer, fill->transfers)
	{
		bool large = is_large(fill, transfer) &&
					 (!transfer->kept || can_hide_indexes(transfer->target));

		if (large)
			fill->large = lappend(fill->large, transfer);
		if (large || transfer_indexes_need_path(fill->plan, transfer))
			early = lappend(early, transfer);
	}
	statements_index(fill->plan, early);
}

/* The defaults of columns that only the target has can run anything. */
static bool
has_further_columns(const Transfer *transfer)
{
	Relation table = table_open(transfer->target, NoLock);
	TupleDesc desc = RelationGetDescr(table);
	int count = 0;

	for (int i = 0; i < desc->natts; i++)
		count += !TupleDescAttr(desc, i)->attisdropped;
	table_close(table, NoLock);
	return count > list_length(transfer->table->definition->columns);
}

/* An index that is kept up during the load can run any expression. */
static bool
loads_without_indexes(const Fill *fill, const Transfer *transfer)
{
	return list_member_ptr(fill->large, transfer) ||
		   (!transfer->kept && !transfer->indexed);
}

/*
 * Number the tables that may load while workers run.  A mask, a filter or a
 * foreign data wrapper could do what parallel mode forbids.
 */
static void
number_loads(const Fill *fill)
{
	int count = 0;

	foreach_ptr(Transfer, transfer, fill->transfers)
	{
		if (insert_runs_user_code(transfer->target) ||
			has_further_columns(transfer))
		{
			/* Tables without a number load first, and in order. */
			for (int i = 0; i < foreach_current_index(transfer); i++)
				((Transfer *) list_nth(fill->transfers, i))->load_number = 0;
			count = 0;
		}
		else if (transfer->masks == NIL && transfer->condition == NULL &&
				 !has_foreign_member(transfer) &&
				 loads_without_indexes(fill, transfer) &&
				 can_load_beside_workers(
					 transfer->target,
					 transfer->kept || fill->plan->source->remote != NULL))
			transfer->load_number = ++count;
	}
}

static void
add_index_tasks(Fill *fill)
{
	foreach_ptr(const Transfer, transfer, fill->large)
	{
		List *indexes = NIL;

		foreach_oid(leaf, with_partitions(transfer->target))
			if (get_rel_relkind(leaf) == RELKIND_RELATION)
				indexes = list_concat(indexes, hide_indexes(leaf));
		foreach_ptr(HiddenIndex, index, indexes)
		{
			CopyTask *task = palloc(sizeof(CopyTask));

			*task = (CopyTask){transfer->load_number, index->cost,
							   index->table, index->oid};
			fill->hidden = lappend(fill->hidden, index);
			if (index->fillable)
				fill->tasks = lappend(fill->tasks, task);
		}
	}
}

/* Could the key take its equality from an operator class of the user's? */
static bool
may_have_own_equality(const TableConstraint *key)
{
	ListCell *cell;

	foreach(cell, key->parent->definition->indexes)
	{
		const TableIndex *index = lfirst(cell);

		if (index->unique && index->definition != NULL &&
			list_difference_ptr(index->columns, key->parent_columns) == NIL)
			return true;
	}
	return false;
}

/* The key that the copy will have, or NULL if it is not ours to check. */
static ForeignKey *
key_to_check(const CopyPlan *plan, const TableConstraint *source)
{
	ForeignKey *key = palloc0(sizeof(ForeignKey));

	if (!starload_bulk || !source->validated || !source->enforced ||
		transfer_of(plan, source->parent)->kept ||
		may_have_own_equality(source))
		return NULL;

	key->name = source->name;
	key->child = target_of(plan, source->table);
	key->parent = target_of(plan, source->parent);
	key->ncolumns = Min(list_length(source->columns), INDEX_MAX_KEYS);
	key->match_full = source->match == FKCONSTR_MATCH_FULL;
	key->enforced = true;
	key->temporal = source->temporal;
	for (int i = 0; i < key->ncolumns; i++)
	{
		const Column *child = list_nth(source->columns, i);
		const Column *parent = list_nth(source->parent_columns, i);

		key->child_columns[i] = get_attnum(key->child, child->name);
		key->parent_columns[i] = get_attnum(key->parent, parent->name);
	}
	return key_check_supports(key) ? key : NULL;
}

/* One task checks all the keys of a table, in one scan of it. */
static void
add_key_task(Fill *fill, List *keys, int loads_needed)
{
	bool shared = true;
	CopyTask *task;

	if (keys == NIL)
		return;
	task = palloc(sizeof(CopyTask));
	*task = (CopyTask){.loads_needed = loads_needed,
					   .table = ((ForeignKey *) linitial(keys))->child,
					   .keys = keys};
	foreach_ptr(const ForeignKey, key, keys)
		shared = shared && workers_can_check(key) &&
				 !(OidIsValid(key->oid) && fill->reload->in_order);

	if (shared)
		fill->tasks = lappend(fill->tasks, task);
	else
		fill->later_tasks = lappend(fill->later_tasks, task);
}

static void
add_new_keys(Fill *fill, Transfer *transfer, const Table *table)
{
	int loads_needed = transfer->load_number;
	List *keys = NIL;

	foreach_ptr(TableConstraint, source, table->definition->foreign_keys)
	{
		ForeignKey *key = key_to_check(fill->plan, source);

		if (key == NULL)
			continue;
		transfer->checked_keys = lappend(transfer->checked_keys, source);
		keys = lappend(keys, key);
		loads_needed =
			Max(loads_needed,
				transfer_of(fill->plan, source->parent)->load_number);
	}
	add_key_task(fill, keys, loads_needed);
}

static int
load_number_of(HTAB *transfers, Oid table)
{
	const Transfer *transfer = oid_map_get(transfers, table);

	return transfer ? transfer->load_number : 0;
}

static void
add_suspended_keys(Fill *fill)
{
	HTAB *transfers = oid_map_create(0);
	HTAB *by_child = oid_map_create(0);
	List *children = NIL;

	foreach_ptr(Transfer, transfer, fill->reload->transfers)
		foreach_oid(table, with_partitions(transfer->target))
			oid_map_put(transfers, table, transfer);
	foreach_ptr(ForeignKey, key, reload_keys_to_check(fill->reload))
	{
		List *keys = oid_map_get(by_child, key->child);

		if (keys == NIL)
			children = lappend_oid(children, key->child);
		oid_map_put(by_child, key->child, lappend(keys, key));
	}
	foreach_oid(child, children)
	{
		List *keys = oid_map_get(by_child, child);
		int loads_needed = load_number_of(transfers, child);

		foreach_ptr(const ForeignKey, key, keys)
			loads_needed =
				Max(loads_needed, load_number_of(transfers, key->parent));
		add_key_task(fill, keys, loads_needed);
	}
}

static void
add_key_tasks(Fill *fill)
{
	foreach_ptr(Transfer, transfer, fill->transfers)
		foreach_ptr(const Table, table,
					transfer->kept ? NIL : transfer->members)
			add_new_keys(fill, transfer, table);
	add_suspended_keys(fill);
}

static void
load_alone(const Fill *fill)
{
	foreach_ptr(Transfer, transfer, fill->transfers)
		if (transfer->load_number == 0)
			transfer_run(fill->plan, transfer, fill->reload->keys);
}

static void
load_beside_workers(const Fill *fill)
{
	CopyWorkers *workers = workers_start(fill->tasks, fill->workers);

	foreach_ptr(Transfer, transfer, fill->transfers)
	{
		if (transfer->load_number == 0)
			continue;
		transfer_run(fill->plan, transfer, fill->reload->keys);
		workers_announce_load(workers);
	}
	analyze_beside_workers(fill->transfers);
	workers_finish(workers);
}

/* Afterwards, each transfer's checked_keys are known to hold. */
void
fill_tables(CopyPlan *plan, const Reload *reload)
{
	Fill fill = {plan, reload};

	foreach_ptr(Transfer, transfer, plan->transfers)
	{
		if (transfer->kept && reload->in_order)
			transfer_run(plan, transfer, reload->keys);
		else
			fill.transfers = lappend(fill.transfers, transfer);
	}

	measure_sources(plan);
	declare_large_indexes(&fill);
	fill.workers = choose_worker_count(&fill);
	if (fill.workers > 0)
		number_loads(&fill);
	add_index_tasks(&fill);
	add_key_tasks(&fill);

	load_alone(&fill);
	if (fill.workers > 0)
		load_beside_workers(&fill);
	else
	{
		foreach_ptr(const CopyTask, task, fill.tasks)
			task_run(task);
	}

	foreach_ptr(const HiddenIndex, index, fill.hidden)
		hidden_index_reveal(index);
	statements_index(plan, plan->transfers);
	foreach_ptr(const CopyTask, task, fill.later_tasks)
		task_run(task);
}
