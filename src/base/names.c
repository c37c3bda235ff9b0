/*
 * names.c
 *	  SQL names and option words, as users type them.
 *
 * Names fold to lower case unless quoted, and are cut to the length of an
 * identifier, as in SQL.  Reserved words need no quotes, since nothing but a
 * name can stand here.  "argument" is what an error calls the text.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "common/string.h"
#include "lib/stringinfo.h"
#include "nodes/makefuncs.h"
#include "nodes/parsenodes.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/plain_heap.h"
#include "base/sql.h"

static const char *
skip_spaces(const char *at)
{
	while (scanner_isspace(*at))
		at++;
	return at;
}

static bool
is_name_character(char c)
{
	return IS_HIGHBIT_SET(c) || isalnum((unsigned char) c) || c == '_' ||
		   c == '$';
}

/* Scan the rest of a name whose opening quote *at points to. */
static char *
scan_quoted(const char **at)
{
	StringInfoData name;
	const char *next = *at + 1;

	initStringInfo(&name);
	while (next[0] != '"' || next[1] == '"')
	{
		if (*next == '\0')
			return NULL;
		appendStringInfoChar(&name, *next);
		next += *next == '"' ? 2 : 1;
	}
	*at = next + 1;
	truncate_identifier(name.data, name.len, false);
	return name.len > 0 ? name.data : NULL;
}

/* Scan one String or A_Star; NULL if neither stands at *at. */
static Node *
scan_part(const char **at)
{
	const char *start = *at;

	if (*start == '*')
	{
		(*at)++;
		return (Node *) makeNode(A_Star);
	}
	if (*start == '"')
	{
		char *name = scan_quoted(at);

		return name ? (Node *) makeString(name) : NULL;
	}
	while (is_name_character(**at))
		(*at)++;
	if (*at == start)
		return NULL;
	return (Node *) makeString(
		downcase_truncate_identifier(start, (int) (*at - start), false));
}

/* Scan parts joined by dots, and the space around them; NIL if malformed. */
static List *
scan_qualified(const char **at)
{
	List *parts = NIL;

	for (;;)
	{
		Node *part;

		*at = skip_spaces(*at);
		part = scan_part(at);
		if (part == NULL)
			return NIL;

		/* Only "*.*" goes on after a star. */
		if (parts != NIL && IsA(llast(parts), A_Star) &&
			(list_length(parts) > 1 || !IsA(part, A_Star)))
			return NIL;
		parts = lappend(parts, part);
		*at = skip_spaces(*at);
		if (**at != '.')
			return parts;
		(*at)++;
	}
}

static void
report_malformed(const char *text, const char *argument, const char *detail)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_NAME),
		errmsg("invalid name syntax in %s: \"%s\"", argument, text),
		errdetail_internal("%s", detail),
		errhint(
			"Put a name that has spaces or punctuation in double quotes."));
}

/*
 * Parse a list of dotted names.  Each is a List of String, of which the last
 * may be an A_Star instead; "*.*" is two.  Blank text is the empty list.
 */
List *
parse_qualified_names(const char *text, const char *argument)
{
	const char *at = skip_spaces(text);
	List *names = NIL;

	if (*at == '\0')
		return NIL;
	for (;;)
	{
		List *name = scan_qualified(&at);

		if (name == NIL || (*at != ',' && *at != '\0'))
			report_malformed(text, argument,
							 "Expected names separated by commas.");
		names = lappend(names, name);
		if (*at++ == '\0')
			return names;
	}
}

/* The List of String that all of text spells, or NIL if it is not a name. */
List *
text_as_qualified_name(const char *text)
{
	List *name = scan_qualified(&text);

	if (name == NIL || *text != '\0' || IsA(llast(name), A_Star))
		return NIL;
	return name;
}

/* Parse exactly one dotted name into a List of String. */
List *
parse_qualified_name(const char *text, const char *argument)
{
	List *name = text_as_qualified_name(text);

	if (name == NIL)
		report_malformed(text, argument, "Expected one name.");
	return name;
}

