/*
 * json_loss.c
 *	  Finding the arrays and rows that would not come back from JSON.
 *
 * to_json() drops an array's lower bounds, and writes a JSON null inside an
 * array or row as it does an SQL null.  An element that is itself a list reads
 * back as another dimension.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "format/json_loss.h"

/* The first character of a JSON value, which tells its kind. */
static char
json_start(Oid type, Datum value)
{
	const char *json =
		type == JSONOID ?
			TextDatumGetCString(value) :
			DatumGetCString(DirectFunctionCall1(jsonb_out, value));

	return json[strspn(json, " \t\r\n")];
}

/* type is a base type. */
static bool
item_is_lost(Oid type, Datum value, bool in_array)
{
	if (type == JSONOID || type == JSONBOID)
		return strchr(in_array ? "n[" : "n", json_start(type, value)) != NULL;
	return (in_array && type_is_array(type)) || to_json_loses(type, value);
}

static bool
array_is_lost(ArrayType *array)
{
	Oid element = getBaseType(ARR_ELEMTYPE(array));
	ArrayIterator iterator;
	Datum value;
	bool isnull;

	for (int i = 0; i < ARR_NDIM(array); i++)
		if (ARR_LBOUND(array)[i] != 1)
			return true;
	if (element != JSONOID && element != JSONBOID && !type_is_array(element) &&
		!type_is_rowtype(element))
		return false;

	iterator = array_create_iterator(array, 0, NULL);
	while (array_iterate(iterator, &value, &isnull))
		if (!isnull && item_is_lost(element, value, true))
			return true;
	return false;
}

static bool
row_is_lost(HeapTupleHeader row)
{
	TupleDesc desc = lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(row),
											HeapTupleHeaderGetTypMod(row));
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(row),
						   .t_data = row};
	bool lost = false;

	for (int i = 0; i < desc->natts && !lost; i++)
	{
		Form_pg_attribute field = TupleDescAttr(desc, i);
		bool isnull;
		Datum value = heap_getattr(&tuple, i + 1, desc, &isnull);

		lost = !isnull && !field->attisdropped &&
			   item_is_lost(getBaseType(field->atttypid), value, false);
	}
	ReleaseTupleDesc(desc);
	return lost;
}

/* type is a base type.  These two vectors always start at 0. */
bool
to_json_loses(Oid type, Datum value)
{
	check_stack_depth();
	if (type == INT2VECTOROID || type == OIDVECTOROID)
		return false;
	if (type_is_array(type))
		return array_is_lost(DatumGetArrayTypeP(value));
	return type_is_rowtype(type) &&
		   row_is_lost(DatumGetHeapTupleHeader(value));
}
