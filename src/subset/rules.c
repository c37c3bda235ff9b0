/*
 * rules.c
 *	  Which links a subset follows, when, and for which rows.
 *
 * A table's distance is the least number of keys that lead from it to a table
 * where the walk starts.  Under follow = children, a row belongs where its
 * nearest non-null keys say.  So a key is followed down only to the rows in
 * which every nearer key is null, and never into a starting table, whose
 * filter has the last word.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/compat.h"
#include "base/sql.h"
#include "schema/catalog.h"
#include "schema/tree_keys.h"
#include "subset/rules.h"

#define UNREACHED PG_INT32_MAX

typedef struct Rules
{
	const SubsetSpec *spec;
	int *distances; /* by SubsetTable.number */
	List **keys;	/* likewise: the References of each that are not cut */
	List **links;	/* by WalkPhase */
} Rules;

static int
parent_distance(const Rules *rules, const Reference *key)
{
	return rules->distances[key->parent.subset->number];
}

/* Parents come first, so only a cycle needs a further pass. */
static void
measure_distances(Rules *rules)
{
	bool changed = follows_down(rules->spec->follow);

	foreach_ptr(const SubsetTable, subset, rules->spec->tables)
		rules->distances[subset->number] =
			changed && subset_is_start(subset) ? 0 : UNREACHED;
	while (changed)
	{
		changed = false;
		for (int i = 0; i < list_length(rules->spec->tables); i++)
		{
			foreach_ptr(const Reference, key, rules->keys[i])
			{
				if (parent_distance(rules, key) >= rules->distances[i] - 1)
					continue;
				rules->distances[i] = parent_distance(rules, key) + 1;
				changed = true;
			}
		}
	}
}

/* Both conditions, where NULL stands for none. */
static const char *
both(const char *a, const char *b)
{
	if (a == NULL || b == NULL)
		return a ? a : b;
	return psprintf("%s AND %s", a, b);
}

/* The condition under which a row of the child has the key; NULL if all do. */
static const char *
has_key(const Reference *key)
{
	const ReferenceEnd *child = &key->child;
	const char *condition = key->where;

	if (child->table != child->subset->table)
	{
		List *partitions = NIL;

		foreach_ptr(const Table, member, child->subset->members)
			if (table_is_within(member, child->table->oid))
				partitions = lappend_oid(partitions, member->oid);
		condition = both(condition,
						 psprintf("tableoid OPERATOR(pg_catalog.=) ANY (%s)",
								  oid_array(partitions)));
	}

	/* IS NOT NULL would look into the fields of a composite value. */
	foreach_ptr(const Column, column, child->columns)
		if (!column->not_null || (column->not_null_constraint != NULL &&
								  !column->not_null_constraint->validated))
			condition =
				both(condition, psprintf("%s IS DISTINCT FROM NULL",
										 quote_identifier(column->name)));
	return condition;
}

static void
add_link(Rules *rules, WalkPhase phase, const Reference *key,
		 Direction direction, const char *condition)
{
	rules->links[phase] =
		lappend(rules->links[phase],
				link_make(rules->spec->source, key, direction, condition));
}

/* What a row must meet to come down by a key, the nearer keys aside. */
static const char *
entry_condition(const Reference *key)
{
	const SubsetTable *child = key->child.subset;

	return both(key->where, subset_is_start(child) ? NULL : child->filter);
}

static void
add_by_nearest_key(Rules *rules, const Reference *key)
{
	const SubsetTable *child = key->child.subset;
	const char *lacks_nearer = NULL;
	bool possible = !subset_is_start(child);
	bool has_equal = false;

	foreach_ptr(const Reference, other, rules->keys[child->number])
	{
		const char *present;

		has_equal |= other != key && parent_distance(rules, other) ==
										 parent_distance(rules, key);
		if (parent_distance(rules, other) >= parent_distance(rules, key))
			continue;
		present = has_key(other);
		if (present == NULL)
			possible = false;
		else
			lacks_nearer =
				both(lacks_nearer, psprintf("(%s) IS NOT TRUE", present));
	}

	if (possible)
		add_link(rules, WALK_BELONGING, key, DOWN,
				 both(entry_condition(key), lacks_nearer));
	if (possible && has_equal && !subset_is_whole(child))
		add_link(rules, WALK_SHARED, key, UP, both(key->where, lacks_nearer));
	if ((!possible || lacks_nearer != NULL) && !subset_is_whole(child))
		add_link(rules, WALK_LEFT_OUT, key, DOWN, entry_condition(key));
}

