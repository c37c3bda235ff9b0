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
#include "access/xact.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "base/progress.h"
#include "base/rights.h"
#include "base/settings.h"
#include "base/sql.h"
#include "copy/mask.h"
#include "copy/reading.h"
#include "copy/transfer.h"
#include "source/convert.h"
#include "subset/cut.h"
#include "subset/row_set_read.h"
#include "subset/subset_spec.h"
#include "write/writer.h"

typedef struct TransferState
{
	const CopyPlan *plan;
	Transfer *transfer;
	char *select; /* without a condition */
	RowSource *source;
	Caller reader;
	Caller writer_role;
	WriterSpec spec;
	Writer *writer;
	Snapshot target_snapshot; /* sees the tables written so far */

	Converter *converter;
	bool converts; /* if not, rows have the writer's layout as they are */
	MemoryContext row_context;
	Datum *values;
	bool *nulls;
} TransferState;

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

	if (plan->source->remote != NULL)
		return;
	require_all_rows_visible(table->oid);
	foreach_ptr(const Column, column, table->definition->columns)
		if (is_read(transfer, column) &&
			mask_for(transfer, column->name) == NULL)
			require_column_right(table->oid, column->number, ACL_SELECT);
	foreach_ptr(Table, member, transfer->members)
		require_not_rewritten(member->oid, plan->snapshot);
}

/* The Columns in nulled are read as NULL. */
static char *
select_columns(const Transfer *transfer, List *nulled)
{
	StringInfo list = makeStringInfo();

	foreach_ptr(const Column, column, transfer->table->definition->columns)
	{
		const char *name = quote_identifier(column->name);
		const char *mask = mask_for(transfer, column->name);
		const char *value = mask ? mask : name;

		foreach_ptr(const CutColumn, cut, transfer->cuts)
			if (cut->column == column)
				value = psprintf("CASE WHEN %s THEN %s END", cut->kept_where,
								 value);
		if (list_member_ptr(nulled, column))
			value = psprintf("CASE WHEN false THEN %s END", value);
		if (is_read(transfer, column))
			append_item(list, "%s AS %s", value, name);
	}
	return psprintf("SELECT %s FROM %s", list->data, reading_from(transfer));
}

static RowSource *
open_source(const TransferState *state, const char *condition)
{
	RowSource *source = reading_open(
		state->plan, state->transfer,
		condition ? psprintf("%s WHERE %s", state->select, condition) :
					state->select);

	source->label = state->transfer->table->qualified;
	return source;
}

static bool
same_type(Form_pg_attribute a, Form_pg_attribute b)
{
	return a->atttypid == b->atttypid && a->atttypmod == b->atttypmod;
}

static void
match_with_target(TransferState *state)
{
	Relation table = table_open(state->transfer->target, NoLock);
	TupleDesc desc = state->source->desc;
	AttrNumber *matches = match_columns(state->source, table, NULL);
	Bitmapset *filled = NULL;
	int count = 0;

	state->converter = converter_create(state->source);
	for (AttrNumber to = 1; to <= RelationGetNumberOfAttributes(table); to++)
	{
		AttrNumber from = matches[to];

		if (from == InvalidAttrNumber)
			continue;
		(void) converter_add_for_column(state->converter, from, table, to);
		state->spec.columns = lappend_int(state->spec.columns, to);
		filled = bms_add_member(filled, to);
		if (from != ++count ||
			!same_type(TupleDescAttr(desc, from - 1),
					   TupleDescAttr(RelationGetDescr(table), to - 1)))
			state->converts = true;
	}
	refuse_near_misses(state->source, state->converter->used, table, filled);
	if (count == 0 && desc->natts > 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("%s has none of the columns of %s",
					   state->transfer->target_name, state->source->label),
				errhint("Pass if_exists => 'replace'."));
	table_close(table, NoLock);

	state->converts = state->converts || count != desc->natts;
	state->values = palloc(count * sizeof(Datum));
	state->nulls = palloc(count * sizeof(bool));
	state->row_context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_starload copied row",
							  ALLOCSET_DEFAULT_SIZES);
}

