/*
 * manifest.c
 *	  The files that describe a set, and finding the set that a path has.
 *
 * docs/export.md defines the manifest.  It holds no time and no directory, so
 * equal exports have equal manifests and a set can be moved.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/json.h"

#include "base/compat.h"
#include "export/file.h"
#include "export/manifest.h"
#include "format/no_links.h"

#define MANIFEST_VERSION "1"

/* Append what comes before a value, and then the value as a JSON string. */
static void
append_string(StringInfo json, const char *before, const char *value)
{
	appendStringInfoString(json, before);
	if (value == NULL)
		appendStringInfoString(json, "null");
	else
		escape_json(json, pg_server_to_any(value, strlen(value), PG_UTF8));
}

static void
describe_format(StringInfo json, const ExportOptions *options)
{
	bool delimited = formats[options->format.kind].delimited;
	char delimiter[] = {options->format.delimiter, '\0'};

	append_string(json,
				  ",\n  \"format\": ", format_names[options->format.kind]);
	append_string(json, ",\n  \"encoding\": ",
				  pg_encoding_to_char(options->format.encoding));
	appendStringInfo(json, ",\n  \"header\": %s",
					 options->format.header ? "true" : "false");
	append_string(json, ",\n  \"delimiter\": ", delimited ? delimiter : NULL);
	append_string(json, ",\n  \"null_as\": ",
				  delimited ? options->format.null_as : NULL);
	append_string(json, ",\n  \"compression\": ",
				  compression_names[options->format.compression]);
	append_string(
		json, ",\n  \"checksum\": ", export_checksum_names[options->checksum]);
}

static void
describe_settings(StringInfo json)
{
	static const char *const names[] = {"DateStyle",	"IntervalStyle",
										"TimeZone",		"extra_float_digits",
										"bytea_output", "lc_monetary"};

	appendStringInfoString(json, ",\n  \"settings\": {");
	for (int i = 0; i < lengthof(names); i++)
	{
		append_string(json, i > 0 ? ",\n    " : "\n    ", names[i]);
		append_string(json, ": ",
					  GetConfigOptionByName(names[i], NULL, false));
	}
	appendStringInfoString(json, "\n  }");
}

static void
describe_columns(StringInfo json, const ExportSource *source)
{
	TupleDesc desc = source->rows->desc;

	appendStringInfoString(json, ",\n  \"columns\": [");
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);

		appendStringInfoString(json, i > 0 ? ",\n" : "\n");
		append_string(json, "    {\"name\": ", NameStr(column->attname));
		append_string(json, ", \"type\": ", list_nth(source->types, i));
		appendStringInfoChar(json, '}');
	}
	appendStringInfoString(json, "\n  ]");
}

static void
describe_files(StringInfo json, const ServerPath *path, List *files)
{
	int64 rows = 0;

	appendStringInfoString(json, ",\n  \"files\": [");
	foreach_ptr(ExportedFile, file, files)
	{
		char name[MAXPGPATH];

		appendStringInfoString(json, file->number > 1 ? ",\n" : "\n");
		append_string(json, "    {\"name\": ",
					  path_member_name(path, file->number, name));
		appendStringInfo(json, ", \"rows\": %lld, \"bytes\": %lld",
						 (long long) file->rows, (long long) file->bytes);
		append_string(json, ", \"checksum\": ", file->digest);
		appendStringInfoChar(json, '}');
		rows += file->rows;
	}
	appendStringInfo(json, "\n  ],\n  \"rows\": %lld", (long long) rows);
}

static void
write_member(Destination *destination, int member, StringInfo contents)
{
	destination->write(destination, member, 0, contents->data, contents->len);
	if (contents->len > 0)
		destination->flush(destination, member);
	resetStringInfo(contents);
}

/* Write the input for "sha256sum -c", which may be empty, and the manifest. */
void
manifest_write(Destination *destination, const ExportOptions *options,
			   const ExportSource *source, List *files)
{
	StringInfoData contents;

	initStringInfo(&contents);
	foreach_ptr(ExportedFile, file,
				options->checksum == EXPORT_SHA256 ? files : NIL)
	{
		char name[MAXPGPATH];

		appendStringInfo(
			&contents, "%s  %s\n", file->digest,
			path_member_name(&destination->path, file->number, name));
	}
	write_member(destination, MEMBER_SUMS, &contents);

	appendStringInfoString(&contents,
						   "{\n  \"manifest_version\": " MANIFEST_VERSION);
	describe_format(&contents, options);
	describe_settings(&contents);
	describe_columns(&contents, source);
	describe_files(&contents, &destination->path, files);
	appendStringInfoString(&contents, "\n}\n");
	write_member(destination, MEMBER_MANIFEST, &contents);
}

