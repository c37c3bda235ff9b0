/*
 * index_insert.c
 *	  Entering many new rows or versions in a table's indexes.
 *
 * We fill one index at a time, in the order that index_order.c chooses.  That
 * is most of the work of adding rows to a table that has some, so a parallel
 * worker shares it.  Such a worker may not insert rows, but it belongs to the
 * transaction, and to a B-tree it is one more process that adds entries.
 *
 * The work is a list of slices.  The caller takes them from its front and the
 * worker from its back, so they seldom want the same page.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "storage/spin.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/settings.h"
#include "index/index_insert.h"
#include "parallel/parallel_job.h"
#include "parallel/worker_safety.h"

/* Fewer entries than this are made before a worker has started. */
#define MIN_SHARED_ENTRIES 20000

/* The same, if the table is so large that each entry has a page to itself. */
#define MIN_SHARED_SCATTERED_ENTRIES 4000

/* Holding more rows puts more neighbours in a row in each index. */
#define MIN_HELD_BYTES ((Size) 1024 * 1024)
#define MAX_HELD_BYTES ((Size) 256 * 1024 * 1024)

enum
{
	QUEUE_AREA,
	ROWS_AREA,
	TURNS_AREA
};

/* Some turns at one index. */
typedef struct Slice
{
	Oid index;
	Size first;
	Size end;
	bool keys_unchanged;
} Slice;

typedef struct SharedRow
{
	ItemPointerData address;
	int64 source_row;
} SharedRow;

typedef struct Queue
{
	Oid table;
	int64 workers_row; /* the source row that it is at */
	slock_t mutex;	   /* guards the next two fields */
	int front;
	int back;
	Slice slices[FLEXIBLE_ARRAY_MEMBER];
} Queue;

/* The caller's side of the work. */
typedef struct Entering
{
	ResultRelInfo *table;
	TupleTableSlot *slot;
	EState *estate;
	const HeldRow *rows;
	int nrows;
	int64 *current_row;

	/* For the indexes that a worker could fill */
	List *indexes;
	List *orders; /* IndexOrder */
	int nslices;
	Queue *queue;
	bool own_error;
} Entering;

PGDLLEXPORT void starload_index_worker(dsm_segment *segment, shm_toc *toc);

/* The sum of held_size() at which rows should be entered. */
Size
held_limit(void)
{
	return Min(Max(memory_budget() / 2, MIN_HELD_BYTES), MAX_HELD_BYTES);
}

/* The table as the executor would see it with just this index. */
static ResultRelInfo
with_one_index(const ResultRelInfo *table, Oid index)
{
	ResultRelInfo one = *table;

	for (int i = 0; i < table->ri_NumIndices; i++)
	{
		if (RelationGetRelid(table->ri_IndexRelationDescs[i]) != index)
			continue;
		one.ri_NumIndices = 1;
		one.ri_IndexRelationDescs += i;
		one.ri_IndexRelationInfo += i;
		return one;
	}
	elog(ERROR, "index %u is not open", index);
}

/* Are the rows new versions from an UPDATE that left this index's key alone?
 */
static bool
keys_are_unchanged(const ResultRelInfo *table, Oid index)
{
	return with_one_index(table, index)
		.ri_IndexRelationInfo[0]
		->ii_IndexUnchanged;
}

static void
enter_row(ResultRelInfo *one, TupleTableSlot *row, EState *estate)
{
	MemoryContext previous =
		MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));

	CHECK_FOR_INTERRUPTS();
	compat_insert_index_tuples(
		one, row, estate, one->ri_IndexRelationInfo[0]->ii_IndexUnchanged);
	MemoryContextSwitchTo(previous);
	ResetPerTupleExprContext(estate);
}

static void
enter_held_rows(const Entering *work, Oid index, const int *turns, int count)
{
	ResultRelInfo one = with_one_index(work->table, index);

	for (int i = 0; i < count; i++)
	{
		const HeldRow *row = &work->rows[turns[i]];

		__builtin_prefetch(&work->rows[turns[Min(i + 4, count - 1)]]);
		__builtin_prefetch(work->rows[turns[Min(i + 2, count - 1)]].tuple);
		*work->current_row = row->source_row;
		enter_row(&one, ExecStoreHeapTuple(row->tuple, work->slot, false),
				  work->estate);
	}
	*work->current_row = 0;
}

