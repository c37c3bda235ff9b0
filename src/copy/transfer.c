/*
 * transfer.c
 *	  Moving one table's rows from the source to the target.
 *
 * Rows whose types are the target's go to the writer untouched.  Masked and
 * remote values, and those for a reloaded table, may need converting.
 *
 * The source is read as the caller.  A new table that has another owner is
 * written as that owner, so the two roles take turns, row by row.
 */
#include "postgres.h"

#include "access/table.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "base/progress.h"
#include "base/rights.h"
#include "base/settings.h"
#include "base/sql.h"
#include "copy/mask.h"
#include "copy/reading.h"
#include "copy/transfer.h"
#include "source/convert.h"
#include "subset/row_set_read.h"
#include "write/writer.h"

typedef struct Stream
{
	const CopyPlan *plan;
	Transfer *transfer;
	char *select; /* without a condition */
	RowSource *source;
	Caller reader;
	Caller writer_role;
	WriterSpec spec;
	Writer *writer;

	Converter *converter;
	bool converts; /* if not, rows have the writer's layout as they are */
	MemoryContext row_context;
	Datum *values;
	bool *nulls;
} Stream;

/*
 * A new table computes its generated columns.  A reloaded one may not, so it
 * is offered them, unless they could give a masked value away.
 */
static bool
is_read(const Transfer *transfer, const Column *column)
{
	return !column->generated || (transfer->kept && transfer->masks == NIL);
}

/* Fail now, rather than halfway, if the caller cannot read a local source. */
void
transfer_require_rights(const CopyPlan *plan, const Transfer *transfer)
{
	const Table *table = transfer->table;
	ListCell *cell;

	if (plan->source->remote != NULL)
		return;
	require_all_rows_visible(table->oid);
	foreach(cell, table->definition->columns)
	{
		const Column *column = lfirst(cell);

		if (is_read(transfer, column) &&
			mask_for(transfer, column->name) == NULL)
			require_column_right(table->oid, column->number, ACL_SELECT);
	}
	foreach(cell, transfer->members)
		require_not_rewritten(((Table *) lfirst(cell))->oid, plan->snapshot);
}

static char *
select_columns(const Transfer *transfer)
{
	StringInfo list = makeStringInfo();
	ListCell *cell;

	foreach(cell, transfer->table->definition->columns)
	{
		const Column *column = lfirst(cell);
		const char *name = quote_identifier(column->name);
		const char *mask = mask_for(transfer, column->name);

		if (is_read(transfer, column))
			append_item(list, "%s AS %s", mask ? mask : name, name);
	}
	return psprintf("SELECT %s FROM %s", list->data, reading_from(transfer));
}

static RowSource *
open_source(const Stream *stream, const char *condition)
{
	RowSource *source = reading_open(
		stream->plan, stream->transfer,
		condition ? psprintf("%s WHERE %s", stream->select, condition) :
					stream->select);

	source->label = stream->transfer->table->qualified;
	return source;
}

static bool
same_type(Form_pg_attribute a, Form_pg_attribute b)
{
	return a->atttypid == b->atttypid && a->atttypmod == b->atttypmod;
}

static void
match_with_target(Stream *stream)
{
	Relation table = table_open(stream->transfer->target, NoLock);
	TupleDesc desc = stream->source->desc;
	AttrNumber *matches = match_columns(stream->source, table, NULL);
	Bitmapset *filled = NULL;
	int count = 0;

	stream->converter = converter_create(stream->source);
	for (AttrNumber to = 1; to <= RelationGetNumberOfAttributes(table); to++)
	{
		AttrNumber from = matches[to];

		if (from == InvalidAttrNumber)
			continue;
		(void) converter_add_for_column(stream->converter, from, table, to);
		stream->spec.columns = lappend_int(stream->spec.columns, to);
		filled = bms_add_member(filled, to);
		if (from != ++count ||
			!same_type(TupleDescAttr(desc, from - 1),
					   TupleDescAttr(RelationGetDescr(table), to - 1)))
			stream->converts = true;
	}
	refuse_near_misses(stream->source, stream->converter->used, table, filled);
	if (count == 0 && desc->natts > 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("%s has none of the columns of %s",
					   stream->transfer->target_name, stream->source->label),
				errhint("Pass if_exists => 'replace'."));
	table_close(table, NoLock);

	stream->converts = stream->converts || count != desc->natts;
	stream->values = palloc(count * sizeof(Datum));
	stream->nulls = palloc(count * sizeof(bool));
	stream->row_context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_starload copied row",
							  ALLOCSET_DEFAULT_SIZES);
}

