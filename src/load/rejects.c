/*
 * rejects.c
 *	  Writing rejected rows to the table that the caller keeps for them.
 *
 * That table gets the source's own values, matched by name as for any target,
 * the reason in its column "reason", and the whole row in "source_row" if it
 * has such a column.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "nodes/makefuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "base/names.h"
#include "base/rights.h"
#include "base/sql.h"
#include "load/pipeline.h"
#include "write/writer.h"

struct Rejects
{
	const LoadPlan *plan;
	Converter *converter;
	List *columns;		   /* these end with any source_row, and the reason */
	ExprState *source_row; /* or NULL */
	ExprContext *context;
	Cast *reason_cast;

	/* While writing */
	Spool *rows;
	Writer *writer;
	TupleTableSlot *original;
	Datum *values;
	bool *nulls;
	Arena scratch;
};

/* to_jsonb() of the source's whole row */
static Expr *
row_as_json(TupleDesc source)
{
	RowExpr *row = makeNode(RowExpr);

	row->row_typeid = RECORDOID;
	row->location = -1;
	for (AttrNumber i = 1; i <= source->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(source, i - 1);

		row->args = lappend(row->args,
							makeVar(1, i, column->atttypid, column->atttypmod,
									column->attcollation, 0));
		row->colnames =
			lappend(row->colnames, makeString(NameStr(column->attname)));
	}
	return (Expr *) makeFuncExpr(F_TO_JSONB, JSONBOID, list_make1(row),
								 InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
}

static AttrNumber
find_source_row(Relation table, const char *label)
{
	AttrNumber column =
		find_column(RelationGetDescr(table), "source_row", label);

	return column != InvalidAttrNumber &&
				   column_of(table, column)->atttypid == JSONBOID ?
			   column :
			   InvalidAttrNumber;
}

/* A string keeps the source's spelling, also of a null. */
static void
add_column(Rejects *rejects, Relation table, AttrNumber column,
		   AttrNumber from)
{
	require_column_right(RelationGetRelid(table), column, ACL_INSERT);
	rejects->converter->parse =
		type_is_string(column_of(table, column)->atttypid) ?
			&default_parse_options :
			rejects->plan->converter->parse;
	(void) converter_add_for_column(rejects->converter, from, table, column);
	rejects->columns = lappend_int(rejects->columns, column);
}

/* A rejected row that nobody can tell from the others is as good as lost. */
static void
refuse_unrecorded(const Rejects *rejects, Relation table,
				  const Bitmapset *filled)
{
	const RowSource *source = rejects->converter->source;
	List *left_null = NIL;
	StringInfo unrecorded = makeStringInfo();

	for (AttrNumber i = 1; i <= RelationGetNumberOfAttributes(table); i++)
		if (!bms_is_member(i, filled) && !column_of(table, i)->attisdropped &&
			build_column_default(table, i) == NULL)
			left_null = lappend_int(left_null, i);
	for (AttrNumber i = 1; i <= source->desc->natts; i++)
		if (!bms_is_member(i, rejects->converter->used))
			append_item(unrecorded, "%s",
						quote_identifier(NameStr(
							TupleDescAttr(source->desc, i - 1)->attname)));

	if (left_null != NIL && unrecorded->len > 0)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("%s would not record all columns of a rejected row",
				   relation_name(RelationGetRelid(table))),
			errdetail(
				"Its columns (%s) would be null, while it has none for (%s) of %s.",
				column_list(table, left_null), unrecorded->data,
				source->label),
			errhint(
				"Give its columns the source's names, or add a jsonb column \"source_row\" for the whole row."));
}

