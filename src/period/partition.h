/*
 * partition.h
 *	  Creating the partition that a new period needs.
 */
#ifndef STARLOAD_PERIOD_PARTITION_H
#define STARLOAD_PERIOD_PARTITION_H

#include "period/plan.h"

extern void partition_add_period_locks(const PeriodTable *table,
									   LockSet *locks);
extern void partition_provide(PeriodTable *table);

#endif /* STARLOAD_PERIOD_PARTITION_H */
