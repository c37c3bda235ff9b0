/*
 * scan_plan.h
 *	  Plans that only scan tables, and running them by the page.
 */
#ifndef STARLOAD_SCAN_SCAN_PLAN_H
#define STARLOAD_SCAN_SCAN_PLAN_H

#include "base/statement.h"
#include "scan/page_scan.h"

typedef struct BatchRequest
{
	Selection selection;
	BatchCallback callback;
	void *arg;
} BatchRequest;

extern bool plan_only_scans_heaps(const PlannedStmt *statement);
extern List *scan_nodes(PlanState *node);
extern void scan_node_begin(ScanState *node);

extern bool query_by_pages(Statement *query, Snapshot snapshot,
						   const BatchRequest *request);
extern void query_batches(Statement *query, Snapshot snapshot,
						  const RowLayout *layout, BatchCallback callback,
						  void *arg);

#endif /* STARLOAD_SCAN_SCAN_PLAN_H */
