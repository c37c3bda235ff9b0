/*
 * task_queue.h
 *	  Numbered tasks, each done by the process that asks first.
 */
#ifndef STARLOAD_PARALLEL_TASK_QUEUE_H
#define STARLOAD_PARALLEL_TASK_QUEUE_H

#include "port/atomics.h"

typedef struct TaskQueue
{
	pg_atomic_uint64 next;
} TaskQueue;

static inline void
task_queue_init(TaskQueue *queue)
{
	pg_atomic_init_u64(&queue->next, 0);
}

/* The lowest number not yet taken.  Past the last task's, all are taken. */
static inline uint64
task_queue_take(TaskQueue *queue)
{
	return pg_atomic_fetch_add_u64(&queue->next, 1);
}

#endif /* STARLOAD_PARALLEL_TASK_QUEUE_H */
