/*
 * safety.c
 *	  What may happen during a parallel operation.
 *
 * While workers run, even the caller must keep to functions that are not
 * marked PARALLEL UNSAFE.  The tables asked about here are new and locked.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"

#include "base/rights.h"
#include "base/settings.h"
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

/* The ordinary tables where rows that are inserted into a table land. */
List *
tables_that_store(Oid relid)
{
	List *tables = with_partitions(relid);
	ListCell *cell;

	foreach(cell, tables)
	{
		if (get_rel_relkind(lfirst_oid(cell)) != RELKIND_RELATION)
			tables = foreach_delete_current(tables, cell);
	}
	return tables;
}

/* Workers have no access to temporary tables, and know only the heap. */
bool
workers_can_read(Oid relid)
{
	bool readable = true;
	ListCell *cell;

	foreach(cell, with_partitions(relid))
	{
		Relation table = table_open(lfirst_oid(cell), NoLock);

		if (RelationUsesLocalBuffers(table) ||
			(table->rd_rel->relkind != RELKIND_PARTITIONED_TABLE &&
			 table->rd_tableam != GetHeapamTableAmRoutine()))
			readable = false;
		table_close(table, NoLock);
	}
	return readable;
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

/* All that inserting a row can evaluate. */
static List *
insert_expressions(Relation table)
{
	TupleDesc desc = RelationGetDescr(table);
	TupleConstr *constraints = desc->constr;
	List *expressions = NIL;

	if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		expressions = list_copy(RelationGetPartitionKey(table)->partexprs);
	if (constraints == NULL)
		return expressions;

	for (int i = 0; i < constraints->num_check; i++)
		expressions =
			lappend(expressions, stringToNode(constraints->check[i].ccbin));
	for (int i = 0; i < constraints->num_defval; i++)
	{
		const AttrDefault *value = &constraints->defval[i];

		if (TupleDescAttr(desc, value->adnum - 1)->attgenerated)
			expressions = lappend(expressions, stringToNode(value->adbin));
	}
	return expressions;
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

/*
 * May the caller fill this table while workers run?  That takes the bulk
 * writer, since the plain one starts a new command.  parses_values says that
 * values come through their types' input functions.
 */
bool
can_load_beside_workers(Oid relid, bool parses_values)
{
	bool safe = starload_bulk && workers_can_read(relid) &&
				SessionReplicationRole != SESSION_REPLICATION_ROLE_REPLICA;
	ListCell *cell;

	foreach(cell, with_partitions(relid))
	{
		Relation table = table_open(lfirst_oid(cell), NoLock);
		/* Reading a partition key folds its constants. */
		Caller caller = act_as_owner_on_path(lfirst_oid(cell));
		Node *expressions = (Node *) insert_expressions(table);

		act_as_caller(caller);

		/* An event trigger can add any of the first three to a new table. */
		if (table->trigdesc != NULL || table->rd_rules != NULL ||
			table->rd_rel->relrowsecurity ||
			has_user_type(RelationGetDescr(table), parses_values) ||
			contain_volatile_functions(expressions) ||
			parallel_hazard(expressions) == PROPARALLEL_UNSAFE)
			safe = false;
		table_close(table, NoLock);
	}
	return safe;
}
