/*
 * packed_row.h
 *	  A row in one piece of memory, to keep or to spill.
 */
#ifndef STARLOAD_BATCH_PACKED_ROW_H
#define STARLOAD_BATCH_PACKED_ROW_H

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

#endif /* STARLOAD_BATCH_PACKED_ROW_H */
