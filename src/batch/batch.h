/*
 * batch.h
 *	  Rows in batches, the unit in which the pipeline works.
 */
#ifndef STARLOAD_BATCH_BATCH_H
#define STARLOAD_BATCH_BATCH_H

#include "executor/tuptable.h"

#include "base/compat.h"
#include "batch/arena.h"

/* Few enough to stay in the CPU's cache from one stage to the next. */
#define BATCH_ROWS 512
#define BATCH_BYTES ((Size) 1024 * 1024)

typedef struct RowColumn
{
	Oid type;
	int32 typmod;
	Oid collation;
	int16 length;
	bool by_value;
} RowColumn;

/* Start from {0}.  A copy with fewer columns describes a row's first part. */
typedef struct RowLayout
{
	int ncolumns;
	RowColumn *columns;
} RowLayout;

/* The rows' values are valid until whoever was given the batch returns. */
typedef struct RowBatch
{
	int width; /* values from one row to the next */
	int nrows;
	Datum *values;
	bool *nulls;
	int64 *positions; /* each row's place in the order of rows, from 1 */
} RowBatch;

typedef void (*BatchCallback)(RowBatch *batch, void *arg);

/* Gathers rows that arrive one at a time into batches. */
typedef struct Batcher
{
	const RowLayout *layout;
	RowBatch *batch;
	Arena arena;
	BatchCallback callback;
	void *arg;
	int64 slots; /* the rows that batcher_add_slot() has numbered */
} Batcher;

extern int layout_add(RowLayout *layout, Oid type, int32 typmod,
					  Oid collation);
extern int layout_add_attribute(RowLayout *layout, Form_pg_attribute column);
extern RowLayout layout_of_addresses(void);
extern TupleDesc layout_to_desc(const RowLayout *layout);

extern char *values_for_message(const RowLayout *layout, const Datum *values,
								const bool *nulls, const int *columns,
								int ncolumns);

extern RowBatch *batch_create(int width);
extern void batch_append(RowBatch *to, const RowBatch *from, int row);

extern Batcher *batcher_create(const RowLayout *layout, BatchCallback callback,
							   void *arg);
extern void batcher_add(Batcher *batcher, const Datum *values,
						const bool *nulls, int64 position);
extern void batcher_add_slot(TupleTableSlot *row, void *batcher);
extern void batcher_flush(Batcher *batcher);

static inline Datum *
batch_values(const RowBatch *batch, int row)
{
	return batch->values + (Size) row * batch->width;
}

static inline bool *
batch_nulls(const RowBatch *batch, int row)
{
	return batch->nulls + (Size) row * batch->width;
}

/* To filter a batch in place: set nrows to 0, and keep rows in their order. */
static inline void
batch_keep(RowBatch *batch, int row)
{
	if (row == batch->nrows)
		batch->nrows++;
	else
		batch_append(batch, batch, row);
}

static inline bool
batch_key_is_null(const RowBatch *batch, int row, const int *columns,
				  int nparts)
{
	for (int i = 0; i < nparts; i++)
		if (!batch_nulls(batch, row)[columns[i]])
			return false;
	return true;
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

#endif /* STARLOAD_BATCH_BATCH_H */
