/*
 * row_set_read.c
 *	  Getting the rows of a set from their source.
 *
 * Any source takes the set as conditions on ctid, in the text of a query.  A
 * local one can also have the rows fetched straight into the scans of a plan,
 * which spares writing, parsing and estimating each TID.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "catalog/pg_class.h"
#include "executor/executor.h"
#include "lib/stringinfo.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "base/settings.h"
#include "scan/scan_plan.h"
#include "subset/row_set_read.h"

/* What a row of a condition costs, as text and in the parser and executor. */
#define CONDITION_BYTES_PER_ROW 128
#define MAX_CONDITION_ROWS 4000000

/* A condition that is being written. */
typedef struct Condition
{
	const char *alias;
	bool partitioned;
	ConditionVisitor visit;
	void *arg;
	StringInfoData tables;
	StringInfoData tids;
	int64 rows;
	int64 max_rows;
} Condition;

typedef struct Fetch
{
	ScanState *scan;
	RowCallback callback;
	void *arg;
} Fetch;

static void
append_number(StringInfo text, uint32 number, char after)
{
	enlargeStringInfo(text, 10);
	text->len += pg_ultoa_n(number, text->data + text->len);
	appendStringInfoChar(text, after);
}

/* Hand the rows so far to the visitor, and start again. */
static void
condition_flush(Condition *condition)
{
	StringInfo tables = &condition->tables;
	StringInfo tids = &condition->tids;
	MemoryContext context;
	MemoryContext previous;
	char *sql;

	if (condition->rows == 0)
		return;

	context = AllocSetContextCreate(
		CurrentMemoryContext, "pg_starload condition", ALLOCSET_DEFAULT_SIZES);
	previous = MemoryContextSwitchTo(context);

	/* The arrays are constants, so that the planner knows their length. */
	if (condition->partitioned)
		sql = psprintf(
			"EXISTS (SELECT FROM ROWS FROM ("
			"pg_catalog.unnest('{%.*s}'::pg_catalog.oid[]), "
			"pg_catalog.unnest('{%.*s}'::pg_catalog.tid[])) AS starload_row (t, p)"
			" WHERE starload_row.t OPERATOR(pg_catalog.=) %s.tableoid"
			" AND starload_row.p OPERATOR(pg_catalog.=) %s.ctid)",
			tables->len - 1, tables->data, tids->len - 1, tids->data,
			condition->alias, condition->alias);
	else
		sql = psprintf(
			"%s.ctid OPERATOR(pg_catalog.=) ANY ('{%.*s}'::pg_catalog.tid[])",
			condition->alias, tids->len - 1, tids->data);
	condition->visit(sql, condition->arg);

	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
	resetStringInfo(tables);
	resetStringInfo(tids);
	condition->rows = 0;
}

static void
condition_add(Oid table, ItemPointer tid, void *arg)
{
	Condition *condition = arg;

	if (condition->partitioned)
		append_number(&condition->tables, table, ',');
	appendStringInfoString(&condition->tids, "\"(");
	append_number(&condition->tids, ItemPointerGetBlockNumber(tid), ',');
	append_number(&condition->tids, ItemPointerGetOffsetNumber(tid), ')');
	appendStringInfoString(&condition->tids, "\",");
	if (++condition->rows >= condition->max_rows)
		condition_flush(condition);
}

static void
condition_add_tree(Condition *condition, RowSet *set, const Table *table)
{
	ListCell *cell;

	row_set_visit(set, table->oid, condition_add, condition);
	if (table->kind == RELKIND_PARTITIONED_TABLE)
		foreach(cell, table->heirs)
			condition_add_tree(condition, set, lfirst(cell));
}

/*
 * Pass visit a series of conditions that together select the set's rows in
 * a table or its partitions, each row once.  alias is what the query calls the
 * table.  The visitor must not add to the set.
 */
void
row_set_as_conditions(RowSet *set, Table *table, const char *alias,
					  ConditionVisitor visit, void *arg)
{
	Condition condition = {alias, table->kind == RELKIND_PARTITIONED_TABLE,
						   visit, arg};

	condition.max_rows = (int64) Min(memory_budget() / CONDITION_BYTES_PER_ROW,
									 MAX_CONDITION_ROWS);
	initStringInfo(&condition.tables);
	initStringInfo(&condition.tids);
	condition_add_tree(&condition, set, table);
	condition_flush(&condition);

	pfree(condition.tables.data);
	pfree(condition.tids.data);
}

/*
 * If a slot has the row's page pinned, move it on to that row.  The snapshot
 * sees all rows of a set, and nothing moves in a page while it is pinned.
 */
static bool
store_neighbour(TupleTableSlot *slot, ItemPointer tid)
{
	BufferHeapTupleTableSlot *stored = (BufferHeapTupleTableSlot *) slot;
	HeapTuple tuple = &stored->base.tupdata;
	Page page;
	ItemId item;

	if (!BufferIsValid(stored->buffer) ||
		BufferGetBlockNumber(stored->buffer) != ItemPointerGetBlockNumber(tid))
		return false;
	page = BufferGetPage(stored->buffer);
	item = PageGetItemId(page, ItemPointerGetOffsetNumber(tid));
	Assert(ItemIdIsNormal(item));
	*tuple = (HeapTupleData){ItemIdGetLength(item), *tid, slot->tts_tableOid,
							 (HeapTupleHeader) PageGetItem(page, item)};
	ExecStoreBufferHeapTuple(tuple, slot, stored->buffer);
	return true;
}

static void
fetch_row(Oid table, ItemPointer tid, void *arg)
{
	const Fetch *fetch = arg;
	PlanState *node = &fetch->scan->ps;
	TupleTableSlot *row = fetch->scan->ss_ScanTupleSlot;

	ResetExprContext(node->ps_ExprContext);
	node->ps_ExprContext->ecxt_scantuple = row;
	if ((store_neighbour(row, tid) ||
		 table_tuple_fetch_row_version(fetch->scan->ss_currentRelation, tid,
									   node->state->es_snapshot, row)) &&
		ExecQual(node->qual, node->ps_ExprContext))
		fetch->callback(node->ps_ProjInfo ? ExecProject(node->ps_ProjInfo) :
											row,
						fetch->arg);
}

/* Run a query that plan_only_scans_heaps(), on just the set's rows. */
void
row_set_fetch(RowSet *set, Statement *query, Snapshot snapshot,
			  RowCallback callback, void *arg)
{
	ListCell *cell;

	ereport(DEBUG1, errmsg_internal("fetching %lld rows by TID",
									(long long) row_set_count(set)));
	statement_start(query, linitial_node(PlannedStmt, query->plans), snapshot,
					None_Receiver);
	foreach(cell, scan_nodes(query->running->planstate))
	{
		Fetch fetch = {lfirst(cell), callback, arg};

		row_set_visit(set, RelationGetRelid(fetch.scan->ss_currentRelation),
					  fetch_row, &fetch);
		ExecClearTuple(fetch.scan->ss_ScanTupleSlot);
	}
	(void) statement_end(query);
}
