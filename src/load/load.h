/*
 * load.h
 *	  The row pipeline: source, columns, lookups, match, keys, writer.
 */
#ifndef STARLOAD_LOAD_LOAD_H
#define STARLOAD_LOAD_LOAD_H

#include "base/locks.h"
#include "load/spec.h"

extern void require_loadable_table(Oid relid);
extern void require_rejects_table(const LoadSpec *spec);

/* Check the caller's rights and add the locks.  This needs no source yet. */
extern void load_add_locks(const LoadSpec *spec, LockSet *locks);

/* Add the locks for rekeying a table. */
extern void load_add_rekey_locks(Oid relid, LockSet *locks);

/* The OIDs of the tables that a load may look keys up in. */
extern List *load_lookup_tables(const LoadSpec *spec);

/* With those locks held, read the source under snapshot and load it. */
extern LoadResult load_run(const LoadSpec *spec, Snapshot snapshot);

/* All of that, for a call that loads one table. */
extern LoadResult load_table(LoadSpec *spec);

#endif /* STARLOAD_LOAD_LOAD_H */
