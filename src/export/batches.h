/*
 * batches.h
 *	  Exporting any source, in batches of the rows that the caller reads.
 */
#ifndef STARLOAD_EXPORT_BATCHES_H
#define STARLOAD_EXPORT_BATCHES_H

#include "export/team.h"

extern void export_batches(const ExportJob *job);

#endif /* STARLOAD_EXPORT_BATCHES_H */
