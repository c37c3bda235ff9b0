/*
 * call.c
 *	  Arguments in and rows out, for the SQL entry points.
 *
 * A package upgrade replaces the library before ALTER EXTENSION replaces the
 * declarations.  So an argument is found by its declared name and type, and an
 * entry point reads all of them before it starts work.
 *
 * No function that does a job is STRICT: a NULL where a value is needed must
 * be an error, not a call that quietly does nothing.
 */
#include "postgres.h"

#include "funcapi.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "api/call.h"
#include "base/names.h"

/* The function's arguments, kept in fn_extra.  Result columns come last. */
typedef struct Declaration
{
	Oid *types;
	char **names;
	char *modes;
} Declaration;

char *
argument_name(FunctionCallInfo fcinfo, int n)
{
	FmgrInfo *function = fcinfo->flinfo;

	if (function->fn_extra == NULL)
	{
		MemoryContext previous = MemoryContextSwitchTo(function->fn_mcxt);
		HeapTuple tuple =
			SearchSysCache1(PROCOID, ObjectIdGetDatum(function->fn_oid));
		Declaration *declared = palloc(sizeof(Declaration));

		if (!HeapTupleIsValid(tuple))
			elog(ERROR, "cache lookup failed for function %u",
				 function->fn_oid);
		(void) get_func_arg_info(tuple, &declared->types, &declared->names,
								 &declared->modes);
		ReleaseSysCache(tuple);
		MemoryContextSwitchTo(previous);
		require_declared(declared->names != NULL, NULL);
		function->fn_extra = declared;
	}
	return ((Declaration *) function->fn_extra)->names[n];
}

/* An argument of type strict_json is read as jsonb. */
static bool
is_declared_as(FunctionCallInfo fcinfo, int n, Oid type)
{
	Oid declared = ((Declaration *) fcinfo->flinfo->fn_extra)->types[n];

	return declared == type ||
		   (type == JSONBOID && IsBinaryCoercible(type, declared));
}

NullableDatum
optional_arg(FunctionCallInfo fcinfo, const char *name, Oid type)
{
	int n = 0;

	while (n < PG_NARGS() && strcmp(argument_name(fcinfo, n), name) != 0)
		n++;
	require_declared(n < PG_NARGS() && is_declared_as(fcinfo, n, type), name);
	return fcinfo->args[n];
}

Datum
required_arg(FunctionCallInfo fcinfo, const char *name, Oid type)
{
	NullableDatum argument = optional_arg(fcinfo, name, type);

	if (argument.isnull)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("argument \"%s\" must not be null", name));
	return argument.value;
}

char *
optional_text(FunctionCallInfo fcinfo, const char *name)
{
	NullableDatum argument = optional_arg(fcinfo, name, TEXTOID);

	return argument.isnull ? NULL : TextDatumGetCString(argument.value);
}

Jsonb *
optional_json(FunctionCallInfo fcinfo, const char *name)
{
	NullableDatum argument = optional_arg(fcinfo, name, JSONBOID);

	return argument.isnull ? NULL : DatumGetJsonbP(argument.value);
}

char *
required_text(FunctionCallInfo fcinfo, const char *name)
{
	return TextDatumGetCString(required_arg(fcinfo, name, TEXTOID));
}

bool
required_bool(FunctionCallInfo fcinfo, const char *name)
{
	return DatumGetBool(required_arg(fcinfo, name, BOOLOID));
}

/* The index of the argument in words, which ends with NULL. */
int
required_word(FunctionCallInfo fcinfo, const char *name,
			  const char *const *words)
{
	return parse_option(required_text(fcinfo, name), name, words);
}

/* A positive int or bigint, or 0 for NULL. */
int64
optional_count(FunctionCallInfo fcinfo, const char *name, Oid type)
{
	NullableDatum argument = optional_arg(fcinfo, name, type);
	int64 count = type == INT4OID ? DatumGetInt32(argument.value) :
									DatumGetInt64(argument.value);

	if (!argument.isnull && count < 1)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s must be at least 1, not %lld", name, (long long) count),
			errhint("Leave it out, or pass NULL, for the default."));
	return argument.isnull ? 0 : count;
}

/* Prepare to return a set.  Call it before the work, as it can fail. */
void
result_begin(FunctionCallInfo fcinfo, int ncolumns)
{
	InitMaterializedSRF(fcinfo, 0);
	require_declared(((ReturnSetInfo *) fcinfo->resultinfo)->setDesc->natts ==
						 ncolumns,
					 NULL);
}

void
result_add(FunctionCallInfo fcinfo, Datum *values, bool *nulls)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}
