/*
 * deferred_index.c
 *	  Building the indexes of a table that was empty, after its rows.
 *
 * A parallel build divides only the sort, and our keys mostly come to it in
 * order.  So several indexes are built side by side instead, each by one
 * process.  The caller gives each a new, empty file, as REINDEX does, and
 * then it and the workers fill those files.
 */
#include "postgres.h"

#include "access/amapi.h"
#include "access/genam.h"
#include "access/multixact.h"
#include "access/table.h"
#include "access/xact.h"
#include "commands/tablecmds.h"
#include "commands/vacuum.h"
#include "miscadmin.h"
#include "optimizer/paths.h"
#include "storage/bufmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/settings.h"
#include "base/user_code.h"
#include "index/deferred_index.h"
#include "index/index_fill.h"
#include "index/presort.h"
#include "parallel/parallel_job.h"
#include "parallel/task_queue.h"
#include "parallel/worker_safety.h"

/* The least share of maintenance_work_mem that a process is started for. */
#define MIN_PROCESS_MEMORY ((Size) 16 * 1024 * 1024)

typedef struct BuildTask
{
	DeferredIndex index;
	double cost;
} BuildTask;

typedef struct SharedBuilds
{
	TaskQueue untaken;
	int count;
	BuildTask tasks[FLEXIBLE_ARRAY_MEMBER]; /* the costliest first */
} SharedBuilds;

PGDLLEXPORT void starload_index_worker(dsm_segment *segment, shm_toc *toc);

/*
 * A build runs as the table's owner and, from version 17, without the caller's
 * search_path.  The user's own functions could give other results there.
 */
bool
index_can_be_deferred(Relation index)
{
	int nsupport = IndexRelationGetNumberOfKeyAttributes(index) *
				   index->rd_indam->amsupport;

	for (int i = 0; i < nsupport; i++)
		if (OidIsValid(index->rd_support[i]) &&
			user_code_in_function(index->rd_support[i]) != USER_CODE_NONE)
			return false;
	return index->rd_index->indisvalid &&
		   user_code_in(index_expressions(RelationGetRelid(index))) ==
			   USER_CODE_NONE;
}

static void
reindex(void *index)
{
	compat_reindex_index(*(Oid *) index, get_rel_persistence(*(Oid *) index));
}

static void
build_alone(DeferredIndex *index, Progress *progress)
{
	Relation table = table_open(index->table, NoLock);

	elog(DEBUG1, "building deferred index %s", get_rel_name(index->oid));
	progress_advance(progress, 0);
	build_presorted(table, index->oid, index->rows, reindex, &index->oid);
	table_close(table, NoLock);
	CommandCounterIncrement();
}

static int
compare_tasks(const ListCell *a, const ListCell *b)
{
	double left = ((const BuildTask *) lfirst(a))->cost;
	double right = ((const BuildTask *) lfirst(b))->cost;

	return (left < right) - (left > right);
}

/*
 * A BuildTask for each index that a worker may build, and the pages that those
 * will read.  An unlogged index also needs its init fork, which REINDEX makes.
 */
static List *
shareable_builds(List *indexes, List **others, double *pages)
{
	List *tasks = NIL;

	foreach_ptr(DeferredIndex, deferred, indexes)
	{
		Relation table = table_open(deferred->table, NoLock);
		Relation index = index_open(deferred->oid, AccessExclusiveLock);

		if (RelationIsPermanent(index) && index_suits_worker(index))
		{
			BuildTask *task = palloc(sizeof(BuildTask));

			*task = (BuildTask){*deferred, (double) deferred->rows *
											   index_row_cost(index)};
			tasks = lappend(tasks, task);
			*pages += RelationGetNumberOfBlocks(table);
		}
		else
			*others = lappend(*others, deferred);
		index_close(index, NoLock);
		table_close(table, NoLock);
	}
	list_sort(tasks, compare_tasks);
	return tasks;
}

/* 0 if most processes would be idle: parallel builds then do better. */
static int
count_workers(int ntasks, double pages)
{
	int most =
		parallel_team_size((int64) (memory_budget() / MIN_PROCESS_MEMORY) - 1,
						   0, max_parallel_maintenance_workers);

	if (pages < min_parallel_table_scan_size || ntasks * 2 < most + 1)
		return 0;
	return Min(most, ntasks - 1);
}

static void
renew_file(Oid oid)
{
	Relation index = index_open(oid, NoLock);

	elog(DEBUG1, "building deferred index %s beside others",
		 get_rel_name(oid));
	CheckTableNotInUse(index, "REINDEX INDEX");
	RelationSetNewRelfilenumber(index, index->rd_rel->relpersistence);
	index_close(index, NoLock);
}

/* Do one task, and then those that are left.  progress may be NULL. */
static void
run_tasks(SharedBuilds *shared, uint64 first, Progress *progress)
{
	for (uint64 i = first; i < shared->count;
		 i = task_queue_take(&shared->untaken))
	{
		if (progress != NULL)
			progress_advance(progress, 0);
		(void) index_fill(shared->tasks[i].index.table,
						  shared->tasks[i].index.oid);
	}
}

void
starload_index_worker(dsm_segment *segment, shm_toc *toc)
{
	SharedBuilds *shared = parallel_job_area(toc, 0);

	(void) parallel_job_join(toc);
	run_tasks(shared, task_queue_take(&shared->untaken), NULL);
}

/* The caller does every task that no worker takes. */
static void
share_tasks(List *tasks, int workers, Progress *progress)
{
	Size size =
		offsetof(SharedBuilds, tasks) + list_length(tasks) * sizeof(BuildTask);
	ParallelContext *parallel =
		parallel_job_create("starload_index_worker", workers, NULL, &size, 1);
	SharedBuilds *shared = parallel_job_area(parallel->toc, 0);
	uint64 first;

	task_queue_init(&shared->untaken);
	shared->count = 0;
	foreach_ptr(const BuildTask, task, tasks)
		shared->tasks[shared->count++] = *task;
	first = task_queue_take(&shared->untaken);

	LaunchParallelWorkers(parallel);
	run_tasks(shared, first, progress);
	WaitForParallelWorkersToFinish(parallel);
	parallel_job_end(parallel);
}

/* As REINDEX does, so that the planner knows the table's size at once. */
static void
record_size(const DeferredIndex *index)
{
	Relation table = table_open(index->table, NoLock);

	compat_set_relation_size(table, RelationGetNumberOfBlocks(table),
							 (double) index->rows);
	table_close(table, NoLock);
}

static void
build_side_by_side(List *tasks, int workers, Progress *progress)
{
	int level;

	foreach_ptr(const BuildTask, task, tasks)
		renew_file(task->index.oid);

	/* As in a parallel build, the processes share the memory. */
	level = settings_override(
		"maintenance_work_mem",
		psprintf("%d", maintenance_work_mem / (workers + 1)));
	PushActiveSnapshot(GetTransactionSnapshot());
	share_tasks(tasks, workers, progress);
	PopActiveSnapshot();
	settings_restore(level);

	foreach_ptr(const BuildTask, task, tasks)
		record_size(&task->index);
	CommandCounterIncrement();
}

void
build_deferred_indexes(List *indexes, Progress *progress)
{
	List *others = NIL;
	double pages = 0;
	List *tasks = shareable_builds(indexes, &others, &pages);
	int workers = count_workers(list_length(tasks), pages);

	if (indexes != NIL)
		progress_phase(progress, "building indexes", 0);
	if (workers > 0)
		build_side_by_side(tasks, workers, progress);
	foreach_ptr(DeferredIndex, index, workers > 0 ? others : indexes)
		build_alone(index, progress);
}
