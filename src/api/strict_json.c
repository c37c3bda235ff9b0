/*
 * strict_json.c
 *	  The type of JSON arguments.
 *
 * jsonb keeps only the last of an object's equal keys, so a table or a mask
 * that is given twice would be lost before the call begins.  This type is
 * stored as jsonb, and refuses such text as it is read.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/compat.h"

PG_FUNCTION_INFO_V1(starload_strict_json_in);

static int
compare_keys(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

static void
require_distinct(List *keys)
{
	list_sort(keys, compare_keys);
	for (int i = 1; i < list_length(keys); i++)
		if (strcmp(list_nth(keys, i - 1), list_nth(keys, i)) == 0)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_JSON_OBJECT_KEY_VALUE),
					errmsg("key \"%s\" is given twice in one JSON object",
						   (char *) list_nth(keys, i)),
					errhint("Merge the two entries, or remove one."));
}

/* The text is valid JSON, so the string before a colon is a key. */
static void
refuse_repeated_keys(const char *json)
{
	JsonLexContext *lexer = compat_json_lexer(cstring_to_text(json));
	List *outer = NIL; /* the keys so far of each enclosing object */
	List *keys = NIL;

	while (json_lex(lexer) == JSON_SUCCESS &&
		   lexer->token_type != JSON_TOKEN_END)
	{
		if (lexer->token_type == JSON_TOKEN_COLON)
			keys = lappend(keys, pstrdup(((StringInfo) lexer->strval)->data));
		else if (lexer->token_type == JSON_TOKEN_OBJECT_START)
		{
			outer = lappend(outer, keys);
			keys = NIL;
		}
		else if (lexer->token_type == JSON_TOKEN_OBJECT_END)
		{
			require_distinct(keys);
			keys = llast(outer);
			outer = list_delete_last(outer);
		}
	}
}

Datum
starload_strict_json_in(PG_FUNCTION_ARGS)
{
	Datum value = DirectFunctionCall1(jsonb_in, PG_GETARG_DATUM(0));

	refuse_repeated_keys(PG_GETARG_CSTRING(0));
	PG_RETURN_DATUM(value);
}
