/*
 * heap_row.h
 *	  Forming heap tuples without allocating them.
 */
#ifndef STARLOAD_BATCH_HEAP_ROW_H
#define STARLOAD_BATCH_HEAP_ROW_H

#include "access/htup.h"
#include "access/tupdesc.h"

typedef struct HeapRowShape HeapRowShape;

extern HeapRowShape *heap_row_shape(TupleDesc desc);
extern HeapTuple heap_row_form(const HeapRowShape *shape, Datum *values,
							   bool *nulls);

#endif /* STARLOAD_BATCH_HEAP_ROW_H */