/* NULL when all are taken. */
static const Slice *
take_slice(Queue *queue)
{
	const Slice *slice = NULL;

	SpinLockAcquire(&queue->mutex);
	if (queue->front < queue->back)
		slice =
			&queue
				 ->slices[IsParallelWorker() ? --queue->back : queue->front++];
	SpinLockRelease(&queue->mutex);
	return slice;
}

/* The worker reads the rows from the table, where they are already. */
void
starload_index_worker(dsm_segment *segment, shm_toc *toc)
{
	Queue *queue = parallel_job_area(toc, QUEUE_AREA);
	SharedRow *rows = parallel_job_area(toc, ROWS_AREA);
	const int *turns = parallel_job_area(toc, TURNS_AREA);
	Relation table = table_open(queue->table, RowExclusiveLock);
	TupleTableSlot *slot = table_slot_create(table, NULL);
	ResultRelInfo *info = makeNode(ResultRelInfo);
	EState *estate = CreateExecutorState();
	const Slice *slice;

	(void) parallel_job_join(toc);
	InitResultRelInfo(info, table, 0, NULL, 0);
	ExecOpenIndices(info, false);
	while ((slice = take_slice(queue)) != NULL)
	{
		ResultRelInfo one = with_one_index(info, slice->index);

		one.ri_IndexRelationInfo[0]->ii_CheckedUnchanged = true;
		one.ri_IndexRelationInfo[0]->ii_IndexUnchanged = slice->keys_unchanged;

		for (Size i = slice->first; i < slice->end; i++)
		{
			SharedRow *row = &rows[turns[i]];

			__builtin_prefetch(&rows[turns[Min(i + 4, slice->end - 1)]]);
			queue->workers_row = row->source_row;
			if (!table_tuple_fetch_row_version(table, &row->address,
											   SnapshotAny, slot))
				elog(ERROR, "could not fetch a row that was just stored");
			enter_row(&one, slot, estate);
		}
	}
	ExecDropSingleTupleTableSlot(slot);
	ExecCloseIndices(info);
	FreeExecutorState(estate);
	table_close(table, RowExclusiveLock);
}

static void
fill_queue(const Entering *work, Queue *queue, int *turns)
{
	Size offset = 0;
	ListCell *index;
	ListCell *cell;
	ListCell *end;

	*queue = (Queue){.table = RelationGetRelid(work->table->ri_RelationDesc)};
	SpinLockInit(&queue->mutex);
	forboth(index, work->indexes, cell, work->orders)
	{
		const IndexOrder *order = lfirst(cell);
		Size first = offset;

		memcpy(turns + offset, order->rows, sizeof(int) * work->nrows);
		foreach(end, order->slice_ends)
		{
			queue->slices[queue->back++] =
				(Slice){lfirst_oid(index), first, offset + lfirst_int(end),
						keys_are_unchanged(work->table, lfirst_oid(index))};
			first = offset + lfirst_int(end);
		}
		offset += work->nrows;
	}
}

static ParallelContext *
share_work(Entering *work)
{
	Size sizes[] = {
		[QUEUE_AREA] = offsetof(Queue, slices) + sizeof(Slice) * work->nslices,
		[ROWS_AREA] = sizeof(SharedRow) * work->nrows,
		[TURNS_AREA] = sizeof(int) * work->nrows * list_length(work->indexes),
	};
	ParallelContext *parallel = parallel_job_create(
		"starload_index_worker", 1, NULL, sizes, lengthof(sizes));
	SharedRow *rows = parallel_job_area(parallel->toc, ROWS_AREA);

	for (int i = 0; i < work->nrows; i++)
		rows[i] =
			(SharedRow){work->rows[i].tuple->t_self, work->rows[i].source_row};
	work->queue = parallel_job_area(parallel->toc, QUEUE_AREA);
	fill_queue(work, work->queue,
			   parallel_job_area(parallel->toc, TURNS_AREA));
	return parallel;
}

