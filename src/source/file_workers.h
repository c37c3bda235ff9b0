/*
 * file_workers.h
 *	  Having workers read files, and taking their rows in order.
 */
#ifndef STARLOAD_SOURCE_FILE_WORKERS_H
#define STARLOAD_SOURCE_FILE_WORKERS_H

#include "parallel/feeders.h"
#include "source/file_rows.h"

extern Feeders *file_workers_start(const FilePlan *plan, int jobs,
								   bool reads_ahead);
extern void file_workers_read(const FilePlan *plan, Feeders *feeders,
							  FileSink *sink);

#endif /* STARLOAD_SOURCE_FILE_WORKERS_H */