static void
put_row(TupleTableSlot *row, void *arg)
{
	Stream *stream = arg;
	int64 number = ++stream->transfer->rows;

	switch_role(stream->writer_role);
	if (stream->converts)
	{
		MemoryContext previous = MemoryContextSwitchTo(stream->row_context);

		converter_apply(stream->converter, row, number, stream->values,
						stream->nulls);
		MemoryContextSwitchTo(previous);
		writer_put(stream->writer, stream->values, stream->nulls, number);
		MemoryContextReset(stream->row_context);
	}
	else
		writer_put_slot(stream->writer, row, number);
	switch_role(stream->reader);
}

static void
read_where(const char *condition, void *arg)
{
	Stream *stream = arg;
	RowSource *source = open_source(stream, condition);

	(void) source->read(source, stream->plan->snapshot, put_row, stream);
}

static void
read_rows(void *arg)
{
	Stream *stream = arg;
	const Transfer *transfer = stream->transfer;
	RowSource *source = stream->source;

	switch_role(stream->reader);
	if (transfer->subset == NULL)
		(void) source->read(source, stream->plan->snapshot, put_row, stream);
	else if (source->statement != NULL &&
			 plan_only_scans_heaps(source_plan(source)))
		row_set_fetch(stream->plan, transfer->subset, source->statement,
					  put_row, stream);
	else
		row_set_as_conditions(transfer->subset, transfer->table,
							  quote_identifier(transfer->table->root->name),
							  read_where, stream);
	switch_role(stream->writer_role);
}

static void
feed_writer(Writer *writer, void *arg)
{
	Stream *stream = arg;

	stream->writer = writer;
	converter_guard(stream->converter, read_rows, stream);
}

static void
write_rows(Stream *stream)
{
	const Transfer *transfer = stream->transfer;
	bool as_owner =
		!transfer->kept && relation_owner(transfer->target) != GetUserId();
	Caller caller =
		as_owner ? act_as_owner_on_path(transfer->target) : stream->reader;

	stream->writer_role = current_caller();
	match_with_target(stream);
	(void) writer_run(&stream->spec, feed_writer, stream);
	if (as_owner)
		act_as_caller(caller);
}

/*
 * Text from another server is parsed under the settings that it was written
 * with.  The table's own functions keep the caller's search_path.
 */
static int
settings_for_reading(const CopyPlan *plan)
{
	char *path = pstrdup(GetConfigOption("search_path", false, false));
	int level;

	if (plan->source->remote == NULL)
		return NewGUCNestLevel();
	level = connection_pin_settings();
	(void) settings_override("search_path", path);
	return level;
}

/* Copy the rows.  The writer skips proven_keys, a list of constraint OIDs. */
void
transfer_run(const CopyPlan *plan, Transfer *transfer, List *proven_keys)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "pg_starload transfer", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	TimestampTz start = GetCurrentTimestamp();
	int level = settings_for_reading(plan);
	Stream stream = {.plan = plan,
					 .transfer = transfer,
					 .select = select_columns(transfer),
					 .reader = current_caller()};

	stream.source = open_source(&stream, transfer->condition);
	stream.spec =
		(WriterSpec){.relid = transfer->target,
					 .expected_rows = transfer_expected_rows(transfer),
					 .source_label = stream.source->label,
					 .proven_keys = proven_keys,
					 .prefer_bulk = true};
	if (stream.spec.expected_rows == 0)
		stream.spec.expected_rows = stream.source->estimated_rows;

	stream.spec.progress =
		progress_begin_phase(transfer->target, transfer->target_name,
							 "copying", stream.spec.expected_rows);
	write_rows(&stream);
	progress_end(stream.spec.progress);

	settings_restore(level);
	transfer_charge(transfer, start);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
}
