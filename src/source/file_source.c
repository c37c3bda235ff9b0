/*
 * file_source.c
 *	  The rows of files on the server, in the files' order.
 *
 * The source has the first file's columns, as text unless the format has
 * types.  Nothing is guessed from the values: whoever reads the source says
 * which types it wants.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/spaces.h"
#include "format/manifest_read.h"
#include "source/file_source.h"
#include "source/written_style.h"

typedef struct FileSource
{
	FileReading reading;
	Manifest *manifest; /* or NULL */
	char **declared;	/* by column */
} FileSource;

/* A query may open with a comment. */
bool
source_is_path(const char *text)
{
	text += strspn(text, " \t\r\n");
	return text[0] == '/' && (text[1] != '*' || strstr(text, "*/") == NULL);
}

/* The keys of all lines of all files. */
static List *
find_json_keys(const InputFiles *set)
{
	List *keys = NIL;

	for (int i = 0; i < set->nfiles; i++)
	{
		OpenFile *file = input_file_open(set, i, keys);
		List *found = jsonl_find_keys(input_file_begin(file));

		while (list_length(keys) < list_length(found))
			keys = lappend(keys, pstrdup(list_nth(found, list_length(keys))));
		input_file_close(file);
	}
	if (keys == NIL)
		ereport(
			ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg("file \"%s/%s\" is empty, or has no JSON object with a key",
				   set->directory, set->files[0].name),
			errhint("Check that it was written completely."));
	return keys;
}

/* The names to open the first file with. */
static List *
names_to_find(const FileSource *source)
{
	const InputFiles *set = source->reading.plan.set;
	bool is_json = file_set_options(set, 0).format == READ_JSONL;

	if (source->manifest != NULL)
		return source->manifest->names;
	for (int i = 1; i < set->nfiles; i++)
		if ((file_set_options(set, i).format == READ_JSONL) != is_json)
			ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
					errmsg("files \"%s\" and \"%s\" have different formats",
						   set->files[0].name, set->files[i].name),
					errhint("End the pattern with one format's ending."));
	return is_json ? find_json_keys(set) : source->reading.plan.wanted;
}

/*
 * Is the text of an exported type to be left to its input function?  The rules
 * for staged text read the others right too, and faster; and they refuse a
 * date whose order is not recorded.  But a decimal comma in parse must not
 * apply to a number that was exported with a point.
 */
static bool
is_verbatim(const FileSource *source, const char *type,
			const ParseOptions *parse)
{
	static const char *const fractional[] = {"numeric", "real",
											 "double precision"};
	static const char *const plain[] = {
		"smallint",			"integer", "bigint", "numeric", "real",
		"double precision", "boolean", "uuid",	 "text",	"character"};
	static const char *const dated[] = {"date", "timestamp", "tsrange",
										"tstzrange"};

	if (type == NULL || strcmp(type, "text[]") == 0)
		return false;
	for (int i = 0; i < lengthof(dated); i++)
		if (strncmp(type, dated[i], strlen(dated[i])) == 0 &&
			!strchr(type, '.'))
			return source->manifest != NULL &&
				   manifest_has_local_dates(source->manifest);
	for (int i = 0; parse->decimal == ',' && i < lengthof(fractional); i++)
		if (strncmp(type, fractional[i], strlen(fractional[i])) == 0)
			return true;
	for (int i = 0; i < lengthof(plain); i++)
		if (strncmp(type, plain[i], strlen(plain[i])) == 0 &&
			strpbrk(type, ".[") == NULL)
			return false;
	return true;
}

/* A column of the files with this very name goes first. */
static AttrNumber
add_own_column(RowSource *source, const char *name, Oid type)
{
	TupleDesc desc = source->desc;

	for (int i = 0; i < desc->natts; i++)
		if (strcmp(NameStr(TupleDescAttr(desc, i)->attname), name) == 0)
			return InvalidAttrNumber;
	source->desc = CreateTemplateTupleDesc(desc->natts + 1);
	for (AttrNumber i = 1; i <= desc->natts; i++)
		TupleDescCopyEntry(source->desc, i, desc, i);
	TupleDescInitEntry(source->desc, (AttrNumber) (desc->natts + 1), name,
					   type, -1, 0);
	source->added = bms_add_member(source->added, desc->natts + 1);
	return (AttrNumber) (desc->natts + 1);
}

