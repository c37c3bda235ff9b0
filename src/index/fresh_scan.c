/*
 * fresh_scan.c
 *	  An index build's scan of a table that this transaction has filled.
 *
 * The heap's own scan is ready for dead rows, HOT chains and other writers, so
 * it locks the page again for every row.  A row that this transaction has
 * inserted and not touched since is simply indexed.  From the first page that
 * holds anything else, the heap's scan takes over.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "index/fresh_scan.h"

typedef struct FreshScan
{
	Relation table;
	Relation index;
	const IndexInfo *info;
	IndexBuildCallback callback;
	void *state;
	TransactionId own_xid; /* the last that was found to be ours */
} FreshScan;

static inline bool
row_is_fresh(FreshScan *scan, Page page, ItemId item)
{
	HeapTupleHeader row = (HeapTupleHeader) PageGetItem(page, item);
	TransactionId xmin;

	if (!ItemIdIsNormal(item) || !(row->t_infomask & HEAP_XMAX_INVALID) ||
		HeapTupleHeaderIsHeapOnly(row))
		return false;

	xmin = HeapTupleHeaderGetRawXmin(row);
	if (xmin != scan->own_xid && TransactionIdIsCurrentTransactionId(xmin))
		scan->own_xid = xmin;
	return xmin == scan->own_xid && TransactionIdIsValid(xmin);
}

/* The number of rows on a page, or -1 unless all of them are fresh. */
static int
count_fresh_rows(FreshScan *scan, Buffer buffer)
{
	Page page = BufferGetPage(buffer);
	int count;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	count = PageGetMaxOffsetNumber(page);
	for (int offset = FirstOffsetNumber; offset <= count; offset++)
		if (!row_is_fresh(scan, page, PageGetItemId(page, offset)))
			count = -1;
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);
	return count;
}

/* The pin keeps the rows in place. */
static void
pass_rows(const FreshScan *scan, Buffer buffer, int count)
{
	Page page = BufferGetPage(buffer);
	BlockNumber block = BufferGetBlockNumber(buffer);
	TupleDesc desc = RelationGetDescr(scan->table);
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];

	for (int offset = FirstOffsetNumber; offset <= count; offset++)
	{
		ItemId item = PageGetItemId(page, offset);
		HeapTupleData row = {.t_len = ItemIdGetLength(item),
							 .t_data =
								 (HeapTupleHeader) PageGetItem(page, item)};

		ItemPointerSet(&row.t_self, block, offset);
		for (int i = 0; i < scan->info->ii_NumIndexAttrs; i++)
			values[i] = heap_getattr(&row, scan->info->ii_IndexAttrNumbers[i],
									 desc, &nulls[i]);
		scan->callback(scan->index, &row.t_self, values, nulls, true,
					   scan->state);
	}
}

double
scan_fresh_table(Relation table, Relation index, IndexInfo *info,
				 IndexBuildCallback callback, void *state)
{
	FreshScan scan = {table, index, info, callback, state};
	BufferAccessStrategy strategy = GetAccessStrategy(BAS_BULKREAD);
	BlockNumber nblocks = RelationGetNumberOfBlocks(table);
	BlockNumber block = 0;
	double rows = 0;

	for (; block < nblocks && info->ii_Predicate == NIL; block++)
	{
		Buffer buffer = ReadBufferExtended(table, MAIN_FORKNUM, block,
										   RBM_NORMAL, strategy);
		int count = count_fresh_rows(&scan, buffer);

		pass_rows(&scan, buffer, count);
		ReleaseBuffer(buffer);
		if (count < 0)
			break;
		rows += count;
		CHECK_FOR_INTERRUPTS();
	}
	FreeAccessStrategy(strategy);
	elog(DEBUG1, "read %.0f fresh rows for index %s", rows,
		 RelationGetRelationName(index));

	if (block < nblocks)
		rows += table_index_build_range_scan(table, index, info, false, false,
											 false, block, nblocks - block,
											 callback, state, NULL);
	return rows;
}
