/*
 * presort.c
 *	  Building an index on text sooner, by handing it the rows in byte order.
 *
 * Under any collation but "C", sorting a million keys takes twenty million
 * calls of the collation library, which is most of the time of a first load.
 * But PostgreSQL's sort needs just one call for each row if they come in
 * order, and business keys nearly always collate in the order of their bytes.
 * So we sort them by bytes, which is quick, between the table scan and the
 * build.  The build still sorts and checks as always: a wrong guess costs only
 * time.
 *
 * A build reads the table through its access method, so that is where we step
 * in, with a copy of the heap's routines for the length of one build.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/tableam.h"
#include "catalog/pg_am.h"
#include "fmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/varlena.h"

#include "base/compat.h"
#include "base/settings.h"
#include "base/types.h"
#include "index/key_sort.h"
#include "index/presort.h"

#define MIN_ROWS 10000
#define SAMPLE_ROWS 500
#define SAMPLE_MEMORY ((Size) SAMPLE_ROWS * 256)

/* The least that maintenance_work_mem, and so the build, can be left with. */
#define MIN_SORT_MEMORY ((Size) 1024 * 1024)

/* Each run takes a buffer of 64 kB when they are merged. */
#define MAX_RUNS 256

typedef struct Presort
{
	TableAmRoutine routines; /* first, so rd_tableam points to this struct */
	Size memory;
	Size bytes_per_key;
	KeySort *sort;
	Relation index;
	IndexBuildCallback callback; /* the build's own */
	void *callback_state;
} Presort;

/* Tells whether keys that arrive in byte order are in collation order too. */
typedef struct OrderCheck
{
	Oid collation;
	text *last;
	bool in_order;
} OrderCheck;

static void
hold_row(Relation index, ItemPointer tid, Datum *values, bool *isnull,
		 bool alive, void *arg)
{
	Presort *presort = arg;

	if (alive && !isnull[0] && key_sort_bytes(values[0]) > 0)
		key_sort_add(presort->sort, values[0], tid);
	else
		presort->callback(index, tid, values, isnull, alive,
						  presort->callback_state);
}

static void
release_row(Datum key, ItemPointer tid, void *arg)
{
	const Presort *presort = arg;
	bool isnull = false;

	presort->callback(presort->index, tid, &key, &isnull, true,
					  presort->callback_state);
}

static double
scan_presorted(Relation table, Relation index, IndexInfo *info,
			   bool allow_sync, bool any_visible, bool progress,
			   BlockNumber start, BlockNumber count,
			   IndexBuildCallback callback, void *state, TableScanDesc scan)
{
	Presort *presort = (Presort *) table->rd_tableam;
	double rows;

	presort->sort = key_sort_begin(presort->memory, presort->bytes_per_key);
	presort->index = index;
	presort->callback = callback;
	presort->callback_state = state;
	table->rd_tableam = GetHeapamTableAmRoutine();
	rows = table->rd_tableam->index_build_range_scan(
		table, index, info, allow_sync, any_visible, progress, start, count,
		hold_row, presort, scan);
	key_sort_end(presort->sort, release_row, presort);
	return rows;
}

/* Is the index an ascending B-tree on one column of collated text? */
static bool
is_collated_text_index(Relation table, Relation index)
{
	AttrNumber column = index->rd_index->indkey.values[0];
	Oid type;

	if (index->rd_rel->relam != BTREE_AM_OID ||
		index->rd_index->indnatts != 1 || column <= 0 ||
		index->rd_indoption[0] != 0)
		return false;
	type = TupleDescAttr(RelationGetDescr(table), column - 1)->atttypid;
	return type_is_text(type) &&
		   !compat_collation_is_c(index->rd_indcollation[0]);
}

static void
check_key_order(Datum key, ItemPointer tid, void *arg)
{
	OrderCheck *check = arg;
	text *last = check->last;

	check->last = DatumGetTextPCopy(key);
	if (last == NULL)
		return;
	if (varstr_cmp(VARDATA(last), (int) VARSIZE_ANY_EXHDR(last),
				   VARDATA(check->last), (int) VARSIZE_ANY_EXHDR(check->last),
				   check->collation) > 0)
		check->in_order = false;
	pfree(last);
}

/*
 * The bytes that a key takes on average, going by the table's first rows; or
 * 0 unless all of those are short and collate in byte order.
 */
static Size
sample_key_size(Relation table, AttrNumber column, Oid collation)
{
	TableScanDesc scan =
		table_beginscan_strat(table, SnapshotAny, 0, NULL, true, false);
	TupleTableSlot *row = table_slot_create(table, NULL);
	KeySort *sample =
		key_sort_begin(SAMPLE_MEMORY, SAMPLE_MEMORY / SAMPLE_ROWS);
	OrderCheck check = {collation, NULL, true};
	Size bytes = 0;
	int count = 0;

	while (count < SAMPLE_ROWS &&
		   table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		bool isnull;
		Datum key = slot_getattr(row, column, &isnull);

		if (isnull || key_sort_bytes(key) == 0)
			break;
		key_sort_add(sample, key, &row->tts_tid);
		bytes += key_sort_bytes(key);
		count++;
	}
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);

	key_sort_end(sample, check_key_order, &check);
	return count == SAMPLE_ROWS && check.in_order ? bytes / count : 0;
}

/* Settle the memory for presorting, or return false if it would not pay. */
static bool
plan_presort(Presort *presort, Relation table, Oid index_oid, int64 rows)
{
	Relation index = index_open(index_oid, AccessShareLock);
	Size size = 0;

	if (rows >= MIN_ROWS && is_collated_text_index(table, index))
		size = sample_key_size(table, index->rd_index->indkey.values[0],
							   index->rd_indcollation[0]);
	index_close(index, NoLock);

	/* Later keys may be a little longer than the first. */
	presort->bytes_per_key = size + size / 8;
	presort->memory =
		Min(presort->bytes_per_key * rows, memory_budget() / 4 * 3);
	return size > 0 &&
		   presort->bytes_per_key * rows / MAX_RUNS <= presort->memory &&
		   memory_budget() - presort->memory >= MIN_SORT_MEMORY;
}

void
build_presorted(Relation table, Oid index, int64 rows,
				void (*build)(void *arg), void *arg)
{
	Presort presort = {*GetHeapamTableAmRoutine()};
	int level;

	if (!plan_presort(&presort, table, index, rows))
	{
		build(arg);
		return;
	}
	elog(DEBUG1, "presorting the keys of index %s", get_rel_name(index));
	presort.routines.index_build_range_scan = scan_presorted;

	/* Parallel workers would scan the table without us. */
	level = settings_override("max_parallel_maintenance_workers", "0");
	(void) settings_override(
		"maintenance_work_mem",
		psprintf("%zu", (memory_budget() - presort.memory) / 1024));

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