/* A field of a JSON object, as JSON; "null" if it has none. */
static char *
json_field(text *json, const char *name)
{
	LOCAL_FCINFO(call, 2);
	Datum field;

	InitFunctionCallInfoData(*call, NULL, 2, InvalidOid, NULL, NULL);
	call->args[0] = (NullableDatum){PointerGetDatum(json), false};
	call->args[1] = (NullableDatum){CStringGetTextDatum(name), false};
	field = json_object_field(call);
	return call->isnull ? "null" : TextDatumGetCString(field);
}

/* Does the JSON text hold the names of so many files of path, in order? */
static bool
lists_files(const char *json, const ServerPath *path, int files)
{
	StringInfoData quoted;

	initStringInfo(&quoted);
	for (int member = 1; member <= files && json != NULL; member++)
	{
		char name[MAXPGPATH];

		resetStringInfo(&quoted);
		append_string(&quoted, "", path_member_name(path, member, name));
		while (json != NULL && strncmp(json, quoted.data, quoted.len) != 0)
			json = strchr(json + 1, '"');
	}
	return json != NULL;
}

/* The set that a manifest lists; none if it is not that of path. */
static ExportSet
parse_manifest(StringInfo contents, const ServerPath *path)
{
	text *json = cstring_to_text_with_len(contents->data, contents->len);
	ExportSet set = {0};
	char *files;

	if (strcmp(json_field(json, "manifest_version"), MANIFEST_VERSION) != 0)
		return set;
	files = json_field(json, "files");
	set.files = DatumGetInt32(
		DirectFunctionCall1(json_array_length, CStringGetTextDatum(files)));
	set.has_sums = strcmp(json_field(json, "checksum"), "\"sha256\"") == 0;
	return lists_files(files, path, set.files) ? set : (ExportSet){0};
}

/*
 * Only names that follow from the path count, so an edited manifest cannot
 * have some other file removed.
 */
static ExportSet
read_manifest(const char *manifest, const ServerPath *path)
{
	MemoryContext context = CurrentMemoryContext;
	StringInfoData contents;
	volatile ExportSet set = {0};

	initStringInfo(&contents);
	file_read(manifest, &contents);

	/* The parser holds only memory, and its errors would quote the file. */
	PG_TRY();
	{
		set = parse_manifest(&contents, path);
	}
	PG_CATCH();
	{
		if (ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_DATA_EXCEPTION)
			PG_RE_THROW();
		MemoryContextSwitchTo(context);
		FlushErrorState();
	}
	PG_END_TRY();

	if (set.files < 1 || set.files > EXPORT_MAX_FILES)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("file \"%s\" is not a manifest of version %s", manifest,
					   MANIFEST_VERSION),
				errdetail("It must list the numbered files of its own name."),
				errhint("Remove it, or export to another path."));
	return set;
}

/* Does this member exist?  If it does, it must be one that we may replace. */
static bool
check_member(const ServerPath *path, int member, bool replace)
{
	char file[MAXPGPATH];
	struct stat status;

	CHECK_FOR_INTERRUPTS();
	if (no_links_lstat(path_member(path, member, file), &status) != 0)
		return false;
	if (!replace)
		ereport(
			ERROR, errcode(ERRCODE_DUPLICATE_FILE),
			errmsg("file \"%s\" already exists", file),
			errhint(
				"Pass if_exists => 'replace', or export to another path."));
	if (!S_ISREG(status.st_mode))
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("cannot replace \"%s\", which is not a regular file", file),
			errhint("Move it away, or export to another path."));
	return true;
}

/* A file that no manifest lists is not ours to replace. */
void
require_no_file(const char *file)
{
	struct stat status;

	if (no_links_lstat(file, &status) == 0)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_FILE),
				errmsg("file \"%s\" already exists", file),
				errdetail(
					"It belongs to no earlier export whose manifest is here."),
				errhint("Move it away, or export to another path."));
}

/* The set at path, which may be none. */
ExportSet
find_old_set(const ServerPath *path, bool replace)
{
	char file[MAXPGPATH];
	ExportSet set = {0};

	if (!check_member(path, MEMBER_MANIFEST, replace))
	{
		require_no_file(path_member(path, 1, file));
		return set;
	}
	set = read_manifest(path_member(path, MEMBER_MANIFEST, file), path);
	for (int member = 1; member <= set.files; member++)
		check_member(path, member, replace);
	set.has_sums = set.has_sums && check_member(path, MEMBER_SUMS, replace);
	return set;
}
