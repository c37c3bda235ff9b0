/*
 * connection_local.c
 *	  The end of a connection that is this database.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/settings.h"
#include "connect/connection_link.h"
#include "connect/kept_plan.h"
#include "scan/scan_plan.h"

typedef struct LocalResult
{
	void (*add)(struct LocalResult *result, const Datum *values,
				const bool *nulls);
	int width;
	List *rows;
	MemoryContext context; /* that of the rows: the caller's */

	/* For rows of text */
	FmgrInfo *output; /* by column */
	char **texts;
	Size *sizes;
	MemoryContext scratch;
} LocalResult;

/* One allocation a row takes a third of the memory of one for each value. */
static void
add_text_row(LocalResult *result, const Datum *values, const bool *nulls)
{
	MemoryContext previous = MemoryContextSwitchTo(result->scratch);
	Size size = result->width * sizeof(char *);
	char **row;
	char *next;

	for (int i = 0; i < result->width; i++)
	{
		if (nulls[i])
			continue;
		result->texts[i] = OutputFunctionCall(&result->output[i], values[i]);
		result->sizes[i] = strlen(result->texts[i]) + 1;
		size += result->sizes[i];
	}
	MemoryContextSwitchTo(result->context);

	row = palloc(size);
	next = (char *) (row + result->width);
	for (int i = 0; i < result->width; i++)
	{
		row[i] =
			nulls[i] ? NULL : memcpy(next, result->texts[i], result->sizes[i]);
		next += nulls[i] ? 0 : result->sizes[i];
	}
	result->rows = lappend(result->rows, row);
	MemoryContextSwitchTo(previous);
	MemoryContextReset(result->scratch);
}

static void
prepare_for_text(LocalResult *result, List *target_list)
{
	result->output = palloc(result->width * sizeof(FmgrInfo));
	result->texts = palloc(result->width * sizeof(char *));
	result->sizes = palloc(result->width * sizeof(Size));
	result->scratch = AllocSetContextCreate(
		CurrentMemoryContext, "pg_starload text row", ALLOCSET_DEFAULT_SIZES);
	for (int i = 0; i < result->width; i++)
	{
		Oid function;
		bool is_varlena;

		getTypeOutputInfo(
			exprType(
				(Node *) list_nth_node(TargetEntry, target_list, i)->expr),
			&function, &is_varlena);
		fmgr_info(function, &result->output[i]);
	}
}

static void
add_oids(LocalResult *result, const Datum *values, const bool *nulls)
{
	MemoryContext previous = MemoryContextSwitchTo(result->context);

	for (int i = 0; i < result->width; i++)
		result->rows = lappend_oid(result->rows, DatumGetObjectId(values[i]));
	MemoryContextSwitchTo(previous);
}

static void
add_slot(TupleTableSlot *slot, void *arg)
{
	LocalResult *result = arg;

	slot_getallattrs(slot);
	result->add(result, slot->tts_values, slot->tts_isnull);
}

static void
add_batch(RowBatch *batch, void *arg)
{
	LocalResult *result = arg;

	for (int row = 0; row < batch->nrows; row++)
		result->add(result, batch_values(batch, row), batch_nulls(batch, row));
}

static Statement *
make_statement(const TextQuery *query)
{
	Statement *statement = statement_create(query->sql);

	statement->parameters = makeParamList(query->count);
	for (int i = 0; i < query->count; i++)
	{
		Oid function;
		Oid element;

		getTypeInputInfo(query->types[i], &function, &element);
		statement->parameters->params[i] = (ParamExternData){
			OidInputFunctionCall(
				function, unconstify(char *, query->values[i]), element, -1),
			false, PARAM_FLAG_CONST, query->types[i]};
	}
	return statement;
}

/* Only the rows are kept: a plan for thousands of tables takes megabytes. */
static List *
run(const TextQuery *query, LocalResult *result)
{
	MemoryContext work = AllocSetContextCreate(
		CurrentMemoryContext, "pg_starload query", ALLOCSET_DEFAULT_SIZES);
	Statement *statement;
	BatchRequest request = {.callback = add_batch, .arg = result};
	List *target_list;

	result->context = MemoryContextSwitchTo(work);
	statement = make_statement(query);
	if (query->keep_plan && starload_bulk)
		use_kept_plan(statement);
	else
		statement_plan(statement);
	target_list =
		linitial_node(PlannedStmt, statement->plans)->planTree->targetlist;
	result->width = ExecCleanTargetListLength(target_list);
	request.selection = select_first_columns(result->width);
	if (result->add == add_text_row)
		prepare_for_text(result, target_list);
	if (!query_by_pages(statement, GetActiveSnapshot(), &request))
		(void) statement_run(statement, GetActiveSnapshot(), add_slot, result);
	MemoryContextSwitchTo(result->context);
	MemoryContextDelete(work);
	return result->rows;
}

List *
local_query(const TextQuery *query)
{
	return run(query, &(LocalResult){add_text_row});
}

List *
local_query_oids(const TextQuery *query)
{
	return run(query, &(LocalResult){add_oids});
}
