/*
 * convert_read.c
 *	  Reading a whole source through a converter, in the way that suits it.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"

#include "base/settings.h"
#include "base/types.h"
#include "source/convert_read.h"

typedef struct Reading
{
	Converter *converter;
	Snapshot snapshot;
	Batcher *batcher;
	Datum *values;
	bool *nulls;
	int64 rows;
	TupleTableSlot *slot; /* for expressions on the rows of files */
} Reading;

static void
receive_row(TupleTableSlot *row, void *arg)
{
	Reading *reading = arg;
	MemoryContext previous =
		MemoryContextSwitchTo(reading->batcher->arena.context);

	converter_apply(reading->converter, row, ++reading->rows, reading->values,
					reading->nulls);
	MemoryContextSwitchTo(previous);
	batcher_add(reading->batcher, reading->values, reading->nulls,
				reading->rows);
}

/* Converted values can be of any size, so the rows are batched anew. */
static void
receive_batch(RowBatch *batch, void *arg)
{
	Reading *reading = arg;

	for (int row = 0; row < batch->nrows; row++)
	{
		Datum *values = batch_values(batch, row);
		bool *nulls = batch_nulls(batch, row);
		MemoryContext previous =
			MemoryContextSwitchTo(reading->batcher->arena.context);

		converter_apply_to_values(reading->converter, NULL,
								  batch->positions[row], values, nulls);
		MemoryContextSwitchTo(previous);
		batcher_add(reading->batcher, values, nulls, batch->positions[row]);
	}
}

static bool
read_in_batches(Reading *reading)
{
	Converter *converter = reading->converter;
	int count = converter->layout.ncolumns;
	AttrNumber *inputs = palloc(sizeof(AttrNumber) * count);
	BatchRequest request = {{count, inputs}, receive_batch, reading};
	bool only_copies = true;

	for (int i = 0; i < count; i++)
	{
		if (converter->conversions[i].expression != NULL)
			return false;
		inputs[i] = converter->conversions[i].from;
		only_copies &= converter->conversions[i].cast == NULL;
	}
	if (only_copies)
	{
		request.callback = reading->batcher->callback;
		request.arg = reading->batcher->arg;
	}
	source_check_snapshot(converter->source, reading->snapshot);
	return query_by_pages(converter->source->statement, reading->snapshot,
						  &request);
}

static inline void
pass_single_row(Reading *reading, SourceRow *row)
{
	Batcher *batcher = reading->batcher;
	int64 position = reading->rows;
	RowBatch batch = {batcher->layout->ncolumns, 1, row->values, row->nulls,
					  &position};

	batcher->callback(&batch, batcher->arg);
	MemoryContextReset(batcher->arena.context);
}

static void
receive_values(SourceRow *row, void *arg)
{
	Reading *reading = arg;
	Converter *converter = reading->converter;
	TupleTableSlot *slot = reading->slot;
	int count = converter->layout.ncolumns;
	MemoryContext previous =
		MemoryContextSwitchTo(reading->batcher->arena.context);

	if (slot != NULL)
	{
		int natts = ExecClearTuple(slot)->tts_tupleDescriptor->natts;

		memcpy(slot->tts_values, row->values + count, sizeof(Datum) * natts);
		memcpy(slot->tts_isnull, row->nulls + count, natts);
		ExecStoreVirtualTuple(slot);
	}
	converter->row_is_parsed = row->is_parsed;
	if (row->fault != NULL)
		converter_reject_row(converter, row, ++reading->rows);
	else
		converter_apply_to_values(converter, slot, ++reading->rows,
								  row->values, row->nulls);
	MemoryContextSwitchTo(previous);
	if (converter->single_rows)
		pass_single_row(reading, row);
	else
		batcher_add(reading->batcher, row->values, row->nulls, reading->rows);
}

