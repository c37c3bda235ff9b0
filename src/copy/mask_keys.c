/*
 * mask_keys.c
 *	  Passing the mask of a key on to the columns that reference it.
 *
 * Those columns hold the real values too.  The mask gives them what it gives
 * the key only if it is immutable and reads nothing but that key.  Its text is
 * not rewritten: it is evaluated on a row that has the referenced table's name
 * and the key's columns.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parser.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"

#include "base/sql.h"
#include "copy/mask.h"
#include "copy/mask_keys.h"
#include "copy/reading.h"
#include "schema/key_edit.h"
#include "schema/tree_keys.h"

/* Collect column names.  Returns true if it reads anything else. */
static bool
find_inputs(Node *node, List **names)
{
	if (node == NULL)
		return false;
	if (IsA(node, ColumnRef))
	{
		List *fields = castNode(ColumnRef, node)->fields;

		if (list_length(fields) > 2 || !IsA(llast(fields), String))
			return true;
		*names = lappend(*names, strVal(llast(fields)));
		return false;
	}
	return IsA(node, SubLink) ||
		   raw_expression_tree_walker(node, find_inputs, names);
}

/*
 * Another server tells only through its plans.  Its planner sees that two
 * conditions contradict each other only if their functions are immutable.
 */
static bool
is_immutable_there(Connection *remote, const char *expression,
				   const char *from)
{
	bool refuted = false;

	(void) connection_query(remote, "SET LOCAL constraint_exclusion = on");
	connection_use_search_path(remote, true);
	foreach_row(
		row,
		connection_query(
			remote,
			psprintf("EXPLAIN (COSTS OFF) SELECT FROM %s"
					 " WHERE pg_catalog.num_nulls(%s) OPERATOR(pg_catalog.=) 0"
					 " AND pg_catalog.num_nulls(%s) OPERATOR(pg_catalog.>) 0",
					 from, expression, expression)))
		refuted |= strcmp(row[0], "  One-Time Filter: false") == 0;
	connection_use_search_path(remote, false);
	(void) connection_query(remote,
							"SET LOCAL constraint_exclusion TO DEFAULT");
	return refuted;
}

static bool
is_immutable_here(const char *expression, const char *from)
{
	char *sql = psprintf("SELECT %s FROM %s", expression, from);
	Query *query =
		linitial_node(Query, pg_analyze_and_rewrite_fixedparams(
								 linitial_node(RawStmt, pg_parse_query(sql)),
								 sql, NULL, 0, NULL));

	return !contain_mutable_functions((Node *) expression_planner(
		linitial_node(TargetEntry, query->targetList)->expr));
}

/* Is a mask a function of columns of its row alone?  If so, name them. */
static bool
read_inputs(const CopyPlan *plan, const Transfer *transfer, const Mask *mask,
			List **names)
{
	RawStmt *raw;

	*names = mask->inputs;
	if (mask->origin != NULL)
		return true;
	raw = linitial(raw_parser(psprintf("SELECT %s", mask->expression),
							  RAW_PARSE_DEFAULT));
	if (find_inputs((Node *) castNode(SelectStmt, raw->stmt)->targetList,
					names))
		return false;
	if (plan->source->remote != NULL)
		return is_immutable_there(plan->source, mask->expression,
								  reading_from(transfer));
	return is_immutable_here(mask->expression, reading_from(transfer));
}

/* The column that references the parent's column of this name, or NULL. */
static const Column *
referencing_column(const TableConstraint *key, const char *name)
{
	foreach_ptr(const Column, column, key->parent_columns)
		if (strcmp(column->name, name) == 0)
			return list_nth(key->columns, foreach_current_index(column));
	return NULL;
}

static const Mask *
origin_of(const Mask *mask)
{
	return mask->origin ? mask->origin : mask;
}

