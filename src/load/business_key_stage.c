/*
 * business_key_stage.c
 *	  The stage that stops rows whose whole business key is null.
 */
#include "postgres.h"

#include "load/load_locks.h"
#include "load/pipeline.h"

static void
report_null_key(const LoadPlan *plan, const RowBatch *batch, int row)
{
	ereport(
		ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
		errmsg("%s has no business key",
			   source_describe_row(plan->spec->source, batch->positions[row])),
		errdetail("Its key for %s is %s.", plan->label,
				  plan_describe_key(plan, batch_values(batch, row),
									batch_nulls(batch, row))),
		plan->spec->kind == LOAD_DIMENSION ?
			errhint("Pass on_null_key => 'skip' to leave such rows out.") :
			errhint(
				"Fill the key, or leave such rows out in a source query."));
}

/* A unique index lets another writer repeat a key that has a null part. */
static void
guard_null_parts(Load *load, const RowBatch *batch)
{
	const LoadPlan *plan = load->plan;

	for (int row = 0; row < batch->nrows; row++)
		for (int i = 0; i < plan->nkeys; i++)
			if (batch_nulls(batch, row)[plan->key_columns[i]] &&
				!row_is_rejected(plan, batch, row))
			{
				load_lock_out_writers(plan);
				load->null_key_needs_lock = false;
				return;
			}
}

static void
put_rows(RowBatch *batch, void *arg)
{
	Stage *stage = arg;
	const LoadPlan *plan = stage->load->plan;
	int nrows = batch->nrows;

	/* A row whose key did not convert is on its way to the rejects. */
	batch->nrows = 0;
	for (int row = 0; row < nrows; row++)
	{
		if (!batch_key_is_null(batch, row, plan->key_columns, plan->nkeys) ||
			row_is_rejected(plan, batch, row))
			batch_keep(batch, row);
		else if (plan->spec->on_null_key == NULL_KEY_SKIP)
			stage->load->result.skipped++;
		else
			report_null_key(plan, batch, row);
	}
	if (stage->load->null_key_needs_lock)
		guard_null_parts(stage->load, batch);
	stage_put(stage->next, batch);
}

Stage *
business_key_stage(Load *load, Stage *next)
{
	Stage *stage = palloc(sizeof(Stage));

	*stage = (Stage){put_rows, stage_finish_next, next, load};
	return stage;
}
