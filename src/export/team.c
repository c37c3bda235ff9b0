/*
 * team.c
 *	  The parallel workers of an export.
 *
 * Parallel workers share the caller's snapshot, role and settings, so they
 * see and print a row just as the caller would.  The caller always works too,
 * and does it all when no worker is free.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "parser/parse_coerce.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "export/client.h"
#include "export/directory.h"
#include "export/team.h"

enum
{
	SINK_AREA,
	ADDRESS_AREA,
	OWN_AREA
};

typedef struct SharedAddress
{
	DestinationKind kind;
	char address[MAXPGPATH];
} SharedAddress;

static Destination *(*const attach[])(const char *address) = {
	[DESTINATION_DIRECTORY] = directory_attach,
	[DESTINATION_CLIENT] = client_attach};

/* Starting a worker takes about as long as this many plain chunks. */
#define CHUNKS_PER_WORKER 12

/* The workers that so many chunks deserve, beside the caller. */
int
team_size(const ExportJob *job, uint64 chunks)
{
	bool compressed = job->options->format.compression != COMPRESSION_NONE;
	uint64 wanted = job->jobs > 0 ?
						Max(chunks, 1) - 1 :
						chunks / (compressed ? 2 : CHUNKS_PER_WORKER);

	return parallel_team_size((int64) wanted, job->jobs,
							  max_parallel_workers_per_gather);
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
	return columns_print_safely(
		job->source->desc, formats[job->options->format.kind].casts_to_json);
}

/* As parallel_job_create(), with the job's sink shared too. */
ParallelContext *
team_create(const ExportJob *job, const char *function, int workers,
			void *node, Size area_size)
{
	Size sizes[] = {[SINK_AREA] = sink_state_size(job->sink),
					[ADDRESS_AREA] = sizeof(SharedAddress),
					[OWN_AREA] = area_size};
	ParallelContext *team =
		parallel_job_create(function, workers, node, sizes, lengthof(sizes));
	SharedAddress *shared = parallel_job_area(team->toc, ADDRESS_AREA);

	shared->kind = job->destination->kind;
	strlcpy(shared->address, job->destination->address, MAXPGPATH);
	sink_move_state(job->sink, parallel_job_area(team->toc, SINK_AREA));
	return team;
}

/* Wait for the workers to run out of chunks, and leave parallel mode. */
void
team_finish(const ExportJob *job, ParallelContext *team)
{
	WaitForParallelWorkersToFinish(team);
	sink_move_state(job->sink, palloc(sink_state_size(job->sink)));
	parallel_job_end(team);
}

void *
team_area(shm_toc *toc)
{
	return parallel_job_area(toc, OWN_AREA);
}

/* In a worker, start work on rows that have the columns of target_list. */
Sink *
team_sink(shm_toc *toc, List *target_list)
{
	SharedAddress *shared = parallel_job_area(toc, ADDRESS_AREA);

	return sink_attach(parallel_job_area(toc, SINK_AREA),
					   ExecCleanTypeFromTL(target_list),
					   attach[shared->kind](shared->address));
}
