/*
 * export.h
 *	  Splitting a table or query into numbered files.
 */
#ifndef STARLOAD_EXPORT_EXPORT_H
#define STARLOAD_EXPORT_EXPORT_H

#include "nodes/pg_list.h"

#include "export/options.h"

typedef struct ExportRequest
{
	const char *source;
	const char *path;
	const char *delimiter; /* NULL for the format's own */
	const char *null_as;   /* likewise */
	bool compression_by_path;
	bool replace;
	int jobs; /* 0 to choose */
	ExportOptions options;
} ExportRequest;

extern List *export_run(ExportRequest *request);

#endif /* STARLOAD_EXPORT_EXPORT_H */
