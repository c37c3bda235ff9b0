/*
 * block_ranges.c
 *	  Sharing out a plan that only scans tables, in ranges of blocks.
 *
 * When a plan is a sequential scan, or an Append of them, its rows are those
 * of the first scan's first blocks, then of the next blocks, and so on.  Each
 * such range is a numbered chunk, and any process can read it: it starts the
 * same plan and runs one scan node over just those blocks.
 *
 * Since it is the plan that runs, rights, row security, views, conditions,
 * partition pruning and generated columns need no thought here.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/parallel.h"
#include "access/relation.h"
#include "access/tableam.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "scan/block_ranges.h"
#include "scan/scan_plan.h"

/* What TOAST compression is taken to save, when sizing chunks. */
#define TOAST_EXPANSION 4

/*
 * Read-ahead starts anew with each range.  So chunks are enlarged, up to
 * MAX_ENLARGEMENT times, as long as that leaves the table MANY_CHUNKS and
 * them within MAX_ENLARGED_BYTES.
 */
#define MAX_ENLARGEMENT 4
#define MANY_CHUNKS 32
#define MAX_ENLARGED_BYTES (8 * 1024 * 1024)

/* A block counts for more when its rows point to TOASTed values. */
static BlockNumber
blocks_per_chunk(Relation table, BlockNumber blocks, Size chunk_bytes)
{
	double weight = BLCKSZ;

	if (blocks > 1 && OidIsValid(table->rd_rel->reltoastrelid))
	{
		Relation toast =
			relation_open(table->rd_rel->reltoastrelid, AccessShareLock);

		weight += (double) RelationGetNumberOfBlocks(toast) / blocks * BLCKSZ *
				  TOAST_EXPANSION;
		relation_close(toast, AccessShareLock);
	}
	return (BlockNumber) Max(chunk_bytes / weight, 1);
}

Size
block_ranges_size(List *scans)
{
	return offsetof(BlockRanges, tables) +
		   list_length(scans) * sizeof(TableRanges);
}

/* Blocks that are added from now on hold nothing that the snapshot sees. */
BlockRanges *
block_ranges_cut(List *scans, Size chunk_bytes)
{
	BlockRanges *ranges = palloc0(block_ranges_size(scans));
	Size enlargement = Min(MAX_ENLARGED_BYTES / chunk_bytes, MAX_ENLARGEMENT);

	task_queue_init(&ranges->unread);
	foreach_ptr(ScanState, scan, scans)
	{
		TableRanges *table = &ranges->tables[foreach_current_index(scan)];

		table->plan_node_id = scan->ps.plan->plan_node_id;
		table->blocks = RelationGetNumberOfBlocks(scan->ss_currentRelation);
		table->chunk_blocks = blocks_per_chunk(scan->ss_currentRelation,
											   table->blocks, chunk_bytes);
		ranges->full_chunks += (double) table->blocks / table->chunk_blocks;
		table->chunk_blocks *=
			Max(Min(table->blocks / table->chunk_blocks / MANY_CHUNKS,
					enlargement),
				1);
		table->first_chunk = ranges->chunks;
		ranges->chunks += ((uint64) table->blocks + table->chunk_blocks - 1) /
						  table->chunk_blocks;
		table->end_chunk = ranges->chunks;
		ereport(DEBUG2, errmsg_internal("reading \"%s\" in block ranges",
										RelationGetRelationName(
											scan->ss_currentRelation)));
	}
	return ranges;
}

static void
begin_scan(ScanState *scan)
{
	scan_node_begin(scan);

	/* Otherwise the statistics would count each range as a scan of the table.
	 */
	scan->ss_currentScanDesc->rs_flags &= ~SO_TYPE_SEQSCAN;
}

/* What every process does: take the next chunk until there is none. */
void
block_ranges_read(BlockRanges *ranges, List *scans, RangeReader read,
				  void *arg)
{
	uint64 chunk = task_queue_take(&ranges->unread);
	const TableRanges *table = ranges->tables;

	foreach_ptr(ScanState, scan, scans)
	{
		if (scan->ps.plan->plan_node_id != table->plan_node_id)
			elog(ERROR,
				 "parallel worker has other partitions than its leader");
		if (!IsParallelWorker() || chunk < table->end_chunk)
			begin_scan(scan);

		for (; chunk < table->end_chunk;
			 chunk = task_queue_take(&ranges->unread))
		{
			BlockNumber first =
				(chunk - table->first_chunk) * table->chunk_blocks;

			table_rescan(scan->ss_currentScanDesc, NULL);
			heap_setscanlimits(
				scan->ss_currentScanDesc, first,
				Min(table->chunk_blocks, table->blocks - first));
			read(scan, chunk, arg);
		}

		/* Its buffer ring and read-ahead would add up over many partitions. */
		if (scan->ss_currentScanDesc != NULL)
			table_endscan(scan->ss_currentScanDesc);
		scan->ss_currentScanDesc = NULL;
		if (chunk >= ranges->chunks && IsParallelWorker())
			break;
		table++;
	}
}
