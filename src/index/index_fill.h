/*
 * index_fill.h
 *	  Building an index into its empty file, with no change to the catalogs.
 */
#ifndef STARLOAD_INDEX_INDEX_FILL_H
#define STARLOAD_INDEX_INDEX_FILL_H

#include "utils/relcache.h"

/* The cost of a row in a build, relative to other indexes. */
extern int index_row_cost(Relation index);

/*
 * Build an index of a plain heap, as its owner, and check its uniqueness.
 * Returns the number of rows read.
 */
extern int64 index_fill(Oid table, Oid index);

#endif /* STARLOAD_INDEX_INDEX_FILL_H */
