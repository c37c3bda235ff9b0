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

#include "export/team.h"
#include "parallel/worker_safety.h"
#include "scan/block_ranges.h"

typedef struct RangeExport
{
	Sink *sink;
	PageScan *pages;
	const ScanState *scan; /* the last one */
	bool by_pages;		   /* can its rows be read from its pages? */
} RangeExport;

PGDLLEXPORT void starload_export_ranges_main(dsm_segment *segment,
											 shm_toc *toc);

static void
export_range(ScanState *scan, uint64 chunk, void *arg)
{
	RangeExport *state = arg;
	Sink *sink = state->sink;
	RowBatch *batch;

	if (state->scan != scan)
		state->by_pages = page_scan_supports(scan->ps.plan);
	state->scan = scan;

	sink_begin_chunk(sink, chunk);
	if (state->by_pages)
		while ((batch = page_scan_next(state->pages, scan)) != NULL)
			for (int row = 0; row < batch->nrows; row++)
				sink_add_values(sink, batch_values(batch, row),
								batch_nulls(batch, row));
	else
		for (TupleTableSlot *row = ExecProcNode(&scan->ps); !TupIsNull(row);
			 row = ExecProcNode(&scan->ps))
			sink_add_row(sink, row);
	sink_end_chunk(sink);
}

static void
export_free_ranges(BlockRanges *ranges, List *scans, Sink *sink)
{
	RangeExport state = {
		sink, page_scan_create(select_first_columns(sink_width(sink)))};

	block_ranges_read(ranges, scans, export_range, &state);
}

/* Returns false, having done nothing, unless the source only scans tables. */
bool
export_ranges(const ExportJob *job)
{
	Statement *statement = job->source->statement;
	PlannedStmt *plan = source_plan(job->source);
	List *scans;
	BlockRanges *ranges;
	int workers;

	if (!plan_only_scans_heaps(plan))
		return false;
	elog(DEBUG1, "exporting in ranges of blocks");

	/* Every process would compile every partition's expressions. */
	plan->jitFlags = PGJIT_NONE;

	source_check_snapshot(job->source, job->snapshot);
	statement_start(statement, plan, job->snapshot, None_Receiver);
	scans = scan_nodes(statement->running->planstate);
	ranges = block_ranges_cut(scans, sink_chunk_bytes(job->sink));
	workers =
		team_size(job, job->jobs > 0 ? ranges->chunks :
									   (uint64) ceil(sink_usual_chunks(
										   job->sink, ranges->full_chunks)));
	workers = (int) Min(workers, Max(ranges->chunks, 1) - 1);

	if (workers > 0 && workers_can_scan(scans) && team_can_format(job))
	{
		ParallelContext *team =
			team_create(job, "starload_export_ranges_main", workers, plan,
						block_ranges_size(scans));

		memcpy(team_area(team->toc), ranges, block_ranges_size(scans));
		LaunchParallelWorkers(team);
		export_free_ranges(team_area(team->toc), scans, job->sink);
		team_finish(job, team);
	}
	else
		export_free_ranges(ranges, scans, job->sink);

	statement_end(statement);
	return true;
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
