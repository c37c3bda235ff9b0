/*
 * team.h
 *	  The two ways to export a source, and their parallel workers.
 */
#ifndef STARLOAD_EXPORT_TEAM_H
#define STARLOAD_EXPORT_TEAM_H

#include "export/sink.h"
#include "parallel/parallel_job.h"
#include "source/source.h"

/* What ranges.c and batches.c need to export a source. */
typedef struct ExportJob
{
	RowSource *source;
	Snapshot snapshot;
	Destination *destination;
	Sink *sink;
	const ExportOptions *options;
	int jobs; /* as the user gave it; 0 to choose */
} ExportJob;

extern bool export_ranges(const ExportJob *job);
extern void export_batches(const ExportJob *job);

extern int team_size(const ExportJob *job, uint64 chunks);
extern bool team_can_format(const ExportJob *job);
extern ParallelContext *team_create(const ExportJob *job, const char *function,
									int workers, void *node, Size area_size);
extern void team_finish(const ExportJob *job, ParallelContext *team);

extern void *team_area(shm_toc *toc);
extern Sink *team_sink(shm_toc *toc, List *target_list);

#endif /* STARLOAD_EXPORT_TEAM_H */
