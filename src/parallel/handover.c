/*
 * handover.c
 *	  Passing numbered chunks between processes, in order.
 *
 * Chunks belong to the caller and each worker in rotation, so a chunk's number
 * tells which queue it goes through, and each queue is in ascending order.
 */
#include "postgres.h"

#include "storage/proc.h"
#include "utils/wait_event.h"

#include "parallel/handover.h"

/* A queue holds a whole chunk, so its sender seldom waits. */
#define QUEUE_SIZE(chunk_bytes) MAXALIGN(2 * (chunk_bytes))

typedef struct SharedQueues
{
	Size size; /* of each */
	char space[FLEXIBLE_ARRAY_MEMBER];
} SharedQueues;

void
shared_count_init(SharedCount *count)
{
	pg_atomic_init_u64(&count->value, 0);
	ConditionVariableInit(&count->advanced);
}

/* If the process that we wait for fails, the interrupt ends this wait. */
void
shared_count_await(SharedCount *count, uint64 value)
{
	while (pg_atomic_read_u64(&count->value) < value)
		ConditionVariableSleep(&count->advanced, PG_WAIT_EXTENSION);
	ConditionVariableCancelSleep();
	pg_memory_barrier();
}

void
shared_count_advance(SharedCount *count)
{
	pg_atomic_fetch_add_u64(&count->value, 1);
	ConditionVariableBroadcast(&count->advanced);
}

/* The shared memory that the queues of so many workers take. */
Size
handover_size(int workers, Size chunk_bytes)
{
	return offsetof(SharedQueues, space) + workers * QUEUE_SIZE(chunk_bytes);
}

static shm_mq *
queue_of(SharedQueues *area, int worker)
{
	return (shm_mq *) (area->space + worker * area->size);
}

/* Launch the workers, with their queues in area. */
Handover
handover_launch(ParallelContext *context, void *area, Size chunk_bytes)
{
	shm_mq_handle **queues =
		palloc(context->nworkers * sizeof(shm_mq_handle *));

	((SharedQueues *) area)->size = QUEUE_SIZE(chunk_bytes);
	for (int i = 0; i < context->nworkers; i++)
		shm_mq_set_sender(
			shm_mq_create(queue_of(area, i), QUEUE_SIZE(chunk_bytes)), MyProc);
	LaunchParallelWorkers(context);
	for (int i = 0; i < context->nworkers_launched; i++)
		queues[i] = shm_mq_attach(queue_of(area, i), context->seg,
								  context->worker[i].bgwhandle);

	/* A chunk for a worker that never started would be awaited for ever. */
	WaitForParallelWorkersToAttach(context);
	return (Handover){context->nworkers_launched, queues};
}

/* The queue of the worker that has this chunk; NULL if the caller has it. */
shm_mq_handle *
handover_queue(const Handover *handover, uint64 chunk)
{
	uint64 process = chunk % (handover->workers + 1);

	return process > 0 ? handover->queues[process - 1] : NULL;
}

/* Tell the workers that no more chunks will come. */
void
handover_close(Handover *handover)
{
	while (handover->workers > 0)
		shm_mq_detach(handover->queues[--handover->workers]);
}

/* A worker's end of its queue. */
shm_mq_handle *
handover_join(dsm_segment *segment, void *area)
{
	shm_mq *queue = queue_of(area, ParallelWorkerNumber);

	shm_mq_set_receiver(queue, MyProc);
	return shm_mq_attach(queue, segment, NULL);
}
