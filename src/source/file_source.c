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
#include "parser/parse_coerce.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/settings.h"
#include "base/spaces.h"
#include "format/manifest_read.h"
#include "source/file_source.h"
#include "source/file_workers.h"
#include "source/written_style.h"

/* Only so many of the latest runs are kept. */
#define MAX_LINE_RUNS 65536

/* From this row on, rows and lines advance together. */
typedef struct LineRun
{
	int64 row;
	int64 line;
	int file;
} LineRun;

typedef struct FileSource
{
	RowSource base;
	FileSink sink;
	FilePlan plan;
	Manifest *manifest; /* or NULL */
	char **declared;	/* by column */
	Bitmapset *in_utc;	/* see FileColumn.implies_utc */
	AttrNumber file_column;
	AttrNumber line_column;
	int jobs;
	int64 *file_rows;

	/* While reading, and for errors afterwards */
	SourceRowCallback callback;
	void *arg;
	MemoryContext context; /* the callback's */
	int file;
	int64 rows;
	int64 bytes_before;
	int64 next_line; /* that continues the last run */
	LineRun *runs;
	int nruns;
} FileSource;

#define SOURCE_OF_SINK(pointer)                                               \
	((FileSource *) ((char *) (pointer) -offsetof(FileSource, sink)))

/* A query may open with a comment. */
bool
source_is_path(const char *text)
{
	text += strspn(text, " \t\r\n");
	return text[0] == '/' && (text[1] != '*' || strstr(text, "*/") == NULL);
}

static char *
file_path(const FileSource *source, int number)
{
	const InputFiles *set = source->plan.set;

	return psprintf("%s/%s", set->directory, set->files[number].name);
}

static char *
locate_row(const RowSource *base, int64 row)
{
	const FileSource *source = (const FileSource *) base;

	for (int i = source->nruns - 1; i >= 0; i--)
	{
		const LineRun *run = &source->runs[i];

		if (run->row <= row)
			return psprintf(
				"%s %lld of file \"%s\"",
				file_set_options(source->plan.set, run->file).format ==
						READ_PARQUET ?
					"row" :
					"line",
				(long long) run->line + (row - run->row),
				file_path(source, run->file));
	}
	return NULL;
}

static void
start_run(FileSource *source, int64 line)
{
	if (source->nruns == MAX_LINE_RUNS)
	{
		source->nruns /= 2;
		memcpy(source->runs, source->runs + source->nruns,
			   sizeof(LineRun) * source->nruns);
	}
	source->runs[source->nruns++] =
		(LineRun){source->rows, line, source->file};
}

static void
check_row_count(const FileSource *source, bool at_end)
{
	int64 promised = source->plan.set->files[source->file].rows;
	int64 found = source->file_rows[source->file];

	if (promised >= 0 && (at_end ? found != promised : found > promised))
		ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
				errmsg("file \"%s\" has %s rows than its manifest's %lld",
					   file_path(source, source->file),
					   found > promised ? "more" : "fewer",
					   (long long) promised),
				errhint("Fetch the file again."));
}

static void
put_row(FileSink *sink, SourceRow *row, int64 line)
{
	FileSource *source = SOURCE_OF_SINK(sink);
	MemoryContext previous = MemoryContextSwitchTo(source->context);
	int last = source->plan.nvalues;

	source->rows++;
	source->file_rows[source->file]++;
	if (line != source->next_line)
		start_run(source, line);
	source->next_line = line + 1;
	row->fault = row->tuple || row->nulls[last] ?
					 NULL :
					 DatumGetTextPP(row->values[last]);
	source->callback(row, source->arg);
	MemoryContextSwitchTo(previous);
}

static void
end_chunk(FileSink *sink, int64 position, bool ends_turn)
{
	FileSource *source = SOURCE_OF_SINK(sink);
	Progress *progress = source->base.progress;

	check_row_count(source, false);
	if (progress == NULL)
		return;
	progress->bytes = source->bytes_before + position;
	progress->expected_bytes = source->plan.set->bytes;
}

