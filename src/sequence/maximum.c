/*
 * maximum.c
 *	  The greatest value in a column of whole numbers.
 *
 * SELECT max() takes milliseconds to plan for 200 partitions, which is many
 * times all the rest of a small load.  It also reads all of a table whose
 * index has the column second, as the key of a partitioned one often does.
 * So we first try to probe an index of each table, or scan it if it is small.
 *
 * Any partition may hold the greatest value, so all are read.  But each is
 * locked only meanwhile, or thousands would fill the server's lock table.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_opfamily.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/plain_heap.h"
#include "base/rights.h"
#include "base/settings.h"
#include "base/statement.h"
#include "base/types.h"
#include "sequence/maximum.h"

/* A table of this many pages is read sooner than a query is planned for it. */
#define SMALL_TABLE_PAGES 16

/* About how many pages a scan reads in the time of one index probe. */
#define PAGES_PER_PROBE 2

/* The most values of an index's first column to probe: fifty years of days. */
#define MAX_GROUPS 20000

/* A query would keep the locks of more tables than this, so they are scanned.
 */
#define MAX_QUERIED_TABLES 64

typedef struct Maximum
{
	bool found;
	int64 value;
	bool scans_any_size;
} Maximum;

/* A smaller integer is sign-extended in its Datum. */
static void
consider(Maximum *maximum, TupleTableSlot *row, AttrNumber column)
{
	bool isnull;
	int64 value = DatumGetInt64(slot_getattr(row, column, &isnull));

	if (!isnull && (!maximum->found || value > maximum->value))
	{
		maximum->found = true;
		maximum->value = value;
	}
}

/* Is this a usable B-tree that has column after so many other columns? */
static bool
orders_by(Relation index, AttrNumber column, int after)
{
	Form_pg_index form = index->rd_index;

	if (form->indnkeyatts <= after || form->indkey.values[after] != column ||
		index->rd_opfamily[after] != INTEGER_BTREE_FAM_OID)
		return false;
	if (after > 0 &&
		(form->indkey.values[0] <= 0 || index->rd_indoption[0] != 0 ||
		 index->rd_indoption[1] != 0))
		return false;
	return form->indisvalid && !form->indcheckxmin &&
		   RelationGetIndexPredicate(index) == NIL;
}

static Relation
open_ordering_index(Relation table, AttrNumber column, int after)
{
	foreach_oid(index_oid, RelationGetIndexList(table))
	{
		Relation index = index_open(index_oid, AccessShareLock);

		if (orders_by(index, column, after))
			return index;
		index_close(index, AccessShareLock);
	}
	return NULL;
}

static void
test_for_null(ScanKey key, AttrNumber column, int test)
{
	ScanKeyEntryInitialize(key, SK_ISNULL | test, column, InvalidStrategy,
						   InvalidOid, InvalidOid, InvalidOid, (Datum) 0);
}

/* Find the last row that meets a scan's keys, in the order of values. */
static bool
find_last(IndexScanDesc scan, ScanKey keys, TupleTableSlot *row)
{
	bool descends = scan->indexRelation->rd_indoption[0] & INDOPTION_DESC;

	CHECK_FOR_INTERRUPTS();
	index_rescan(scan, keys, scan->numberOfKeys, NULL, 0);
	return index_getnext_slot(
		scan, descends ? ForwardScanDirection : BackwardScanDirection, row);
}

/* Look at the last row for each value of the first column, unless too many. */
static bool
consider_groups(Maximum *maximum, IndexScanDesc scan, TupleTableSlot *row)
{
	Relation index = scan->indexRelation;
	const AttrNumber *columns = index->rd_index->indkey.values;
	Form_pg_attribute group =
		TupleDescAttr(row->tts_tupleDescriptor, columns[0] - 1);
	Oid less =
		get_opfamily_member(index->rd_opfamily[0], index->rd_opcintype[0],
							index->rd_opcintype[0], BTLessStrategyNumber);
	int64 probes =
		Min(RelationGetNumberOfBlocks(scan->heapRelation) / PAGES_PER_PROBE,
			MAX_GROUPS);
	ScanKeyData keys[2];

	if (!OidIsValid(less))
		return false;
	test_for_null(&keys[0], 1, SK_SEARCHNULL);
	test_for_null(&keys[1], 2, SK_SEARCHNOTNULL);
	if (find_last(scan, keys, row))
		consider(maximum, row, columns[1]);

	test_for_null(&keys[0], 1, SK_SEARCHNOTNULL);
	while (find_last(scan, keys, row))
	{
		bool isnull;

		if (!group->attbyval && keys[0].sk_argument != (Datum) 0)
			pfree(DatumGetPointer(keys[0].sk_argument));
		if (probes-- == 0)
			return false;
		consider(maximum, row, columns[1]);
		ScanKeyEntryInitialize(
			&keys[0], 0, 1, BTLessStrategyNumber, InvalidOid,
			index->rd_indcollation[0], get_opcode(less),
			datumCopy(slot_getattr(row, columns[0], &isnull), group->attbyval,
					  group->attlen));
	}
	return true;
}

