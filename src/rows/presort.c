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
#include "miscadmin.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/varlena.h"

#include "base/arena.h"
#include "base/compat.h"
#include "base/settings.h"
#include "rows/byte_order.h"
#include "rows/key_codec.h"
#include "rows/presort.h"

#define MIN_ROWS 10000
#define SAMPLE_ROWS 500
#define MIN_RADIX_ENTRIES 48

/* What the build's own sort keeps, in kB, if we need nearly all. */
#define MIN_SORT_MEMORY 1024

typedef struct HeldKey
{
	ItemPointerData tid;
	char key[FLEXIBLE_ARRAY_MEMBER]; /* a varlena with a one-byte header */
} HeldKey;

typedef struct Entry
{
	uint64 word; /* the first bytes in which keys differ */
	const HeldKey *item;
} Entry;

typedef struct Presort
{
	Arena arena;
	Entry *entries;
	int64 count;
	int64 capacity;
	Size memory; /* for items */
	IndexBuildCallback callback;
	void *callback_state;
} Presort;

/* The routines, and after them what our scan needs. */
typedef struct PresortingHeap
{
	TableAmRoutine routines;
	Presort presort;
} PresortingHeap;

#define KEY_DATA(item) VARDATA_1B((item)->key)
#define KEY_LENGTH(item) ((int) (VARSIZE_1B((item)->key) - VARHDRSZ_SHORT))

static inline int
compare_entries(const Entry *a, const Entry *b)
{
	int order;

	if (a->word != b->word)
		return a->word < b->word ? -1 : 1;
	order = memcmp(KEY_DATA(a->item), KEY_DATA(b->item),
				   Min(KEY_LENGTH(a->item), KEY_LENGTH(b->item)));
	if (order == 0)
		order = KEY_LENGTH(a->item) - KEY_LENGTH(b->item);
	if (order == 0)
		order =
			ItemPointerCompare(unconstify(ItemPointerData *, &a->item->tid),
							   unconstify(ItemPointerData *, &b->item->tid));
	return order;
}

#define ST_SORT sort_entries
#define ST_ELEMENT_TYPE Entry
#define ST_COMPARE(a, b) compare_entries(a, b)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Sort by the byte of each word at shift, in place, and then by the next. */
static void
radix_sort(Entry *entries, int64 count, int shift)
{
	int64 next[256] = {0};
	int64 ends[256] = {0};
	int64 start = 0;

	if (count < MIN_RADIX_ENTRIES || shift < 0)
	{
		sort_entries(entries, count);
		return;
	}

	CHECK_FOR_INTERRUPTS();
	for (int64 i = 0; i < count; i++)
		ends[(uint8) (entries[i].word >> shift)]++;
	for (int byte = 1; byte < 256; byte++)
	{
		next[byte] = ends[byte - 1];
		ends[byte] += next[byte];
	}

	for (int byte = 0; byte < 256; start = ends[byte++])
	{
		/* Each swap puts one entry where it belongs, and none waits for the
		 * last. */
		while (next[byte] < ends[byte])
			for (int64 i = next[byte]; i < ends[byte]; i++)
			{
				Entry entry = entries[i];
				int64 to = next[(uint8) (entry.word >> shift)]++;

				entries[i] = entries[to];
				entries[to] = entry;
			}
		if (ends[byte] - start > 1)
			radix_sort(entries + start, ends[byte] - start, shift - 8);
	}
}

static void
presort_init(Presort *presort, int64 capacity, Size memory)
{
	*presort = (Presort){.capacity = capacity, .memory = memory};
	arena_init(&presort->arena);
	presort->entries =
		MemoryContextAllocHuge(CurrentMemoryContext, sizeof(Entry) * capacity);
}

static void
presort_free(Presort *presort)
{
	MemoryContextDelete(presort->arena.context);
	pfree(presort->entries);
}

/* Hold a key, if it is short and there is room. */
static bool
presort_add(Presort *presort, ItemPointer tid, Datum key, bool isnull)
{
	const char *data = DatumGetPointer(key);
	HeldKey *item;

	if (isnull || !VARATT_IS_1B(data) || VARATT_IS_EXTERNAL(data) ||
		presort->count == presort->capacity ||
		presort->arena.used > presort->memory)
		return false;

	item = arena_alloc(&presort->arena,
					   offsetof(HeldKey, key) + VARSIZE_1B(data));
	item->tid = *tid;
	memcpy(item->key, data, VARSIZE_1B(data));
	presort->entries[presort->count++].item = item;
	return true;
}

static void
presort_sort(Presort *presort)
{
	Entry *entries = presort->entries;
	int prefix = INT_MAX;

	for (int64 i = 0; i < presort->count && prefix > 0; i++)
		prefix = common_prefix_length(
			KEY_DATA(entries[0].item), KEY_DATA(entries[i].item),
			Min(prefix, KEY_LENGTH(entries[i].item)));
	for (int64 i = 0; i < presort->count; i++)
		entries[i].word = ordering_word(KEY_DATA(entries[i].item), prefix,
										KEY_LENGTH(entries[i].item));
	radix_sort(entries, presort->count, 56);
}

