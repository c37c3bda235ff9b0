/*
 * statements.h
 *	  Running the DDL of a copy.
 */
#ifndef STARLOAD_COPY_STATEMENTS_H
#define STARLOAD_COPY_STATEMENTS_H

#include "copy/plan.h"

extern void statements_choose(CopyPlan *plan);
extern void statements_create(const CopyPlan *plan);
extern void statements_index(const CopyPlan *plan, List *transfers);
extern void statements_constrain(const CopyPlan *plan);

#endif /* STARLOAD_COPY_STATEMENTS_H */
