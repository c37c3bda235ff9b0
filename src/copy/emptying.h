/*
 * emptying.h
 *	  Refusing a copy that would only wipe its targets.
 */
#ifndef STARLOAD_COPY_EMPTYING_H
#define STARLOAD_COPY_EMPTYING_H

#include "copy/plan.h"

extern const Transfer *emptying_at_risk(const CopyPlan *plan);
extern void emptying_refuse(const CopyPlan *plan, const Transfer *at_risk);

#endif /* STARLOAD_COPY_EMPTYING_H */
