/*
 * call.c
 *	  Arguments in and rows out, for the SQL entry points.
 *
 * No function that does a job is STRICT: a NULL where a value is needed must
 * be an error, not a call that quietly does nothing.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "api/call.h"
#include "base/names.h"

Datum
required_arg(FunctionCallInfo fcinfo, int n, const char *name)
{
	if (PG_ARGISNULL(n))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("argument \"%s\" must not be null", name));
	return PG_GETARG_DATUM(n);
}

char *
required_text(FunctionCallInfo fcinfo, int n, const char *name)
{
	return TextDatumGetCString(required_arg(fcinfo, n, name));
}

bool
required_bool(FunctionCallInfo fcinfo, int n, const char *name)
{
	return DatumGetBool(required_arg(fcinfo, n, name));
}

/* The index of the argument in words, which ends with NULL. */
int
required_option(FunctionCallInfo fcinfo, int n, const char *name,
				const char *const *words)
{
	return parse_option(required_text(fcinfo, n, name), name, words);
}

char *
optional_text(FunctionCallInfo fcinfo, int n)
{
	return PG_ARGISNULL(n) ? NULL : TextDatumGetCString(PG_GETARG_DATUM(n));
}

/* Prepare to return a set.  Call it before the work, as it can fail. */
void
result_begin(FunctionCallInfo fcinfo)
{
	InitMaterializedSRF(fcinfo, 0);
}

void
result_add(FunctionCallInfo fcinfo, Datum *values, bool *nulls, int count)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	if (count != result->setDesc->natts)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg(
				"the pg_starload library does not match the installed extension"),
			errhint("Run ALTER EXTENSION pg_starload UPDATE."));
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}