/*
 * A worker's error is raised again under the callbacks that were there when
 * its context was made.  So one callback from before that and one from after
 * tell whose row an error is about.
 */
static void
note_own_error(void *work)
{
	((Entering *) work)->own_error = true;
}

static void
note_any_error(void *arg)
{
	Entering *work = arg;

	if (!work->own_error && work->queue != NULL)
		*work->current_row = work->queue->workers_row;
	work->own_error = false;
}

static void
enter_with_worker(Entering *work)
{
	ErrorContextCallback any = {error_context_stack, note_any_error, work};
	ErrorContextCallback own = {&any, note_own_error, work};
	ParallelContext *parallel;
	const Slice *slice;
	const int *turns;

	error_context_stack = &any;
	parallel = share_work(work);
	error_context_stack = &own;
	LaunchParallelWorkers(parallel);
	ereport(DEBUG1,
			errmsg_internal(
				"entering %d rows in indexes, with %d parallel workers",
				work->nrows, parallel->nworkers_launched));

	turns = parallel_job_area(parallel->toc, TURNS_AREA);
	while ((slice = take_slice(work->queue)) != NULL)
		enter_held_rows(work, slice->index, turns + slice->first,
						(int) (slice->end - slice->first));

	WaitForParallelWorkersToFinish(parallel);
	error_context_stack = any.previous;
	*work->current_row = 0;
	parallel_job_end(parallel);
}

/* Under SERIALIZABLE, only the caller may record that it has written. */
static bool
may_use_worker(const Entering *work)
{
	bool scattered =
		work->table->ri_RelationDesc->rd_rel->relpages > work->nrows;

	return (int64) work->nrows * work->table->ri_NumIndices >=
			   (scattered ? MIN_SHARED_SCATTERED_ENTRIES :
							MIN_SHARED_ENTRIES) &&
		   max_parallel_maintenance_workers > 0 && IsUnderPostmaster &&
		   !IsInParallelMode() && !IsolationIsSerializable() &&
		   !RelationUsesLocalBuffers(work->table->ri_RelationDesc);
}

/*
 * A backend that created an index in this transaction takes it for its own,
 * and adds pages without the lock that would keep a worker from the same one.
 */
static bool
can_be_shared(Relation index)
{
	return index->rd_rel->relam == BTREE_AM_OID && !RELATION_IS_LOCAL(index) &&
		   index_suits_worker(index);
}

static void
enter_alone(const Entering *work, Oid index, const IndexOrder *order)
{
	enter_held_rows(work, index, order->rows, work->nrows);
	pfree(order->rows);
}

/*
 * Enter stored rows in all of the table's open indexes.  slot is for heap
 * tuples, and *current_row is kept at the source row being worked on.
 */
void
index_insert_rows(ResultRelInfo *table, TupleTableSlot *slot, EState *estate,
				  const HeldRow *rows, int nrows, bool keys_recur,
				  int64 *current_row)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "starload index entries",
							  ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	Entering work = {table, slot, estate, rows, nrows, current_row};
	bool shares = may_use_worker(&work);

	for (int i = 0; i < table->ri_NumIndices; i++)
	{
		Relation index = table->ri_IndexRelationDescs[i];
		IndexOrder *order = palloc(sizeof(IndexOrder));

		*order = index_order_choose(
			index, slot->tts_tupleDescriptor, rows, nrows,
			keys_recur || keys_are_unchanged(table, RelationGetRelid(index)));
		if (shares && can_be_shared(index))
		{
			work.indexes = lappend_oid(work.indexes, RelationGetRelid(index));
			work.orders = lappend(work.orders, order);
			work.nslices += list_length(order->slice_ends);
		}
		else
			enter_alone(&work, RelationGetRelid(index), order);
	}

	if (work.nslices > 1)
		enter_with_worker(&work);
	else if (work.nslices == 1)
		enter_alone(&work, linitial_oid(work.indexes), linitial(work.orders));
	ExecClearTuple(slot);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
}
