/*
 * parquet_columns.h
 *	  Taking stored rows apart into columns.
 */
#ifndef STARLOAD_FORMAT_PARQUET_COLUMNS_H
#define STARLOAD_FORMAT_PARQUET_COLUMNS_H

#include "format/parquet_rows.h"

/*
 * One column of some rows.  It has an entry for each row or, where the row has
 * elements, for each of them.  Only entries that are not null have a value.
 * That is a sign-extended integer, a float's bits, or where to find a string.
 */
typedef struct ColumnValues
{
	const WrittenColumn *column;
	int entries;
	uint8 *definitions;
	uint8 *repetitions; /* 0 where a row begins; only for a list */
	int count;
	int64 *values;
	const char *strings;
} ColumnValues;

static inline const char *
string_data(const ColumnValues *from, int64 value)
{
	return from->strings + (value >> 32);
}

static inline int
string_length(int64 value)
{
	return (int32) value;
}

/* Goes through the columns of stored rows. */
typedef struct RowCursors
{
	const char *data;
	int rows;
	uint32 *offsets; /* of each row's next column */
} RowCursors;

extern RowCursors row_cursors_open(const FileBytes *bytes);
extern ColumnValues row_cursors_next(RowCursors *cursors,
									 const WrittenColumn *column);

#endif /* STARLOAD_FORMAT_PARQUET_COLUMNS_H */
