/*
 * flag.c
 *	  Columns that say yes or no: a boolean, 1 and 0, Y and N, or two values
 *	  that the user names.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "base/errors.h"
#include "base/names.h"
#include "base/types.h"
#include "load/business_key.h"
#include "load/flag.h"
#include "source/cast.h"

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
