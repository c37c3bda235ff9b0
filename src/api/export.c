/*
 * export.c
 *	  The entry point of starload.export.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "api/call.h"
#include "base/compat.h"
#include "export/export.h"

PG_FUNCTION_INFO_V1(starload_export);

static void
read_options(FunctionCallInfo fcinfo, ExportOptions *options)
{
	options->max_rows = optional_count(fcinfo, "max_rows", INT8OID);
	options->files = optional_count(fcinfo, "files", INT4OID);
	options->max_bytes = optional_count(fcinfo, "max_bytes", INT8OID);
	options->format.kind = required_word(fcinfo, "format", format_names);
	options->format.header = required_bool(fcinfo, "header");
	if (optional_text(fcinfo, "compression") != NULL)
		options->format.compression =
			required_word(fcinfo, "compression", compression_names);
	if (optional_text(fcinfo, "checksum") != NULL)
		options->checksum =
			required_word(fcinfo, "checksum", export_checksum_names);
}

Datum
starload_export(PG_FUNCTION_ARGS)
{
	static const char *const if_exists[] = {"error", "replace", NULL};
	ExportRequest request = {0};
	List *files;

	request.source = required_text(fcinfo, "source");
	request.path = required_text(fcinfo, "path");
	read_options(fcinfo, &request.options);
	request.delimiter = optional_text(fcinfo, "delimiter");
	request.null_as = optional_text(fcinfo, "null_as");
	request.compression_by_path = optional_text(fcinfo, "compression") == NULL;
	request.replace = required_word(fcinfo, "if_exists", if_exists) == 1;
	request.jobs = optional_count(fcinfo, "jobs", INT4OID);

	result_begin(fcinfo, 5);
	files = export_run(&request);
	foreach_ptr(const ExportedFile, file, files)
	{
		Datum values[] = {
			Int32GetDatum(file->number), CStringGetTextDatum(file->path),
			Int64GetDatum(file->rows), Int64GetDatum(file->bytes),
			file->digest ? CStringGetTextDatum(file->digest) : (Datum) 0};
		bool nulls[] = {false, false, false, false, file->digest == NULL};

		result_add(fcinfo, values, nulls);
	}
	return (Datum) 0;
}
