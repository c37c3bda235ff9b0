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
 * Plan a statement that joins the table with a list of TIDs.  The planner
 * prices each fetch as random I/O, though these pages were just read.  With
 * partitions it chooses freely, as a nested loop passes each of them for every
 * TID; but it fetches from only one if the list has the partition key.
 */
void
plan_fetching_rows(Statement *statement, Oid relid, const TidList *tids)
{
	int level = settings_override("enable_nestloop", "on");

	if (!has_subclass(relid) &&
		get_rel_relkind(relid) != RELKIND_FOREIGN_TABLE)
	{
		(void) settings_override("enable_hashjoin", "off");
		(void) settings_override("enable_mergejoin", "off");

		/* A table that seems empty would have the list read for each row. */
		(void) settings_override("enable_seqscan", "off");
	}
	else if (locator_table_columns(tids->locator) != NIL)
		(void) settings_override("random_page_cost", "0");
	statement_plan(statement);
	settings_restore(level);
}

/*
 * With stale statistics the planner may expect one row to meet a condition,
 * and would then read the whole list for each that does.
 */
static void
plan_scanning_rows(Statement *statement)
{
	int level = settings_override("enable_nestloop", "off");

	statement_plan(statement);
	settings_restore(level);
}

/*
 * Plan a statement on the rows.  head is a SELECT or DELETE up to its WHERE,
 * and calls the table t.  The caller has checked the right to its schema.
 */
Statement *
target_rows_statement(const TargetRows *rows, const char *head)
{
	const TidList *tids = rows->tids;
	bool fetches = tids != NULL && locator_is_tid(tids->locator) &&
				   (strcmp(rows->condition, "true") == 0 ||
					(!has_subclass(rows->relid) &&
					 get_rel_relkind(rows->relid) != RELKIND_FOREIGN_TABLE));
	Statement *statement;

	/* The planner cannot turn such an EXISTS into a fetch for each TID. */
	if (fetches)
		statement = statement_create(
			psprintf("%s%s listed s (c0, c1) WHERE %s", head,
					 strncmp(head, "DELETE", 6) == 0 ? " USING" : ",",
					 listed_rows_condition(rows->relid, tids)));
	else if (tids != NULL)
		statement = statement_create(psprintf(
			"%s WHERE (%s) AND EXISTS (SELECT FROM listed s %s WHERE %s)",
			head, rows->condition,
			locator_is_tid(tids->locator) ? "(c0, c1)" : "",
			listed_rows_condition(rows->relid, tids)));
	else
		statement =
			statement_create(psprintf("%s WHERE (%s)", head, rows->condition));
	statement->any_schema = true;
	if (tids == NULL)
	{
		statement_plan(statement);
		return statement;
	}

	statement_attach(statement, "listed", tids->rows, tids->desc, tids->count);
	statement->filter =
		listed_tables_filter(rows->relid, listed_tables(rows->relid, tids));
	if (fetches)
		plan_fetching_rows(statement, rows->relid, tids);
	else
		plan_scanning_rows(statement);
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
