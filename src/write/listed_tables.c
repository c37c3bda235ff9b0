/*
 * listed_tables.c
 *	  The partitions that a list of rows lies in.
 *
 * The planner rules out no partition by tableoid, so a statement on listed
 * rows would plan and lock them all.  Their partitions' constraints do that,
 * or under hash partitioning the rows' own keys.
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
#include "join/partition_filter.h"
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

	row = locator_list_rewind(list);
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

/* SQL that rules out most hash partitions by the rows' keys, or NULL. */
static char *
hashed_keys_condition(Relation table, const TidList *list)
{
	PartitionKey key = RelationGetPartitionKey(table);
	int *places = palloc(sizeof(int) * list_length(list->locator));
	RowLayout layout = {0};
	PartitionFilter *filter;
	TupleTableSlot *row;

	if (key == NULL || key->strategy != PARTITION_STRATEGY_HASH)
		return NULL;
	filter = partition_filter_create(table, list->locator);
	if (filter == NULL)
		return NULL;
	for (int i = 0; i < list_length(list->locator); i++)
		places[i] =
			layout_add_attribute(&layout, TupleDescAttr(list->desc, i));

	row = locator_list_rewind(list);
	while (partition_filter_is_narrow(filter) &&
		   tuplestore_gettupleslot(list->rows, true, false, row))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getsomeattrs(row, layout.ncolumns);
		partition_filter_add(filter, row->tts_values, row->tts_isnull, &layout,
							 places);
	}
	ExecDropSingleTupleTableSlot(row);
	return partition_filter_is_narrow(filter) ?
			   partition_filter_condition(filter) :
			   NULL;
}

/* SQL that joins the table, called t, with the list, called s. */
char *
listed_rows_condition(Oid relid, const TidList *list)
{
	Relation table = relation_open(relid, AccessShareLock);
	char *keys = hashed_keys_condition(table, list);

	relation_close(table, NoLock);
	return psprintf("%s AND %s", locator_condition(relid, list->locator),
					keys ? keys : "true");
}
