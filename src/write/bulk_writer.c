/*
 * bulk_writer.c
 *	  The writer's fast back end.
 *
 * The executor is started on the same INSERT that the plain back end runs.
 * That checks the rights, and sets up the defaults, the constraints and the
 * routing to partitions.  But instead of running it we take each row through
 * those steps here, and store the rows many to a page and a WAL record, as
 * COPY does.  Foreign keys are checked as a set at the end, and a table that
 * was empty has its indexes built once, after its rows.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/hio.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "executor/execPartition.h"
#include "executor/nodeModifyTable.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "storage/predicate.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/settings.h"
#include "batch/arena.h"
#include "batch/heap_row.h"
#include "fkey/key_check.h"
#include "index/deferred_index.h"
#include "index/index_insert.h"
#include "write/after_triggers.h"
#include "write/bulk_writer.h"
#include "write/stalls.h"

/* Rows go to the heap this many at a time. */
#define STORE_ROWS 1000

/* The more rows are held, the more entries each index page gets at a time. */
#define MAX_HELD_BYTES ((Size) 256 * 1024 * 1024)

/* Freeing less is not worth a flush of every partition. */
#define MIN_RECLAIMED_BYTES ((Size) 4 * 1024 * 1024)

/* A table that stores rows: the target, or one of its partitions. */
typedef struct Leaf
{
	ResultRelInfo *info; /* hash key */
	Oid relid;
	int64 total_rows;
	TupleDesc desc; /* a copy, which slots need not pin */
	HeapRowShape *shape;
	TupleTableSlot *slot;
	BulkInsertState insert_state;
	bool indexes_deferred;
	HeldRow *rows;
	int nrows;
	int nstored; /* rows in the heap, but not yet in the indexes */
	int capacity;
} Leaf;

struct BulkWriter
{
	const WriterSpec *spec;
	const BulkPolicy *policy;
	Statement *insert;
	int64 *current_row;
	EState *estate;
	ModifyTableState *modify;
	ProjectionInfo *add_defaults; /* NULL if rows are complete */
	KeyCheck *key_check;		  /* NULL if there is nothing to check */
	AfterTriggers *triggers;	  /* NULL if the user has none */

	HTAB *leaf_table;
	List *leaves;
	Leaf *last_leaf;
	List *deferred_indexes;	   /* DeferredIndex */
	TupleTableSlot *root_slot; /* for a row in the target's layout */

	Arena tuples; /* of the held rows, and of flushed ones until a reset */
	Size held_bytes;
	Size held_limit;
	TupleTableSlot *slots[STORE_ROWS];
	int nslots;
};

/* With the arrays that point to the tuple. */
static Size
held_size(HeapTuple tuple)
{
	return HEAPTUPLESIZE + MAXALIGN(tuple->t_len) + 64;
}

/*
 * Nobody may use the indexes until they are built: no other session, which the
 * lock sees to, and no query or cursor of our own.  We never wait for that
 * lock, so asking for it cannot deadlock.
 */
static bool
try_deferring_indexes(BulkWriter *writer, ResultRelInfo *info)
{
	Relation table = info->ri_RelationDesc;
	int own_references = 1 + (RelationGetRelid(table) == writer->spec->relid ?
								  writer->spec->open_references :
								  0);

	if (!list_member_oid(writer->policy->index_later,
						 RelationGetRelid(table)) ||
		info->ri_NumIndices == 0 || table->rd_refcnt != own_references)
		return false;
	for (int i = 0; i < info->ri_NumIndices; i++)
		if (!index_can_be_deferred(info->ri_IndexRelationDescs[i]))
			return false;
	if (!ConditionalLockRelation(table, AccessExclusiveLock))
		return false;

	for (int i = 0; i < info->ri_NumIndices; i++)
	{
		Relation index = info->ri_IndexRelationDescs[i];
		DeferredIndex *deferred = palloc(sizeof(DeferredIndex));

		/* Serializable readers of the index must conflict with our rows. */
		TransferPredicateLocksToHeapRelation(index);
		*deferred =
			(DeferredIndex){RelationGetRelid(index), RelationGetRelid(table)};
		writer->deferred_indexes = lappend(writer->deferred_indexes, deferred);
	}
	return true;
}