static void
end_file(FileSink *sink)
{
	FileSource *source = SOURCE_OF_SINK(sink);

	check_row_count(source, true);
	source->bytes_before += source->plan.set->files[source->file++].size;
	source->next_line = -1;
}

static JsonUse
json_use(const FileSource *source, ValueRequest request)
{
	ReadFormat format = file_set_options(source->plan.set, 0).format;
	Oid type = request.type;

	if ((format != READ_JSONL && format != READ_PARQUET) || !OidIsValid(type))
		return JSON_AS_TEXT;
	type = getBaseType(type);
	if (type == JSONOID || type == JSONBOID)
		return JSON_AS_IS;
	if (format == READ_PARQUET)
		return JSON_AS_TEXT;
	if (source->plan.parse->decimal == ',' &&
		TypeCategory(type) == TYPCATEGORY_NUMERIC &&
		!bms_is_member(request.from, source->base.verbatim))
		return JSON_WITH_COMMA;
	return type_is_array(type) || type_is_rowtype(type) ? JSON_AS_CONTAINER :
														  JSON_AS_TEXT;
}

/* 0 unless this is an array whose elements no comma separates, as box[] is. */
static char
array_delimiter(Oid type)
{
	Oid element = OidIsValid(type) ? get_base_element_type(type) : InvalidOid;
	char delimiter = ',';
	int16 length;
	bool by_value;
	char align;
	Oid unused;

	if (OidIsValid(element))
		get_type_io_data(element, IOFunc_input, &length, &by_value, &align,
						 &delimiter, &unused, &unused);
	return (char) (delimiter == ',' ? 0 : delimiter);
}

static FileValuePlan
plan_value(const FileSource *source, ValueRequest request)
{
	FileValuePlan value = {request.from - 1, .request = request};
	Oid type;

	if (request.from == InvalidAttrNumber)
		return value;
	type = TupleDescAttr(source->base.desc, request.from - 1)->atttypid;
	value.file_type =
		bms_is_member(request.from, source->base.parsable) ? InvalidOid : type;
	value.array_delimiter = array_delimiter(request.type);
	if (request.from == source->file_column)
		value.column = FROM_FILE_NAME;
	else if (request.from == source->line_column)
		value.column = FROM_LINE_NUMBER;
	else
		value.json = json_use(source, request);
	return value;
}

/* Does an array's text spell a null as NULL, whatever array_nulls says? */
static bool
has_array_nulls(const FileSource *source)
{
	ReadFormat format = file_set_options(source->plan.set, 0).format;

	return source->manifest != NULL || format == READ_JSONL ||
		   format == READ_PARQUET;
}

static void
read_values(RowSource *base, const RowRequest *request,
			SourceRowCallback callback, void *arg)
{
	FileSource *source = (FileSource *) base;
	FilePlan *plan = &source->plan;
	bool overrides = !Array_nulls && has_array_nulls(source);
	int level = overrides ? settings_override("array_nulls", "on") : 0;

	plan->parse = request->options;
	plan->nvalues = request->count;
	plan->ntuple = request->ntuple;
	plan->values = palloc(sizeof(FileValuePlan) * request->count);
	for (int i = 0; i < request->count; i++)
		plan->values[i] = plan_value(source, request->values[i]);
	source->callback = callback;
	source->arg = arg;
	source->context = CurrentMemoryContext;
	source->rows = source->bytes_before = source->file = source->nruns = 0;
	source->next_line = -1;
	memset(source->file_rows, 0, sizeof(int64) * plan->set->nfiles);

	if (!file_workers_read(plan, source->jobs, &source->sink))
	{
		plan->ntuple = 0;
		file_rows_read(plan, 0, 1, &source->sink);
	}
	if (overrides)
		settings_restore(level);
}

typedef struct SlotReading
{
	RowSource *source;
	TupleTableSlot *slot;
	RowCallback callback;
	void *arg;
} SlotReading;

