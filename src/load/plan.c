/*
 * plan.c
 *	  Planning a load, and questions about the plan.
 *
 * The steps are in the plan_*.c files.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "base/names.h"
#include "join/table_read.h"
#include "load/plan.h"

static int
add_number(LoadPlan *plan)
{
	return converter_add(plan->converter, InvalidAttrNumber, INT8OID, -1,
						 InvalidOid, NULL);
}

/* Where a staged row has its own period, which period_stage.c checks. */
static int
stage_own_period(LoadPlan *plan)
{
	const LoadPeriod *period = plan->spec->period;
	char *name = describe_column(plan->target, period->column);
	AttrNumber from = plan_source_column(plan, period->column);
	int column = plan_column_of(plan, period->column);

	if (!period_is_calendar(&period->range))
		return from == InvalidAttrNumber ?
				   NO_COLUMN :
				   converter_add(plan->converter, from, INT8OID, -1,
								 InvalidOid, name);
	if (column == NO_COLUMN)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("%s is the period column, but %s does not supply it",
					   name, plan->spec->source->label),
				errhint("Add it to the source, or map it in \"columns\"."));
	return column;
}

static void
plan_kept(LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;
	bool ordered = spec->order_by != NULL || plan_sorts_by_newer(spec);

	plan->number_column = ordered ? add_number(plan) : NO_COLUMN;
	plan->rank_column = ordered ? add_number(plan) : NO_COLUMN;
	plan->first_column = plan->versioning && spec->changed_at == NULL &&
								 plan->validity->first_from != MOMENT_OPEN ?
							 add_number(plan) :
							 NO_COLUMN;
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
	plan_feed_columns(plan);
	plan->period_column = spec->period ? stage_own_period(plan) : NO_COLUMN;
	plan->kept.ncolumns = plan->converter->layout.ncolumns;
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
	foreach_ptr(Lookup, lookup, plan->lookups)
		hold_open(plan, lookup->request->dimension);
	foreach_ptr(ForeignKey, key, plan->foreign_keys)
		hold_open(plan, key->parent);
	hold_open(plan, plan->spec->rejects);
}

void
plan_close(const LoadPlan *plan)
{
	ListCell *cell;

	foreach(cell, plan->held)
		relation_close(lfirst(cell), NoLock);
	ReleaseTupleDesc(plan->pinned);
	table_close(plan->target, NoLock);
}

/* As much of a plan as tells which source column is meant for which column. */
LoadPlan *
plan_begin(const LoadSpec *spec)
{
	LoadPlan *plan = palloc0(sizeof(LoadPlan));

	plan->spec = spec;
	plan->target = table_open(spec->target, AccessShareLock);
	plan->pinned = RelationGetDescr(plan->target);
	PinTupleDesc(plan->pinned);
	plan->label = relation_name(spec->target);
	plan->foreign_keys = foreign_keys_of(spec->target);
	plan->converter = converter_create(spec->source);
	plan->converter->parse = parse_options_from_json(spec->parse);

	plan_mapping(plan);
	claim_stamped_columns(plan);
	return plan;
}

/* Plan a load whose locks are held.  The caller ends with plan_close(). */
LoadPlan *
plan_load(const LoadSpec *spec)
{
	LoadPlan *plan = plan_begin(spec);
	const ForeignKey *unfilled;
	Bitmapset *filled;

	if (spec->kind == LOAD_DIMENSION)
	{
		plan_history(plan);
		plan_inference(plan);
	}
	plan_surrogate(plan);
	filled = plan_written(plan, &unfilled);
	refuse_unkept_flags(plan, filled);
	stage_member_keys(plan);
	plan_kept(plan);
	plan_change_times(plan);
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
	plan_locator(plan);
	plan_conventions(plan);
	plan_identity(plan);
	plan_unknown_keys(plan);
	plan_roles(plan);
	plan_identity_roles(plan);
	plan_feed(plan);
	refuse_columns_left_null(plan, filled);
	return plan;
}

/*
 * ALTER TABLE refuses a table that this session has open, so close the target
 * meanwhile.  Its columns must not change, as the plan points to them.
 */
void
plan_alter_target(LoadPlan *plan, void (*alter)(void *arg), void *arg)
{
	table_close(plan->target, NoLock);
	alter(arg);
	plan->target = table_open(plan->spec->target, NoLock);
}

static void
describe_own_value(void *column)
{
	errcontext("the value that the load gives to column \"%s\"",
			   NameStr(((Form_pg_attribute) column)->attname));
}

/* The writers trust their input, so check a value that no cast has made. */
void
plan_check_own_value(const LoadPlan *plan, AttrNumber column, Datum value,
					 bool isnull)
{
	ErrorContextCallback context = {error_context_stack, describe_own_value};

	if (column <= 0 || !bms_is_member(column, plan->own_domains))
		return;
	context.arg = column_of(plan->target, column);
	error_context_stack = &context;
	domain_check(value, isnull, column_of(plan->target, column)->atttypid,
				 &plan->domain_checks[column - 1],
				 GetMemoryChunkContext(plan->domain_checks));
	error_context_stack = context.previous;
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
	return psprintf("(%s)=(%s)", plan->key_names,
					values_for_message(&plan->kept, values, nulls,
									   plan->key_columns, plan->nkeys));
}

/* SQL that keeps the table "t" to the period. */
char *
period_condition(const LoadPeriod *period, Oid relid, AttrNumber column)
{
	return period_range_condition(&period->range,
								  column_reference(relid, column), false);
}
