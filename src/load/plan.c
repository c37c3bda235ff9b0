/*
 * plan.c
 *	  What a load will do with each column.
 *
 * A column of the target is kept by the load itself (the surrogate, the
 * validity, the period), or filled by a lookup, or matched with the source by
 * name, or left to its default; in that order of precedence.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "base/errors.h"
#include "base/names.h"
#include "base/rights.h"
#include "join/table_read.h"
#include "load/business_key.h"
#include "load/plan.h"

static Form_pg_attribute
target_attribute(const LoadPlan *plan, AttrNumber column)
{
	return TupleDescAttr(RelationGetDescr(plan->target), column - 1);
}

static bool
source_has(const LoadPlan *plan, AttrNumber column)
{
	const RowSource *source = plan->spec->source;

	return find_column(source->desc,
					   NameStr(target_attribute(plan, column)->attname),
					   source->label) != InvalidAttrNumber;
}

static void
plan_history(LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;
	bool isnull = false;

	if (spec->changed_at != NULL && spec->on_absent == ABSENT_CLOSE)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("on_absent => 'close' cannot be used with changed_at"),
			errdetail(
				"A change log does not list the members that stay the same."));

	plan->versioning =
		spec->changed_at != NULL || spec->on_absent == ABSENT_CLOSE ||
		(spec->track != NULL && parse_qualified_names(spec->track, "track"));
	plan->validity =
		validity_find(plan->target, spec->validity, plan->versioning);

	/* Times that the source brings along are attributes like any other. */
	if (plan->validity != NULL && !plan->versioning &&
		(source_has(plan, plan->validity->from) ||
		 source_has(plan, plan->validity->to)))
		plan->validity = NULL;
	if (plan->validity == NULL)
		return;

	plan->as_of =
		spec->inferring ?
			validity_beginning(plan->validity) :
			cast_to_column(target_attribute(plan, plan->validity->from),
						   TIMESTAMPTZOID, TimestampTzGetDatum(spec->as_of),
						   &isnull);
	if (plan->versioning && spec->changed_at == NULL &&
		end_moment(plan->validity, plan->as_of, false) == MOMENT_OPEN)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("as_of is not before the open end of versions in %s",
					   plan->label));
}

static void
plan_inference(LoadPlan *plan)
{
	AttrNumber column = find_flag_column(plan->target, "is_inferred");

	if (column != InvalidAttrNumber && !source_has(plan, column) &&
		getBaseType(target_attribute(plan, column)->atttypid) == BOOLOID)
		plan->is_inferred = column;
}

/* The columns that the source has no say in. */
static Bitmapset *
kept_columns(const LoadPlan *plan)
{
	const LoadPeriod *period = plan->spec->period;
	Bitmapset *columns = validity_columns(plan->validity);

	if (plan->is_inferred != InvalidAttrNumber)
		columns = bms_add_member(columns, plan->is_inferred);
	if (period != NULL)
		columns = bms_add_member(columns, period->column);
	if (plan->surrogate != NULL &&
		(period != NULL || !source_has(plan, plan->surrogate->column)))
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
			NameStr(target_attribute(plan, column)->attname)));
}

/* Add the columns that are written.  Returns all that are accounted for. */
static Bitmapset *
plan_written(LoadPlan *plan, const ForeignKey **unfilled)
{
	const LoadSpec *spec = plan->spec;
	int natts = RelationGetNumberOfAttributes(plan->target);
	List *requests =
		lookup_requests_parse(spec, plan->target, plan->foreign_keys);
	Bitmapset *filled = kept_columns(plan);
	AttrNumber *matches =
		match_columns(spec->source, plan->target,
					  bms_union(filled, columns_for_lookups(plan, requests)));
	ListCell *lookup;
	ListCell *cell;

	plan->attributes = palloc(sizeof(AttrNumber) * natts);
	for (AttrNumber column = 1; column <= natts; column++)
	{
		if (matches[column] != InvalidAttrNumber)
			add_written(plan, column, matches[column]);
		if (matches[column] != InvalidAttrNumber ||
			target_attribute(plan, column)->attgenerated)
			filled = bms_add_member(filled, column);
	}

	/* An inferred member has its business key and nothing else. */
	*unfilled =
		spec->inferring ? NULL : resolve_lookups(plan, requests, &filled);
	foreach(lookup, plan->lookups)
		foreach(cell, ((Lookup *) lfirst(lookup))->fills)
			add_written(plan, (AttrNumber) lfirst_int(cell),
						InvalidAttrNumber);
	return filled;
}

