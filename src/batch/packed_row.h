/*
 * packed_row.h
 *	  A row in one piece of memory, to keep or to spill.
 */
#ifndef STARLOAD_BATCH_PACKED_ROW_H
#define STARLOAD_BATCH_PACKED_ROW_H

#include "base/compat.h"
#include "batch/batch.h"

typedef struct PackedRow
{
	int64 position;
	uint32 size; /* of all of it; a multiple of MAXALIGN */
	char data[FLEXIBLE_ARRAY_MEMBER];
} PackedRow;

extern Size packed_size(const RowLayout *layout, const Datum *values,
						const bool *nulls);
extern void pack_row(const RowLayout *layout, const Datum *values,
					 const bool *nulls, int64 position, PackedRow *row,
					 Size size);
extern void unpack_row(const RowLayout *layout, const PackedRow *row,
					   Datum *values, bool *nulls);
extern void batch_append_packed(RowBatch *batch, const RowLayout *layout,
								const PackedRow *row);

/* Where a row's values begin. */
static inline Size
first_value_offset(const RowLayout *layout)
{
	return offsetof(PackedRow, data) + (layout->ncolumns + 7) / 8;
}

/* memcpy() without the call, for the short strings that most values are. */
static inline void
copy_bytes(char *to, const char *from, Size size)
{
	if (size > 32)
		memcpy(to, from, size);
	else if (size >= 16)
	{
		memcpy(to, from, 16);
		memcpy(to + size - 16, from + size - 16, 16);
	}
	else if (size >= 8)
	{
		memcpy(to, from, 8);
		memcpy(to + size - 8, from + size - 8, 8);
	}
	else if (size >= 4)
	{
		memcpy(to, from, 4);
		memcpy(to + size - 4, from + size - 4, 4);
	}
	else if (size > 0)
	{
		to[0] = from[0];
		to[size / 2] = from[size / 2];
		to[size - 1] = from[size - 1];
	}
}

/* datumGetSize() for a value passed by reference, without the call. */
static inline Size
referenced_size(const RowColumn *column, const char *data)
{
	if (column->length == -1)
		return VARSIZE_ANY(data);
	return column->length > 0 ? (Size) column->length : strlen(data) + 1;
}

#endif /* STARLOAD_BATCH_PACKED_ROW_H */
