/*
 * plan_event_time.c
 *	  When the facts of a star happened, if the options do not say.
 *
 * That is known only if a row has one time.  Between two, such as an order's
 * and a shipment's, a wrong choice would silently pick other versions.
 */
#include "postgres.h"

#include "access/relation.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/sql.h"
#include "base/types.h"
#include "load/business_key.h"
#include "load/plan.h"

static bool
is_one_time(Relation table, List *columns)
{
	return list_length(columns) == 1 &&
		   column_holds_times(table, linitial_int(columns));
}

static bool
is_calendar(Oid relid)
{
	Relation table = relation_open(relid, AccessShareLock);
	bool result = false;

	foreach_ptr(const UniqueKey, key, unique_keys(table, NULL, NULL))
		result |= is_one_time(table, key->columns);
	relation_close(table, NoLock);
	return result;
}

/*
 * Find the source's columns that give the target a time: *times has the dates
 * and timestamps, and *keys those that only lead to a row of a calendar.
 */
static void
find_times(const LoadPlan *plan, Bitmapset **times, Bitmapset **keys)
{
	for (AttrNumber column = 1; column <= plan->pinned->natts; column++)
		if (!column_of(plan->target, column)->attisdropped &&
			column_holds_times(plan->target, column) &&
			plan_source_has(plan, column))
			*times = bms_add_member(*times, plan_source_column(plan, column));
	foreach_ptr(const Lookup, lookup, plan->lookups)
	{
		Relation dimension = relation_open(lookup->request->dimension, NoLock);

		if (is_one_time(dimension, lookup->matches))
			*times = bms_add_member(*times, linitial_int(lookup->sources));
		else if (is_calendar(lookup->request->dimension))
			*keys = bms_add_member(*keys, linitial_int(lookup->sources));
		relation_close(dimension, NoLock);
	}
	foreach_ptr(const ForeignKey, key, plan->foreign_keys)
	{
		AttrNumber from = plan_source_column(plan, key->child_columns[0]);

		if (from != InvalidAttrNumber && is_calendar(key->parent))
			*keys = bms_add_member(*keys, from);
	}
}

/* Does the load give each row a date, a timestamp or a day of a calendar? */
bool
plan_writes_time(const LoadPlan *plan)
{
	Bitmapset *times = NULL;
	Bitmapset *keys = NULL;

	find_times(plan, &times, &keys);
	return !bms_is_empty(times) || !bms_is_empty(keys);
}

/* The source's columns that the load reads, or that are a dimension's. */
static Bitmapset *
explained_columns(const LoadPlan *plan)
{
	Bitmapset *columns = bms_copy(plan->spec->source->added);

	for (AttrNumber column = 1; column <= plan->pinned->natts; column++)
		if (!column_of(plan->target, column)->attisdropped)
			columns =
				bms_add_member(columns, plan_source_column(plan, column));
	foreach_ptr(const Lookup, lookup, plan->lookups)
		foreach_int(from, lookup->sources)
			columns = bms_add_member(columns, from);
	foreach_ptr(const LoadSpec, other, plan->spec->sharers)
	{
		Relation table = relation_open(other->target, AccessShareLock);

		for (AttrNumber column = 1;
			 column <= RelationGetNumberOfAttributes(table); column++)
			if (!column_of(table, column)->attisdropped)
				columns = bms_add_member(
					columns, source_find_column(
								 plan->spec->source,
								 NameStr(column_of(table, column)->attname)));
		relation_close(table, NoLock);
	}
	return columns;
}

/*
 * The source's column with the only time of a row.  Failing that, *candidates
 * names those that could hold a time, as unexplained text may.
 */
AttrNumber
plan_only_time(const LoadPlan *plan, StringInfo candidates)
{
	TupleDesc desc = plan->spec->source->desc;
	Bitmapset *explained = explained_columns(plan);
	Bitmapset *times = NULL;
	Bitmapset *others = NULL;
	int only;

	find_times(plan, &times, &others);
	for (int from = 1; from <= desc->natts; from++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, from - 1);

		if (column->attisdropped)
			continue;
		if (!bms_is_member(from, explained) &&
			(type_is_time(getBaseType(column->atttypid)) ||
			 type_is_text(getBaseType(column->atttypid))))
			others = bms_add_member(others, from);
		if (bms_is_member(from, times) || bms_is_member(from, others))
			append_item(candidates, "%s",
						quote_identifier(NameStr(column->attname)));
	}
	if (bms_is_subset(others, times) && bms_get_singleton_member(times, &only))
		return (AttrNumber) only;
	return InvalidAttrNumber;
}
