/*
 * deform.c
 *	  Taking many heap tuples apart at once.
 *
 * heap_deform_tuple() goes along one tuple, and each value's place depends on
 * the last one's length.  We go down one column of many tuples instead.  The
 * steps of such a loop do not wait for each other or for memory, and what kind
 * of value it reads is decided once.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/sysattr.h"
#include "catalog/pg_type.h"

#include "base/compat.h"
#include "scan/deform.h"

#define NOT_WANTED (-1)

/* How one of the table's columns is stored, and where its values go. */
typedef struct ColumnFormat
{
	int16 length;
	bool by_value;
	uint8 alignment; /* in bytes */
	int column;		 /* the batch's first that takes it, or NOT_WANTED */
} ColumnFormat;

struct Deformer
{
	TupleDesc desc;
	AttrNumber *attributes;
	int ncolumns;
	ColumnFormat
		*formats; /* for each of the table's columns, up to the last wanted */
	int nformats;
};

/* How far each tuple of a run has been read. */
typedef struct Cursors
{
	const TupleRun *run;
	bool complete; /* has every tuple every column, and no null? */
	const char *at[BATCH_ROWS];
} Cursors;

Deformer *
deformer_create(TupleDesc desc, const AttrNumber *attributes, int count)
{
	Deformer *deformer = palloc0(sizeof(Deformer));

	deformer->desc = desc;
	deformer->ncolumns = count;
	deformer->attributes = palloc(sizeof(AttrNumber) * count);
	for (int i = 0; i < count; i++)
	{
		deformer->attributes[i] = attributes[i];
		deformer->nformats = Max(deformer->nformats, attributes[i]);
	}

	deformer->formats = palloc(sizeof(ColumnFormat) * deformer->nformats);
	for (int i = 0; i < deformer->nformats; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);

		deformer->formats[i] =
			(ColumnFormat){column->attlen, column->attbyval,
						   att_align_nominal(1, column->attalign), NOT_WANTED};
	}
	for (int i = count - 1; i >= 0; i--)
		if (attributes[i] > 0)
			deformer->formats[attributes[i] - 1].column = i;
	return deformer;
}

static void
start_cursors(Cursors *cursors, const TupleRun *run, int nformats)
{
	bool gaps = false;

	for (int row = 0; row < run->count; row++)
	{
		HeapTupleHeader tuple = run->tuples[row];

		gaps |= (tuple->t_infomask & HEAP_HASNULL) != 0;
		gaps |= HeapTupleHeaderGetNatts(tuple) < nformats;
		cursors->at[row] = (const char *) tuple + tuple->t_hoff;
	}
	cursors->run = run;
	cursors->complete = !gaps;
}

/* Read a value and move past it.  A tuple's data begins MAXALIGNed. */
static pg_attribute_always_inline Datum
take_value(const char **cursor, int length, bool by_value, int alignment)
{
	const char *at = *cursor;

	if (length != -1 || !VARATT_IS_1B(at))
		at = (const char *) TYPEALIGN(alignment, at);
	*cursor = att_addlength_pointer(at, length, at);
	return fetch_att(at, by_value, length);
}

/* The callers pass constants, and get a loop for each kind of value. */
static pg_attribute_always_inline void
read_column(const Deformer *deformer, int index, Cursors *cursors,
			RowBatch *batch, int length, bool by_value)
{
	const ColumnFormat *format = &deformer->formats[index];
	int alignment = format->alignment;
	int count = cursors->run->count;
	bool complete = cursors->complete;
	Datum unwanted_value;
	bool unwanted_null;
	bool wanted = format->column != NOT_WANTED;
	Size stride = wanted ? batch->width : 0;
	Datum *value = wanted ? batch->values + format->column : &unwanted_value;
	bool *isnull = wanted ? batch->nulls + format->column : &unwanted_null;

	for (int row = 0; row < count; row++, value += stride, isnull += stride)
	{
		HeapTupleHeader tuple = cursors->run->tuples[row];

		if (!complete && index >= HeapTupleHeaderGetNatts(tuple))
			*value = getmissingattr(deformer->desc, index + 1, isnull);
		else if (!complete && tuple->t_infomask & HEAP_HASNULL &&
				 att_isnull(index, tuple->t_bits))
		{
			*value = (Datum) 0;
			*isnull = true;
		}
		else
		{
			*value =
				take_value(&cursors->at[row], length, by_value, alignment);
			*isnull = false;
		}
	}
}

/* Skip leading unwanted columns at once, if their width is the same in all. */
static int
skip_fixed_columns(const Deformer *deformer, Cursors *cursors)
{
	const ColumnFormat *format = deformer->formats;
	Size offset = 0;

	/* This ends, because the last column is always a wanted one. */
	for (; cursors->complete && format->column == NOT_WANTED &&
		   format->length > 0;
		 format++)
		offset = TYPEALIGN(format->alignment, offset) + format->length;
	for (int row = 0; offset > 0 && row < cursors->run->count; row++)
		cursors->at[row] += offset;
	return (int) (format - deformer->formats);
}

static void
read_columns(const Deformer *deformer, const TupleRun *run, RowBatch *batch)
{
	Cursors cursors;

	start_cursors(&cursors, run, deformer->nformats);
	for (int i = skip_fixed_columns(deformer, &cursors);
		 i < deformer->nformats; i++)
	{
		const ColumnFormat *format = &deformer->formats[i];

		if (format->length == -1)
			read_column(deformer, i, &cursors, batch, -1, false);
		else if (format->by_value && format->length == 4)
			read_column(deformer, i, &cursors, batch, 4, true);
		else if (format->by_value && format->length == 8)
			read_column(deformer, i, &cursors, batch, 8, true);
		else
			read_column(deformer, i, &cursors, batch, format->length,
						format->by_value);
	}
}

/* Fill a column that is not in the tuples, or that repeats an earlier one. */
static void
fill_other_column(const Deformer *deformer, int column, TupleRun *run,
				  RowBatch *batch)
{
	AttrNumber attribute = deformer->attributes[column];
	int from = attribute > 0 ? deformer->formats[attribute - 1].column : 0;

	for (int row = 0; row < run->count; row++)
	{
		Datum *values = batch_values(batch, row);
		bool *nulls = batch_nulls(batch, row);

		nulls[column] =
			attribute > 0 ? nulls[from] : attribute == InvalidAttrNumber;
		if (attribute > 0)
			values[column] = values[from];
		else if (attribute == SelfItemPointerAttributeNumber)
			values[column] = PointerGetDatum(&run->tids[row]);
		else if (attribute == TableOidAttributeNumber)
			values[column] = ObjectIdGetDatum(run->table);
		else
			values[column] = (Datum) 0;
	}
}

/* Give batch a row for each tuple.  Values point into the tuples and run. */
void
deform_run(Deformer *deformer, TupleRun *run, RowBatch *batch)
{
	if (deformer->nformats > 0)
		read_columns(deformer, run, batch);
	for (int i = 0; i < deformer->ncolumns; i++)
	{
		AttrNumber attribute = deformer->attributes[i];

		if (attribute <= 0 || deformer->formats[attribute - 1].column != i)
			fill_other_column(deformer, i, run, batch);
	}
	batch->nrows = run->count;
}
