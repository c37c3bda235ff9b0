/*
 * outline.c
 *	  What a load would do, for a caller that runs many.
 *
 * The answers come from the load's own plan, so they cannot differ from what
 * it later does.  Nothing here reads a row of the source.
 */
#include "postgres.h"

#include "access/relation.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/types.h"
#include "load/outline.h"
#include "load/pipeline.h"
#include "source/convert_read.h"

/* The lookup's request, with the dimension's columns that it matched. */
static LookupRequest *
settled_request(const Lookup *lookup)
{
	LookupRequest *request = palloc(sizeof(LookupRequest));

	*request = *lookup->request;
	request->match_columns = NIL;
	foreach_int(column, lookup->matches)
		request->match_columns =
			lappend(request->match_columns,
					pstrdup(quote_identifier(get_attname(
						request->dimension, (AttrNumber) column, false))));
	return request;
}

/* Can this column stand for the source's time when a version is chosen? */
static bool
keeps_time(Form_pg_attribute kept, Form_pg_attribute given,
		   const Lookup *lookup)
{
	Relation dimension = relation_open(lookup->request->dimension, NoLock);
	int needed = time_precision(column_of(dimension, lookup->validity->from));

	relation_close(dimension, NoLock);
	if (type_is_time(getBaseType(given->atttypid)))
		needed = Min(needed, time_precision(given));
	return type_is_time(getBaseType(kept->atttypid)) &&
		   time_precision(kept) >= needed;
}

static bool
calendar_keeps_time(const Lookup *calendar, Form_pg_attribute given,
					const Lookup *lookup)
{
	Relation table;
	bool keeps;

	if (!equal(calendar->sources, list_make1_int(given->attnum)) ||
		list_length(calendar->fills) > 1 || calendar->validity != NULL)
		return false;
	table = relation_open(calendar->request->dimension, NoLock);
	keeps = keeps_time(
		column_of(table, (AttrNumber) linitial_int(calendar->matches)), given,
		lookup);
	relation_close(table, NoLock);
	return keeps;
}

static LookupRequest *
request_at(const LoadPlan *plan, const Lookup *lookup, int time)
{
	LookupRequest *request = settled_request(lookup);

	request->event_time = pstrdup(quote_identifier(
		NameStr(column_of(plan->target, (AttrNumber) time)->attname)));
	request->time_is_whole = true;
	return request;
}

/* Find the lookup's time in a column of the target, or else in a calendar. */
static List *
rekey_requests(const LoadPlan *plan, const Lookup *lookup)
{
	AttrNumber from = converter_input(plan->converter, lookup->time_column);
	Form_pg_attribute given =
		TupleDescAttr(plan->spec->source->desc, from - 1);

	if (list_length(lookup->fills) > 1 ||
		(lookup->request->key != NULL && lookup->request->key->ncolumns > 1))
		return NIL;
	for (int i = 0; i < plan->nwritten; i++)
		if (converter_input(plan->converter, i) == from &&
			keeps_time(column_of(plan->target, plan->attributes[i]), given,
					   lookup))
			return list_make1(request_at(plan, lookup, plan->attributes[i]));
	foreach_ptr(const Lookup, other, plan->lookups)
		if (calendar_keeps_time(other, given, lookup))
			return list_make2(
				request_at(plan, lookup, linitial_int(other->fills)),
				settled_request(other));
	return NIL;
}

static List *
timed_lookups(const LoadPlan *plan)
{
	List *result = NIL;

	foreach_ptr(const Lookup, lookup, plan->lookups)
	{
		TimedLookup *timed;

		/* A row that is about one version stays with it. */
		if (lookup->time_column == NO_COLUMN || plan->versioning ||
			lookup->request->identity == IDENTITY_VERSION)
			continue;
		timed = palloc(sizeof(TimedLookup));
		*timed = (TimedLookup){lookup->request->dimension,
							   (AttrNumber) linitial_int(lookup->copies),
							   rekey_requests(plan, lookup)};
		result = lappend(result, timed);
	}
	return result;
}

