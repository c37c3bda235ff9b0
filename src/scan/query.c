/*
 * query.c
 *	  The rows of a query, in batches.
 */
#include "postgres.h"

#include "scan/query.h"
#include "scan/scan_plan.h"

/* Run a query whose columns are those of layout. */
void
query_batches(Statement *query, Snapshot snapshot, const RowLayout *layout,
			  BatchCallback callback, void *arg)
{
	BatchRequest request = {select_first_columns(layout->ncolumns), callback,
							arg};
	Batcher *batcher;

	if (query->plans == NIL)
		statement_plan(query);
	if (query_by_pages(query, snapshot, &request))
		return;

	batcher = batcher_create(layout, callback, arg);
	(void) statement_run(query, snapshot, batcher_add_slot, batcher);
	batcher_flush(batcher);
	MemoryContextDelete(batcher->arena.context);
}