static void
add_links(Rules *rules, const Reference *key)
{
	const SubsetTable *child = key->child.subset;
	bool descendants = rules->spec->follow == FOLLOW_DESCENDANTS;

	if (parent_distance(rules, key) != UNREACHED)
	{
		if (descendants)
			add_link(rules, WALK_BELONGING, key, DOWN, entry_condition(key));
		else
			add_by_nearest_key(rules, key);
	}
	if (!subset_is_whole(key->parent.subset))
		add_link(rules, WALK_REQUIRED, key, UP, key->where);
	if (key->down && !subset_is_whole(child) &&
		(descendants || !subset_is_start(child)))
		add_link(rules, WALK_REQUIRED, key, DOWN, entry_condition(key));
}

/* For each tree, by its step: can it get any rows? */
static bool *
trees_with_rows(const Rules *rules)
{
	bool *reached =
		palloc0((list_length(rules->spec->set->roots) + 1) * sizeof(bool));
	List *links = list_concat_copy(rules->links[WALK_BELONGING],
								   rules->links[WALK_REQUIRED]);
	bool changed = true;

	foreach_ptr(const SubsetTable, subset, rules->spec->tables)
		if (subset_is_start(subset) || subset_is_whole(subset))
			reached[subset->table->root->step] = true;
	while (changed)
	{
		changed = false;
		foreach_ptr(const Link, link, links)
		{
			bool *to = &reached[link->to->table->root->step];

			if (!*to && reached[link->from->table->root->step])
				changed = *to = true;
		}
	}
	return reached;
}

/* All rows of such a table could leak, and none could lose the tenant's. */
static void
require_rule_for_named_tables(const Rules *rules)
{
	const bool *reached = trees_with_rows(rules);
	StringInfo names = makeStringInfo();

	foreach_ptr(const Table, root, rules->spec->set->roots)
		if (root->reason == REASON_NAMED && !reached[root->step])
			append_item(names, "%s", root->qualified);
	if (names->len > 0)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("nothing says which rows of some named tables to copy"),
			errdetail(
				"The filter has no condition for, and no key is followed to: %s.",
				names->data),
			errhint(
				"Add each to filter, whole or exclude, or reach it with follow or links."));
}

/* On a table that is not named, a condition only holds back rows that come
 * down. */
static void
require_use_for_filters(const Rules *rules)
{
	Bitmapset *entered = NULL;
	StringInfo names = makeStringInfo();

	foreach_ptr(const Link, link,
				list_concat_copy(rules->links[WALK_BELONGING],
								 rules->links[WALK_REQUIRED]))
		if (link->direction == DOWN)
			entered = bms_add_member(entered, link->to->table->root->step);
	foreach_ptr(const SubsetTable, subset, rules->spec->tables)
		if (subset->filter != NULL && !subset_is_start(subset) &&
			subset->table == subset->table->root &&
			!bms_is_member(subset->table->step, entered))
			append_item(names, "%s", subset->table->qualified);
	if (names->len > 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("filter has a condition that would have no effect"),
				errdetail("Rows come only as required parents in: %s.",
						  names->data),
				errhint("Name a table in \"tables\" to start from its rows."));
}

/* An array with a List of Link for each WalkPhase. */
List **
rules_make_links(const SubsetSpec *spec, List *references)
{
	int count = list_length(spec->tables);
	Rules rules = {spec, palloc(count * sizeof(int)),
				   palloc0(count * sizeof(List *)),
				   palloc0(WALK_PHASES * sizeof(List *))};

	foreach_ptr(Reference, key, references)
	{
		List **keys = &rules.keys[key->child.subset->number];

		if (!key->cut)
			*keys = lappend(*keys, key);
	}
	measure_distances(&rules);
	for (int i = 0; i < count; i++)
		foreach_ptr(const Reference, key, rules.keys[i])
			add_links(&rules, key);

	require_rule_for_named_tables(&rules);
	require_use_for_filters(&rules);
	return rules.links;
}
