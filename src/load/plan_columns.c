/*
 * plan_columns.c
 *	  What fills each column of the target.
 *
 * A column of the target is filled by the load itself (the surrogate, the
 * validity, the period), or by a lookup, or as columns or stamp say, or
 * matched with the source by name, or left to its default; in that order of
 * precedence.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "load/plan.h"

static Bitmapset *
add_own_column(const LoadPlan *plan, Bitmapset *columns, AttrNumber column)
{
	if (bms_is_member(column, columns))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("the load would fill %s in two ways",
				   describe_column(plan->target, column)),
			errhint(
				"The surrogate, the period and each flag need a column of their own."));
	return bms_add_member(columns, column);
}

/* The columns that the load fills itself, whatever the source has. */
static Bitmapset *
own_columns(const LoadPlan *plan)
{
	const LoadPeriod *period = plan->spec->period;
	Bitmapset *columns = validity_columns(plan->validity);

	if (plan->is_inferred != InvalidAttrNumber)
		columns = add_own_column(plan, columns, plan->is_inferred);
	if (period != NULL && !period_is_calendar(&period->range))
		columns = add_own_column(plan, columns, period->column);
	if (plan->surrogate != NULL &&
		(period != NULL || !plan_source_has(plan, plan->surrogate->column)))
		columns = add_own_column(plan, columns, plan->surrogate->column);
	return columns;
}

/*
 * Stage a column of the target: from the source's column, or an expression of
 * its type.  With neither, a lookup fills it.
 */
void
plan_add_written(LoadPlan *plan, AttrNumber column, AttrNumber from,
				 Node *expression)
{
	require_column_right(plan->spec->target, column, ACL_INSERT);
	if (expression != NULL)
		(void) converter_add_expression(plan->converter, expression,
										describe_column(plan->target, column));
	else
		(void) converter_add_for_column(plan->converter, from, plan->target,
										column);
	plan->attributes[plan->nwritten++] = column;
}

/* An entry of columns or stamp must not go unheeded. */
static void
require_free_to_fill(const LoadPlan *plan, AttrNumber column,
					 const Bitmapset *left_out)
{
	bool stamped = bms_is_member(column, plan->stamped);

	if ((stamped || plan->mapping.inputs[column] != InvalidAttrNumber) &&
		(bms_is_member(column, left_out) ||
		 column_of(plan->target, column)->attgenerated))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s cannot be in %s", describe_column(plan->target, column),
				   stamped ? "stamp" : "columns"),
			errdetail(
				"It is generated or looked up, or the load itself fills it."),
			errhint("Remove its entry."));
}

/*
 * The insert evaluates a key's default, unless a lookup has to know the new
 * keys before that: one into the target itself, or one in a dry run.
 */
static void
stage_default_key(LoadPlan *plan)
{
	bool needed = plan->spec->inferring && plan->spec->dry_run;

	foreach_ptr(const Lookup, lookup, plan->lookups)
		needed |= lookup->request->dimension == plan->spec->target;
	if (needed && plan->default_key != InvalidAttrNumber &&
		plan_column_of(plan, plan->default_key) == NO_COLUMN &&
		!bms_is_member(plan->default_key, plan->stamped))
		plan_add_written(
			plan, plan->default_key, InvalidAttrNumber,
			build_column_default(plan->target, plan->default_key));
}

/* Add the columns that are written.  Returns all that are accounted for. */
Bitmapset *
plan_written(LoadPlan *plan, const ForeignKey **unfilled)
{
	const LoadSpec *spec = plan->spec;
	int natts = RelationGetNumberOfAttributes(plan->target);
	List *requests =
		lookup_requests_parse(spec, plan->target, plan->foreign_keys);
	Bitmapset *filled = own_columns(plan);
	Bitmapset *left_out =
		bms_union(filled, columns_for_lookups(plan, requests));

	plan->attributes = palloc(sizeof(AttrNumber) * natts);
	plan->domain_checks = palloc0(sizeof(void *) * natts);
	for (AttrNumber column = 1; column <= natts; column++)
	{
		Form_pg_attribute attribute = column_of(plan->target, column);
		AttrNumber from = InvalidAttrNumber;

		if (bms_is_member(column, filled) &&
			!(plan->surrogate && column == plan->surrogate->column) &&
			get_typtype(attribute->atttypid) == TYPTYPE_DOMAIN)
			plan->own_domains = bms_add_member(plan->own_domains, column);
		require_free_to_fill(plan, column, left_out);
		if (attribute->attisdropped || bms_is_member(column, left_out))
			continue;
		if (!attribute->attgenerated)
			from = plan_source_column(plan, column);
		if (from != InvalidAttrNumber)
			plan_add_written(plan, column, from, NULL);
		if (from != InvalidAttrNumber || attribute->attgenerated ||
			bms_is_member(column, plan->mapping.claimed))
			filled = bms_add_member(filled, column);
	}

	/* An inferred member has its business key and nothing else. */
	*unfilled =
		spec->inferring ? NULL : resolve_lookups(plan, requests, &filled);
	foreach_ptr(Lookup, lookup, plan->lookups)
		foreach_int(attnum, lookup->fills)
			plan_add_written(plan, (AttrNumber) attnum, InvalidAttrNumber,
							 NULL);
	plan_stamps(plan);
	stage_default_key(plan);
	return filled;
}
