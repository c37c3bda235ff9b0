/*
 * filter_scan.c
 *	  Finding the rows that a filter keeps, by scanning a local table.
 *
 * This is most of the work for a small subset of a large table.  The caller
 * and some parallel workers take ranges of blocks, and scan them by the page.
 * Each makes a report of what it found in a range, and the caller reads them
 * all.  Rows that are worth caching come whole, so that the caller need not
 * touch their pages.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "jit/jit.h"
#include "optimizer/paths.h"
#include "storage/proc.h"
#include "storage/shm_mq.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "parallel/parallel_job.h"
#include "parallel/worker_safety.h"
#include "scan/block_ranges.h"
#include "subset/filter_scan.h"

#define CHUNK_BLOCKS 64
#define QUEUE_SIZE ((Size) 256 * 1024)

enum
{
	RANGES_AREA,
	QUEUES_AREA,
	ROOM_AREA
};

/* A report is a series of these, each followed by its tuple and padding. */
typedef struct Finding
{
	Oid table;
	ItemPointerData position;
	uint32 length; /* 0 if the tuple is left out */
} Finding;

typedef struct Finder
{
	PageScan *pages;
	StringInfoData report;
	Sparseness sparseness;
	int64 room;	  /* bytes of tuples that this process may still report */
	List *queues; /* shm_mq_handle: a worker's own, or those of all */

	/* The caller's */
	RowCache *cache;
	PositionVisitor visit;
	void *arg;
} Finder;

PGDLLEXPORT void starload_filter_worker(dsm_segment *segment, shm_toc *toc);

static void
add_finding(Finder *finder, ScanState *scan, ItemPointer position)
{
	Finding finding = {RelationGetRelid(scan->ss_currentRelation), *position,
					   0};
	HeapTupleData tuple = {0};
	StringInfo report = &finder->report;
	Size size;

	if (finder->room > 0 && is_sparse(&finder->sparseness, position))
		tuple = page_scan_tuple(finder->pages, position);
	finding.length = tuple.t_len;
	finder->room -= tuple.t_len;

	size = MAXALIGN(sizeof(finding)) + MAXALIGN(finding.length);
	enlargeStringInfo(report, (int) size);
	memcpy(report->data + report->len, &finding, sizeof(finding));
	if (finding.length > 0)
		memcpy(report->data + report->len + MAXALIGN(sizeof(finding)),
			   tuple.t_data, finding.length);
	report->len += (int) size;
}

static void
make_report(Finder *finder, ScanState *scan)
{
	RowBatch *batch;

	resetStringInfo(&finder->report);
	while ((batch = page_scan_next(finder->pages, scan)) != NULL)
		for (int row = 0; row < batch->nrows; row++)
			add_finding(
				finder, scan,
				(ItemPointer) DatumGetPointer(batch_values(batch, row)[1]));
}

static void
read_report(const Finder *finder, char *report, Size length)
{
	for (Size at = 0; at < length;)
	{
		Finding *finding = (Finding *) (report + at);

		at += MAXALIGN(sizeof(Finding));
		if (finding->length > 0)
			row_cache_add(finder->cache,
						  &(HeapTupleData){finding->length, finding->position,
										   finding->table,
										   (HeapTupleHeader) (report + at)});
		at += MAXALIGN(finding->length);
		finder->visit(finding->table, &finding->position, finder->arg);
	}
}

/* Read what the workers have sent; with to_the_end, all that they will. */
static void
collect_reports(const Finder *finder, bool to_the_end)
{
	ListCell *cell;

	foreach(cell, finder->queues)
	{
		Size length;
		void *report;

		while (shm_mq_receive(lfirst(cell), &length, &report, !to_the_end) ==
			   SHM_MQ_SUCCESS)
			read_report(finder, report, length);
	}
}

static void
scan_as_caller(ScanState *scan, uint64 chunk, void *arg)
{
	Finder *finder = arg;

	make_report(finder, scan);
	read_report(finder, finder->report.data, finder->report.len);
	collect_reports(finder, false);
}

static void
scan_as_worker(ScanState *scan, uint64 chunk, void *arg)
{
	Finder *finder = arg;

	make_report(finder, scan);
	if (finder->report.len > 0 &&
		shm_mq_send(linitial(finder->queues), finder->report.len,
					finder->report.data, false, false) != SHM_MQ_SUCCESS)
		elog(ERROR, "lost connection to parallel leader");
}

