/*
 * workers.h
 *	  Building indexes and checking foreign keys while other tables load.
 */
#ifndef STARLOAD_COPY_WORKERS_H
#define STARLOAD_COPY_WORKERS_H

#include "nodes/pg_list.h"

/* Either an index to fill, or foreign keys to check. */
typedef struct Task
{
	int loads_needed; /* it waits until the caller has done this many */
	int cost;		  /* of tasks that are ready together, the dearest first */
	Oid table;
	Oid index;	/* see hidden_index.h */
	List *keys; /* ForeignKey, all with that table as their child */
} Task;

typedef struct Workers Workers;

extern void task_run(const Task *task);
extern Workers *workers_start(List *tasks, int count);
extern void workers_announce_load(Workers *workers);
extern void workers_finish(Workers *workers);

#endif /* STARLOAD_COPY_WORKERS_H */
