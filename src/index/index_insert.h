/*
 * index_insert.h
 *	  Inserting the index entries of many new rows, in key order.
 */
#ifndef STARLOAD_INDEX_INDEX_INSERT_H
#define STARLOAD_INDEX_INDEX_INSERT_H

#include "nodes/execnodes.h"

/* A row that waits in memory to be stored, or for its index entries. */
typedef struct HeldRow
{
	HeapTuple tuple; /* t_self is set once it is stored */
	int64 source_row;
} HeldRow;

extern void index_insert_rows(ResultRelInfo *table, TupleTableSlot *slot,
							  EState *estate, const HeldRow *rows, int nrows,
							  int64 *current_row);

#endif /* STARLOAD_INDEX_INDEX_INSERT_H */
