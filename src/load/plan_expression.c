/*
 * plan_expression.c
 *	  Arguments that hold an SQL expression on the source's row.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parser.h"

#include "base/errors.h"
#include "base/names.h"
#include "load/plan.h"

typedef struct ExpressionInput
{
	Converter *converter;
	const char *argument;
} ExpressionInput;

static Node *
resolve_column(ParseState *parser, ColumnRef *reference)
{
	const ExpressionInput *input = parser->p_ref_hook_state;
	const RowSource *source = input->converter->source;
	AttrNumber number;
	Form_pg_attribute column;

	if (!IsA(llast(reference->fields), String))
		return NULL;
	number = require_column(source->desc, strVal(llast(reference->fields)),
							source->label, input->argument);
	column = TupleDescAttr(source->desc, number - 1);
	input->converter->used = bms_add_member(input->converter->used, number);
	return (Node *) makeVar(1, number, column->atttypid, column->atttypmod,
							column->attcollation, 0);
}

/*
 * Resolve a raw expression.  Its Vars are the source's columns, which then
 * count as used.  The result suits converter_add_expression().
 */
Node *
plan_transform_expression(LoadPlan *plan, Node *raw, const char *argument)
{
	ParseState *parser = make_parsestate(NULL);
	ExpressionInput input = {plan->converter, argument};
	Node *expression;

	/* This kind allows no subquery, aggregate or set-returning function. */
	parser->p_pre_columnref_hook = resolve_column;
	parser->p_ref_hook_state = &input;
	expression = transformExpr(parser, raw, EXPR_KIND_ALTER_COL_TRANSFORM);
	assign_expr_collations(parser, expression);
	free_parsestate(parser);
	return expression;
}

/* Likewise for text, which must be one expression and nothing else. */
Node *
plan_parse_expression(LoadPlan *plan, const char *text, const char *argument)
{
	ErrorContextCallback context = {error_context_stack, describe_sql_argument,
									psprintf("%s \"%s\"", argument, text)};
	List *parsed;
	SelectStmt *select;
	SelectStmt *bare = makeNode(SelectStmt);
	Node *expression;

	error_context_stack = &context;
	parsed = raw_parser(psprintf("SELECT WHERE %s", text), RAW_PARSE_DEFAULT);
	select = (SelectStmt *) linitial_node(RawStmt, parsed)->stmt;
	bare->whereClause = select->whereClause;
	bare->limitOption = select->limitOption;
	if (list_length(parsed) != 1 || !equal(select, bare))
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("%s must be one expression on the source's columns",
					   argument));
	expression =
		plan_transform_expression(plan, select->whereClause, argument);
	error_context_stack = context.previous;
	return expression;
}
