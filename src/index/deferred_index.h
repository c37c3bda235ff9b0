/*
 * deferred_index.h
 *	  Building the indexes of a table that was empty, after its rows.
 */
#ifndef STARLOAD_INDEX_DEFERRED_INDEX_H
#define STARLOAD_INDEX_DEFERRED_INDEX_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

#include "base/progress.h"

typedef struct DeferredIndex
{
	Oid oid;
	Oid table;	/* a plain heap, locked in ACCESS EXCLUSIVE mode */
	int64 rows; /* that it has been given */
} DeferredIndex;

extern bool index_can_be_deferred(Relation index);

/* Takes a List of DeferredIndex, and checks their constraints. */
extern void build_deferred_indexes(List *indexes, Progress *progress);

#endif /* STARLOAD_INDEX_DEFERRED_INDEX_H */