/* Parse a list of undotted names into C strings. */
List *
parse_names(const char *text, const char *argument)
{
	List *names = NIL;

	foreach_ptr(List, parts, parse_qualified_names(text, argument))
	{
		if (list_length(parts) != 1 || !IsA(linitial(parts), String))
			report_malformed(text, argument,
							 "Expected plain names, without \".\" or \"*\".");
		names = lappend(names, strVal(linitial(parts)));
	}
	return names;
}

/* Parse exactly one undotted name. */
char *
parse_name(const char *text, const char *argument)
{
	List *names = parse_names(text, argument);

	if (list_length(names) != 1)
		report_malformed(text, argument, "Expected one name.");
	return linitial(names);
}

/* Is text this word, apart from case and the space around it? */
bool
text_is_word(const char *text, const char *word)
{
	size_t length = strlen(word);

	text = skip_spaces(text);
	return pg_strncasecmp(text, word, length) == 0 &&
		   *skip_spaces(text + length) == '\0';
}

/* Is a list of names, which may be NULL, just "*"? */
bool
lists_all(const char *names)
{
	return names != NULL && text_is_word(names, "*");
}

/* The index of text in words, which ends with NULL. */
int
parse_option(const char *text, const char *argument, const char *const *words)
{
	StringInfoData choices;

	for (int i = 0; words[i] != NULL; i++)
		if (text_is_word(text, words[i]))
			return i;

	initStringInfo(&choices);
	for (int i = 0; words[i] != NULL; i++)
		append_item(&choices, "\"%s\"", words[i]);
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("invalid value for %s: \"%s\"", argument, text),
			errhint("Valid values are %s.", choices.data));
}

static char *
fold_case(const char *name)
{
	return str_tolower(name, strlen(name), DEFAULT_COLLATION_OID);
}

static bool
equal_exactly(const char *a, const char *b)
{
	return strcmp(a, b) == 0;
}

static bool
equal_but_for_case(const char *a, const char *b)
{
	if (pg_strcasecmp(a, b) == 0)
		return true;
	return !pg_is_ascii(a) && !pg_is_ascii(b) &&
		   strcmp(fold_case(a), fold_case(b)) == 0;
}

static char *
without_separators(const char *name, char *result)
{
	char *out = result;

	for (; *name != '\0'; name++)
		if (*name != ' ' && *name != '_' && *name != '-' && *name != '.')
			*out++ = *name;
	*out = '\0';
	return result;
}

/*
 * Are two names equal but for case, spaces, "_", "-" and "."?  To choose
 * among several, use find_column(), which prefers the closest.
 */
bool
names_match(const char *a, const char *b)
{
	char left[NAMEDATALEN];
	char right[NAMEDATALEN];

	a = without_separators(a, strlen(a) < NAMEDATALEN ? left : pstrdup(a));
	b = without_separators(b, strlen(b) < NAMEDATALEN ? right : pstrdup(b));
	return *a != '\0' && equal_but_for_case(a, b);
}

static char *
letters_and_digits(const char *name)
{
	char *result = pstrdup(name);
	char *out = result;

	for (; *name != '\0'; name++)
		if (IS_HIGHBIT_SET(*name) || isalnum((unsigned char) *name))
			*out++ = *name;
	*out = '\0';
	return result;
}

/* Are two names equal but for case and punctuation? */
bool
names_nearly_equal(const char *a, const char *b)
{
	return equal_but_for_case(letters_and_digits(a), letters_and_digits(b));
}

static AttrNumber
only_column(TupleDesc desc, const char *name, const char *owner,
			bool (*matches)(const char *, const char *))
{
	Form_pg_attribute found = NULL;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);

		if (column->attisdropped || !matches(NameStr(column->attname), name))
			continue;
		if (found != NULL)
			ereport(
				ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
				errmsg("column name \"%s\" is ambiguous in %s", name, owner),
				errdetail("It could be \"%s\" or \"%s\".",
						  NameStr(found->attname), NameStr(column->attname)),
				errhint("Rename one of them, or leave it out."));
		found = column;
	}
	if (found == NULL)
		return InvalidAttrNumber;
	return found->attnum;
}

