/*
 * business_key.c
 *	  What a table's unique indexes say about its business key.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_index.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/sql.h"
#include "base/types.h"
#include "load/business_key.h"
#include "source/convert.h"

static UniqueKey *
read_unique_key(Oid index, const Bitmapset *ignored)
{
	HeapTuple tuple = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(index));
	UniqueKey *key = palloc0(sizeof(UniqueKey));
	Form_pg_index form;

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for index %u", index);
	form = (Form_pg_index) GETSTRUCT(tuple);
	key->whole = heap_attisnull(tuple, Anum_pg_index_indpred, NULL);

	/* The invalid index that a failed build leaves proves nothing. */
	for (int i = 0;
		 form->indisunique && form->indisvalid && i < form->indnkeyatts; i++)
	{
		AttrNumber column = form->indkey.values[i];

		if (bms_is_member(column, ignored))
			key->whole = false;
		else if (!bms_is_member(column, key->set))
		{
			key->columns = lappend_int(key->columns, column);
			key->set = bms_add_member(key->set, column);
		}
	}
	ReleaseSysCache(tuple);
	return key;
}

/*
 * The distinct keys of the table's unique indexes, without their ignored
 * columns.  Indexes on any of the surrogates do not count.
 */
List *
unique_keys(Relation table, const Bitmapset *surrogates,
			const Bitmapset *ignored)
{
	List *keys = NIL;

	foreach_oid(index, RelationGetIndexList(table))
	{
		UniqueKey *key = read_unique_key(index, ignored);
		bool known = key->columns == NIL || bms_overlap(key->set, surrogates);

		foreach_ptr(UniqueKey, other, keys)
		{
			if (bms_equal(other->set, key->set))
			{
				other->whole = other->whole || key->whole;
				known = true;
			}
		}
		if (!known)
			keys = lappend(keys, key);
	}
	return keys;
}

/* The attribute numbers that a "key" argument lists, but for those ignored. */
List *
key_from_names(Relation table, const char *names, const Bitmapset *ignored)
{
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, parse_names(names, "key"))
	{
		AttrNumber column =
			require_column(RelationGetDescr(table), lfirst(cell),
						   relation_name(RelationGetRelid(table)), "key");

		if (!bms_is_member(column, ignored))
			columns = list_append_unique_int(columns, column);
	}
	if (list_length(columns) > INDEX_MAX_KEYS)
		ereport(
			ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
			errmsg("a key cannot have more than %d columns", INDEX_MAX_KEYS),
			errhint(
				"Compute one column from several in the source, and use that."));
	return columns;
}

void
require_key_type(Relation table, AttrNumber column)
{
	Oid type = column_of(table, column)->atttypid;

	if (!type_has_equality(type))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_FUNCTION),
				errmsg("%s cannot be part of a key",
					   describe_column(table, column)),
				errdetail("Type %s has no equality operator.",
						  format_type_be(type)));
}

/* Names of columns, as a "key" argument would list them. */
char *
column_list(Relation table, List *columns)
{
	StringInfoData names;

	initStringInfo(&names);
	foreach_int(column, columns)
		append_item(&names, "%s",
					column == 0 ? "an expression" :
								  quote_identifier(NameStr(
									  column_of(table, column)->attname)));
	return names.data;
}

/* Its own or its domain's, or an identity. */
bool
column_has_default(Relation table, AttrNumber column)
{
	Form_pg_attribute attribute = column_of(table, column);

	return attribute->atthasdef || attribute->attidentity ||
		   get_typdefault(attribute->atttypid) != NULL;
}
