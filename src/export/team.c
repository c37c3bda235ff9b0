/*
 * team.c
 *	  The parallel workers of an export.
 *
 * Parallel workers share the caller's snapshot, role and settings, so they
 * see and print a row just as the caller would.  The caller always works too,
 * and does it all when no worker is free.
 */
#include "postgres.h"

#include <unistd.h>

#include "access/xact.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "parser/parse_coerce.h"
#include "pgstat.h"
#include "tcop/tcopprot.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "export/team.h"

#define KEY_SINK UINT64CONST(1)
#define KEY_NODE UINT64CONST(2)
#define KEY_AREA UINT64CONST(3)
#define KEY_ACTIVITY UINT64CONST(4)

/* Starting a worker takes about as long as this many plain chunks. */
#define CHUNKS_PER_WORKER 12

/* The workers that so many chunks deserve, beside the caller. */
int
team_size(const ExportJob *job, uint64 chunks)
{
	bool compressed = job->options->compression != EXPORT_UNCOMPRESSED;
	int64 workers = job->jobs - 1;

	if (!IsUnderPostmaster || IsInParallelMode() || chunks < 2)
		return 0;

	if (job->jobs == 0)
	{
		workers = Min(chunks / (compressed ? 2 : CHUNKS_PER_WORKER),
					  max_parallel_workers_per_gather);

		/* A process without a processor holds up the turns of the rest. */
		if (workers > 0)
		{
			long processors = sysconf(_SC_NPROCESSORS_ONLN);

			workers = Min(workers, Max(processors, 1) - 1);
		}
	}
	return (int) Min(Min(workers, chunks - 1), max_parallel_workers);
}

static bool prints_safely(Oid type, bool json);

static bool
columns_print_safely(TupleDesc desc, bool json)
{
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);

		if (!column->attisdropped && !prints_safely(column->atttypid, json))
			return false;
	}
	return true;
}

/* Are all functions that print this type, and its parts, parallel safe? */
static bool
prints_safely(Oid type, bool json)
{
	Oid function;
	bool is_varlena;

	check_stack_depth();
	type = getBaseType(type);
	if (type_is_array(type))
		return prints_safely(get_element_type(type), json);
	if (type_is_multirange(type) &&
		!prints_safely(get_multirange_range(type), json))
		return false;
	if (type_is_range(type) && !prints_safely(get_range_subtype(type), json))
		return false;

	/* There is no telling what an anonymous record holds. */
	if (type == RECORDOID)
		return false;
	if (type_is_rowtype(type))
		return columns_print_safely(lookup_rowtype_tupdesc_copy(type, -1),
									json);

	if (json &&
		find_coercion_pathway(JSONOID, type, COERCION_EXPLICIT, &function) ==
			COERCION_PATH_FUNC &&
		func_parallel(function) != PROPARALLEL_SAFE)
		return false;
	getTypeOutputInfo(type, &function, &is_varlena);
	return func_parallel(function) == PROPARALLEL_SAFE;
}

bool
team_can_format(const ExportJob *job)
{
	return columns_print_safely(job->source->desc,
								job->options->format == EXPORT_JSONL);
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
 * node and under the active snapshot.  Fill the area, then launch them.
 */
Team *
team_create(const ExportJob *job, const char *function, int workers,
			void *node, Size area_size)
{
	Team *team = palloc(sizeof(Team));
	const char *serialized = nodeToString(node);
	const char *activity = debug_query_string ? debug_query_string : "";
	Size sizes[] = {sink_state_size(job->sink), strlen(serialized) + 1,
					area_size, strlen(activity) + 1};
	ParallelContext *context;

	EnterParallelMode();
	context = CreateParallelContext("$libdir/pg_starload", function, workers);
	for (int i = 0; i < lengthof(sizes); i++)
		shm_toc_estimate_chunk(&context->estimator, sizes[i]);
	shm_toc_estimate_keys(&context->estimator, lengthof(sizes));
	InitializeParallelDSM(context);

	team->context = context;
	team->sink = job->sink;
	sink_move_state(job->sink, share(context, KEY_SINK, sizes[0]));
	memcpy(share(context, KEY_NODE, sizes[1]), serialized, sizes[1]);
	team->area = share(context, KEY_AREA, sizes[2]);
	memcpy(share(context, KEY_ACTIVITY, sizes[3]), activity, sizes[3]);
	return team;
}

/* Wait for the workers to run out of chunks, and leave parallel mode. */
void
team_finish(Team *team)
{
	WaitForParallelWorkersToFinish(team->context);
	sink_move_state(team->sink, palloc(sink_state_size(team->sink)));
	DestroyParallelContext(team->context);
	ExitParallelMode();
}

/* The rest of this file runs in a worker. */

void *
team_node(shm_toc *toc)
{
	return stringToNode(shm_toc_lookup(toc, KEY_NODE, false));
}

void *
team_area(shm_toc *toc)
{
	return shm_toc_lookup(toc, KEY_AREA, false);
}

/* Start work on rows that have the columns of target_list. */
Sink *
team_sink(shm_toc *toc, List *target_list)
{
	debug_query_string = shm_toc_lookup(toc, KEY_ACTIVITY, false);
	pgstat_report_activity(STATE_RUNNING, debug_query_string);
	return sink_attach(shm_toc_lookup(toc, KEY_SINK, false),
					   ExecCleanTypeFromTL(target_list));
}
