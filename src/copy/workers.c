/*
 * workers.c
 *	  Building indexes and checking foreign keys while other tables load.
 *
 * Parallel workers share the caller's transaction and locks, but cannot
 * insert.  So the caller loads table after table and counts them in shared
 * memory, and the workers take tasks from one queue, which is in the order in
 * which tasks become ready.  When it has loaded everything, the caller takes
 * tasks too, so all of them get done even if no worker starts.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/wait_event.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/progress.h"
#include "copy/workers.h"
#include "fkey/key_bitmap.h"
#include "fkey/key_check.h"
#include "index/hidden_index.h"
#include "parallel/handover.h"
#include "parallel/parallel_job.h"
#include "parallel/task_queue.h"

/* How often the caller reports on a task that it waits for. */
#define REPORT_MILLISECONDS 100

enum
{
	QUEUE_AREA,
	KEYS_AREA
};

typedef struct SharedKey
{
	ForeignKey key;
	NameData name;
} SharedKey;

typedef struct SharedTask
{
	int loads_needed;
	Oid table;
	Oid index;
	int first_key;
	int nkeys;
	pg_atomic_uint64 rows; /* that a worker has read for it */
	SharedCount done;	   /* 0 or 1 */
} SharedTask;

typedef struct SharedTasks
{
	TaskQueue untaken;
	SharedCount loads;
	int ntasks;
	SharedTask tasks[FLEXIBLE_ARRAY_MEMBER];
} SharedTasks;

struct CopyWorkers
{
	ParallelContext *parallel;
	SharedTasks *queue;
};

PGDLLEXPORT void starload_copy_worker(dsm_segment *segment, shm_toc *toc);

/* The next task, once it is ready; NULL if all are taken. */
static SharedTask *
take_task(SharedTasks *queue)
{
	uint64 number = task_queue_take(&queue->untaken);

	if (number >= queue->ntasks)
		return NULL;
	shared_count_await(&queue->loads, queue->tasks[number].loads_needed);
	return &queue->tasks[number];
}

static void
check_keys(List *keys)
{
	List *unproven = key_bitmaps_prove(keys);

	if (unproven != NIL)
		key_check_table(unproven);
}

static void
perform(const CopyTask *task, RowCounter counter, void *arg)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "pg_starload task", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);

	if (OidIsValid(task->index))
		hidden_index_fill(task->table, task->index, counter, arg);
	else
		check_keys(task->keys);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
}

/* Only the caller reports progress: its row in the view is the call's. */
static Progress *
begin_report(Oid table, Oid index)
{
	return progress_begin_phase(
		table, relation_name(table),
		OidIsValid(index) ? "building indexes" : "checking foreign keys", 0);
}

static void
report_rows(int64 rows, void *progress)
{
	progress_advance(progress, rows);
}

static void
share_rows(int64 rows, void *task)
{
	(void) pg_atomic_fetch_add_u64(&((SharedTask *) task)->rows, rows);
}

/* Do a task in the calling process. */
void
task_run(const CopyTask *task)
{
	Progress *progress = begin_report(task->table, task->index);

	perform(task, report_rows, progress);
	progress_advance(progress, 0);
	progress_end(progress);
}

static void
run_tasks(shm_toc *toc)
{
	SharedTasks *queue = parallel_job_area(toc, QUEUE_AREA);
	const SharedKey *keys = parallel_job_area(toc, KEYS_AREA);
	SharedTask *shared;

	while ((shared = take_task(queue)) != NULL)
	{
		CopyTask task = {.table = shared->table, .index = shared->index};

		for (int i = 0; i < shared->nkeys; i++)
		{
			const SharedKey *stored = &keys[shared->first_key + i];
			ForeignKey *key = palloc(sizeof(ForeignKey));

			*key = stored->key;
			key->name = pstrdup(NameStr(stored->name));
			task.keys = lappend(task.keys, key);
		}
		if (IsParallelWorker())
			perform(&task, share_rows, shared);
		else
			task_run(&task);
		shared_count_advance(&shared->done);
	}
}

