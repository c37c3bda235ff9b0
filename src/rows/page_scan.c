/*
 * page_scan.c
 *	  Running a sequential scan some pages at a time, into batches.
 *
 * Most sources and targets are read by a plan that only scans tables and picks
 * columns.  The executor would hand over one row at a time, which then had to
 * be copied into a batch.  Here the pages stay pinned instead, and a batch
 * points into them.
 *
 * The plan is started as always, and the heap decides which tuples are
 * visible, so rights, row security, pruning and isolation need no thought.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/relation.h"
#include "access/sysattr.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "jit/jit.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "rows/deform.h"
#include "rows/page_scan.h"

/* A backend keeps track of more than eight pins less quickly. */
#define MAX_PAGES 7

/* Reads some columns of the tuples at hand. */
typedef struct Picker
{
	Deformer *deformer;
	RowBatch *batch;
} Picker;

struct PageScan
{
	BatchRequest request;
	Picker result;
	Picker screened;
	int64 position; /* of the last row that met the condition */

	/* The node being run */
	ScanState *node;
	MemoryContext node_context;
	Picker tested; /* the columns that its condition reads */
	AttrNumber *tested_attributes;
	TupleTableSlot *slot; /* a virtual one, for the condition */

	/* The tuples at hand */
	TupleRun run;
	bool keep[BATCH_ROWS];
	Buffer pages[MAX_PAGES];
	int npages;
};

Selection
select_first_columns(int count)
{
	AttrNumber *columns = palloc(sizeof(AttrNumber) * count);

	for (int i = 0; i < count; i++)
		columns[i] = (AttrNumber) (i + 1);
	return (Selection){count, columns};
}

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

/* The attribute that an expression only reads, or InvalidAttrNumber. */
static AttrNumber
plain_attribute(const Expr *expression)
{
	AttrNumber attribute;

	while (IsA(expression, RelabelType))
		expression = ((const RelabelType *) expression)->arg;
	if (!IsA(expression, Var))
		return InvalidAttrNumber;
	attribute = ((const Var *) expression)->varattno;
	if (attribute < 0 && attribute != SelfItemPointerAttributeNumber &&
		attribute != TableOidAttributeNumber)
		return InvalidAttrNumber;
	return attribute;
}

/* The attributes that a scan's condition reads. */
static List *
tested_attributes(const Plan *scan)
{
	List *attributes = NIL;
	ListCell *cell;

	foreach(cell, pull_var_clause((Node *) scan->qual, 0))
		attributes = list_append_unique_int(attributes,
											((Var *) lfirst(cell))->varattno);
	return attributes;
}

/* Does a scan give plain columns, under a condition on the table's own? */
bool
page_scan_supports(const Plan *scan)
{
	ListCell *cell;

	foreach(cell, scan->targetlist)
		if (plain_attribute(lfirst_node(TargetEntry, cell)->expr) ==
			InvalidAttrNumber)
			return false;
	foreach(cell, tested_attributes(scan))
		if (lfirst_int(cell) <= 0)
			return false;
	return true;
}

/* It is freed with the current memory context. */
PageScan *
page_scan_create(const BatchRequest *request)
{
	PageScan *scan = palloc0(sizeof(PageScan));

	scan->request = *request;
	scan->result.batch = batch_create(request->selection.count);
	if (request->screen != NULL)
		scan->screened.batch = batch_create(request->screen->selection.count);
	scan->node_context = AllocSetContextCreate(
		CurrentMemoryContext, "starload page scan", ALLOCSET_DEFAULT_SIZES);
	return scan;
}

static Deformer *
deformer_for(const ScanState *node, Selection selection)
{
	AttrNumber *attributes = palloc0(sizeof(AttrNumber) * selection.count);

	for (int i = 0; i < selection.count; i++)
		if (selection.columns[i] != InvalidAttrNumber)
			attributes[i] = plain_attribute(
				list_nth_node(TargetEntry, node->ps.plan->targetlist,
							  selection.columns[i] - 1)
					->expr);
	return deformer_create(RelationGetDescr(node->ss_currentRelation),
						   attributes, selection.count);
}

static void
prepare_condition(PageScan *scan)
{
	TupleDesc desc = RelationGetDescr(scan->node->ss_currentRelation);
	List *attributes = tested_attributes(scan->node->ps.plan);
	int count = list_length(attributes);

	scan->tested_attributes = palloc(sizeof(AttrNumber) * count);
	for (int i = 0; i < count; i++)
		scan->tested_attributes[i] = (AttrNumber) list_nth_int(attributes, i);
	scan->tested =
		(Picker){deformer_create(desc, scan->tested_attributes, count),
				 batch_create(count)};

	/* A copy, so that the slot holds no pin and need not be dropped. */
	scan->slot = MakeTupleTableSlot(CreateTupleDescCopy(desc), &TTSOpsVirtual);
	ExecStoreAllNullTuple(scan->slot);
}

/* Partitions may each have their columns in other places. */
static void
prepare_node(PageScan *scan, ScanState *node)
{
	MemoryContext previous = MemoryContextSwitchTo(scan->node_context);

	MemoryContextReset(scan->node_context);
	scan->node = node;
	scan->result.deformer = deformer_for(node, scan->request.selection);
	if (scan->request.screen != NULL)
		scan->screened.deformer =
			deformer_for(node, scan->request.screen->selection);
	if (node->ps.qual != NULL)
		prepare_condition(scan);
	MemoryContextSwitchTo(previous);
}

