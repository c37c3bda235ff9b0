/*
 * filter.c
 *	  Limiting a copy to the rows that its filter and foreign keys keep.
 *
 * The filter is one condition for all named tables, or a JSON object with one
 * for each table.  No SQL expression starts with a brace, so that tells which.
 */
#include "postgres.h"

#include "base/compat.h"
#include "base/json.h"
#include "copy/expression.h"
#include "copy/filter.h"
#include "copy/reading.h"
#include "schema/key_edit.h"
#include "subset/cut.h"
#include "subset/subset.h"

/* Give a tree its condition, which is in parentheses. */
static void
set_filter(const CopyPlan *plan, List *tables, const Table *root,
		   const char *filter, const char *hint)
{
	foreach_ptr(const Transfer, transfer, plan->by_step[root->step])
	{
		SubsetTable *subset = list_nth(tables, transfer->number);

		if (subset->filter != NULL)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
					errmsg("filter on %s is given more than once",
						   root->qualified),
					errhint("Join the conditions with AND or OR."));
		reading_try(plan, transfer, filter,
					psprintf("filter on %s", transfer->table->qualified),
					hint);
		subset->filter = filter;
	}
}

static void
read_one_for_all(const CopyPlan *plan, List *tables)
{
	char *filter =
		expression_enclose(plan->source, plan->spec->filter, "the filter");

	foreach_ptr(const Table, root, plan->set->roots)
		if (root->reason == REASON_NAMED && !root->extra)
			set_filter(
				plan, tables, root, filter,
				"The filter applies to every named table.  List those that it does not fit in \"whole\", or write a JSON object with a condition for each table.");
}

static void
read_one_for_each(const CopyPlan *plan, List *tables)
{
	foreach_ptr(JsonMember, member,
				json_members(&json_parse(plan->spec->filter)->root))
	{
		const Table *table = tableset_named(plan->set, member->name, "filter");

		if (member->value.type != jbvString && member->value.type != jbvBool)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the value of \"%s\" in filter is not a condition",
					   member->name),
				errhint(
					"For example: {\"org\": \"id = 1\", \"event\": \"org_id = 1\"}."));
		if (table != table->root)
			ereport(
				ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot filter partition or inheritance child %s alone",
					   table->qualified),
				errhint("Give the condition to %s.", table->root->qualified));
		if (table->extra)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("%s is in both filter and whole", table->qualified),
					errhint("Remove it from one of them."));
		set_filter(
			plan, tables, table,
			expression_enclose(plan->source,
							   member->value.type == jbvString ?
								   json_string(&member->value) :
							   member->value.val.boolean ? "true" :
														   "false",
							   psprintf("the filter on %s", table->qualified)),
			NULL);
	}
}

/* Does a child lack the condition, or the place in "whole", of its parent? */
static bool
breaks_rule(const SubsetTable *child, const SubsetTable *parent)
{
	if (subset_is_whole(parent))
		return !subset_is_whole(child);
	return parent->filter != NULL &&
		   (child->filter == NULL ||
			strcmp(child->filter, parent->filter) != 0);
}

/* A table that inherits from two trees gets the rule of only one. */
static void
refuse_two_rules(const CopyPlan *plan, List *tables)
{
	foreach_ptr(const SubsetTable, child, tables)
		foreach_ptr(const Table, parent, child->table->inherits)
			if (breaks_rule(
					child,
					list_nth(tables, transfer_of(plan, parent)->number)))
				ereport(
					ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot tell which rows of %s to copy",
						   child->table->qualified),
					errdetail(
						"It inherits from %s, but goes with the rows of %s.",
						parent->qualified, child->table->root->qualified),
					errhint(
						"Give both trees the same condition, or list only one of them in tables and whole."));
}

/* Check the "where" of each added link, and put it in parentheses. */
static void
enclose_link_conditions(const CopyPlan *plan)
{
	foreach_ptr(KeyEdit, edit, plan->set->edits)
	{
		const Table *child = tableset_find(plan->set, edit->child);
		char *what = psprintf("the condition of link %s", edit->label);

		if (edit->where == NULL || child == NULL)
			continue;
		edit->where = expression_enclose(plan->source, edit->where, what);
		reading_try(plan, transfer_of(plan, child), edit->where, what, NULL);
	}
}

/*
 * Check the filter and the links.  That locks the tables of their subqueries,
 * so it comes before the snapshot.
 */
void
filter_read(CopyPlan *plan)
{
	const char *filter = plan->spec->filter;
	List *cut_keys = cut_keys_without_parent(plan->set);
	List *tables = NIL;

	foreach_ptr(Transfer, transfer, plan->transfers)
		transfer->cuts = cut_columns(plan->set, cut_keys, transfer->members);
	if (filter == NULL)
		return;

	foreach_ptr(const Transfer, transfer, plan->transfers)
	{
		SubsetTable *table = palloc(sizeof(SubsetTable));

		*table = (SubsetTable){transfer->number, transfer->table,
							   transfer->members, reading_from(transfer)};
		tables = lappend(tables, table);
	}
	if (filter[strspn(filter, " \t\r\n")] == '{')
		read_one_for_each(plan, tables);
	else
		read_one_for_all(plan, tables);
	refuse_two_rules(plan, tables);
	enclose_link_conditions(plan);
	plan->subset_tables = tables;
}

/* Set what each transfer reads. */
void
filter_choose_rows(const CopyPlan *plan)
{
	SubsetSpec spec = {plan->source, plan->snapshot, plan->set,
					   plan->subset_tables, plan->spec->follow};

	if (spec.tables == NIL)
		return;
	subset_choose(&spec);
	foreach_ptr(Transfer, transfer, plan->transfers)
	{
		const SubsetTable *table = list_nth(spec.tables, transfer->number);

		transfer->subset = table->rows;
		transfer->condition = table->condition;
		transfer->parts = table->parts;
		transfer->pulled_in = table->pulled_in;
	}
}
