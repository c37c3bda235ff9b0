/*
 * call.h
 *	  Arguments in and rows out, for the SQL entry points.
 */
#ifndef STARLOAD_API_CALL_H
#define STARLOAD_API_CALL_H

#include "fmgr.h"

extern Datum required_arg(FunctionCallInfo fcinfo, int n, const char *name);
extern char *required_text(FunctionCallInfo fcinfo, int n, const char *name);
extern bool required_bool(FunctionCallInfo fcinfo, int n, const char *name);
extern int required_option(FunctionCallInfo fcinfo, int n, const char *name,
						   const char *const *words);
extern char *optional_text(FunctionCallInfo fcinfo, int n);

extern void result_begin(FunctionCallInfo fcinfo);
extern void result_add(FunctionCallInfo fcinfo, Datum *values, bool *nulls,
					   int count);

#endif /* STARLOAD_API_CALL_H */
