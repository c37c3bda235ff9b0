/*
 * packed_row.c
 *	  A row in one piece of memory, to keep or to spill.
 *
 * After the header come a bitmap of the nulls and the other values in order.
 * Values passed by value take four or eight bytes, unaligned.  Those passed by
 * reference are used in place, so they are aligned unless they have a one-byte
 * varlena header; as in a heap tuple, padding is zero and such a header is
 * not.  Next to a minimal tuple this is smaller, carries the row's position,
 * and needs no palloc() to form.
 */
#include "postgres.h"

#include "batch/packed_row.h"

StaticAssertDecl(sizeof(Datum) == sizeof(int64), "needs a 64-bit platform");

static inline bool
needs_alignment(const RowColumn *column, const char *data)
{
	return column->length != -1 || !VARATT_IS_1B(data);
}

Size
packed_size(const RowLayout *layout, const Datum *values, const bool *nulls)
{
	Size size = first_value_offset(layout);
	const RowColumn *columns = layout->columns;

	for (int i = 0; i < layout->ncolumns; i++)
	{
		const RowColumn *column = &columns[i];
		const char *data = DatumGetPointer(values[i]);

		if (nulls[i])
			continue;
		if (column->by_value)
			size += column->length == 8 ? 8 : 4;
		else
			size = (needs_alignment(column, data) ? MAXALIGN(size) : size) +
				   referenced_size(column, data);
	}
	if (!AllocSizeIsValid(size))
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("row is larger than 1 GB"));
	return MAXALIGN(size);
}

/* Fill row, which has room for size bytes, the result of packed_size(). */
void
pack_row(const RowLayout *layout, const Datum *values, const bool *nulls,
		 int64 position, PackedRow *row, Size size)
{
	char *base = (char *) row;
	Size at = first_value_offset(layout);
	const RowColumn *columns = layout->columns;
	int ncolumns = layout->ncolumns;

	/* Leave no byte undefined, as the row may go to a file. */
	memset(base + size - MAXIMUM_ALIGNOF, 0, MAXIMUM_ALIGNOF);
	for (int i = 0; i < (ncolumns + 7) / 8; i++)
		row->data[i] = 0;
	row->position = position;
	row->size = (uint32) size;

	for (int i = 0; i < ncolumns; i++)
	{
		const RowColumn *column = &columns[i];

		if (nulls[i])
			row->data[i / 8] = (char) (row->data[i / 8] | 1 << i % 8);
		else if (!column->by_value)
		{
			const char *data = DatumGetPointer(values[i]);
			Size length = referenced_size(column, data);

			if (needs_alignment(column, data))
				while (at != MAXALIGN(at))
					base[at++] = 0;
			copy_bytes(base + at, data, length);
			at += length;
		}
		else if (column->length == 8)
		{
			memcpy(base + at, &values[i], 8);
			at += 8;
		}
		else
		{
			int32 value = DatumGetInt32(values[i]);

			memcpy(base + at, &value, 4);
			at += 4;
		}
	}
}

/* The values point into row. */
void
unpack_row(const RowLayout *layout, const PackedRow *row, Datum *values,
		   bool *nulls)
{
	const char *base = (const char *) row;
	Size at = first_value_offset(layout);
	const RowColumn *columns = layout->columns;
	int ncolumns = layout->ncolumns;

	for (int i = 0; i < ncolumns; i++)
	{
		const RowColumn *column = &columns[i];

		nulls[i] = (row->data[i / 8] >> i % 8 & 1) != 0;
		if (nulls[i])
			values[i] = (Datum) 0;
		else if (!column->by_value)
		{
			if (column->length != -1 || base[at] == 0)
				at = MAXALIGN(at);
			values[i] = PointerGetDatum(base + at);
			at += referenced_size(column, base + at);
		}
		else if (column->length == 8)
		{
			memcpy(&values[i], base + at, 8);
			at += 8;
		}
		else
		{
			int32 value;

			memcpy(&value, base + at, 4);
			values[i] = Int32GetDatum(value);
			at += 4;
		}
	}
}

void
batch_append_packed(RowBatch *batch, const RowLayout *layout,
					const PackedRow *row)
{
	unpack_row(layout, row, batch_values(batch, batch->nrows),
			   batch_nulls(batch, batch->nrows));
	batch->positions[batch->nrows++] = row->position;
}
