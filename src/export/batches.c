/*
 * batches.c
 *	  Exporting any source, in batches of the rows that the caller reads.
 *
 * The caller runs the query and cuts its rows into batches, each a chunk.  It
 * gives them to the workers and itself in rotation.  Workers start only once
 * enough rows have come, so no estimate can make a small export slow.  Where
 * a batch ends depends on the rows alone.
 *
 * Where the planner finds a parallel plan cheaper, as it would for COPY, the
 * workers run that instead, and the caller formats every batch.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/htup_details.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "base/settings.h"
#include "export/team.h"
#include "parallel/handover.h"

/* The most that a row of fixed-size values is taken to need for each. */
#define ROW_BYTES 24
#define COLUMN_BYTES 8

/* Shared memory is often scarce, so a larger batch makes its sender wait. */
#define MAX_QUEUED_BYTES (4 * 1024 * 1024)

typedef struct BatchExport
{
	const ExportJob *job;
	List *varlena_columns;
	Size batch_bytes;
	bool wants_team; /* may workers still be started? */
	ParallelContext *team;
	Handover handover;

	uint64 batch;
	Size bytes;				/* in the batch so far */
	shm_mq_handle *queue;	/* where it goes; NULL for the caller's own */
	StringInfoData message; /* its number, and then MinimalTuples */
	MemoryContext row_context;
} BatchExport;

PGDLLEXPORT void starload_export_batches_main(dsm_segment *segment,
											  shm_toc *toc);

/* Let the planner use workers, if that is their best use.  Did it? */
static bool
use_parallel_plan(const ExportJob *job)
{
	Statement *statement = job->source->statement;
	List *serial_plans = statement->plans;
	Plan *plan = source_plan(job->source)->planTree;
	int workers = team_size(job, PG_INT32_MAX);
	int level;

	if (workers == 0 || plan->total_cost < parallel_setup_cost ||
		!team_can_format(job))
		return false;

	/* Compressing many rows is more work than finding them. */
	if (job->options->format.compression == COMPRESSION_GZIP &&
		plan->plan_rows * plan->plan_width > sink_chunk_bytes(job->sink))
		return false;

	/* Unless jobs is given, the planner keeps its usual limit. */
	if (job->jobs == 0)
		workers = max_parallel_workers_per_gather;
	level = settings_override("max_parallel_workers_per_gather",
							  psprintf("%d", workers));
	statement->parallel = true;
	statement_plan(statement);
	settings_restore(level);

	/* A name may have come to mean another table since the first plan. */
	plan = source_plan(job->source)->planTree;
	if (source_plan(job->source)->parallelModeNeeded &&
		equalTupleDescs(job->source->desc,
						ExecCleanTypeFromTL(plan->targetlist)))
		return true;
	statement->plans = serial_plans;
	return false;
}

static void
consider_team(BatchExport *state)
{
	const ExportJob *job = state->job;
	Size queue_bytes = Min(state->batch_bytes, MAX_QUEUED_BYTES);
	int workers;

	if (!state->wants_team || team_size(job, state->batch + 1) == 0)
		return;
	state->wants_team = false;
	if (!job->source->allows_parallel_mode || !team_can_format(job))
		return;
	workers = team_size(job, PG_INT32_MAX);
	state->team = team_create(job, "starload_export_batches_main", workers,
							  source_plan(job->source)->planTree->targetlist,
							  handover_size(workers, queue_bytes));
	state->handover =
		handover_launch(state->team, team_area(state->team->toc), queue_bytes);
}

static void
begin_batch(BatchExport *state)
{
	consider_team(state);
	state->queue = handover_queue(&state->handover, state->batch);
	if (state->queue == NULL)
		sink_begin_chunk(state->job->sink, state->batch);
	else
	{
		resetStringInfo(&state->message);
		appendBinaryStringInfo(&state->message, (char *) &state->batch,
							   sizeof(state->batch));
	}
}

static void
end_batch(BatchExport *state)
{
	if (state->queue == NULL)
		sink_end_chunk(state->job->sink);
	else if (shm_mq_send(state->queue, state->message.len, state->message.data,
						 false, true) != SHM_MQ_SUCCESS)
	{
		/* This reports the worker's own error, if it has sent one. */
		handover_close(&state->handover);
		team_finish(state->job, state->team);
		elog(ERROR, "lost connection to export worker");
	}
	state->batch++;
	state->bytes = 0;
}

