/*
 * partition_filter.h
 *	  Conditions that keep a statement to the partitions that it needs.
 */
#ifndef STARLOAD_JOIN_PARTITION_FILTER_H
#define STARLOAD_JOIN_PARTITION_FILTER_H

#include "utils/relcache.h"

#include "batch/batch.h"

typedef struct PartitionFilter PartitionFilter;

extern PartitionFilter *partition_filter_create(Relation table, List *columns);
extern void partition_filter_add(PartitionFilter *filter, const Datum *values,
								 const bool *nulls, const RowLayout *layout,
								 const int *places);
extern bool partition_filter_is_narrow(const PartitionFilter *filter);
extern char *partition_filter_condition(const PartitionFilter *filter);

#endif /* STARLOAD_JOIN_PARTITION_FILTER_H */
