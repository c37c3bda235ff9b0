/*
 * naming.c
 *	  What a file's name says: its format, and the table that * stands for.
 */
#include "postgres.h"

#include "base/compat.h"
#include "export/naming.h"
#include "schema/table.h"

/* Endings that promise what no export writes */
static const char *const other_formats[] = {
	"arrow", "avro", "dbf",	 "duckdb", "feather", "htm",	"html",
	"json",	 "ods",	 "orc",	 "pdf",	   "sql",	  "sqlite", "xls",
	"xlsb",	 "xlsm", "xlsx", "xml",	   "yaml",	  "yml",	NULL};
static const char *const other_packings[] = {
	"7z",  "br",	 "bz2", "bzip2", "lz", "lz4", "lzma", "lzo",
	"rar", "snappy", "tar", "tgz",	 "xz", "z",	  "zip",  NULL};

/* Remove the last ending from name and return it, or "" if there is none. */
static const char *
cut_ending(char *name)
{
	char *dot = strrchr(name, '.');

	if (dot == NULL)
		return "";
	*dot = '\0';
	return dot + 1;
}

static bool
is_among(const char *ending, const char *const *endings)
{
	for (; *endings != NULL; endings++)
		if (pg_strcasecmp(ending, *endings) == 0)
			return true;
	return false;
}

static void
refuse_ending(const char *name, const char *ending, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("the ending \".%s\" of \"%s\" promises what is not written",
				   ending, name),
			errhint("%s", hint));
}

static void
read_format_ending(ExportRequest *request, const char *name,
				   const char *ending)
{
	FormatKind *kind = &request->options.format.kind;

	if (is_among(ending, other_formats))
		refuse_ending(
			name, ending,
			"End the name in .csv, .tsv, .jsonl or .parquet, or pass format to keep it.");

	*kind = FORMAT_CSV;
	if (pg_strcasecmp(ending, "jsonl") == 0 ||
		pg_strcasecmp(ending, "ndjson") == 0)
		*kind = FORMAT_JSONL;
	else if (pg_strcasecmp(ending, "parquet") == 0)
		*kind = FORMAT_PARQUET;
	else if (pg_strcasecmp(ending, "tsv") == 0 && request->delimiter == NULL)
		request->delimiter = "\t";
}

/* Settle the format and the compression that the request leaves open. */
void
read_endings(ExportRequest *request, const char *name)
{
	FormatOptions *format = &request->options.format;
	char *rest = pstrdup(name);
	const char *ending = cut_ending(rest);

	if (path_compression(name) != COMPRESSION_NONE)
		ending = cut_ending(rest);
	for (; is_among(ending, other_packings); ending = cut_ending(rest))
		if (request->format_by_path && request->compression_by_path)
			refuse_ending(
				name, ending,
				"End the name in .gz or .zst, or pass compression to keep it.");

	if (request->format_by_path)
		read_format_ending(request, name, ending);
	if (!request->compression_by_path)
		return;
	format->compression = path_compression(name);

	/* Parquet compresses its pages, never the whole file. */
	if (format->kind == FORMAT_PARQUET &&
		format->compression == COMPRESSION_NONE)
		format->compression = COMPRESSION_ZSTD;
	else if (format->kind == FORMAT_PARQUET && request->format_by_path)
		refuse_ending(
			name, strrchr(name, '.') + 1,
			"End the name in .parquet, and pass compression to choose how its pages are compressed.");
}

bool
path_has_star(const ServerPath *path)
{
	const char *star = strchr(path->name, '*');

	if (star != NULL && (star - path->name >= path->stem_length ||
						 strchr(star + 1, '*') != NULL))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_NAME),
			errmsg("invalid use of \"*\" in file name \"%s\"", path->name),
			errhint(
				"Write one \"*\" for the table's name, before the ending: \"*.csv\"."));
	return star != NULL;
}

/*
 * What would leave the directory, hide the file or be taken for a pattern is
 * written as in a URL.  So is %, which keeps different names different.
 */
static void
append_table_name(StringInfo name, const char *table)
{
	for (const char *c = table; *c != '\0'; c++)
	{
		if ((unsigned char) *c < ' ' || strchr("/\\:*?%", *c) != NULL ||
			(*c == '.' && c == table))
			appendStringInfo(name, "%%%02X", *c);
		else
			appendStringInfoChar(name, *c);
	}
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	const Table *left = lfirst(a);
	const Table *right = lfirst(b);
	int order = strcmp(left->name, right->name);

	return order != 0 ? order : strcmp(left->schema, right->schema);
}

static void
require_distinct_names(List *tables)
{
	List *sorted = list_copy(tables);
	const Table *previous = NULL;
	StringInfo clashes = makeStringInfo();

	list_sort(sorted, compare_names);
	foreach_ptr(const Table, table, sorted)
	{
		if (previous != NULL && strcmp(previous->name, table->name) == 0)
			appendStringInfo(clashes, "%s%s and %s have the same name.",
							 clashes->len > 0 ? "\n" : "", previous->qualified,
							 table->qualified);
		previous = table;
	}
	if (clashes->len > 0)
		ereport(
			ERROR, errcode(ERRCODE_DUPLICATE_FILE),
			errmsg("several tables would be exported to the same files"),
			errdetail_internal("%s", clashes->data),
			errhint(
				"Export each schema by itself, to a name such as \"dw_*.csv\"."));
}

/* A ServerPath for each Table, with its name in place of the pattern's *. */
List *
paths_of_tables(const ServerPath *pattern, List *tables, const PathRule *rule)
{
	const char *star = strchr(pattern->name, '*');
	int endings = (int) strlen(pattern->name) - pattern->stem_length;
	StringInfo name = makeStringInfo();
	List *paths = NIL;

	require_distinct_names(tables);
	foreach_ptr(const Table, table, tables)
	{
		ServerPath *path = palloc(sizeof(ServerPath));

		resetStringInfo(name);
		appendBinaryStringInfo(name, pattern->name,
							   (int) (star - pattern->name));
		append_table_name(name, table->name);
		appendStringInfoString(name, star + 1);

		*path = *pattern;
		path_set_name(path, name->data, rule);

		/* A dot in the table's name begins no ending. */
		path->stem_length = name->len - endings;
		paths = lappend(paths, path);
	}
	return paths;
}
