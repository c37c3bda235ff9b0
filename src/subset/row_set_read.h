/*
 * row_set_read.h
 *	  Getting the rows of a set from their source.
 */
#ifndef STARLOAD_SUBSET_ROW_SET_READ_H
#define STARLOAD_SUBSET_ROW_SET_READ_H

#include "base/statement.h"
#include "schema/table_set.h"
#include "subset/row_set.h"

/* Receives an SQL condition on tableoid and ctid, valid until it returns. */
typedef void (*ConditionVisitor)(const char *condition, void *arg);

extern void row_set_as_conditions(RowSet *set, Table *table, const char *alias,
								  ConditionVisitor visit, void *arg);
extern void row_set_fetch(RowSet *set, Statement *query, Snapshot snapshot,
						  RowCallback callback, void *arg);

#endif /* STARLOAD_SUBSET_ROW_SET_READ_H */
