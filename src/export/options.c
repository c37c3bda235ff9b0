/*
 * options.c
 *	  Checking an export's options against each other, and their defaults.
 */
#include "postgres.h"

#include "commands/copy.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"

#include "export/options.h"
#include "format/path.h"

const char *const export_format_names[] = {"csv", "text", "jsonl", "excel",
										   NULL};
const char *const export_compression_names[] = {"none", "gzip", "zstd", NULL};
const char *const export_checksum_names[] = {"none", "crc32c", "sha256", NULL};

static void
complete_limits(ExportOptions *options)
{
	if (options->files > 0 &&
		(options->max_rows > 0 || options->max_bytes > 0))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("files cannot be combined with max_rows or max_bytes"),
			errhint("Give either the number of files or a limit for each."));

	if (options->files > EXPORT_MAX_FILES)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("files must be at most %d", EXPORT_MAX_FILES),
			errhint("Ask for fewer files, or export the source in parts."));

	if (options->format == EXPORT_EXCEL &&
		(options->max_rows == 0 || options->max_rows > EXCEL_MAX_ROWS))
		options->max_rows = EXCEL_MAX_ROWS;
}

static List *
add_copy_option(List *list, char *name, const char *value)
{
	if (value == NULL)
		return list;
	return lappend(list,
				   makeDefElem(name, (Node *) makeString(pstrdup(value)), -1));
}

/* COPY knows which delimiters and null strings it could read back. */
static void
complete_delimited(ExportRequest *request)
{
	ExportOptions *options = &request->options;
	CopyFormatOptions copy = {0};
	List *list = add_copy_option(
		NIL, "format", options->format == EXPORT_TEXT ? "text" : "csv");

	list = add_copy_option(list, "delimiter", request->delimiter);
	list = add_copy_option(list, "null", request->null_as);
	ProcessCopyOptions(NULL, &copy, false, list);

	if (IS_HIGHBIT_SET(copy.delim[0]))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("delimiter must be an ASCII character"));
	if (copy.null_print_len > EXPORT_MAX_NULL_LENGTH)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("null_as must be at most %d bytes long",
					   EXPORT_MAX_NULL_LENGTH));

	options->delimiter = copy.delim[0];
	strlcpy(options->null_as, copy.null_print, sizeof(options->null_as));
}

static void
complete_jsonl(ExportRequest *request)
{
	if (request->delimiter != NULL || request->null_as != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("format \"jsonl\" has no %s",
					   request->delimiter != NULL ? "delimiter" : "null_as"),
				errhint("Leave the argument out, or choose another format."));

	request->options.header = false;
	request->options.delimiter = ',';
	strcpy(request->options.null_as, "null");
}

void
options_complete(ExportRequest *request)
{
	ExportOptions *options = &request->options;

	complete_limits(options);

	if (options->format == EXPORT_JSONL)
		complete_jsonl(request);
	else
		complete_delimited(request);

	/* COPY writes the client's encoding, even to a file on the server. */
	if (options->format == EXPORT_CSV || options->format == EXPORT_TEXT)
		options->encoding = pg_get_client_encoding();
	else
		options->encoding = PG_UTF8;
	if (options->encoding == PG_SQL_ASCII)
		options->encoding = GetDatabaseEncoding();

	if (options->compression == EXPORT_COMPRESSION_BY_PATH)
		options->compression = path_compression(request->path);
}