static void
finder_init(Finder *finder, int64 room)
{
	*finder =
		(Finder){.pages = page_scan_create(select_first_columns(2), NULL),
				 .room = room};
	initStringInfo(&finder->report);
}

static shm_mq *
queue_of(shm_toc *toc, int worker)
{
	return (shm_mq *) ((char *) parallel_job_area(toc, QUEUES_AREA) +
					   worker * QUEUE_SIZE);
}

void
starload_filter_worker(dsm_segment *segment, shm_toc *toc)
{
	PlannedStmt *plan = parallel_job_join(toc);
	Statement *statement = statement_create("");
	shm_mq *queue = queue_of(toc, ParallelWorkerNumber);
	Finder finder;

	finder_init(&finder, *(int64 *) parallel_job_area(toc, ROOM_AREA));
	shm_mq_set_sender(queue, MyProc);
	finder.queues = list_make1(shm_mq_attach(queue, segment, NULL));

	statement_start(statement, plan, GetActiveSnapshot(), None_Receiver);
	block_ranges_read(parallel_job_area(toc, RANGES_AREA),
					  scan_nodes(statement->running->planstate),
					  scan_as_worker, &finder);
	(void) statement_end(statement);
	shm_mq_detach(linitial(finder.queues));
}

static void
scan_with_workers(Finder *finder, PlannedStmt *plan, List *scans,
				  const BlockRanges *ranges, int workers)
{
	Size sizes[] = {[RANGES_AREA] = block_ranges_size(scans),
					[QUEUES_AREA] = workers * QUEUE_SIZE,
					[ROOM_AREA] = sizeof(int64)};
	ParallelContext *job = parallel_job_create(
		"starload_filter_worker", workers, plan, sizes, lengthof(sizes));
	BlockRanges *shared = memcpy(parallel_job_area(job->toc, RANGES_AREA),
								 ranges, sizes[RANGES_AREA]);

	*(int64 *) parallel_job_area(job->toc, ROOM_AREA) = finder->room;
	for (int i = 0; i < job->nworkers; i++)
		shm_mq_set_receiver(shm_mq_create(queue_of(job->toc, i), QUEUE_SIZE),
							MyProc);
	LaunchParallelWorkers(job);
	ereport(DEBUG1,
			errmsg_internal("applying the filter with %d parallel workers",
							job->nworkers_launched));
	for (int i = 0; i < job->nworkers_launched; i++)
		finder->queues = lappend(finder->queues,
								 shm_mq_attach(queue_of(job->toc, i), job->seg,
											   job->worker[i].bgwhandle));

	block_ranges_read(shared, scans, scan_as_caller, finder);
	collect_reports(finder, true);

	/* A queue also ends when its worker fails, which this reports. */
	WaitForParallelWorkersToFinish(job);
	parallel_job_end(job);
}

/*
 * Run a query for tableoid and ctid, and pass on each row's.  Returns false,
 * having done nothing, unless its plan is a scan.  cache may be NULL.
 */
bool
filter_scan(RowSource *source, Snapshot snapshot, RowCache *cache,
			PositionVisitor visit, void *arg)
{
	PlannedStmt *plan = source_plan(source);
	Finder finder;
	List *scans;
	BlockRanges *ranges;
	int workers;

	if (!plan_suits_pages(plan, plan->planTree))
		return false;
	plan->jitFlags = PGJIT_NONE;
	source_check_snapshot(source, snapshot);
	statement_start(source->statement, plan, snapshot, None_Receiver);

	finder_init(&finder, cache ? row_cache_room(cache) : 0);
	finder.cache = cache;
	finder.visit = visit;
	finder.arg = arg;
	scans = scan_nodes(source->statement->running->planstate);
	ranges = block_ranges_cut(scans, (Size) CHUNK_BLOCKS * BLCKSZ);
	workers = parallel_job_workers(ranges->blocks /
								   Max(min_parallel_table_scan_size, 1));

	if (workers > 0 && workers_can_scan(scans))
		scan_with_workers(&finder, plan, scans, ranges, workers);
	else
		block_ranges_read(ranges, scans, scan_as_caller, &finder);
	(void) statement_end(source->statement);
	return true;
}