static void
open_leaf(BulkWriter *writer, Leaf *leaf, ResultRelInfo *info)
{
	MemoryContext previous =
		MemoryContextSwitchTo(GetMemoryChunkContext(writer));
	Relation table = info->ri_RelationDesc;

	bulk_policy_require_leaf(writer->policy, table);
	*leaf =
		(Leaf){.info = info, .relid = RelationGetRelid(table), .capacity = 16};
	leaf->rows = palloc(sizeof(HeldRow) * leaf->capacity);
	leaf->desc = CreateTupleDescCopy(RelationGetDescr(table));
	leaf->shape = heap_row_shape(leaf->desc);
	leaf->slot = ExecInitExtraTupleSlot(
		writer->estate, RelationGetDescr(table), &TTSOpsHeapTuple);

	/* A BulkInsertState keeps a buffer pinned, and local buffers are few. */
	if (!RelationUsesLocalBuffers(table) &&
		list_length(writer->leaves) <= NBuffers / MaxBackends)
	{
		/*
		 * Like INSERT, use all of shared buffers.  A ring would have us flush
		 * WAL and write each page, and then read it back for the indexes.
		 */
		leaf->insert_state = GetBulkInsertState();
		FreeAccessStrategy(leaf->insert_state->strategy);
		leaf->insert_state->strategy = NULL;
	}

	if (table->rd_rel->relhasindex && info->ri_IndexRelationDescs == NULL)
		ExecOpenIndices(info, false);
	leaf->indexes_deferred = try_deferring_indexes(writer, info);
	writer->leaves = lappend(writer->leaves, leaf);
	MemoryContextSwitchTo(previous);
}

static Leaf *
find_leaf(BulkWriter *writer, ResultRelInfo *info)
{
	if (writer->last_leaf == NULL || writer->last_leaf->info != info)
	{
		bool found;

		writer->last_leaf =
			hash_search(writer->leaf_table, &info, HASH_ENTER, &found);
		if (!found)
			open_leaf(writer, writer->last_leaf, info);
	}
	return writer->last_leaf;
}

/* Are the supplied columns all of the table's, in its order? */
static bool
rows_are_complete(const WriterSpec *spec, Relation table)
{
	for (int i = 0; i < list_length(spec->columns); i++)
		if (list_nth_int(spec->columns, i) != i + 1)
			return false;
	return list_length(spec->columns) == RelationGetNumberOfAttributes(table);
}

