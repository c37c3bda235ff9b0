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
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "miscadmin.h"
#include "partitioning/partbounds.h"
#include "partitioning/partdesc.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "period/partition.h"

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

static void
require_one_level(const PeriodTable *table, PartitionDesc partitions)
{
	for (int i = 0; i < partitions->nparts; i++)
		if (!partitions->is_leaf[i])
			ereport(
				ERROR, errcode(ERRCODE_CHECK_VIOLATION),
				errmsg("%s has no partition for period %d", table->name,
					   table->plan->period),
				errdetail(
					"None is created, because its partition %s is itself partitioned.",
					relation_name(partitions->oids[i])),
				errhint("Create the period's partitions first."));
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

/* ATTACH lets the parent's readers through, which PARTITION OF does not. */
static List *
commands_to_create(const PeriodTable *table, Relation parent)
{
	int32 period = table->plan->period;
	Oid schema = RelationGetNamespace(parent);
	Oid tablespace = parent->rd_rel->reltablespace;
	char *name = quote_qualified_identifier(
		get_namespace_name_or_temp(schema),
		ChooseRelationName(RelationGetRelationName(parent), NULL,
						   psprintf("%d", period), schema, false));
	char *create = psprintf(
		"CREATE TABLE %s (LIKE %s INCLUDING DEFAULTS INCLUDING CONSTRAINTS"
		" INCLUDING GENERATED INCLUDING STORAGE INCLUDING COMPRESSION)",
		name, table->name);

	if (OidIsValid(tablespace))
		create = psprintf("%s TABLESPACE %s", create,
						  quote_identifier(get_tablespace_name(tablespace)));
	return list_make3(
		create,
		psprintf("ALTER TABLE %s OWNER TO %s", name,
				 quote_identifier(
					 GetUserNameFromId(parent->rd_rel->relowner, false))),
		psprintf("ALTER TABLE %s ATTACH PARTITION %s FOR VALUES %s",
				 table->name, name,
				 bound_of(RelationGetPartitionKey(parent), period)));
}

/* With the table locked, create the period's partition if it is missing. */
void
partition_provide(PeriodTable *table)
{
	Relation parent = relation_open(table->relid, NoLock);
	List *commands = NIL;

	if (is_partitioned_by_period(parent, table->column))
	{
		PartitionDesc partitions = RelationGetPartitionDesc(parent, false);

		if (!has_partition_for(RelationGetPartitionKey(parent),
							   partitions->boundinfo, table->plan->period))
		{
			require_one_level(table, partitions);
			require_owner(table->relid, "Adding a partition");
			commands = commands_to_create(table, parent);
		}
	}
	relation_close(parent, NoLock);

	foreach_ptr(const char, sql, commands)
		run_command(sql);
}
