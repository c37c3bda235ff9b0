/*
 * ranges.h
 *	  Exporting a source that only scans tables, in ranges of blocks.
 */
#ifndef STARLOAD_EXPORT_RANGES_H
#define STARLOAD_EXPORT_RANGES_H

#include "export/team.h"

extern bool export_ranges(const ExportJob *job);

#endif /* STARLOAD_EXPORT_RANGES_H */
