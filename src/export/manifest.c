/*
 * manifest.c
 *	  The files that describe a set, and finding the set that a path has.
 *
 * docs/export.md defines the manifest.  It holds no time and no directory, so
 * equal exports have equal manifests and a set can be moved.
 */
#include "postgres.h"

#include <sys/stat.h>

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"

#include "base/compat.h"
#include "export/file.h"
#include "export/manifest.h"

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
describe_columns(StringInfo json, TupleDesc desc)
{
	appendStringInfoString(json, ",\n  \"columns\": [");
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);

		appendStringInfoString(json, i > 0 ? ",\n" : "\n");
		append_string(json, "    {\"name\": ", NameStr(column->attname));
		append_string(
			json, ", \"type\": ",
			format_type_with_typemod(column->atttypid, column->atttypmod));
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
			   TupleDesc desc, List *files)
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
	describe_columns(&contents, desc);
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

/* The set that a manifest lists; none if it is not one of ours. */
static ExportSet
parse_manifest(StringInfo contents)
{
	text *json = cstring_to_text_with_len(contents->data, contents->len);
	ExportSet set = {0};

	if (strcmp(json_field(json, "manifest_version"), MANIFEST_VERSION) != 0)
		return set;
	set.files = DatumGetInt32(DirectFunctionCall1(
		json_array_length, CStringGetTextDatum(json_field(json, "files"))));
	set.has_sums = strcmp(json_field(json, "checksum"), "\"sha256\"") == 0;
	return set;
}

/*
 * No name is taken from a manifest.  They follow from the path, so an edited
 * manifest cannot have some other file removed.
 */
static ExportSet
read_manifest(const char *manifest)
{
	MemoryContext context = CurrentMemoryContext;
	StringInfoData contents;
	volatile ExportSet set = {0};

	initStringInfo(&contents);
	file_read(manifest, &contents);

	/* The parser holds only memory, and its errors would quote the file. */
	PG_TRY();
	{
		set = parse_manifest(&contents);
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
	if (lstat(path_member(path, member, file), &status) != 0)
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

/*
 * The set at path, which may be none.  One that has lost its manifest ends at
 * the first number that is missing.
 */
ExportSet
find_old_set(const ServerPath *path, bool replace)
{
	char manifest[MAXPGPATH];
	ExportSet set = {0};

	if (check_member(path, MEMBER_MANIFEST, replace))
	{
		set = read_manifest(path_member(path, MEMBER_MANIFEST, manifest));
		for (int member = 1; member <= set.files; member++)
			check_member(path, member, replace);
	}
	else
	{
		while (check_member(path, set.files + 1, replace))
			set.files++;
		set.has_sums = set.files > 0;
	}
	set.has_sums = set.has_sums && check_member(path, MEMBER_SUMS, replace);
	return set;
}
