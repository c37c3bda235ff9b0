/*
 * statistics.h
 *	  ANALYZE in two steps, of which the first writes nothing.
 */
#ifndef STARLOAD_COPY_STATISTICS_H
#define STARLOAD_COPY_STATISTICS_H

#include "nodes/pg_list.h"

/*
 * The rows (HeapTuple) of pg_statistic for a table that this transaction has
 * filled with so many rows from empty, or NIL if that takes ANALYZE itself.
 */
extern List *statistics_compute(Oid relid, int64 rows);

/* Would ANALYZE compute nothing for the table beyond those? */
extern bool statistics_are_of_columns(Oid relid);

extern void statistics_store(Oid relid, int64 rows, List *statistics);

#endif /* STARLOAD_COPY_STATISTICS_H */
