/*
 * batches.c
 *	  Exporting any source, in batches of the rows that the caller reads.
 *
 * The caller runs the query and cuts its rows into batches, each a chunk.  It
 * deals them to the workers and itself in rotation.  Workers start only once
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
#include "storage/proc.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "base/settings.h"
#include "export/batches.h"

/* A worker's queue holds a whole batch, so the caller seldom waits. */
#define QUEUE_SIZE(batch_bytes) MAXALIGN(2 * (batch_bytes))

/* The most that a row of fixed-size values is taken to need for each. */
#define ROW_BYTES 24
#define COLUMN_BYTES 8

typedef struct Dealer
{
	const ExportJob *job;
	List *varlena_columns;
	Size batch_bytes;
	bool wants_team; /* is it yet to be tried? */
	Team *team;
	int workers; /* that are running */
	shm_mq_handle **queues;

	uint64 batch;
	Size bytes;				/* in the batch so far */
	shm_mq_handle *queue;	/* where it goes; NULL for the caller's own */
	StringInfoData message; /* its number, and then MinimalTuples */
	MemoryContext row_context;
} Dealer;

typedef struct Queues
{
	Size size;
	char space[FLEXIBLE_ARRAY_MEMBER];
} Queues;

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
	if (job->options->compression == EXPORT_GZIP &&
		plan->plan_rows * plan->plan_width > sink_chunk_bytes(job->sink))
		return false;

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

static shm_mq *
queue_of(Queues *queues, int worker)
{
	return (shm_mq *) (queues->space + worker * queues->size);
}

static void
launch_team(Dealer *dealer, int workers)
{
	Size size = QUEUE_SIZE(dealer->batch_bytes);
	Team *team =
		team_create(dealer->job, "starload_export_batches_main", workers,
					source_plan(dealer->job->source)->planTree->targetlist,
					offsetof(Queues, space) + workers * size);
	ParallelContext *context = team->context;
	Queues *queues = team->area;

	queues->size = size;
	for (int i = 0; i < context->nworkers; i++)
		shm_mq_set_sender(shm_mq_create(queue_of(queues, i), size), MyProc);
	LaunchParallelWorkers(context);

	dealer->team = team;
	dealer->workers = context->nworkers_launched;
	dealer->queues = palloc(workers * sizeof(shm_mq_handle *));
	for (int i = 0; i < dealer->workers; i++)
		dealer->queues[i] = shm_mq_attach(queue_of(queues, i), context->seg,
										  context->worker[i].bgwhandle);

	/* A batch for a worker that never started would be awaited for ever. */
	WaitForParallelWorkersToAttach(context);
}

static void
consider_team(Dealer *dealer)
{
	const ExportJob *job = dealer->job;

	if (!dealer->wants_team || team_size(job, dealer->batch + 1) == 0)
		return;
	dealer->wants_team = false;
	if (job->source->allows_parallel_mode && team_can_format(job))
		launch_team(dealer, team_size(job, PG_INT32_MAX));
}

static void
finish_team(Dealer *dealer)
{
	for (int i = 0; i < dealer->workers; i++)
		shm_mq_detach(dealer->queues[i]);
	team_finish(dealer->team);
}

static void
begin_batch(Dealer *dealer)
{
	int place;

	consider_team(dealer);
	place = dealer->batch % (dealer->workers + 1);
	dealer->queue = place > 0 ? dealer->queues[place - 1] : NULL;
	if (dealer->queue == NULL)
		sink_begin_chunk(dealer->job->sink, dealer->batch);
	else
	{
		resetStringInfo(&dealer->message);
		appendBinaryStringInfo(&dealer->message, (char *) &dealer->batch,
							   sizeof(dealer->batch));
	}
}

