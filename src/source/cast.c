/*
 * cast.c
 *	  Giving a staged value the type of the column that it is for.
 *
 * A value gets the assignment cast, as in INSERT, so it is never cut short.
 * Text for a column of another kind is parsed by that column's type, as in
 * COPY, but without the spaces around it, which some types refuse.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/types.h"
#include "source/cast.h"

/* The writer checks no domain, so ask this before making up a null. */
bool
column_refuses_null(Form_pg_attribute column)
{
	DomainConstraintRef *domain;
	ExprContext *context;

	if (column->attnotnull || get_typtype(column->atttypid) != TYPTYPE_DOMAIN)
		return column->attnotnull;

	domain = palloc(sizeof(DomainConstraintRef));
	InitDomainConstraintRef(column->atttypid, domain, CurrentMemoryContext,
							true);
	context = CreateStandaloneExprContext();
	context->domainValue_isNull = true;
	foreach_ptr(DomainConstraintState, constraint, domain->constraints)
		if (constraint->constrainttype == DOM_CONSTRAINT_NOTNULL ||
			!ExecCheck(constraint->check_exprstate, context))
			return true;
	return false;
}

/* The contents of a text value, without the white space around them. */
char *
trimmed_text(Datum value)
{
	char *start = TextDatumGetCString(value);
	char *end = start + strlen(start);

	while (end > start && scanner_isspace(end[-1]))
		*--end = '\0';
	while (scanner_isspace(*start))
		start++;
	return start;
}

static ExprState *
prepare_assignment(const Cast *cast, int32 from_typmod, const char *what)
{
	CaseTestExpr *value = makeNode(CaseTestExpr);
	Node *coerced;

	value->typeId = cast->from_type;
	value->typeMod = from_typmod;
	value->collation = get_typcollation(cast->from_type);
	coerced = coerce_to_target_type(
		NULL, (Node *) value, cast->from_type, cast->to_type, cast->to_typmod,
		COERCION_ASSIGNMENT, COERCE_IMPLICIT_CAST, -1);
	if (coerced == NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("%s is of type %s but is given values of type %s", what,
					   format_type_be(cast->to_type),
					   format_type_be(cast->from_type)),
				errhint("Cast the values in a source query."));
	assign_expr_collations(NULL, coerced);

	coerced = (Node *) expression_planner((Expr *) coerced);
	while (IsA(coerced, RelabelType))
		coerced = (Node *) ((RelabelType *) coerced)->arg;
	return IsA(coerced, CaseTestExpr) ? NULL :
										ExecInitExpr((Expr *) coerced, NULL);
}

/* NULL if values need no change.  what names their destination in errors. */
Cast *
cast_create(Oid from_type, int32 from_typmod, Oid to_type, int32 to_typmod,
			const char *what)
{
	Cast *cast;

	if (from_type == to_type && (to_typmod < 0 || to_typmod == from_typmod))
		return NULL;

	cast = palloc0(sizeof(Cast));
	cast->from_type = from_type;
	cast->to_type = to_type;
	cast->to_typmod = to_typmod;
	cast->trims = getBaseType(to_type) != BYTEAOID;
	cast->parses = type_is_text(from_type) &&
				   TypeCategory(getBaseType(to_type)) != TYPCATEGORY_STRING &&
				   getBaseType(to_type) != CHAROID;
	if (cast->parses)
	{
		Oid input;

		getTypeInputInfo(to_type, &input, &cast->input_parameter);
		fmgr_info(input, &cast->input);
		return cast;
	}

	cast->expression = prepare_assignment(cast, from_typmod, what);
	if (cast->expression == NULL)
		return NULL;
	cast->context = CreateStandaloneExprContext();
	return cast;
}

/* The result is in the current memory context, or is value itself. */
Datum
cast_apply(Cast *cast, Datum value, bool *isnull)
{
	if (cast == NULL)
		return value;

	/* A null goes through as well, as a domain may forbid it. */
	if (cast->parses)
		return InputFunctionCall(&cast->input,
								 *isnull	 ? NULL :
								 cast->trims ? trimmed_text(value) :
											   TextDatumGetCString(value),
								 cast->input_parameter, cast->to_typmod);

	cast->context->caseValue_datum = value;
	cast->context->caseValue_isNull = *isnull;
	return ExecEvalExpr(cast->expression, cast->context, isnull);
}

/* Cast one value that is not null. */
Datum
cast_to_column(Form_pg_attribute column, Oid type, Datum value)
{
	bool isnull = false;

	return cast_apply(
		cast_create(type, -1, column->atttypid, column->atttypmod,
					psprintf("column \"%s\"", NameStr(column->attname))),
		value, &isnull);
}
