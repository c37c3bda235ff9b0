/*
 * target_rows.c
 *	  Naming some rows of a table, by a condition or by a list.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/names.h"
#include "base/settings.h"
#include "write/listed_tables.h"
#include "write/locator.h"
#include "write/target_rows.h"

/*
 * Plan a statement on the rows.  head is the statement up to its WHERE, and
 * calls the table t.  The caller has checked the right to the table's schema.
 */
Statement *
target_rows_statement(const TargetRows *rows, const char *head)
{
	const TidList *tids = rows->tids;
	bool by_tid = tids == NULL || locator_is_tid(tids->locator);
	bool prune =
		!by_tid || (strcmp(rows->condition, "true") != 0 &&
					(has_subclass(rows->relid) ||
					 get_rel_relkind(rows->relid) == RELKIND_FOREIGN_TABLE));
	Statement *statement = statement_create(
		psprintf("%s WHERE (%s)%s", head,
				 tids == NULL || prune ? rows->condition : "true",
				 tids == NULL ?
					 "" :
					 psprintf(" AND EXISTS (SELECT FROM listed s %s WHERE %s)",
							  by_tid ? "(c0, c1)" : "",
							  listed_rows_condition(rows->relid, tids))));
	int level;

	if (tids != NULL)
	{
		statement_attach(statement, "listed", tids->rows, tids->desc,
						 tids->count);
		statement->filter = listed_tables_filter(
			rows->relid, listed_tables(rows->relid, tids));
	}
	statement->any_schema = true;

	/*
	 * With stale statistics the planner may expect one row to meet the
	 * condition, and would then read the whole list for each that does.
	 */
	level = settings_override("enable_nestloop", prune ? "off" : "on");
	statement_plan(statement);
	settings_restore(level);
	return statement;
}

/* Count the rows, under the latest snapshot or the transaction's. */
int64
target_rows_count(const TargetRows *rows, bool latest)
{
	Statement *query = target_rows_statement(
		rows, psprintf("SELECT FROM %s t", relation_name(rows->relid)));
	Snapshot snapshot = latest ? snapshot_take_latest() : snapshot_take();
	uint64 count = statement_run(query, snapshot, NULL, NULL);

	UnregisterSnapshot(snapshot);
	return (int64) count;
}
