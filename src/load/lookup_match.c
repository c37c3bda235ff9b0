/*
 * lookup_match.c
 *	  Which columns of the dimension and of the source a lookup compares.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/types.h"
#include "load/plan.h"

/* How the same refresh_period call loads a table; NULL if it does not. */
const LoadSpec *
sibling_spec(const LoadPlan *plan, Oid relid)
{
	if (plan->spec->period != NULL)
		foreach_ptr(LoadSpec, spec, plan->spec->period->specs)
			if (spec->target == relid)
				return spec;
	return NULL;
}

static const char *
attribute_name(TupleDesc desc, int column)
{
	return NameStr(TupleDescAttr(desc, column - 1)->attname);
}

/*
 * The columns of "to" named like these of "from"; NIL unless it has them all.
 */
List *
namesakes(List *columns, TupleDesc from, TupleDesc to, const char *owner)
{
	List *result = NIL;

	foreach_int(attnum, columns)
	{
		AttrNumber column =
			attnum > 0 ? find_column(to, attribute_name(from, attnum), owner) :
						 InvalidAttrNumber;

		if (column == InvalidAttrNumber)
			return NIL;
		result = lappend_int(result, column);
	}
	return result;
}

/* The dimension's period column, if it holds one snapshot for each period. */
static AttrNumber
dimension_period(const LookupDraft *draft)
{
	const LoadPlan *plan = draft->plan;
	AttrNumber column;

	if (plan->spec->period == NULL)
		return InvalidAttrNumber;
	column = find_column(RelationGetDescr(draft->dimension),
						 attribute_name(RelationGetDescr(plan->target),
										plan->spec->period->column),
						 draft->label);
	if (sibling_spec(plan, RelationGetRelid(draft->dimension)) != NULL)
		return column;
	if (period_is_calendar(&plan->spec->period->range))
		return InvalidAttrNumber;

	foreach_ptr(const UniqueKey, key,
				unique_keys(draft->dimension, NULL, NULL))
		if (bms_is_member(column, key->set) && list_length(key->columns) > 1)
			return column;
	return InvalidAttrNumber;
}

static void
find_candidate_keys(LookupDraft *draft)
{
	Lookup *lookup = draft->lookup;
	Oid relid = RelationGetRelid(draft->dimension);
	const LoadSpec *sibling = sibling_spec(draft->plan, relid);
	const char *key = sibling ? sibling->key : lookup->request->member_key;
	AttrNumber period = dimension_period(draft);
	Bitmapset *ignored = validity_columns(lookup->validity);
	Bitmapset *copied = NULL;
	UniqueKey *named = palloc0(sizeof(UniqueKey));

	if (period != InvalidAttrNumber)
	{
		const LoadPeriod *own =
			(sibling ? sibling : draft->plan->spec)->period;

		lookup->condition = period_condition(own, relid, period);
		if (!period_is_calendar(&own->range))
			ignored = bms_add_member(ignored, period);
	}

	foreach_int(attnum, lookup->copies)
		copied = bms_add_member(copied, attnum);
	draft->keys = unique_keys(draft->dimension, copied, ignored);

	if (key == NULL && relid == draft->plan->spec->target)
		key = draft->plan->spec->key;
	if (key != NULL)
		named->columns = key_from_names(draft->dimension, key, ignored);
	foreach_ptr(const UniqueKey, unique, draft->keys)
		named->whole |=
			unique->whole &&
			list_difference_int(unique->columns, named->columns) == NIL;
	if (named->columns != NIL)
		draft->keys = list_make1(named);
}

/* Is the referenced key a natural one, with no sequence and no other key? */
static bool
copies_natural_key(const LookupDraft *draft)
{
	foreach_int(attnum, draft->lookup->copies)
		if (OidIsValid(column_sequence(draft->dimension, (AttrNumber) attnum)))
			return false;
	return draft->keys == NIL &&
		   !sibling_spec(draft->plan, draft->lookup->request->dimension);
}

