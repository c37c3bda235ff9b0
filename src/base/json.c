/*
 * json.c
 *	  Reading the JSON objects that arguments hold.
 */
#include "postgres.h"

#include "common/jsonapi.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "base/json.h"

/* A JsonMember for each key of an object. */
List *
json_members(JsonbContainer *object)
{
	JsonbIterator *iterator = JsonbIteratorInit(object);
	JsonbIteratorToken token;
	JsonbValue key;
	List *members = NIL;

	while ((token = JsonbIteratorNext(&iterator, &key, true)) != WJB_DONE)
	{
		JsonMember *member;

		if (token != WJB_KEY)
			continue;
		member = palloc(sizeof(JsonMember));
		member->name = json_string(&key);
		(void) JsonbIteratorNext(&iterator, &member->value, true);
		members = lappend(members, member);
	}
	return members;
}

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

/* Read text as jsonb, unless an object in it repeats a key. */
Jsonb *
json_parse(const char *text)
{
	Datum value = DirectFunctionCall1(jsonb_in, CStringGetDatum(text));

	refuse_repeated_keys(text);
	return DatumGetJsonbP(value);
}

/* Add a member to the object that is being built. */
void
json_push_member(JsonbParseState **state, const char *name, JsonbValue *value)
{
	JsonbValue key = {.type = jbvString};

	key.val.string.val = pstrdup(name);
	key.val.string.len = (int) strlen(name);
	pushJsonbValue(state, WJB_KEY, &key);
	pushJsonbValue(state, WJB_VALUE, value);
}
