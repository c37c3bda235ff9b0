/*
 * shared_files.c
 *	  Files that are parsed once for several loads.
 *
 * The first load's reading asks the files for every value that any load wants,
 * and keeps the rows in a spool.  Each load gets its own values out of those.
 *
 * One reading gives a column in only one form: a JSON string keeps its quotes
 * for a jsonb column, and loses them for text.  A load that needs another form
 * than the loads before it reads the files for itself.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "base/compat.h"
#include "batch/spool.h"
#include "source/file_reading.h"
#include "star/shared_files.h"

typedef struct SharedFiles
{
	RowSource base;
	RowSource *files;
	RowRequest all;
	int readings_left;

	/*
	 * A spooled row has its fault, a column for each value as the files have
	 * it, and a column of the wanted type for each value that may be parsed.
	 * The row's position holds is_parsed, which says which of the two is set.
	 */
	RowLayout layout;
	int *parsed_at; /* each value's place in a parsed row */
	Spool *rows;	/* NULL until the files are read */
	Datum *values;
	bool *nulls;
} SharedFiles;

/* The reading of one load. */
typedef struct Share
{
	SharedFiles *source;
	int count;
	int *places;	/* in the request for all */
	bool is_parsed; /* were its values asked for just as it wants them? */
	SourceRow row;
	SourceRowCallback callback;
	void *arg;
} Share;

#define FAULT_AT 0
#define UNPARSED_AT(value) ((value) + 1)

/* -1 if the request lacks the value. */
static int
find_value(const RowRequest *request, ValueRequest value)
{
	for (int i = 0; i < request->count; i++)
		if (value_requests_equal(request->values[i], value))
			return i;
	return -1;
}

static bool
find_places(Share *share, const RowRequest *request, bool is_parsed)
{
	share->is_parsed = is_parsed;
	for (int i = 0; i < request->count; i++)
	{
		ValueRequest value = request->values[i];

		value.parse &= is_parsed;
		if (value.from == InvalidAttrNumber)
			value = (ValueRequest){0};
		if ((share->places[i] = find_value(&share->source->all, value)) < 0)
			return false;
	}
	return true;
}

static void
pass_share(Share *share, const Datum *values, const bool *nulls,
		   bool is_parsed)
{
	const int *parsed_at = share->source->parsed_at;
	SourceRow *row = &share->row;

	for (int i = 0; i < share->count; i++)
	{
		int at = is_parsed ? parsed_at[share->places[i]] :
							 UNPARSED_AT(share->places[i]);

		row->values[i] = values[at];
		row->nulls[i] = nulls[at];
	}
	row->is_parsed = is_parsed && share->is_parsed;
	row->fault = nulls[FAULT_AT] ? NULL : DatumGetTextPP(values[FAULT_AT]);
	share->callback(row, share->arg);
}

static void
keep_row(SourceRow *row, void *arg)
{
	Share *share = arg;
	SharedFiles *source = share->source;

	memset(source->nulls, true, source->layout.ncolumns);
	source->values[FAULT_AT] = PointerGetDatum(row->fault);
	source->nulls[FAULT_AT] = row->fault == NULL;
	for (int i = 0; i < source->all.count; i++)
	{
		int at = row->is_parsed ? source->parsed_at[i] : UNPARSED_AT(i);

		source->values[at] = row->values[i];
		source->nulls[at] = row->nulls[i];
	}
	spool_put(source->rows, source->values, source->nulls, row->is_parsed);
	pass_share(share, source->values, source->nulls, row->is_parsed);
}

static void
replay_batch(RowBatch *batch, void *share)
{
	for (int row = 0; row < batch->nrows; row++)
		pass_share(share, batch_values(batch, row), batch_nulls(batch, row),
				   batch->positions[row]);
}

static void
read_share(RowSource *base, const RowRequest *request,
		   SourceRowCallback callback, void *arg)
{
	SharedFiles *source = (SharedFiles *) base;
	RowSource *files = source->files;
	int count = request->count;
	Share share = {source,
				   count,
				   palloc(sizeof(int) * count),
				   .row = {palloc(sizeof(Datum) * count), palloc(count)},
				   callback,
				   arg};

	files->progress = base->progress;
	if (!file_requests_agree(files, &source->all, request) ||
		!(find_places(&share, request, true) ||
		  find_places(&share, request, false)))
		files->read_values(files, request, callback, arg);
	else if (source->rows != NULL)
		spool_replay(source->rows, replay_batch, &share);
	else
	{
		MemoryContext previous =
			MemoryContextSwitchTo(GetMemoryChunkContext(source));

		source->rows = spool_create(&source->layout, BATCH_BYTES);
		MemoryContextSwitchTo(previous);
		files->read_values(files, &source->all, keep_row, &share);
	}
	if (--source->readings_left == 0 && source->rows != NULL)
		spool_free(source->rows);
}

static bool
read_ahead(RowSource *base, const RowRequest *request)
{
	SharedFiles *source = (SharedFiles *) base;

	return source->rows == NULL &&
		   source->files->read_ahead(source->files, &source->all);
}

static char *
locate_row(const RowSource *base, int64 row)
{
	const RowSource *files = ((const SharedFiles *) base)->files;

	return files->locate_row(files, row);
}

static void
add_request(RowRequest *all, const RowRequest *request)
{
	all->values = repalloc(all->values, sizeof(ValueRequest) *
											(all->count + request->count));
	for (int i = 0; i < request->count; i++)
		if (request->values[i].from != InvalidAttrNumber &&
			find_value(all, request->values[i]) < 0)
			all->values[all->count++] = request->values[i];
}

static void
lay_out_rows(SharedFiles *source)
{
	const RowRequest *all = &source->all;
	RowLayout *layout = &source->layout;

	(void) layout_add(layout, TEXTOID, -1, InvalidOid);
	for (int i = 0; i < all->count; i++)
	{
		AttrNumber from = all->values[i].from;

		(void) layout_add(
			layout,
			from ? TupleDescAttr(source->base.desc, from - 1)->atttypid :
				   TEXTOID,
			-1, InvalidOid);
	}
	source->parsed_at = palloc(sizeof(int) * all->count);
	for (int i = 0; i < all->count; i++)
		source->parsed_at[i] =
			all->values[i].parse ?
				layout_add(layout, all->values[i].type, -1, InvalidOid) :
				UNPARSED_AT(i);
	source->values = palloc0(sizeof(Datum) * layout->ncolumns);
	source->nulls = palloc(layout->ncolumns);
}

/*
 * requests has a RowRequest for each reading to come, all with equal options.
 * The last of those readings frees the rows, so there must be no more.
 */
RowSource *
shared_files_create(RowSource *files, List *requests)
{
	SharedFiles *source = palloc0(sizeof(SharedFiles));

	source->base = *files;
	source->base.read = NULL;
	source->base.read_values = read_share;
	source->base.read_ahead = read_ahead;
	source->base.locate_row = locate_row;
	source->files = files;
	source->readings_left = list_length(requests);

	/* Value 0 is a null, shared by all values that have no file column. */
	source->all = (RowRequest){1, palloc0(sizeof(ValueRequest)),
							   ((RowRequest *) linitial(requests))->options};
	foreach_ptr(const RowRequest, request, requests)
		if (file_requests_agree(files, &source->all, request))
			add_request(&source->all, request);
	lay_out_rows(source);
	return &source->base;
}
