/*
 * import.c
 *	  SQL entry points: import and read_file.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"

#include "api/call.h"
#include "base/compat.h"
#include "load/import.h"
#include "load/options.h"
#include "source/file_source.h"

PG_FUNCTION_INFO_V1(starload_import);
PG_FUNCTION_INFO_V1(starload_read_file);

Datum
starload_import(PG_FUNCTION_ARGS)
{
	static const char *const if_exists_words[] = {"error", "append", "reload",
												  NULL};
	static const char *const load_options[] = {"columns", "parse", "rejects",
											   "max_rejects"};
	ImportRequest request = {
		.target = required_text(fcinfo, "target"),
		.if_exists = required_word(fcinfo, "if_exists", if_exists_words),
		.jobs = (int) optional_count(fcinfo, "jobs", INT4OID),
		.load = load_spec_create(LOAD_IMPORT, InvalidOid),
	};
	int number = 0;

	request.load->source_text = required_text(fcinfo, "path");
	request.load->dry_run = required_bool(fcinfo, "dry_run");
	for (int i = 0; i < lengthof(load_options); i++)
	{
		const LoadOption *option = load_option_find(load_options[i]);

		load_option_set(request.load, option,
						optional_arg(fcinfo, option->name, option->type));
	}

	result_begin(fcinfo, 5);
	foreach_ptr(const FileTally, file, import_files(&request))
	{
		Datum values[5] = {
			Int32GetDatum(++number), CStringGetTextDatum(file->path),
			Int64GetDatum(file->rows - file->rejected),
			Int64GetDatum(file->rejected), Int64GetDatum(file->bytes)};
		bool nulls[5] = {false};

		result_add(fcinfo, values, nulls);
	}
	return (Datum) 0;
}

Datum
starload_read_file(PG_FUNCTION_ARGS)
{
	const char *path = required_text(fcinfo, "path");
	const ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	InitMaterializedSRF(fcinfo, 0);
	read_files(path, optional_json(fcinfo, "parse"), result->setDesc,
			   result->setResult);
	return (Datum) 0;
}
