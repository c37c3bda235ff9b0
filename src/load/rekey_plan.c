/*
 * rekey_plan.c
 *	  Which columns of a fact table are rekeyed, and by what.
 *
 * "lookups" is read as for a load, so the same value serves both.  There is no
 * source, so only the dimension's side of an entry's "match" counts.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "load/plan.h"
#include "load/rekey_plan.h"
#include "load/survey.h"

static AttrNumber
fact_column(const LookupRequest *request)
{
	if (request->column != InvalidAttrNumber)
		return request->column;
	return request->key->child_columns[0];
}

/* The dimension's column whose values the fact's holds. */
static AttrNumber
referenced_column(const LookupRequest *request, Relation target,
				  Relation dimension)
{
	if (request->key == NULL || request->surrogate != NULL)
		return dimension_surrogate(request, target, dimension, NULL);
	if (request->key->ncolumns > 1)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"cannot rekey by foreign key \"%s\" of %s, which has several columns",
				request->key->name, relation_name(request->key->child)),
			errhint(
				"Load the facts again with key and overwrite, or leave these columns alone with null in lookups."));
	return request->key->parent_columns[0];
}

/* The dimension's columns that the entry names; NIL if it names none. */
static List *
named_key(const LookupRequest *request, Relation dimension)
{
	TupleDesc desc = RelationGetDescr(dimension);
	char *label = relation_name(request->dimension);
	List *key = NIL;

	foreach_ptr(const char, name, request->match_columns)
		key = list_append_unique_int(
			key, require_column_in_json(desc, name, label, "lookups"));
	if (request->sources != NULL &&
		text_as_qualified_name(request->sources) == NIL &&
		strchr(request->sources, ',') == NULL)
		return NIL;
	foreach_ptr(const char, name,
				request->sources ? parse_names(request->sources, "lookups") :
								   NIL)
		key = list_append_unique_int(key, find_column(desc, name, label));
	return list_member_int(key, InvalidAttrNumber) ||
				   list_length(key) > INDEX_MAX_KEYS ?
			   NIL :
			   key;
}

/*
 * The dimension's business key.  NIL if a member has one row, so that the
 * validity columns are ordinary ones.
 */
static List *
member_key(const LookupRequest *request, Relation dimension,
		   const Validity *validity, const char *column)
{
	Bitmapset *referenced = NULL;
	List *named = named_key(request, dimension);
	List *keys = NIL;
	bool has_whole_key = false;

	for (int i = 0; request->key != NULL && i < request->key->ncolumns; i++)
		referenced =
			bms_add_member(referenced, request->key->parent_columns[i]);
	foreach_ptr(const UniqueKey, key,
				unique_keys(dimension, referenced, validity_columns(validity)))
	{
		if (!key->whole && !bms_is_member(0, key->set))
			keys = lappend(keys, key->columns);
		has_whole_key |=
			key->whole &&
			(named ? list_difference_int(key->columns, named) == NIL :
					 request->key != NULL);
	}

	if (request->match_columns == NIL && list_length(keys) == 1)
		return linitial(keys);
	if (has_whole_key && (named != NIL || keys == NIL) &&
		strcmp(request->validity, DEFAULT_VALIDITY) == 0)
		return NIL;
	if (named == NIL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot tell which columns of %s are the business key",
				   relation_name(request->dimension)),
			errhint(
				"Pass lookups => '{\"%s\": {\"match\": {\"key_column\": \"key_column\"}}}', or null to leave the column alone.",
				column));
	return named;
}

/*
 * A calendar's date or timestamp: the one that the entry names, or else the
 * one with a unique index, or else the only one.
 */
static AttrNumber
calendar_time(const LookupRequest *request, Relation calendar)
{
	List *times = request->match_columns ? named_key(request, calendar) : NIL;

	if (times == NIL)
		foreach_ptr(const UniqueKey, key, unique_keys(calendar, NULL, NULL))
			if (list_length(key->columns) == 1 &&
				column_holds_times(calendar, linitial_int(key->columns)))
				times = list_concat(times, key->columns);
	if (times == NIL)
		for (int column = 1; column <= RelationGetNumberOfAttributes(calendar);
			 column++)
			if (!column_of(calendar, (AttrNumber) column)->attisdropped &&
				column_holds_times(calendar, column))
				times = lappend_int(times, column);

	if (list_length(times) != 1 ||
		!column_holds_times(calendar, linitial_int(times)))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot tell which column of %s holds the event time",
				   relation_name(request->dimension)),
			errhint(
				"If it is a calendar, name its date in \"match\", in the entry of lookups for the column that references it."));
	return (AttrNumber) linitial_int(times);
}