/* NIL if the file's own names count. */
static List *
positional_names(const FileRequest *request, const OpenFile *file)
{
	const ReadOptions *options = &file->input.options;

	if (!request->positional || options->header != NO_HEADER ||
		options->exact || options->format > READ_TEXT)
		return NIL;
	if (file->reader->ncolumns != list_length(request->names))
		ereport(
			ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
			errmsg(
				"file \"%s\" has no header and %d columns, but %d are wanted",
				file->input.path, file->reader->ncolumns,
				list_length(request->names)),
			errhint(
				"In columns, the file's are named column1, column2 and so on."));
	return request->names;
}

static void
describe_columns(FileSource *source, const FileRequest *request)
{
	RowSource *base = &source->reading.base;
	const InputFiles *set = source->reading.plan.set;
	OpenFile *file = input_file_open(set, 0, names_to_find(source));
	const FileReader *reader = input_file_begin(file);
	List *types = source->manifest ? source->manifest->types : NIL;

	base->desc = file_columns_desc(reader, positional_names(request, file));
	base->estimated_rows =
		(int64) Min((double) reader->estimated_rows * (double) set->bytes /
						(double) Max(set->files[0].size, 1),
					1e18);
	base->styles = palloc0(sizeof(WrittenStyle *) * reader->ncolumns);
	source->declared = palloc0(sizeof(char *) * reader->ncolumns);
	for (int i = 0; i < reader->ncolumns; i++)
	{
		const FileColumn *column = &reader->columns[i];
		const char *type =
			i < list_length(types) ? list_nth(types, i) : column->declared;

		source->reading.plan.columns =
			lappend(source->reading.plan.columns, pstrdup(column->name));
		source->declared[i] = type ? pstrdup(type) : NULL;
		if (column->implies_utc)
			base->in_utc = bms_add_member(base->in_utc, i + 1);
		if (OidIsValid(column->type))
			continue;
		base->parsable = bms_add_member(base->parsable, i + 1);
		if (!is_verbatim(source, type, request->parse))
			continue;
		base->verbatim = bms_add_member(base->verbatim, i + 1);
		if (source->manifest != NULL)
			base->styles[i] = written_style_create(source->manifest, type);
	}
	input_file_close(file);
}

static const InputFiles *
list_files(FileSource *source, const FileRequest *request, const char *path)
{
	const ReadOptions *options = &request->parse->file;

	if (request->only != NIL)
		return file_set_of_names(input_directory(path), request->only,
								 options);
	if (!path_is_manifest(path))
		return file_set_of_pattern(path, options);
	if (options->format != READ_BY_ENDING || options->delimiter != '\0' ||
		options->quote != '\0' || options->unquoted || options->header != 0 ||
		options->has_footer || options->has_encoding)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("parse must not describe files that have a manifest"),
			errhint(
				"Leave out format, delimiter, quote, header, footer and encoding."));
	source->manifest = manifest_read(path);
	return source->manifest->files;
}

/* Does an array's text spell a null as NULL, whatever array_nulls says? */
static bool
has_array_nulls(const FileSource *source)
{
	ReadFormat format = file_set_options(source->reading.plan.set, 0).format;

	return source->manifest != NULL || format == READ_JSONL ||
		   format == READ_PARQUET;
}

/* List the files, and learn their columns. */
RowSource *
file_source_open(const FileRequest *request)
{
	FileSource *source = palloc0(sizeof(FileSource));
	RowSource *base = &source->reading.base;
	const char *path = request->path;
	int length = (int) strlen(path);

	trim_spaces(&path, &length);
	path = pnstrdup(path, length);
	source->reading.plan.set = list_files(source, request, path);
	source->reading.plan.wanted = request->names;
	source->reading.jobs = request->jobs;
	file_reading_init(&source->reading);

	base->label = psprintf("\"%s\"", path);
	base->has_array_nulls = has_array_nulls(source);
	describe_columns(source, request);
	if (request->with_file)
		source->reading.file_column = add_own_column(base, "_file", TEXTOID);
	if (request->with_line)
		source->reading.line_column = add_own_column(base, "_line", INT8OID);
	return base;
}

/* The SQL type that the files record for a column, or NULL. */
const char *
file_source_declared_type(const RowSource *source, AttrNumber column)
{
	return ((const FileSource *) source)->declared[column - 1];
}
