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
 * visible and checks for serialization conflicts.  Row security is part of the
 * scan's condition, which is tested here.  A virtual generated column is an
 * expression in the plan, and such a plan is left to the executor.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/sysattr.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "pgstat.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "scan/deform.h"
#include "scan/page_scan.h"

/*
 * A backend tracks eight pins in an array and any more in a hash table, which
 * is slower.  So few are also safe for a temporary table: temp_buffers is at
 * least 100.
 */
#define MAX_PAGES 7

struct PageScan
{
	Selection selection;
	Deformer *deformer;
	RowBatch *result;
	int64 position; /* of the last row that met the condition */

	/* The node being run */
	ScanState *node;
	MemoryContext node_context;
	Deformer *tested_deformer;
	RowBatch *tested; /* the columns that its condition reads */
	AttrNumber *tested_attributes;
	TupleTableSlot *slot; /* a virtual one, for the condition */
	bool repeats_result;  /* does it depend only on one by-value column? */

	/* The current tuples, and the pins that keep them in place */
	TupleRun run;
	Buffer pages[MAX_PAGES];
	int npages;
	bool exhausted; /* are they the table's last? */
};

Selection
select_first_columns(int count)
{
	AttrNumber *columns = palloc(sizeof(AttrNumber) * count);

	for (int i = 0; i < count; i++)
		columns[i] = (AttrNumber) (i + 1);
	return (Selection){count, columns};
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

	foreach_ptr(Var, var, pull_var_clause((Node *) scan->qual, 0))
		attributes = list_append_unique_int(attributes, var->varattno);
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

/* The scan is freed with the current memory context. */
PageScan *
page_scan_create(Selection selection)
{
	PageScan *scan = palloc0(sizeof(PageScan));

	scan->selection = selection;
	scan->result = batch_create(selection.count);
	scan->node_context = AllocSetContextCreate(
		CurrentMemoryContext, "starload page scan", ALLOCSET_DEFAULT_SIZES);
	return scan;
}

/* The slot pins its descriptor; an invalidation can free the relation's. */
static TupleDesc
table_desc(const ScanState *node)
{
	return node->ss_ScanTupleSlot->tts_tupleDescriptor;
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
	return deformer_create(table_desc(node), attributes, selection.count);
}

static void
prepare_condition(PageScan *scan)
{
	TupleDesc desc = table_desc(scan->node);
	List *attributes = tested_attributes(scan->node->ps.plan);
	int count = list_length(attributes);

	scan->tested_attributes = palloc(sizeof(AttrNumber) * count);
	for (int i = 0; i < count; i++)
		scan->tested_attributes[i] = (AttrNumber) list_nth_int(attributes, i);
	scan->tested_deformer =
		deformer_create(desc, scan->tested_attributes, count);
	scan->tested = batch_create(count);
	scan->repeats_result =
		count == 1 &&
		TupleDescAttr(desc, linitial_int(attributes) - 1)->attbyval &&
		!contain_volatile_functions((Node *) scan->node->ps.plan->qual);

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
	ereport(DEBUG2, errmsg_internal(
						"reading \"%s\" by the page",
						RelationGetRelationName(node->ss_currentRelation)));
	scan->deformer = deformer_for(node, scan->selection);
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
	int count = run->count;
	int end = Min((int) heap->rs_ntuples, first + BATCH_ROWS - count);
	BlockNumber block = heap->rs_cblock;

	IncrBufferRefCount(heap->rs_cbuf);
	scan->pages[scan->npages++] = heap->rs_cbuf;
	for (int i = first; i < end; i++)
	{
		OffsetNumber offset = heap->rs_vistuples[i];
		HeapTupleHeader tuple =
			(HeapTupleHeader) PageGetItem(page, PageGetItemId(page, offset));

		__builtin_prefetch(tuple->t_bits);
		ItemPointerSet(&run->tids[count], block, offset);
		run->tuples[count++] = tuple;
	}
	for (int i = first + 1; i < end; i++)
		pgstat_count_heap_getnext(heap->rs_base.rs_rd);
	run->count = count;
	heap->rs_cindex = end - 1;
}

/* Gather the next tuples.  Returns false if they are the table's last. */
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

static bool
meets_condition(const PageScan *scan, int row)
{
	ExprContext *context = scan->node->ps.ps_ExprContext;
	const RowBatch *batch = scan->tested;
	bool result;

	for (int i = 0; i < batch->width; i++)
	{
		int to = scan->tested_attributes[i] - 1;

		scan->slot->tts_values[to] = batch_values(batch, row)[i];
		scan->slot->tts_isnull[to] = batch_nulls(batch, row)[i];
	}
	context->ecxt_scantuple = scan->slot;
	result = ExecQual(scan->node->ps.qual, context);
	CHECK_FOR_INTERRUPTS();
	if (!context->ecxt_per_tuple_memory->isReset)
		ResetExprContext(context);
	return result;
}

/*
 * Drop the tuples that fail the scan's condition.  The rows of one period or
 * day lie together, so a run of equal values is tested once.
 */
static void
apply_condition(PageScan *scan)
{
	const RowBatch *batch = scan->tested;
	TupleRun *run = &scan->run;
	bool passes = false;
	int kept = 0;

	deform_run(scan->tested_deformer, run, scan->tested);
	for (int row = 0; row < batch->nrows; row++)
	{
		if (!scan->repeats_result || row == 0 ||
			batch->values[row] != batch->values[row - 1] ||
			batch->nulls[row] != batch->nulls[row - 1])
			passes = meets_condition(scan, row);
		if (passes)
		{
			run->tuples[kept] = run->tuples[row];
			run->tids[kept++] = run->tids[row];
		}
	}
	run->count = kept;
}

/*
 * The next rows of a supported node whose table scan has begun, which are
 * valid until the next call.  Call it until it gives NULL.
 */
RowBatch *
page_scan_next(PageScan *scan, ScanState *node)
{
	if (node != scan->node)
		prepare_node(scan, node);
	do
	{
		while (scan->npages > 0)
			ReleaseBuffer(scan->pages[--scan->npages]);
		if (scan->exhausted)
		{
			scan->exhausted = false;
			return NULL;
		}
		scan->exhausted = !take_pages(scan);
		if (node->ps.qual != NULL)
			apply_condition(scan);
	} while (scan->run.count == 0);

	for (int row = 0; row < scan->run.count; row++)
		scan->result->positions[row] = ++scan->position;
	deform_run(scan->deformer, &scan->run, scan->result);
	return scan->result;
}
