/*
 * load_locks.h
 *	  The locks that a load takes once it is planned; see also load.h.
 */
#ifndef STARLOAD_LOAD_LOAD_LOCKS_H
#define STARLOAD_LOAD_LOAD_LOCKS_H

#include "load/plan.h"

extern bool load_confirm_locks(const LoadPlan *plan);
extern void load_lock_out_writers(const LoadPlan *plan);
extern bool load_infers_unlocked(const LoadPlan *plan);
extern void load_lock_inferred(const LoadPlan *plan);
extern void load_hold_parents(const LoadPlan *plan, int64 rows);

#endif /* STARLOAD_LOAD_LOAD_LOCKS_H */
