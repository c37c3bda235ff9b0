/*
 * listed_tables.c
 *	  The partitions that a list of rows lies in.
 *
 * The planner rules out no partition by tableoid, so a statement on listed
 * rows would plan and lock them all.  Their partitions' constraints do that.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "partitioning/partdesc.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "base/compat.h"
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

/* A statement's filter that the rows of listed_tables() meet, or NULL. */
Expr *
listed_tables_filter(Oid relid, List *tables)
{
	List *alternatives = NIL;
	Relation table;

	if (list_length(tables) == 1 ||
		!is_worth_pruning(relid, list_length(tables) - 1))
		return NULL;
	table = relation_open(relid, NoLock);
	for (int i = 1; i < list_length(tables); i++)
	{
		Relation partition =
			relation_open(list_nth_oid(tables, i), AccessShareLock);
		List *bounds = map_partition_varattnos(
			RelationGetPartitionQual(partition), 1, table, partition);

		alternatives = lappend(alternatives, make_ands_explicit(bounds));
		relation_close(partition, NoLock);
	}
	relation_close(table, NoLock);
	return list_length(alternatives) == 1 ? linitial(alternatives) :
											make_orclause(alternatives);
}
