/*
 * index_order.h
 *	  The order in which new rows enter an index.
 */
#ifndef STARLOAD_INDEX_INDEX_ORDER_H
#define STARLOAD_INDEX_INDEX_ORDER_H

#include "access/htup.h"
#include "utils/relcache.h"

typedef struct HeldRow
{
	HeapTuple tuple; /* t_self is set once it is stored */
	int64 source_row;
} HeldRow;

typedef struct IndexOrder
{
	int *rows; /* their numbers, in turn */

	/* Slices that may be entered in any order, by where each one ends */
	List *slice_ends;
} IndexOrder;

extern IndexOrder index_order_choose(Relation index, TupleDesc desc,
									 const HeldRow *rows, int nrows,
									 bool keys_recur);

#endif /* STARLOAD_INDEX_INDEX_ORDER_H */