/* Values are fetched here, since a worker cannot read a temporary table's. */
static void
pack_row(BatchExport *state, TupleTableSlot *row)
{
	MemoryContext previous = MemoryContextSwitchTo(state->row_context);
	TupleDesc desc = state->job->source->desc;
	StringInfo message = &state->message;
	Datum *values = palloc(desc->natts * sizeof(Datum));
	MinimalTuple tuple;

	memcpy(values, row->tts_values, desc->natts * sizeof(Datum));
	foreach_int(i, state->varlena_columns)
		if (!row->tts_isnull[i] &&
			VARATT_IS_EXTERNAL(DatumGetPointer(values[i])))
			values[i] = PointerGetDatum(detoast_external_attr(
				(struct varlena *) DatumGetPointer(values[i])));

	tuple = compat_form_minimal_tuple(desc, values, row->tts_isnull);
	enlargeStringInfo(message, MAXALIGN(tuple->t_len));
	memcpy(message->data + message->len, tuple, tuple->t_len);
	message->len += MAXALIGN(tuple->t_len);
	MemoryContextSwitchTo(previous);
	MemoryContextReset(state->row_context);
}

static Size
row_bytes(const BatchExport *state, TupleTableSlot *row)
{
	Size bytes = ROW_BYTES + COLUMN_BYTES * state->job->source->desc->natts;

	foreach_int(column, state->varlena_columns)
		if (!row->tts_isnull[column])
			bytes += toast_raw_datum_size(row->tts_values[column]);
	return bytes;
}

static void
receive_row(TupleTableSlot *row, void *arg)
{
	BatchExport *state = arg;

	if (state->bytes == 0)
		begin_batch(state);

	slot_getallattrs(row);
	state->bytes += row_bytes(state, row);
	if (state->queue == NULL)
		sink_add_row(state->job->sink, row);
	else
		pack_row(state, row);

	if (state->bytes >= state->batch_bytes)
		end_batch(state);
}

void
export_batches(const ExportJob *job)
{
	RowSource *source = job->source;
	BatchExport state = {.job = job,
						 .batch_bytes = sink_chunk_bytes(job->sink)};

	/* Packing a row for a worker costs about as much as formatting it. */
	state.wants_team = source->statement != NULL && !use_parallel_plan(job) &&
					   (job->jobs > 0 ||
						job->options->format.compression != COMPRESSION_NONE);
	state.row_context = AllocSetContextCreate(
		CurrentMemoryContext, "starload export row", ALLOCSET_DEFAULT_SIZES);
	initStringInfo(&state.message);
	for (int i = 0; i < source->desc->natts; i++)
		if (TupleDescAttr(source->desc, i)->attlen == -1)
			state.varlena_columns = lappend_int(state.varlena_columns, i);

	source->read(source, job->snapshot, receive_row, &state);
	if (state.bytes > 0)
		end_batch(&state);
	handover_close(&state.handover);
	if (state.team != NULL)
		team_finish(job, state.team);
}

static void
export_batch(Sink *sink, TupleTableSlot *row, char *message, Size length)
{
	sink_begin_chunk(sink, *(uint64 *) message);
	for (Size at = sizeof(uint64); at < length;)
	{
		MinimalTuple tuple = (MinimalTuple) (message + at);

		CHECK_FOR_INTERRUPTS();
		sink_add_row(sink, ExecStoreMinimalTuple(tuple, row, false));
		at += MAXALIGN(tuple->t_len);
	}
	sink_end_chunk(sink);
}

void
starload_export_batches_main(dsm_segment *segment, shm_toc *toc)
{
	List *target_list = parallel_job_join(toc);
	Sink *sink = team_sink(toc, target_list);
	TupleTableSlot *row = MakeSingleTupleTableSlot(
		ExecCleanTypeFromTL(target_list), &TTSOpsMinimalTuple);
	shm_mq_handle *handle = handover_join(segment, team_area(toc));
	Size length;
	void *message;

	while (shm_mq_receive(handle, &length, &message, false) == SHM_MQ_SUCCESS)
		export_batch(sink, row, message, length);
}
