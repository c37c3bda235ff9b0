/*
 * locator.c
 *	  The columns by which a statement finds a row that was read earlier.
 *
 * A locator is a list of attribute numbers, normally tableoid and ctid.  Those
 * mean nothing in a table that an extension has taken over: a compressed row
 * has no TID, and the replicas of a row each have another.  There, rows are
 * found by key.
 *
 * The planner rules out no partition by tableoid, and would look for each TID
 * in all of them.  So in a partitioned table the partition key follows.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/relation.h"
#include "access/sysattr.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/plain_heap.h"
#include "batch/batch.h"
#include "write/locator.h"

/* A domain over an enum has no operator that the parser finds. */
static Oid
equality_of(Oid type)
{
	Oid base = getBaseType(type);

	return type != base && type_is_enum(base) ?
			   InvalidOid :
			   lookup_type_cache(base, TYPECACHE_EQ_OPR)->eq_opr;
}

/* NIL unless the partition key is made of columns that SQL can compare. */
static List *
partition_columns(Relation table)
{
	PartitionKey key = RelationGetPartitionKey(table);
	List *columns = NIL;

	for (int i = 0; key != NULL && i < key->partnatts; i++)
	{
		if (key->partattrs[i] == InvalidAttrNumber ||
			!OidIsValid(equality_of(key->parttypid[i])))
			return NIL;
		columns = lappend_int(columns, key->partattrs[i]);
	}
	return columns;
}

/* key is the columns that should tell rows apart if no primary key does. */
List *
locator_choose(Relation table, List *key)
{
	Bitmapset *primary;
	List *locator = NIL;

	if (!table_is_taken_over(RelationGetRelid(table)))
		return list_concat(list_make2_int(TableOidAttributeNumber,
										  SelfItemPointerAttributeNumber),
						   partition_columns(table));

	primary = RelationGetIndexAttrBitmap(table, INDEX_ATTR_BITMAP_PRIMARY_KEY);
	for (int i = -1; (i = bms_next_member(primary, i)) >= 0;)
		locator = lappend_int(locator, i + FirstLowInvalidHeapAttributeNumber);
	return locator != NIL ? locator : key;
}

/* A TidList that names no locator has TIDs. */
bool
locator_is_tid(const List *locator)
{
	return locator == NIL || linitial_int(locator) == TableOidAttributeNumber;
}

/* Its columns other than tableoid and ctid. */
List *
locator_table_columns(const List *locator)
{
	return list_copy_tail(locator, locator_is_tid(locator) ? 2 : 0);
}

/* An empty list of rows that have the locator, then more_columns. */
TidList
locator_list_create(Relation table, List *locator, List *more_columns)
{
	RowLayout layout =
		locator_is_tid(locator) ? layout_of_addresses() : (RowLayout){0};
	List *columns = list_concat(locator_table_columns(locator), more_columns);

	foreach_int(column, columns)
		(void) layout_add_attribute(
			&layout, TupleDescAttr(RelationGetDescr(table), column - 1));
	return (TidList){tuplestore_begin_heap(false, false, work_mem),
					 layout_to_desc(&layout), 0, locator};
}

/* Go to the list's first row.  The caller drops the slot to read them in. */
TupleTableSlot *
locator_list_rewind(const TidList *list)
{
	tuplestore_select_read_pointer(list->rows, 0);
	tuplestore_rescan(list->rows);
	return MakeSingleTupleTableSlot(list->desc, &TTSOpsMinimalTuple);
}

/*
 * Nulls must match.  They do inside arrays, and unlike IS NOT DISTINCT FROM,
 * equality of arrays allows a hash join.  It also takes a domain over an enum.
 * But it rules out no partition, and beside a TID any null may as well match.
 */
