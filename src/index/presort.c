/*
 * presort.c
 *	  Building a B-tree sooner, by handing it the rows in order.
 *
 * Under any collation but "C", sorting a million keys takes twenty million
 * calls of the collation library, which is most of the time of a first load.
 * But PostgreSQL's sort needs just one call for each row if they come in
 * order.  So we sort them by bytes, which is quick, between the table scan and
 * the build: by their own bytes or by those of their collation keys.  The
 * build still sorts and checks as always: a wrong guess costs only time.
 *
 * A build reads the table through its access method, so that is where we step
 * in, with a copy of the heap's routines for the length of one build.
 */
#include "postgres.h"

#include "access/genam.h"
#include "catalog/pg_am.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/settings.h"
#include "batch/spool.h"
#include "index/fresh_scan.h"
#include "index/key_sample.h"
#include "index/key_sort.h"
#include "index/presort.h"

#define MIN_ROWS 10000

/* The least that maintenance_work_mem, and so the build, can be left with. */
#define MIN_SORT_MEMORY ((Size) 1024 * 1024)

/* Each run takes a buffer of 64 kB when they are merged. */
#define MAX_RUNS 256

typedef struct Presort
{
	TableAmRoutine routines; /* first, so rd_tableam points to this struct */
	KeyGuess guess;
	Size memory;
	KeySort *sort;
	Spool *nulls; /* which come last; a row's position holds its TID */
	Relation index;
	IndexBuildCallback callback; /* the build's own */
	void *callback_state;
} Presort;

static void
hold_row(Relation index, ItemPointer tid, Datum *values, bool *isnull,
		 bool alive, void *arg)
{
	Presort *presort = arg;

	if (alive && isnull[0])
		spool_put(presort->nulls, NULL, NULL, itemptr_encode(tid));
	else if (alive && key_sort_accepts(values[0]))
		key_sort_add(presort->sort, values[0],
					 guessed_collation_key(&presort->guess, values[0]), tid);
	else
		presort->callback(index, tid, values, isnull, alive,
						  presort->callback_state);
}

static void
release_key(Datum key, ItemPointer tid, void *arg)
{
	const Presort *presort = arg;
	bool isnull = key == (Datum) 0;

	presort->callback(presort->index, tid, &key, &isnull, true,
					  presort->callback_state);
}

static void
release_nulls(RowBatch *batch, void *presort)
{
	for (int row = 0; row < batch->nrows; row++)
	{
		ItemPointerData tid;

		itemptr_decode(&tid, batch->positions[row]);
		release_key((Datum) 0, &tid, presort);
	}
}

static double
scan_presorted(Relation table, Relation index, IndexInfo *info,
			   bool allow_sync, bool any_visible, bool progress,
			   BlockNumber start, BlockNumber count,
			   IndexBuildCallback callback, void *state, TableScanDesc scan)
{
	Presort *presort = (Presort *) table->rd_tableam;
	double rows;

	table->rd_tableam = GetHeapamTableAmRoutine();

	/* A parallel build brings a scan of its own. */
	if (scan != NULL)
		return table_index_build_scan(table, index, info, allow_sync, progress,
									  callback, state, scan);
	if (presort->guess.order != KEYS_SORTABLE)
		return scan_fresh_table(table, index, info, callback, state);

	presort->sort =
		key_sort_begin(presort->memory, presort->guess.bytes_per_key);
	presort->nulls = spool_create(&(RowLayout){0}, MIN_SORT_MEMORY);
	presort->index = index;
	presort->callback = callback;
	presort->callback_state = state;
	rows = scan_fresh_table(table, index, info, hold_row, presort);
	key_sort_end(presort->sort, release_key, presort);
	spool_replay(presort->nulls, release_nulls, presort);
	spool_free(presort->nulls);
	return rows;
}

/* Settle the memory for sorting, or return false if there is too little. */
static bool
plan_memory(Presort *presort, int64 rows)
{
	Size size = presort->guess.bytes_per_key;

	/* Other keys may be a little longer than the sample's. */
	size += size / 8;
	presort->guess.bytes_per_key = size;
	presort->memory = Min(size * rows, memory_budget() / 4 * 3);
	return size * rows / MAX_RUNS <= presort->memory &&
		   memory_budget() - presort->memory >= MIN_SORT_MEMORY;
}

/* Returns false unless the index is a B-tree on plain columns. */
static bool
plan_presort(Presort *presort, Relation table, Oid index_oid, int64 rows)
{
	Relation index = index_open(index_oid, AccessShareLock);
	bool suits = index->rd_rel->relam == BTREE_AM_OID &&
				 !index->rd_index->indisexclusion;

	for (int i = 0; i < index->rd_index->indnatts; i++)
		suits = suits && index->rd_index->indkey.values[i] > 0;
	if (suits)
		presort->guess = guess_key_order(table, index);
	if (presort->guess.order == KEYS_SORTABLE && !plan_memory(presort, rows))
		presort->guess.order = KEYS_UNKNOWN;
	index_close(index, NoLock);
	return suits;
}

/* Returns the level for settings_restore(). */
static int
override_settings(const Presort *presort, Oid index)
{
	int level = NewGUCNestLevel();

	/* Parallel workers would each take some of the rows, and merge them. */
	if (presort->guess.order != KEYS_UNKNOWN)
		(void) settings_override("max_parallel_maintenance_workers", "0");
	if (presort->guess.order != KEYS_SORTABLE)
		return level;

	elog(DEBUG1, "presorting the keys of index %s by %s", get_rel_name(index),
		 presort->guess.method);
	(void) settings_override(
		"maintenance_work_mem",
		psprintf("%zu", (memory_budget() - presort->memory) / 1024));
	return level;
}

void
build_presorted(Relation table, Oid index, int64 rows,
				void (*build)(void *arg), void *arg)
{
	Presort presort = {*GetHeapamTableAmRoutine(), {KEYS_UNKNOWN}};
	int level;

	if (rows < MIN_ROWS || !plan_presort(&presort, table, index, rows))
	{
		build(arg);
		return;
	}
	presort.routines.index_build_range_scan = scan_presorted;
	level = override_settings(&presort, index);

	PG_TRY();
	{
		table->rd_tableam = &presort.routines;
		build(arg);
	}
	PG_FINALLY();
	{
		table->rd_tableam = GetHeapamTableAmRoutine();
	}
	PG_END_TRY();

	settings_restore(level);
}
