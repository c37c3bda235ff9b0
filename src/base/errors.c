/*
 * errors.c
 *	  Saying in an error which row and value caused it.
 *
 * The row goes in the DETAIL rather than the CONTEXT, which psql can hide and
 * many clients drop.
 */
#include "postgres.h"

#include "fmgr.h"
#include "mb/pg_wchar.h"
#include "utils/lsyscache.h"

#include "base/errors.h"

#define MAX_SHOWN_BYTES 100

/*
 * For PG_CATCH().  If a row can have caused the current error, return it in
 * context, for the caller to amend and ReThrowError().  Rethrow any other.
 */
ErrorData *
error_take_if_about_data(MemoryContext context)
{
	MemoryContext previous = MemoryContextSwitchTo(context);
	ErrorData *error = CopyErrorData();

	switch (ERRCODE_TO_CATEGORY(error->sqlerrcode))
	{
		case ERRCODE_TRANSACTION_ROLLBACK:
		case ERRCODE_INSUFFICIENT_RESOURCES:
		case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
		case ERRCODE_OPERATOR_INTERVENTION:
		case ERRCODE_SYSTEM_ERROR:
		case ERRCODE_INTERNAL_ERROR:
			MemoryContextSwitchTo(previous);
			PG_RE_THROW();
		default:
			break;
	}
	FlushErrorState();
	return error;
}

void
error_add_detail(ErrorData *error, const char *sentence)
{
	error->detail = error->detail ?
						psprintf("%s\n%s", error->detail, sentence) :
						pstrdup(sentence);
}

/* A value as text, shortened if it is long. */
char *
value_for_message(Oid type, Datum value, bool isnull)
{
	Oid output;
	bool varlena;
	char *text;
	int length;

	if (isnull)
		return pstrdup("null");

	getTypeOutputInfo(type, &output, &varlena);
	text = OidOutputFunctionCall(output, value);
	length = (int) strlen(text);
	if (length <= MAX_SHOWN_BYTES)
		return text;
	return psprintf("%.*s...", pg_mbcliplen(text, length, MAX_SHOWN_BYTES),
					text);
}

/*
 * An error context callback for an argument whose SQL is parsed inside some of
 * ours, where a position would point to text that the user never wrote.
 */
void
describe_sql_argument(void *description)
{
	errposition(0);
	errcontext("%s", (const char *) description);
}
