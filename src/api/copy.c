/*
 * copy.c
 *	  SQL entry point: copy_tables.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "api/call.h"
#include "base/names.h"
#include "copy/copy.h"

PG_FUNCTION_INFO_V1(starload_copy_tables);

static CopySpec
read_arguments(FunctionCallInfo fcinfo)
{
	char *schema = optional_text(fcinfo, 1);
	CopySpec spec = {0};

	spec.tables = required_text(fcinfo, 0, "tables");
	spec.target_schema = schema ? parse_name(schema, "target_schema") : NULL;
	spec.follow = required_option(fcinfo, 2, "follow", follow_words);
	spec.if_exists =
		required_option(fcinfo, 3, "if_exists", copy_if_exists_words);
	spec.filter = optional_text(fcinfo, 4);
	spec.whole = optional_text(fcinfo, 5);
	spec.mask = PG_ARGISNULL(6) ? NULL : PG_GETARG_JSONB_P(6);
	spec.server = optional_text(fcinfo, 7);
	spec.jobs = PG_ARGISNULL(8) ? 0 : PG_GETARG_INT32(8);
	spec.dry_run = required_bool(fcinfo, 9, "dry_run");

	if (!PG_ARGISNULL(8) && spec.jobs < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("jobs must be at least 1"),
				errhint("Leave it out to have it chosen."));
	return spec;
}

Datum
starload_copy_tables(PG_FUNCTION_ARGS)
{
	CopySpec spec = read_arguments(fcinfo);
	ListCell *cell;

	result_begin(fcinfo);
	foreach(cell, copy_tables(&spec))
	{
		const CopyResult *result = lfirst(cell);
		Interval elapsed = {.time = result->microseconds};
		Datum values[] = {Int32GetDatum(result->step),
						  CStringGetTextDatum(result->source),
						  CStringGetTextDatum(result->target),
						  Int64GetDatum(result->rows),
						  Int64GetDatum(result->pulled_in),
						  IntervalPGetDatum(&elapsed)};
		bool nulls[lengthof(values)] = {0};

		result_add(fcinfo, values, nulls, lengthof(values));
	}
	return (Datum) 0;
}
