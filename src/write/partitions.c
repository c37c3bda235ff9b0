/*
 * partitions.c
 *	  Creating the partitions that rows need.
 *
 * A new partition fills only a gap between those that exist, so a table may
 * have older ones of another length, or with bounds in another time zone.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/partition.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "miscadmin.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/sql.h"
#include "fkey/foreign_key.h"
#include "schema/row_security.h"
#include "write/partitions.h"

static Oid
key_type(Relation table)
{
	return getBaseType(RelationGetPartitionKey(table)->parttypid[0]);
}

/* Is it partitioned by ranges of this column alone, a date or a time? */
bool
is_partitioned_by_time(Relation table, AttrNumber column)
{
	PartitionKey key = RelationGetPartitionKey(table);

	return key != NULL && key->strategy == PARTITION_STRATEGY_RANGE &&
		   key->partnatts == 1 && key->partattrs[0] == column &&
		   column != InvalidAttrNumber &&
		   (key_type(table) == DATEOID || key_type(table) == TIMESTAMPOID ||
			key_type(table) == TIMESTAMPTZOID);
}

static int64
bound_at(Relation table, PartitionBoundInfo bounds, int n)
{
	if (n < 0 || (n < bounds->ndatums &&
				  bounds->kind[n][0] == PARTITION_RANGE_DATUM_MINVALUE))
		return PG_INT64_MIN;
	if (n >= bounds->ndatums ||
		bounds->kind[n][0] == PARTITION_RANGE_DATUM_MAXVALUE)
		return PG_INT64_MAX;
	return key_type(table) == DATEOID ? DatumGetDateADT(bounds->datums[n][0]) :
										DatumGetInt64(bounds->datums[n][0]);
}

/*
 * Does a partition other than the default one hold value?  Sets *range to its
 * bounds, or else to those of the gap that value is in.
 */
bool
range_partition_find(Relation table, int64 value, TimeRange *range)
{
	PartitionKey key = RelationGetPartitionKey(table);
	PartitionBoundInfo bounds =
		RelationGetPartitionDesc(table, false)->boundinfo;
	Datum sought = Int64GetDatum(value);
	bool equal;
	int below;

	*range = (TimeRange){PG_INT64_MIN, PG_INT64_MAX};
	if (bounds == NULL)
		return false;
	below = partition_range_datum_bsearch(key->partsupfunc, key->partcollation,
										  bounds, 1, &sought, &equal);
	range->from = bound_at(table, bounds, below);
	range->to = bound_at(table, bounds, below + 1);
	return bounds->indexes[below + 1] >= 0;
}

/* Beside partitioned partitions, the shape of a new one would be a guess. */
void
require_may_add_partition(Relation table)
{
	PartitionDesc partitions = RelationGetPartitionDesc(table, false);

	for (int i = 0; i < partitions->nparts; i++)
		if (!partitions->is_leaf[i])
			ereport(
				ERROR, errcode(ERRCODE_CHECK_VIOLATION),
				errmsg("%s has no partition for the new rows",
					   relation_name(RelationGetRelid(table))),
				errdetail(
					"None is created, because its partition %s is itself partitioned.",
					relation_name(partitions->oids[i])),
				errhint("Create the partitions first."));
	require_owner(RelationGetRelid(table), "Adding a partition");
}

/*
 * Ask for the locks of ATTACH PARTITION, which gives the new partition the
 * table's foreign keys and checks the rows of a default partition.
 */
void
partition_add_locks(Relation table, LockSet *locks)
{
	Oid relid = RelationGetRelid(table);
	Oid default_partition = get_default_partition_oid(relid);

	require_may_add_partition(table);
	lockset_add_alone(locks, relid, ShareUpdateExclusiveLock);
	if (OidIsValid(default_partition))
		lockset_add(locks, default_partition, AccessExclusiveLock);
	foreach_ptr(const ForeignKey, key, foreign_keys_of(relid))
		lockset_add(locks, key->parent, ShareRowExclusiveLock);
	foreach_ptr(const ForeignKey, key, foreign_keys_to(list_make1_oid(relid)))
		lockset_add_alone(locks, key->child, ShareRowExclusiveLock);
}

/*
 * Add the partition table_suffix FOR VALUES bound.  ATTACH lets the parent's
 * readers through, which PARTITION OF does not.
 */
void
partition_create(Oid relid, const char *suffix, const char *bound)
{
	Relation table = relation_open(relid, NoLock);
	Oid schema = RelationGetNamespace(table);
	Oid tablespace = table->rd_rel->reltablespace;
	Oid owner = table->rd_rel->relowner;
	char *parent = relation_name(relid);
	char *own_name = ChooseRelationName(RelationGetRelationName(table), NULL,
										suffix, schema, false);
	char *name = quote_qualified_identifier(get_namespace_name_or_temp(schema),
											own_name);

	require_may_add_partition(table);
	relation_close(table, NoLock);

	run_command(psprintf(
		"CREATE TABLE %s (LIKE %s INCLUDING DEFAULTS INCLUDING CONSTRAINTS"
		" INCLUDING GENERATED INCLUDING STORAGE INCLUDING COMPRESSION)%s%s",
		name, parent, OidIsValid(tablespace) ? " TABLESPACE " : "",
		OidIsValid(tablespace) ?
			quote_identifier(get_tablespace_name(tablespace)) :
			""));
	run_command(psprintf("ALTER TABLE %s OWNER TO %s", name,
						 quote_identifier(GetUserNameFromId(owner, false))));
	run_command(psprintf("ALTER TABLE %s ATTACH PARTITION %s FOR VALUES %s",
						 parent, name, bound));
	row_security_follow_parent(get_relname_relid(own_name, schema));
}

/* In a table that is_partitioned_by_time(), fill each gap in a range. */
void
range_partitions_provide(Oid relid, int64 from, int64 to, const char *suffix)
{
	while (from < to)
	{
		Relation table = relation_open(relid, NoLock);
		Oid type = key_type(table);
		TimeRange range;
		bool exists = range_partition_find(table, from, &range);

		relation_close(table, NoLock);
		if (!exists)
			partition_create(relid, suffix,
							 psprintf("FROM (%s) TO (%s)",
									  time_literal(type, from),
									  time_literal(type, Min(range.to, to))));
		from = range.to;
	}
}
