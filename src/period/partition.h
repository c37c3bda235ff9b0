/*
 * partition.h
 *	  Creating the partition that a new period needs.
 */
#ifndef STARLOAD_PERIOD_PARTITION_H
#define STARLOAD_PERIOD_PARTITION_H

#include "access/attnum.h"

#include "base/locks.h"
#include "load/period_range.h"

extern void partition_add_period_locks(Oid relid, AttrNumber column,
									   const PeriodRange *range,
									   LockSet *locks);
extern void partition_provide(Oid relid, AttrNumber column,
							  const PeriodRange *range);

#endif /* STARLOAD_PERIOD_PARTITION_H */
