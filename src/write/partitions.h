/*
 * partitions.h
 *	  Creating the partitions that rows need.
 */
#ifndef STARLOAD_WRITE_PARTITIONS_H
#define STARLOAD_WRITE_PARTITIONS_H

#include "utils/relcache.h"

#include "base/locks.h"

/*
 * The values from "from" up to "to" of a date, timestamp or timestamptz.  The
 * least and greatest int64 stand for no bound.
 */
typedef struct TimeRange
{
	int64 from;
	int64 to;
} TimeRange;

extern void partition_add_locks(Relation table, LockSet *locks);

/* Those locks are held, and the table is not open in this session. */
extern void partition_create(Oid relid, const char *suffix, const char *bound);
extern void range_partitions_provide(Oid relid, int64 from, int64 to,
									 const char *suffix);

extern bool is_partitioned_by_time(Relation table, AttrNumber column);
extern bool range_partition_find(Relation table, int64 value,
								 TimeRange *range);
extern void require_may_add_partition(Relation table);

#endif /* STARLOAD_WRITE_PARTITIONS_H */
