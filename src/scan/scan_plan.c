/*
 * scan_plan.c
 *	  Plans that only scan tables, and running them by the page.
 *
 * Such a plan is a sequential scan of a heap, or an Append of them.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/tableam.h"
#include "jit/jit.h"
#include "parser/parsetree.h"
#include "utils/rel.h"

#include "scan/scan_plan.h"

struct PagedPlan
{
	PageScan *scan;
	List *nodes;
	int current;
};

static bool
is_heap_scan(const PlannedStmt *statement, const Plan *plan)
{
	Relation table;
	bool is_heap;

	if (!IsA(plan, SeqScan))
		return false;
	table = relation_open(
		rt_fetch(((const Scan *) plan)->scanrelid, statement->rtable)->relid,
		NoLock);
	is_heap = table->rd_tableam == GetHeapamTableAmRoutine();
	relation_close(table, NoLock);
	return is_heap;
}

static bool
all_leaves_scan_heaps(const PlannedStmt *statement, const Plan *plan,
					  bool by_pages)
{
	ListCell *cell;

	if (!IsA(plan, Append))
		return is_heap_scan(statement, plan) &&
			   (!by_pages || page_scan_supports(plan));
	foreach(cell, ((const Append *) plan)->appendplans)
		if (!all_leaves_scan_heaps(statement, lfirst(cell), by_pages))
			return false;
	return true;
}

/* Are the plan's rows just those of its sequential scans, one after another?
 */
bool
plan_only_scans_heaps(const PlannedStmt *statement)
{
	return statement->subplans == NIL &&
		   all_leaves_scan_heaps(statement, statement->planTree, false);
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

/* Can this part of a statement be run by the page? */
bool
plan_suits_pages(const PlannedStmt *statement, const Plan *plan)
{
	return statement->subplans == NIL &&
		   all_leaves_scan_heaps(statement, plan, true);
}

/* Take over such a part from the executor, which has not run it. */
PagedPlan *
paged_plan_start(PlanState *node, Selection selection, const Screen *screen)
{
	MemoryContext previous = MemoryContextSwitchTo(node->state->es_query_cxt);
	PagedPlan *plan = palloc(sizeof(PagedPlan));

	/* Code that was compiled for the scans' own slots could not read ours. */
	Assert(node->state->es_jit_flags == PGJIT_NONE);
	*plan =
		(PagedPlan){page_scan_create(selection, screen), scan_nodes(node), 0};
	MemoryContextSwitchTo(previous);
	return plan;
}

/* The next rows in the tables' order, or NULL.  Call it until then. */
RowBatch *
paged_plan_next(PagedPlan *plan)
{
	for (; plan->current < list_length(plan->nodes); plan->current++)
	{
		ScanState *node = list_nth(plan->nodes, plan->current);
		RowBatch *batch;

		if (node->ss_currentScanDesc == NULL)
			scan_node_begin(node);
		batch = page_scan_next(plan->scan, node);
		if (batch != NULL)
			return batch;
		table_endscan(node->ss_currentScanDesc);
		node->ss_currentScanDesc = NULL;
	}
	return NULL;
}

/* Run a planned query, or do nothing and return false if it does not suit. */
bool
query_by_pages(Statement *query, Snapshot snapshot,
			   const BatchRequest *request)
{
	PlannedStmt *plan = linitial_node(PlannedStmt, query->plans);
	PagedPlan *pages;
	RowBatch *batch;

	if (!plan_suits_pages(plan, plan->planTree))
		return false;

	plan->jitFlags = PGJIT_NONE;
	statement_start(query, plan, snapshot, None_Receiver);
	pages = paged_plan_start(query->running->planstate, request->selection,
							 request->screen);
	while ((batch = paged_plan_next(pages)) != NULL)
		request->callback(batch, request->arg);
	(void) statement_end(query);
	return true;
}
