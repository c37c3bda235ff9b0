/*
 * lock_wait.h
 *	  Waiting for a strong lock without harm to a concurrent index build.
 */
#ifndef STARLOAD_BASE_LOCK_WAIT_H
#define STARLOAD_BASE_LOCK_WAIT_H

#include "storage/lockdefs.h"

extern void wait_for_relation_lock(Oid relid, LOCKMODE mode);
extern void run_as_first_victim(void (*run)(void *arg), void *arg);

#endif /* STARLOAD_BASE_LOCK_WAIT_H */
