/*
 * plan_key.c
 *	  Choosing a load's business key, and the columns that may change under it.
 *
 * Where the table does not say, this asks rather than guesses.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "join/key_codec.h"
#include "load/plan.h"
#include "write/locator.h"

static List *
infer_key(const LoadPlan *plan)
{
	AttrNumber surrogate =
		plan->surrogate ? plan->surrogate->column : plan->default_key;
	List *keys = unique_keys(plan->target,
							 surrogate ? bms_make_singleton(surrogate) : NULL,
							 validity_columns(plan->validity));
	StringInfoData detail;

	if (list_length(keys) == 1 &&
		!bms_is_member(0, ((UniqueKey *) linitial(keys))->set))
		return ((UniqueKey *) linitial(keys))->columns;
	if (surrogate != InvalidAttrNumber && plan_source_has(plan, surrogate))
		return list_make1_int(surrogate);

	initStringInfo(&detail);
	foreach_ptr(UniqueKey, key, keys)
		appendStringInfo(&detail, "%s(%s)", detail.len > 0 ? " and " : "",
						 column_list(plan->target, key->columns));
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("cannot tell which columns of %s are the business key",
			   plan->label),
		keys == NIL ?
			errdetail("It has no unique index apart from the surrogate's.") :
			errdetail("It is unique on %s.", detail.data),
		errhint("Name them in key, or pass key => '' to append every row."));
}

static void
add_key_column(LoadPlan *plan, AttrNumber attribute)
{
	int column = plan_column_of(plan, attribute);

	if (get_attgenerated(RelationGetRelid(plan->target), attribute))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("%s is generated, so it cannot be in the business key",
					   describe_column(plan->target, attribute)),
				errhint("Name the columns that it is computed from in key."));
	if (bms_is_member(attribute, plan->stamped))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s is stamped, so it cannot be in the business key",
					   describe_column(plan->target, attribute)),
				errhint("Compute it in a source query."));
	if (column == NO_COLUMN ||
		(attribute == plan->default_key && !plan_source_has(plan, attribute)))
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("%s is in the business key, but %s does not supply it",
				   describe_column(plan->target, attribute),
				   plan->spec->source->label),
			errhint(
				"Add it to the source, map it in columns, or name another key."));
	if (column == plan->surrogate_column && plan->versioning)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg(
				"%s cannot be both the surrogate and the business key of a history",
				describe_column(plan->target, attribute)),
			errdetail("Each version needs a surrogate of its own."));
	foreach_ptr(const Lookup, lookup, plan->lookups)
		if (lookup->request->dimension == plan->spec->target &&
			list_member_int(lookup->fills, attribute))
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("%s cannot be in the business key",
						   describe_column(plan->target, attribute)),
					errdetail("It is looked up in its own table."));
	require_key_type(plan->target, attribute);
	require_column_right(plan->spec->target, attribute, ACL_SELECT);
	converter_make_key(plan->converter, column);
	plan->key_columns[plan->nkeys++] = column;
}

/*
 * A caller who names the key and stages the columns of an index's predicate
 * may load rows outside it, and a rerun must find those too.  A period holds
 * all of its source's rows.
 */
static Expr *
members_of_key(const LoadPlan *plan)
{
	Bitmapset *staged = NULL;

	if (plan->spec->period != NULL)
		return NULL;
	for (int i = 0; plan->spec->key != NULL && i < plan->nwritten; i++)
		if (!list_member_int(plan->key, plan->attributes[i]))
			staged = bms_add_member(staged, plan->attributes[i]);
	return member_predicate(plan->target, plan->key,
							validity_columns(plan->validity), staged);
}

void
plan_key(LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;

	if (spec->key != NULL)
		plan->key = key_from_names(
			plan->target, spec->key,
			spec->period && !period_is_calendar(&spec->period->range) ?
				bms_make_singleton(spec->period->column) :
				validity_columns(plan->validity));
	else if (spec->kind == LOAD_DIMENSION)
		plan->key = infer_key(plan);

	if (plan->key == NIL && spec->period == NULL && spec->key != NULL &&
		!text_is_word(spec->key, ""))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("key \"%s\" has only columns that tell versions apart",
					   spec->key),
				errhint("Name the columns that identify a member of %s.",
						plan->label));
	foreach_int(attnum, plan->key)
		add_key_column(plan, (AttrNumber) attnum);
	if (plan->nkeys == 0)
		return;
	require_all_rows_visible(spec->target);
	plan->member_predicate = members_of_key(plan);
	plan->members = member_condition(plan->target, plan->member_predicate);
}

