/*
 * hidden_index.h
 *	  Indexes that are declared before their table's rows, and filled after.
 */
#ifndef STARLOAD_INDEX_HIDDEN_INDEX_H
#define STARLOAD_INDEX_HIDDEN_INDEX_H

#include "nodes/pg_list.h"

typedef struct HiddenIndex
{
	Oid oid;
	Oid table;
	bool is_plain; /* is it complete once its access method has built it? */
	bool fillable; /* and may a worker do that? */
	int cost;	   /* of a row, relative to the table's other indexes */
} HiddenIndex;

/* Is told how many rows a finished build has read. */
typedef void (*RowCounter)(int64 rows, void *arg);

extern List *hide_indexes(Oid relid);
extern void hidden_index_fill(Oid table, Oid index, RowCounter counter,
							  void *arg);
extern void hidden_index_reveal(const HiddenIndex *index);

#endif /* STARLOAD_INDEX_HIDDEN_INDEX_H */
