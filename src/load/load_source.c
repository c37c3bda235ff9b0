/*
 * load_source.c
 *	  Opening a load's source, which is a table, a query or files.
 *
 * Files need to know which names to look for before the load is planned.  Too
 * many do no harm, so every word of the arguments that can name a column of
 * the source counts.
 */
#include "postgres.h"

#include "access/relation.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/json.h"
#include "fkey/foreign_key.h"
#include "load/load_source.h"
#include "source/remote_source.h"

#define NO_PART_OF_NAME " \t\r\n\"'(),:=<>!+-*/|"

/* A value of columns is a name as it stands, and other text is SQL. */
static void
add_words(FileRequest *request, const char *text)
{
	if (text == NULL)
		return;
	request->names = lappend(request->names, pstrdup(text));
	for (; *text != '\0'; text += strspn(text, NO_PART_OF_NAME))
	{
		char *word = pnstrdup(text, strcspn(text, NO_PART_OF_NAME));

		request->with_file |= pg_strcasecmp(word, "_file") == 0;
		request->with_line |= pg_strcasecmp(word, "_line") == 0;
		if (*word != '\0')
			request->names = lappend(request->names, word);
		text += strlen(word);
	}
}

static void
add_json_words(FileRequest *request, Jsonb *json)
{
	JsonbIterator *iterator = json ? JsonbIteratorInit(&json->root) : NULL;
	JsonbIteratorToken token;
	JsonbValue value;

	while ((token = JsonbIteratorNext(&iterator, &value, false)) != WJB_DONE)
		if ((token == WJB_VALUE || token == WJB_ELEM) &&
			value.type == jbvString)
			add_words(request, json_string(&value));
}

static void
add_column_names(FileRequest *request, Oid relid)
{
	Relation table = relation_open(relid, AccessShareLock);

	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), i);

		if (!column->attisdropped &&
			!(request->positional && column->attgenerated))
			request->names =
				lappend(request->names, pstrdup(NameStr(column->attname)));
	}
	relation_close(table, AccessShareLock);
}

/* Add what a load may want from files to a request. */
void
load_request_columns(const LoadSpec *spec, FileRequest *request)
{
	add_column_names(request, spec->target);
	if (spec->kind != LOAD_IMPORT)
		foreach_ptr(const ForeignKey, key, foreign_keys_of(spec->target))
			add_column_names(request, key->parent);
	add_json_words(request, spec->columns);
	add_json_words(request, spec->stamp);
	add_json_words(request, spec->lookups);
	add_words(request, spec->order_by);
	add_words(request, spec->changed_at);
	add_words(request, spec->event_time);
	add_words(request, spec->deleted_when);
}

/* remote is NULL for a source on this server. */
RowSource *
load_source_open(const LoadSpec *spec, const char *text, Connection *remote)
{
	FileRequest request = {text};

	if (remote != NULL)
		return remote_source_open(remote, text);
	if (!source_is_path(text))
		return source_open(text);
	request.parse = parse_options_from_json(spec->parse);
	load_request_columns(spec, &request);
	return file_source_open(&request);
}
