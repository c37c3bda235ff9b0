/*
 * listed_tables.c
 *	  The partitions that a list of rows lies in.
 *
 * The planner rules out no partition by tableoid, so a statement on listed
 * rows would plan and lock them all.  Their partitions' constraints do that.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "partitioning/partdesc.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "base/compat.h"
#include "base/settings.h"
#include "write/listed_tables.h"
#include "write/locator.h"

/* Each constraint is tested on each row, so many cost more than they save. */
#define MAX_LISTED_TABLES 128

/*
 * The OIDs of the table and of the partitions that hold the rows.  Where that
 * is most of them or cannot be told, of all its partitions and children.
 */
List *
listed_tables(Oid relid, const TidList *list)
{
	List *tables = list_make1_oid(relid);
	TupleTableSlot *row;

	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE ||
		!locator_is_tid(list->locator))
		return find_all_inheritors(relid, AccessShareLock, NULL);

	row = MakeSingleTupleTableSlot(list->desc, &TTSOpsMinimalTuple);
	tuplestore_select_read_pointer(list->rows, 0);
	tuplestore_rescan(list->rows);
	while (list_length(tables) <= MAX_LISTED_TABLES &&
		   tuplestore_gettupleslot(list->rows, true, false, row))
	{
		bool isnull;
		Oid table = DatumGetObjectId(slot_getattr(row, 1, &isnull));

		CHECK_FOR_INTERRUPTS();
		if (table != llast_oid(tables))
			tables = list_append_unique_oid(tables, table);
	}
	ExecDropSingleTupleTableSlot(row);
	return list_length(tables) <= MAX_LISTED_TABLES ?
			   tables :
			   find_all_inheritors(relid, AccessShareLock, NULL);
}

/* The planner cannot prune by the constraint of a hash partition. */
static bool
is_worth_pruning(Oid relid, int listed)
{
	Relation table = relation_open(relid, NoLock);
	bool worth =
		table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE &&
		RelationGetPartitionKey(table)->strategy != PARTITION_STRATEGY_HASH &&
		listed < MAX_LISTED_TABLES &&
		listed <= Max(RelationGetPartitionDesc(table, false)->nparts / 4, 2);

	relation_close(table, NoLock);
	return worth;
}

/* The parser finds no operator for a domain over an enum. */
static bool
constraint_can_be_parsed(Oid partition)
{
	foreach_node(
		Var, var,
		pull_var_clause((Node *) get_partition_qual_relid(partition), 0))
	{
		Oid base = getBaseType(var->vartype);

		if (base != var->vartype && type_is_enum(base))
			return false;
	}
	return true;
}

/* SQL on the table "t" that the rows of listed_tables() meet. */
char *
listed_tables_condition(Oid relid, List *tables)
{
	StringInfo sql = makeStringInfo();
	int level;

	if (list_length(tables) == 1 ||
		!is_worth_pruning(relid, list_length(tables) - 1))
		return "true";
	for (int i = 1; i < list_length(tables); i++)
		if (!constraint_can_be_parsed(list_nth_oid(tables, i)))
			return "true";
	level = settings_print_exactly();
	for (int i = 1; i < list_length(tables); i++)
	{
		char *bounds =
			pg_get_partconstrdef_string(list_nth_oid(tables, i), "t");

		appendStringInfo(sql, "%s(%s)", i > 1 ? " OR " : "",
						 *bounds ? bounds : "true");
	}
	settings_restore(level);
	return sql->data;
}
