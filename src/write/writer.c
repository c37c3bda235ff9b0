/*
 * writer.c
 *	  Inserting rows into a table, with the effect of one INSERT.
 *
 * Every load is planned as INSERT ... SELECT from a tuplestore.  The plain
 * back end, which is here, fills the tuplestore and runs the plan; that suits
 * any table, whatever its triggers, rules, policies or storage.  Where
 * bulk_policy.c allows, bulk_writer.c takes over the plan instead.  If
 * that depends on the rows meeting their foreign keys, they wait in the
 * tuplestore until the keys are checked.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "base/errors.h"
#include "base/names.h"
#include "base/sql.h"
#include "batch/batch.h"
#include "fkey/key_check.h"
#include "write/bulk_writer.h"
#include "write/writer.h"

struct Writer
{
	const WriterSpec *spec;
	int ncolumns;
	TupleDesc columns;
	Statement *insert;
	BulkWriter *bulk;	   /* NULL for the plain back end */
	KeyCheck *key_check;   /* of the rows in the tuplestore, or NULL */
	Tuplestorestate *rows; /* the columns, then the source row's number */
	TupleTableSlot *slot;  /* likewise; without the number for bulk */
	int64 count;
	int64 current_row;
};

static void
plan_insert(Writer *writer)
{
	const WriterSpec *spec = writer->spec;
	Relation table = table_open(spec->relid, RowExclusiveLock);
	RowLayout layout = {0};
	StringInfoData names;
	StringInfoData values;
	TupleDesc desc;
	ListCell *cell;

	initStringInfo(&names);
	initStringInfo(&values);
	foreach(cell, spec->columns)
	{
		Form_pg_attribute column =
			TupleDescAttr(RelationGetDescr(table), lfirst_int(cell) - 1);
		int i = layout_add_attribute(&layout, column);

		append_item(&names, "%s", quote_identifier(NameStr(column->attname)));
		append_item(&values, "c%d", i);
	}
	table_close(table, NoLock);
	writer->columns = layout_to_desc(&layout);
	(void) layout_add(&layout, INT8OID, -1, InvalidOid);
	desc = layout_to_desc(&layout);

	writer->slot = MakeSingleTupleTableSlot(desc, &TTSOpsVirtual);
	writer->rows = tuplestore_begin_heap(false, false, work_mem);
	writer->insert = statement_create(psprintf(
		"INSERT INTO %s %s OVERRIDING SYSTEM VALUE SELECT %s FROM new_rows",
		relation_name(spec->relid),
		names.len > 0 ? psprintf("(%s)", names.data) : "", values.data));
	statement_attach(writer->insert, "new_rows", writer->rows, desc,
					 Max(spec->expected_rows, 1));
	writer->insert->any_schema = true;
	statement_plan(writer->insert);
}

void
writer_put(Writer *writer, const Datum *values, const bool *nulls,
		   int64 source_row)
{
	TupleTableSlot *slot = writer->slot;

	ExecClearTuple(slot);
	for (int i = 0; i < writer->ncolumns; i++)
	{
		slot->tts_values[i] = values[i];
		slot->tts_isnull[i] = nulls[i];
	}
	ExecStoreVirtualTuple(slot);

	writer->count++;
	if (writer->bulk != NULL)
		bulk_put(writer->bulk, slot, source_row);
	else
	{
		slot->tts_values[writer->ncolumns] = Int64GetDatum(source_row);
		slot->tts_isnull[writer->ncolumns] = false;
		tuplestore_puttupleslot(writer->rows, slot);
		if (writer->key_check != NULL)
			key_check_row(writer->key_check, slot, source_row);
		if (writer->count % BATCH_ROWS == 0)
			progress_advance(writer->spec->progress, BATCH_ROWS);
	}
}

void
writer_put_slot(Writer *writer, TupleTableSlot *row, int64 source_row)
{
	if (writer->bulk != NULL &&
		row->tts_tupleDescriptor->natts == writer->ncolumns)
	{
		writer->count++;
		bulk_put(writer->bulk, row, source_row);
		return;
	}
	slot_getallattrs(row);
	writer_put(writer, row->tts_values, row->tts_isnull, source_row);
}

