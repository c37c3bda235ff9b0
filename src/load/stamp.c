/*
 * stamp.c
 *	  The "stamp" argument: values that are written, and never compared.
 *
 * A stamp that reads the source is a column of the staged row.  Any other is
 * the load's own: it takes no room while rows wait, and it can be written to a
 * row for which nothing is staged, such as a version that ends.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/builtins.h"
#include "utils/numeric.h"

#include "base/compat.h"
#include "base/json.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/user_code.h"
#include "load/plan.h"

/* A JSON number, boolean or null means what it does in SQL. */
static const char *
expression_text(const JsonMember *entry)
{
	switch (entry->value.type)
	{
		case jbvString:
			return json_string(&entry->value);
		case jbvNumeric:
			return numeric_normalize(entry->value.val.numeric);
		case jbvBool:
			return entry->value.val.boolean ? "true" : "false";
		case jbvNull:
			return "NULL";
		default:
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("\"%s\" in stamp must be an SQL expression",
						   entry->name));
	}
}

static NullableDatum
evaluate(const OwnStamp *stamp)
{
	NullableDatum result;
	MemoryContext previous;

	ResetExprContext(stamp->context);
	previous = MemoryContextSwitchTo(stamp->context->ecxt_per_tuple_memory);
	result.value =
		ExecEvalExpr(stamp->expression, stamp->context, &result.isnull);
	result.value = cast_apply(stamp->cast, result.value, &result.isnull);
	MemoryContextSwitchTo(previous);
	return result;
}

/* The value for the next row.  It lasts until the next call. */
NullableDatum
own_stamp_value(const OwnStamp *stamp)
{
	return stamp->expression ? evaluate(stamp) : stamp->value;
}

static void
add_own_stamp(LoadPlan *plan, AttrNumber column, Node *expression)
{
	Form_pg_attribute attribute = column_of(plan->target, column);
	OwnStamp *stamp = palloc0(sizeof(OwnStamp));

	if (exprType(expression) == UNKNOWNOID)
		expression =
			coerce_to_specific_type(NULL, expression, TEXTOID, "stamp");
	require_column_right(plan->spec->target, column, ACL_INSERT);
	stamp->column = column;
	stamp->cast = cast_create(exprType(expression), exprTypmod(expression),
							  attribute->atttypid, attribute->atttypmod,
							  describe_column(plan->target, column));
	stamp->context = CreateStandaloneExprContext();
	stamp->expression =
		ExecInitExpr(expression_planner((Expr *) expression), NULL);
	if (!contain_volatile_functions(expression))
	{
		stamp->value = evaluate(stamp);
		stamp->expression = NULL;
	}
	else if (user_code_in(list_make1(expression)) == USER_CODE_VOLATILE)
		plan->stamp_runs_queries = true;
	plan->own_stamps = lappend(plan->own_stamps, stamp);
}

static void
add_staged_stamp(LoadPlan *plan, AttrNumber column, Node *expression)
{
	Form_pg_attribute attribute = column_of(plan->target, column);
	Node *assigned;

	if (IsA(expression, Var))
	{
		plan_add_written(plan, column, ((Var *) expression)->varattno, NULL);
		return;
	}
	assigned = coerce_to_target_type(
		NULL, expression, exprType(expression), attribute->atttypid,
		attribute->atttypmod, COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
	if (assigned == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("%s is of type %s, but its stamp is of type %s",
					   describe_column(plan->target, column),
					   format_type_be(attribute->atttypid),
					   format_type_be(exprType(expression))),
				errhint("Cast the expression."));
	assign_expr_collations(NULL, assigned);
	plan_add_written(plan, column, InvalidAttrNumber, assigned);
}

/* Keep the stamped columns from being matched with the source by name. */
void
claim_stamped_columns(LoadPlan *plan)
{
	foreach_ptr(const JsonMember, entry,
				argument_members(plan->spec->stamp, "stamp",
								 "{\"updated_at\": \"now()\"}"))
		plan->stamped = bms_add_member(
			plan->stamped, plan_claim_column(plan, entry->name, "stamp"));
}

void
plan_stamps(LoadPlan *plan)
{
	if (plan->stamped == NULL)
		return;
	foreach_ptr(const JsonMember, entry,
				json_members(&plan->spec->stamp->root))
	{
		AttrNumber column = require_column_in_json(
			RelationGetDescr(plan->target), entry->name, plan->label, "stamp");
		Node *expression =
			plan_parse_expression(plan, expression_text(entry), "stamp");

		if (contain_var_clause(expression))
			add_staged_stamp(plan, column, expression);
		else
			add_own_stamp(plan, column, expression);
	}
}
