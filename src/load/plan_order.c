/*
 * plan_order.c
 *	  The "order_by" argument: an ORDER BY list over the source's columns.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/parser.h"
#include "utils/lsyscache.h"

#include "base/errors.h"
#include "base/names.h"
#include "base/types.h"
#include "load/plan.h"

static List *
parse_sort_list(const char *text)
{
	List *parsed =
		raw_parser(psprintf("SELECT ORDER BY %s", text), RAW_PARSE_DEFAULT);
	SelectStmt *select = (SelectStmt *) linitial_node(RawStmt, parsed)->stmt;

	if (list_length(parsed) != 1 || select->limitCount != NULL ||
		select->limitOffset != NULL || select->lockingClause != NIL)
		ereport(
			ERROR, errcode(ERRCODE_SYNTAX_ERROR),
			errmsg(
				"order_by must be a list of the source's columns, each with an optional ASC or DESC"));
	return select->sortClause;
}

static Node *
transform_item(LoadPlan *plan, const SortBy *item)
{
	if (item->sortby_dir == SORTBY_USING || IsA(item->node, A_Const))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("order_by takes neither constants nor USING"),
				errhint("Name a column of the source."));
	return plan_transform_expression(plan, item->node, "order_by");
}

/*
 * The staged column to sort by.  One that drops a time of day or decimals
 * would make distinct rows tie, so its input is staged again.
 */
static int
unrounded_column(Converter *converter, int column)
{
	int32 typmod = converter->layout.columns[column].typmod;
	Oid type =
		getBaseTypeAndTypmod(converter->layout.columns[column].type, &typmod);

	if (type != DATEOID && (typmod < 0 || type_is_string(type)))
		return column;
	return converter_add(converter, converter_input(converter, column),
						 type == DATEOID ? TIMESTAMPOID : type, -1,
						 converter->layout.columns[column].collation,
						 "order_by");
}

/*
 * Staged text sorts as the column that it is for: 9 before 10.  If there is no
 * such column, or that is a string too, order.c looks at the values.  A cast
 * to text leaves no trace in the expression, so this asks what was written.
 */
static void
choose_column(LoadPlan *plan, const SortBy *item, OrderKey *key)
{
	Converter *converter = plan->converter;
	Node *expression = transform_item(plan, item);
	const Var *column = (Var *) expression;

	if (!IsA(item->node, ColumnRef) || !IsA(expression, Var) ||
		!type_is_text(column->vartype))
	{
		key->column =
			converter_add_expression(converter, expression, "order_by");
		return;
	}

	for (key->column = 0; key->column < plan->nwritten; key->column++)
	{
		if (converter_input(converter, key->column) != column->varattno)
			continue;
		key->untyped = type_is_varlena_string(
			converter->layout.columns[key->column].type);
		key->column = unrounded_column(converter, key->column);
		return;
	}
	key->untyped = true;
	key->column =
		converter_add(converter, column->varattno, column->vartype,
					  column->vartypmod, column->varcollid, "order_by");
}

void
plan_order(LoadPlan *plan)
{
	const char *text = plan->spec->order_by;
	ErrorContextCallback context = {error_context_stack,
									describe_sql_argument};
	ListCell *cell;

	if (text == NULL)
		return;

	context.arg = psprintf("order_by \"%s\"", text);
	error_context_stack = &context;
	foreach(cell, parse_sort_list(text))
	{
		const SortBy *item = lfirst_node(SortBy, cell);
		OrderKey *key = palloc0(sizeof(OrderKey));

		choose_column(plan, item, key);
		key->descending = item->sortby_dir == SORTBY_DESC;
		key->nulls_first = item->sortby_nulls == SORTBY_NULLS_DEFAULT ?
							   key->descending :
							   item->sortby_nulls == SORTBY_NULLS_FIRST;
		plan->order = lappend(plan->order, key);
	}
	error_context_stack = context.previous;
}
