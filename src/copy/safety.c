/*
 * safety.c
 *	  What may happen during a parallel operation.
 *
 * While workers run, even the caller must keep to functions that are not
 * marked PARALLEL UNSAFE.  The tables asked about here are empty and locked.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xlog.h"
#include "catalog/catalog.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/plain_heap.h"
#include "base/rights.h"
#include "base/user_code.h"
#include "copy/safety.h"
#include "parallel/worker_safety.h"

/* A table and, if it is partitioned, all that is below it. */
List *
with_partitions(Oid relid)
{
	if (get_rel_relkind(relid) != RELKIND_PARTITIONED_TABLE)
		return list_make1_oid(relid);
	return find_all_inheritors(relid, NoLock, NULL);
}

/* Workers have no access to temporary tables, and know only the heap. */
bool
workers_can_read(Oid relid)
{
	bool readable = true;

	foreach_oid(member, with_partitions(relid))
	{
		Relation table = table_open(member, NoLock);

		if (RelationUsesLocalBuffers(table) ||
			(table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE ?
				 table_is_taken_over(member) :
				 !table_is_plain_heap(table)))
			readable = false;
		table_close(table, NoLock);
	}
	return readable;
}

/*
 * May a truncated table's indexes be hidden?  Each must come back as it was,
 * and logical decoding has to see the one that identifies rows.
 */
bool
can_hide_indexes(Oid relid)
{
	bool allowed = true;

	foreach_oid(member, with_partitions(relid))
	{
		Relation table = table_open(member, NoLock);

		if (RelationIsLogicallyLogged(table))
			allowed = false;
		foreach_oid(index, RelationGetIndexList(table))
			allowed = allowed && get_index_isvalid(index);
		table_close(table, NoLock);
	}
	return allowed;
}

/* Keys are compared and hashed by their types' functions. */
bool
workers_can_check(const ForeignKey *key)
{
	for (int i = 0; i < key->ncolumns; i++)
	{
		Oid type =
			getBaseType(get_atttype(key->parent, key->parent_columns[i]));

		if (type >= FirstNormalObjectId && !type_is_enum(type))
			return false;
	}
	return workers_can_read(key->child) && workers_can_read(key->parent);
}

/* Making a value of a user's type can run anything, as a domain's check. */
static bool
has_user_type(TupleDesc desc, bool any_column)
{
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);

		if ((any_column || column->attgenerated) &&
			column->atttypid >= FirstNormalObjectId &&
			!type_is_enum(column->atttypid))
			return true;
	}
	return false;
}

/* Such code could read the tables that were loaded before this one. */
bool
insert_runs_user_code(Oid relid)
{
	bool found = false;

	foreach_oid(member, with_partitions(relid))
	{
		Relation table = table_open(member, NoLock);
		/* Reading a partition key or a domain's check folds its constants. */
		Caller caller = act_as_owner_on_path(member);
		List *expressions = insert_expressions(table);

		if (user_code_in(expressions) != USER_CODE_NONE ||
			parallel_hazard((Node *) expressions) == PROPARALLEL_UNSAFE)
			found = true;
		act_as_caller(caller);
		table_close(table, NoLock);
	}
	return found;
}

static bool
has_insert_trigger(const TriggerDesc *triggers)
{
	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
		if (TRIGGER_FOR_INSERT(triggers->triggers[i].tgtype) &&
			triggers->triggers[i].tgenabled != TRIGGER_DISABLED)
			return true;
	return false;
}

/*
 * May the caller fill a table without user code while workers run?  That takes
 * the bulk writer, since the plain one starts a new command.  parses_values
 * says that values come through their types' input functions.
 */
bool
can_load_beside_workers(Oid relid, bool parses_values)
{
	bool safe = workers_can_read(relid) &&
				SessionReplicationRole != SESSION_REPLICATION_ROLE_REPLICA;
	bool has_leaf = false;

	foreach_oid(member, with_partitions(relid))
	{
		Relation table = table_open(member, NoLock);

		has_leaf |= table->rd_rel->relkind == RELKIND_RELATION;

		/* An event trigger can add any of the first three to a new table. */
		if (has_insert_trigger(table->trigdesc) || table->rd_rules != NULL ||
			table->rd_rel->relrowsecurity ||
			has_user_type(RelationGetDescr(table), parses_values))
			safe = false;
		table_close(table, NoLock);
	}

	/* Without a leaf, the writer runs a plain INSERT. */
	return safe && has_leaf;
}