void
starload_copy_worker(dsm_segment *segment, shm_toc *toc)
{
	(void) parallel_job_join(toc);
	run_tasks(toc);
}

static int
compare_tasks(const ListCell *a, const ListCell *b)
{
	const CopyTask *left = lfirst(a);
	const CopyTask *right = lfirst(b);

	if (left->loads_needed != right->loads_needed)
		return left->loads_needed - right->loads_needed;
	return right->cost - left->cost;
}

static void
fill_queue(SharedTasks *queue, SharedKey *keys, List *tasks)
{
	int nkeys = 0;

	task_queue_init(&queue->untaken);
	shared_count_init(&queue->loads);
	queue->ntasks = 0;

	list_sort(tasks, compare_tasks);
	foreach_ptr(const CopyTask, task, tasks)
	{
		queue->tasks[queue->ntasks] =
			(SharedTask){task->loads_needed, task->table, task->index, nkeys,
						 list_length(task->keys)};
		shared_count_init(&queue->tasks[queue->ntasks].done);
		pg_atomic_init_u64(&queue->tasks[queue->ntasks++].rows, 0);
		foreach_ptr(ForeignKey, key, task->keys)
		{
			keys[nkeys].key = *key;
			namestrcpy(&keys[nkeys].name, keys[nkeys].key.name);
			nkeys++;
		}
	}
}

static void
share_tasks(CopyWorkers *workers, List *tasks, int count)
{
	Size sizes[] = {[QUEUE_AREA] = offsetof(SharedTasks, tasks) +
								   list_length(tasks) * sizeof(SharedTask),
					[KEYS_AREA] = 0};

	foreach_ptr(CopyTask, task, tasks)
		sizes[KEYS_AREA] += list_length(task->keys) * sizeof(SharedKey);
	workers->parallel = parallel_job_create("starload_copy_worker", count,
											NULL, sizes, lengthof(sizes));
	workers->queue = parallel_job_area(workers->parallel->toc, QUEUE_AREA);
	fill_queue(workers->queue,
			   parallel_job_area(workers->parallel->toc, KEYS_AREA), tasks);
}

/*
 * Workers get the active snapshot, and no new command can begin while they
 * run.  So claim the current command for the loads that are to come, and
 * give the tasks a snapshot that sees that command's rows.
 */
static void
push_snapshot_past_loads(void)
{
	(void) GetCurrentTransactionId();
	PushCopiedSnapshot(GetTransactionSnapshot());
	GetActiveSnapshot()->curcid = GetCurrentCommandId(true) + 1;
}

/*
 * Start up to count workers on a List of CopyTask.  The caller is in parallel
 * mode until workers_finish().
 */
CopyWorkers *
workers_start(List *tasks, int count)
{
	CopyWorkers *workers = palloc(sizeof(CopyWorkers));

	CommandCounterIncrement();
	push_snapshot_past_loads();
	share_tasks(workers, tasks, Min(count, list_length(tasks)));
	LaunchParallelWorkers(workers->parallel);
	return workers;
}

/* Count one more load as done. */
void
workers_announce_load(CopyWorkers *workers)
{
	shared_count_advance(&workers->queue->loads);
}

/* A worker that fails raises its error here, and so ends the wait. */
static void
await_task(SharedTask *task)
{
	Progress *progress = begin_report(task->table, task->index);

	while (pg_atomic_read_u64(&task->done.value) == 0)
	{
		progress_advance(progress, (int64) pg_atomic_read_u64(&task->rows) -
									   progress->rows);
		(void) ConditionVariableTimedSleep(
			&task->done.advanced, REPORT_MILLISECONDS, PG_WAIT_EXTENSION);
	}
	ConditionVariableCancelSleep();
	progress_end(progress);
}

/* After the last load, help with the tasks and wait until all are done. */
void
workers_finish(CopyWorkers *workers)
{
	run_tasks(workers->parallel->toc);
	for (int i = 0; i < workers->queue->ntasks; i++)
		await_task(&workers->queue->tasks[i]);
	WaitForParallelWorkersToFinish(workers->parallel);
	parallel_job_end(workers->parallel);
	PopActiveSnapshot();
	CommandCounterIncrement();
}