/* The source row that an error came from; 0 if it is not known. */
static int64
failing_row(const Writer *writer)
{
	const QueryDesc *query = writer->insert->running;
	PlanState *scan;
	TupleTableSlot *row;
	bool isnull;

	if (writer->bulk != NULL)
		return writer->current_row;

	/* A foreign table gets rows in batches, well after they are scanned. */
	if (query == NULL || query->planstate == NULL ||
		query->estate->es_insert_pending_result_relations != NIL)
		return 0;
	scan = outerPlanState(query->planstate);
	if (scan == NULL || !IsA(scan, NamedTuplestoreScanState))
		return 0;
	row = ((ScanState *) scan)->ss_ScanTupleSlot;
	if (TupIsNull(row))
		return 0;
	return DatumGetInt64(slot_getattr(row, writer->ncolumns + 1, &isnull));
}

static void
announce(const Writer *writer, const char *back_end)
{
	elog(DEBUG1, "writing %s through the %s back end",
		 relation_name(writer->spec->relid), back_end);
}

static void
write_in_bulk(Writer *writer, const BulkPolicy *policy, WriterFeed feed,
			  void *arg)
{
	announce(writer, "bulk");

	/* A check on the whole row must find only the table's columns. */
	writer->slot = MakeSingleTupleTableSlot(writer->columns, &TTSOpsVirtual);
	writer->bulk =
		bulk_begin(writer->spec, policy, writer->insert, &writer->current_row);
	feed(writer, arg);
	bulk_end(writer->bulk);
}

/* Feed the rows of the tuplestore once more, which counts them again. */
static void
feed_stored_rows(Writer *writer, void *arg)
{
	TupleTableSlot *row = MakeSingleTupleTableSlot(
		writer->insert->attached->md.tupdesc, &TTSOpsMinimalTuple);

	progress_advance(writer->spec->progress, -writer->count);
	writer->count = 0;
	while (tuplestore_gettupleslot(writer->rows, true, false, row))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(row);
		writer_put(writer, row->tts_values, row->tts_isnull,
				   DatumGetInt64(row->tts_values[writer->ncolumns]));
	}
	ExecDropSingleTupleTableSlot(row);
}

static void
write_rows(Writer *writer, WriterFeed feed, void *arg)
{
	const WriterSpec *spec = writer->spec;
	BulkPolicy *policy = bulk_policy(spec, writer->insert);

	if (policy != NULL && policy->keys_first == NIL)
	{
		write_in_bulk(writer, policy, feed, arg);
		return;
	}

	if (policy != NULL)
		writer->key_check =
			key_check_begin_quiet(policy->keys_first, spec->columns);
	feed(writer, arg);
	progress_advance(spec->progress, writer->count % BATCH_ROWS);
	if (policy != NULL && key_check_passes(writer->key_check))
		write_in_bulk(writer, policy, feed_stored_rows, NULL);
	else
	{
		announce(writer, "plain");
		(void) statement_write(writer->insert);
	}
}

int64
writer_run(const WriterSpec *spec, WriterFeed feed, void *arg)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "starload writer", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	Writer *writer = palloc0(sizeof(Writer));
	int64 count;

	writer->spec = spec;
	writer->ncolumns = list_length(spec->columns);
	plan_insert(writer);

	PG_TRY();
	{
		write_rows(writer, feed, arg);
	}
	PG_CATCH();
	{
		ErrorData *error = error_take_if_about_data(context);
		int64 row = failing_row(writer);

		if (row > 0 && spec->source != NULL)
			error_add_detail(error,
							 psprintf("This is %s.",
									  source_describe_row(spec->source, row)));
		ReThrowError(error);
	}
	PG_END_TRY();

	count = writer->count;
	tuplestore_end(writer->rows);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
	return count;
}
