/*
 * commands.c
 *	  Small commands and queries that the period jobs share.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/statement.h"
#include "period/commands.h"

/* A call can hold a list of rows for each foreign key; the rest spills. */
#define ROW_LIST_KILOBYTES 256

/* Run a utility command. */
void
run_command(const char *sql)
{
	int status;

	SPI_connect();
	status = SPI_execute(sql, false, 0);
	if (status != SPI_OK_UTILITY)
		elog(ERROR, "could not run \"%s\": %s", sql,
			 SPI_result_code_string(status));
	SPI_finish();
}

static void
receive_datum(TupleTableSlot *row, void *arg)
{
	NullableDatum *result = arg;

	result->value = slot_getattr(row, 1, &result->isnull);
}

/*
 * Read one bigint under the latest snapshot.  False if it is NULL, or if
 * there is no row.
 */
bool
query_integer(const char *sql, int64 *value)
{
	Statement *query = statement_create(sql);
	Snapshot snapshot = snapshot_take_latest();
	NullableDatum result = {.isnull = true};

	query->parallel = true;
	statement_run(query, snapshot, receive_datum, &result);
	UnregisterSnapshot(snapshot);
	if (!result.isnull)
		*value = DatumGetInt64(result.value);
	return !result.isnull;
}

/* Does a query give any row under the latest snapshot? */
bool
query_finds_row(const char *sql)
{
	int64 one;

	return query_integer(
		psprintf("SELECT 1::pg_catalog.int8 WHERE EXISTS (%s)", sql), &one);
}

static void
receive_row(TupleTableSlot *row, void *rows)
{
	tuplestore_puttupleslot(rows, row);
}

/* Keep the rows that a query gives under the latest snapshot. */
RowIds
collect_rows(Statement *query)
{
	RowIds list = {tuplestore_begin_heap(false, false, ROW_LIST_KILOBYTES)};
	Snapshot snapshot = snapshot_take_latest();

	list.count =
		(int64) statement_run(query, snapshot, receive_row, list.rows);
	list.desc = ExecCleanTypeFromTL(
		linitial_node(PlannedStmt, query->plans)->planTree->targetlist);
	UnregisterSnapshot(snapshot);
	return list;
}

/* action is what needs the ownership, as the start of a sentence. */
void
require_owner(Oid relid, const char *action)
{
	if (!compat_owns_relation(relid, GetUserId()))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("must be owner of %s %s",
				   get_rel_relkind(relid) == RELKIND_SEQUENCE ? "sequence" :
																"table",
				   relation_name(relid)),
			errdetail("%s needs its ownership.", action),
			errhint(
				"Run the call as the owner, or as a member of that role."));
}

/*
 * Run a job and return its result.  A dry run is the same job in a
 * subtransaction that rolls back, so it meets the same errors and counts.
 */
List *
run_or_rehearse(List *(*job)(const void *arg), const void *arg, bool dry_run)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;
	List *volatile result = NIL;

	if (!dry_run)
		return job(arg);

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		result = job(arg);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
	}
	PG_END_TRY();

	RollbackAndReleaseCurrentSubTransaction();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	if (error != NULL)
		ReThrowError(error);
	return result;
}