static void
hold_row(Relation index, ItemPointer tid, Datum *values, bool *isnull,
		 bool alive, void *arg)
{
	Presort *presort = arg;

	if (!alive || !presort_add(presort, tid, values[0], isnull[0]))
		presort->callback(index, tid, values, isnull, alive,
						  presort->callback_state);
}

static double
scan_presorted(Relation table, Relation index, IndexInfo *info,
			   bool allow_sync, bool any_visible, bool progress,
			   BlockNumber start, BlockNumber count,
			   IndexBuildCallback callback, void *state, TableScanDesc scan)
{
	Presort *presort = &((PresortingHeap *) table->rd_tableam)->presort;
	double rows;

	presort->callback = callback;
	presort->callback_state = state;
	table->rd_tableam = GetHeapamTableAmRoutine();
	rows = table->rd_tableam->index_build_range_scan(
		table, index, info, allow_sync, any_visible, progress, start, count,
		hold_row, presort, scan);

	presort_sort(presort);
	for (int64 i = 0; i < presort->count; i++)
	{
		const HeldKey *item = presort->entries[i].item;
		ItemPointerData tid = item->tid;
		Datum key = PointerGetDatum(item->key);
		bool isnull = false;

		CHECK_FOR_INTERRUPTS();
		__builtin_prefetch(
			presort->entries[Min(i + 8, presort->count - 1)].item);
		callback(index, &tid, &key, &isnull, true, state);
	}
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

/*
 * The bytes that an item takes on average, going by the table's first rows; or
 * 0 unless all of those can be held and collate in byte order.
 */
static Size
sample_item_size(Relation table, AttrNumber column, Oid collation)
{
	TableScanDesc scan =
		table_beginscan_strat(table, SnapshotAny, 0, NULL, true, false);
	TupleTableSlot *row = table_slot_create(table, NULL);
	Presort sample;
	bool usable = true;
	Size size;

	presort_init(&sample, SAMPLE_ROWS, MaxAllocSize);
	while (usable && sample.count < SAMPLE_ROWS &&
		   table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		bool isnull;
		Datum key = slot_getattr(row, column, &isnull);

		usable = presort_add(&sample, &row->tts_tid, key, isnull);
	}
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);

	presort_sort(&sample);
	for (int64 i = 1; usable && i < sample.count; i++)
	{
		const HeldKey *a = sample.entries[i - 1].item;
		const HeldKey *b = sample.entries[i].item;

		usable = varstr_cmp(KEY_DATA(a), KEY_LENGTH(a), KEY_DATA(b),
							KEY_LENGTH(b), collation) <= 0;
	}
	size =
		usable && sample.count > 0 ? sample.arena.used / sample.count + 1 : 0;
	presort_free(&sample);
	return size;
}

/* The memory that presorting would take; 0 if it would not pay or fit. */
static Size
memory_needed(Relation table, Oid index_oid, int64 rows)
{
	Relation index = index_open(index_oid, AccessShareLock);
	Size item_size = 0;
	Size needed;

	if (rows >= MIN_ROWS && table->rd_tableam == GetHeapamTableAmRoutine() &&
		is_collated_text_index(table, index))
		item_size = sample_item_size(table, index->rd_index->indkey.values[0],
									 index->rd_indcollation[0]);
	index_close(index, NoLock);

	/* Later keys may be a little longer than the first. */
	needed = (item_size + item_size / 4 + sizeof(Entry)) * rows;
	return item_size > 0 &&
				   needed + (Size) MIN_SORT_MEMORY * 1024 <= memory_budget() ?
			   needed :
			   0;
}

void
build_presorted(Relation table, Oid index, int64 rows,
				void (*build)(void *arg), void *arg)
{
	Size memory = memory_needed(table, index, rows);
	PresortingHeap heap;
	int level;

	if (memory == 0)
	{
		build(arg);
		return;
	}

	heap.routines = *GetHeapamTableAmRoutine();
	heap.routines.index_build_range_scan = scan_presorted;
	presort_init(&heap.presort, rows, memory - sizeof(Entry) * rows);

	/* Parallel workers would scan the table without us. */
	level = settings_override("max_parallel_maintenance_workers", "0");
	(void) settings_override(
		"maintenance_work_mem",
		psprintf("%zu", (memory_budget() - memory) / 1024));

	PG_TRY();
	{
		table->rd_tableam = &heap.routines;
		build(arg);
	}
	PG_FINALLY();
	{
		table->rd_tableam = GetHeapamTableAmRoutine();
	}
	PG_END_TRY();

	settings_restore(level);
	presort_free(&heap.presort);
}