/* False if no index has the column in this place, or that one is no help. */
static bool
consider_index(Maximum *maximum, Relation table, AttrNumber column, int after,
			   Snapshot snapshot)
{
	Relation index = open_ordering_index(table, column, after);
	TupleTableSlot *row;
	IndexScanDesc scan;
	ScanKeyData key;
	bool complete = true;

	if (index == NULL)
		return false;
	row = table_slot_create(table, NULL);
	scan = compat_index_beginscan(table, index, snapshot, after + 1);
	test_for_null(&key, 1, SK_SEARCHNOTNULL);
	if (after > 0)
		complete = consider_groups(maximum, scan, row);
	else if (find_last(scan, &key, row))
		consider(maximum, row, column);
	index_endscan(scan);
	ExecDropSingleTupleTableSlot(row);
	index_close(index, AccessShareLock);
	return complete;
}

static bool
consider_rows(Maximum *maximum, Relation table, AttrNumber column,
			  Snapshot snapshot)
{
	TupleTableSlot *row;
	TableScanDesc scan;

	if (!type_is_integer(get_atttype(RelationGetRelid(table), column)))
		return false;
	row = table_slot_create(table, NULL);
	scan = table_beginscan(table, snapshot, 0, NULL);
	while (table_scan_getnextslot(scan, ForwardScanDirection, row))
		consider(maximum, row, column);
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(row);
	return true;
}

/* False if the table has rows of its own and only a query will do. */
static bool
consider_table(Maximum *maximum, Relation table, const char *name,
			   Snapshot snapshot)
{
	AttrNumber column = get_attnum(RelationGetRelid(table), name);
	BlockNumber pages;

	if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		return !table_is_taken_over(RelationGetRelid(table));
	if (RELATION_IS_OTHER_TEMP(table) || !table_is_plain_heap(table))
		return false;
	pages = RelationGetNumberOfBlocks(table);
	return pages == 0 || consider_index(maximum, table, column, 0, snapshot) ||
		   (pages <= SMALL_TABLE_PAGES &&
			consider_rows(maximum, table, column, snapshot)) ||
		   consider_index(maximum, table, column, 1, snapshot) ||
		   (maximum->scans_any_size &&
			consider_rows(maximum, table, column, snapshot));
}

/* Might the table have been rewritten since, and so read as empty? */
static bool
altered_after(Relation table, Snapshot snapshot)
{
	HeapTuple row =
		SearchSysCache1(RELOID, ObjectIdGetDatum(RelationGetRelid(table)));
	TransactionId writer = HeapTupleHeaderGetXmin(row->t_data);

	ReleaseSysCache(row);
	return XidInMVCCSnapshot(writer, snapshot) &&
		   !TransactionIdIsCurrentTransactionId(writer);
}

/* One snapshot for all tables sees a row that moves between two of them. */
static bool
read_without_query(Maximum *maximum, Oid relid, const char *column,
				   Snapshot snapshot)
{
	List *members = find_all_inheritors(relid, NoLock, NULL);
	bool complete = true;

	maximum->scans_any_size = list_length(members) > MAX_QUERIED_TABLES;
	for (int i = 0; complete && i < list_length(members); i++)
	{
		Relation table =
			try_table_open(list_nth_oid(members, i), AccessShareLock);

		if (table == NULL)
			continue;
		complete = consider_table(maximum, table, column, snapshot);
		if (complete && altered_after(table, snapshot))
		{
			Snapshot latest = snapshot_take_latest();

			complete = consider_table(maximum, table, column, latest);
			UnregisterSnapshot(latest);
		}
		table_close(table, i == 0 ? NoLock : AccessShareLock);
	}
	return complete;
}

static void
receive_maximum(TupleTableSlot *row, void *maximum)
{
	consider(maximum, row, 1);
}

static void
run_query(Maximum *maximum, Oid relid, const char *column)
{
	Oid base = getBaseType(get_atttype(relid, get_attnum(relid, column)));
	Statement *statement = statement_create(
		psprintf("SELECT pg_catalog.max(t.%s::%s)::pg_catalog.int8 FROM %s t",
				 quote_identifier(column), format_type_be_qualified(base),
				 relation_name(relid)));
	Snapshot snapshot;

	/* Planning locks the partitions, which must come before the snapshot. */
	statement->parallel = true;
	statement_plan(statement);
	snapshot = snapshot_take_latest();
	(void) statement_run(statement, snapshot, receive_maximum, maximum);
	UnregisterSnapshot(snapshot);
}

bool
column_maximum(Oid relid, const char *column, int64 *maximum)
{
	Maximum result = {false, 0};
	Snapshot snapshot;

	require_column_right(relid, get_attnum(relid, column), ACL_SELECT);
	require_all_rows_visible(relid);

	snapshot = snapshot_take_latest();
	if (starload_bulk && read_without_query(&result, relid, column, snapshot))
		elog(DEBUG1, "found the maximum of column \"%s\" without a query",
			 column);
	else
		run_query(&result, relid, column);
	UnregisterSnapshot(snapshot);

	*maximum = result.value;
	return result.found;
}
