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

#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "load/plan.h"
#include "load/survey.h"

/* Add the columns that reference a surrogate which this call renumbers. */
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

	foreach_ptr(LookupRequest, request, requests)
		columns = bms_add_member(columns, request->column);
	foreach_ptr(const ForeignKey, key, plan->foreign_keys)
		columns = add_regenerated(plan, key, columns);
	return columns;
}

/* What a column with no foreign key is copied from. */
AttrNumber
dimension_surrogate(const LookupRequest *request, Relation target,
					Relation dimension, const LoadSpec *sibling)
{
	char *label = relation_name(request->dimension);
	TupleDesc desc = RelationGetDescr(dimension);
	const Surrogate *surrogate;
	List *same_name;
	AttrNumber first;

	if (request->surrogate != NULL)
		return require_column_in_json(desc, request->surrogate, label,
									  "lookups");

	surrogate = surrogate_find(dimension, sibling ? sibling->surrogate : NULL);
	if (surrogate != NULL)
		return surrogate->column;

	same_name = namesakes(list_make1_int(request->column),
						  RelationGetDescr(target), desc, label);
	if (same_name != NIL && dimension != target)
		return (AttrNumber) linitial_int(same_name);

	/* Last, the rule by which load_dimension fills such a table. */
	first = implied_surrogate(dimension);
	foreach_ptr(const char, text, request->match_columns)
		if (require_column_in_json(desc, text, label, "lookups") == first)
			first = InvalidAttrNumber;
	if (first == InvalidAttrNumber)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot tell which column of %s is the surrogate key",
					   label),
				errhint("Give \"surrogate\" in its entry of lookups."));
	return first;
}

static void
choose_fills(LookupDraft *draft, const Bitmapset *filled)
{
	Lookup *lookup = draft->lookup;
	const LookupRequest *request = lookup->request;
	Relation target = draft->plan->target;

	if (request->key == NULL || request->surrogate != NULL)
	{
		lookup->fills = list_make1_int(request->column);
		lookup->copies = list_make1_int(dimension_surrogate(
			request, target, draft->dimension,
			sibling_spec(draft->plan, request->dimension)));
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

	lookup->column_name = NameStr(
		column_of(target, request->column ? request->column :
											linitial_int(lookup->fills))
			->attname);
	foreach_int(attnum, lookup->fills)
		lookup->not_null =
			lookup->not_null || column_refuses_null(column_of(target, attnum));
}

/* The source cannot know new surrogates, so any match would be by chance. */
static void
refuse_match_on_new_keys(const LookupDraft *draft)
{
	const LoadSpec *sibling =
		sibling_spec(draft->plan, RelationGetRelid(draft->dimension));
	const Surrogate *surrogate =
		sibling ? surrogate_find(draft->dimension, sibling->surrogate) : NULL;

	if (surrogate != NULL &&
		list_member_int(draft->lookup->matches, surrogate->column))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("column \"%s\" cannot be looked up by %s",
				   draft->lookup->column_name,
				   describe_column(draft->dimension, surrogate->column)),
			errdetail(
				"That is a surrogate, to which this call gives new values."),
			errhint(
				"Keep the source's identifier in another column of that table, and make that its \"key\"."));
}

static void
check_lookup(LookupDraft *draft)
{
	Lookup *lookup = draft->lookup;
	Oid relid = RelationGetRelid(draft->dimension);

	foreach_int(attnum, list_concat_copy(lookup->matches, lookup->copies))
		require_column_right(relid, (AttrNumber) attnum, ACL_SELECT);
	foreach_int(attnum, lookup->matches)
		require_key_type(draft->dimension, (AttrNumber) attnum);
	require_all_rows_visible(relid);
	lookup->match_names = column_list(draft->dimension, lookup->matches);

	/* With one row for each key, validity columns are mere attributes. */
	foreach_ptr(const UniqueKey, key, draft->keys)
		if (key->whole && lookup->validity != NULL &&
			strcmp(lookup->request->validity, DEFAULT_VALIDITY) == 0 &&
			list_difference_int(key->columns, lookup->matches) == NIL)
			lookup->validity = NULL;
	if (lookup->validity != NULL)
		survey_tick(draft->dimension, lookup->validity, lookup->matches,
					(AttrNumber) linitial_int(lookup->copies));
}

/* Add the lookup to the plan; false if it is a guess that finds nothing. */
static bool
resolve_lookup(LoadPlan *plan, LookupRequest *request, Bitmapset **filled)
{
	Lookup *lookup = palloc0(sizeof(Lookup));
	LookupDraft draft = {plan, lookup,
						 relation_open(request->dimension, AccessShareLock),
						 relation_name(request->dimension)};

	lookup->request = request;
	lookup->validity = validity_find(draft.dimension, request->validity,
									 request->history, false);
	choose_fills(&draft, *filled);
	choose_matches(&draft);

	if (lookup->matches != NIL)
	{
		refuse_match_on_new_keys(&draft);
		check_lookup(&draft);
		foreach_int(attnum, lookup->fills)
			*filled = bms_add_member(*filled, attnum);
		plan->lookups = lappend(plan->lookups, lookup);
	}
	relation_close(draft.dimension, NoLock);
	return lookup->matches != NIL;
}

/* Two columns, as order and ship date, must not be guessed from one input. */
static void
refuse_twin_guess(const LoadPlan *plan)
{
	const Lookup *last = llast(plan->lookups);

	foreach_ptr(const Lookup, other, plan->lookups)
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

	foreach_ptr(LookupRequest, request, requests)
		requested = bms_add_member(requested, request->column);

	foreach_ptr(LookupRequest, request, requests)
	{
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

	foreach_ptr(const ForeignKey, key, plan->foreign_keys)
		if (!is_filled(key, *filled) &&
			resolve_lookup(plan, lookup_request_default(plan->spec, key),
						   filled))
			refuse_twin_guess(plan);

	/* Foreign keys may share columns, so one can be filled by a later one. */
	foreach(cell, plan->foreign_keys)
		if (unfilled == NULL && !is_filled(lfirst(cell), *filled))
			unfilled = lfirst(cell);
	return unfilled;
}
