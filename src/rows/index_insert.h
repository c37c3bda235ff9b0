/*
 * index_insert.h
 *	  Entering many new rows in a table's indexes.
 */
#ifndef STARLOAD_INDEX_INSERT_H
#define STARLOAD_INDEX_INSERT_H

#include "nodes/execnodes.h"

#include "rows/index_order.h"

extern void index_insert_rows(ResultRelInfo *table, TupleTableSlot *slot,
							  EState *estate, const HeldRow *rows, int nrows,
							  bool keys_recur, int64 *current_row);

#endif /* STARLOAD_INDEX_INSERT_H */
