/*
 * json.c
 *	  Reading the JSON objects that arguments hold.
 */
#include "postgres.h"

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
