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

/* How a call takes part in the queue of a table's loads. */
typedef enum QueuePlace
{
	QUEUE_APPEND = AccessShareLock,	  /* waits only for QUEUE_ALONE */
	QUEUE_KEYED = ExclusiveLock,	  /* also for others of its kind */
	QUEUE_ALONE = AccessExclusiveLock /* for all */
} QueuePlace;

/* Locks to take; start from {NIL}. */
typedef struct LockSet
{
	List *requests;
} LockSet;

extern void lockset_add(LockSet *set, Oid relid, LOCKMODE mode);
extern void lockset_add_alone(LockSet *set, Oid relid, LOCKMODE mode);
extern void lockset_add_queue(LockSet *set, Oid relid, QueuePlace place);
extern void lockset_acquire(LockSet *set);
extern bool lockset_try(LockSet *set);
extern void lock_schema_name(const char *name);
extern void require_lock_table_room(const char *verb, int tables, int64 locks);
extern bool table_is_held_still(Oid relid);

#endif /* STARLOAD_BASE_LOCKS_H */
