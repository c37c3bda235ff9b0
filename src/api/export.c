/*
 * export.c
 *	  The entry points of starload.export and starload.download.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "api/call.h"
#include "base/compat.h"
#include "export/export.h"

PG_FUNCTION_INFO_V1(starload_export);
PG_FUNCTION_INFO_V1(starload_download);

/* The arguments that both have. */
static void
read_request(FunctionCallInfo fcinfo, ExportRequest *request)
{
	ExportOptions *options = &request->options;

	request->source = required_text(fcinfo, "source");
	request->server = optional_text(fcinfo, "server");
	request->delimiter = optional_text(fcinfo, "delimiter");
	request->null_as = optional_text(fcinfo, "null_as");
	request->jobs = optional_count(fcinfo, "jobs", INT4OID);
	request->format_by_path = optional_text(fcinfo, "format") == NULL;
	request->compression_by_path =
		optional_text(fcinfo, "compression") == NULL;

	options->max_rows = optional_count(fcinfo, "max_rows", INT8OID);
	options->files = optional_count(fcinfo, "files", INT4OID);
	options->max_bytes = optional_count(fcinfo, "max_bytes", INT8OID);
	if (!request->format_by_path)
		options->format.kind = required_word(fcinfo, "format", format_names);
	options->format.header = required_bool(fcinfo, "header");
	if (!request->compression_by_path)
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

	read_request(fcinfo, &request);
	request.path = required_text(fcinfo, "path");
	request.replace = required_word(fcinfo, "if_exists", if_exists) == 1;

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

Datum
starload_download(PG_FUNCTION_ARGS)
{
	ExportRequest request = {0};

	read_request(fcinfo, &request);
	request.path = required_text(fcinfo, "name");
	export_download(&request);
	PG_RETURN_VOID();
}
