/*
 * plan_identity.c
 *	  Business keys that hold a column which is looked up.
 *
 * The surrogate of a dimension with history names a version, and a late change
 * gives the same fact another.  So where the key means the member, rows are
 * matched on the member's business key instead.  A staged row has that key
 * from its source, and a stored row gets it through a join with the dimension.
 */
#include "postgres.h"

#include "access/relation.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/sql.h"
#include "load/plan.h"

static bool
fills_any(const Lookup *lookup, List *columns)
{
	return list_length(list_difference_int(lookup->fills, columns)) <
		   list_length(lookup->fills);
}

/* Put the members' keys among the kept columns, where the match finds them. */
void
stage_member_keys(LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;

	foreach_ptr(Lookup, lookup, plan->lookups)
	{
		Identity identity = lookup->request->identity;

		lookup->by_member =
			lookup->validity != NULL &&
			(identity == IDENTITY_MEMBER ||
			 (identity == IDENTITY_UNSAID && spec->kind == LOAD_FACT &&
			  spec->key != NULL &&
			  fills_any(lookup,
						key_from_names(plan->target, spec->key, NULL))));
		if (lookup->by_member)
			stage_lookup_key(plan, lookup);
	}
}

/* Does the key hold the lookup's event time, or something looked up by it? */
static bool
key_holds_time(const LoadPlan *plan, const Lookup *lookup, List *key)
{
	AttrNumber time;

	if (lookup->time_column == NO_COLUMN)
		return false;
	time = converter_input(plan->converter, lookup->time_column);
	foreach_int(column, key)
		if (converter_input(plan->converter,
							plan_column_of(plan, (AttrNumber) column)) == time)
			return true;
	foreach_ptr(const Lookup, other, plan->lookups)
		if (fills_any(other, key) &&
			equal(other->sources, list_make1_int(time)))
			return true;
	return false;
}

/* A period deletes the rows that it no longer has, so either would do. */
static void
require_identity(const LoadPlan *plan, const Lookup *lookup, List *key)
{
	if (lookup->request->identity != IDENTITY_UNSAID ||
		plan->spec->period != NULL ||
		(lookup->by_member && key_holds_time(plan, lookup, key)))
		return;
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg(
			"cannot tell whether column \"%s\" in the key of %s means a member or a version",
			lookup->column_name, plan->label),
		errdetail(
			"%s keeps history, so the same row can get another surrogate in a later load.",
			relation_name(lookup->request->dimension)),
		errhint(
			"Give \"identity\": \"member\" in its entry of lookups, or \"version\" for a row on each version."));
}

static void
add_key_part(LoadPlan *plan, int attribute, int column, const char *name,
			 StringInfo names)
{
	if (plan->nkeys == INDEX_MAX_KEYS)
		ereport(
			ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
			errmsg(
				"a key cannot have more than %d columns, with those of its members' keys",
				INDEX_MAX_KEYS));
	plan->key = lappend_int(plan->key, attribute);
	plan->key_columns[plan->nkeys++] = column;
	append_item(names, "%s", name);
}

/* The joined columns get names that a user's condition on "t" cannot mean. */
static void
add_member_key(LoadPlan *plan, const Lookup *lookup, StringInfo names)
{
	Oid relid = lookup->request->dimension;
	Relation dimension = relation_open(relid, NoLock);
	char *alias = psprintf("member%d", plan->nkeys);
	RowLayout read_type = {0};
	StringInfo columns = makeStringInfo();
	StringInfo equal_keys = makeStringInfo();

	foreach_int(column, lookup->copies)
	{
		int i = foreach_current_index(column);

		append_item(columns, "%s AS \"surrogate %d\"",
					column_reference(relid, (AttrNumber) column), i);
		appendStringInfo(
			equal_keys, "%s%s OPERATOR(pg_catalog.=) %s.\"surrogate %d\"",
			i > 0 ? " AND " : "",
			column_reference(plan->spec->target,
							 (AttrNumber) list_nth_int(lookup->fills, i)),
			alias, i);
	}
	foreach_int(column, lookup->matches)
	{
		int i = foreach_current_index(column);
		JoinedColumn *joined = palloc(sizeof(JoinedColumn));

		(void) layout_add_attribute(&read_type,
									column_of(dimension, (AttrNumber) column));
		*joined = (JoinedColumn){psprintf("%s.\"key %d\"", alias, i),
								 read_type.columns[i]};
		append_item(columns, "%s AS \"key %d\"",
					column_reference(relid, (AttrNumber) column), i);
		add_key_part(plan, FIRST_JOINED_COLUMN + list_length(plan->joined),
					 lookup->key_columns[i],
					 column_list(dimension, list_make1_int(column)), names);
		plan->joined = lappend(plan->joined, joined);
	}
	plan->joins = psprintf("%s LEFT JOIN (SELECT %s FROM %s t) %s ON %s",
						   plan->joins ? plan->joins : "", columns->data,
						   lookup->request->key ? local_relation_alone(relid) :
												  relation_name(relid),
						   alias, equal_keys->data);
	relation_close(dimension, NoLock);
}

/*
 * Check the lookups that fill the key.  Where one means the member, replace
 * its surrogate in the key by the member's business key.
 */
void
plan_identity(LoadPlan *plan)
{
	List *key = plan->key;
	List *plain = key;
	StringInfo names = makeStringInfo();

	plan->stored_key = key;
	memcpy(plan->stored_key_columns, plan->key_columns,
		   sizeof(plan->key_columns));
	plan->key = NIL;
	plan->nkeys = 0;
	foreach_ptr(Lookup, lookup, plan->lookups)
	{
		OnMissing policy = lookup->request->on_missing;

		lookup->by_member = lookup->by_member && fills_any(lookup, key);
		if (!fills_any(lookup, key))
			continue;
		if (policy == MISSING_NULL || policy == MISSING_UNKNOWN)
			waive_policy(
				lookup,
				"The column is in the key, so the rows of different members would become one.");
		if (lookup->validity != NULL)
			require_identity(plan, lookup, key);
		if (lookup->by_member)
		{
			add_member_key(plan, lookup, names);
			plain = list_difference_int(plain, lookup->fills);
		}
	}
	foreach_int(column, plain)
		add_key_part(plan, column, plan_column_of(plan, (AttrNumber) column),
					 column_list(plan->target, list_make1_int(column)), names);
	plan->key_names = names->data;
}

/* A known fact moves to the version of its time, whatever "overwrite" says. */
void
plan_identity_roles(LoadPlan *plan)
{
	foreach_ptr(const Lookup, lookup, plan->lookups)
		if (lookup->by_member && lookup->time_column != NO_COLUMN &&
			plan->spec->kind == LOAD_FACT)
			for (int i = 0; i < list_length(lookup->fills); i++)
				plan->roles[lookup->fill_columns[i]] = ROLE_OVERWRITE;
}
