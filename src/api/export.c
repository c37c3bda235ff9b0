/*
 * export.c
 *	  The entry point of starload.export.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "api/call.h"
#include "export/export.h"

PG_FUNCTION_INFO_V1(starload_export);

static int64
positive(int64 value, const char *name)
{
	if (value < 1)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s must be at least 1, not %lld", name, (long long) value),
			errhint("Leave it out, or pass NULL, for the default."));
	return value;
}

static void
read_options(FunctionCallInfo fcinfo, ExportOptions *options)
{
	if (!PG_ARGISNULL(2))
		options->max_rows = positive(PG_GETARG_INT64(2), "max_rows");
	if (!PG_ARGISNULL(3))
		options->files = positive(PG_GETARG_INT32(3), "files");
	if (!PG_ARGISNULL(4))
		options->max_bytes = positive(PG_GETARG_INT64(4), "max_bytes");
	options->format =
		required_option(fcinfo, 5, "format", export_format_names);
	options->header = required_bool(fcinfo, 6, "header");
	options->compression = PG_ARGISNULL(9) ?
							   EXPORT_COMPRESSION_BY_PATH :
							   required_option(fcinfo, 9, "compression",
											   export_compression_names);
	if (!PG_ARGISNULL(10))
		options->checksum =
			required_option(fcinfo, 10, "checksum", export_checksum_names);
}

static void
return_file(FunctionCallInfo fcinfo, const ExportedFile *file)
{
	Datum values[] = {
		Int32GetDatum(file->number), CStringGetTextDatum(file->path),
		Int64GetDatum(file->rows), Int64GetDatum(file->bytes),
		file->digest ? CStringGetTextDatum(file->digest) : (Datum) 0};
	bool nulls[] = {false, false, false, false, file->digest == NULL};

	result_add(fcinfo, values, nulls, lengthof(values));
}

Datum
starload_export(PG_FUNCTION_ARGS)
{
	static const char *const if_exists[] = {"error", "replace", NULL};
	ExportRequest request = {0};
	List *files;
	ListCell *cell;

	request.source = required_text(fcinfo, 0, "source");
	request.path = required_text(fcinfo, 1, "path");
	read_options(fcinfo, &request.options);
	request.delimiter = optional_text(fcinfo, 7);
	request.null_as = optional_text(fcinfo, 8);
	request.replace = required_option(fcinfo, 11, "if_exists", if_exists) == 1;
	if (!PG_ARGISNULL(12))
		request.jobs = positive(PG_GETARG_INT32(12), "jobs");

	result_begin(fcinfo);
	files = export_run(&request);
	foreach(cell, files)
		return_file(fcinfo, lfirst(cell));
	return (Datum) 0;
}
