/*
 * subset.h
 *	  The rows that a filter keeps, with those that foreign keys add.
 */
#ifndef STARLOAD_SUBSET_SUBSET_H
#define STARLOAD_SUBSET_SUBSET_H

#include "copy/plan.h"

extern void subset_choose(CopyPlan *plan);

#endif /* STARLOAD_SUBSET_SUBSET_H */
