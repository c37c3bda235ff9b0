/*
 * plan_lookups.c
 *	  Working out which columns are looked up, where, and by what.
 *
 * Entries of "lookups" come first.  Any foreign key that is still unfilled is
 * then looked up by its parent's business key, if the source has columns of
 * those names.
 */
#include "postgres.h"

#include "access/relation.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/errors.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/types.h"
#include "load/business_key.h"
#include "load/plan.h"

/* A lookup while it is worked out. */
typedef struct Resolution
{
	LoadPlan *plan;
	Lookup *lookup;
	Relation dimension;
	const char *label;
	List *keys; /* UniqueKey, that could be its business key */
} Resolution;

/* How the same refresh_period call loads a table; NULL if it does not. */
static const LoadSpec *
sibling_spec(const LoadPlan *plan, Oid relid)
{
	ListCell *cell;

	if (plan->spec->period != NULL)
		foreach(cell, plan->spec->period->specs)
			if (((LoadSpec *) lfirst(cell))->target == relid)
				return lfirst(cell);
	return NULL;
}

/* A key that this very call makes up cannot be in the source. */
static Bitmapset *
add_regenerated(const LoadPlan *plan, const ForeignKey *key,
				Bitmapset *columns)
{
	const LoadSpec *sibling = sibling_spec(plan, key->parent);
	Relation parent;
	const Surrogate *surrogate;

	if (sibling == NULL)
		return columns;
	parent = relation_open(key->parent, AccessShareLock);
	surrogate = surrogate_find(parent, sibling->surrogate);
	relation_close(parent, NoLock);

	for (int i = 0; surrogate != NULL && i < key->ncolumns; i++)
		if (key->parent_columns[i] == surrogate->column)
			columns = bms_add_member(columns, key->child_columns[i]);
	return columns;
}

/* The target's columns that must not be matched with the source by name. */
Bitmapset *
columns_for_lookups(const LoadPlan *plan, List *requests)
{
	Bitmapset *columns = NULL;
	ListCell *cell;

	foreach(cell, requests)
		columns =
			bms_add_member(columns, ((LookupRequest *) lfirst(cell))->column);
	foreach(cell, plan->foreign_keys)
		columns = add_regenerated(plan, lfirst(cell), columns);
	return columns;
}

static const char *
attribute_name(TupleDesc desc, int column)
{
	return NameStr(TupleDescAttr(desc, column - 1)->attname);
}

/*
 * The columns of "to" named like these of "from"; NIL unless it has them all.
 */
static List *
namesakes(List *columns, TupleDesc from, TupleDesc to, const char *owner)
{
	List *result = NIL;
	ListCell *cell;

	foreach(cell, columns)
	{
		AttrNumber column =
			lfirst_int(cell) > 0 ?
				find_column(to, attribute_name(from, lfirst_int(cell)),
							owner) :
				InvalidAttrNumber;

		if (column == InvalidAttrNumber)
			return NIL;
		result = lappend_int(result, column);
	}
	return result;
}

/* What a column with no foreign key is copied from. */
static AttrNumber
dimension_surrogate(const Resolution *resolution)
{
	const LookupRequest *request = resolution->lookup->request;
	const LoadSpec *sibling =
		sibling_spec(resolution->plan, request->dimension);
	Relation dimension = resolution->dimension;
	TupleDesc desc = RelationGetDescr(dimension);
	const Surrogate *surrogate;
	List *same_name;
	AttrNumber first;
	ListCell *cell;

	if (request->surrogate != NULL)
		return require_json_column(desc, request->surrogate,
								   resolution->label);

	surrogate = surrogate_find(dimension, sibling ? sibling->surrogate : NULL);
	if (surrogate != NULL)
		return surrogate->column;

	same_name = namesakes(list_make1_int(request->column),
						  RelationGetDescr(resolution->plan->target), desc,
						  resolution->label);
	if (same_name != NIL && dimension != resolution->plan->target)
		return (AttrNumber) linitial_int(same_name);

	/* Last, the rule by which load_dimension fills such a table. */
	first = first_column_if_surrogate(dimension);
	foreach(cell, request->match_columns)
		if (require_json_column(desc, lfirst(cell), resolution->label) ==
			first)
			first = InvalidAttrNumber;
	if (first == InvalidAttrNumber)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot tell which column of %s is the surrogate key",
					   resolution->label),
				errhint("Give \"surrogate\" in its entry of lookups."));
	return first;
}