static void
append_equality(StringInfo sql, Form_pg_attribute column, int number,
				bool by_tid)
{
	char *stored = column_reference(column->attrelid, column->attnum);
	char *listed = psprintf("s.c%d", number);
	Oid type = column->atttypid;
	Oid equality = equality_of(type);

	if (!OidIsValid(equality) || !(column->attnotnull || by_tid))
	{
		appendStringInfo(sql, "ARRAY[%s] OPERATOR(pg_catalog.=) ARRAY[%s]",
						 stored, listed);
		return;
	}
	appendStringInfoChar(sql, '(');
	generate_operator_clause(sql, stored, type, equality, listed, type);
	if (!column->attnotnull)
		appendStringInfo(sql, " OR %s IS NULL", stored);
	appendStringInfoChar(sql, ')');
}

/*
 * SQL that joins the table, called t, with such a list, called s.  When
 * another session has updated a row, a TID scan may accept its new version
 * unchecked, so the TID is also tested in a form that the scan leaves to its
 * filter.
 */
char *
locator_condition(Oid relid, const List *locator)
{
	StringInfo sql = makeStringInfo();
	Relation table = relation_open(relid, AccessShareLock);
	bool by_tid = locator_is_tid(locator);
	int number = by_tid ? 2 : 0;

	if (by_tid)
		appendStringInfoString(sql, "t.tableoid OPERATOR(pg_catalog.=) s.c0"
									" AND t.ctid OPERATOR(pg_catalog.=) s.c1"
									" AND pg_catalog.tideq(t.ctid, s.c1)");
	foreach_int(column, locator_table_columns(locator))
	{
		appendStringInfoString(sql, sql->len > 0 ? " AND " : "");
		append_equality(sql,
						TupleDescAttr(RelationGetDescr(table), column - 1),
						number++, by_tid);
	}
	relation_close(table, NoLock);
	return sql->data;
}

/* Fail if a statement has found more rows than were listed. */
void
locator_require_unique(Oid relid, const TidList *list, int64 found)
{
	if (found > list->count)
		ereport(
			ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
			errmsg("cannot tell apart rows of %s that have the same key",
				   relation_name(relid)),
			errdetail(
				"Another extension stores the table, so its rows can be found only by their values."),
			errhint(
				"Delete the duplicates, or give the table a primary key."));
}

/* The call's snapshot keeps the row from being removed, and its TID reused. */
static bool
changed_by_another(Oid relid, ItemPointer tid)
{
	Relation table = relation_open(relid, AccessShareLock);
	HeapTupleData tuple = {.t_self = *tid};
	TM_Result state = TM_Ok;
	Buffer buffer;

	if (table->rd_tableam == GetHeapamTableAmRoutine() &&
		heap_fetch(table, SnapshotAny, &tuple, &buffer, false))
	{
		LockBuffer(buffer, BUFFER_LOCK_SHARE);
		state = HeapTupleSatisfiesUpdate(&tuple, GetCurrentCommandId(false),
										 buffer);
		UnlockReleaseBuffer(buffer);
	}
	relation_close(table, NoLock);
	return state == TM_Updated || state == TM_Deleted;
}

/*
 * A statement has found fewer rows than were listed.  Fail if that is because
 * another transaction has updated or deleted one since it was read.
 */
void
locator_refuse_clash(Oid relid, const TidList *list)
{
	TupleTableSlot *row;

	if (!locator_is_tid(list->locator))
		return;
	row = locator_list_rewind(list);
	while (tuplestore_gettupleslot(list->rows, true, false, row))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getsomeattrs(row, 2);
		if (changed_by_another(
				DatumGetObjectId(row->tts_values[0]),
				(ItemPointer) DatumGetPointer(row->tts_values[1])))
			ereport(
				ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg(
					"could not serialize access due to concurrent changes to %s",
					relation_name(relid)),
				errdetail(
					"Another transaction changed a row that this call had read and was to change."),
				errhint("Retry the transaction."));
	}
	ExecDropSingleTupleTableSlot(row);
}
