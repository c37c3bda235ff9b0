/*
 * row_set.h
 *	  A set of rows, each known by its table and its TID.
 */
#ifndef STARLOAD_SUBSET_ROW_SET_H
#define STARLOAD_SUBSET_ROW_SET_H

#include "storage/itemptr.h"

typedef struct RowSet RowSet;

extern RowSet *row_set_create(MemoryContext parent);
extern bool row_set_add(RowSet *set, Oid table, ItemPointer tid);
extern bool row_set_remove(RowSet *set, Oid table, ItemPointer tid);
extern bool row_set_contains(const RowSet *set, Oid table, ItemPointer tid);
extern RowSet *row_set_copy(const RowSet *set, MemoryContext parent);
extern int64 row_set_count(const RowSet *set);
extern void row_set_free(RowSet *set);

typedef void (*TidVisitor)(Oid table, ItemPointer tid, void *arg);

extern void row_set_visit(RowSet *set, Oid table, TidVisitor visit, void *arg);
extern void row_set_visit_all(const RowSet *set, TidVisitor visit, void *arg);

#endif /* STARLOAD_SUBSET_ROW_SET_H */
