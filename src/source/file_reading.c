/*
 * file_reading.c
 *	  Reading the files of a source, and knowing the line of each row.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/parse_coerce.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "source/file_reading.h"

/* Only so many of the latest runs are kept. */
#define MAX_LINE_RUNS 65536

/* From this row on, rows and lines advance together. */
struct LineRun
{
	int64 row;
	int64 line;
	int file;
};

#define SOURCE_OF_SINK(pointer)                                               \
	((FileReading *) ((char *) (pointer) -offsetof(FileReading, sink)))

static char *
file_path(const FileReading *source, int number)
{
	const InputFiles *set = source->plan.set;

	return psprintf("%s/%s", set->directory, set->files[number].name);
}

static char *
locate_row(const RowSource *base, int64 row)
{
	const FileReading *source = (const FileReading *) base;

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
start_run(FileReading *source, int64 line)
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
check_row_count(const FileReading *source, bool at_end)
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
	FileReading *source = SOURCE_OF_SINK(sink);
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
	FileReading *source = SOURCE_OF_SINK(sink);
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
	FileReading *source = SOURCE_OF_SINK(sink);

	check_row_count(source, true);
	source->bytes_before += source->plan.set->files[source->file++].size;
	source->next_line = -1;
}

static JsonUse
json_use(const FileReading *source, ValueRequest request,
		 const ParseOptions *parse)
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
	if (parse->decimal == ',' && TypeCategory(type) == TYPCATEGORY_NUMERIC &&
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
plan_value(const FileReading *source, ValueRequest request,
		   const ParseOptions *parse)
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
		value.json = json_use(source, request, parse);
	return value;
}

static void
plan_values(FileReading *source, const RowRequest *request)
{
	FilePlan *plan = &source->plan;

	plan->parse = request->options;
	plan->nvalues = request->count;
	plan->ntuple = request->ntuple;
	plan->values = palloc(sizeof(FileValuePlan) * request->count);
	for (int i = 0; i < request->count; i++)
		plan->values[i] =
			plan_value(source, request->values[i], request->options);
}

/* Is the plan the one for this request? */
static bool
is_planned(const FilePlan *plan, const RowRequest *request)
{
	if (plan->nvalues != request->count || plan->ntuple != request->ntuple)
		return false;
	for (int i = 0; i < request->count; i++)
		if (!value_requests_equal(plan->values[i].request, request->values[i]))
			return false;
	return true;
}

static bool
read_ahead(RowSource *base, const RowRequest *request)
{
	FileReading *source = (FileReading *) base;
	MemoryContext previous;

	if (source->workers != NULL)
		return true;
	previous = MemoryContextSwitchTo(GetMemoryChunkContext(source));
	plan_values(source, request);
	source->workers = file_workers_start(&source->plan, source->jobs, true);
	MemoryContextSwitchTo(previous);
	return source->workers != NULL;
}

static void
read_values(RowSource *base, const RowRequest *request,
			SourceRowCallback callback, void *arg)
{
	FileReading *source = (FileReading *) base;
	FilePlan *plan = &source->plan;
	Feeders *workers = source->workers;

	source->workers = NULL;
	if (workers == NULL || !is_planned(plan, request))
	{
		if (workers != NULL)
			feeders_end(workers);
		plan_values(source, request);
		workers = file_workers_start(plan, source->jobs, false);
	}
	else
		elog(DEBUG1, "workers have read ahead in %s", base->label);

	source->callback = callback;
	source->arg = arg;
	source->context = CurrentMemoryContext;
	source->rows = source->bytes_before = source->file = source->nruns = 0;
	source->next_line = -1;
	memset(source->file_rows, 0, sizeof(int64) * plan->set->nfiles);

	elog(DEBUG1, "parsing %s", base->label);
	if (workers != NULL)
		file_workers_read(plan, workers, &source->sink);
	else
	{
		plan->ntuple = 0;
		file_rows_read(plan, 0, 1, &source->sink);
	}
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
							((FileReading *) reading->source)->rows,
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
	source_read_values(source, &request, pass_slot, &reading);
}

/* The caller has set the plan's files and columns, and the source's. */
void
file_reading_init(FileReading *source)
{
	source->sink = (FileSink){put_row, end_chunk, end_file};
	source->file_rows = palloc0(sizeof(int64) * source->plan.set->nfiles);
	source->runs = palloc(sizeof(LineRun) * MAX_LINE_RUNS);
	source->base.read = read_slots;
	source->base.read_values = read_values;
	source->base.read_ahead = read_ahead;
	source->base.locate_row = locate_row;
}

/* What a request has a reader do to a column, whichever value is made of it.
 */
static int
column_spelling(const FileReading *source, const RowRequest *request,
				AttrNumber from)
{
	bool as_json = false;
	char delimiter = 0;

	for (int i = 0; i < request->count; i++)
	{
		FileValuePlan value;

		if (request->values[i].from != from)
			continue;
		value = plan_value(source, request->values[i], request->options);
		as_json |= value_is_json(&value);
		delimiter =
			(char) (value.array_delimiter ? value.array_delimiter : delimiter);
	}
	return delimiter * 2 + as_json;
}

/* Would each get the same values if one reading served both? */
bool
file_requests_agree(const RowSource *base, const RowRequest *a,
					const RowRequest *b)
{
	const FileReading *source = (const FileReading *) base;
	Bitmapset *columns = NULL;

	for (int i = 0; i < a->count; i++)
		columns = bms_add_member(columns, a->values[i].from);
	for (int i = 0; i < b->count; i++)
	{
		AttrNumber from = b->values[i].from;

		if (bms_is_member(from, columns) &&
			column_spelling(source, a, from) !=
				column_spelling(source, b, from))
			return false;
	}
	return true;
}

/* A FileTally for each file, with the rows that have been read from it. */
List *
file_source_tallies(const RowSource *base)
{
	const FileReading *source = (const FileReading *) base;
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
