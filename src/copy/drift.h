/*
 * drift.h
 *	  Refusing to reload a target that could not equal its source.
 */
#ifndef STARLOAD_COPY_DRIFT_H
#define STARLOAD_COPY_DRIFT_H

#include "copy/plan.h"

extern void drift_refuse(const CopyPlan *plan);

#endif /* STARLOAD_COPY_DRIFT_H */
