/*
 * owners.h
 *	  The role that runs what the owner of a source table wrote.
 */
#ifndef STARLOAD_COPY_OWNERS_H
#define STARLOAD_COPY_OWNERS_H

#include "copy/plan.h"

extern void owners_choose(const CopyPlan *plan);
extern void owners_check(const CopyPlan *plan);
extern Oid owner_of_copy(const CopyPlan *plan, const Table *table);

#endif /* STARLOAD_COPY_OWNERS_H */
