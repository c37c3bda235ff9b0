/*
 * targets.h
 *	  Finding, checking and dropping the tables that a copy would replace.
 */
#ifndef STARLOAD_COPY_TARGETS_H
#define STARLOAD_COPY_TARGETS_H

#include "copy/plan.h"

extern List *targets_find(CopyPlan *plan);
extern void targets_require_droppable(const CopyPlan *plan, List *existing);
extern void targets_drop(List *existing);
extern void targets_warn_of_owners(const CopyPlan *plan);
extern Oid target_of(const CopyPlan *plan, const Table *table);

#endif /* STARLOAD_COPY_TARGETS_H */
