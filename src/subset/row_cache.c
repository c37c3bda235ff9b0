/*
 * row_cache.c
 *	  Copies of the scattered rows of a local subset.
 *
 * A row is found, read for its keys, and read again to be written.  Where few
 * rows share a page, each of those costs a page, perhaps from disk.  So while
 * there is room, a row is copied when it is found and its page is at hand.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "storage/bufmgr.h"
#include "utils/hsearch.h"

#include "base/settings.h"
#include "batch/arena.h"
#include "subset/row_cache.h"

/* The joins and index builds want all of the budget, so this is on top. */
#define MAX_BYTES ((Size) 24 * 1024 * 1024)

/* A page with more of the rows is worth reading again. */
#define MAX_ROWS_OF_PAGE 4

#define CHUNK_PAGES 16

typedef struct CachedRow
{
	HeapTupleData tuple;
	struct CachedRow *next; /* of the same page */
} CachedRow;

typedef struct ChunkKey
{
	Oid table;
	uint32 number;
} ChunkKey;

/* Rows come nearly in order, so most are in the same chunk as the last. */
typedef struct Chunk
{
	ChunkKey key;
	CachedRow *pages[CHUNK_PAGES];
} Chunk;

struct RowCache
{
	Snapshot snapshot;
	Arena arena;
	Size memory;
	HTAB *chunks;
	Chunk *recent;

	/* Where the last row was offered */
	Relation table;
	Sparseness sparseness;
};

/* Note the next row that was found, and say whether it is worth caching. */
bool
is_sparse(Sparseness *found, ItemPointer position)
{
	if (found->page != ItemPointerGetBlockNumber(position))
		*found =
			(Sparseness){ItemPointerGetBlockNumber(position), 0, found->rows};
	return ++found->rows <= MAX_ROWS_OF_PAGE &&
		   found->rows_before <= MAX_ROWS_OF_PAGE;
}

RowCache *
row_cache_create(Snapshot snapshot)
{
	RowCache *cache = palloc0(sizeof(RowCache));
	HASHCTL control = {.keysize = sizeof(ChunkKey),
					   .entrysize = sizeof(Chunk),
					   .hcxt = CurrentMemoryContext};

	cache->snapshot = snapshot;
	cache->memory = Min(memory_budget() / 4, MAX_BYTES);
	arena_init(&cache->arena);
	cache->chunks = hash_create("pg_starload row cache", 256, &control,
								HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	return cache;
}

/* The bytes that are left. */
int64
row_cache_room(const RowCache *cache)
{
	return (int64) cache->memory -
		   (int64) (cache->arena.used +
					hash_get_num_entries(cache->chunks) * sizeof(Chunk));
}

/* The list of a page's rows; NULL if there is none and action makes none. */
static CachedRow **
rows_of_page(RowCache *cache, Oid table, BlockNumber page, HASHACTION action)
{
	ChunkKey key = {table, page / CHUNK_PAGES};
	bool found = true;

	if (cache->recent == NULL ||
		memcmp(&cache->recent->key, &key, sizeof(key)) != 0)
		cache->recent = hash_search(cache->chunks, &key, action, &found);
	if (cache->recent == NULL)
		return NULL;
	if (!found)
		*cache->recent = (Chunk){key};
	return &cache->recent->pages[page % CHUNK_PAGES];
}

void
row_cache_add(RowCache *cache, HeapTuple tuple)
{
	CachedRow **rows;
	CachedRow *row;

	if (row_cache_room(cache) <= 0)
		return;
	rows = rows_of_page(cache, tuple->t_tableOid,
						ItemPointerGetBlockNumber(&tuple->t_self), HASH_ENTER);
	row = arena_alloc(&cache->arena, sizeof(CachedRow) + tuple->t_len);
	*row = (CachedRow){*tuple, *rows};
	row->tuple.t_data = memcpy(row + 1, tuple->t_data, tuple->t_len);
	*rows = row;
}

/* Say that a row of a locked table was just found, and will be read. */
void
row_cache_offer(RowCache *cache, Oid table, ItemPointer position)
{
	HeapTupleData stored = {.t_self = *position};
	Buffer buffer;

	if (row_cache_room(cache) <= 0 || !is_sparse(&cache->sparseness, position))
		return;
	if (cache->table == NULL || RelationGetRelid(cache->table) != table)
	{
		row_cache_close(cache);
		cache->table = table_open(table, NoLock);
	}
	if (cache->table->rd_tableam == GetHeapamTableAmRoutine() &&
		heap_fetch(cache->table, cache->snapshot, &stored, &buffer, false))
	{
		row_cache_add(cache, &stored);
		ReleaseBuffer(buffer);
	}
}

/* Call this after the last offer.  The rows stay. */
void
row_cache_close(RowCache *cache)
{
	if (cache->table != NULL)
		table_close(cache->table, NoLock);
	cache->table = NULL;
}

/* NULL if the row has to be fetched. */
HeapTuple
row_cache_find(RowCache *cache, Oid table, ItemPointer position)
{
	CachedRow **rows = rows_of_page(
		cache, table, ItemPointerGetBlockNumber(position), HASH_FIND);

	for (CachedRow *row = rows ? *rows : NULL; row != NULL; row = row->next)
		if (ItemPointerEquals(&row->tuple.t_self, position))
			return &row->tuple;
	return NULL;
}