/* A fact would move off the right version of a day that has two. */
static void
refuse_coarse_time(const RekeyColumn *plan, Relation table, AttrNumber time,
				   Relation dimension)
{
	if (!plan->request->time_is_whole &&
		time_precision(column_of(table, time)) <
			time_precision(column_of(dimension, plan->validity->from)))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s is coarser than %s", describe_column(table, time),
				   describe_column(dimension, plan->validity->from)),
			errdetail(
				"It cannot tell which version held when the fact happened."),
			errhint(
				"Name a finer event_time, or load the facts again with key and overwrite."));
}

static void
plan_time(RekeyColumn *plan, Relation target, Relation dimension,
		  List *requests)
{
	const LookupRequest *found = NULL;
	Relation calendar;
	AttrNumber time;

	plan->time =
		require_column(RelationGetDescr(target),
					   parse_name(plan->request->event_time, "event_time"),
					   relation_name(RelationGetRelid(target)), "event_time");
	if (column_holds_times(target, plan->time))
	{
		refuse_coarse_time(plan, target, plan->time, dimension);
		return;
	}

	foreach_ptr(const LookupRequest, request, requests)
		if (fact_column(request) == plan->time)
			found = request;
	if (found == NULL)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("%s cannot be the event_time",
				   describe_column(target, plan->time)),
			errdetail(
				"It is neither a date or timestamp nor a foreign key to a calendar."),
			errhint(
				"For a calendar without a foreign key, give \"dimension\" in the column's entry of lookups."));

	plan->calendar = found->dimension;
	calendar = relation_open(plan->calendar, AccessShareLock);
	time = calendar_time(found, calendar);
	refuse_coarse_time(plan, calendar, time, dimension);
	plan->calendar_columns =
		list_make2_int(referenced_column(found, target, calendar), time);
	require_all_rows_visible(plan->calendar);
	relation_close(calendar, NoLock);
}

/* NULL if the dimension keeps no history. */
static RekeyColumn *
plan_column(Relation target, Relation dimension, const LookupRequest *request,
			List *requests)
{
	RekeyColumn *plan = palloc0(sizeof(RekeyColumn));

	plan->request = request;
	plan->column = fact_column(request);
	plan->validity =
		validity_find(dimension, request->validity, request->history, false);
	if (plan->validity != NULL)
		plan->key =
			member_key(request, dimension, plan->validity,
					   NameStr(column_of(target, plan->column)->attname));
	if (plan->key == NIL)
		return NULL;

	plan->key_names = column_list(dimension, plan->key);
	plan->members = member_condition(
		dimension, member_predicate(dimension, plan->key,
									validity_columns(plan->validity), NULL));
	plan->surrogate = referenced_column(request, target, dimension);
	foreach_int(column, plan->key)
		require_key_type(dimension, (AttrNumber) column);
	require_key_type(dimension, plan->surrogate);
	require_column_right(RelationGetRelid(target), plan->column, ACL_UPDATE);
	require_all_rows_visible(request->dimension);
	plan_time(plan, target, dimension, requests);
	survey_tick(dimension, plan->validity, plan->key, plan->surrogate);
	return plan;
}

static int
by_column(const ListCell *a, const ListCell *b)
{
	return ((RekeyColumn *) lfirst(a))->column -
		   ((RekeyColumn *) lfirst(b))->column;
}

/* A RekeyColumn for each request whose dimension keeps history. */
List *
rekey_plan(Relation target, List *requests, Oid only_dimension)
{
	List *plans = NIL;
	Bitmapset *planned = NULL;

	foreach_ptr(const LookupRequest, request, requests)
	{
		Relation dimension;
		RekeyColumn *plan;

		/* A temporal key references the member, whatever its versions. */
		if ((OidIsValid(only_dimension) &&
			 request->dimension != only_dimension) ||
			(request->key != NULL && request->key->temporal) ||
			bms_is_member(fact_column(request), planned))
			continue;
		dimension = relation_open(request->dimension, AccessShareLock);
		plan = plan_column(target, dimension, request, requests);
		relation_close(dimension, NoLock);
		if (plan == NULL)
			continue;
		plans = lappend(plans, plan);
		planned = bms_add_member(planned, plan->column);
	}
	list_sort(plans, by_column);
	return plans;
}
