/*
 * row_cache.h
 *	  Copies of the scattered rows of a local subset.
 */
#ifndef STARLOAD_SUBSET_ROW_CACHE_H
#define STARLOAD_SUBSET_ROW_CACHE_H

#include "access/htup.h"
#include "utils/snapshot.h"

typedef struct RowCache RowCache;

/* Follows the rows that a search finds.  Start from {0}. */
typedef struct Sparseness
{
	BlockNumber page;
	int rows;
	int rows_before; /* in the last page that had any */
} Sparseness;

extern bool is_sparse(Sparseness *found, ItemPointer position);

extern RowCache *row_cache_create(Snapshot snapshot);
extern int64 row_cache_room(const RowCache *cache);
extern void row_cache_add(RowCache *cache, HeapTuple tuple);
extern void row_cache_offer(RowCache *cache, Oid table, ItemPointer position);
extern void row_cache_close(RowCache *cache);
extern HeapTuple row_cache_find(RowCache *cache, Oid table,
								ItemPointer position);

#endif /* STARLOAD_SUBSET_ROW_CACHE_H */
