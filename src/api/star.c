/*
 * star.c
 *	  SQL entry point: load_star.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "api/call.h"
#include "base/compat.h"
#include "base/json.h"
#include "star/star.h"

#define NCOLUMNS 16

PG_FUNCTION_INFO_V1(starload_load_star);

static void
add_result(FunctionCallInfo fcinfo, int step, const StarTable *table)
{
	const LoadResult *result = &table->load.result;
	const char *source = table->load.spec->source_text;
	Interval elapsed = {.time = table->elapsed};
	Datum values[NCOLUMNS] = {
		Int32GetDatum(step),
		CStringGetTextDatum(table->name),
		CStringGetTextDatum(source ? source : ""),
		Int64GetDatum(result->staged),
		Int64GetDatum(result->inserted),
		Int64GetDatum(result->updated),
		Int64GetDatum(result->versioned),
		Int64GetDatum(result->existing),
		Int64GetDatum(result->duplicates),
		Int64GetDatum(result->skipped),
		Int64GetDatum(result->rejected),
		Int64GetDatum(result->closed),
		Int64GetDatum(result->deleted),
		Int64GetDatum(table->rekeyed),
		JsonbPGetDatum(source ? result->missing : json_parse("{}")),
		IntervalPGetDatum(&elapsed)};
	bool nulls[NCOLUMNS] = {
		[2] = source == NULL, [13] = table->lacks_event_time};

	result_add(fcinfo, values, nulls);
}

Datum
starload_load_star(PG_FUNCTION_ARGS)
{
	Star star = {
		.table_list = required_text(fcinfo, "tables"),
		.source = required_text(fcinfo, "source"),
		.options = optional_json(fcinfo, "options"),
		.as_of =
			DatumGetTimestampTz(required_arg(fcinfo, "as_of", TIMESTAMPTZOID)),
		.server = optional_text(fcinfo, "server"),
		.dry_run = required_bool(fcinfo, "dry_run"),
	};

	result_begin(fcinfo, NCOLUMNS);
	foreach_ptr(const StarTable, table, load_star(&star))
		add_result(fcinfo, foreach_current_index(table) + 1, table);
	return (Datum) 0;
}
