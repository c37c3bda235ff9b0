/*
 * locking.h
 *	  Finding and locking the sources and targets of a copy.
 */
#ifndef STARLOAD_COPY_LOCKING_H
#define STARLOAD_COPY_LOCKING_H

#include "copy/plan.h"

extern List *lock_tables(CopyPlan *plan);
extern void require_room_for_locks(const CopyPlan *plan);

#endif /* STARLOAD_COPY_LOCKING_H */
