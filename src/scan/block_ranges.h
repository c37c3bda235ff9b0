/*
 * block_ranges.h
 *	  Sharing out a plan that only scans tables, in ranges of blocks.
 */
#ifndef STARLOAD_SCAN_BLOCK_RANGES_H
#define STARLOAD_SCAN_BLOCK_RANGES_H

#include "nodes/execnodes.h"

#include "parallel/task_queue.h"

/* How one scan node's table is cut up. */
typedef struct TableRanges
{
	int plan_node_id;
	BlockNumber blocks;
	BlockNumber chunk_blocks;
	uint64 first_chunk;
	uint64 end_chunk;
} TableRanges;

/* This has no pointers, so it can be copied to shared memory. */
typedef struct BlockRanges
{
	TaskQueue unread;
	uint64 chunks;
	double full_chunks; /* of the size asked for, that the blocks would fill */
	TableRanges tables[FLEXIBLE_ARRAY_MEMBER];
} BlockRanges;

/* Runs a scan node to its end, which is that of the chunk. */
typedef void (*RangeReader)(ScanState *scan, uint64 chunk, void *arg);

/* "scans" is the result of scan_nodes(). */
extern Size block_ranges_size(List *scans);
extern BlockRanges *block_ranges_cut(List *scans, Size chunk_bytes);
extern void block_ranges_read(BlockRanges *ranges, List *scans,
							  RangeReader read, void *arg);

#endif /* STARLOAD_SCAN_BLOCK_RANGES_H */
