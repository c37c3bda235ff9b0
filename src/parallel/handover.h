/*
 * handover.h
 *	  Passing numbered chunks between processes, in order.
 */
#ifndef STARLOAD_PARALLEL_HANDOVER_H
#define STARLOAD_PARALLEL_HANDOVER_H

#include "access/parallel.h"
#include "storage/condition_variable.h"

/*
 * Counts finished steps in shared memory.  To do a step in the order of the
 * chunks, await the chunk's number before it, and advance after it.
 */
typedef struct SharedCount
{
	pg_atomic_uint64 value;
	ConditionVariable advanced;
} SharedCount;

extern void shared_count_init(SharedCount *count);
extern void shared_count_await(SharedCount *count, uint64 value);
extern void shared_count_advance(SharedCount *count);

/* The caller's ends of a message queue to each worker. */
typedef struct Handover
{
	int workers; /* that are running */
	shm_mq_handle **queues;
} Handover;

extern Size handover_size(int workers, Size chunk_bytes);
extern Handover handover_launch(ParallelContext *context, void *area,
								Size chunk_bytes);
extern shm_mq_handle *handover_queue(const Handover *handover, uint64 chunk);
extern void handover_close(Handover *handover);
extern shm_mq_handle *handover_join(dsm_segment *segment, void *area);

#endif /* STARLOAD_PARALLEL_HANDOVER_H */
