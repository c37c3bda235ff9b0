/*
 * plan_rejects.c
 *	  What a staged row carries in case it is rejected.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"

#include "load/plan.h"

/* The source's own values.  Carrying one along neither loads nor parses it. */
static void
add_originals(Converter *converter)
{
	TupleDesc source = converter->source->desc;
	Bitmapset *used = bms_copy(converter->used);
	const ParseOptions *parse = converter->parse;

	converter->parse = &default_parse_options;
	for (AttrNumber column = 1; column <= source->natts; column++)
	{
		Form_pg_attribute original = TupleDescAttr(source, column - 1);

		(void) converter_add(converter, column, original->atttypid,
							 original->atttypmod, original->attcollation,
							 NULL);
	}
	converter->parse = parse;
	converter->used = used;
}

void
plan_rejects(LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;

	if (spec->max_rejects < 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("max_rejects must not be negative"));
	if (spec->max_rejects > 0 && !OidIsValid(spec->rejects))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("max_rejects needs a table for the rejected rows"),
			errhint(
				"Name one in rejects, with the columns (reason text, source_row jsonb)."));

	plan->reason_column = plan->original_column = NO_COLUMN;
	if (!OidIsValid(spec->rejects))
		return;

	plan->reason_column =
		converter_add(plan->converter, InvalidAttrNumber, TEXTOID, -1,
					  DEFAULT_COLLATION_OID, NULL);
	plan->original_column = plan->reason_column + 1;
	add_originals(plan->converter);
	if (spec->max_rejects > 0)
		converter_allow_rejects(plan->converter, plan->reason_column,
								spec->max_rejects);
}
