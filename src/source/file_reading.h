/*
 * file_reading.h
 *	  Reading the files of a source, and knowing the line of each row.
 */
#ifndef STARLOAD_SOURCE_FILE_READING_H
#define STARLOAD_SOURCE_FILE_READING_H

#include "source/file_workers.h"

typedef struct LineRun LineRun;

typedef struct FileReading
{
	RowSource base;
	FilePlan plan;
	AttrNumber file_column;
	AttrNumber line_column;
	int jobs;

	/* Private: while reading, and for errors afterwards */
	FileSink sink;
	Feeders *workers; /* that read ahead; or NULL */
	int64 *file_rows;
	SourceRowCallback callback;
	void *arg;
	MemoryContext context; /* the callback's */
	int file;
	int64 rows;
	int64 bytes_before;
	int64 next_line; /* that continues the last run */
	LineRun *runs;
	int nruns;
} FileReading;

typedef struct FileTally
{
	char *path;
	int64 rows;
	int64 bytes;
	int64 rejected; /* of those rows; left for the caller to count */
} FileTally;

extern void file_reading_init(FileReading *source);
extern bool file_requests_agree(const RowSource *base, const RowRequest *a,
								const RowRequest *b);
extern List *file_source_tallies(const RowSource *base);

#endif /* STARLOAD_SOURCE_FILE_READING_H */
