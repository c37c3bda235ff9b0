/*
 * partition.c
 *	  Creating the partition that a new period needs.
 *
 * That is done for a table with one level of list or range partitions on the
 * period column alone.  For any other scheme the new partition's shape would
 * be a guess, and a row that finds no partition is an error, as in an INSERT.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_type.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "period/partition.h"
#include "write/partitions.h"

static bool
is_partitioned_by_period(Relation parent, AttrNumber column)
{
	PartitionKey key = RelationGetPartitionKey(parent);

	return key != NULL && key->partnatts == 1 && key->partattrs[0] == column &&
		   key->strategy != PARTITION_STRATEGY_HASH;
}

static Datum
period_datum(PartitionKey key, int32 period)
{
	switch (getBaseType(key->parttypid[0]))
	{
		case INT2OID:
			return Int16GetDatum((int16) period);
		case INT4OID:
			return Int32GetDatum(period);
		default:
			return Int64GetDatum(period);
	}
}

/* A default partition counts: attaching another would block its readers. */
static bool
has_partition_for(PartitionKey key, PartitionBoundInfo bounds, int32 period)
{
	Datum value = period_datum(key, period);
	bool equal;
	int below;

	if (bounds == NULL)
		return false;
	if (partition_bound_has_default(bounds))
		return true;
	if (key->strategy == PARTITION_STRATEGY_LIST)
		return partition_list_bsearch(key->partsupfunc, key->partcollation,
									  bounds, value, &equal) >= 0 &&
			   equal;

	below = partition_range_datum_bsearch(key->partsupfunc, key->partcollation,
										  bounds, 1, &value, &equal);
	return bounds->indexes[below + 1] >= 0;
}

static char *
bound_of(PartitionKey key, int32 period)
{
	Oid type = getBaseType(key->parttypid[0]);

	if (key->strategy == PARTITION_STRATEGY_LIST)
		return psprintf("IN (%d)", period);
	if ((type == INT2OID && period == PG_INT16_MAX) ||
		(type == INT4OID && period == PG_INT32_MAX))
		return psprintf("FROM (%d) TO (MAXVALUE)", period);
	return psprintf("FROM (%d) TO (%lld)", period, (long long) period + 1);
}

static bool
has_gap(Relation parent, const PeriodRange *range)
{
	TimeRange found = {.to = range->from};

	while (found.to < range->to)
		if (!range_partition_find(parent, found.to, &found))
			return true;
	return false;
}

static bool
lacks_partition(Relation parent, AttrNumber column, const PeriodRange *range)
{
	PartitionBoundInfo bounds;

	if (!is_partitioned_by_period(parent, column))
		return false;
	bounds = RelationGetPartitionDesc(parent, false)->boundinfo;
	if (!period_is_calendar(range))
		return !has_partition_for(RelationGetPartitionKey(parent), bounds,
								  range->number);
	return is_partitioned_by_time(parent, column) &&
		   (bounds == NULL || !partition_bound_has_default(bounds)) &&
		   has_gap(parent, range);
}

/* If the period's partition is missing, ask for the locks to create it. */
void
partition_add_period_locks(Oid relid, AttrNumber column,
						   const PeriodRange *range, LockSet *locks)
{
	Relation parent = relation_open(relid, AccessShareLock);

	if (lacks_partition(parent, column, range))
		partition_add_locks(parent, locks);
	relation_close(parent, AccessShareLock);
}

/* With the table locked, create the period's partition if it is missing. */
void
partition_provide(Oid relid, AttrNumber column, const PeriodRange *range)
{
	char *suffix = psprintf("%d", range->number);
	Relation parent = relation_open(relid, NoLock);
	bool missing = lacks_partition(parent, column, range);
	const char *bound = NULL;

	if (missing && !period_is_calendar(range))
		bound = bound_of(RelationGetPartitionKey(parent), range->number);
	relation_close(parent, NoLock);

	if (bound != NULL)
		partition_create(relid, suffix, bound);
	else if (missing)
		range_partitions_provide(relid, range->from, range->to, suffix);
}