static void
choose_fills(Resolution *resolution, const Bitmapset *filled)
{
	Lookup *lookup = resolution->lookup;
	const LookupRequest *request = lookup->request;
	TupleDesc target = RelationGetDescr(resolution->plan->target);
	ListCell *cell;

	if (request->key == NULL || request->surrogate != NULL)
	{
		lookup->fills = list_make1_int(request->column);
		lookup->copies = list_make1_int(dimension_surrogate(resolution));
	}
	else
		for (int i = 0; i < request->key->ncolumns; i++)
			if (!bms_is_member(request->key->child_columns[i], filled))
			{
				lookup->fills =
					lappend_int(lookup->fills, request->key->child_columns[i]);
				lookup->copies = lappend_int(lookup->copies,
											 request->key->parent_columns[i]);
			}

	lookup->column_name =
		attribute_name(target, request->column ? request->column :
												 linitial_int(lookup->fills));
	foreach(cell, lookup->fills)
		lookup->not_null =
			lookup->not_null ||
			column_refuses_null(TupleDescAttr(target, lfirst_int(cell) - 1));
}

/* The dimension's period column, if it holds one snapshot for each period. */
static AttrNumber
dimension_period(const Resolution *resolution)
{
	const LoadPlan *plan = resolution->plan;
	AttrNumber column;
	ListCell *cell;

	if (plan->spec->period == NULL)
		return InvalidAttrNumber;
	column = find_column(RelationGetDescr(resolution->dimension),
						 attribute_name(RelationGetDescr(plan->target),
										plan->spec->period->column),
						 resolution->label);
	if (sibling_spec(plan, RelationGetRelid(resolution->dimension)) != NULL)
		return column;

	foreach(cell, unique_keys(resolution->dimension, NULL, NULL))
	{
		const UniqueKey *key = lfirst(cell);

		if (bms_is_member(column, key->set) && list_length(key->columns) > 1)
			return column;
	}
	return InvalidAttrNumber;
}

static void
find_candidate_keys(Resolution *resolution)
{
	Lookup *lookup = resolution->lookup;
	Oid relid = RelationGetRelid(resolution->dimension);
	const LoadSpec *sibling = sibling_spec(resolution->plan, relid);
	AttrNumber period = dimension_period(resolution);
	Bitmapset *ignored = validity_columns(lookup->validity);
	Bitmapset *copied = NULL;
	UniqueKey *named = palloc0(sizeof(UniqueKey));
	ListCell *cell;

	if (period != InvalidAttrNumber)
	{
		lookup->condition =
			period_condition(resolution->plan->spec->period, relid, period);
		ignored = bms_add_member(ignored, period);
	}

	foreach(cell, lookup->copies)
		copied = bms_add_member(copied, lfirst_int(cell));
	resolution->keys = unique_keys(resolution->dimension, copied, ignored);

	if (sibling != NULL && sibling->key != NULL)
		named->columns =
			key_from_names(resolution->dimension, sibling->key, ignored);
	else if (relid == resolution->plan->spec->target &&
			 resolution->plan->spec->key != NULL)
		named->columns = key_from_names(resolution->dimension,
										resolution->plan->spec->key, ignored);
	if (named->columns != NIL)
		resolution->keys = list_make1(named);
}

/* A key that the dimension does not make up can be its own business key. */
static bool
copies_natural_key(const Resolution *resolution)
{
	ListCell *cell;

	foreach(cell, resolution->lookup->copies)
		if (OidIsValid(column_sequence(resolution->dimension,
									   (AttrNumber) lfirst_int(cell))))
			return false;
	return resolution->keys == NIL &&
		   !sibling_spec(resolution->plan,
						 resolution->lookup->request->dimension);
}

/* Match by the one business key whose columns the source has by name. */
static bool
match_by_name(Resolution *resolution)
{
	Lookup *lookup = resolution->lookup;
	const RowSource *source = resolution->plan->spec->source;
	TupleDesc dimension = RelationGetDescr(resolution->dimension);
	List *candidates = NIL;
	ListCell *cell;

	/* A row's own key says nothing about the row that it references. */
	if (resolution->dimension == resolution->plan->target)
		return false;

	foreach(cell, resolution->keys)
		candidates =
			lappend(candidates, ((UniqueKey *) lfirst(cell))->columns);
	if (copies_natural_key(resolution))
		candidates = list_make1(lookup->copies);

	foreach(cell, candidates)
	{
		List *sources =
			namesakes(lfirst(cell), dimension, source->desc, source->label);

		if (sources == NIL)
			continue;
		if (lookup->sources != NIL)
			ereport(
				ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
				errmsg(
					"column \"%s\" could be looked up in %s by (%s) or by (%s)",
					lookup->column_name, resolution->label,
					column_list(resolution->dimension, lookup->matches),
					column_list(resolution->dimension, lfirst(cell))),
				errhint("Say which in lookups."));
		lookup->matches = lfirst(cell);
		lookup->sources = sources;
	}
	return lookup->sources != NIL;
}