/*
 * The column of this name: exactly, else ignoring case, else by names_match().
 * InvalidAttrNumber if there is none; two equally close ones are an error, in
 * which the table is called owner.
 */
AttrNumber
find_column(TupleDesc desc, const char *name, const char *owner)
{
	AttrNumber column = only_column(desc, name, owner, equal_exactly);

	if (column == InvalidAttrNumber)
		column = only_column(desc, name, owner, equal_but_for_case);
	if (column == InvalidAttrNumber)
		column = only_column(desc, name, owner, names_match);
	return column;
}

/* As find_column(), but a missing column is an error. */
AttrNumber
require_column(TupleDesc desc, const char *name, const char *owner,
			   const char *argument)
{
	AttrNumber column = find_column(desc, name, owner);
	StringInfoData known;

	if (column != InvalidAttrNumber)
		return column;

	initStringInfo(&known);
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute other = TupleDescAttr(desc, i);

		if (!other->attisdropped)
			append_item(&known, "%s",
						quote_identifier(NameStr(other->attname)));
	}
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
			errmsg("column \"%s\", named in %s, does not exist in %s", name,
				   argument, owner),
			errhint("Its columns are: %s.", known.data));
}

/*
 * The name that text in a JSON argument stands for.  Quotes are awkward there,
 * so text that is no SQL name is taken as it is.
 */
const char *
name_in_json(const char *text)
{
	List *name = text_as_qualified_name(text);

	return list_length(name) == 1 ? strVal(linitial(name)) : text;
}

AttrNumber
require_column_in_json(TupleDesc desc, const char *text, const char *owner,
					   const char *argument)
{
	return require_column(desc, name_in_json(text), owner, argument);
}

/* Like quote_qualified_identifier(), which takes a kilobyte for each name. */
char *
quote_name(const char *schema, const char *name)
{
	char buffer[4 * NAMEDATALEN + 8];

	snprintf(buffer, sizeof(buffer), "%s.%s", quote_identifier(schema),
			 quote_identifier(name));
	return pstrdup(buffer);
}

/* The quoted, schema-qualified name of a relation. */
char *
relation_name(Oid relid)
{
	char *name = get_rel_name(relid);
	char *schema = get_namespace_name_or_temp(get_rel_namespace(relid));

	if (name == NULL || schema == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", relid));
	return quote_name(schema, name);
}

/* relation_alone() for a table of this database. */
char *
local_relation_alone(Oid relid)
{
	return relation_alone(relation_name(relid), get_rel_relkind(relid),
						  table_is_taken_over(relid));
}

/* Does a part of a parsed name, which may be *, stand for this name? */
bool
name_part_matches(Node *part, const char *name)
{
	return IsA(part, A_Star) || (name && strcmp(strVal(part), name) == 0);
}

/* A column of the table "t", in SQL. */
char *
column_reference(Oid relid, AttrNumber column)
{
	return psprintf("t.%s",
					quote_identifier(get_attname(relid, column, false)));
}

/* The first such character outside quoted names, or else the end of text. */
const char *
skip_to_unquoted(const char *text, char wanted)
{
	for (bool quoted = false; *text != '\0' && (quoted || *text != wanted);
		 text++)
		quoted ^= *text == '"';
	return text;
}

/* Columns with these names, for find_column() on a table that is elsewhere. */
TupleDesc
columns_with_names(List *names)
{
	TupleDesc desc = CreateTemplateTupleDesc(list_length(names));

	for (int i = 0; i < list_length(names); i++)
		TupleDescInitEntry(desc, i + 1, list_nth(names, i), TEXTOID, -1, 0);
	return desc;
}
