/*
 * new_row.h
 *	  Making a row of the target from a staged one.
 */
#ifndef STARLOAD_LOAD_NEW_ROW_H
#define STARLOAD_LOAD_NEW_ROW_H

#include "load/pipeline.h"

/* The staged columns, then the load's own, the carried ones and the stamps. */
typedef struct NewRow
{
	Load *load;
	List *attributes;
	Datum *values;
	bool *nulls;
	int surrogate_at; /* each may be NO_COLUMN */
	int start_at;
	int carried_at;
	int stamps_at;
	int64 next_key;
	Cast *key_cast;
	Arena scratch;

	void (*receive)(struct NewRow *new_row, int64 source_row);
	void *arg;
} NewRow;

extern NewRow *new_row_create(Load *load);
extern void new_rows_check(RowBatch *batch, void *arg);
extern void new_rows_complete(RowBatch *batch, void *arg);

#endif /* STARLOAD_LOAD_NEW_ROW_H */
