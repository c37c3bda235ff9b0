/*
 * locks.h
 *	  Taking all of a call's locks at once.
 */
#ifndef STARLOAD_BASE_LOCKS_H
#define STARLOAD_BASE_LOCKS_H

#include "nodes/pg_list.h"
#include "storage/lockdefs.h"

/* Makes other writers of a table queue, and lets its readers through. */
#define WriterLock ShareRowExclusiveLock

/* Relations to lock; start from {NIL}. */
typedef struct LockSet
{
	List *requests;
} LockSet;

extern void lockset_add(LockSet *set, Oid relid, LOCKMODE mode);
extern void lockset_acquire(LockSet *set);
extern void require_lock_table_room(const char *verb, int tables, int64 locks);
extern bool table_is_held_still(Oid relid);

#endif /* STARLOAD_BASE_LOCKS_H */
