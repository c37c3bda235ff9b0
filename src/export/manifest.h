/*
 * manifest.h
 *	  The files that describe a set, and finding the set that a path has.
 */
#ifndef STARLOAD_EXPORT_MANIFEST_H
#define STARLOAD_EXPORT_MANIFEST_H

#include "access/tupdesc.h"

#include "export/destination.h"
#include "export/options.h"

extern void manifest_write(Destination *destination,
						   const ExportOptions *options, TupleDesc desc,
						   List *files);
extern ExportSet find_old_set(const ServerPath *path, bool replace);

#endif /* STARLOAD_EXPORT_MANIFEST_H */
