/*
 * load.c
 *	  SQL entry points: load_dimension, load_fact, rekey and reserve_keys.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "api/call.h"
#include "base/compat.h"
#include "load/load.h"
#include "load/options.h"
#include "load/rekey.h"

PG_FUNCTION_INFO_V1(starload_load_dimension);
PG_FUNCTION_INFO_V1(starload_load_fact);
PG_FUNCTION_INFO_V1(starload_rekey);
PG_FUNCTION_INFO_V1(starload_reserve_keys);

/* Each declared argument sets an option; the rest keep their defaults. */
static LoadResult
run_load(FunctionCallInfo fcinfo, LoadKind kind, int ncolumns)
{
	LoadSpec *spec = load_spec_create(
		kind, DatumGetObjectId(required_arg(fcinfo, "target", REGCLASSOID)));

	for (int n = 0; n < PG_NARGS(); n++)
	{
		const char *name = argument_name(fcinfo, n);
		const LoadOption *option = load_option_find(name);

		require_declared(option != NULL, name);
		if (option->required)
			(void) required_arg(fcinfo, name, option->type);
		load_option_set(spec, option,
						optional_arg(fcinfo, name, option->type));
	}
	result_begin(fcinfo, ncolumns);
	return load_table(spec);
}

Datum
starload_load_dimension(PG_FUNCTION_ARGS)
{
	LoadResult result = run_load(fcinfo, LOAD_DIMENSION, 10);
	Datum values[10] = {
		Int64GetDatum(result.staged),	 Int64GetDatum(result.inserted),
		Int64GetDatum(result.updated),	 Int64GetDatum(result.versioned),
		Int64GetDatum(result.existing),	 Int64GetDatum(result.duplicates),
		Int64GetDatum(result.skipped),	 Int64GetDatum(result.closed),
		Int64GetDatum(result.first_key), Int64GetDatum(result.last_key)};
	bool nulls[10] = {[8] = !result.has_keys, !result.has_keys};

	result_add(fcinfo, values, nulls);
	return (Datum) 0;
}

Datum
starload_load_fact(PG_FUNCTION_ARGS)
{
	LoadResult result = run_load(fcinfo, LOAD_FACT, 10);
	Datum values[10] = {
		Int64GetDatum(result.staged),	  Int64GetDatum(result.inserted),
		Int64GetDatum(result.updated),	  Int64GetDatum(result.existing),
		Int64GetDatum(result.duplicates), Int64GetDatum(result.rejected),
		JsonbPGetDatum(result.missing),	  Int64GetDatum(result.first_key),
		Int64GetDatum(result.last_key),	  Int64GetDatum(result.deleted)};
	bool nulls[10] = {[7] = !result.has_keys, !result.has_keys};

	result_add(fcinfo, values, nulls);
	return (Datum) 0;
}

Datum
starload_rekey(PG_FUNCTION_ARGS)
{
	RekeySpec spec = {
		.target =
			DatumGetObjectId(required_arg(fcinfo, "target", REGCLASSOID)),
		.event_time = required_text(fcinfo, "event_time"),
		.lookups = optional_json(fcinfo, "lookups"),
		.dry_run = required_bool(fcinfo, "dry_run"),
	};

	result_begin(fcinfo, 2);
	foreach_ptr(const RekeyResult, result, rekey_table(&spec))
	{
		Datum values[2] = {CStringGetTextDatum(result->column_name),
						   Int64GetDatum(result->updated)};
		bool nulls[2] = {false, false};

		result_add(fcinfo, values, nulls);
	}
	return (Datum) 0;
}

Datum
starload_reserve_keys(PG_FUNCTION_ARGS)
{
	Oid target = DatumGetObjectId(required_arg(fcinfo, "target", REGCLASSOID));
	int64 count = DatumGetInt64(required_arg(fcinfo, "count", INT8OID));
	int64 first;
	Datum values[2];
	bool nulls[2] = {false, false};

	result_begin(fcinfo, lengthof(values));
	first = reserve_keys(target, optional_text(fcinfo, "surrogate"), count);
	values[0] = Int64GetDatum(first);
	values[1] = Int64GetDatum(first + (count - 1));
	result_add(fcinfo, values, nulls);
	return (Datum) 0;
}