/* Match by the one business key whose columns the source has by name. */
static bool
match_by_name(LookupDraft *draft)
{
	Lookup *lookup = draft->lookup;
	const RowSource *source = draft->plan->spec->source;
	TupleDesc dimension = RelationGetDescr(draft->dimension);
	List *candidates = NIL;

	/* A row's own key says nothing about the row that it references. */
	if (draft->dimension == draft->plan->target)
		return false;

	foreach_ptr(UniqueKey, key, draft->keys)
		candidates = lappend(candidates, key->columns);
	if (copies_natural_key(draft))
		candidates = list_make1(lookup->copies);

	foreach_ptr(List, columns, candidates)
	{
		List *sources =
			namesakes(columns, dimension, source->desc, source->label);

		if (sources == NIL)
			continue;
		if (lookup->sources != NIL)
			ereport(
				ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
				errmsg(
					"column \"%s\" could be looked up in %s by (%s) or by (%s)",
					lookup->column_name, draft->label,
					column_list(draft->dimension, lookup->matches),
					column_list(draft->dimension, columns)),
				errhint("Say which in lookups."));
		lookup->matches = columns;
		lookup->sources = sources;
	}
	return lookup->sources != NIL;
}

static bool
same_types(const LookupDraft *draft, List *columns)
{
	TupleDesc source = draft->plan->spec->source->desc;
	TupleDesc dimension = RelationGetDescr(draft->dimension);
	ListCell *column;
	ListCell *from;

	forboth(column, columns, from, draft->lookup->sources)
		if (getBaseType(
				TupleDescAttr(dimension, lfirst_int(column) - 1)->atttypid) !=
			getBaseType(TupleDescAttr(source, lfirst_int(from) - 1)->atttypid))
			return false;
	return true;
}

/* The business key that the short form's source columns stand for, or NIL. */
static List *
key_for_sources(const LookupDraft *draft)
{
	const Lookup *lookup = draft->lookup;
	List *by_name =
		namesakes(lookup->sources, draft->plan->spec->source->desc,
				  RelationGetDescr(draft->dimension), draft->label);
	List *by_length = NIL;
	List *by_type = NIL;

	foreach_ptr(UniqueKey, key, draft->keys)
	{
		List *columns = key->columns;

		if (list_length(columns) != list_length(lookup->sources) ||
			list_member_int(columns, 0))
			continue;
		if (by_name != NIL && list_difference_int(columns, by_name) == NIL)
			return by_name;
		by_length = lappend(by_length, columns);
		if (same_types(draft, columns))
			by_type = lappend(by_type, columns);
	}

	if (list_length(by_length) == 1)
		return linitial(by_length);
	if (list_length(by_type) == 1)
		return linitial(by_type);
	if (draft->keys == NIL && by_name != NIL &&
		draft->dimension != draft->plan->target)
		return by_name;

	/*
	 * An integer key may be a surrogate, which the source's numbers would
	 * match by chance.
	 */
	if (copies_natural_key(draft) &&
		list_length(lookup->copies) == list_length(lookup->sources) &&
		!type_is_integer(
			get_atttype(lookup->request->dimension,
						(AttrNumber) linitial_int(lookup->copies))))
		return lookup->copies;
	return NIL;
}

static void
match_as_requested(LookupDraft *draft)
{
	Lookup *lookup = draft->lookup;
	const LookupRequest *request = lookup->request;
	const RowSource *source = draft->plan->spec->source;
	List *names = request->match_sources;
	ListCell *cell;

	if (request->sources != NULL && strchr(request->sources, ',') == NULL)
		names = list_make1(unconstify(char *, request->sources));
	else if (request->sources != NULL)
		foreach_ptr(const char, name, parse_names(request->sources, "lookups"))
			names = lappend(names, unconstify(char *, quote_identifier(name)));
	if (list_length(names) > INDEX_MAX_KEYS)
		ereport(
			ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
			errmsg("a lookup cannot match more than %d columns",
				   INDEX_MAX_KEYS),
			errhint("Name only the columns of the dimension's business key."));

	foreach_ptr(const char, text, names)
		lookup->sources = lappend_int(
			lookup->sources, require_column_in_json(source->desc, text,
													source->label, "lookups"));
	foreach(cell, request->match_columns)
		lookup->matches = lappend_int(
			lookup->matches,
			require_column_in_json(RelationGetDescr(draft->dimension),
								   lfirst(cell), draft->label, "lookups"));

	if (lookup->sources == NIL)
		(void) match_by_name(draft);
	else if (lookup->matches == NIL)
		lookup->matches = key_for_sources(draft);

	if (lookup->matches == NIL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg(
				"cannot tell which columns of %s to match for column \"%s\"",
				draft->label, lookup->column_name),
			errhint(
				"Give \"match\": {\"dimension_column\": \"source_column\"} in its entry of lookups."));
}

/* Set the lookup's matches and sources; NIL if a guess finds none. */
void
choose_matches(LookupDraft *draft)
{
	find_candidate_keys(draft);
	if (draft->lookup->request->column != InvalidAttrNumber)
		match_as_requested(draft);
	else
		(void) match_by_name(draft);
}
