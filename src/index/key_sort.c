/*
 * key_sort.c
 *	  Sorting short text keys by their bytes, each with the TID of its row.
 *
 * This is a radix sort on the first eight bytes in which the keys differ, and
 * several times quicker than a tuplesort.  Keys that outgrow the memory are
 * sorted in runs, which are spooled and merged.
 */
#include "postgres.h"

#include "catalog/index.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "batch/spool.h"
#include "index/byte_order.h"
#include "index/key_sort.h"

#define MIN_RADIX_ENTRIES 48

typedef struct HeldKey
{
	ItemPointerData tid;
	char key[FLEXIBLE_ARRAY_MEMBER]; /* a varlena with a one-byte header */
} HeldKey;

typedef struct SortEntry
{
	uint64 word; /* the first bytes in which keys differ */
	const HeldKey *item;
} SortEntry;

struct KeySort
{
	MemoryContext context;
	Arena arena;
	Size memory; /* for the arena */
	SortEntry *entries;
	int64 count;
	int64 capacity;
	List *runs; /* Spool; each row's position holds its TID */
	KeyCallback receive;
	void *arg;
};

static RowColumn run_column = {TEXTOID, -1, InvalidOid, -1, false};
static const RowLayout run_layout = {1, &run_column};

static inline int
key_length(const char *key)
{
	return (int) (VARSIZE_1B(key) - VARHDRSZ_SHORT);
}

static inline int
compare_keys(const char *a, const char *b)
{
	int order = memcmp(VARDATA_1B(a), VARDATA_1B(b),
					   Min(key_length(a), key_length(b)));

	return order != 0 ? order : key_length(a) - key_length(b);
}

static inline int
compare_entries(const SortEntry *a, const SortEntry *b)
{
	int order;

	if (a->word != b->word)
		return a->word < b->word ? -1 : 1;
	order = compare_keys(a->item->key, b->item->key);
	if (order != 0)
		return order;
	return ItemPointerCompare(unconstify(ItemPointerData *, &a->item->tid),
							  unconstify(ItemPointerData *, &b->item->tid));
}

static int
compare_spooled(const PackedRow *a, const PackedRow *b)
{
	Size at = first_value_offset(&run_layout);
	int order = compare_keys((const char *) a + at, (const char *) b + at);

	if (order != 0)
		return order;
	return (a->position > b->position) - (a->position < b->position);
}

#define ST_SORT sort_entries
#define ST_ELEMENT_TYPE SortEntry
#define ST_COMPARE(a, b) compare_entries(a, b)
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Sort by the byte of each word at shift, in place, and then by the next. */
static void
radix_sort(SortEntry *entries, int64 count, int shift)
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
		/* Each swap puts one entry in its bucket; repeat until this is full.
		 */
		while (next[byte] < ends[byte])
			for (int64 i = next[byte]; i < ends[byte]; i++)
			{
				SortEntry entry = entries[i];
				int64 to = next[(uint8) (entry.word >> shift)]++;

				entries[i] = entries[to];
				entries[to] = entry;
			}
		if (ends[byte] - start > 1)
			radix_sort(entries + start, ends[byte] - start, shift - 8);
	}
}

/* The memory that a key takes in a sort; 0 if it is not short enough. */
Size
key_sort_bytes(Datum key)
{
	const char *data = DatumGetPointer(key);

	if (!VARATT_IS_1B(data) || VARATT_IS_EXTERNAL(data))
		return 0;
	return sizeof(SortEntry) +
		   MAXALIGN(offsetof(HeldKey, key) + VARSIZE_1B(data));
}

/* bytes_per_key is a guess at the average of key_sort_bytes(). */
KeySort *
key_sort_begin(Size memory, Size bytes_per_key)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "starload key sort", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	KeySort *sort = palloc0(sizeof(KeySort));

	sort->context = context;
	sort->capacity = (int64) (memory / bytes_per_key) + 1;
	sort->memory = memory - sizeof(SortEntry) * (sort->capacity - 1);
	sort->entries =
		MemoryContextAllocHuge(context, sizeof(SortEntry) * sort->capacity);
	arena_init(&sort->arena);
	MemoryContextSwitchTo(previous);
	return sort;
}

/* Pass on the keys that are in memory, in order, and free them. */
static void
drain(KeySort *sort, KeyCallback receive, void *arg)
{
	SortEntry *entries = sort->entries;
	int prefix = INT_MAX;

	for (int64 i = 0; i < sort->count && prefix > 0; i++)
		prefix = common_prefix_length(
			VARDATA_1B(entries[0].item->key), VARDATA_1B(entries[i].item->key),
			Min(prefix, key_length(entries[i].item->key)));
	for (int64 i = 0; i < sort->count; i++)
		entries[i].word =
			ordering_word(VARDATA_1B(entries[i].item->key), prefix,
						  key_length(entries[i].item->key));
	radix_sort(entries, sort->count, 56);

	for (int64 i = 0; i < sort->count; i++)
	{
		ItemPointerData tid = entries[i].item->tid;

		CHECK_FOR_INTERRUPTS();
		__builtin_prefetch(entries[Min(i + 8, sort->count - 1)].item);
		receive(PointerGetDatum(entries[i].item->key), &tid, arg);
	}
	sort->count = 0;
	arena_reset(&sort->arena);
}

static void
spool_key(Datum key, ItemPointer tid, void *run)
{
	bool isnull = false;

	spool_put(run, &key, &isnull, itemptr_encode(tid));
}

static void
write_run(KeySort *sort)
{
	MemoryContext previous = MemoryContextSwitchTo(sort->context);

	sort->runs = lappend(sort->runs, spool_create(&run_layout, 0));
	drain(sort, spool_key, llast(sort->runs));
	spool_seal(llast(sort->runs));
	MemoryContextSwitchTo(previous);
}

/* Add a key that key_sort_bytes() accepts. */
void
key_sort_add(KeySort *sort, Datum key, ItemPointer tid)
{
	const char *data = DatumGetPointer(key);
	HeldKey *item;

	if (sort->count == sort->capacity || sort->arena.used > sort->memory)
		write_run(sort);
	item =
		arena_alloc(&sort->arena, offsetof(HeldKey, key) + VARSIZE_1B(data));
	item->tid = *tid;
	copy_bytes(item->key, data, VARSIZE_1B(data));
	sort->entries[sort->count++].item = item;
}

static void
pass_merged(RowBatch *batch, void *arg)
{
	const KeySort *sort = arg;

	for (int row = 0; row < batch->nrows; row++)
	{
		ItemPointerData tid;

		itemptr_decode(&tid, batch->positions[row]);
		sort->receive(batch_values(batch, row)[0], &tid, sort->arg);
	}
}

/* Pass on all keys in order, equal ones by TID, and free the sort. */
void
key_sort_end(KeySort *sort, KeyCallback receive, void *arg)
{
	if (sort->runs == NIL)
		drain(sort, receive, arg);
	else
	{
		write_run(sort);
		pfree(sort->entries);
		sort->receive = receive;
		sort->arg = arg;
		spools_merge_by(sort->runs, compare_spooled, pass_merged, sort);
		spools_free(sort->runs);
	}
	MemoryContextDelete(sort->context);
}
