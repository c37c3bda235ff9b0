/*
 * workers.h
 *	  Building indexes and checking foreign keys while other tables load.
 */
#ifndef STARLOAD_COPY_WORKERS_H
#define STARLOAD_COPY_WORKERS_H

#include "nodes/pg_list.h"

/* Either an index to fill, or foreign keys to check. */
typedef struct CopyTask
{
	int loads_needed; /* it waits until the caller has done this many */
	int cost; /* of tasks that are ready together, the costliest first */
	Oid table;
	Oid index;	/* see hidden_index.h */
	List *keys; /* ForeignKey, all with that table as their child */
} CopyTask;

typedef struct CopyWorkers CopyWorkers;

extern void task_run(const CopyTask *task);
extern CopyWorkers *workers_start(List *tasks, int count);
extern void workers_announce_load(CopyWorkers *workers);
extern void workers_finish(CopyWorkers *workers);

#endif /* STARLOAD_COPY_WORKERS_H */
