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

/* Sees a few columns of each row, and sets keep for those worth reading. */
typedef struct Screen
{
	Selection selection;
	void (*choose)(RowBatch *batch, bool *keep, void *arg);
	void *arg;
} Screen;

typedef struct PageScan PageScan;

extern Selection select_first_columns(int count);
extern bool page_scan_supports(const Plan *scan);
extern PageScan *page_scan_create(Selection selection, const Screen *screen);
extern RowBatch *page_scan_next(PageScan *scan, ScanState *node);
extern HeapTupleData tuple_in_buffer(Buffer buffer, Oid table,
									 ItemPointer tid);
extern HeapTupleData page_scan_tuple(const PageScan *scan, ItemPointer tid);

#endif /* STARLOAD_SCAN_PAGE_SCAN_H */
