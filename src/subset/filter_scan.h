/*
 * filter_scan.h
 *	  Finding the rows that a filter keeps, by scanning a local table.
 */
#ifndef STARLOAD_SUBSET_FILTER_SCAN_H
#define STARLOAD_SUBSET_FILTER_SCAN_H

#include "source/source.h"
#include "subset/row_cache.h"
#include "subset/row_set.h"

extern bool filter_scan(RowSource *source, Snapshot snapshot, RowCache *cache,
						PositionVisitor visit, void *arg);

#endif /* STARLOAD_SUBSET_FILTER_SCAN_H */