/* Match the columns, so that a wrong table fails before any row is read. */
Rejects *
rejects_plan(const LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;
	Rejects *rejects = palloc0(sizeof(Rejects));
	Relation table = table_open(spec->rejects, AccessShareLock);
	TupleDesc desc = RelationGetDescr(table);
	const char *label = relation_name(spec->rejects);
	AttrNumber reason = find_column(desc, "reason", label);
	AttrNumber source_row = find_source_row(table, label);
	Bitmapset *filled = bms_add_member(bms_make_singleton(reason), source_row);
	AttrNumber *matches = match_columns(spec->source, table, filled);
	bool takes_nulls = true;
	int last;

	rejects->plan = plan;
	rejects->converter = converter_create(spec->source);
	for (AttrNumber column = 1; column <= desc->natts; column++)
	{
		if (matches[column] == InvalidAttrNumber)
			continue;
		add_column(rejects, table, column, matches[column]);
		filled = bms_add_member(filled, column);
		takes_nulls &= !column_refuses_null(column_of(table, column));
	}
	if (reason == InvalidAttrNumber ||
		(rejects->columns == NIL && source_row == InvalidAttrNumber))
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg(
				"%s needs a column \"reason\" and the columns of %s to take rejected rows",
				label, spec->source->label),
			errhint(
				"Create it with (LIKE the staging table, reason text), or with (reason text, source_row jsonb)."));

	if (source_row == InvalidAttrNumber)
		refuse_unrecorded(rejects, table, filled);
	else
	{
		require_column_right(spec->rejects, source_row, ACL_INSERT);
		(void) converter_add(rejects->converter, InvalidAttrNumber, JSONBOID,
							 -1, InvalidOid, NULL);
		rejects->source_row =
			ExecInitExpr(row_as_json(spec->source->desc), NULL);
		rejects->context = CreateStandaloneExprContext();
		rejects->columns = lappend_int(rejects->columns, source_row);
	}

	/* With the whole row on record, a value that does not fit can be null. */
	last = converter_add(rejects->converter, InvalidAttrNumber, TEXTOID, -1,
						 InvalidOid, NULL);
	if (source_row != InvalidAttrNumber && takes_nulls)
		converter_allow_rejects(rejects->converter, last, PG_INT64_MAX);
	rejects->columns = lappend_int(rejects->columns, reason);
	rejects->reason_cast = cast_create(
		TEXTOID, -1, column_of(table, reason)->atttypid,
		column_of(table, reason)->atttypmod, describe_column(table, reason));
	table_close(table, NoLock);
	return rejects;
}

static void
write_batch(RowBatch *batch, void *arg)
{
	Rejects *rejects = arg;
	const LoadPlan *plan = rejects->plan;
	TupleTableSlot *original = rejects->original;
	int natts = original->tts_tupleDescriptor->natts;
	int last = list_length(rejects->columns) - 1;

	for (int row = 0; row < batch->nrows; row++)
	{
		const Datum *values = batch_values(batch, row);
		MemoryContext previous =
			MemoryContextSwitchTo(rejects->scratch.context);

		ExecClearTuple(original);
		memcpy(original->tts_values, values + plan->original_column,
			   sizeof(Datum) * natts);
		memcpy(original->tts_isnull,
			   batch_nulls(batch, row) + plan->original_column, natts);
		converter_apply(rejects->converter, ExecStoreVirtualTuple(original),
						batch->positions[row], rejects->values,
						rejects->nulls);
		if (rejects->source_row != NULL)
		{
			rejects->context->ecxt_scantuple = original;
			rejects->values[last - 1] =
				ExecEvalExpr(rejects->source_row, rejects->context,
							 &rejects->nulls[last - 1]);
		}
		rejects->nulls[last] = false;
		rejects->values[last] =
			cast_apply(rejects->reason_cast, values[plan->reason_column],
					   &rejects->nulls[last]);
		MemoryContextSwitchTo(previous);

		writer_put(rejects->writer, rejects->values, rejects->nulls,
				   batch->positions[row]);
	}
	arena_reset(&rejects->scratch);
}

static void
replay_rows(void *rejects)
{
	spool_replay(((Rejects *) rejects)->rows, write_batch, rejects);
}

static void
feed_rows(Writer *writer, void *arg)
{
	Rejects *rejects = arg;
	int ncolumns = list_length(rejects->columns);

	rejects->writer = writer;
	rejects->original = MakeSingleTupleTableSlot(
		rejects->plan->spec->source->desc, &TTSOpsVirtual);
	rejects->values = palloc(sizeof(Datum) * ncolumns);
	rejects->nulls = palloc(sizeof(bool) * ncolumns);
	arena_init(&rejects->scratch);
	converter_guard(rejects->converter, replay_rows, rejects);
	ExecDropSingleTupleTableSlot(rejects->original);
}

void
rejects_write(Rejects *rejects, Spool *rows, Progress *progress)
{
	const LoadSpec *spec = rejects->plan->spec;
	WriterSpec writer = {
		.relid = spec->rejects,
		.columns = rejects->columns,
		.expected_rows = spool_rows(rows),
		.source = spec->source,
		.progress = progress,
	};

	rejects->rows = rows;
	progress_phase(progress, "writing rejects", writer.expected_rows);
	(void) writer_run(&writer, feed_rows, rejects);
}
