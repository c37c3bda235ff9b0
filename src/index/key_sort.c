/*
 * key_sort.c
 *	  Sorting short text keys, each with the TID of its row.
 *
 * Keys sort by the bytes of their collation keys, and then by their own.  In
 * one sort, either all collation keys are empty or none is.
 *
 * This is a radix sort on eight bytes at a time, and several times quicker
 * than a tuplesort.  Keys that outgrow the memory are sorted in runs, which
 * are spooled and merged.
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

	/* A varlena with a one-byte header, then its collation key */
	char key[FLEXIBLE_ARRAY_MEMBER];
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

static RowColumn run_columns[] = {{TEXTOID, -1, InvalidOid, -1, false},
								  {CSTRINGOID, -1, InvalidOid, -2, false}};
static const RowLayout run_layout = {lengthof(run_columns), run_columns};

static inline int
key_length(const char *key)
{
	return (int) (VARSIZE_1B(key) - VARHDRSZ_SHORT);
}

static inline const char *
collation_key_of(const char *held_key)
{
	return held_key + VARSIZE_1B(held_key);
}

static inline int
compare_keys(const char *a, const char *a_collated, const char *b,
			 const char *b_collated)
{
	int order = *a_collated == '\0' ? 0 : strcmp(a_collated, b_collated);

	if (order == 0)
		order = memcmp(VARDATA_1B(a), VARDATA_1B(b),
					   Min(key_length(a), key_length(b)));
	return order != 0 ? order : key_length(a) - key_length(b);
}

static inline int
compare_entries(const SortEntry *a, const SortEntry *b)
{
	int order;

	if (a->word != b->word)
		return a->word < b->word ? -1 : 1;
	order = compare_keys(a->item->key, collation_key_of(a->item->key),
						 b->item->key, collation_key_of(b->item->key));
	if (order != 0)
		return order;
	return ItemPointerCompare(unconstify(ItemPointerData *, &a->item->tid),
							  unconstify(ItemPointerData *, &b->item->tid));
}

static int
compare_spooled(const PackedRow *a, const PackedRow *b)
{
	Size at = first_value_offset(&run_layout);
	const char *left = (const char *) a + at;
	const char *right = (const char *) b + at;

	/* A packed row aligns its strings. */
	int order =
		compare_keys(left, (const char *) MAXALIGN(collation_key_of(left)),
					 right, (const char *) MAXALIGN(collation_key_of(right)));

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

/* The bytes that decide a key's place first.  Returns their number. */
static inline int
leading_bytes(const HeldKey *item, const char **bytes)
{
	*bytes = collation_key_of(item->key);
	if (**bytes != '\0')
		return (int) strlen(*bytes);
	*bytes = VARDATA_1B(item->key);
	return key_length(item->key);
}

/*
 * Set the words of some entries from the first bytes in which they differ.
 * Returns false if the words are all the same.
 */
static bool
fill_words(SortEntry *entries, int64 count)
{
	const char *first;
	const char *bytes;
	int prefix = leading_bytes(entries[0].item, &first);
	bool differ = false;

	for (int64 i = 1; i < count && prefix > 0; i++)
	{
		int length = leading_bytes(entries[i].item, &bytes);

		__builtin_prefetch(entries[Min(i + 8, count - 1)].item);
		prefix = common_prefix_length(first, bytes, Min(prefix, length));
	}
	for (int64 i = 0; i < count; i++)
	{
		int length = leading_bytes(entries[i].item, &bytes);

		entries[i].word = ordering_word(bytes, prefix, length);
		differ |= entries[i].word != entries[0].word;
	}
	return differ;
}

/*
 * Sort by the byte of each word at shift, in place, and then by the next. With
 * a negative shift, the words are spent or not set yet.
 */
static void
radix_sort(SortEntry *entries, int64 count, int shift)
{
	int64 next[256] = {0};
	int64 ends[256] = {0};
	int64 start = 0;

	if (shift < 0 && count > 1 && fill_words(entries, count))
		shift = 56;
	if (count < MIN_RADIX_ENTRIES || shift < 0 || stack_is_too_deep())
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
		/* Each swap puts one entry in its bucket, until this one is full. */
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

/* The memory that a key takes in a sort. */
Size
key_sort_bytes(Datum key, const char *collation_key)
{
	return sizeof(SortEntry) +
		   MAXALIGN(offsetof(HeldKey, key) + VARSIZE_1B(DatumGetPointer(key)) +
					strlen(collation_key) + 1);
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

	radix_sort(entries, sort->count, -1);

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
	Datum values[] = {key,
					  CStringGetDatum(collation_key_of(DatumGetPointer(key)))};
	bool nulls[lengthof(values)] = {false};

	spool_put(run, values, nulls, itemptr_encode(tid));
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

/* Add a key that key_sort_accepts(). */
void
key_sort_add(KeySort *sort, Datum key, const char *collation_key,
			 ItemPointer tid)
{
	const char *data = DatumGetPointer(key);
	Size size = VARSIZE_1B(data);
	Size collated_size = *collation_key ? strlen(collation_key) + 1 : 1;
	HeldKey *item;

	if (sort->count == sort->capacity || sort->arena.used > sort->memory)
		write_run(sort);
	item = arena_alloc(&sort->arena,
					   offsetof(HeldKey, key) + size + collated_size);
	item->tid = *tid;
	copy_bytes(item->key, data, size);
	copy_bytes(item->key + size, collation_key, collated_size);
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
