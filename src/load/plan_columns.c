/*
 * plan_columns.c
 *	  What fills each column of the target.
 *
 * A column of the target is filled by the load itself (the surrogate, the
 * validity, the period), or by a lookup, or matched with the source by
 * name, or left to its default; in that order of precedence.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "load/plan.h"

/* The columns that the load fills itself, whatever the source has. */
static Bitmapset *
own_columns(const LoadPlan *plan)
{
	const LoadPeriod *period = plan->spec->period;
	Bitmapset *columns = validity_columns(plan->validity);

	if (plan->is_inferred != InvalidAttrNumber)
		columns = bms_add_member(columns, plan->is_inferred);
	if (period != NULL)
		columns = bms_add_member(columns, period->column);
	if (plan->surrogate != NULL &&
		(period != NULL || !plan_source_has(plan, plan->surrogate->column)))
		columns = bms_add_member(columns, plan->surrogate->column);
	return columns;
}

static void
add_written(LoadPlan *plan, AttrNumber column, AttrNumber from)
{
	require_column_right(plan->spec->target, column, ACL_INSERT);
	(void) converter_add_for_column(plan->converter, from, plan->target,
									column);
	plan->attributes[plan->nwritten++] = column;
}

static void
report_unfilled(const LoadPlan *plan, const ForeignKey *key,
				const Bitmapset *filled)
{
	AttrNumber column = key->child_columns[0];

	for (int i = 1; bms_is_member(column, filled); i++)
		column = key->child_columns[i];

	ereport(
		ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
		errmsg("nothing fills %s, which references %s",
			   describe_column(plan->target, column),
			   relation_name(key->parent)),
		errdetail(
			"No columns of %s can be taken, by their names, for the business key of %s.",
			plan->spec->source->label, relation_name(key->parent)),
		errhint(
			"Pass lookups => '{\"%1$s\": \"source_column\"}', or '{\"%1$s\": null}' to leave it to its default.",
			NameStr(column_of(plan->target, column)->attname)));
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
	AttrNumber *matches =
		match_columns(spec->source, plan->target,
					  bms_union(filled, columns_for_lookups(plan, requests)));

	plan->attributes = palloc(sizeof(AttrNumber) * natts);
	plan->domain_checks = palloc0(sizeof(void *) * natts);
	for (AttrNumber column = 1; column <= natts; column++)
	{
		if (bms_is_member(column, filled) &&
			!(plan->surrogate && column == plan->surrogate->column) &&
			get_typtype(column_of(plan->target, column)->atttypid) ==
				TYPTYPE_DOMAIN)
			plan->own_domains = bms_add_member(plan->own_domains, column);
		if (matches[column] != InvalidAttrNumber)
			add_written(plan, column, matches[column]);
		if (matches[column] != InvalidAttrNumber ||
			column_of(plan->target, column)->attgenerated)
			filled = bms_add_member(filled, column);
	}

	/* An inferred member has its business key and nothing else. */
	*unfilled =
		spec->inferring ? NULL : resolve_lookups(plan, requests, &filled);
	foreach_ptr(Lookup, lookup, plan->lookups)
		foreach_int(attnum, lookup->fills)
			add_written(plan, (AttrNumber) attnum, InvalidAttrNumber);
	return filled;
}

/*
 * A period's surrogate is not guessed, as the tables that reference it are
 * planned without its source.  Ask for it now, rather than fail on a null.
 */
static void
refuse_unnamed_surrogate(const LoadPlan *plan, const Bitmapset *filled)
{
	AttrNumber first = first_column_if_surrogate(plan->target);
	const TriggerDesc *triggers = plan->target->trigdesc;

	if (first != InvalidAttrNumber && !bms_is_member(first, filled) &&
		column_of(plan->target, first)->attnotnull &&
		build_column_default(plan->target, first) == NULL &&
		(triggers == NULL || !triggers->trig_insert_before_row))
		ereport(
			ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
			errmsg("nothing fills %s, which cannot be null",
				   describe_column(plan->target, first)),
			errhint(
				"If it is the surrogate key, name it in \"surrogate\" in the table's entry of loads."));
}

void
check_columns(const LoadPlan *plan, const Bitmapset *filled,
			  const ForeignKey *unfilled)
{
	const RowSource *source = plan->spec->source;
	Bitmapset *settled = bms_copy(filled);

	/* A misspelt source column must not be replaced by made-up numbers. */
	if (plan->surrogate != NULL && plan->spec->period == NULL &&
		plan_column_of(plan, plan->surrogate->column) == NO_COLUMN)
		settled = bms_del_member(settled, plan->surrogate->column);
	/* A period looks new keys up, so the source's column is unused, not
	 * misspelt. */
	if (plan->spec->period != NULL && unfilled != NULL)
		report_unfilled(plan, unfilled, filled);
	if (!plan->spec->inferring)
		refuse_near_misses(source, plan->converter->used, plan->target,
						   settled);
	if (plan->nwritten == 0)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("no column of %s matches a column of %s", source->label,
				   plan->label),
			errhint("Columns match by name; rename them in a source query."));
	if (unfilled != NULL)
		report_unfilled(plan, unfilled, filled);
	if (plan->spec->period != NULL && plan->surrogate == NULL)
		refuse_unnamed_surrogate(plan, filled);
}