static void
pass_slot(SourceRow *row, void *arg)
{
	SlotReading *reading = arg;
	TupleTableSlot *slot = ExecClearTuple(reading->slot);
	int natts = slot->tts_tupleDescriptor->natts;

	if (row->fault != NULL)
		source_report_fault(reading->source,
							((FileSource *) reading->source)->rows,
							row->fault);
	memcpy(slot->tts_values, row->values, sizeof(Datum) * natts);
	memcpy(slot->tts_isnull, row->nulls, natts);
	reading->callback(ExecStoreVirtualTuple(slot), reading->arg);
}

static void
read_slots(RowSource *source, Snapshot snapshot, RowCallback callback,
		   void *arg)
{
	int natts = source->desc->natts;
	RowRequest request = {natts, palloc0(sizeof(ValueRequest) * natts),
						  &default_parse_options};
	SlotReading reading = {
		source, MakeSingleTupleTableSlot(source->desc, &TTSOpsVirtual),
		callback, arg};

	for (int i = 0; i < natts; i++)
		request.values[i].from = (AttrNumber) (i + 1);
	read_values(source, &request, pass_slot, &reading);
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
	const InputFiles *set = source->plan.set;
	bool is_json = file_set_options(set, 0).format == READ_JSONL;

	if (source->manifest != NULL)
		return source->manifest->names;
	for (int i = 1; i < set->nfiles; i++)
		if ((file_set_options(set, i).format == READ_JSONL) != is_json)
			ereport(ERROR, errcode(ERRCODE_BAD_COPY_FILE_FORMAT),
					errmsg("files \"%s\" and \"%s\" have different formats",
						   set->files[0].name, set->files[i].name),
					errhint("End the pattern with one format's ending."));
	return is_json ? find_json_keys(set) : source->plan.wanted;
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
	RowSource *base = &source->base;
	const InputFiles *set = source->plan.set;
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

		source->plan.columns =
			lappend(source->plan.columns, pstrdup(column->name));
		source->declared[i] = type ? pstrdup(type) : NULL;
		if (column->implies_utc)
			source->in_utc = bms_add_member(source->in_utc, i + 1);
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

/* List the files, and learn their columns. */
RowSource *
file_source_open(const FileRequest *request)
{
	FileSource *source = palloc0(sizeof(FileSource));
	RowSource *base = &source->base;
	const char *path = request->path;
	int length = (int) strlen(path);

	trim_spaces(&path, &length);
	path = pnstrdup(path, length);
	source->plan.set = list_files(source, request, path);
	source->plan.wanted = request->names;
	source->sink = (FileSink){put_row, end_chunk, end_file};
	source->jobs = request->jobs;
	source->file_rows = palloc0(sizeof(int64) * source->plan.set->nfiles);
	source->runs = palloc(sizeof(LineRun) * MAX_LINE_RUNS);

	base->label = psprintf("\"%s\"", path);
	base->read = read_slots;
	base->read_values = read_values;
	base->locate_row = locate_row;
	describe_columns(source, request);
	if (request->with_file)
		source->file_column = add_own_column(base, "_file", TEXTOID);
	if (request->with_line)
		source->line_column = add_own_column(base, "_line", INT8OID);
	return base;
}

/* The SQL type that the files record for a column, or NULL. */
const char *
file_source_declared_type(const RowSource *source, AttrNumber column)
{
	return ((const FileSource *) source)->declared[column - 1];
}

/* Does the column have timestamps without a zone that are meant as UTC? */
bool
file_source_implies_utc(const RowSource *source, AttrNumber column)
{
	return bms_is_member(column, ((const FileSource *) source)->in_utc);
}

/* A FileTally for each file, with the rows that have been read from it. */
List *
file_source_tallies(const RowSource *base)
{
	const FileSource *source = (const FileSource *) base;
	List *tallies = NIL;

	for (int i = 0; i < source->plan.set->nfiles; i++)
	{
		FileTally *tally = palloc(sizeof(FileTally));

		*tally = (FileTally){file_path(source, i), source->file_rows[i],
							 source->plan.set->files[i].size};
		tallies = lappend(tallies, tally);
	}
	return tallies;
}
