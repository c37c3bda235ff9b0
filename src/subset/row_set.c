/*
 * row_set.c
 *	  A set of rows, each known by its table and its TID.
 *
 * A source may be read-only, so a subset is remembered here rather than in a
 * temporary table.  A row that a snapshot sees keeps its TID for as long
 * as its table is locked.
 *
 * The set is a bitmap, in chunks of 64 pages that exist only where a row does.
 * It takes at most about one bit for each row of the table.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/pg_list.h"
#include "port/pg_bitutils.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "subset/row_set.h"

#define CHUNK_PAGES 64

typedef struct ChunkKey
{
	Oid table;
	uint32 number;
} ChunkKey;

typedef struct Chunk
{
	ChunkKey key;
	int noffsets;
	uint64 *pages; /* for each offset, the pages that have a row there */
} Chunk;

struct RowSet
{
	MemoryContext context;
	HTAB *index;
	List *chunks;
	bool sorted; /* are those in the order of their keys? */
	Chunk *recent;
	int64 count;
};

RowSet *
row_set_create(MemoryContext parent)
{
	MemoryContext context = AllocSetContextCreate(
		parent, "pg_starload row set", ALLOCSET_START_SMALL_SIZES);
	RowSet *set = MemoryContextAllocZero(context, sizeof(RowSet));
	HASHCTL control = {.keysize = sizeof(ChunkKey),
					   .entrysize = sizeof(Chunk),
					   .hcxt = context};

	set->context = context;
	set->index = hash_create("pg_starload row set", 16, &control,
							 HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	return set;
}

/* The chunk for a TID, with room for its offset. */
static Chunk *
find_chunk(RowSet *set, Oid table, ItemPointer tid)
{
	ChunkKey key = {table, ItemPointerGetBlockNumber(tid) / CHUNK_PAGES};
	int needed = ItemPointerGetOffsetNumber(tid) + 1;
	Chunk *chunk = set->recent;
	MemoryContext previous = MemoryContextSwitchTo(set->context);
	bool found = true;

	if (chunk == NULL || memcmp(&chunk->key, &key, sizeof(key)) != 0)
		chunk = hash_search(set->index, &key, HASH_ENTER, &found);
	if (!found)
	{
		chunk->noffsets = 0;
		chunk->pages = palloc(0);
		set->chunks = lappend(set->chunks, chunk);
		set->sorted = false;
	}
	if (chunk->noffsets < needed)
	{
		chunk->pages = repalloc(chunk->pages, needed * sizeof(uint64));
		while (chunk->noffsets < needed)
			chunk->pages[chunk->noffsets++] = 0;
	}
	MemoryContextSwitchTo(previous);
	set->recent = chunk;
	return chunk;
}

static uint64
page_bit(ItemPointer tid)
{
	return UINT64CONST(1) << (ItemPointerGetBlockNumber(tid) % CHUNK_PAGES);
}

/* Returns whether the row is new to the set. */
bool
row_set_add(RowSet *set, Oid table, ItemPointer tid)
{
	Chunk *chunk = find_chunk(set, table, tid);
	uint64 *pages = &chunk->pages[ItemPointerGetOffsetNumber(tid)];
	uint64 page = page_bit(tid);

	if (*pages & page)
		return false;
	*pages |= page;
	set->count++;
	return true;
}

bool
row_set_contains(const RowSet *set, Oid table, ItemPointer tid)
{
	ChunkKey key = {table, ItemPointerGetBlockNumber(tid) / CHUNK_PAGES};
	const Chunk *chunk = hash_search(set->index, &key, HASH_FIND, NULL);
	int offset = ItemPointerGetOffsetNumber(tid);

	return chunk != NULL && offset < chunk->noffsets &&
		   (chunk->pages[offset] & page_bit(tid)) != 0;
}

/* Returns whether the row was in the set. */
bool
row_set_remove(RowSet *set, Oid table, ItemPointer tid)
{
	if (!row_set_contains(set, table, tid))
		return false;
	find_chunk(set, table, tid)->pages[ItemPointerGetOffsetNumber(tid)] &=
		~page_bit(tid);
	set->count--;
	return true;
}

RowSet *
row_set_copy(const RowSet *set, MemoryContext parent)
{
	RowSet *copy = row_set_create(parent);

	foreach_ptr(const Chunk, chunk, set->chunks)
	{
		ItemPointerData last;

		ItemPointerSet(&last, chunk->key.number * CHUNK_PAGES,
					   chunk->noffsets - 1);
		memcpy(find_chunk(copy, chunk->key.table, &last)->pages, chunk->pages,
			   chunk->noffsets * sizeof(uint64));
	}
	copy->count = set->count;
	return copy;
}

int64
row_set_count(const RowSet *set)
{
	return set->count;
}

void
row_set_free(RowSet *set)
{
	MemoryContextDelete(set->context);
}

static int
compare_chunks(const ListCell *a, const ListCell *b)
{
	const ChunkKey *left = lfirst(a);
	const ChunkKey *right = lfirst(b);

	if (left->table != right->table)
		return left->table < right->table ? -1 : 1;
	return left->number < right->number ? -1 : 1;
}

/* The index in the sorted list where a table's chunks would start. */
static int
first_chunk(const RowSet *set, Oid table)
{
	int low = 0;
	int high = list_length(set->chunks);

	while (low < high)
	{
		int middle = low + (high - low) / 2;

		if (((const ChunkKey *) list_nth(set->chunks, middle))->table < table)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void
visit_chunk(const Chunk *chunk, TidVisitor visit, void *arg)
{
	uint64 pages = 0;

	for (int offset = 0; offset < chunk->noffsets; offset++)
		pages |= chunk->pages[offset];
	for (; pages != 0; pages &= pages - 1)
	{
		int page = pg_rightmost_one_pos64(pages);
		ItemPointerData tid;

		CHECK_FOR_INTERRUPTS();
		for (int offset = 0; offset < chunk->noffsets; offset++)
		{
			if (!(chunk->pages[offset] >> page & 1))
				continue;
			ItemPointerSet(&tid, chunk->key.number * CHUNK_PAGES + page,
						   offset);
			visit(chunk->key.table, &tid, arg);
		}
	}
}

/* Pass on the set's rows in one table, in their order.  visit must add none.
 */
void
row_set_visit(RowSet *set, Oid table, TidVisitor visit, void *arg)
{
	ListCell *cell;

	if (!set->sorted)
		list_sort(set->chunks, compare_chunks);
	set->sorted = true;
	for_each_from(cell, set->chunks, first_chunk(set, table))
	{
		if (((const ChunkKey *) lfirst(cell))->table != table)
			break;
		visit_chunk(lfirst(cell), visit, arg);
	}
}

/* Likewise for the rows of all tables, in any order. */
void
row_set_visit_all(const RowSet *set, TidVisitor visit, void *arg)
{
	foreach_ptr(const Chunk, chunk, set->chunks)
		visit_chunk(chunk, visit, arg);
}
