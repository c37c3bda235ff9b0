/*
 * filter_scan.h
 *	  Finding the rows that a filter keeps, by scanning a local table.
 */
#ifndef STARLOAD_FILTER_SCAN_H
#define STARLOAD_FILTER_SCAN_H

#include "copy/row_cache.h"
#include "copy/row_set.h"
#include "rows/source.h"

extern bool filter_scan(RowSource *source, Snapshot snapshot, RowCache *cache,
						PositionVisitor visit, void *arg);

#endif /* STARLOAD_FILTER_SCAN_H */
