/*
 * page_scan.h
 *	  Running a sequential scan some pages at a time, into batches.
 */
#ifndef STARLOAD_PAGE_SCAN_H
#define STARLOAD_PAGE_SCAN_H

#include "nodes/execnodes.h"

#include "base/statement.h"
#include "rows/batch.h"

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

typedef struct BatchRequest
{
	Selection selection;
	const Screen *screen; /* may be NULL */
	BatchCallback callback;
	void *arg;
} BatchRequest;

typedef struct PageScan PageScan;

extern Selection select_first_columns(int count);

/* For a whole query */
extern bool page_scan_statement(Statement *statement, Snapshot snapshot,
								const BatchRequest *request);

/* For a caller that starts the executor and the table scans itself */
extern bool plan_only_scans_heaps(const PlannedStmt *statement);
extern List *scan_nodes(PlanState *node);
extern bool page_scan_supports(const Plan *scan);
extern PageScan *page_scan_create(const BatchRequest *request);
extern void page_scan_run(PageScan *scan, ScanState *node);

#endif /* STARLOAD_PAGE_SCAN_H */
