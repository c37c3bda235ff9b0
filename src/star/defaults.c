/*
 * defaults.c
 *	  What a load in a star does unless its options say otherwise.
 *
 * The star follows its sources: each staged column is either tracked or
 * overwritten, and facts have a key.  So a rerun changes nothing.
 */
#include "postgres.h"

#include "access/relation.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/sql.h"
#include "load/plan.h"
#include "star/defaults.h"
#include "star/options.h"

/* The column that a sequence or a default numbers, if any. */
static AttrNumber
numbered_column(const LoadSpec *spec, Relation target)
{
	const Surrogate *surrogate = surrogate_find(target, spec->surrogate);

	if (surrogate == NULL)
		return default_filled_key(target);
	return surrogate->column;
}

static void
choose_fact_key(const StarTable *table, Relation target)
{
	LoadSpec *spec = table->load.spec;
	AttrNumber surrogate = numbered_column(spec, target);
	List *keys = unique_keys(
		target, surrogate ? bms_make_singleton(surrogate) : NULL, NULL);
	StringInfo names = makeStringInfo();

	if (keys == NIL)
		return;
	if (list_length(keys) == 1 &&
		!bms_is_member(0, ((UniqueKey *) linitial(keys))->set))
	{
		spec->key =
			column_list(target, ((UniqueKey *) linitial(keys))->columns);
		return;
	}
	foreach_ptr(const UniqueKey, key, keys)
		append_item(names, "(%s)", column_list(target, key->columns));
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("cannot tell which columns of %s identify a fact", table->name),
		errdetail("It is unique on %s.", names->data),
		errhint("Name them in \"key\", in its entry of options."));
}

/* Do its unique indexes leave room for only one row of a member? */
static bool
has_one_row_each(const LoadSpec *spec, Relation target,
				 const Validity *validity)
{
	AttrNumber surrogate = numbered_column(spec, target);
	Bitmapset *ignored = validity_columns(validity);
	List *named = spec->key ? key_from_names(target, spec->key, ignored) : NIL;
	List *keys;

	if (surrogate == InvalidAttrNumber)
		surrogate = implied_surrogate(target);
	keys = unique_keys(target, bms_make_singleton(surrogate), ignored);
	foreach_ptr(const UniqueKey, key, keys)
		if (key->whole &&
			(named ? list_difference_int(key->columns, named) == NIL :
					 list_length(keys) == 1))
			return true;
	return false;
}

/* NULL unless it is a dimension that can hold several versions of a member. */
static const Validity *
versions_of(const LoadSpec *spec, Relation target)
{
	const Validity *validity =
		spec->kind == LOAD_DIMENSION ?
			validity_find(target, spec->validity, spec->history, false) :
			NULL;

	return validity && !has_one_row_each(spec, target, validity) ? validity :
																   NULL;
}

/* Times that the source brings along are attributes like any other. */
static bool
keeps_history(const LoadSpec *spec, Relation target, const Bitmapset *supplied)
{
	const Validity *validity = versions_of(spec, target);

	return validity != NULL && !bms_is_member(validity->from, supplied) &&
		   !bms_is_member(validity->to, supplied);
}

static void
choose_roles(const StarTable *table, Relation target,
			 const Bitmapset *supplied)
{
	LoadSpec *spec = table->load.spec;
	bool overwrite_is_given = star_option_is_given(table, "overwrite");

	if (spec->key ? text_is_word(spec->key, "") : spec->kind == LOAD_FACT)
		return;
	if (!star_option_is_given(table, "track"))
		spec->track =
			(spec->changed_at || keeps_history(spec, target, supplied)) &&
					!(overwrite_is_given && lists_all(spec->overwrite)) ?
				"*" :
				NULL;
	if (!overwrite_is_given)
		spec->overwrite = lists_all(spec->track) ? NULL : "*";
}

/* This needs no source, and comes first as the locks depend on it. */
void
star_set_defaults(StarTable *table)
{
	LoadSpec *spec = table->load.spec;
	Relation target = relation_open(spec->target, AccessShareLock);

	spec->finds_event_time = spec->kind == LOAD_FACT;
	if (spec->kind == LOAD_FACT && spec->key == NULL)
		choose_fact_key(table, target);
	choose_roles(table, target, NULL);
	relation_close(target, AccessShareLock);
}

/* Is it a fact table without a key, whose options do not ask to append? */
bool
star_appends_unasked(const StarTable *table)
{
	return table->load.spec->kind == LOAD_FACT &&
		   table->load.spec->key == NULL;
}

static void
require_empty(const StarTable *table)
{
	require_all_rows_visible(table->load.spec->target);
	if (query_finds_row(psprintf("SELECT 1 FROM %s", table->name)))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot tell which facts %s has already", table->name),
			errdetail(
				"It has rows, and no unique index apart from the surrogate's."),
			errhint(
				"In its entry of options, name the columns that identify a fact in \"key\", or give \"key\": \"\" to append every row."));
}

/*
 * If the source supplies a dimension's primary key, as it does a calendar's,
 * no key is to be made up.  An integer is then the surrogate if the table has
 * another key, and anything else is the business key.
 */
static void
accept_supplied_key(LoadSpec *spec, Relation target, const Bitmapset *supplied)
{
	Bitmapset *primary = primary_key_columns(target);
	AttrNumber implied = implied_surrogate(target);

	if (numbered_column(spec, target) != InvalidAttrNumber ||
		!bms_overlap(primary, supplied))
		return;
	spec->surrogate = implied && unique_keys(target, primary, NULL) != NIL ?
						  column_list(target, list_make1_int(implied)) :
						  "";
}

/* The locks are held, and the source is open. */
void
star_adapt_to_source(StarTable *table)
{
	LoadSpec *spec = table->load.spec;
	Bitmapset *supplied = load_supplied_columns(spec);
	Relation target = relation_open(spec->target, AccessShareLock);

	if (spec->kind == LOAD_DIMENSION && spec->surrogate == NULL)
		accept_supplied_key(spec, target, supplied);
	choose_roles(table, target, supplied);
	table->stages_versions = versions_of(spec, target) != NULL &&
							 !keeps_history(spec, target, supplied);
	relation_close(target, NoLock);
	if (star_appends_unasked(table))
		require_empty(table);
}
