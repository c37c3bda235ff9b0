/*
 * strict_json.c
 *	  The type of JSON arguments.
 *
 * jsonb keeps only the last of an object's equal keys, so a table or a mask
 * that is given twice would be lost before the call begins.  This type is
 * stored as jsonb, and refuses such text as it is read.
 */
#include "postgres.h"

#include "fmgr.h"

#include "base/json.h"

PG_FUNCTION_INFO_V1(starload_strict_json_in);

Datum
starload_strict_json_in(PG_FUNCTION_ARGS)
{
	PG_RETURN_JSONB_P(json_parse(PG_GETARG_CSTRING(0)));
}
