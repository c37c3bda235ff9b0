/*
 * parallel_job.c
 *	  Setting up parallel workers that share a plan and some memory.
 */
#include "postgres.h"

#include <unistd.h>

#include "access/xact.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "tcop/tcopprot.h"

#include "parallel/parallel_job.h"

enum
{
	NODE_KEY = 1,
	ACTIVITY_KEY,
	FIRST_AREA_KEY
};

/*
 * How many of the workers wanted to start beside the caller.  jobs is the
 * user's count of processes.  If it is 0, the limit is the given setting, such
 * as max_parallel_workers_per_gather, and one process for each processor.
 */
int
parallel_team_size(int64 wanted, int jobs, int setting)
{
	int64 limit = jobs - 1;

	if (wanted <= 0 || !IsUnderPostmaster || IsInParallelMode())
		return 0;
	if (jobs == 0)
		limit = Min(setting, Max(sysconf(_SC_NPROCESSORS_ONLN), 1) - 1);
	return (int) Min(wanted, Min(limit, max_parallel_workers));
}

static void *
share(ParallelContext *context, uint64 key, Size size)
{
	void *place = shm_toc_allocate(context->toc, size);

	shm_toc_insert(context->toc, key, place);
	return place;
}

/*
 * Enter parallel mode and prepare workers that run function, with a copy of
 * node, which may be NULL, and under the active snapshot.  Fill the areas,
 * then launch them.
 */
ParallelContext *
parallel_job_create(const char *function, int workers, void *node,
					const Size *area_sizes, int nareas)
{
	const char *serialized = nodeToString(node);
	const char *activity = debug_query_string ? debug_query_string : "";
	Size node_size = strlen(serialized) + 1;
	Size activity_size = strlen(activity) + 1;
	ParallelContext *context;

	EnterParallelMode();
	context = CreateParallelContext("$libdir/pg_starload", function, workers);
	shm_toc_estimate_chunk(&context->estimator, node_size);
	shm_toc_estimate_chunk(&context->estimator, activity_size);
	for (int i = 0; i < nareas; i++)
		shm_toc_estimate_chunk(&context->estimator, area_sizes[i]);
	shm_toc_estimate_keys(&context->estimator, FIRST_AREA_KEY + nareas);
	InitializeParallelDSM(context);

	memcpy(share(context, NODE_KEY, node_size), serialized, node_size);
	memcpy(share(context, ACTIVITY_KEY, activity_size), activity,
		   activity_size);
	for (int i = 0; i < nareas; i++)
		(void) share(context, FIRST_AREA_KEY + i, area_sizes[i]);
	return context;
}

void *
parallel_job_area(shm_toc *toc, int number)
{
	return shm_toc_lookup(toc, FIRST_AREA_KEY + number, false);
}

/* A worker starts with this, and gets the node. */
void *
parallel_job_join(shm_toc *toc)
{
	debug_query_string = shm_toc_lookup(toc, ACTIVITY_KEY, false);
	pgstat_report_activity(STATE_RUNNING, debug_query_string);
	return stringToNode(shm_toc_lookup(toc, NODE_KEY, false));
}

/* After WaitForParallelWorkersToFinish(), leave parallel mode. */
void
parallel_job_end(ParallelContext *context)
{
	DestroyParallelContext(context);
	ExitParallelMode();
}
