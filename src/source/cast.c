/*
 * cast.c
 *	  Giving a staged value the type of the column that it is for.
 *
 * A value gets the assignment cast, as in INSERT, so it is never cut short.
 * Text for a column of another kind is parsed instead; see parse.c.  A key is
 * not rounded either, since it would then be another member's.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "common/shortest_dec.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/errors.h"
#include "base/types.h"
#include "source/bad_value.h"
#include "source/cast.h"
#include "base/spaces.h"

/* Two casts to a type that holds a key both before and after its own cast. */
struct RoundingCheck
{
	const char *noun; /* for the value, in the error */
	Cast *before;
	Cast *after;
	Oid before_type; /* what each of them gives */
	Oid after_type;
	PGFunction equal; /* NULL to compare the numbers as they are printed */
};

/* One value on its way through cast_try(). */
typedef struct Casting
{
	Cast *cast;
	Datum value;
	bool isnull;
} Casting;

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

static Node *
staged_value(Oid type, int32 typmod)
{
	CaseTestExpr *value = makeNode(CaseTestExpr);

	value->typeId = type;
	value->typeMod = typmod;
	value->collation = get_typcollation(type);
	return (Node *) value;
}

static ExprState *
prepare_assignment(const Cast *cast, Node *value, const char *what)
{
	Node *coerced = coerce_to_target_type(
		NULL, value, exprType(value), cast->to_type, cast->to_typmod,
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

static bool
cast_fails_cleanly(Oid from_type, Oid to_type)
{
	Oid function;

	(void) find_coercion_pathway(to_type, from_type, COERCION_ASSIGNMENT,
								 &function);
	return type_fails_cleanly(from_type) && type_fails_cleanly(to_type) &&
		   function < FirstGenbkiObjectId;
}

static bool
type_is_float(Oid type)
{
	return type == FLOAT4OID || type == FLOAT8OID;
}

static bool
type_is_moment(Oid type)
{
	return type == TIMESTAMPOID || type == TIMESTAMPTZOID || type == TIMEOID;
}

/* NULL if the cast cannot round a number or, if those count, a time. */
static RoundingCheck *
prepare_rounding_check(const Cast *cast, const char *what, const char *noun,
					   bool times_count)
{
	int32 typmod = cast->to_typmod;
	Oid to = getBaseTypeAndTypmod(cast->to_type, &typmod);
	Oid from = getBaseType(cast->from_type);
	Oid wide;
	PGFunction equal;
	RoundingCheck *check;

	/* The cast of a float to numeric drops digits too, so compare floats. */
	if (type_is_float(from) && (type_is_integer(to) || to == NUMERICOID))
	{
		wide = from;
		equal = from == FLOAT4OID ? float4eq : float8eq;
	}
	else if (type_is_integer(from) && type_is_float(to))
	{
		wide = INT8OID;
		equal = int8eq;
	}
	else if (type_is_integer(to) ? from == NUMERICOID :
								   to == NUMERICOID && typmod >= 0)
	{
		wide = NUMERICOID;
		equal = numeric_eq;
	}
	else if (type_is_float(to) &&
			 (from == NUMERICOID || cast->parser != NULL ||
			  (from == FLOAT8OID && to == FLOAT4OID)))
	{
		/* No float is exactly 0.1, but one stands for it. */
		wide = from == FLOAT8OID ? FLOAT8OID : NUMERICOID;
		equal = NULL;
	}
	else if (times_count && from != DATEOID &&
			 (to == DATEOID || (type_is_moment(to) && typmod >= 0)))
	{
		wide = to == DATEOID ? TIMESTAMPOID : to;
		equal = int8eq;
	}
	else
		return NULL;

	check = palloc(sizeof(RoundingCheck));
	check->before = cast_create_staged(cast->from_type, -1, wide, -1, what,
									   cast->options, false);
	check->after =
		equal ? cast_create(cast->to_type, -1, wide, -1, what) : NULL;
	check->before_type = wide;
	check->after_type = equal ? wide : to;
	check->equal = equal;
	check->noun = noun;
	return check;
}

/*
 * NULL if values need no change.  what names their destination in errors, and
 * options must last as long as the cast.
 */
Cast *
cast_create_staged(Oid from_type, int32 from_typmod, Oid to_type,
				   int32 to_typmod, const char *what,
				   const ParseOptions *options, bool is_key)
{
	bool from_text = type_is_varlena_string(from_type);
	Cast *cast = palloc0(sizeof(Cast));

	cast->from_type = from_type;
	cast->to_type = to_type;
	cast->to_typmod = to_typmod;
	cast->options = options;
	if (from_text && !type_is_string(to_type))
		cast->parser = text_parser_create(to_type, to_typmod, options);
	else
	{
		cast->trims = from_text && is_key && options->trim == TRIM_YES;
		cast->cleans = cast->trims || (from_text && options->nnulls > 0);

		/* Cleaned text has lost its padding and its domain's guarantees. */
		if (cast->cleans)
			cast->from_type = getBaseType(from_type);
		if (cast->trims)
			from_typmod = -1;
		if (cast->from_type != to_type ||
			(to_typmod >= 0 && to_typmod != from_typmod))
			cast->expression = prepare_assignment(
				cast, staged_value(cast->from_type, from_typmod), what);
		if (cast->expression == NULL && !cast->cleans)
		{
			pfree(cast);
			return NULL;
		}
		cast->context = CreateStandaloneExprContext();
	}
	if (is_key)
		cast->rounding = prepare_rounding_check(cast, what, "key", false);
	cast->fails_cleanly = cast_fails_cleanly(from_type, to_type);
	return cast;
}

/* For a value that says which row is newer: two must not become one. */
void
cast_keep_order(Cast *cast, const char *what)
{
	if (cast != NULL)
		cast->rounding =
			prepare_rounding_check(cast, what, "the value of newer", true);
}

/* Like cast_create_staged() for a value that is no key, with the default
 * options. */
Cast *
cast_create(Oid from_type, int32 from_typmod, Oid to_type, int32 to_typmod,
			const char *what)
{
	return cast_create_staged(from_type, from_typmod, to_type, to_typmod, what,
							  &default_parse_options, false);
}

/* Apply step to the value, or to each element of an array, and assign that. */
static Cast *
cast_create_through(Expr *step, Oid from_type, Oid to_type, int32 to_typmod,
					const char *what)
{
	Cast *cast = palloc0(sizeof(Cast));
	Node *value = (Node *) step;

	if (type_is_array(from_type))
	{
		ArrayCoerceExpr *array = makeNode(ArrayCoerceExpr);

		array->arg = (Expr *) staged_value(from_type, -1);
		array->elemexpr = step;
		array->resulttype = get_array_type(exprType(value));
		array->resulttypmod = -1;
		array->location = -1;
		value = (Node *) array;
	}
	cast->from_type = from_type;
	cast->to_type = to_type;
	cast->to_typmod = to_typmod;
	cast->options = &default_parse_options;
	cast->expression = prepare_assignment(cast, value, what);
	cast->context = CreateStandaloneExprContext();
	cast->fails_cleanly = cast_fails_cleanly(exprType(value), to_type);
	return cast;
}

/* For bytes that are meant for a string: their text, and not their hex. */
Cast *
cast_create_decoding(Oid from_type, Oid to_type, int32 to_typmod,
					 const char *what)
{
	Const *encoding = makeConst(
		NAMEOID, -1, InvalidOid, NAMEDATALEN,
		DirectFunctionCall1(namein, CStringGetDatum("UTF8")), false, false);
	FuncExpr *decoded =
		makeFuncExpr(F_CONVERT_FROM, TEXTOID,
					 list_make2(staged_value(BYTEAOID, -1), encoding),
					 InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);

	return cast_create_through((Expr *) decoded, from_type, to_type, to_typmod,
							   what);
}

/* For a timestamp in UTC, which has the same bits as its timestamptz. */
Cast *
cast_create_from_utc(Oid from_type, Oid to_type, int32 to_typmod,
					 const char *what)
{
	RelabelType *zoned =
		makeRelabelType((Expr *) staged_value(TIMESTAMPOID, -1),
						TIMESTAMPTZOID, -1, InvalidOid, COERCE_IMPLICIT_CAST);

	return cast_create_through((Expr *) zoned, from_type, to_type, to_typmod,
							   what);
}

/* Apply the options "null" and "trim" to text that stays a string. */
static Datum
clean_string(const Cast *cast, Datum value, bool *isnull)
{
	const text *string = DatumGetTextPP(value);
	const char *start = VARDATA_ANY(string);
	int length = VARSIZE_ANY_EXHDR(string);

	if (cast->trims)
		trim_spaces(&start, &length);
	*isnull = (cast->trims && length == 0) ||
			  (cast->options->nnulls > 0 &&
			   spells_null(cast->options, start, length));
	if (length == VARSIZE_ANY_EXHDR(string))
		return value;
	return PointerGetDatum(cstring_to_text_with_len(start, length));
}

/* A float becomes the shortest decimal that is read as that float. */
static Datum
as_printed(Oid type, Datum number)
{
	char digits[DOUBLE_SHORTEST_DECIMAL_LEN];

	if (type == NUMERICOID)
		return number;
	if (type == FLOAT4OID)
		(void) float_to_shortest_decimal_buf(DatumGetFloat4(number), digits);
	else
		(void) double_to_shortest_decimal_buf(DatumGetFloat8(number), digits);
	return DirectFunctionCall3(numeric_in, CStringGetDatum(digits), (Datum) 0,
							   Int32GetDatum(-1));
}

static bool
is_exact(const RoundingCheck *check, Datum before, Datum after)
{
	bool isnull = false;

	after = cast_apply(check->after, after, &isnull);
	if (check->equal != NULL)
		return DatumGetBool(DirectFunctionCall2(
			check->equal, cast_apply(check->before, before, &isnull), after));

	/* A float's NaN has spellings that a numeric's lacks. */
	after = as_printed(check->after_type, after);
	if (numeric_is_nan(DatumGetNumeric(after)))
		return true;
	before = cast_apply(check->before, before, &isnull);
	return DatumGetBool(DirectFunctionCall2(
		numeric_eq, as_printed(check->before_type, before), after));
}

static void
refuse_rounding(const Cast *cast, Datum before, Datum after)
{
	if (!is_exact(cast->rounding, before, after))
		ereport(
			ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
			errmsg("%s %s would be rounded to %s", cast->rounding->noun,
				   value_for_message(cast->from_type, before, false),
				   value_for_message(cast->to_type, after, false)),
			errhint(
				"If that is right, round() or cast it in a source query."));
}

/* The bytes of a text value; NULL for a null. */
static inline const char *
text_bytes(Datum value, bool isnull, int *length)
{
	const text *string = isnull ? NULL : DatumGetTextPP(value);

	*length = isnull ? 0 : VARSIZE_ANY_EXHDR(string);
	return isnull ? NULL : VARDATA_ANY(string);
}

/* Is it ASCII that fills its char(n)?  The cast would count it slowly. */
static inline bool
fills_exactly(const Cast *cast, Datum value)
{
	const char *string = DatumGetPointer(value);
	const char *bytes = VARDATA_ANY(string);
	int length = cast->to_typmod - VARHDRSZ;
	char bits = 0;

	if (VARATT_IS_EXTERNAL(string) || VARATT_IS_COMPRESSED(string) ||
		VARSIZE_ANY_EXHDR(string) != length)
		return false;
	for (int i = 0; i < length; i++)
		bits = (char) (bits | bytes[i]);
	return !IS_HIGHBIT_SET(bits);
}

/*
 * The result is in the current memory context, or is value itself.  A null
 * goes through as well, as a domain may forbid it.
 */
Datum
cast_apply(Cast *cast, Datum value, bool *isnull)
{
	Datum result = value;

	if (cast == NULL)
		return value;

	if (cast->parser != NULL)
	{
		int length;
		const char *bytes = text_bytes(value, *isnull, &length);

		result = text_parse(cast->parser, bytes, length, isnull);
	}
	if (cast->cleans && !*isnull)
		result = clean_string(cast, value, isnull);
	if (cast->to_type == BPCHAROID && cast->from_type == TEXTOID && !*isnull &&
		fills_exactly(cast, result))
		return result;
	if (cast->expression != NULL)
	{
		cast->context->caseValue_datum = result;
		cast->context->caseValue_isNull = *isnull;
		result = ExecEvalExpr(cast->expression, cast->context, isnull);
	}
	if (cast->rounding != NULL && !*isnull)
		refuse_rounding(cast, value, result);
	return result;
}

static void
apply_to_casting(void *arg)
{
	Casting *casting = arg;

	casting->value =
		cast_apply(casting->cast, casting->value, &casting->isnull);
}

/* Cast *value in place.  Returns NULL, or the error about a bad value. */
ErrorData *
cast_try(Cast *cast, Datum *value, bool *isnull)
{
	Casting casting = {cast, *value, *isnull};
	ErrorData *error;

	if (cast->parser != NULL && cast->rounding == NULL)
	{
		int length;
		const char *bytes = text_bytes(*value, *isnull, &length);

		return text_try_parse(cast->parser, bytes, length, value, isnull);
	}
	error = catch_bad_value(apply_to_casting, &casting, cast->fails_cleanly);
	*value = casting.value;
	*isnull = casting.isnull;
	return error;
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
