/*
 * load.h
 *	  The row pipeline: source, columns, lookups, match, keys, writer.
 */
#ifndef STARLOAD_LOAD_LOAD_H
#define STARLOAD_LOAD_LOAD_H

#include "load/load_locks.h"
#include "load/spec.h"

/* With its locks held, read the source under snapshot and load it. */
extern LoadResult load_run(const LoadSpec *spec, Snapshot snapshot);

/* All of that, for a call that loads one table. */
extern LoadResult load_table(LoadSpec *spec);

#endif /* STARLOAD_LOAD_LOAD_H */
