/*
 * load.c
 *	  SQL entry points: load_dimension, load_fact and reserve_keys.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "api/call.h"
#include "base/names.h"
#include "load/load.h"

PG_FUNCTION_INFO_V1(starload_load_dimension);
PG_FUNCTION_INFO_V1(starload_load_fact);
PG_FUNCTION_INFO_V1(starload_reserve_keys);

/* Blank text is as good as none, as a form or a script passes it. */
static char *
optional_clause(FunctionCallInfo fcinfo, int n)
{
	char *text = optional_text(fcinfo, n);

	return text == NULL || text_is_word(text, "") ? NULL : text;
}

static Jsonb *
optional_json(FunctionCallInfo fcinfo, int n)
{
	return PG_ARGISNULL(n) ? NULL : PG_GETARG_JSONB_P(n);
}

/* Both loads begin with the same five arguments. */
static LoadSpec *
begin_load(FunctionCallInfo fcinfo, LoadKind kind)
{
	LoadSpec *spec = load_spec_create(
		kind, DatumGetObjectId(required_arg(fcinfo, 0, "target")));

	result_begin(fcinfo);
	spec->key = optional_text(fcinfo, 2);
	spec->surrogate = optional_text(fcinfo, 3);
	spec->overwrite = optional_clause(fcinfo, 4);
	return spec;
}

/* And both end their row with the first and the last key. */
static Datum
return_load(FunctionCallInfo fcinfo, const LoadResult *result, Datum *values,
			int count)
{
	bool *nulls = palloc0(sizeof(bool) * count);

	nulls[count - 2] = nulls[count - 1] = !result->has_keys;
	result_add(fcinfo, values, nulls, count);
	return (Datum) 0;
}

static Datum
return_dimension(FunctionCallInfo fcinfo, LoadResult result)
{
	Datum values[] = {
		Int64GetDatum(result.staged),	 Int64GetDatum(result.inserted),
		Int64GetDatum(result.updated),	 Int64GetDatum(result.versioned),
		Int64GetDatum(result.existing),	 Int64GetDatum(result.duplicates),
		Int64GetDatum(result.skipped),	 Int64GetDatum(result.closed),
		Int64GetDatum(result.first_key), Int64GetDatum(result.last_key)};

	return return_load(fcinfo, &result, values, lengthof(values));
}

Datum
starload_load_dimension(PG_FUNCTION_ARGS)
{
	static const char *const on_absent[] = {"keep", "close", NULL};
	static const char *const on_null_key[] = {"skip", "error", NULL};
	LoadSpec *spec = begin_load(fcinfo, LOAD_DIMENSION);

	spec->track = optional_clause(fcinfo, 5);
	spec->order_by = optional_clause(fcinfo, 6);
	spec->as_of = DatumGetTimestampTz(required_arg(fcinfo, 7, "as_of"));
	spec->changed_at = optional_clause(fcinfo, 8);
	spec->close_absent =
		required_option(fcinfo, 9, "on_absent", on_absent) == 1;
	spec->validity = optional_text(fcinfo, 10);
	spec->skip_null_keys =
		required_option(fcinfo, 11, "on_null_key", on_null_key) == 0;
	spec->lookups = optional_json(fcinfo, 12);
	spec->allow_empty = required_bool(fcinfo, 13, "allow_empty");
	spec->dry_run = required_bool(fcinfo, 14, "dry_run");

	return return_dimension(
		fcinfo, load_table(spec, required_text(fcinfo, 1, "source")));
}

static Datum
return_fact(FunctionCallInfo fcinfo, LoadResult result)
{
	Datum values[] = {
		Int64GetDatum(result.staged),	  Int64GetDatum(result.inserted),
		Int64GetDatum(result.updated),	  Int64GetDatum(result.existing),
		Int64GetDatum(result.duplicates), Int64GetDatum(result.rejected),
		JsonbPGetDatum(result.missing),	  Int64GetDatum(result.first_key),
		Int64GetDatum(result.last_key)};

	return return_load(fcinfo, &result, values, lengthof(values));
}

Datum
starload_load_fact(PG_FUNCTION_ARGS)
{
	LoadSpec *spec = begin_load(fcinfo, LOAD_FACT);

	spec->lookups = optional_json(fcinfo, 5);
	spec->event_time = optional_clause(fcinfo, 6);
	spec->on_missing =
		required_option(fcinfo, 7, "on_missing", on_missing_words);
	spec->unknown_key = DatumGetInt64(required_arg(fcinfo, 8, "unknown_key"));
	spec->rejects = PG_ARGISNULL(9) ? InvalidOid : PG_GETARG_OID(9);
	spec->dry_run = required_bool(fcinfo, 10, "dry_run");

	return return_fact(fcinfo,
					   load_table(spec, required_text(fcinfo, 1, "source")));
}

Datum
starload_reserve_keys(PG_FUNCTION_ARGS)
{
	Oid target = DatumGetObjectId(required_arg(fcinfo, 0, "target"));
	int64 count = DatumGetInt64(required_arg(fcinfo, 1, "count"));
	int64 first;
	Datum values[2];
	bool nulls[2] = {false, false};

	result_begin(fcinfo);
	first = reserve_keys(target, optional_text(fcinfo, 2), count);
	values[0] = Int64GetDatum(first);
	values[1] = Int64GetDatum(first + (count - 1));
	result_add(fcinfo, values, nulls, lengthof(values));
	return (Datum) 0;
}
