/*
 * ranges.c
 *	  Exporting a source that only scans tables, in ranges of blocks.
 *
 * Each range is a chunk of the export, which any process can produce.
 */
#include "postgres.h"

#include <math.h>

#include "executor/executor.h"
#include "jit/jit.h"
#include "utils/snapmgr.h"

#include "export/ranges.h"
#include "parallel/worker_safety.h"
#include "scan/block_ranges.h"

typedef struct Producer
{
	Sink *sink;
	PageScan *pages;
	const ScanState *scan; /* the last one */
	bool by_pages;		   /* or does that compute its columns? */
} Producer;

PGDLLEXPORT void starload_export_ranges_main(dsm_segment *segment,
											 shm_toc *toc);

bool
ranges_can_read(const RowSource *source)
{
	return plan_only_scans_heaps(source_plan(source));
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

static void
export_range(ScanState *scan, uint64 chunk, void *arg)
{
	Producer *producer = arg;
	Sink *sink = producer->sink;

	if (producer->scan != scan)
		producer->by_pages = page_scan_supports(scan->ps.plan);
	producer->scan = scan;

	sink_begin_chunk(sink, chunk);
	if (producer->by_pages)
		export_pages(scan, producer->pages, sink);
	else
		for (TupleTableSlot *row = ExecProcNode(&scan->ps); !TupIsNull(row);
			 row = ExecProcNode(&scan->ps))
			sink_add_row(sink, row);
	sink_end_chunk(sink);
}

static void
export_free_ranges(BlockRanges *ranges, List *scans, Sink *sink)
{
	Producer producer = {
		sink, page_scan_create(select_first_columns(sink_width(sink)), NULL)};

	block_ranges_read(ranges, scans, export_range, &producer);
}

void
export_ranges(const ExportJob *job)
{
	Statement *statement = job->source->statement;
	PlannedStmt *plan = source_plan(job->source);
	List *scans;
	BlockRanges *ranges;
	int workers;

	/* Every process would compile every partition's expressions. */
	plan->jitFlags = PGJIT_NONE;

	source_check_snapshot(job->source, job->snapshot);
	statement_start(statement, plan, job->snapshot, None_Receiver);
	scans = scan_nodes(statement->running->planstate);
	ranges = block_ranges_cut(scans, sink_chunk_bytes(job->sink));
	workers =
		team_size(job, job->jobs > 0 ? ranges->chunks :
									   (uint64) ceil(ranges->full_chunks));

	if (workers > 0 && workers_can_scan(scans) && team_can_format(job))
	{
		Team *team = team_create(job, "starload_export_ranges_main", workers,
								 plan, block_ranges_size(scans));

		memcpy(team->area, ranges, block_ranges_size(scans));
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
	PlannedStmt *plan = parallel_job_join(toc);
	Sink *sink = team_sink(toc, plan->planTree->targetlist);
	Statement *statement = statement_create("");

	statement_start(statement, plan, GetActiveSnapshot(), None_Receiver);
	export_free_ranges(team_area(toc),
					   scan_nodes(statement->running->planstate), sink);
	statement_end(statement);
}