static int
add_number(LoadPlan *plan)
{
	return converter_add(plan->converter, InvalidAttrNumber, INT8OID, -1,
						 InvalidOid, NULL);
}

static void
plan_kept(LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;
	bool ordered = spec->order_by != NULL;

	plan->number_column = ordered ? add_number(plan) : NO_COLUMN;
	plan->rank_column = ordered ? add_number(plan) : NO_COLUMN;
	plan->start_column = plan->end_column = NO_COLUMN;
	if (spec->changed_at != NULL)
	{
		plan->start_column = converter_add_for_column(
			plan->converter,
			require_column(spec->source->desc,
						   parse_name(spec->changed_at, "changed_at"),
						   spec->source->label, "changed_at"),
			plan->target, plan->validity->from);
		plan->end_column = add_number(plan);
	}
	plan->kept.ncolumns = plan->converter->layout.ncolumns;
}

static void
plan_rejects(LoadPlan *plan)
{
	Converter *converter = plan->converter;
	TupleDesc source = plan->spec->source->desc;
	Bitmapset *used = bms_copy(converter->used);

	plan->reason_column = plan->original_column = NO_COLUMN;
	if (!OidIsValid(plan->spec->rejects))
		return;

	plan->reason_column = converter_add(converter, InvalidAttrNumber, TEXTOID,
										-1, DEFAULT_COLLATION_OID, NULL);
	plan->original_column = plan->reason_column + 1;
	for (AttrNumber column = 1; column <= source->natts; column++)
	{
		Form_pg_attribute original = TupleDescAttr(source, column - 1);

		(void) converter_add(converter, column, original->atttypid,
							 original->atttypmod, original->attcollation,
							 NULL);
	}

	/* Carrying a column along does not load it. */
	converter->used = used;
}

/*
 * A period's surrogate is not guessed, as the tables that reference it are
 * planned without its source.  But say so, rather than fail on a null.
 */
static void
refuse_unnamed_surrogate(const LoadPlan *plan, const Bitmapset *filled)
{
	AttrNumber first = first_column_if_surrogate(plan->target);
	const TriggerDesc *triggers = plan->target->trigdesc;

	if (first != InvalidAttrNumber && !bms_is_member(first, filled) &&
		target_attribute(plan, first)->attnotnull &&
		build_column_default(plan->target, first) == NULL &&
		(triggers == NULL || !triggers->trig_insert_before_row))
		ereport(
			ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
			errmsg("nothing fills %s, which cannot be null",
				   describe_column(plan->target, first)),
			errhint(
				"If it is the surrogate key, name it in \"surrogate\" in the table's entry of loads."));
}

