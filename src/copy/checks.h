/*
 * checks.h
 *	  Check constraints that wait until all tables are loaded.
 */
#ifndef STARLOAD_COPY_CHECKS_H
#define STARLOAD_COPY_CHECKS_H

#include "copy/plan.h"

extern List *checks_suspend(const CopyPlan *plan);
extern void checks_resume(List *checks);

#endif /* STARLOAD_COPY_CHECKS_H */
