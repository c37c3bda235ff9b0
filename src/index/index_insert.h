/*
 * index_insert.h
 *	  Entering many new rows or versions in a table's indexes.
 */
#ifndef STARLOAD_INDEX_INDEX_INSERT_H
#define STARLOAD_INDEX_INDEX_INSERT_H

#include "nodes/execnodes.h"

#include "index/index_order.h"

/* With palloc()'s rounding, and the arrays that point to it. */
static inline Size
held_size(HeapTuple tuple)
{
	return (HEAPTUPLESIZE + tuple->t_len) * 3 / 2 + 64;
}

extern Size held_limit(void);
extern void index_insert_rows(ResultRelInfo *table, TupleTableSlot *slot,
							  EState *estate, const HeldRow *rows, int nrows,
							  bool keys_recur, int64 *current_row);

#endif /* STARLOAD_INDEX_INDEX_INSERT_H */
