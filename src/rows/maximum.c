/*
 * maximum.c
 *	  The greatest value in a column of whole numbers.
 *
 * SELECT max() takes some ten milliseconds to plan for 200 partitions, which
 * is many times all the rest of a small load.  So where every table has an
 * index on the column, we look at the end of each index ourselves.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_opfamily.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/statement.h"
#include "rows/maximum.h"
#include "rows/rights.h"

typedef struct Maximum
{
	bool found;
	int64 value;
} Maximum;

/* A smaller integer is sign-extended in its Datum. */
static void
consider(Maximum *maximum, TupleTableSlot *row, AttrNumber column)
{
	bool isnull;
	int64 value = DatumGetInt64(slot_getattr(row, column, &isnull));

	if (!isnull && (!maximum->found || value > maximum->value))
		*maximum = (Maximum){true, value};
}

static Relation
open_ordering_index(Relation table, AttrNumber column)
{
	ListCell *cell;

	foreach(cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		if (index->rd_index->indkey.values[0] == column &&
			index->rd_opfamily[0] == INTEGER_BTREE_FAM_OID &&
			index->rd_index->indisvalid && !index->rd_index->indcheckxmin &&
			RelationGetIndexPredicate(index) == NIL)
			return index;
		index_close(index, AccessShareLock);
	}
	return NULL;
}

/* False if the table has rows of its own and no index to look in. */
static bool
consider_index(Maximum *maximum, Relation table, const char *name,
			   Snapshot snapshot)
{
	AttrNumber column = get_attnum(RelationGetRelid(table), name);
	Relation index;
	ScanKeyData not_null;
	IndexScanDesc scan;
	TupleTableSlot *row;

	if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		return true;
	index = RELATION_IS_OTHER_TEMP(table) ? NULL :
											open_ordering_index(table, column);
	if (index == NULL)
		return false;

	row = table_slot_create(table, NULL);
	scan = compat_index_beginscan(table, index, snapshot, 1);
	ScanKeyEntryInitialize(&not_null, SK_ISNULL | SK_SEARCHNOTNULL, 1,
						   InvalidStrategy, InvalidOid, InvalidOid, InvalidOid,
						   (Datum) 0);
	index_rescan(scan, &not_null, 1, NULL, 0);
	if (index_getnext_slot(scan,
						   index->rd_indoption[0] & INDOPTION_DESC ?
							   ForwardScanDirection :
							   BackwardScanDirection,
						   row))
		consider(maximum, row, column);

	index_endscan(scan);
	ExecDropSingleTupleTableSlot(row);
	index_close(index, AccessShareLock);
	return true;
}

static bool
read_indexes(Maximum *maximum, Oid relid, const char *column,
			 Snapshot snapshot)
{
	List *members = find_all_inheritors(relid, AccessShareLock, NULL);
	bool complete = true;

	for (int i = 0; complete && i < list_length(members); i++)
	{
		Relation table = table_open(list_nth_oid(members, i), AccessShareLock);

		complete = consider_index(maximum, table, column, snapshot);
		table_close(table, NoLock);
	}
	return complete;
}

static void
receive_maximum(TupleTableSlot *row, void *maximum)
{
	consider(maximum, row, 1);
}

static void
run_query(Maximum *maximum, Oid relid, const char *column, Snapshot snapshot)
{
	Oid base = getBaseType(get_atttype(relid, get_attnum(relid, column)));
	Statement *statement = statement_create(
		psprintf("SELECT pg_catalog.max(t.%s::%s)::pg_catalog.int8 FROM %s t",
				 quote_identifier(column), format_type_be_qualified(base),
				 relation_name(relid)));

	statement->parallel = true;
	(void) statement_run(statement, snapshot, receive_maximum, maximum);
}

bool
column_maximum(Oid relid, const char *column, int64 *maximum)
{
	Maximum result = {false, 0};
	Snapshot snapshot;

	require_column_right(relid, get_attnum(relid, column), ACL_SELECT);
	require_all_rows_visible(relid);

	snapshot = snapshot_take_latest();
	if (!read_indexes(&result, relid, column, snapshot))
		run_query(&result, relid, column, snapshot);
	UnregisterSnapshot(snapshot);

	*maximum = result.value;
	return result.found;
}
