/*
 * load_locks.h
 *	  The rights and locks that a load needs.
 */
#ifndef STARLOAD_LOAD_LOAD_LOCKS_H
#define STARLOAD_LOAD_LOAD_LOCKS_H

#include "base/locks.h"
#include "load/plan.h"

extern void require_loadable_table(Oid relid);
extern void require_rejects_table(const LoadSpec *spec);

/* Check the caller's rights and add the locks.  This needs no source yet. */
extern void load_add_locks(const LoadSpec *spec, LockSet *locks);

/* Add the locks for rekeying a table. */
extern void load_add_rekey_locks(Oid relid, LockSet *locks);

/* The OIDs of the tables that a load may look keys up in. */
extern List *load_lookup_tables(const LoadSpec *spec);

/* Once the load is planned */
extern bool load_confirm_locks(const LoadPlan *plan);
extern void load_lock_out_writers(const LoadPlan *plan);
extern bool load_infers_unlocked(const LoadPlan *plan);
extern void load_lock_inferred(const LoadPlan *plan);
extern void load_hold_parents(const LoadPlan *plan, int64 rows);

#endif /* STARLOAD_LOAD_LOAD_LOCKS_H */
