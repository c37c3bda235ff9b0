/*
 * period_stage.c
 *	  The stage that stops a row whose own period is another.
 *
 * Such a row would be relabelled, or be added to a period that the call does
 * not replace, so that each rerun would add it again.
 */
#include "postgres.h"

#include "utils/date.h"

#include "base/errors.h"
#include "load/pipeline.h"

static void
report_other_period(const LoadPlan *plan, const RowBatch *batch, int row)
{
	const LoadPeriod *period = plan->spec->period;
	const Datum *values = batch_values(batch, row);
	int column = plan->period_column;

	ereport(
		ERROR, errcode(ERRCODE_CHECK_VIOLATION),
		errmsg("%s is not in period %d",
			   source_describe_row(
				   plan->spec->source,
				   plan_row_number(plan, values, batch->positions[row])),
			   period->range.number),
		errdetail("Its value for %s is %s.",
				  describe_column(plan->target, period->column),
				  value_for_message(plan->kept.columns[column].type,
									values[column],
									batch_nulls(batch, row)[column])),
		errhint(
			"Select only that period's rows in a source query%s.",
			period_is_calendar(&period->range) ?
				"" :
				", or leave the column out to give every row this period"));
}

/* A missing number is filled in, but a row without a date has no period. */
static void
put_rows(RowBatch *batch, void *arg)
{
	Stage *stage = arg;
	const LoadPlan *plan = stage->load->plan;
	const PeriodRange *range = &plan->spec->period->range;

	for (int row = 0; row < batch->nrows; row++)
	{
		Datum datum = batch_values(batch, row)[plan->period_column];
		int64 value = range->type == DATEOID ? DatumGetDateADT(datum) :
											   DatumGetInt64(datum);

		if (batch_nulls(batch, row)[plan->period_column] ?
				period_is_calendar(range) :
				value < range->from || value >= range->to)
			report_other_period(plan, batch, row);
	}
	stage_put(stage->next, batch);
}

Stage *
period_stage(Load *load, Stage *next)
{
	Stage *stage = palloc(sizeof(Stage));

	*stage = (Stage){put_rows, stage_finish_next, next, load,
					 next->end_run ? stage_end_next_run : NULL};
	return stage;
}
