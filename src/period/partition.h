/*
 * partition.h
 *	  Creating the partition that a new period needs.
 */
#ifndef STARLOAD_PARTITION_H
#define STARLOAD_PARTITION_H

#include "period/plan.h"

extern void partition_provide(PeriodTable *table);

#endif /* STARLOAD_PARTITION_H */
