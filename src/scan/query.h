/*
 * query.h
 *	  The rows of a query, in batches.
 */
#ifndef STARLOAD_QUERY_H
#define STARLOAD_QUERY_H

#include "base/statement.h"
#include "scan/batch.h"

extern void query_batches(Statement *query, Snapshot snapshot,
						  const RowLayout *layout, BatchCallback callback,
						  void *arg);

#endif /* STARLOAD_QUERY_H */
