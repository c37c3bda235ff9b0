/*
 * packed_row.h
 *	  A row in one piece of memory, to keep or to spill.
 */
#ifndef STARLOAD_PACKED_ROW_H
#define STARLOAD_PACKED_ROW_H

#include "base/compat.h"
#include "rows/batch.h"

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

/* datumGetSize() for a value passed by reference, without the call. */
static inline Size
referenced_size(const RowColumn *column, const char *data)
{
	if (column->length == -1)
		return VARSIZE_ANY(data);
	return column->length > 0 ? (Size) column->length : strlen(data) + 1;
}

#endif /* STARLOAD_PACKED_ROW_H */