/* A parent's mask as one for the child; NULL if it could give other values. */
static Mask *
derive_mask(const CopyPlan *plan, const TableConstraint *key, const Mask *mask)
{
	const Transfer *parent = transfer_of(plan, key->parent);
	Mask *derived = palloc0(sizeof(Mask));
	StringInfo row = makeStringInfo();
	List *inputs;

	/* Under a condition or on a partition, only some values are references. */
	if (key->expression != NULL ||
		transfer_of(plan, key->table)->table != key->table ||
		!read_inputs(plan, parent, mask, &inputs))
		return NULL;
	foreach_ptr(const char, name, inputs)
	{
		const Column *input = referencing_column(key, name);

		if (input == NULL)
			return NULL;
		derived->inputs = lappend(derived->inputs, input->name);
	}

	foreach_ptr(const Column, column, key->parent_columns)
		append_item(
			row, "CAST(%s AS %s)%s%s AS %s",
			quote_identifier(referencing_column(key, column->name)->name),
			column->type, column->collation ? " COLLATE " : "",
			column->collation ? column->collation : "",
			quote_identifier(column->name));
	derived->column = referencing_column(key, mask->column)->name;
	derived->origin = origin_of(mask);

	/* A null references nothing, and stays one. */
	derived->expression =
		psprintf("(CASE WHEN pg_catalog.num_nulls(%s) OPERATOR(pg_catalog.=) 0"
				 " THEN (SELECT %s FROM (SELECT %s) AS %s) END)",
				 quote_identifier(derived->column), mask->expression,
				 row->data, quote_identifier(parent->table->root->name));
	return derived;
}

/* Returns whether a mask was added.  Those that cannot be go to unsettled. */
static bool
follow_key(const CopyPlan *plan, const TableConstraint *key,
		   StringInfo unsettled)
{
	const Transfer *child = transfer_of(plan, key->table);
	bool added = false;

	foreach_ptr(const Mask, mask, transfer_of(plan, key->parent)->masks)
	{
		const Column *column = referencing_column(key, mask->column);
		const Mask *own = column ? mask_of(child, column->name) : NULL;
		Mask *derived;

		if (column == NULL || column->generated ||
			(own != NULL && (own->origin == NULL ||
							 strcmp(own->origin->expression,
									origin_of(mask)->expression) == 0)))
			continue;
		derived = own == NULL ? derive_mask(plan, key, mask) : NULL;
		if (derived != NULL)
			mask_add(plan, child->table, derived, true);
		else
			append_item(unsettled, "%s.%s", child->table->qualified,
						quote_identifier(column->name));
		added |= derived != NULL;
	}
	return added;
}

/* The declared keys, and those that "links" adds.  Its condition is kept. */
static List *
all_keys(const CopyPlan *plan)
{
	List *keys = NIL;

	foreach_ptr(Table, root, plan->set->roots)
		foreach_ptr(TableConstraint, key, tree_keys(plan->set, root))
			if (key->parent != NULL)
				keys = lappend(keys, key);
	foreach_ptr(const KeyEdit, edit, plan->set->edits)
	{
		TableConstraint *key = palloc0(sizeof(TableConstraint));

		key->table = tableset_find(plan->set, edit->child);
		key->parent = tableset_find(plan->set, edit->parent);
		if (key->table == NULL || key->parent == NULL)
			continue;
		key->columns = model_columns(key->table, edit->columns);
		key->parent_columns = model_columns(key->parent, edit->parent_columns);
		key->expression = edit->where;
		keys = lappend(keys, key);
	}
	return keys;
}

/* A column that gets a mask may be a key in turn, so repeat until none does.
 */
void
masks_follow_keys(const CopyPlan *plan)
{
	StringInfo unsettled = makeStringInfo();
	List *keys = all_keys(plan);
	bool added = true;

	while (added)
	{
		added = false;
		resetStringInfo(unsettled);
		foreach_ptr(const TableConstraint, key, keys)
			added |= follow_key(plan, key, unsettled);
	}
	if (unsettled->len > 0)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("mask must name the columns that reference a masked key"),
			errdetail("They are: %s.", unsettled->data),
			errhint(
				"Name them in mask.  A key's mask is passed on only if it is immutable, uses only that key, and is the only one that reaches the column."));
}
