/*
 * manifest.h
 *	  The files that describe a set, and finding the set that a path has.
 */
#ifndef STARLOAD_EXPORT_MANIFEST_H
#define STARLOAD_EXPORT_MANIFEST_H

#include "access/tupdesc.h"

#include "export/stage.h"

extern void manifest_write(const Stage *stage, const ExportOptions *options,
						   TupleDesc desc, List *files);
extern ExportSet find_old_set(const ExportPath *path, bool replace);

#endif /* STARLOAD_EXPORT_MANIFEST_H */
