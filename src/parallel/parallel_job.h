/*
 * parallel_job.h
 *	  Setting up parallel workers that share a plan and some memory.
 */
#ifndef STARLOAD_PARALLEL_PARALLEL_JOB_H
#define STARLOAD_PARALLEL_PARALLEL_JOB_H

#include "access/parallel.h"

extern int parallel_team_size(int64 wanted, int jobs, int setting);
extern ParallelContext *parallel_job_create(const char *function, int workers,
											void *node, const Size *area_sizes,
											int nareas);
extern void *parallel_job_area(shm_toc *toc, int number);
extern void *parallel_job_join(shm_toc *toc);
extern void parallel_job_end(ParallelContext *context);

#endif /* STARLOAD_PARALLEL_PARALLEL_JOB_H */
