/*
 * bulk_update.c
 *	  An UPDATE whose index entries are made many at a time.
 *
 * A new version of a row needs an entry in every index, unless it fits in its
 * old page and no indexed column has changed.  Where pages are full, those
 * entries are most of an UPDATE's work.  So the executor runs the statement
 * with all of its checks, but is told that the table has no indexes.  We hold
 * the versions that need entries, and make those as for new rows.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/xact.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "rows/bulk_update.h"
#include "rows/index_insert.h"

typedef struct BulkUpdate
{
	EState *estate;
	ResultRelInfo *table; /* the executor's */
	int nindexes;		  /* that are hidden from it; 0 until they are */
	TupleTableSlot *slot;

	MemoryContext row_context;
	HeldRow *rows;
	int nrows;
	int capacity;
	Size held_bytes;
} BulkUpdate;

static void
enter_held_rows(BulkUpdate *update)
{
	ResultRelInfo with_indexes = *update->table;
	int64 current_row;

	with_indexes.ri_NumIndices = update->nindexes;
	if (update->nrows > 0)
		index_insert_rows(&with_indexes, update->slot, update->estate,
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

/*
 * The executor indexes the first version itself.  In doing so it notes which
 * indexes keep their keys, and so may make room by deleting old entries.
 */
static void
hide_indexes(BulkUpdate *update)
{
	update->nindexes = update->table->ri_NumIndices;
	update->table->ri_NumIndices = 0;
}

static void
take_version(TupleTableSlot *returned, void *arg)
{
	BulkUpdate *update = arg;
	bool isnull;
	HeapTupleData stored = {.t_self = *(ItemPointer) DatumGetPointer(
								slot_getattr(returned, 1, &isnull))};
	Buffer buffer;

	if (!heap_fetch(update->table->ri_RelationDesc, SnapshotAny, &stored,
					&buffer, false))
		elog(ERROR, "could not fetch a row that was just updated");
	if (!HeapTupleIsHeapOnly(&stored))
	{
		if (update->nindexes == 0)
			hide_indexes(update);
		else
			hold_row(update, &stored);
	}
	ReleaseBuffer(buffer);

	if (update->held_bytes > held_limit())
		enter_held_rows(update);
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
	uint64 updated;

	update.rows = palloc(sizeof(HeldRow) * update.capacity);
	update.row_context =
		AllocSetContextCreate(CurrentMemoryContext, "starload held versions",
							  ALLOCSET_DEFAULT_SIZES);
	statement_start(statement, linitial_node(PlannedStmt, statement->plans),
					snapshot, receiver_for_callback(take_version, &update));
	update.estate = statement->running->estate;
	update.table = castNode(ModifyTableState, statement->running->planstate)
					   ->resultRelInfo;
	update.slot = ExecInitExtraTupleSlot(
		update.estate, RelationGetDescr(update.table->ri_RelationDesc),
		&TTSOpsHeapTuple);

	compat_executor_run(statement->running);

	/* The foreign keys' triggers come next, and may use the indexes. */
	enter_held_rows(&update);
	if (update.nindexes > 0)
		update.table->ri_NumIndices = update.nindexes;
	MemoryContextDelete(update.row_context);
	pfree(update.rows);

	updated = statement_end(statement);
	UnregisterSnapshot(snapshot);
	CommandCounterIncrement();
	return updated;
}
