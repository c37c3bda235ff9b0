/*
 * sql_text.c
 *	  Small operations on SQL that PostgreSQL itself has written.
 *
 * With standard_conforming_strings on, the deparser writes no comments, escape
 * strings or dollar quotes.  Telling quoted names and strings from the rest is
 * therefore simple, and nothing inside one is ever mistaken for syntax.
 */
#include "postgres.h"

#include "nodes/value.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "base/names.h"
#include "schema/model.h"
#include "schema/sql_text.h"

/* The length of the quoted name or string at start; otherwise 1. */
static int
token_length(const char *start)
{
	char quote = *start;
	const char *at = start + 1;

	if (quote != '\'' && quote != '"')
		return 1;
	while (*at != '\0' && (*at != quote || at[1] == quote))
		at += *at == quote ? 2 : 1;
	return (int) (at - start) + (*at != '\0');
}

/* The rest of sql from the first keyword outside quotes on, or NULL. */
char *
sql_from_keyword(char *sql, const char *keyword)
{
	size_t length = strlen(keyword);

	for (char *at = sql; *at != '\0'; at += token_length(at))
		if (*at == ' ' && strncmp(at + 1, keyword, length) == 0 &&
			at[length + 1] == ' ')
			return at + 1;
	return NULL;
}

/* Does an expression, which may be NULL, refer to its table as "name.*"? */
bool
sql_has_whole_row(const char *sql)
{
	for (const char *at = sql; at != NULL && *at != '\0';
		 at += token_length(at))
		if (at[0] == '.' && at[1] == '*')
			return true;
	return false;
}

static char *
string_value(const char *token, int length)
{
	StringInfoData value;

	initStringInfo(&value);
	for (int i = 1; i < length - 1; i += token[i] == '\'' ? 2 : 1)
		appendStringInfoChar(&value, token[i]);
	return value.data;
}

static bool
is_regclass_cast(const char *at)
{
	return strncmp(at, "::regclass", 10) == 0 ||
		   strncmp(at, "::\"regclass\"", 12) == 0;
}

/* The name of the copy of the sequence that text names; otherwise text. */
static const char *
copied_name(const char *text, List *sequences)
{
	List *name = text_as_qualified_name(text);
	const char *schema =
		list_length(name) == 2 ? strVal(linitial(name)) : "pg_temp";

	foreach_ptr(const Sequence, sequence, sequences)
		if (name != NIL && strcmp(sequence->schema, schema) == 0 &&
			strcmp(sequence->name, strVal(llast(name))) == 0)
			return sequence->target;
	return text;
}

/*
 * An expression as the copy has it.  A regclass constant for one of the given
 * sequences names its copy, and a string with a backslash is written so that
 * standard_conforming_strings does not matter.
 */
char *
sql_for_copy(const char *sql, List *sequences)
{
	StringInfoData out;
	int length;

	if (strchr(sql, '\'') == NULL)
		return pstrdup(sql);
	initStringInfo(&out);
	for (const char *at = sql; *at != '\0'; at += length)
	{
		const char *value;

		length = token_length(at);
		if (*at != '\'')
		{
			appendBinaryStringInfo(&out, at, length);
			continue;
		}
		value = string_value(at, length);
		if (is_regclass_cast(at + length))
			value = copied_name(value, sequences);
		appendStringInfoString(&out, quote_literal_cstr(value));
	}
	return out.data;
}

/* text between dollar quotes that it does not contain. */
char *
sql_dollar_quote(const char *text)
{
	const char *tag = "$do";

	while (strstr(text, tag) != NULL)
		tag = psprintf("%s_", tag);
	return psprintf("%s$%s%s$", tag, text, tag);
}
