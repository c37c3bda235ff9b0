/*
 * business_key_stage.c
 *	  The stage that stops rows whose whole business key is null, and warns of
 *	  keys with spaces around them.
 *
 * Keys compare as their type does, so ' C42' is not 'C42'.  But it is seldom
 * meant to be another member.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "base/types.h"
#include "load/pipeline.h"

typedef struct BusinessKeyStage
{
	Stage base;
	Oid text_types[INDEX_MAX_KEYS]; /* InvalidOid where no warning is due */
} BusinessKeyStage;

static void
report_null_key(const LoadPlan *plan, const RowBatch *batch, int row)
{
	ereport(
		ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
		errmsg("row %lld of %s has no business key",
			   (long long) batch->positions[row], plan->spec->source->label),
		errdetail("Its key for %s is %s.", plan->label,
				  plan_describe_key(plan, batch_values(batch, row),
									batch_nulls(batch, row))),
		plan->spec->kind == LOAD_DIMENSION ?
			errhint("Pass on_null_key => 'skip' to leave such rows out.") :
			errhint(
				"Fill the key, or leave such rows out in a source query."));
}

static bool
has_outer_space(Oid type, Datum value)
{
	const char *text = DatumGetPointer(value);
	Size length;

	if (VARATT_IS_COMPRESSED(text) || VARATT_IS_EXTERNAL(text))
		return false;
	length = VARSIZE_ANY_EXHDR(text);
	text = VARDATA_ANY(text);
	return length > 0 &&
		   ((unsigned char) text[0] <= ' ' ||
			(type != BPCHAROID && (unsigned char) text[length - 1] <= ' '));
}

static void
warn_of_spaces(BusinessKeyStage *stage, const RowBatch *batch, int part)
{
	const LoadPlan *plan = stage->base.load->plan;
	int column = plan->key_columns[part];

	for (int row = 0; row < batch->nrows; row++)
	{
		if (batch_nulls(batch, row)[column] ||
			!has_outer_space(stage->text_types[part],
							 batch_values(batch, row)[column]))
			continue;
		ereport(
			WARNING,
			errmsg(
				"business key %s in row %lld of %s begins or ends with a space",
				plan_describe_key(plan, batch_values(batch, row),
								  batch_nulls(batch, row)),
				(long long) batch->positions[row], plan->spec->source->label),
			errdetail("In %s it is not the same key as without the space.",
					  plan->label),
			errhint("If it should be, trim() it in a source query."));
		stage->text_types[part] = InvalidOid;
		return;
	}
}

static void
put_rows(RowBatch *batch, void *arg)
{
	BusinessKeyStage *stage = arg;
	const LoadPlan *plan = stage->base.load->plan;
	int nrows = batch->nrows;

	for (int part = 0; part < plan->nkeys; part++)
		if (OidIsValid(stage->text_types[part]))
			warn_of_spaces(stage, batch, part);

	batch->nrows = 0;
	for (int row = 0; row < nrows; row++)
	{
		if (!batch_key_is_null(batch, row, plan->key_columns, plan->nkeys))
			batch_keep(batch, row);
		else if (plan->spec->on_null_key == NULL_KEY_SKIP)
			stage->base.load->result.skipped++;
		else
			report_null_key(plan, batch, row);
	}
	stage_put(stage->base.next, batch);
}

Stage *
business_key_stage(Load *load, Stage *next)
{
	BusinessKeyStage *stage = palloc(sizeof(BusinessKeyStage));

	*stage = (BusinessKeyStage){{put_rows, stage_finish_next, next, load}};
	for (int part = 0; part < load->plan->nkeys; part++)
	{
		Oid type =
			load->plan->kept.columns[load->plan->key_columns[part]].type;

		if (type_is_text(type) && load->plan->spec->period == NULL)
			stage->text_types[part] = getBaseType(type);
	}
	return &stage->base;
}
