/*
 * parquet_rows.h
 *	  Holding rows, with Parquet's values, until they become a row group.
 */
#ifndef STARLOAD_FORMAT_PARQUET_ROWS_H
#define STARLOAD_FORMAT_PARQUET_ROWS_H

#include "format/format.h"
#include "format/parquet_types.h"

typedef struct RowStore
{
	int ncolumns;
	WrittenColumn *columns;
	bool converts; /* must text be converted to UTF-8, or checked? */
	MemoryContext value_context;
} RowStore;

/* Definition levels: how much of an entry is there. */
#define DEFINED_NULL 0
#define DEFINED_VALUE 1
#define DEFINED_EMPTY_LIST 1
#define DEFINED_NULL_ELEMENT 2
#define DEFINED_ELEMENT 3

/* Elements get more room, since each will take a word in ColumnValues. */
static inline int
stored_width(const WrittenColumn *column)
{
	return column->is_list ? sizeof(int64) : column->width;
}

extern RowStore *row_store_create(TupleDesc desc);
extern void row_store_add(RowStore *store, const Datum *values,
						  const bool *nulls, StringInfo rows);

#endif /* STARLOAD_FORMAT_PARQUET_ROWS_H */
