/*
 * format.c
 *	  The list of file formats, and the options that each accepts.
 */
#include "postgres.h"

#include "commands/copy.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"

#include "format/format.h"

/* A worksheet's rows, less one for the header. */
#define EXCEL_MAX_ROWS 1048575

static List *
add_copy_option(List *list, char *name, const char *value)
{
	if (value == NULL)
		return list;
	return lappend(list,
				   makeDefElem(name, (Node *) makeString(pstrdup(value)), -1));
}

static void
check_whole_file_compression(const FormatOptions *options)
{
	if (options->compression == COMPRESSION_SNAPPY ||
		options->compression == COMPRESSION_LZ4)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("compression \"%s\" is only for format \"parquet\"",
					   compression_names[options->compression]),
				errhint("Choose gzip or zstd."));
}

/* COPY knows which delimiters and null strings it could read back. */
static void
complete_delimited(FormatOptions *options, const char *delimiter,
				   const char *null_as)
{
	CopyFormatOptions copy = {0};
	List *list = add_copy_option(
		NIL, "format", options->kind == FORMAT_TEXT ? "text" : "csv");

	check_whole_file_compression(options);
	list = add_copy_option(list, "delimiter", delimiter);
	list = add_copy_option(list, "null", null_as);
	ProcessCopyOptions(NULL, &copy, false, list);

	if (IS_HIGHBIT_SET(copy.delim[0]))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("delimiter must be an ASCII character"));
	if (copy.null_print_len > MAX_NULL_LENGTH)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("null_as must be at most %d bytes long", MAX_NULL_LENGTH));

	options->delimiter = copy.delim[0];
	strlcpy(options->null_as, copy.null_print, sizeof(options->null_as));

	/* COPY writes the client's encoding, even to a file on the server. */
	options->encoding =
		options->kind == FORMAT_EXCEL ? PG_UTF8 : pg_get_client_encoding();
	if (options->encoding == PG_SQL_ASCII)
		options->encoding = GetDatabaseEncoding();
}

/* For the formats that name their columns in their own way. */
static void
complete_undelimited(FormatOptions *options, const char *delimiter,
					 const char *null_as)
{
	if (delimiter != NULL || null_as != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("format \"%s\" has no %s", format_names[options->kind],
					   delimiter != NULL ? "delimiter" : "null_as"),
				errhint("Leave the argument out, or choose another format."));

	options->header = false;
	options->encoding = PG_UTF8;
}

static void
complete_jsonl(FormatOptions *options, const char *delimiter,
			   const char *null_as)
{
	check_whole_file_compression(options);
	complete_undelimited(options, delimiter, null_as);
	options->delimiter = ',';
	strcpy(options->null_as, "null");
}

const char *const format_names[] = {"csv",	 "text",	"jsonl",
									"excel", "parquet", NULL};

const Format formats[] = {
	[FORMAT_CSV] = {complete_delimited, line_writer_create, .delimited = true},
	[FORMAT_TEXT] = {complete_delimited, line_writer_create,
					 .delimited = true},
	[FORMAT_JSONL] = {complete_jsonl, line_writer_create,
					  .casts_to_json = true},
	[FORMAT_EXCEL] = {complete_delimited, line_writer_create,
					  .delimited = true, .max_rows = EXCEL_MAX_ROWS},
	[FORMAT_PARQUET] = {complete_undelimited, parquet_writer_create}};
