/*
 * parse_nested.c
 *	  Dates and times inside the text of an array, a range or a row.
 *
 * The input functions of these types hand each item to timestamp_in(), which
 * drops its offset.  So such items are rewritten first.  All else is passed on
 * as it stands, and the input function still judges the syntax.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/sql.h"
#include "source/parse_nested.h"

/* The base types of a row's fields, or the one of all items, or NIL. */
static List *
item_types(Oid type)
{
	List *types = NIL;
	TupleDesc desc;

	if (type_is_multirange(type))
		type = get_multirange_range(type);
	if (type_is_range(type))
		return list_make1_oid(getBaseType(get_range_subtype(type)));
	if (type_is_array(type))
		return list_make1_oid(getBaseType(get_element_type(type)));
	if (get_typtype(type) != TYPTYPE_COMPOSITE)
		return NIL;

	desc = lookup_rowtype_tupdesc(type, -1);
	for (int i = 0; i < desc->natts; i++)
		if (!TupleDescAttr(desc, i)->attisdropped)
			types = lappend_oid(types,
								getBaseType(TupleDescAttr(desc, i)->atttypid));
	ReleaseTupleDesc(desc);
	return types;
}

/* Has this base type items of the other, at any depth? */
bool
type_contains(Oid type, Oid inner)
{
	check_stack_depth();
	foreach_oid(item, item_types(type))
		if (item == inner || type_contains(item, inner))
			return true;
	return false;
}

/* Has it dates or timestamps as items, at any depth? */
bool
type_contains_dates(Oid type)
{
	return type_contains(type, DATEOID) || type_contains(type, TIMESTAMPOID) ||
		   type_contains(type, TIMESTAMPTZOID);
}

/*
 * A type of the same shape that keeps dates as they are written.  A row
 * becomes a record, which *typmod describes.
 */
Oid
type_with_dates_as_text(Oid type, int32 *typmod)
{
	TupleDesc desc;

	type = getBaseTypeAndTypmod(type, typmod);
	if (TypeCategory(type) != TYPCATEGORY_DATETIME &&
		!type_contains_dates(type))
		return type;
	if (type_is_array(type))
	{
		Oid element = type_with_dates_as_text(get_element_type(type), typmod);

		return type_is_array(element) ? TEXTARRAYOID : get_array_type(element);
	}
	*typmod = -1;
	if (!type_is_rowtype(type))
		return TEXTOID;

	desc = lookup_rowtype_tupdesc_copy(type, -1);
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute field = TupleDescAttr(desc, i);
		int32 field_typmod = field->atttypmod;
		Oid field_type;

		if (field->attisdropped)
			continue;
		field_type = type_with_dates_as_text(field->atttypid, &field_typmod);
		TupleDescInitEntry(desc, (AttrNumber) (i + 1), NameStr(field->attname),
						   field_type, field_typmod, 0);
	}
	desc->tdtypeid = RECORDOID;
	desc->tdtypmod = -1;
	*typmod = BlessTupleDesc(desc)->tdtypmod;
	return RECORDOID;
}

/* Copy the item at "at" without its quoting, and return where it ends. */
static const char *
read_item(const char *at, const char *punctuation, StringInfo item)
{
	bool quoted = false;

	resetStringInfo(item);
	for (; *at != '\0' && (quoted || strchr(punctuation, *at) == NULL); at++)
	{
		if (*at == '\\' ? at[1] != '\0' : quoted && *at == '"' && at[1] == '"')
			appendStringInfoChar(item, *++at);
		else if (*at == '"')
			quoted = !quoted;
		else
			appendStringInfoChar(item, *at);
	}
	return at;
}

/* Apply rewrite to each timestamp in a value of this base type. */
char *
rewrite_timestamps(Oid type, char *text, TimestampRewriter rewrite, void *arg)
{
	bool is_row = type_is_rowtype(type);
	bool is_array = type_is_array(type);
	const char *punctuation = is_row ? ",)" : is_array ? "{}," : "{}[](),";
	const char *at = strpbrk(text, is_array ? "{" : "{[(");
	List *types = item_types(type);
	bool changed = false;
	int field = 0;
	StringInfoData item;
	StringInfoData out;

	if (type == TIMESTAMPOID)
		return rewrite(text, arg);
	if (at == NULL || !type_contains(type, TIMESTAMPOID))
		return text;

	initStringInfo(&item);
	initStringInfo(&out);
	appendBinaryStringInfo(&out, text, (int) (++at - text));
	while (*at != '\0' && field < list_length(types))
	{
		const char *end = read_item(at, punctuation, &item);
		char *rewritten = rewrite_timestamps(list_nth_oid(types, field),
											 item.data, rewrite, arg);

		CHECK_FOR_INTERRUPTS();
		changed |= rewritten != item.data;
		if (rewritten != item.data)
			append_quoted_item(&out, rewritten);
		else
			appendBinaryStringInfo(&out, at, (int) (end - at));
		field += is_row;
		at = end;
		if (*at != '\0')
			appendStringInfoChar(&out, *at++);
	}
	appendStringInfoString(&out, at);
	return changed ? out.data : text;
}