static bool
same_types(const Resolution *resolution, List *columns)
{
	TupleDesc source = resolution->plan->spec->source->desc;
	TupleDesc dimension = RelationGetDescr(resolution->dimension);
	ListCell *column;
	ListCell *from;

	forboth(column, columns, from, resolution->lookup->sources)
		if (getBaseType(
				TupleDescAttr(dimension, lfirst_int(column) - 1)->atttypid) !=
			getBaseType(TupleDescAttr(source, lfirst_int(from) - 1)->atttypid))
			return false;
	return true;
}

/* The business key that the short form's source columns stand for, or NIL. */
static List *
key_for_sources(const Resolution *resolution)
{
	const Lookup *lookup = resolution->lookup;
	List *by_name =
		namesakes(lookup->sources, resolution->plan->spec->source->desc,
				  RelationGetDescr(resolution->dimension), resolution->label);
	List *by_length = NIL;
	List *by_type = NIL;
	ListCell *cell;

	foreach(cell, resolution->keys)
	{
		List *columns = ((UniqueKey *) lfirst(cell))->columns;

		if (list_length(columns) != list_length(lookup->sources) ||
			list_member_int(columns, 0))
			continue;
		if (by_name != NIL && list_difference_int(columns, by_name) == NIL)
			return by_name;
		by_length = lappend(by_length, columns);
		if (same_types(resolution, columns))
			by_type = lappend(by_type, columns);
	}

	if (list_length(by_length) == 1)
		return linitial(by_length);
	if (list_length(by_type) == 1)
		return linitial(by_type);
	if (resolution->keys == NIL && by_name != NIL &&
		resolution->dimension != resolution->plan->target)
		return by_name;

	/* An integer may well be a surrogate, which some other number is not. */
	if (copies_natural_key(resolution) &&
		list_length(lookup->copies) == list_length(lookup->sources) &&
		!type_is_integer(
			get_atttype(lookup->request->dimension,
						(AttrNumber) linitial_int(lookup->copies))))
		return lookup->copies;
	return NIL;
}

static void
match_as_requested(Resolution *resolution)
{
	Lookup *lookup = resolution->lookup;
	const LookupRequest *request = lookup->request;
	const RowSource *source = resolution->plan->spec->source;
	List *names = request->match_sources;
	ListCell *cell;

	if (request->sources != NULL && strchr(request->sources, ',') == NULL)
		names = list_make1(unconstify(char *, request->sources));
	else if (request->sources != NULL)
		foreach(cell, parse_names(request->sources, "lookups"))
			names = lappend(
				names, unconstify(char *, quote_identifier(lfirst(cell))));
	if (list_length(names) > INDEX_MAX_KEYS)
		ereport(
			ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
			errmsg("a lookup cannot match more than %d columns",
				   INDEX_MAX_KEYS),
			errhint("Name only the columns of the dimension's business key."));

	foreach(cell, names)
		lookup->sources = lappend_int(
			lookup->sources,
			require_json_column(source->desc, lfirst(cell), source->label));
	foreach(cell, request->match_columns)
		lookup->matches = lappend_int(
			lookup->matches,
			require_json_column(RelationGetDescr(resolution->dimension),
								lfirst(cell), resolution->label));

	if (lookup->sources == NIL)
		(void) match_by_name(resolution);
	else if (lookup->matches == NIL)
		lookup->matches = key_for_sources(resolution);

	if (lookup->matches == NIL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg(
				"cannot tell which columns of %s to match for column \"%s\"",
				resolution->label, lookup->column_name),
			errhint(
				"Give \"match\": {\"dimension_column\": \"source_column\"} in its entry of lookups."));
}

/* A source's own identifiers would match some of the new keys by chance. */
static void
refuse_match_on_new_keys(const Resolution *resolution)
{
	const LoadSpec *sibling = sibling_spec(
		resolution->plan, RelationGetRelid(resolution->dimension));
	const Surrogate *surrogate =
		sibling ? surrogate_find(resolution->dimension, sibling->surrogate) :
				  NULL;

	if (surrogate != NULL &&
		list_member_int(resolution->lookup->matches, surrogate->column))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("column \"%s\" cannot be looked up by %s",
				   resolution->lookup->column_name,
				   describe_column(resolution->dimension, surrogate->column)),
			errdetail(
				"That is a surrogate, to which this call gives new values."),
			errhint(
				"Keep the source's identifier in another column of that table, and make that its \"key\"."));
}

