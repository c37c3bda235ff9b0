/*
 * plan_history.c
 *	  Whether a load keeps versions and inferred members, and in which columns.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "base/names.h"
#include "base/types.h"
#include "load/plan.h"
#include "load/survey.h"

/* Whether the load keeps versions, and in which columns. */
void
plan_history(LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;

	plan->versioning =
		spec->changed_at != NULL || spec->on_absent == ABSENT_CLOSE ||
		spec->deleted_when != NULL ||
		(spec->track != NULL && parse_qualified_names(spec->track, "track"));
	plan->validity = validity_find(plan->target, spec->validity, spec->history,
								   plan->versioning);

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

	/* A load that makes no versions starts only first ones. */
	if (!plan->versioning && plan->validity->first_from != MOMENT_OPEN)
		plan->as_of = Int64GetDatum(
			spec->inferring ? plan->validity->first_from :
							  validity_first_start(
								  plan->validity, DatumGetInt64(plan->as_of)));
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

/* Add what change_times_stage() needs to see of changed_at. */
void
plan_change_times(LoadPlan *plan)
{
	AttrNumber from;
	Oid given;
	int precision;

	plan->given_time_column = plan->unrounded_time_column = NO_COLUMN;
	if (plan->spec->changed_at == NULL)
		return;
	from = converter_input(plan->converter, plan->start_column);
	given = getBaseType(
		TupleDescAttr(plan->spec->source->desc, from - 1)->atttypid);

	precision = time_precision(column_of(plan->target, plan->validity->from));
	if (precision >= 0 && precision < MAX_TIMESTAMP_PRECISION)
		plan->unrounded_time_column =
			converter_add(plan->converter, from, plan->validity->type, -1,
						  InvalidOid, "changed_at");

	if (plan->validity->type == DATEOID && given != DATEOID)
		plan->given_time_column = converter_add(
			plan->converter, from, TIMESTAMPOID, -1, InvalidOid, "changed_at");
	else if (plan->validity->type == TIMESTAMPOID &&
			 (given == TIMESTAMPTZOID || type_is_text(given)))
		plan->given_time_column = converter_add(plan->converter, from, given,
												-1, InvalidOid, "changed_at");
}

/* A flag that the load does not know of would be true in every version. */
void
refuse_unkept_flags(const LoadPlan *plan, const Bitmapset *filled)
{
	const Validity *validity = plan->validity;
	List *columns = NIL;

	if (validity == NULL || validity->has_no_other_flag ||
		(plan->spec->inferring && validity->has_current))
		return;
	for (int column = 1; column <= RelationGetNumberOfAttributes(plan->target);
		 column++)
		if (!column_of(plan->target, (AttrNumber) column)->attisdropped &&
			!bms_is_member(column, filled) &&
			looks_like_current_flag(plan->target, (AttrNumber) column))
			columns = lappend_int(columns, column);
	if (columns != NIL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg(
				"cannot tell whether to keep a flag of the current version in %s",
				plan->label),
			errdetail(
				"These columns look like one, and nothing fills them: %s.",
				column_list(plan->target, columns)),
			errhint(
				"In the history of the load or of its entry of lookups, name it in \"current\", with \"current_values\" unless it is a boolean, 1/0 or Y/N; or give \"current\": null."));
}

static AttrNumber
surrogate_column(const LoadPlan *plan)
{
	if (plan->surrogate == NULL)
		return InvalidAttrNumber;
	return plan->surrogate->column;
}

/* Write new rows as the table's others are written. */
void
plan_conventions(LoadPlan *plan)
{
	if (plan->validity == NULL)
		return;
	for (int i = 0; i < plan->validity->nflags; i++)
		flag_check_default(plan->target, &plan->validity->flags[i]);
	survey_open_versions(plan->target, plan->validity, surrogate_column(plan));
	if (plan->versioning && plan->key != NIL)
		survey_tick(plan->target, plan->validity, plan->key,
					surrogate_column(plan));
}

/* Once it is known that the load will end versions, and before it does. */
void
check_end_convention(const LoadPlan *plan, const LoadResult *result)
{
	if (plan->versioning && result->versioned + result->closed > 0)
		survey_refuse_inclusive_ends(plan->target, plan->validity,
									 plan->stored_key, surrogate_column(plan),
									 result->staged);
}