static void
check_columns(const LoadPlan *plan, const Bitmapset *filled,
			  const ForeignKey *unfilled)
{
	const RowSource *source = plan->spec->source;
	Bitmapset *settled = bms_copy(filled);

	/* A misspelt source column must not be replaced by made-up numbers. */
	if (plan->surrogate != NULL && plan->spec->period == NULL &&
		plan_column_of(plan, plan->surrogate->column) == NO_COLUMN)
		settled = bms_del_member(settled, plan->surrogate->column);
	/* A foreign key that must not be copied from its namesake is no typo. */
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

static void
hold_open(LoadPlan *plan, Oid relid)
{
	if (OidIsValid(relid) && relid != plan->spec->target)
		plan->held =
			lappend(plan->held, relation_open(relid, AccessShareLock));
}

/*
 * Locks do not stop this session, and a function in the source could alter a
 * table whose column types the plan has noted.  PostgreSQL refuses that while
 * the table is open.
 */
static void
hold_other_tables(LoadPlan *plan)
{
	ListCell *cell;

	foreach(cell, plan->lookups)
		hold_open(plan, ((Lookup *) lfirst(cell))->request->dimension);
	foreach(cell, plan->foreign_keys)
		hold_open(plan, ((ForeignKey *) lfirst(cell))->parent);
	hold_open(plan, plan->spec->rejects);
}

void
plan_close(const LoadPlan *plan)
{
	ListCell *cell;

	foreach(cell, plan->held)
		relation_close(lfirst(cell), NoLock);
	table_close(plan->target, NoLock);
}

/* Plan a load whose locks are held.  The caller ends with plan_close(). */
LoadPlan *
plan_load(const LoadSpec *spec)
{
	LoadPlan *plan = palloc0(sizeof(LoadPlan));
	const ForeignKey *unfilled;
	Bitmapset *filled;

	plan->spec = spec;
	plan->target = table_open(spec->target, AccessShareLock);
	plan->label = relation_name(spec->target);
	plan->foreign_keys = foreign_keys_of(spec->target);
	plan->converter = converter_create(spec->source);

	if (spec->kind == LOAD_DIMENSION)
	{
		plan_history(plan);
		plan_inference(plan);
	}
	plan->surrogate = choose_surrogate(plan);
	filled = plan_written(plan, &unfilled);
	plan_kept(plan);
	stage_lookup_inputs(plan);
	plan_order(plan);
	plan_rejects(plan);
	hold_other_tables(plan);
	plan->kept.columns = plan->converter->layout.columns;
	check_columns(plan, filled, unfilled);

	plan->surrogate_column =
		plan->surrogate ? plan_column_of(plan, plan->surrogate->column) :
						  NO_COLUMN;
	plan_key(plan);
	plan_roles(plan);
	return plan;
}

/* Where the staged row has a column of the target; NO_COLUMN if nowhere. */
int
plan_column_of(const LoadPlan *plan, AttrNumber attribute)
{
	for (int i = 0; i < plan->nwritten; i++)
		if (plan->attributes[i] == attribute)
			return i;
	return NO_COLUMN;
}

bool
plan_column_is_key(const LoadPlan *plan, int column)
{
	for (int i = 0; i < plan->nkeys; i++)
		if (plan->key_columns[i] == column)
			return true;
	return false;
}

/* Does any column have one of these roles? */
bool
plan_has_role(const LoadPlan *plan, int roles)
{
	for (int i = 0; i < plan->nwritten; i++)
		if (plan->roles[i] & roles)
			return true;
	return false;
}

/* The number of a staged row in the source. */
int64
plan_row_number(const LoadPlan *plan, const Datum *values, int64 position)
{
	return plan->number_column == NO_COLUMN ?
			   position :
			   DatumGetInt64(values[plan->number_column]);
}

/* A staged row's business key, as (names)=(values). */
char *
plan_describe_key(const LoadPlan *plan, const Datum *values, const bool *nulls)
{
	List *attributes = NIL;

	for (int i = 0; i < plan->nkeys; i++)
		attributes =
			lappend_int(attributes, plan->attributes[plan->key_columns[i]]);
	return psprintf("(%s)=(%s)", column_list(plan->target, attributes),
					values_for_message(&plan->kept, values, nulls,
									   plan->key_columns, plan->nkeys));
}

/* SQL that keeps the table "t" to the period. */
char *
period_condition(const LoadPeriod *period, Oid relid, AttrNumber column)
{
	return psprintf("%s OPERATOR(pg_catalog.=) %d",
					column_reference(relid, column), period->value);
}