static void
check_lookup(Resolution *resolution)
{
	Lookup *lookup = resolution->lookup;
	Oid relid = RelationGetRelid(resolution->dimension);
	ListCell *cell;

	foreach(cell, list_concat_copy(lookup->matches, lookup->copies))
		require_column_right(relid, (AttrNumber) lfirst_int(cell), ACL_SELECT);
	foreach(cell, lookup->matches)
		require_key_type(resolution->dimension, (AttrNumber) lfirst_int(cell));
	require_all_rows_visible(relid);
	lookup->match_names = column_list(resolution->dimension, lookup->matches);

	/* With one row for each key, validity columns are mere attributes. */
	foreach(cell, resolution->keys)
	{
		const UniqueKey *key = lfirst(cell);

		if (key->whole && lookup->validity != NULL &&
			strcmp(lookup->request->validity, DEFAULT_VALIDITY) == 0 &&
			list_difference_int(key->columns, lookup->matches) == NIL)
			lookup->validity = NULL;
	}
}

/* Add the lookup to the plan; false if it is a guess that finds nothing. */
static bool
resolve_lookup(LoadPlan *plan, const LookupRequest *request,
			   Bitmapset **filled)
{
	Lookup *lookup = palloc0(sizeof(Lookup));
	Resolution resolution = {
		plan, lookup, relation_open(request->dimension, AccessShareLock),
		relation_name(request->dimension)};
	ListCell *cell;

	lookup->request = request;
	lookup->validity =
		validity_find(resolution.dimension, request->validity, false);
	choose_fills(&resolution, *filled);
	find_candidate_keys(&resolution);

	if (request->column != InvalidAttrNumber)
		match_as_requested(&resolution);
	else
		(void) match_by_name(&resolution);

	if (lookup->matches != NIL)
	{
		refuse_match_on_new_keys(&resolution);
		check_lookup(&resolution);
		foreach(cell, lookup->fills)
			*filled = bms_add_member(*filled, lfirst_int(cell));
		plan->lookups = lappend(plan->lookups, lookup);
	}
	relation_close(resolution.dimension, NoLock);
	return lookup->matches != NIL;
}

/* Two roles of one dimension hardly ever mean the same source column. */
static void
refuse_twin_guess(const LoadPlan *plan)
{
	const Lookup *last = llast(plan->lookups);
	ListCell *cell;

	foreach(cell, plan->lookups)
	{
		const Lookup *other = lfirst(cell);

		if (other != last && other->request->column == InvalidAttrNumber &&
			equal(other->sources, last->sources))
			ereport(
				ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
				errmsg(
					"columns \"%s\" and \"%s\" of %s would both be looked up by (%s)",
					other->column_name, last->column_name, plan->label,
					last->match_names),
				errhint("Say in lookups which source column fills each."));
	}
}

static bool
is_filled(const ForeignKey *key, const Bitmapset *filled)
{
	for (int i = 0; i < key->ncolumns; i++)
		if (!bms_is_member(key->child_columns[i], filled))
			return false;
	return true;
}

/*
 * Set plan->lookups, and add the columns that they account for to *filled.
 * Returns a foreign key that nothing fills, if there is one.
 */
const ForeignKey *
resolve_lookups(LoadPlan *plan, List *requests, Bitmapset **filled)
{
	const ForeignKey *unfilled = NULL;
	Bitmapset *requested = NULL;
	ListCell *cell;

	foreach(cell, requests)
		requested = bms_add_member(requested,
								   ((LookupRequest *) lfirst(cell))->column);

	foreach(cell, requests)
	{
		const LookupRequest *request = lfirst(cell);
		Bitmapset *others =
			bms_del_member(bms_union(*filled, requested), request->column);

		if (!request->off && bms_is_member(request->column, *filled))
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s cannot be looked up",
					   describe_column(plan->target, request->column)),
				errdetail("It is generated, or the load itself fills it."));
		if (!request->off)
			(void) resolve_lookup(plan, request, &others);
		*filled = bms_add_members(*filled, bms_del_members(others, requested));
	}
	*filled = bms_add_members(*filled, requested);

	foreach(cell, plan->foreign_keys)
	{
		const ForeignKey *key = lfirst(cell);

		if (!is_filled(key, *filled) &&
			resolve_lookup(plan, lookup_request_default(plan->spec, key),
						   filled))
			refuse_twin_guess(plan);
	}

	/* Foreign keys may share columns, so one can be filled by a later one. */
	foreach(cell, plan->foreign_keys)
		if (unfilled == NULL && !is_filled(lfirst(cell), *filled))
			unfilled = lfirst(cell);
	return unfilled;
}
