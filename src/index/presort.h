/*
 * presort.h
 *	  Building a B-tree sooner, by handing it the rows in order.
 */
#ifndef STARLOAD_INDEX_PRESORT_H
#define STARLOAD_INDEX_PRESORT_H

#include "utils/relcache.h"

/*
 * Call build, which builds index on table, a plain heap of about this many
 * rows that is locked against writers.  The index comes out the same as
 * without this.  Workers may call it.
 */
extern void build_presorted(Relation table, Oid index, int64 rows,
							void (*build)(void *arg), void *arg);

#endif /* STARLOAD_INDEX_PRESORT_H */
