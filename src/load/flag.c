/*
 * flag.c
 *	  Columns that say yes or no: a boolean, 1 and 0, Y and N, or two values
 *	  that the user names.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "base/errors.h"
#include "base/names.h"
#include "base/types.h"
#include "load/business_key.h"
#include "load/flag.h"
#include "source/convert.h"

/* The column of this name, unless it is missing or generated. */
AttrNumber
find_flag_column(Relation table, const char *name)
{
	AttrNumber column = find_column(RelationGetDescr(table), name,
									RelationGetRelationName(table));

	if (column == InvalidAttrNumber || column_of(table, column)->attgenerated)
		return InvalidAttrNumber;
	return column;
}

bool
type_can_be_flag(Oid type)
{
	Oid base = getBaseType(type);

	return base == BOOLOID || base == BITOID || base == NUMERICOID ||
		   type_is_integer(base) || type_is_text(base);
}

/* spellings is NIL, or the text for true and then for false, NULL for null. */
Flag
flag_create(Relation table, AttrNumber column, List *spellings)
{
	Flag flag = {palloc0(sizeof(FormData_pg_attribute))};

	memcpy(flag.column, column_of(table, column), ATTRIBUTE_FIXED_PART_SIZE);

	/* A domain checks a value only when the load comes to write it. */
	flag.column->atttypid =
		getBaseTypeAndTypmod(flag.column->atttypid, &flag.column->atttypmod);
	flag.spelling_is_assumed =
		spellings == NIL && type_is_text(flag.column->atttypid);
	if (spellings == NIL)
		spellings = flag.spelling_is_assumed ? list_make2("Y", "N") :
											   list_make2("1", "0");

	for (int truth = 0; truth <= 1; truth++)
	{
		const char *text = list_nth(spellings, 1 - truth);

		flag.nulls[truth] = text == NULL;
		if (text != NULL)
			flag.values[truth] = cast_to_column(flag.column, TEXTOID,
												CStringGetTextDatum(text));
	}
	return flag;
}

/* Rows that others wrote may say "y" or "true" where a load writes "Y". */
bool
flag_is_set(const Flag *flag, Datum value, bool isnull)
{
	char *text;
	bool truth;

	if (isnull)
		return false;
	if (flag->column->attbyval)
		return DatumGetInt64(value) != 0;
	if (datum_image_eq(value, flag->values[false], false,
					   flag->column->attlen))
		return false;

	text = value_for_message(flag->column->atttypid, value, false);
	if (!parse_bool_with_len(text, strcspn(text, " ."), &truth))
		truth = false;
	pfree(text);
	return truth;
}

/* The column's default if that is a constant string, or else NULL. */
static Const *
text_default(Relation table, AttrNumber column)
{
	Node *value =
		strip_implicit_coercions(build_column_default(table, column));

	if (value == NULL || !IsA(value, Const) ||
		((Const *) value)->constisnull ||
		!(type_is_text(exprType(value)) || type_is_enum(exprType(value))))
		return NULL;
	return (Const *) value;
}

/* Writing Y and N among other words would hide rows from users' queries. */
void
flag_check_spelling(Relation table, const Flag *flag, Datum value)
{
	char *word;

	if (!flag->spelling_is_assumed)
		return;
	word = TextDatumGetCString(DirectFunctionCall1(rtrim1, value));
	if (strcmp(word, "Y") != 0 && strcmp(word, "N") != 0)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot tell what to write in %s",
				   describe_column(table, flag->column->attnum)),
			errdetail("It has the value \"%s\", which is neither Y nor N.",
					  word),
			errhint(
				"In history, give \"current_values\": the value of an open version, and that of an ended one."));
}

void
flag_check_default(Relation table, const Flag *flag)
{
	const Const *value = text_default(table, flag->column->attnum);

	if (value != NULL)
		flag_check_spelling(table, flag, value->constvalue);
}

/* Skip the first of these words that the name starts with, and set *found. */
static const char *
skip_word(const char *name, const char *const *words, bool *found)
{
	for (; *words != NULL; words++)
		if (pg_strncasecmp(name, *words, strlen(*words)) == 0)
		{
			*found = true;
			return name + strlen(*words);
		}
	return name;
}

/*
 * Is the name made of "current" and filler words, as current_flag and
 * "RowIsCurrent" are?  "Active" needs a noun, as is_active is seldom about
 * versions.  A word comes before any that it starts with.
 */
static bool
is_named_like_current_flag(const char *name)
{
	static const char *const current[] = {"current", "curr", "latest",
										  "recent", NULL};
	static const char *const active[] = {"active", NULL};
	static const char *const nouns[] = {
		"flag", "flg", "indicator", "ind", "record",
		"rec",	"row", "version",	"yn",  NULL};
	static const char *const fillers[] = {"is",	 "scd", "dwh",	"dw",
										  "etl", "dbt", "most", "_",
										  " ",	 "-",	".",	NULL};
	bool has_current = false;
	bool has_active = false;
	bool has_noun = false;
	bool has_filler = false;
	const char *before;

	do
	{
		before = name;
		name = skip_word(name, current, &has_current);
		name = skip_word(name, active, &has_active);
		name = skip_word(name, fillers, &has_filler);
		name = skip_word(name, nouns, &has_noun);
	} while (name != before);
	return *name == '\0' && (has_current || (has_active && has_noun));
}

bool
looks_like_current_flag(Relation table, AttrNumber column)
{
	const Const *value = text_default(table, column);

	return is_named_like_current_flag(
			   NameStr(column_of(table, column)->attname)) ||
		   (value != NULL &&
			text_is_word(
				value_for_message(value->consttype, value->constvalue, false),
				"current"));
}
