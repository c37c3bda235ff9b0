/*
 * page_scan.h
 *	  Running a sequential scan some pages at a time, into batches.
 */
#ifndef STARLOAD_SCAN_PAGE_SCAN_H
#define STARLOAD_SCAN_PAGE_SCAN_H

#include "nodes/execnodes.h"

#include "batch/batch.h"

/* Some columns of a query's result, numbered from 1; 0 stands for a null. */
typedef struct Selection
{
	int count;
	const AttrNumber *columns;
} Selection;

typedef struct PageScan PageScan;

extern Selection select_first_columns(int count);
extern bool page_scan_supports(const Plan *scan);
extern PageScan *page_scan_create(Selection selection);
extern RowBatch *page_scan_next(PageScan *scan, ScanState *node);

#endif /* STARLOAD_SCAN_PAGE_SCAN_H */