/* Take the heap scan's current tuple, and the page's later ones that fit. */
static void
take_page(PageScan *scan, HeapScanDesc heap)
{
	TupleRun *run = &scan->run;
	Page page = BufferGetPage(heap->rs_cbuf);
	int first = (int) heap->rs_cindex;
	int end = Min((int) heap->rs_ntuples, first + BATCH_ROWS - run->count);

	IncrBufferRefCount(heap->rs_cbuf);
	scan->pages[scan->npages++] = heap->rs_cbuf;
	for (int i = first; i < end; i++)
	{
		OffsetNumber offset = heap->rs_vistuples[i];
		HeapTupleHeader tuple =
			(HeapTupleHeader) PageGetItem(page, PageGetItemId(page, offset));

		__builtin_prefetch(tuple->t_bits);
		ItemPointerSet(&run->addresses[run->count], heap->rs_cblock, offset);
		run->tuples[run->count++] = tuple;
		if (i > first)
			pgstat_count_heap_getnext(heap->rs_base.rs_rd);
	}
	heap->rs_cindex = end - 1;
}

/* Gather the next tuples.  Returns false if the table has no more after them.
 */
static bool
take_pages(PageScan *scan)
{
	TableScanDesc table = scan->node->ss_currentScanDesc;

	Assert(table->rs_flags & SO_ALLOW_PAGEMODE);
	scan->run.table = RelationGetRelid(table->rs_rd);
	scan->run.count = 0;
	while (scan->run.count < BATCH_ROWS && scan->npages < MAX_PAGES)
	{
		if (heap_getnext(table, ForwardScanDirection) == NULL)
			return false;
		take_page(scan, (HeapScanDesc) table);
	}
	return true;
}

static void
drop_unkept(PageScan *scan)
{
	TupleRun *run = &scan->run;
	int64 *positions = scan->result.batch->positions;
	int count = 0;

	for (int row = 0; row < run->count; row++)
	{
		if (!scan->keep[row])
			continue;
		run->tuples[count] = run->tuples[row];
		run->addresses[count] = run->addresses[row];
		positions[count++] = positions[row];
	}
	run->count = count;
}

static void
apply_condition(PageScan *scan)
{
	ExprContext *context = scan->node->ps.ps_ExprContext;
	ExprState *condition = scan->node->ps.qual;
	RowBatch *batch = scan->tested.batch;
	TupleTableSlot *slot = scan->slot;

	deform_run(scan->tested.deformer, &scan->run, batch);
	context->ecxt_scantuple = slot;
	for (int row = 0; row < batch->nrows; row++)
	{
		for (int i = 0; i < batch->width; i++)
		{
			int to = scan->tested_attributes[i] - 1;

			slot->tts_values[to] = batch_values(batch, row)[i];
			slot->tts_isnull[to] = batch_nulls(batch, row)[i];
		}
		scan->keep[row] = ExecQual(condition, context);
		CHECK_FOR_INTERRUPTS();
		if (!context->ecxt_per_tuple_memory->isReset)
			ResetExprContext(context);
	}
	drop_unkept(scan);
}

static void
pass_on_tuples(PageScan *scan)
{
	const BatchRequest *request = &scan->request;

	if (scan->node->ps.qual != NULL)
		apply_condition(scan);
	for (int row = 0; row < scan->run.count; row++)
		scan->result.batch->positions[row] = ++scan->position;

	if (request->screen != NULL && scan->run.count > 0)
	{
		deform_run(scan->screened.deformer, &scan->run, scan->screened.batch);
		request->screen->choose(scan->screened.batch, scan->keep,
								request->screen->arg);
		drop_unkept(scan);
	}
	if (scan->run.count > 0)
	{
		deform_run(scan->result.deformer, &scan->run, scan->result.batch);
		request->callback(scan->result.batch, request->arg);
	}
}

/* Pass on the rows of a supported node, whose table scan has begun. */
void
page_scan_run(PageScan *scan, ScanState *node)
{
	bool more = true;

	if (node != scan->node)
		prepare_node(scan, node);
	while (more)
	{
		more = take_pages(scan);
		pass_on_tuples(scan);
		while (scan->npages > 0)
			ReleaseBuffer(scan->pages[--scan->npages]);
	}
}

/*
 * Run a planned query, and pass on its rows in the table's order.  Returns
 * false, having done nothing, if the plan needs the executor.
 */
bool
page_scan_statement(Statement *statement, Snapshot snapshot,
					const BatchRequest *request)
{
	PlannedStmt *plan = linitial_node(PlannedStmt, statement->plans);
	MemoryContext previous;
	EState *estate;
	PageScan *scan;
	ListCell *cell;

	if (plan->subplans != NIL ||
		!all_leaves_scan_heaps(plan, plan->planTree, true))
		return false;

	/* Compiled code would take the tuples apart by itself. */
	plan->jitFlags = PGJIT_NONE;
	statement_start(statement, plan, snapshot, None_Receiver);
	estate = statement->running->estate;
	previous = MemoryContextSwitchTo(estate->es_query_cxt);
	scan = page_scan_create(request);
	MemoryContextSwitchTo(previous);

	foreach(cell, scan_nodes(statement->running->planstate))
	{
		ScanState *node = lfirst(cell);

		/* A synchronized scan could start in the middle of the table. */
		node->ss_currentScanDesc =
			table_beginscan_strat(node->ss_currentRelation,
								  estate->es_snapshot, 0, NULL, true, false);
		page_scan_run(scan, node);
		table_endscan(node->ss_currentScanDesc);
		node->ss_currentScanDesc = NULL;
	}
	estate->es_processed = scan->position;
	(void) statement_end(statement);
	return true;
}