static void
put_row(TupleTableSlot *row, void *arg)
{
	TransferState *state = arg;
	int64 number = ++state->transfer->rows;

	/* The target's checks and defaults must not use the source's snapshot. */
	if (state->target_snapshot != NULL)
		PushActiveSnapshot(state->target_snapshot);
	switch_role(state->writer_role);
	if (state->converts)
	{
		MemoryContext previous = MemoryContextSwitchTo(state->row_context);

		converter_apply(state->converter, row, number, state->values,
						state->nulls);
		MemoryContextSwitchTo(previous);
		writer_put(state->writer, state->values, state->nulls, number);
		MemoryContextReset(state->row_context);
	}
	else
		writer_put_slot(state->writer, row, number);
	switch_role(state->reader);
	if (state->target_snapshot != NULL)
		PopActiveSnapshot();
}

static void
read_where(const char *condition, void *arg)
{
	TransferState *state = arg;
	RowSource *source = open_source(state, condition);

	(void) source->read(source, state->plan->snapshot, put_row, state);
}

/* Read some rows of a source that has state->select as its query. */
static void
read_subset(TransferState *state, RowSource *source, RowSet *rows)
{
	Table *table = state->transfer->table;

	if (source->statement != NULL &&
		plan_only_scans_heaps(source_plan(source)))
		row_set_fetch(rows, source->statement, state->plan->snapshot, put_row,
					  state);
	else
		row_set_as_conditions(rows, table, quote_identifier(table->root->name),
							  read_where, state);
}

static void
read_rows(void *arg)
{
	TransferState *state = arg;
	const Transfer *transfer = state->transfer;
	RowSource *source = state->source;

	switch_role(state->reader);
	if (transfer->parts != NIL)
	{
		foreach_ptr(const SubsetPart, part, transfer->parts)
		{
			state->select = select_columns(transfer, part->nulled);
			read_subset(state, open_source(state, NULL), part->rows);
		}
	}
	else if (transfer->subset != NULL)
		read_subset(state, source, transfer->subset);
	else
		(void) source->read(source, state->plan->snapshot, put_row, state);
	switch_role(state->writer_role);
}

static void
feed_writer(Writer *writer, void *arg)
{
	TransferState *state = arg;

	state->writer = writer;
	converter_guard(state->converter, read_rows, state);
}

static void
write_rows(TransferState *state)
{
	const Transfer *transfer = state->transfer;
	bool as_owner =
		!transfer->kept && relation_owner(transfer->target) != GetUserId();
	Caller caller =
		as_owner ? act_as_owner_on_path(transfer->target) : state->reader;

	state->writer_role = current_caller();
	match_with_target(state);

	/* A table that loads in parallel mode has no code that reads others. */
	if (!IsInParallelMode())
		state->target_snapshot = snapshot_take();
	(void) writer_run(&state->spec, feed_writer, state);
	UnregisterSnapshot(state->target_snapshot);
	if (as_owner)
		act_as_caller(caller);
}

/*
 * Text from another server is parsed under the settings that it was written
 * with.  The table's own functions keep the caller's search_path.  A local
 * float may go to a text column, and must keep all its digits.
 */
static int
settings_for_reading(const CopyPlan *plan)
{
	char *path = pstrdup(GetConfigOption("search_path", false, false));
	int level;

	if (plan->source->remote == NULL)
		return settings_override("extra_float_digits", "3");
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
	TransferState state = {.plan = plan,
						   .transfer = transfer,
						   .select = select_columns(transfer, NIL),
						   .reader = current_caller()};

	state.source = open_source(&state, transfer->condition);
	state.spec =
		(WriterSpec){.relid = transfer->target,
					 .expected_rows = transfer_expected_rows(transfer),
					 .source = state.source,
					 .proven_keys = proven_keys,
					 .prefer_bulk = true};
	if (state.spec.expected_rows == 0)
		state.spec.expected_rows = state.source->estimated_rows;

	state.spec.progress =
		progress_begin_phase(transfer->target, transfer->target_name,
							 "copying", state.spec.expected_rows);
	write_rows(&state);
	progress_end(state.spec.progress);

	settings_restore(level);
	transfer_charge(transfer, start);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
}
