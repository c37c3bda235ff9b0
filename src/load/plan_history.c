/*
 * plan_history.c
 *	  Whether a load keeps versions and inferred members, and in which columns.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/timestamp.h"

#include "base/names.h"
#include "load/plan.h"

/* Whether the load keeps versions, and in which columns. */
void
plan_history(LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;

	plan->versioning =
		spec->changed_at != NULL || spec->on_absent == ABSENT_CLOSE ||
		spec->deleted_when != NULL ||
		(spec->track != NULL && parse_qualified_names(spec->track, "track"));
	plan->validity =
		validity_find(plan->target, spec->validity, plan->versioning);

	/* Times that the source brings along are attributes like any other. */
	if (plan->validity != NULL && !plan->versioning &&
		(plan_source_has(plan, plan->validity->from) ||
		 plan_source_has(plan, plan->validity->to)))
		plan->validity = NULL;
	if (plan->validity == NULL)
		return;

	plan->as_of =
		spec->inferring ?
			validity_beginning(plan->validity) :
			cast_to_column(column_of(plan->target, plan->validity->from),
						   TIMESTAMPTZOID, TimestampTzGetDatum(spec->as_of));
	if (plan->versioning &&
		(spec->changed_at == NULL || spec->on_absent == ABSENT_CLOSE) &&
		end_moment(plan->validity, plan->as_of, false) == MOMENT_OPEN)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("as_of is not before the open end of versions in %s",
					   plan->label));
}

void
plan_inference(LoadPlan *plan)
{
	AttrNumber column = find_flag_column(plan->target, "is_inferred");

	if (column != InvalidAttrNumber && !plan_source_has(plan, column) &&
		type_can_be_flag(column_of(plan->target, column)->atttypid))
	{
		plan->is_inferred = column;
		plan->inferred_flag = flag_create(plan->target, column, NIL);
	}
}
