/*
 * export.h
 *	  Splitting a table or query into numbered files.
 */
#ifndef STARLOAD_EXPORT_EXPORT_H
#define STARLOAD_EXPORT_EXPORT_H

#include "nodes/pg_list.h"

#include "export/options.h"

extern List *export_run(ExportRequest *request);
extern void export_download(ExportRequest *request);

#endif /* STARLOAD_EXPORT_EXPORT_H */
