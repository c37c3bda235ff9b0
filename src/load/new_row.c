/*
 * new_row.c
 *	  Making a row of the target from a staged one.
 *
 * The load adds the surrogate, a version's times and flags, and the period.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "base/compat.h"
#include "load/new_row.h"

static int
add_column(NewRow *new_row, AttrNumber attribute, Datum value, bool isnull)
{
	int at = list_length(new_row->attributes);

	new_row->attributes = lappend_int(new_row->attributes, attribute);
	new_row->values[at] = value;
	new_row->nulls[at] = isnull;
	return at;
}

static void
add_own_columns(NewRow *new_row)
{
	const LoadPlan *plan = new_row->load->plan;
	const Validity *validity = plan->validity;
	const LoadPeriod *period = plan->spec->period;

	new_row->surrogate_at = plan->surrogate_column;
	if (plan->surrogate != NULL && plan->surrogate_column == NO_COLUMN)
		new_row->surrogate_at =
			add_column(new_row, plan->surrogate->column, (Datum) 0, true);

	if (validity != NULL)
	{
		VersionEnd end = validity_end(validity, MOMENT_OPEN);

		new_row->start_at =
			add_column(new_row, validity->from, plan->as_of, false);
		for (int i = 0; i < end.count; i++)
			(void) add_column(new_row, end.columns[i], end.values[i],
							  end.nulls[i]);
	}
	if (plan->is_inferred != InvalidAttrNumber)
		(void) add_column(new_row, plan->is_inferred,
						  plan->inferred_flag.values[plan->spec->inferring],
						  false);
	if (period != NULL && !period_is_calendar(&period->range))
		(void) add_column(
			new_row, period->column,
			cast_to_column(column_of(plan->target, period->column), INT4OID,
						   Int32GetDatum(period->range.number)),
			false);
}

NewRow *
new_row_create(Load *load)
{
	const LoadPlan *plan = load->plan;
	NewRow *new_row = palloc0(sizeof(NewRow));

	new_row->load = load;
	new_row->values =
		palloc(sizeof(Datum) * RelationGetNumberOfAttributes(plan->target));
	new_row->nulls =
		palloc(sizeof(bool) * RelationGetNumberOfAttributes(plan->target));
	new_row->next_key = load->first_new_key;
	arena_init(&new_row->scratch);
	for (int i = 0; i < plan->nwritten; i++)
		(void) add_column(new_row, plan->attributes[i], (Datum) 0, true);
	add_own_columns(new_row);
	new_row->carried_at = list_length(new_row->attributes);
	foreach_int(column, load->carried)
		(void) add_column(new_row, (AttrNumber) column, (Datum) 0, true);
	new_row->stamps_at = list_length(new_row->attributes);
	foreach_ptr(const OwnStamp, stamp, plan->own_stamps)
		(void) add_column(new_row, stamp->column, (Datum) 0, true);

	if (plan->surrogate != NULL)
	{
		Form_pg_attribute column =
			column_of(plan->target, plan->surrogate->column);

		/* The reserved keys fit the column, so plain integers need no cast. */
		if (column->atttypid != INT2OID && column->atttypid != INT4OID)
			new_row->key_cast =
				cast_create(INT8OID, -1, column->atttypid, column->atttypmod,
							"the surrogate");
	}
	return new_row;
}

static void
set_version(NewRow *new_row, const Datum *staged)
{
	const LoadPlan *plan = new_row->load->plan;
	VersionEnd end =
		validity_end(plan->validity, DatumGetInt64(staged[plan->end_column]));
	int at = new_row->start_at;

	new_row->values[at] = staged[plan->start_column];
	memcpy(new_row->values + at + 1, end.values, sizeof(Datum) * end.count);
	memcpy(new_row->nulls + at + 1, end.nulls, end.count);
}

static inline void
set_times(NewRow *new_row, const RowBatch *batch, int row)
{
	const LoadPlan *plan = new_row->load->plan;

	if (plan->start_column != NO_COLUMN)
		set_version(new_row, batch_values(batch, row));
	else if (plan->first_column != NO_COLUMN)
		new_row->values[new_row->start_at] =
			batch_nulls(batch, row)[plan->first_column] ?
				plan->as_of :
				batch_values(batch, row)[plan->first_column];
}

/* A BatchCallback that checks the load's own values against their domains. */
void
new_rows_check(RowBatch *batch, void *arg)
{
	NewRow *new_row = arg;
	const LoadPlan *plan = new_row->load->plan;

	for (int row = 0; row < batch->nrows; row++)
	{
		set_times(new_row, batch, row);
		for (int i = plan->nwritten; i < new_row->carried_at; i++)
			plan_check_own_value(plan, list_nth_int(new_row->attributes, i),
								 new_row->values[i], new_row->nulls[i]);
	}
}

static void
give_key(NewRow *new_row)
{
	int at = new_row->surrogate_at;
	MemoryContext previous = MemoryContextSwitchTo(new_row->scratch.context);

	new_row->nulls[at] = false;
	new_row->values[at] =
		cast_apply(new_row->key_cast, Int64GetDatum(new_row->next_key),
				   &new_row->nulls[at]);
	if (new_row->next_key < PG_INT64_MAX)
		new_row->next_key++;
	MemoryContextSwitchTo(previous);
}

/* A BatchCallback that gives each row to new_row->receive. */
void
new_rows_complete(RowBatch *batch, void *arg)
{
	NewRow *new_row = arg;
	const LoadPlan *plan = new_row->load->plan;

	for (int row = 0; row < batch->nrows; row++)
	{
		const Datum *values = batch_values(batch, row);
		const bool *nulls = batch_nulls(batch, row);

		memcpy(new_row->values, values, sizeof(Datum) * plan->nwritten);
		memcpy(new_row->nulls, nulls, plan->nwritten);
		for (int i = 0; i < list_length(new_row->load->carried); i++)
		{
			new_row->values[new_row->carried_at + i] =
				values[plan->kept.ncolumns + i];
			new_row->nulls[new_row->carried_at + i] =
				nulls[plan->kept.ncolumns + i];
		}
		set_times(new_row, batch, row);
		if (plan->surrogate != NULL && (plan->surrogate_column == NO_COLUMN ||
										nulls[plan->surrogate_column]))
			give_key(new_row);
		new_row->receive(new_row,
						 plan_row_number(plan, values, batch->positions[row]));
	}
	arena_reset(&new_row->scratch);
}