BulkWriter *
bulk_begin(const WriterSpec *spec, const BulkPolicy *policy, Statement *insert,
		   int64 *current_row)
{
	BulkWriter *writer = palloc0(sizeof(BulkWriter));
	HASHCTL leaves = {.keysize = sizeof(ResultRelInfo *),
					  .entrysize = sizeof(Leaf),
					  .hcxt = CurrentMemoryContext};
	Snapshot snapshot;
	Relation table;

	writer->spec = spec;
	writer->policy = policy;
	writer->insert = insert;
	writer->current_row = current_row;
	writer->held_limit = Min(memory_budget() / 2, MAX_HELD_BYTES);

	writer->leaf_table = hash_create("starload leaves", 16, &leaves,
									 HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	arena_init(&writer->tuples);
	if (policy->foreign_keys != NIL)
		writer->key_check =
			key_check_begin(policy->foreign_keys, spec->source);

	snapshot = snapshot_take();
	statement_start(insert, linitial_node(PlannedStmt, insert->plans),
					snapshot, None_Receiver);
	UnregisterSnapshot(snapshot);
	writer->estate = insert->running->estate;
	writer->modify = castNode(ModifyTableState, insert->running->planstate);
	table = writer->modify->rootResultRelInfo->ri_RelationDesc;
	writer->root_slot = ExecInitExtraTupleSlot(
		writer->estate, RelationGetDescr(table), &TTSOpsVirtual);

	if (policy->fires_triggers)
		writer->triggers = after_triggers_begin(writer->modify);
	if (!rows_are_complete(spec, table))
		writer->add_defaults = ExecBuildProjectionInfo(
			outerPlanState(writer->modify)->plan->targetlist,
			GetPerTupleExprContext(writer->estate),
			ExecInitExtraTupleSlot(writer->estate, RelationGetDescr(table),
								   &TTSOpsVirtual),
			NULL, NULL);
	return writer;
}

static bool
needs_indexing(const Leaf *leaf)
{
	return !leaf->indexes_deferred && leaf->info->ri_NumIndices > 0;
}

/* Write the rows that are not stored yet to the heap. */
static void
store_rows(BulkWriter *writer, Leaf *leaf)
{
	HeldRow *rows = leaf->rows + leaf->nstored;
	int nrows = leaf->nrows - leaf->nstored;
	MemoryContext previous =
		MemoryContextSwitchTo(GetMemoryChunkContext(writer));

	while (writer->nslots < nrows)
		writer->slots[writer->nslots++] =
			MakeTupleTableSlot(NULL, &TTSOpsHeapTuple);
	for (int i = 0; i < nrows; i++)
	{
		if (writer->slots[i]->tts_tupleDescriptor != leaf->desc)
			ExecSetSlotDescriptor(writer->slots[i], leaf->desc);

		/* A slot that does not own its tuple would copy it. */
		ExecStoreHeapTuple(rows[i].tuple, writer->slots[i], true);
	}

	MemoryContextSwitchTo(GetPerTupleMemoryContext(writer->estate));
	table_multi_insert(leaf->info->ri_RelationDesc, writer->slots, nrows,
					   writer->estate->es_output_cid, 0, leaf->insert_state);
	MemoryContextSwitchTo(previous);

	for (int i = 0; i < nrows; i++)
	{
		rows[i].tuple->t_self = writer->slots[i]->tts_tid;
		writer->slots[i]->tts_flags &= ~TTS_FLAG_SHOULDFREE;
	}
	if (leaf->insert_state != NULL)
		avoid_write_stalls(leaf->insert_state->current_buf);
	leaf->nstored = leaf->nrows;
	leaf->total_rows += nrows;
	writer->estate->es_processed += nrows;
	progress_advance(writer->spec->progress, nrows);
}

/* Store and index all of a leaf's rows. */
static void
flush_leaf(BulkWriter *writer, Leaf *leaf)
{
	if (leaf->nstored < leaf->nrows)
		store_rows(writer, leaf);
	if (needs_indexing(leaf))
		index_insert_rows(leaf->info, leaf->slot, writer->estate, leaf->rows,
						  leaf->nrows, writer->current_row);

	for (int i = 0; i < leaf->nrows; i++)
		writer->held_bytes -= held_size(leaf->rows[i].tuple);
	leaf->nrows = leaf->nstored = 0;
}

static void
queue_row_triggers(BulkWriter *writer)
{
	foreach_ptr(Leaf, leaf, writer->leaves)
		if (leaf->nstored < leaf->nrows)
			store_rows(writer, leaf);
	after_triggers_queue_rows(writer->triggers);
}

static void
flush_all(BulkWriter *writer)
{
	if (writer->triggers != NULL)
		queue_row_triggers(writer);
	foreach_ptr(Leaf, leaf, writer->leaves)
		if (leaf->nrows > 0)
			flush_leaf(writer, leaf);
	arena_reset(&writer->tuples);
}

/* Free the flushed rows once they are all, or much, of what the arena has. */
static void
reclaim_flushed_rows(BulkWriter *writer)
{
	if (writer->held_bytes == 0 ||
		writer->tuples.used > 2 * writer->held_bytes + MIN_RECLAIMED_BYTES)
		flush_all(writer);
}

static HeapTuple
tuple_of_row(BulkWriter *writer, const Leaf *leaf, TupleTableSlot *row)
{
	HeapTuple tuple = TTS_IS_BUFFERTUPLE(row) || TTS_IS_HEAPTUPLE(row) ?
						  ((HeapTupleTableSlot *) row)->tuple :
						  NULL;
	MemoryContext previous;

	/* A tuple can be taken whole, unless it predates some columns. */
	if (tuple != NULL &&
		HeapTupleHeaderGetNatts(tuple->t_data) == leaf->desc->natts)
		return tuple;
	slot_getallattrs(row);
	previous = MemoryContextSwitchTo(GetPerTupleMemoryContext(writer->estate));
	tuple = heap_row_form(leaf->shape, row->tts_values, row->tts_isnull);
	MemoryContextSwitchTo(previous);
	return tuple;
}

static HeapTuple
copy_tuple(Arena *arena, HeapTuple tuple)
{
	HeapTuple copy = arena_alloc(arena, HEAPTUPLESIZE + tuple->t_len);

	*copy = (HeapTupleData){
		.t_len = tuple->t_len,
		.t_data = (HeapTupleHeader) ((char *) copy + HEAPTUPLESIZE)};
	memcpy(copy->t_data, tuple->t_data, tuple->t_len);
	return copy;
}

static void
hold_row(BulkWriter *writer, Leaf *leaf, TupleTableSlot *row, int64 source_row)
{
	HeldRow *held;

	if (leaf->nrows == leaf->capacity)
	{
		leaf->capacity *= 2;
		leaf->rows = repalloc(leaf->rows, sizeof(HeldRow) * leaf->capacity);
	}
	held = &leaf->rows[leaf->nrows++];
	held->tuple = copy_tuple(&writer->tuples, tuple_of_row(writer, leaf, row));
	held->source_row = source_row;
	writer->held_bytes += held_size(held->tuple);
}

/* Choose the row's partition, and give *row that partition's layout. */
static ResultRelInfo *
route_row(BulkWriter *writer, TupleTableSlot **row)
{
	ModifyTableState *modify = writer->modify;
	ResultRelInfo *info;
	TupleConversionMap *map;
	MemoryContext previous;

	if (modify->mt_partition_tuple_routing == NULL)
		return modify->rootResultRelInfo;

	previous = MemoryContextSwitchTo(writer->estate->es_query_cxt);
	info = ExecFindPartition(modify, modify->rootResultRelInfo,
							 modify->mt_partition_tuple_routing, *row,
							 writer->estate);
	map = compat_root_to_partition_map(info, writer->estate);
	if (map != NULL)
		*row = execute_attr_map_slot(map->attrMap, *row,
									 info->ri_PartitionTupleSlot);
	MemoryContextSwitchTo(previous);
	return info;
}

/* What ExecInsert() does to a row before it stores it. */
static void
complete_and_check(BulkWriter *writer, ResultRelInfo *info,
				   TupleTableSlot *row)
{
	Relation table = info->ri_RelationDesc;
	const TupleConstr *constraints = RelationGetDescr(table)->constr;

	row->tts_tableOid = RelationGetRelid(table);
	if (constraints != NULL && constraints->has_generated_stored)
		ExecComputeStoredGenerated(info, writer->estate, row, CMD_INSERT);
	if (constraints != NULL)
		ExecConstraints(info, row, writer->estate);
	if (table->rd_rel->relispartition && info->ri_RootResultRelInfo == NULL)
		(void) ExecPartitionCheck(info, row, writer->estate, true);
}

/* The key check takes the row as it is stored, but in the target's layout. */
static void
check_row_keys(BulkWriter *writer, ResultRelInfo *info, TupleTableSlot *row,
			   int64 source_row)
{
	MemoryContext previous =
		MemoryContextSwitchTo(writer->estate->es_query_cxt);
	TupleConversionMap *map = ExecGetChildToRootMap(info);

	MemoryContextSwitchTo(previous);
	if (map != NULL)
		row = execute_attr_map_slot(map->attrMap, row, writer->root_slot);
	key_check_row(writer->key_check, row, source_row);
}

void
bulk_put(BulkWriter *writer, TupleTableSlot *row, int64 source_row)
{
	Leaf *leaf;

	*writer->current_row = source_row;
	ResetPerTupleExprContext(writer->estate);
	if (writer->add_defaults != NULL)
	{
		writer->add_defaults->pi_exprContext->ecxt_scantuple = row;
		row = ExecProject(writer->add_defaults);
	}
	leaf = find_leaf(writer, route_row(writer, &row));
	complete_and_check(writer, leaf->info, row);
	hold_row(writer, leaf, row, source_row);
	*writer->current_row = 0;

	if (writer->key_check != NULL)
		check_row_keys(writer, leaf->info, row, source_row);
	if (writer->triggers != NULL &&
		after_triggers_add(writer->triggers, leaf->info, leaf->slot,
						   leaf->rows[leaf->nrows - 1].tuple) == STORE_ROWS)
		queue_row_triggers(writer);
	if (Max(writer->held_bytes, writer->tuples.used) > writer->held_limit)
		flush_all(writer);
	else if (leaf->nrows - leaf->nstored < STORE_ROWS)
		return;
	else if (needs_indexing(leaf))
		store_rows(writer, leaf);
	else
	{
		flush_leaf(writer, leaf);
		reclaim_flushed_rows(writer);
	}
}

static void
build_indexes(const BulkWriter *writer)
{
	foreach_ptr(DeferredIndex, index, writer->deferred_indexes)
		foreach_ptr(const Leaf, leaf, writer->leaves)
			if (leaf->relid == index->table)
				index->rows = leaf->total_rows;
	build_deferred_indexes(writer->deferred_indexes, writer->spec->progress);
}

static void
check_foreign_keys(BulkWriter *writer)
{
	if (writer->key_check == NULL)
		return;
	elog(DEBUG1, "checking the foreign keys of new rows as a set");
	progress_phase(writer->spec->progress, "checking foreign keys", 0);
	key_check_end(writer->key_check);
}

/* Does the key check read a table whose indexes are not built yet? */
static bool
key_check_needs_indexes(const BulkWriter *writer)
{
	foreach_ptr(ForeignKey, key, writer->policy->foreign_keys)
	{
		List *parents = writer->deferred_indexes ?
							find_all_inheritors(key->parent, NoLock, NULL) :
							NIL;

		foreach_ptr(const DeferredIndex, index, writer->deferred_indexes)
			if (list_member_oid(parents, index->table))
				return true;
	}
	return false;
}

void
bulk_end(BulkWriter *writer)
{
	flush_all(writer);
	foreach_ptr(Leaf, leaf, writer->leaves)
	{
		if (leaf->insert_state != NULL)
			FreeBulkInsertState(leaf->insert_state);
		table_finish_bulk_insert(leaf->info->ri_RelationDesc, 0);
	}
	if (writer->triggers != NULL)
		after_triggers_queue_statement(writer->triggers);
	(void) statement_end(writer->insert);
	MemoryContextDelete(writer->tuples.context);
	if (!IsInParallelMode())
		CommandCounterIncrement();

	/* Checking first frees memory for the builds. */
	if (!key_check_needs_indexes(writer))
		check_foreign_keys(writer);
	build_indexes(writer);
	if (key_check_needs_indexes(writer))
		check_foreign_keys(writer);
}
