/*
 * scan_plan.c
 *	  Plans that only scan tables, and running them by the page.
 *
 * Such a plan is a sequential scan of a plain heap table, or an Append of
 * them.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/tableam.h"
#include "jit/jit.h"
#include "parser/parsetree.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/plain_heap.h"
#include "base/settings.h"
#include "scan/scan_plan.h"

static bool
all_leaves_scan_heaps(const PlannedStmt *statement, const Plan *plan,
					  bool by_pages)
{
	ListCell *cell;

	if (IsA(plan, SeqScan))
	{
		Relation table = relation_open(
			rt_fetch(((const Scan *) plan)->scanrelid, statement->rtable)
				->relid,
			NoLock);
		bool is_heap = table_is_plain_heap(table);

		relation_close(table, NoLock);
		return is_heap && (!by_pages || page_scan_supports(plan));
	}
	if (!IsA(plan, Append))
		return false;
	foreach(cell, ((const Append *) plan)->appendplans)
		if (!all_leaves_scan_heaps(statement, lfirst(cell), by_pages))
			return false;
	return true;
}

/* Every fast path that reads a plan's heap pages has to pass this test. */
static bool
only_scans_heaps(const PlannedStmt *statement, bool by_pages)
{
	return starload_bulk && statement->subplans == NIL &&
		   all_leaves_scan_heaps(statement, statement->planTree, by_pages);
}

/* Are the plan's rows just those of its sequential scans, in their order? */
bool
plan_only_scans_heaps(const PlannedStmt *statement)
{
	return only_scans_heaps(statement, false);
}

/* The SeqScanStates of such a plan that pruning has left, in their order. */
List *
scan_nodes(PlanState *node)
{
	AppendState *append;
	List *scans = NIL;

	if (IsA(node, SeqScanState))
		return list_make1(node);
	append = castNode(AppendState, node);
	for (int i = 0; i < append->as_nplans; i++)
		scans = list_concat(scans, scan_nodes(append->appendplans[i]));
	return scans;
}

/*
 * Give a node a scan that is not synchronized, as that could start anywhere.
 * Under SERIALIZABLE this also takes the table's predicate lock.
 */
void
scan_node_begin(ScanState *node)
{
	node->ss_currentScanDesc = table_beginscan_strat(
		node->ss_currentRelation, node->ps.state->es_snapshot, 0, NULL, true,
		false);
}

/* Run a planned query, or do nothing and return false if it does not suit. */
bool
query_by_pages(Statement *query, Snapshot snapshot,
			   const BatchRequest *request)
{
	PlannedStmt *plan = linitial_node(PlannedStmt, query->plans);
	MemoryContext caller = CurrentMemoryContext;
	PageScan *scan;
	List *nodes;

	if (!only_scans_heaps(plan, true))
		return false;

	/* Code that was compiled for the scans' own slots could not read ours. */
	plan->jitFlags = PGJIT_NONE;
	statement_start(query, plan, snapshot, None_Receiver);
	MemoryContextSwitchTo(query->running->estate->es_query_cxt);
	scan = page_scan_create(request->selection);
	nodes = scan_nodes(query->running->planstate);
	MemoryContextSwitchTo(caller);

	foreach_ptr(ScanState, node, nodes)
	{
		RowBatch *batch;

		scan_node_begin(node);
		while ((batch = page_scan_next(scan, node)) != NULL)
			request->callback(batch, request->arg);
		table_endscan(node->ss_currentScanDesc);
		node->ss_currentScanDesc = NULL;
	}
	(void) statement_end(query);
	return true;
}

/* Run a query whose columns are those of layout, by the page if it suits. */
void
query_batches(Statement *query, Snapshot snapshot, const RowLayout *layout,
			  BatchCallback callback, void *arg)
{
	BatchRequest request = {select_first_columns(layout->ncolumns), callback,
							arg};
	Batcher *batcher;

	if (query->plans == NIL)
		statement_plan(query);
	if (query_by_pages(query, snapshot, &request))
		return;

	batcher = batcher_create(layout, callback, arg);
	(void) statement_run(query, snapshot, batcher_add_slot, batcher);
	batcher_flush(batcher);
	MemoryContextDelete(batcher->arena.context);
}
