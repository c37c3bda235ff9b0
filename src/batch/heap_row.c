/*
 * heap_row.c
 *	  Forming heap tuples without allocating them.
 *
 * heap_form_tuple() goes over a row three times, and allocates the tuple. This
 * fast path lays out the same bytes in one pass, in a buffer from which the
 * caller copies them to where it wants them.  It leaves a row to
 * heap_form_tuple() if it is long or has a value that is stored elsewhere.
 */
#include "postgres.h"

#include "access/htup_details.h"

#include "batch/batch.h"
#include "batch/heap_row.h"

/* By-value columns are stored unchecked, so there is room for them all. */
#define BYTES_PER_COLUMN (2 * sizeof(Datum))
#define BUFFER_BYTES (MaxTupleAttributeNumber * BYTES_PER_COLUMN + 2 * BLCKSZ)

typedef struct HeapColumn
{
	int16 length;
	uint8 alignment; /* in bytes */
	bool by_value;
	bool packs; /* may a varlena get a one-byte header? */
} HeapColumn;

struct HeapRowShape
{
	TupleDesc desc;
	HeapColumn columns[FLEXIBLE_ARRAY_MEMBER];
};

/* desc must last as long as the result. */
HeapRowShape *
heap_row_shape(TupleDesc desc)
{
	HeapRowShape *shape = palloc(offsetof(HeapRowShape, columns) +
								 sizeof(HeapColumn) * desc->natts);

	shape->desc = desc;
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);

		shape->columns[i] = (HeapColumn){
			column->attlen, (uint8) att_align_nominal(1, column->attalign),
			column->attbyval, column->attstorage != TYPSTORAGE_PLAIN};
	}
	return shape;
}

/* Padding is zero, or it would be taken for a one-byte header. */
static inline Size
pad(char *row, Size at, const HeapColumn *column)
{
	memset(row + at, 0, MAXIMUM_ALIGNOF);
	return TYPEALIGN(column->alignment, at);
}

/* Put a value at or after "at", and return its end; or 0 to decline. */
static inline Size
put_referenced(char *row, Size at, const HeapColumn *column, const char *value)
{
	Size size = column->length;

	if (column->length == -2 ||
		(column->length == -1 && VARATT_IS_EXTERNAL(value)))
		return 0;
	if (column->length == -1)
		size = VARSIZE_ANY(value);
	if (at + size > BLCKSZ)
		return 0;

	if (column->length == -1 && column->packs && VARATT_CAN_MAKE_SHORT(value))
	{
		size = VARATT_CONVERTED_SHORT_SIZE(value);
		SET_VARSIZE_SHORT(row + at, size);
		copy_bytes(row + at + VARHDRSZ_SHORT, VARDATA(value),
				   size - VARHDRSZ_SHORT);
		return at + size;
	}
	if (column->length != -1 || !VARATT_IS_SHORT(value))
		at = pad(row, at, column);
	copy_bytes(row + at, value, size);
	return at + size;
}

/* Returns the header's size. */
static inline Size
put_header(HeapTupleHeader row, const bool *nulls, int natts)
{
	bool has_null = false;
	Size size;

	for (int i = 0; i < natts; i++)
		has_null |= nulls[i];
	size = MAXALIGN(SizeofHeapTupleHeader + (has_null ? BITMAPLEN(natts) : 0));

	memset(row, 0, MAXALIGN(SizeofHeapTupleHeader));
	if (has_null)
	{
		memset(row, 0, size);
		row->t_infomask = HEAP_HASNULL;
		for (int i = 0; i < natts; i++)
			row->t_bits[i / BITS_PER_BYTE] |= !nulls[i] << i % BITS_PER_BYTE;
	}
	HeapTupleHeaderSetNatts(row, natts);
	row->t_hoff = (uint8) size;
	return size;
}

/*
 * The result is valid until the next call, or a reset of the current memory
 * context.  It is for a slot or a table, and is no composite Datum.
 */
HeapTuple
heap_row_form(const HeapRowShape *shape, Datum *values, bool *nulls)
{
	static Datum buffer[BUFFER_BYTES / sizeof(Datum)];
	static HeapTupleData tuple = {.t_data = (HeapTupleHeader) buffer};
	char *row = (char *) buffer;
	int natts = shape->desc->natts;
	Size at = put_header(tuple.t_data, nulls, natts);
	bool has_varlena = false;

	for (int i = 0; i < natts; i++)
	{
		HeapColumn column = shape->columns[i];

		if (nulls[i])
			continue;
		if (column.by_value)
		{
			at = pad(row, at, &column);
			store_att_byval(row + at, values[i], column.length);
			at += column.length;
		}
		else if ((at = put_referenced(row, at, &column,
									  DatumGetPointer(values[i]))) == 0)
			return heap_form_tuple(shape->desc, values, nulls);
		has_varlena |= column.length == -1;
	}
	if (has_varlena)
		tuple.t_data->t_infomask |= HEAP_HASVARWIDTH;
	tuple.t_len = (uint32) at;
	return &tuple;
}
