/*
 * analyze.h
 *	  Collecting the statistics of the copies.
 */
#ifndef STARLOAD_COPY_ANALYZE_H
#define STARLOAD_COPY_ANALYZE_H

#include "copy/plan.h"

extern void analyze_beside_workers(List *transfers);
extern void analyze_targets(const CopyPlan *plan);

#endif /* STARLOAD_COPY_ANALYZE_H */
