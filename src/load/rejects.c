/*
 * rejects.c
 *	  Writing rejected rows to the table that the caller keeps for them.
 *
 * That table gets the source's own values, matched by name as for any target,
 * and the reason in its column "reason".
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "executor/tuptable.h"

#include "base/names.h"
#include "base/rights.h"
#include "load/pipeline.h"
#include "write/writer.h"

struct Rejects
{
	const LoadPlan *plan;
	Converter *converter; /* makes all columns except the reason */
	Cast *reason_cast;
	List *columns; /* the reason is last */

	/* While writing */
	Spool *rows;
	Writer *writer;
	TupleTableSlot *original;
	Datum *values;
	bool *nulls;
	Arena scratch;
};

/* Match the columns, so that a wrong table fails before any row is read. */
Rejects *
rejects_plan(const LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;
	Rejects *rejects = palloc0(sizeof(Rejects));
	Relation table = table_open(spec->rejects, AccessShareLock);
	TupleDesc desc = RelationGetDescr(table);
	AttrNumber reason =
		find_column(desc, "reason", relation_name(spec->rejects));
	Bitmapset *filled = bms_make_singleton(reason);
	AttrNumber *matches = match_columns(spec->source, table, filled);

	rejects->plan = plan;
	rejects->converter = converter_create(spec->source);
	for (AttrNumber column = 1; column <= desc->natts; column++)
	{
		if (matches[column] == InvalidAttrNumber)
			continue;
		require_column_right(spec->rejects, column, ACL_INSERT);
		(void) converter_add_for_column(rejects->converter, matches[column],
										table, column);
		rejects->columns = lappend_int(rejects->columns, column);
		filled = bms_add_member(filled, column);
	}
	if (reason == InvalidAttrNumber || rejects->columns == NIL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg(
				"%s needs a column \"reason\" and the columns of %s to take rejected rows",
				relation_name(spec->rejects), spec->source->label),
			errhint("Create it with (LIKE the staging table, reason text)."));
	refuse_near_misses(spec->source, rejects->converter->used, table, filled);

	rejects->columns = lappend_int(rejects->columns, reason);
	rejects->reason_cast =
		cast_create(TEXTOID, -1, TupleDescAttr(desc, reason - 1)->atttypid,
					TupleDescAttr(desc, reason - 1)->atttypmod,
					describe_column(table, reason));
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
		.source_label = spec->source->label,
		.progress = progress,
	};

	rejects->rows = rows;
	progress_phase(progress, "writing rejects", writer.expected_rows);
	(void) writer_run(&writer, feed_rows, rejects);
}
