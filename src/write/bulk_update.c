/*
 * bulk_update.c
 *	  An UPDATE whose index entries are made many at a time.
 *
 * A new version of a row needs an entry in every index, unless it fits in its
 * old page and no indexed column has changed.  Where pages are full, those
 * entries are most of an UPDATE's work.  So the executor runs the statement,
 * but is not shown the B-trees that could refuse no row.  We hold the versions
 * that need entries there, and make those as for new rows.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/sysattr.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "optimizer/optimizer.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "index/index_insert.h"
#include "write/bulk_update.h"

typedef struct BulkUpdate
{
	EState *estate;
	ResultRelInfo late; /* the table, with the indexes that we fill */
	TupleTableSlot *slot;

	MemoryContext row_context;
	HeldRow *rows;
	int nrows;
	int capacity;
	Size held_bytes;
} BulkUpdate;

/* Sets of columns are offset by FirstLowInvalidHeapAttributeNumber. */
static bool
reads_any(List *expressions, const Bitmapset *columns)
{
	Bitmapset *read = NULL;

	pull_varattnos((Node *) expressions, 1, &read);
	return bms_overlap(read, columns) ||
		   bms_is_member(
			   InvalidAttrNumber - FirstLowInvalidHeapAttributeNumber, read);
}

static bool
key_reads_any(const IndexInfo *index, const Bitmapset *columns)
{
	for (int i = 0; i < index->ii_NumIndexKeyAttrs; i++)
		if (bms_is_member(index->ii_IndexAttrNumbers[i] -
							  FirstLowInvalidHeapAttributeNumber,
						  columns))
			return true;
	return reads_any(index->ii_Expressions, columns);
}

/* A late check would let values pass from row to row, if in one batch. */
static bool
can_wait(Relation index, const IndexInfo *info, const Bitmapset *updated)
{
	if (index->rd_rel->relam != BTREE_AM_OID ||
		!index->rd_index->indimmediate || index->rd_index->indisexclusion)
		return false;
	return !info->ii_Unique || !(key_reads_any(info, updated) ||
								 reads_any(info->ii_Predicate, updated));
}

/* Move the indexes that can wait to the end of the table's, and cut them off.
 */
static void
take_late_indexes(BulkUpdate *update, ResultRelInfo *table)
{
	const Bitmapset *updated = ExecGetAllUpdatedCols(table, update->estate);
	int all;

	ExecOpenIndices(table, false);
	all = table->ri_NumIndices;
	for (int i = all - 1; i >= 0; i--)
	{
		Relation index = table->ri_IndexRelationDescs[i];
		IndexInfo *info = table->ri_IndexRelationInfo[i];
		int last = table->ri_NumIndices - 1;

		if (!can_wait(index, info, updated))
			continue;

		/* This lets a B-tree make room by deleting older versions' entries. */
		info->ii_CheckedUnchanged = true;
		info->ii_IndexUnchanged = !key_reads_any(info, updated);

		for (int j = i; j < last; j++)
		{
			table->ri_IndexRelationDescs[j] =
				table->ri_IndexRelationDescs[j + 1];
			table->ri_IndexRelationInfo[j] =
				table->ri_IndexRelationInfo[j + 1];
		}
		table->ri_IndexRelationDescs[last] = index;
		table->ri_IndexRelationInfo[last] = info;
		table->ri_NumIndices--;
	}

	update->late = *table;
	update->late.ri_NumIndices = all - table->ri_NumIndices;
	update->late.ri_IndexRelationDescs += table->ri_NumIndices;
	update->late.ri_IndexRelationInfo += table->ri_NumIndices;
}

static void
enter_versions(BulkUpdate *update)
{
	int64 current_row;

	if (update->nrows > 0)
		index_insert_rows(&update->late, update->slot, update->estate,
						  update->rows, update->nrows, false, &current_row);
	MemoryContextReset(update->row_context);
	update->nrows = 0;
	update->held_bytes = 0;
}

static void
hold_row(BulkUpdate *update, HeapTuple stored)
{
	MemoryContext previous = MemoryContextSwitchTo(update->row_context);

	if (update->nrows == update->capacity)
	{
		update->capacity *= 2;
		update->rows =
			repalloc(update->rows, sizeof(HeldRow) * update->capacity);
	}
	update->rows[update->nrows++] = (HeldRow){heap_copytuple(stored)};
	update->held_bytes += held_size(stored);
	MemoryContextSwitchTo(previous);
}

static void
take_version(TupleTableSlot *returned, void *arg)
{
	BulkUpdate *update = arg;
	bool isnull;
	HeapTupleData stored = {.t_self = *(ItemPointer) DatumGetPointer(
								slot_getattr(returned, 1, &isnull))};
	Buffer buffer;

	if (update->late.ri_NumIndices == 0)
		return;
	if (!heap_fetch(update->late.ri_RelationDesc, SnapshotAny, &stored,
					&buffer, false))
		elog(ERROR, "could not fetch a row that was just updated");
	if (!HeapTupleIsHeapOnly(&stored))
		hold_row(update, &stored);
	ReleaseBuffer(buffer);

	if (update->held_bytes > held_limit())
		enter_versions(update);
}

/*
 * Run a planned UPDATE that returns ctid, of a table that bulk_suits_update().
 * Returns the number of rows.
 */
uint64
bulk_update_run(Statement *statement)
{
	BulkUpdate update = {.capacity = 1024};
	Snapshot snapshot = snapshot_take();
	ResultRelInfo *table;
	uint64 updated;

	update.rows = palloc(sizeof(HeldRow) * update.capacity);
	update.row_context =
		AllocSetContextCreate(CurrentMemoryContext, "starload held versions",
							  ALLOCSET_DEFAULT_SIZES);
	statement_start(statement, linitial_node(PlannedStmt, statement->plans),
					snapshot, receiver_for_callback(take_version, &update));
	update.estate = statement->running->estate;
	table = castNode(ModifyTableState, statement->running->planstate)
				->resultRelInfo;
	take_late_indexes(&update, table);
	update.slot = ExecInitExtraTupleSlot(
		update.estate, RelationGetDescr(table->ri_RelationDesc),
		&TTSOpsHeapTuple);

	compat_executor_run(statement->running);

	/* The foreign keys' triggers come next, and may use the indexes. */
	enter_versions(&update);
	table->ri_NumIndices += update.late.ri_NumIndices;
	MemoryContextDelete(update.row_context);
	pfree(update.rows);

	updated = statement_end(statement);
	UnregisterSnapshot(snapshot);
	CommandCounterIncrement();
	return updated;
}