/* Can a reader of files do all that this cast does, for most values? */
static bool
source_can_cast(const Converter *converter, const Conversion *conversion)
{
	const Cast *cast = conversion->cast;
	Oid to = cast->to_type;

	if (!starload_bulk || cast->rounding != NULL || cast->trims ||
		cast->options != converter->parse)
		return false;
	if (!bms_is_member(conversion->from, converter->source->parsable))
		return type_is_integer(cast->from_type) && type_is_integer(to) &&
			   to < FirstGenbkiObjectId &&
			   !bms_is_member(conversion->from, converter->source->added);
	return cast->parser != NULL ?
			   text_parser_is_inline(cast->parser) :
			   to == TEXTOID || to == VARCHAROID || to == BPCHAROID;
}

/* Is a parsed row ready to be stored, by one who knows only built-in types? */
static bool
source_can_form_tuples(const Converter *converter)
{
	if (!starload_bulk || converter->take_tuple == NULL ||
		!converter->single_rows || converter->context != NULL)
		return false;
	for (int i = 0; i < converter->ntuple; i++)
		if (converter->layout.columns[i].type >= FirstGenbkiObjectId ||
			(converter->conversions[i].cast != NULL &&
			 !converter->conversions[i].source_parses))
			return false;
	return true;
}

/* Each column's input, followed by the row that expressions read. */
RowRequest
converter_request(Converter *converter)
{
	int natts = converter->source->desc->natts;
	int count = converter->layout.ncolumns;
	RowRequest request = {count,
						  palloc0(sizeof(ValueRequest) * (count + natts)),
						  converter->parse};

	for (int i = 0; i < count; i++)
	{
		Conversion *conversion = &converter->conversions[i];
		const RowColumn *column = &converter->layout.columns[i];

		conversion->source_parses =
			conversion->cast != NULL && source_can_cast(converter, conversion);
		request.values[i] =
			(ValueRequest){conversion->from, column->type, column->typmod,
						   conversion->source_parses};
	}
	for (AttrNumber from = 1; converter->context != NULL && from <= natts;
		 from++)
		request.values[request.count++].from =
			bms_is_member(from, converter->used) ? from : InvalidAttrNumber;
	if (source_can_form_tuples(converter))
		request.ntuple = converter->ntuple;
	return request;
}

static void
receive_tuple_or_values(SourceRow *row, void *arg)
{
	Reading *reading = arg;

	if (row->tuple != NULL)
		reading->converter->take_tuple(row->tuple, ++reading->rows,
									   reading->batcher->arg);
	else
		receive_values(row, reading);
}

static void
read_from_files(Reading *reading)
{
	Converter *converter = reading->converter;
	RowSource *source = converter->source;
	RowRequest request = converter_request(converter);

	if (converter->context != NULL)
		reading->slot = MakeSingleTupleTableSlot(source->desc, &TTSOpsVirtual);
	source_read_values(source, &request, receive_tuple_or_values, reading);
	converter->row_is_parsed = false;
}

static void
read_source(void *arg)
{
	Reading *reading = arg;
	RowSource *source = reading->converter->source;

	if (source->read_values != NULL)
		read_from_files(reading);
	else if (source->statement == NULL || !read_in_batches(reading))
		source->read(source, reading->snapshot, receive_row, reading);
	batcher_flush(reading->batcher);
}

/* Pass on all of the source's rows, converted. */
void
converter_read(Converter *converter, Snapshot snapshot, BatchCallback callback,
			   void *arg)
{
	Reading reading = {
		.converter = converter,
		.snapshot = snapshot,
		.batcher = batcher_create(&converter->layout, callback, arg),
		.values = palloc(sizeof(Datum) * converter->layout.ncolumns),
		.nulls = palloc(sizeof(bool) * converter->layout.ncolumns),
	};

	converter_guard(converter, read_source, &reading);
	if (converter->source->after_reading != NULL)
		converter->source->after_reading(converter->source->after_reading_arg);
}
