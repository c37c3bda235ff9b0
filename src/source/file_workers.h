/*
 * file_workers.h
 *	  Having workers read files, and taking their rows in order.
 */
#ifndef STARLOAD_SOURCE_FILE_WORKERS_H
#define STARLOAD_SOURCE_FILE_WORKERS_H

#include "source/file_rows.h"

extern bool file_workers_read(const FilePlan *plan, int jobs, FileSink *sink);

#endif /* STARLOAD_SOURCE_FILE_WORKERS_H */
