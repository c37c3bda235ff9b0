/*
 * ranges.c
 *	  Exporting a source that only scans tables, in ranges of blocks.
 *
 * When the source's plan is a sequential scan, or an Append of them, its rows
 * are those of the first scan's first blocks, then of the next blocks, and so
 * on.  Each such range is a chunk, and any process can produce it: it starts
 * the same plan and runs one scan node over just those blocks.
 *
 * Since it is the plan that runs, rights, row security, views, conditions,
 * partition pruning and generated columns need no thought here.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/relation.h"
#include "access/tableam.h"
#include "executor/executor.h"
#include "jit/jit.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "export/ranges.h"
#include "rows/worker_safety.h"

/* What TOAST compression is taken to save, when sizing chunks. */
#define TOAST_EXPANSION 4

/* How one scan node's table is cut up. */
typedef struct TableRanges
{
	int plan_node_id;
	BlockNumber blocks;
	BlockNumber chunk_blocks;
	uint64 first_chunk;
	uint64 end_chunk;
} TableRanges;

typedef struct Ranges
{
	pg_atomic_uint64 next_chunk;
	uint64 chunks;
	TableRanges tables[FLEXIBLE_ARRAY_MEMBER];
} Ranges;

PGDLLEXPORT void starload_export_ranges_main(dsm_segment *segment,
											 shm_toc *toc);

bool
ranges_can_read(const RowSource *source)
{
	return plan_only_scans_heaps(source_plan(source));
}

static bool
workers_can_scan(List *scans)
{
	ListCell *cell;

	foreach(cell, scans)
	{
		ScanState *scan = lfirst(cell);
		Plan *plan = scan->ps.plan;

		if (RelationUsesLocalBuffers(scan->ss_currentRelation) ||
			!safe_in_worker((Node *) list_make2(plan->targetlist, plan->qual)))
			return false;
	}
	return true;
}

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

static Size
ranges_size(List *scans)
{
	return offsetof(Ranges, tables) + list_length(scans) * sizeof(TableRanges);
}

/* Blocks that are added from now on hold nothing that the snapshot sees. */
static Ranges *
cut_into_ranges(List *scans, Size chunk_bytes)
{
	Ranges *ranges = palloc0(ranges_size(scans));
	ListCell *cell;

	pg_atomic_init_u64(&ranges->next_chunk, 0);
	foreach(cell, scans)
	{
		ScanState *scan = lfirst(cell);
		TableRanges *table = &ranges->tables[foreach_current_index(cell)];

		table->plan_node_id = scan->ps.plan->plan_node_id;
		table->blocks = RelationGetNumberOfBlocks(scan->ss_currentRelation);
		table->chunk_blocks = blocks_per_chunk(scan->ss_currentRelation,
											   table->blocks, chunk_bytes);
		table->first_chunk = ranges->chunks;
		ranges->chunks += ((uint64) table->blocks + table->chunk_blocks - 1) /
						  table->chunk_blocks;
		table->end_chunk = ranges->chunks;
	}
	return ranges;
}

/*
 * Give a node a scan that is not synchronized, as that could start anywhere.
 * Under SERIALIZABLE this also takes the table's predicate lock.
 */
static void
begin_scan(ScanState *scan)
{
	scan->ss_currentScanDesc = table_beginscan_strat(
		scan->ss_currentRelation, scan->ps.state->es_snapshot, 0, NULL, true,
		false);

	/* Or the statistics would count each range as a scan of the table. */
	scan->ss_currentScanDesc->rs_flags &= ~SO_TYPE_SEQSCAN;
}

static void
export_pages(ScanState *scan, PageScan *pages, Sink *sink)
{
	RowBatch *batch;

	while ((batch = page_scan_next(pages, scan)) != NULL)
		for (int row = 0; row < batch->nrows; row++)
			sink_add_values(sink, batch_values(batch, row),
							batch_nulls(batch, row));
}

/* pages is NULL for a scan that computes its columns. */
static void
export_range(ScanState *scan, PageScan *pages, const TableRanges *table,
			 uint64 chunk, Sink *sink)
{
	BlockNumber first = (chunk - table->first_chunk) * table->chunk_blocks;

	table_rescan(scan->ss_currentScanDesc, NULL);
	heap_setscanlimits(scan->ss_currentScanDesc, first,
					   Min(table->chunk_blocks, table->blocks - first));

	sink_begin_chunk(sink, chunk);
	if (pages != NULL)
		export_pages(scan, pages, sink);
	else
		for (TupleTableSlot *row = ExecProcNode(&scan->ps); !TupIsNull(row);
			 row = ExecProcNode(&scan->ps))
			sink_add_row(sink, row);
	sink_end_chunk(sink);
}

/* What every process does: take the next chunk until there is none. */
static void
export_free_ranges(Ranges *ranges, List *scans, Sink *sink)
{
	uint64 chunk = pg_atomic_fetch_add_u64(&ranges->next_chunk, 1);
	const TableRanges *table = ranges->tables;
	PageScan *pages =
		page_scan_create(select_first_columns(sink_width(sink)), NULL);
	ListCell *cell;

	foreach(cell, scans)
	{
		ScanState *scan = lfirst(cell);
		bool by_pages = page_scan_supports(scan->ps.plan);

		if (scan->ps.plan->plan_node_id != table->plan_node_id)
			elog(ERROR, "export worker has other partitions than its leader");
		if (!IsParallelWorker() || chunk < table->end_chunk)
			begin_scan(scan);

		for (; chunk < table->end_chunk;
			 chunk = pg_atomic_fetch_add_u64(&ranges->next_chunk, 1))
			export_range(scan, by_pages ? pages : NULL, table, chunk, sink);

		/* Its buffer ring and read-ahead would add up over many partitions. */
		if (scan->ss_currentScanDesc != NULL)
			table_endscan(scan->ss_currentScanDesc);
		scan->ss_currentScanDesc = NULL;
		if (chunk >= ranges->chunks && IsParallelWorker())
			break;
		table++;
	}
}

void
export_ranges(const ExportJob *job)
{
	Statement *statement = job->source->statement;
	PlannedStmt *plan = source_plan(job->source);
	List *scans;
	Ranges *ranges;
	int workers;

	/* Every process would compile every partition's expressions. */
	plan->jitFlags = PGJIT_NONE;

	source_check_snapshot(job->source, job->snapshot);
	statement_start(statement, plan, job->snapshot, None_Receiver);
	scans = scan_nodes(statement->running->planstate);
	ranges = cut_into_ranges(scans, sink_chunk_bytes(job->sink));
	workers = team_size(job, ranges->chunks);

	if (workers > 0 && workers_can_scan(scans) && team_can_format(job))
	{
		Team *team = team_create(job, "starload_export_ranges_main", workers,
								 plan, ranges_size(scans));

		memcpy(team->area, ranges, ranges_size(scans));
		LaunchParallelWorkers(team->context);
		export_free_ranges(team->area, scans, job->sink);
		team_finish(team);
	}
	else
		export_free_ranges(ranges, scans, job->sink);

	statement_end(statement);
}

void
starload_export_ranges_main(dsm_segment *segment, shm_toc *toc)
{
	PlannedStmt *plan = team_node(toc);
	Sink *sink = team_sink(toc, plan->planTree->targetlist);
	Statement *statement = statement_create("");

	statement_start(statement, plan, GetActiveSnapshot(), None_Receiver);
	export_free_ranges(team_area(toc),
					   scan_nodes(statement->running->planstate), sink);
	statement_end(statement);
}