static void
end_batch(Dealer *dealer)
{
	if (dealer->queue == NULL)
		sink_end_chunk(dealer->job->sink);
	else if (shm_mq_send(dealer->queue, dealer->message.len,
						 dealer->message.data, false, true) != SHM_MQ_SUCCESS)
	{
		/* This reports the worker's own error, if it has sent one. */
		finish_team(dealer);
		elog(ERROR, "lost connection to export worker");
	}
	dealer->batch++;
	dealer->bytes = 0;
}

/* Values are fetched here, since a worker cannot read a temporary table's. */
static void
pack_row(Dealer *dealer, TupleTableSlot *row)
{
	MemoryContext previous = MemoryContextSwitchTo(dealer->row_context);
	TupleDesc desc = dealer->job->source->desc;
	StringInfo message = &dealer->message;
	Datum *values = palloc(desc->natts * sizeof(Datum));
	MinimalTuple tuple;
	ListCell *cell;

	memcpy(values, row->tts_values, desc->natts * sizeof(Datum));
	foreach(cell, dealer->varlena_columns)
	{
		int i = lfirst_int(cell);

		if (!row->tts_isnull[i] &&
			VARATT_IS_EXTERNAL(DatumGetPointer(values[i])))
			values[i] = PointerGetDatum(detoast_external_attr(
				(struct varlena *) DatumGetPointer(values[i])));
	}

	tuple = compat_form_minimal_tuple(desc, values, row->tts_isnull);
	enlargeStringInfo(message, MAXALIGN(tuple->t_len));
	memcpy(message->data + message->len, tuple, tuple->t_len);
	message->len += MAXALIGN(tuple->t_len);
	MemoryContextSwitchTo(previous);
	MemoryContextReset(dealer->row_context);
}

static Size
row_bytes(const Dealer *dealer, TupleTableSlot *row)
{
	Size bytes = ROW_BYTES + COLUMN_BYTES * dealer->job->source->desc->natts;
	ListCell *cell;

	foreach(cell, dealer->varlena_columns)
		if (!row->tts_isnull[lfirst_int(cell)])
			bytes += toast_raw_datum_size(row->tts_values[lfirst_int(cell)]);
	return bytes;
}

static void
receive_row(TupleTableSlot *row, void *arg)
{
	Dealer *dealer = arg;

	if (dealer->bytes == 0)
		begin_batch(dealer);

	slot_getallattrs(row);
	dealer->bytes += row_bytes(dealer, row);
	if (dealer->queue == NULL)
		sink_add_row(dealer->job->sink, row);
	else
		pack_row(dealer, row);

	if (dealer->bytes >= dealer->batch_bytes)
		end_batch(dealer);
}

void
export_batches(const ExportJob *job)
{
	RowSource *source = job->source;
	Dealer dealer = {.job = job, .batch_bytes = sink_chunk_bytes(job->sink)};

	/* Packing a row for a worker costs about as much as formatting it. */
	dealer.wants_team =
		!use_parallel_plan(job) &&
		(job->jobs > 0 || job->options->compression != EXPORT_UNCOMPRESSED);
	dealer.row_context = AllocSetContextCreate(
		CurrentMemoryContext, "starload export row", ALLOCSET_DEFAULT_SIZES);
	initStringInfo(&dealer.message);
	for (int i = 0; i < source->desc->natts; i++)
		if (TupleDescAttr(source->desc, i)->attlen == -1)
			dealer.varlena_columns = lappend_int(dealer.varlena_columns, i);

	source->read(source, job->snapshot, receive_row, &dealer);
	if (dealer.bytes > 0)
		end_batch(&dealer);
	if (dealer.team != NULL)
		finish_team(&dealer);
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
	shm_mq *queue = queue_of(team_area(toc), ParallelWorkerNumber);
	shm_mq_handle *handle;
	Size length;
	void *message;

	shm_mq_set_receiver(queue, MyProc);
	handle = shm_mq_attach(queue, segment, NULL);
	while (shm_mq_receive(handle, &length, &message, false) == SHM_MQ_SUCCESS)
		export_batch(sink, row, message, length);
}