static void
give_role_by_name(LoadPlan *plan, const char *names, const char *argument,
				  ColumnRole role)
{
	ListCell *cell;

	if (names == NULL || lists_all(names))
		return;

	foreach(cell, parse_names(names, argument))
	{
		AttrNumber attribute =
			require_column(RelationGetDescr(plan->target), lfirst(cell),
						   plan->label, argument);
		int column = plan_column_of(plan, attribute);
		const char *reason = NULL;

		if (bms_is_member(attribute, plan->stamped))
			reason = "It is stamped, and so never compared.";
		else if (column == NO_COLUMN)
			reason = "The source does not supply it.";
		else if (plan->roles[column] == ROLE_FIXED)
			reason = "Keys never change.";
		else if (plan->roles[column] != ROLE_OTHER &&
				 plan->roles[column] != role)
			reason = "It is in both overwrite and track.";
		if (reason != NULL)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("%s cannot be in %s",
						   describe_column(plan->target, attribute), argument),
					errdetail_internal("%s", reason));
		plan->roles[column] = role;
	}
}

/* The role of the columns that neither overwrite nor track names. */
static ColumnRole
remaining_role(const LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;

	if (lists_all(spec->overwrite) && lists_all(spec->track))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("overwrite and track cannot both be \"*\""));
	if (lists_all(spec->overwrite) ||
		(spec->period != NULL && plan->nkeys > 0))
		return ROLE_OVERWRITE;
	if (lists_all(spec->track) ||
		(spec->changed_at != NULL && spec->track == NULL))
		return ROLE_TRACK;
	return ROLE_OTHER;
}

/* Can equal keys differ, as 1.0 and 1.00 do?  A period stores the new one. */
static bool
key_is_overwritten(const LoadPlan *plan, int column)
{
	return plan->spec->period != NULL &&
		   !key_codec_create(&plan->kept, &column, 1)->bytewise;
}

/* The role of a column before overwrite and track are applied. */
static ColumnRole
initial_role(const LoadPlan *plan, int column)
{
	AttrNumber attribute = plan->attributes[column];

	if (column == plan->surrogate_column || attribute == plan->default_key ||
		(list_member_int(plan->key, attribute) &&
		 !key_is_overwritten(plan, column)))
		return ROLE_FIXED;
	return bms_is_member(attribute, plan->stamped) ? ROLE_STAMP : ROLE_OTHER;
}

void
plan_roles(LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;
	ColumnRole remaining = remaining_role(plan);
	bool overwrites = false;

	plan->roles = palloc(sizeof(ColumnRole) * plan->nwritten);
	for (int i = 0; i < plan->nwritten; i++)
		plan->roles[i] = initial_role(plan, i);

	give_role_by_name(plan, spec->overwrite, "overwrite", ROLE_OVERWRITE);
	give_role_by_name(plan, spec->track, "track", ROLE_TRACK);
	for (int i = 0; i < plan->nwritten; i++)
	{
		if (plan->roles[i] == ROLE_OTHER)
			plan->roles[i] = remaining;
		if (plan->roles[i] != ROLE_OVERWRITE)
			continue;
		require_column_right(spec->target, plan->attributes[i], ACL_UPDATE);
		overwrites = true;
	}
	if (plan->versioning)
		require_column_right(spec->target, plan->validity->to, ACL_UPDATE);

	if (plan->nkeys == 0 && (plan->versioning || overwrites))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot %s %s without a business key",
					   plan->versioning ? "keep the history of" :
										  "overwrite rows of",
					   plan->label),
				errhint("Name its columns in key."));
}

/* A business key has one row for each version, and one in each period. */
void
plan_locator(LoadPlan *plan)
{
	List *key = list_copy(plan->key);

	if (plan->validity != NULL)
		key = list_concat(
			key, list_make2_int(plan->validity->from, plan->validity->to));
	if (plan->spec->period != NULL)
		key = list_append_unique_int(key, plan->spec->period->column);
	plan->locator = locator_choose(plan->target, key);
}
