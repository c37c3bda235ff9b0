/*
 * query.h
 *	  The rows of a query, in batches.
 */
#ifndef STARLOAD_SCAN_QUERY_H
#define STARLOAD_SCAN_QUERY_H

#include "base/statement.h"
#include "batch/batch.h"

extern void query_batches(Statement *query, Snapshot snapshot,
						  const RowLayout *layout, BatchCallback callback,
						  void *arg);

#endif /* STARLOAD_SCAN_QUERY_H */
