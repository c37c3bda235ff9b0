/*
 * update.c
 *	  Changing rows of a table with one UPDATE.
 *
 * Another session may have changed a row since it was read, and so may a
 * trigger or function in this one.  That gives the row a new TID.  The UPDATE
 * would silently pass over such a row, so the call fails instead.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/sql.h"
#include "write/listed_tables.h"
#include "write/locator.h"
#include "write/target_rows.h"
#include "write/update.h"

/* The caller adds the changes, whose values must fit their columns already. */
Update *
update_create(Relation table, List *locator, List *columns)
{
	Update *update = palloc(sizeof(Update));

	*update = (Update){RelationGetRelid(table), columns,
					   locator_list_create(table, locator, columns)};
	return update;
}

/*
 * UPDATE neither moves a row out of a foreign partition nor checks that it
 * still belongs there, and queries would then miss it.  This clause gives the
 * partition of each such row, and NULL for the others.  It is empty for a
 * table without foreign partitions.
 */
static char *
returning_strays(Relation table, List *tables)
{
	StringInfo cases = makeStringInfo();

	if (table->rd_rules != NULL)
		return cases->data;
	foreach_oid(member, tables)
	{
		Expr *bounds;

		if (get_rel_relkind(member) != RELKIND_FOREIGN_TABLE)
			continue;
		bounds = get_partition_qual_relid(member);
		if (bounds != NULL)
			appendStringInfo(
				cases,
				" WHEN t.tableoid OPERATOR(pg_catalog.=) '%u' AND NOT (%s) THEN t.tableoid",
				member, expression_on_t(member, bounds));
	}
	return cases->len > 0 ? psprintf(" RETURNING CASE%s END", cases->data) :
							cases->data;
}

static void
refuse_stray(TupleTableSlot *row, void *arg)
{
	bool isnull;
	Datum partition = slot_getattr(row, 1, &isnull);

	if (!isnull)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot move a row out of foreign partition %s",
				   relation_name(DatumGetObjectId(partition))),
			errdetail("A column of its partition key has changed."),
			errhint(
				"Make that column part of the key, or delete the row before the load."));
}

/* A statement that joins the table with "changes". */
static Statement *
plan_join(const Update *update, Expr *filter, const char *sql)
{
	Statement *statement = statement_create(sql);

	statement->filter = filter;
	statement_attach(statement, "changes", update->changes.rows,
					 update->changes.desc, update->changes.count);
	if (locator_is_tid(update->changes.locator))
		plan_fetching_rows(statement, update->relid, &update->changes);
	return statement;
}

/* Can a trigger or rule decline the change of a row, as for any UPDATE? */
static bool
may_decline(Relation table, List *tables)
{
	const RuleLock *rules = table->rd_rules;
	bool found = false;

	for (int i = 0; rules != NULL && i < rules->numLocks; i++)
		found |=
			rules->rules[i]->event == CMD_UPDATE && rules->rules[i]->isInstead;
	foreach_oid(oid, tables)
	{
		Relation member = relation_open(oid, RowExclusiveLock);

		found |= member->trigdesc && member->trigdesc->trig_update_before_row;
		relation_close(member, NoLock);
	}
	return found;
}

static void
require_all_found(const Update *update, const char *name, int64 found)
{
	locator_require_unique(update->relid, &update->changes, found);
	if (found == update->changes.count)
		return;
	locator_refuse_clash(update->relid, &update->changes);
	ereport(
		ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
		errmsg("rows of %s changed while it was being loaded", name),
		errdetail(
			"A trigger or a function changed %lld of the rows to be updated.",
			(long long) (update->changes.count - found)),
		errhint(
			"Make that trigger a deferred constraint trigger, or load new and changed rows in separate calls."));
}

/* Run the UPDATE, and free the changes. */
void
update_run(Update *update)
{
	Oid relid = update->relid;
	Relation table = relation_open(relid, NoLock);
	char *name = relation_name(relid);
	List *tables = listed_tables(relid, &update->changes);
	char *returning = returning_strays(table, tables);
	char *match = listed_rows_condition(relid, &update->changes);
	Expr *filter = listed_tables_filter(relid, tables);
	bool declinable = may_decline(table, tables);
	StringInfo assignments = makeStringInfo();
	Snapshot snapshot = snapshot_take();
	Statement *statement;
	int64 count;

	/* The UPDATE's count cannot tell a declined row from a moved one. */
	if (declinable)
		require_all_found(update, name,
						  statement_write(plan_join(
							  update, filter,
							  psprintf("SELECT FROM %s t, changes s WHERE %s",
									   name, match))));

	foreach_int(column, update->columns)
		append_item(assignments, "%s = s.c%d",
					quote_identifier(get_attname(relid, column, false)),
					foreach_current_index(column) +
						list_length(update->changes.locator));
	statement =
		plan_join(update, filter,
				  psprintf("UPDATE %s t SET %s FROM changes s WHERE %s%s",
						   name, assignments->data, match, returning));
	count = *returning ?
				statement_run(statement, snapshot, refuse_stray, NULL) :
				statement_write(statement);
	UnregisterSnapshot(snapshot);
	CommandCounterIncrement();

	if (count < update->changes.count)
		locator_refuse_clash(relid, &update->changes);
	if (count < update->changes.count &&
		check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg(
				"row-level security keeps %lld rows of %s from being updated",
				(long long) (update->changes.count - count), name));
	if (!declinable)
		require_all_found(update, name, count);
	tuplestore_end(update->changes.rows);
	relation_close(table, NoLock);
}
