/*
 * command.c
 *	  Utility commands, small queries, and dry runs.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "tcop/tcopprot.h"
#include "tcop/utility.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"

#include "base/command.h"
#include "base/lock_wait.h"

/* A call can hold a list of rows for each foreign key; the rest spills. */
#define ROW_LIST_KILOBYTES 256

typedef struct Utility
{
	PlannedStmt *plan;
	const char *sql;
} Utility;

static void
process_utility(void *arg)
{
	const Utility *utility = arg;

	ProcessUtility(utility->plan, utility->sql, false, PROCESS_UTILITY_QUERY,
				   NULL, NULL, None_Receiver, NULL);
}

/*
 * Run one utility command as the transaction's next, the usual way, so rights
 * are checked and event triggers fire.  "amend", unless NULL, may first change
 * its parse tree.
 */
void
run_amended_command(const char *sql, void (*amend)(Node *command))
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "pg_starload statement", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	RawStmt *raw = linitial_node(RawStmt, pg_parse_query(sql));
	PlannedStmt *plan = makeNode(PlannedStmt);
	Snapshot snapshot = snapshot_take();

	CHECK_FOR_INTERRUPTS();
	if (amend != NULL)
		amend(raw->stmt);
	plan->commandType = CMD_UTILITY;
	plan->utilityStmt = raw->stmt;
	plan->stmt_location = raw->stmt_location;
	plan->stmt_len = raw->stmt_len;

	PushCopiedSnapshot(snapshot);
	UnregisterSnapshot(snapshot);
	run_as_first_victim(process_utility, &(Utility){plan, sql});
	PopActiveSnapshot();
	CommandCounterIncrement();

	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
}

void
run_command(const char *sql)
{
	run_amended_command(sql, NULL);
}

static void
receive_datum(TupleTableSlot *row, void *arg)
{
	NullableDatum *result = arg;

	result->value = slot_getattr(row, 1, &result->isnull);
}

/* Read one bigint.  False if it is NULL, or if there is no row. */
bool
query_integer_under(const char *sql, Snapshot snapshot, int64 *value)
{
	Statement *query = statement_create(sql);
	NullableDatum result = {.isnull = true};

	query->parallel = true;
	statement_run(query, snapshot, receive_datum, &result);
	if (!result.isnull)
		*value = DatumGetInt64(result.value);
	return !result.isnull;
}

/* Likewise under the latest snapshot. */
bool
query_integer(const char *sql, int64 *value)
{
	Snapshot snapshot = snapshot_take_latest();
	bool found = query_integer_under(sql, snapshot, value);

	UnregisterSnapshot(snapshot);
	return found;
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
TidList
collect_rows(Statement *query)
{
	TidList list = {tuplestore_begin_heap(false, false, ROW_LIST_KILOBYTES)};
	Snapshot snapshot = snapshot_take_latest();

	list.count =
		(int64) statement_run(query, snapshot, receive_row, list.rows);
	list.desc = ExecCleanTypeFromTL(
		linitial_node(PlannedStmt, query->plans)->planTree->targetlist);
	UnregisterSnapshot(snapshot);
	return list;
}

/* Run work and return NULL, or undo it and return its error. */
ErrorData *
try_in_subtransaction(void (*work)(void *arg), void *arg)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;

	/* A subtransaction's own memory, once used, lasts to the top one's end. */
	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		work(arg);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	return error;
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
