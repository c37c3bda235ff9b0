/*
 * partitions.h
 *	  Giving a reloaded table the partitions that its source has gained.
 */
#ifndef STARLOAD_COPY_PARTITIONS_H
#define STARLOAD_COPY_PARTITIONS_H

#include "copy/plan.h"

extern void partitions_find_missing(const CopyPlan *plan);
extern void partitions_add_missing(const Transfer *transfer);

#endif /* STARLOAD_COPY_PARTITIONS_H */
