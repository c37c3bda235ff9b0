/*
 * manifest.h
 *	  The files that describe a set, and finding the set that a path has.
 */
#ifndef STARLOAD_EXPORT_MANIFEST_H
#define STARLOAD_EXPORT_MANIFEST_H

#include "export/destination.h"
#include "export/options.h"
#include "export/sources.h"

extern void manifest_write(Destination *destination,
						   const ExportOptions *options,
						   const ExportSource *source, List *files);
extern void require_no_file(const char *file);
extern ExportSet find_old_set(const ServerPath *path, bool replace);

#endif /* STARLOAD_EXPORT_MANIFEST_H */
