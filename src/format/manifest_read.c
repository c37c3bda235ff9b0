/*
 * manifest_read.c
 *	  What an export's manifest says about its files.
 *
 * docs/export.md defines the manifest.  Anyone may have edited it, so its
 * files must lie beside it, and each is confined like any other.
 */
#include "postgres.h"

#include "common/string.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/numeric.h"

#include "base/compat.h"
#include "base/json.h"
#include "base/names.h"
#include "format/manifest_read.h"

#define MAX_MANIFEST_BYTES (32 * 1024 * 1024)
#define MANIFEST_VERSION 1

bool
path_is_manifest(const char *path)
{
	return pg_str_endswith(path, ".manifest.json");
}

static void
refuse_field(const char *name)
{
	ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("the manifest has no valid \"%s\"", name),
			errhint("Export again, or name the files with a pattern."));
}

/* NULL if it is missing or null. */
static JsonbValue *
optional_field(const JsonbValue *object, const char *name, enum jbvType type)
{
	JsonbValue *value;

	if (!json_is_object(object))
		refuse_field(name);
	value = getKeyJsonValueFromContainer(object->val.binary.data, name,
										 (int) strlen(name), NULL);
	if (value == NULL || value->type == jbvNull)
		return NULL;
	if (value->type != type)
		refuse_field(name);
	return value;
}

static JsonbValue *
field(const JsonbValue *object, const char *name, enum jbvType type)
{
	JsonbValue *value = optional_field(object, name, type);

	if (value == NULL)
		refuse_field(name);
	return value;
}

static char *
optional_string(const JsonbValue *object, const char *name)
{
	const JsonbValue *value = optional_field(object, name, jbvString);

	return value ? json_string(value) : NULL;
}

static char *
string(const JsonbValue *object, const char *name)
{
	return json_string(field(object, name, jbvString));
}

static int64
count(const JsonbValue *object, const char *name)
{
	int64 value = pg_strtoint64(
		numeric_normalize(field(object, name, jbvNumeric)->val.numeric));

	if (value < 0)
		refuse_field(name);
	return value;
}

static List *
elements(const JsonbValue *object, const char *name, uint32 most)
{
	JsonbContainer *array = field(object, name, jbvBinary)->val.binary.data;
	List *result = NIL;

	if (!JsonContainerIsArray(array) || JsonContainerSize(array) == 0 ||
		JsonContainerSize(array) > most)
		refuse_field(name);
	for (uint32 i = 0; i < JsonContainerSize(array); i++)
		result = lappend(result, getIthJsonbValueFromContainer(array, i));
	return result;
}

static ReadOptions
read_options(const JsonbValue *root)
{
	ReadOptions options = {.exact = true, .has_encoding = true};
	char *format = string(root, "format");
	char *delimiter = optional_string(root, "delimiter");
	char *null_as = optional_string(root, "null_as");

	options.has_mark = strcmp(format, "excel") == 0;
	options.format = READ_CSV + parse_option(options.has_mark ? "csv" : format,
											 "format", read_format_names);
	options.compression = parse_option(string(root, "compression"),
									   "compression", compression_names);
	options.encoding = pg_char_to_encoding(string(root, "encoding"));
	if (options.encoding < 0)
		refuse_field("encoding");
	if (options.format != READ_PARQUET &&
		options.compression > COMPRESSION_ZSTD)
		refuse_field("compression");
	if (options.format > READ_TEXT)
		return options;

	if (delimiter == NULL || strlen(delimiter) != 1 ||
		strchr("\r\n", *delimiter) != NULL)
		refuse_field("delimiter");
	if (null_as == NULL || strlen(null_as) > MAX_NULL_LENGTH)
		refuse_field("null_as");
	options.header =
		field(root, "header", jbvBool)->val.boolean ? 1 : NO_HEADER;
	options.delimiter = *delimiter;
	strlcpy(options.null_as, null_as, sizeof(options.null_as));
	return options;
}

static InputFiles *
read_files(const JsonbValue *root, const char *directory)
{
	List *entries = elements(root, "files", MAX_INPUT_FILES);
	ReadOptions options = read_options(root);
	List *names = NIL;
	InputFiles *set;
	int64 rows = count(root, "rows");

	foreach_ptr(const JsonbValue, entry, entries)
	{
		names = lappend(names, string(entry, "name"));
		if (strchr(llast(names), '/') != NULL)
			refuse_field("name");
	}
	set = file_set_of_names(directory, names, &options);
	if (!pg_checksum_parse_type(string(root, "checksum"), &set->checksum) ||
		(set->checksum > CHECKSUM_TYPE_CRC32C &&
		 set->checksum != CHECKSUM_TYPE_SHA256))
		refuse_field("checksum");

	for (int i = 0; i < set->nfiles; i++)
	{
		const JsonbValue *entry = list_nth(entries, i);
		InputFile *file = &set->files[i];

		if (file->size != count(entry, "bytes"))
			ereport(
				ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg(
					"file \"%s/%s\" has %lld bytes, but its manifest says %lld",
					directory, file->name, (long long) file->size,
					(long long) count(entry, "bytes")),
				errhint("It was cut short or edited. Fetch it again."));
		file->rows = count(entry, "rows");
		if (rows >= 0)
			rows -= file->rows;
		if (set->checksum != CHECKSUM_TYPE_NONE)
			strlcpy(file->digest, string(entry, "checksum"),
					sizeof(file->digest));
	}
	if (rows != 0)
		refuse_field("rows");
	return set;
}

static Jsonb *
read_json(const InputFiles *own)
{
	OpenFile *file = input_file_open(own, 0, NIL);
	int64 size = file->input.size;
	char *text;

	if (size > MAX_MANIFEST_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the manifest is larger than %d MB",
					   MAX_MANIFEST_BYTES / (1024 * 1024)));
	text = palloc0(size + 1);
	reader_read_at(&file->input, text, size, 0);
	input_file_close(file);
	return json_parse(pg_any_to_server(text, (int) size, PG_UTF8));
}

static void
name_manifest(void *path)
{
	errcontext("manifest \"%s\"", (const char *) path);
}

Manifest *
manifest_read(const char *path)
{
	ErrorContextCallback context = {error_context_stack, name_manifest,
									unconstify(char *, path)};
	Manifest *manifest = palloc0(sizeof(Manifest));
	const ReadOptions defaults = {0};
	const InputFiles *own = file_set_of_pattern(path, &defaults);
	const JsonbValue *settings;
	JsonbValue root = {.type = jbvBinary};

	error_context_stack = &context;
	root.val.binary.data = &read_json(own)->root;
	if (count(&root, "manifest_version") != MANIFEST_VERSION)
		refuse_field("manifest_version");
	foreach_ptr(const JsonbValue, column,
				elements(&root, "columns", MAX_FILE_COLUMNS))
	{
		manifest->names = lappend(manifest->names, string(column, "name"));
		manifest->types = lappend(manifest->types, string(column, "type"));
	}
	settings = optional_field(&root, "settings", jbvBinary);
	if (settings != NULL)
	{
		manifest->date_style = optional_string(settings, "DateStyle");
		manifest->time_zone = optional_string(settings, "TimeZone");
		manifest->interval_style = optional_string(settings, "IntervalStyle");
		manifest->lc_monetary = optional_string(settings, "lc_monetary");
	}
	manifest->files = read_files(&root, own->directory);
	error_context_stack = context.previous;
	return manifest;
}
