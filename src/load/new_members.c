/*
 * new_members.c
 *	  Refusing to add a row that the next load would not find.
 *
 * Under UNIQUE (email) WHERE NOT deleted, a load matches only the rows that
 * are not deleted.  A deleted row that it added would be added again by every
 * rerun, and the index would not stop that.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"

#include "base/compat.h"
#include "load/pipeline.h"

typedef struct MemberCheck
{
	const Load *load;
	List *columns;	 /* of the target: the key, and what the predicate reads */
	bool is_unknown; /* does it read a value that only the INSERT gives? */
	ExprState *predicate;
	ExprContext *context;
	RowLayout layout;
} MemberCheck;

static bool
load_writes(const Load *load, AttrNumber column)
{
	const LoadPlan *plan = load->plan;

	return plan_column_of(plan, column) != NO_COLUMN ||
		   list_member_int(load->carried, column) ||
		   column == plan->is_inferred ||
		   (plan->surrogate != NULL && column == plan->surrogate->column);
}

/* Put each column's default in its place, unless the load writes it. */
static Node *
apply_defaults(Node *node, void *arg)
{
	MemberCheck *check = arg;
	const LoadPlan *plan = check->load->plan;
	const TriggerDesc *triggers = plan->target->trigdesc;
	Var *var = (Var *) node;
	Node *value;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, apply_defaults, check);
	if (var->varattno > 0 && load_writes(check->load, var->varattno))
	{
		check->columns = list_append_unique_int(check->columns, var->varattno);
		return node;
	}
	if (var->varattno <= 0 || bms_is_member(var->varattno, plan->stamped) ||
		(triggers != NULL && triggers->trig_insert_before_row))
	{
		check->is_unknown = true;
		return node;
	}
	value = build_column_default(plan->target, var->varattno);
	if (value == NULL)
		return (Node *) makeNullConst(var->vartype, var->vartypmod,
									  var->varcollid);
	check->is_unknown |= contain_volatile_functions(value);

	/* A generated column's expression reads other columns. */
	return apply_defaults(value, check);
}

static void
check_rows(RowBatch *batch, void *arg)
{
	MemberCheck *check = arg;
	const LoadPlan *plan = check->load->plan;
	TupleTableSlot *slot = check->context->ecxt_scantuple;

	for (int row = 0; row < batch->nrows; row++)
	{
		int at = 0;

		ExecClearTuple(slot);
		foreach_int(column, check->columns)
		{
			slot->tts_values[column - 1] = batch_values(batch, row)[at];
			slot->tts_isnull[column - 1] = batch_nulls(batch, row)[at++];
		}
		ExecStoreVirtualTuple(slot);
		if (!ExecQualAndReset(check->predicate, check->context))
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s would be added to %s again by each load",
					   source_describe_row(plan->spec->source,
										   batch->positions[row]),
					   plan->label),
				errdetail(
					"The key's unique index holds only rows where %s, and loads match no others.",
					plan->members),
				errhint(
					"Leave such rows out in a source query. Or, to match every row of the table, name key and stage a column of that condition that is not in the key."));
	}
}

/* Call this once the new rows have their keys. */
void
require_new_rows_are_members(Load *load)
{
	const LoadPlan *plan = load->plan;
	MemberCheck check = {load, list_copy(plan->stored_key)};
	TupleTableSlot *slot;
	Expr *predicate;

	if (plan->member_predicate == NULL ||
		load->result.inserted + load->result.versioned == 0)
		return;
	predicate =
		(Expr *) apply_defaults((Node *) plan->member_predicate, &check);
	if (check.is_unknown)
		return;

	foreach_int(column, check.columns)
		(void) layout_add_attribute(
			&check.layout, column_of(plan->target, (AttrNumber) column));
	slot = MakeSingleTupleTableSlot(RelationGetDescr(plan->target),
									&TTSOpsVirtual);
	check.predicate =
		ExecInitQual(list_make1(expression_planner(predicate)), NULL);
	check.context = CreateStandaloneExprContext();
	check.context->ecxt_scantuple = slot;
	inserts_preview(load, check.columns, &check.layout, check_rows, &check);
	FreeExprContext(check.context, true);
	ExecDropSingleTupleTableSlot(slot);
}
