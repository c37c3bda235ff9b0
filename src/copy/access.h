/*
 * access.h
 *	  Who owns the targets of a copy, and who may read them.
 */
#ifndef STARLOAD_COPY_ACCESS_H
#define STARLOAD_COPY_ACCESS_H

#include "copy/plan.h"

extern void access_check(const CopyPlan *plan);
extern List *access_begin(const CopyPlan *plan, List *existing);
extern void access_finish(const CopyPlan *plan, List *replaced);

#endif /* STARLOAD_COPY_ACCESS_H */