static Oid
read_at_as_of(const LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;

	foreach_ptr(const Lookup, lookup, plan->lookups)
		if (lookup->validity != NULL && lookup->time_column == NO_COLUMN &&
			lookup->request->event_time == NULL &&
			!validity_find(plan->target, spec->validity, spec->history,
						   false) &&
			plan_writes_time(plan))
			return lookup->request->dimension;
	return InvalidOid;
}

/* This raises every error that the load would, short of reading its rows. */
LoadOutline
load_outline(const LoadSpec *spec)
{
	const LoadPlan *plan = plan_load(spec);
	LoadOutline outline = {.timed_lookups = timed_lookups(plan),
						   .read_at_as_of = read_at_as_of(plan)};

	if (spec->source->read_values != NULL)
		outline.request = converter_request(plan->converter);
	if (OidIsValid(spec->rejects))
		(void) rejects_plan(plan);
	if (spec->partitions != NULL)
		(void) partition_stage(&(Load){.plan = plan}, &(Stage){NULL});
	if (plan->feed.scope_condition != NULL)
		statement_plan(statement_create(psprintf("SELECT 1 FROM %s t WHERE %s",
												 plan->label,
												 plan->feed.scope_condition)));
	for (int i = 0; i < plan->nwritten; i++)
	{
		AttrNumber from = converter_input(plan->converter, i);
		AttrNumber column = plan->attributes[i];

		if (from == InvalidAttrNumber)
			continue;
		outline.written = bms_add_member(outline.written, from);
		if (!list_member_int(plan->key, column) &&
			!bms_is_member(column, plan->mapping.claimed) &&
			!column_is_in_foreign_key(spec->target, column))
			outline.attributes = bms_add_member(outline.attributes, from);
	}
	plan_close(plan);
	return outline;
}

static Bitmapset *
supplied_columns(const LoadPlan *plan)
{
	Bitmapset *columns = NULL;

	for (AttrNumber column = 1; column <= plan->pinned->natts; column++)
		if (!column_of(plan->target, column)->attisdropped &&
			plan_source_has(plan, column))
			columns = bms_add_member(columns, column);
	return columns;
}

/* The target's columns for which the source has one. */
Bitmapset *
load_supplied_columns(const LoadSpec *spec)
{
	const LoadPlan *plan = plan_begin(spec);
	Bitmapset *columns = supplied_columns(plan);

	plan_close(plan);
	return columns;
}

static Bitmapset *
maintained_columns(LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;
	const Surrogate *surrogate = surrogate_find(plan->target, spec->surrogate);
	Bitmapset *columns = validity_columns(
		validity_find(plan->target, spec->validity, spec->history, false));

	plan_inference(plan);
	columns = bms_add_member(columns, plan->is_inferred);
	return bms_add_member(columns, surrogate ?
									   surrogate->column :
									   implied_surrogate(plan->target));
}

static bool
is_complete(LoadPlan *plan)
{
	Bitmapset *filled = supplied_columns(plan);
	List *requests =
		lookup_requests_parse(plan->spec, plan->target, plan->foreign_keys);
	bool any_supplied = !bms_is_empty(filled);
	Bitmapset *settled;

	filled = bms_del_members(filled, columns_for_lookups(plan, requests));
	filled = bms_add_members(filled, maintained_columns(plan));
	filled = bms_add_members(filled, plan->mapping.claimed);
	settled = bms_union(filled, columns_for_lookups(plan, requests));
	for (AttrNumber column = 1; column <= plan->pinned->natts; column++)
		if (!column_of(plan->target, column)->attisdropped &&
			!bms_is_member(column, settled) &&
			!column_has_default(plan->target, column) &&
			!column_is_in_foreign_key(plan->spec->target, column))
			return false;
	return resolve_lookups(plan, requests, &filled) == NULL &&
		   (any_supplied || plan->lookups != NIL);
}

/*
 * Would each column of a dimension be filled from the source, maintained by
 * the load, looked up or left to a default?
 */
bool
load_fills_every_column(const LoadSpec *spec)
{
	LoadPlan *plan = plan_begin(spec);
	bool complete = is_complete(plan);

	plan_close(plan);
	return complete;
}
