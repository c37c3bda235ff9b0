/*
 * json.h
 *	  Reading the JSON objects that arguments hold.
 */
#ifndef STARLOAD_BASE_JSON_H
#define STARLOAD_BASE_JSON_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

typedef struct JsonMember
{
	char *name;
	JsonbValue value; /* jbvBinary for an object or array */
} JsonMember;

extern Jsonb *json_parse(const char *text);
extern List *json_members(JsonbContainer *object);
extern void json_push_member(JsonbParseState **state, const char *name,
							 JsonbValue *value);

static inline bool
json_is_object(const JsonbValue *value)
{
	return value->type == jbvBinary &&
		   JsonContainerIsObject(value->val.binary.data);
}

/* The text of a value of type jbvString. */
static inline char *
json_string(const JsonbValue *value)
{
	return pnstrdup(value->val.string.val, value->val.string.len);
}

#endif /* STARLOAD_BASE_JSON_H */
