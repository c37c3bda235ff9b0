/*
 * naming.h
 *	  What a file's name says: its format, and the table that * stands for.
 */
#ifndef STARLOAD_EXPORT_NAMING_H
#define STARLOAD_EXPORT_NAMING_H

#include "export/options.h"
#include "format/path.h"

extern void read_endings(ExportRequest *request, const char *name);
extern bool path_has_star(const ServerPath *path);
extern List *paths_of_tables(const ServerPath *pattern, List *tables,
							 const PathRule *rule);

#endif /* STARLOAD_EXPORT_NAMING_H */
