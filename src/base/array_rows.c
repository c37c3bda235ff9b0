/*
 * array_rows.c
 *	  Passing a statement's attached rows as array parameters.
 *
 * An extension that runs a statement on other servers, as Citus does, cannot
 * see a named tuplestore, but it does pass parameters on.  So each column
 * becomes one array, and a WITH query of the same name unnests them.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "parser/parse_coerce.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/tuplestore.h"

#include "base/array_rows.h"
#include "base/settings.h"
#include "base/sql.h"

/*
 * Citus prints a parameter under this session's settings and reads it under
 * another's, which can swap day and month or round a float.  So we make the
 * text of values that may hold those, and of types that have no array type.
 */
static Oid
element_type(Oid type)
{
	Oid base = getBaseType(type);
	TYPCATEGORY category = TypeCategory(base);

	if (base == FLOAT4OID || base == FLOAT8OID ||
		category == TYPCATEGORY_DATETIME || category == TYPCATEGORY_TIMESPAN ||
		category == TYPCATEGORY_GEOMETRIC || category == TYPCATEGORY_RANGE ||
		category == TYPCATEGORY_COMPOSITE || category == TYPCATEGORY_ARRAY)
		return TEXTOID;
	return OidIsValid(get_array_type(type)) ? type : TEXTOID;
}

/* The WITH clause that gives the rows, from $1, $2 and so on. */
char *
array_rows_clause(EphemeralNamedRelation rows)
{
	StringInfo arrays = makeStringInfo();
	StringInfo columns = makeStringInfo();

	for (int i = 0; i < rows->md.tupdesc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(rows->md.tupdesc, i);

		append_item(arrays, "pg_catalog.unnest($%d) AS a%d", i + 1, i + 1);
		append_item(columns, "a%d::%s", i + 1,
					format_type_extended(column->atttypid, -1,
										 FORMAT_TYPE_TYPEMOD_GIVEN |
											 FORMAT_TYPE_FORCE_QUALIFY));
		if (OidIsValid(column->attcollation))
			appendStringInfo(columns, " COLLATE %s",
							 generate_collation_name(column->attcollation));
		appendStringInfo(columns, " AS %s",
						 quote_identifier(NameStr(column->attname)));
	}
	/* Citus would try to evaluate a cast of unnest() itself as a constant. */
	return psprintf("WITH %s AS MATERIALIZED (SELECT %s FROM (SELECT %s) a)",
					rows->md.name, columns->data, arrays->data);
}

static void
add_value(ArrayBuildState *array, Oid type, Datum value, bool isnull)
{
	if (!isnull && array->element_type != type)
	{
		Oid output;
		bool is_varlena;

		getTypeOutputInfo(type, &output, &is_varlena);
		value = CStringGetTextDatum(OidOutputFunctionCall(output, value));
	}
	(void) accumArrayResult(array, value, isnull, array->element_type,
							CurrentMemoryContext);
}

/*
 * Make those parameters from the tuplestore's next rows.  Stops when they take
 * about max_bytes, and sets *more to whether it stopped for that reason.
 */
ParamListInfo
array_rows_read(EphemeralNamedRelation rows, Size max_bytes, bool *more)
{
	TupleDesc desc = rows->md.tupdesc;
	ParamListInfo parameters = makeParamList(desc->natts);
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "starload arrays", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(scratch);
	TupleTableSlot *row = MakeSingleTupleTableSlot(desc, &TTSOpsMinimalTuple);
	ArrayBuildState **arrays = palloc(sizeof(ArrayBuildState *) * desc->natts);
	int level = settings_print_exactly();

	for (int i = 0; i < desc->natts; i++)
		arrays[i] = initArrayResult(
			element_type(TupleDescAttr(desc, i)->atttypid), scratch, false);

	while ((*more = tuplestore_gettupleslot(rows->reldata, true, false, row)))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(row);
		for (int i = 0; i < desc->natts; i++)
			add_value(arrays[i], TupleDescAttr(desc, i)->atttypid,
					  row->tts_values[i], row->tts_isnull[i]);
		if (MemoryContextMemAllocated(scratch, false) > max_bytes)
			break;
	}
	ExecDropSingleTupleTableSlot(row);
	settings_restore(level);

	for (int i = 0; i < desc->natts; i++)
		parameters->params[i] = (ParamExternData){
			makeMdArrayResult(arrays[i], arrays[i]->nelems > 0,
							  &arrays[i]->nelems, &(int){1}, caller, false),
			false, PARAM_FLAG_CONST, get_array_type(arrays[i]->element_type)};
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(scratch);
	return parameters;
}
