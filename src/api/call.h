/*
 * call.h
 *	  Arguments in and rows out, for the SQL entry points.
 */
#ifndef STARLOAD_API_CALL_H
#define STARLOAD_API_CALL_H

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "utils/jsonb.h"

extern char *argument_name(FunctionCallInfo fcinfo, int n);
extern NullableDatum optional_arg(FunctionCallInfo fcinfo, const char *name,
								  Oid type);
extern Datum required_arg(FunctionCallInfo fcinfo, const char *name, Oid type);
extern char *optional_text(FunctionCallInfo fcinfo, const char *name);
extern Jsonb *optional_json(FunctionCallInfo fcinfo, const char *name);
extern char *required_text(FunctionCallInfo fcinfo, const char *name);
extern bool required_bool(FunctionCallInfo fcinfo, const char *name);
extern int required_word(FunctionCallInfo fcinfo, const char *name,
						 const char *const *words);
extern int64 optional_count(FunctionCallInfo fcinfo, const char *name,
							Oid type);

extern void result_begin(FunctionCallInfo fcinfo, int ncolumns);
extern void result_add(FunctionCallInfo fcinfo, Datum *values, bool *nulls);

/* Fail unless the declaration suits the library.  name may be NULL. */
static inline void
require_declared(bool as_expected, const char *name)
{
	if (!as_expected)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg(
				"the pg_starload library does not match the installed extension"),
			errdetail("They differ in %s.",
					  name ? psprintf("\"%s\"", name) :
							 "the function's columns or arguments"),
			errhint("Run ALTER EXTENSION pg_starload UPDATE."));
}

#endif /* STARLOAD_API_CALL_H */
