/*
 * plan.c
 *	  Dividing a set of tables into transfers.
 *
 * A partitioned table is read and written through its root, so that rights on
 * the root suffice and a masked row goes where its new values belong.  Each
 * table of an inheritance tree has columns of its own, and goes separately.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "base/names.h"
#include "copy/plan.h"

/* A table, then all its partitions at any depth. */
static List *
partition_tree(Table *table)
{
	List *tree = list_make1(table);

	for (int i = 0; i < list_length(tree); i++)
	{
		const Table *member = list_nth(tree, i);

		if (member->kind == RELKIND_PARTITIONED_TABLE)
			tree = list_concat(tree, member->heirs);
	}
	return tree;
}

const char *
plan_target_schema(const CopyPlan *plan, const Table *table)
{
	return plan->spec->target_schema ? plan->spec->target_schema :
									   table->schema;
}

/* Make the transfers for plan->set. */
void
plan_transfers(CopyPlan *plan)
{
	plan->transfers = NIL;
	plan->by_step =
		palloc0((list_length(plan->set->roots) + 1) * sizeof(List *));
	foreach_ptr(Table, table, plan->set->tables)
	{
		List **siblings = &plan->by_step[table->root->step];
		Transfer *transfer;

		if (table != table->root && table->is_partition)
			continue;
		transfer = palloc0(sizeof(Transfer));
		transfer->number = list_length(plan->transfers);
		transfer->table = table;
		transfer->members = partition_tree(table);
		transfer->target_name =
			quote_name(plan_target_schema(plan, table), table->name);
		plan->transfers = lappend(plan->transfers, transfer);
		*siblings = lappend(*siblings, transfer);
	}
}

/* The transfers of the set, and those of extensions. */
List *
all_transfers(const CopyPlan *plan)
{
	return list_concat_copy(plan->transfers, plan->extension_transfers);
}

/* The transfer that carries the rows of any table in the set. */
Transfer *
transfer_of(const CopyPlan *plan, const Table *table)
{
	List *siblings = plan->by_step[table->root->step];

	foreach_ptr(Transfer, transfer, siblings)
		if (transfer->table == table)
			return transfer;
	return linitial(siblings);
}

/* The foreign keys (TableConstraint) of the table and of single partitions. */
List *
transfer_foreign_keys(const Transfer *transfer)
{
	List *keys = NIL;

	foreach_ptr(Table, table, transfer->members)
		keys = list_concat(keys, table->definition->foreign_keys);
	return keys;
}

/* Is the source, or one of its partitions, a foreign table? */
bool
has_foreign_member(const Transfer *transfer)
{
	foreach_ptr(Table, table, transfer->members)
		if (table->kind == RELKIND_FOREIGN_TABLE)
			return true;
	return false;
}

/* Could one of its indexes call a function that relies on the search_path? */
bool
transfer_indexes_need_path(const CopyPlan *plan, const Transfer *transfer)
{
	foreach_ptr(const Table, table,
				plan->needs_callers_path ? transfer->members : NIL)
		foreach_ptr(const TableIndex, index, table->definition->indexes)
			if (index->definition != NULL)
				return true;
	return false;
}

/* 0 when unknown. */
int64
transfer_expected_rows(const Transfer *transfer)
{
	if (transfer->subset != NULL)
		return row_set_count(transfer->subset);
	return transfer->condition ?
			   0 :
			   (int64) Min(model_estimated_rows(transfer->members), 1e18);
}

int64
transfer_expected_pages(const Transfer *transfer)
{
	int64 pages = 0;

	foreach_ptr(Table, table, transfer->members)
		pages += Max(table->definition->pages, 0);
	if (transfer->subset == NULL)
		return pages;
	return (int64) (pages *
					Min(row_set_count(transfer->subset) /
							Max(model_estimated_rows(transfer->members), 1.0),
						1.0));
}

/* Add the time since start to what a transfer has taken. */
void
transfer_charge(Transfer *transfer, TimestampTz start)
{
	transfer->microseconds += Max(GetCurrentTimestamp() - start, 0);
}
