/*
 * change_times.c
 *	  The stage that refuses a changed_at whose place in time would be lost.
 *
 * A later batch compares its changes with the stored starts.  So two changes
 * must not become one start, as those of one day do in a date column, those of
 * one second in timestamp(0), and those of the hour that repeats in a
 * timestamp column.  A source that casts its times has accepted that.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "base/types.h"
#include "load/pipeline.h"

/* Is this local time passed twice, when the session's clocks are put back? */
static bool
time_repeats(Timestamp time)
{
	pg_time_t local = timestamptz_to_time_t(
		time - (time % USECS_PER_SEC + USECS_PER_SEC) % USECS_PER_SEC);
	pg_time_t day_before = local - SECS_PER_DAY;
	pg_time_t boundary;
	long before;
	long after;
	int is_summer[2];

	return pg_next_dst_boundary(&day_before, &before, &is_summer[0], &boundary,
								&after, &is_summer[1], session_timezone) > 0 &&
		   local >= boundary + after && local < boundary + before;
}

/* Does a time zone follow the time of day in this text? */
static bool
names_zone(Datum value)
{
	char buffer[MAXDATELEN + MAXDATEFIELDS];
	char *fields[MAXDATEFIELDS];
	int types[MAXDATEFIELDS];
	int count;

	if (ParseDateTime(TextDatumGetCString(value), buffer, sizeof(buffer),
					  fields, types, MAXDATEFIELDS, &count) != 0)
		return false;
	for (int i = 1; i < count; i++)
		if (types[i] == DTK_TZ)
			return true;
	return count > 1 && isalpha((unsigned char) *fields[count - 1]) &&
		   strcmp(fields[count - 1], "am") != 0 &&
		   strcmp(fields[count - 1], "pm") != 0;
}

static void
report_lost_time(const LoadPlan *plan, const RowBatch *batch, int row,
				 int column, const char *problem, const char *hint)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("%s cannot hold the changed_at of %s",
			   describe_column(plan->target, plan->validity->from),
			   source_describe_row(plan->spec->source, batch->positions[row])),
		errdetail(
			"%s %s, so a later load could not tell which of two changes is newer.",
			values_for_message(&plan->converter->layout,
							   batch_values(batch, row),
							   batch_nulls(batch, row), &column, 1),
			problem),
		errhint("%s", hint));
}

static void
refuse_rounded_times(const LoadPlan *plan, const RowBatch *batch)
{
	int column = plan->unrounded_time_column;

	for (int row = 0; row < batch->nrows; row++)
	{
		const Datum *values = batch_values(batch, row);
		const bool *nulls = batch_nulls(batch, row);

		if (nulls[column] || nulls[plan->start_column] ||
			values[column] == values[plan->start_column])
			continue;
		report_lost_time(
			plan, batch, row, column, "would be rounded",
			"Give the validity columns more precision, or cast changed_at to their type in a source query and pass the time in order_by.");
	}
}

static void
refuse_merged_times(const LoadPlan *plan, const RowBatch *batch)
{
	int column = plan->given_time_column;
	bool is_text = type_is_text(plan->converter->layout.columns[column].type);

	for (int row = 0; row < batch->nrows; row++)
	{
		Datum given = batch_values(batch, row)[column];
		Timestamp time = DatumGetTimestamp(batch_values(
			batch, row)[plan->validity->type == DATEOID ? column :
														  plan->start_column]);

		if (batch_nulls(batch, row)[column] ||
			batch_nulls(batch, row)[plan->start_column] ||
			TIMESTAMP_NOT_FINITE(time))
			continue;
		if (plan->validity->type == DATEOID && time % USECS_PER_DAY != 0)
			report_lost_time(
				plan, batch, row, column, "has a time of day",
				"Make the validity columns timestamptz, or cast changed_at to date in a source query and pass the time in order_by.");
		if (plan->validity->type != DATEOID && time_repeats(time) &&
			(!is_text || names_zone(given)))
			report_lost_time(
				plan, batch, row, column,
				"is in the hour that repeats when clocks are put back",
				"Make the validity columns timestamptz, or cast changed_at to timestamp in a source query, as AT TIME ZONE 'UTC' does.");
	}
}

static void
put_rows(RowBatch *batch, void *arg)
{
	Stage *stage = arg;
	const LoadPlan *plan = stage->load->plan;

	if (plan->unrounded_time_column != NO_COLUMN)
		refuse_rounded_times(plan, batch);
	if (plan->given_time_column != NO_COLUMN)
		refuse_merged_times(plan, batch);
	stage_put(stage->next, batch);
}

/* Returns next if there is nothing to check. */
Stage *
change_times_stage(Load *load, Stage *next)
{
	Stage *stage;

	if (load->plan->given_time_column == NO_COLUMN &&
		load->plan->unrounded_time_column == NO_COLUMN)
		return next;
	stage = palloc(sizeof(Stage));
	*stage = (Stage){put_rows, stage_finish_next, next, load};
	return stage;
}
