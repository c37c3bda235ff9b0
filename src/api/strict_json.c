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
#include "libpq/pqformat.h"

#include "base/json.h"

#define JSONB_BINARY_VERSION 1

PG_FUNCTION_INFO_V1(starload_strict_json_in);
PG_FUNCTION_INFO_V1(starload_strict_json_recv);

Datum
starload_strict_json_in(PG_FUNCTION_ARGS)
{
	PG_RETURN_JSONB_P(json_parse(PG_GETARG_CSTRING(0)));
}

/* A driver may send what it would for jsonb, or for json: the bare text. */
Datum
starload_strict_json_recv(PG_FUNCTION_ARGS)
{
	StringInfo message = (StringInfo) PG_GETARG_POINTER(0);
	int length;

	if (message->cursor < message->len &&
		message->data[message->cursor] == JSONB_BINARY_VERSION)
		message->cursor++;
	PG_RETURN_JSONB_P(json_parse(
		pq_getmsgtext(message, message->len - message->cursor, &length)));
}
