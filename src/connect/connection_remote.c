/*
 * connection_remote.c
 *	  Statements on another server, in one read-only snapshot.
 *
 * Text that a caller supplies goes by the extended protocol, in which the
 * server refuses more than one statement.
 *
 * A pooler may give the other server's session to another client whenever it
 * is idle.  So it is never outside a transaction, and every setting is local.
 */
#include "postgres.h"

#include "access/transam.h"
#include "miscadmin.h"
#include "pgtime.h"
#include "storage/latch.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "base/sql.h"
#include "connect/connection.h"
#include "connect/connection_link.h"

#define OLDEST_SOURCE_VERSION 140000
#define BEGIN_SNAPSHOT "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY;"
#define WATCH_FOR_HANGUP "SET LOCAL client_connection_check_interval = 500;"

const PinnedSetting pinned_settings[] = {
	{"search_path", PINNED_SEARCH_PATH},
	{"DateStyle", "ISO"},
	{"IntervalStyle", "postgres"},
	{"extra_float_digits", "3"},
	{"standard_conforming_strings", "on"},
	{"quote_all_identifiers", "off"},
	{"array_nulls", "on"},
	{"xmloption", "content"},
	{"transform_null_equals", "off"},
	{"check_function_bodies", "off"},
	{"default_tablespace", ""},
	{"default_table_access_method", "heap"},
	{NULL, NULL}};

static void
report_lost(const Connection *connection)
{
	ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
			errmsg("lost the connection to %s", connection->label),
			errdetail_internal("%s", link_error_text(connection->remote)),
			errhidestmt(true));
}

/* Raise the other server's error as our own. */
static void
report_result(const Connection *connection)
{
	const PGresult *result = connection->remote->result;
	const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
	const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
	const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL);
	const char *hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);

	if (state == NULL || strlen(state) != 5 || message == NULL)
		report_lost(connection);
	ereport(ERROR,
			errcode(MAKE_SQLSTATE(state[0], state[1], state[2], state[3],
								  state[4])),
			errmsg_internal("%s", message),
			detail ? errdetail_internal("%s", detail) : 0,
			hint ? errhint("%s", hint) : 0,
			errcontext("on %s", connection->label), errhidestmt(true));
}

/* The deadlock detector cannot see that we wait for the other process. */
static void
refuse_waiting_for_ourselves(const Connection *connection)
{
	Datum blockers = DirectFunctionCall1(
		pg_blocking_pids, Int32GetDatum(connection->remote->pid));
	ArrayIterator iterator =
		array_create_iterator(DatumGetArrayTypeP(blockers), 0, NULL);
	Datum pid;
	bool isnull;

	while (array_iterate(iterator, &pid, &isnull))
		if (DatumGetInt32(pid) == MyProcPid)
			ereport(ERROR, errcode(ERRCODE_T_R_DEADLOCK_DETECTED),
					errmsg("%s waits for a lock that this transaction holds",
						   connection->label),
					errdetail("The server leads back to this database."),
					errhint("Leave out server, or commit first."),
					errhidestmt(true));
	array_free_iterator(iterator);
	pfree(DatumGetPointer(blockers));
}

static void
receive(Connection *connection, int events)
{
	RemoteLink *link = connection->remote;
	long timeout = connection->is_this_database ? DeadlockTimeout : -1;

	if (link_wait(link, events, timeout) & WL_TIMEOUT)
		refuse_waiting_for_ourselves(connection);
	if (!PQconsumeInput(link->conn))
		report_lost(connection);
}

/* Send all of a request.  queued is what the PQsend function returned. */
static void
flush(Connection *connection, int queued)
{
	int pending = queued ? PQflush(connection->remote->conn) : -1;

	while (pending > 0)
	{
		receive(connection, WL_SOCKET_READABLE | WL_SOCKET_WRITEABLE);
		pending = PQflush(connection->remote->conn);
	}
	if (pending < 0)
		report_lost(connection);
}

/* Wait for a request's last result, or the start of its COPY. */
static ExecStatusType
await_status(Connection *connection)
{
	RemoteLink *link = connection->remote;

	for (;;)
	{
		PGresult *next;

		while (PQisBusy(link->conn))
			receive(connection, WL_SOCKET_READABLE);
		next = PQgetResult(link->conn);
		if (next == NULL)
			return PQresultStatus(link->result);
		PQclear(link->result);
		link->result = next;

		/* A server that hangs up says why first; keep that. */
		if (PQresultStatus(next) != PGRES_COMMAND_OK &&
			PQresultStatus(next) != PGRES_TUPLES_OK)
			return PQresultStatus(next);
	}
}

/* The result is valid until the next request. */
static PGresult *
await_success(Connection *connection)
{
	ExecStatusType status = await_status(connection);

	if (status != PGRES_COMMAND_OK && status != PGRES_TUPLES_OK &&
		status != PGRES_COPY_OUT)
		report_result(connection);
	return connection->remote->result;
}

static PGresult *
run_statement(Connection *connection, const TextQuery *query)
{
	flush(connection,
		  PQsendQueryParams(connection->remote->conn, query->sql, query->count,
							query->types, query->values, NULL, NULL, 0));
	return await_success(connection);
}

/* Run several statements of our own in one round trip. */
static void
run_script(Connection *connection, const char *sql)
{
	flush(connection, PQsendQuery(connection->remote->conn, sql));
	(void) await_success(connection);
}

List *
remote_query(Connection *connection, const TextQuery *query)
{
	const PGresult *result = run_statement(connection, query);
	List *rows = NIL;

	for (int i = 0; i < PQntuples(result); i++)
	{
		char **row = palloc0(PQnfields(result) * sizeof(char *));

		for (int j = 0; j < PQnfields(result); j++)
			if (!PQgetisnull(result, i, j))
				row[j] = pstrdup(PQgetvalue(result, i, j));
		rows = lappend(rows, row);
	}
	return rows;
}

static void
add_setting(StringInfo sql, const char *name, const char *value)
{
	/* In SET, quotes would make one schema of a list. */
	if (strcmp(name, "search_path") != 0)
		value = quote_literal_cstr(value);
	appendStringInfo(sql, "SET LOCAL %s = %s;", name, value);
}

static char *
transaction_settings(const Connection *connection)
{
	StringInfoData sql;

	initStringInfo(&sql);
	for (const PinnedSetting *each = pinned_settings; each->name; each++)
		add_setting(&sql, each->name, each->value);

	/* A date or time in the caller's SQL means there what it does here. */
	add_setting(&sql, "TimeZone", pg_get_timezone_name(session_timezone));
	add_setting(&sql, "DateStyle",
				DateOrder == DATEORDER_DMY ? "DMY" :
				DateOrder == DATEORDER_YMD ? "YMD" :
											 "MDY");

	/*
	 * Fail where row security would hide rows, and scan from the first page.
	 */
	add_setting(&sql, "row_security", "off");
	add_setting(&sql, "synchronize_seqscans", "off");
	add_setting(&sql, "jit", "off");

	/* The caller's timeouts apply, not those of the remote role. */
	add_setting(&sql, "lock_timeout", psprintf("%d", LockTimeout));
	add_setting(&sql, "statement_timeout", "0");
	add_setting(&sql, "idle_in_transaction_session_timeout", "0");
	if (connection->version >= 170000)
		add_setting(&sql, "transaction_timeout", "0");

	/* An older server does not know which words are reserved here. */
	if (connection->version / 10000 < PG_MAJORVERSION_NUM)
		add_setting(&sql, "quote_all_identifiers", "on");

	return sql.data;
}

/*
 * Have a busy server notice when we hang up, so that an error need not wait
 * on a cancel request.  A platform that cannot tell refuses the setting.
 */
static bool
can_watch_for_hangup(Connection *connection)
{
	flush(connection, PQsendQuery(connection->remote->conn, WATCH_FOR_HANGUP));
	if (await_status(connection) == PGRES_COMMAND_OK)
		return true;
	(void) await_status(connection);
	return false;
}

/*
 * A standby or a clone has our system identifier and OIDs, but not our
 * postmaster's start time with one of our processes.
 */
static void
identify_database(Connection *connection)
{
	char **row = linitial(connection_query(
		connection,
		psprintf("SELECT current_database(), pg_backend_pid(),"
				 " pg_postmaster_start_time() = %s",
				 quote_literal_cstr(timestamptz_to_str(PgStartTime)))));
	const PGPROC *process = BackendPidGetProc(value_int(row[1]));

	connection->remote->pid = value_int(row[1]);
	connection->database = row[0];
	connection->is_this_database = value_bool(row[2]) && process != NULL &&
								   process->databaseId == MyDatabaseId;
}

void
remote_start(Connection *connection)
{
	RemoteLink *link = connection->remote;

	connection->version = PQserverVersion(link->conn);
	if (connection->version < OLDEST_SOURCE_VERSION)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("%s runs PostgreSQL %d, which is too old",
					   connection->label, connection->version / 10000),
				errhint("A source must run PostgreSQL %d or later.",
						OLDEST_SOURCE_VERSION / 10000));

	run_script(connection, BEGIN_SNAPSHOT);
	foreach_row(row, connection_query(connection,
									  "SELECT pg_catalog.unnest("
									  "pg_catalog.current_schemas(true))"))
		connection->search_path = lappend(connection->search_path, row[0]);

	link->settings = transaction_settings(connection);
	run_script(connection, link->settings);
	identify_database(connection);
	if (can_watch_for_hangup(connection))
		link->settings = psprintf("%s" WATCH_FOR_HANGUP, link->settings);
	connection_restart(connection);
}

/*
 * Give up the snapshot and the locks.  The next query takes a new snapshot;
 * LOCK TABLE does not.  One message ends and begins, so a pooler sees no gap.
 */
void
connection_restart(Connection *connection)
{
	run_script(connection, psprintf("ROLLBACK;" BEGIN_SNAPSHOT "%s",
									connection->remote->settings));
}

/*
 * Fail if rows were read from a table that was truncated, rewritten or created
 * after the snapshot, under which it looks empty.  The transaction's locks say
 * which tables its queries have reached, through views and functions too.
 *
 * A new table is known by its columns being invisible, since Citus hides its
 * shards from queries on pg_class.
 */
void
connection_check_snapshot(Connection *connection)
{
	List *rows;

	if (!connection->remote->has_unchecked_rows)
		return;
	connection->remote->has_unchecked_rows = false;
	/* clang-format off */
	rows = connection_query(connection,
		"SELECT relation::regclass FROM pg_locks"
		" WHERE pid = pg_backend_pid() AND locktype = 'relation'"
		" AND CASE WHEN relation >= " CppAsString2(FirstNormalObjectId)
		"  AND pg_relation_filenode(relation) <> coalesce("
		"   (SELECT relfilenode FROM pg_class WHERE oid = relation),"
		"   (SELECT 0::oid WHERE NOT EXISTS"
		"    (SELECT FROM pg_attribute WHERE attrelid = relation)))"
		" THEN (pg_identify_object('pg_class'::regclass, relation, 0)).type"
		"  IN ('table', 'materialized view') END ORDER BY 1 LIMIT 1");
	/* clang-format on */
	if (rows != NIL)
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not serialize access to %s on %s",
				   ((char **) linitial(rows))[0], connection->label),
			errdetail(
				"The table was created, truncated or rewritten after this call's snapshot was taken."),
			errhint("Retry the transaction."), errhidestmt(true));
}

/* Resolve names as the remote role does, for SQL that the user wrote. */
void
connection_use_search_path(Connection *connection, bool own)
{
	run_script(connection, own ?
							   "SET LOCAL search_path TO DEFAULT" :
							   "SET LOCAL search_path = " PINNED_SEARCH_PATH);
}

static void
name_types(Connection *connection, List *columns)
{
	StringInfoData sql;
	char **names;

	initStringInfo(&sql);
	foreach_ptr(const ResultColumn, column, columns)
		append_item(&sql, "pg_catalog.format_type(%u, %d)", column->type,
					column->typmod);

	/* The user's search_path would leave schemas out. */
	run_script(connection, "SAVEPOINT naming;"
						   "SET LOCAL search_path = " PINNED_SEARCH_PATH);
	names = linitial(
		connection_query(connection, psprintf("SELECT %s", sql.data)));
	run_script(connection, "ROLLBACK TO naming; RELEASE naming");

	foreach_ptr(ResultColumn, column, columns)
		column->type_name = names[foreach_current_index(column)];
}

/* The ResultColumns of a query, without running it. */
List *
connection_describe(Connection *connection, const char *sql)
{
	PGconn *conn = connection->remote->conn;
	const PGresult *result;
	List *columns = NIL;

	flush(connection, PQsendPrepare(conn, "", sql, 0, NULL));
	(void) await_success(connection);
	flush(connection, PQsendDescribePrepared(conn, ""));
	result = await_success(connection);

	for (int i = 0; i < PQnfields(result); i++)
	{
		ResultColumn *column = palloc0(sizeof(ResultColumn));

		column->name = pstrdup(PQfname(result, i));
		column->type = PQftype(result, i);
		column->typmod = PQfmod(result, i);
		columns = lappend(columns, column);
	}
	if (columns != NIL)
		name_types(connection, columns);
	return columns;
}

/* Start a COPY ... TO STDOUT.  Read it to the end before anything else. */
void
connection_copy_begin(Connection *connection, const char *sql)
{
	connection->remote->has_unchecked_rows = true;
	(void) run_statement(connection, &(TextQuery){sql});
}

/* Append the next message, which is one row; false when there are no more. */
bool
connection_copy_read(Connection *connection, StringInfo into)
{
	RemoteLink *link = connection->remote;
	int length;

	while ((length = PQgetCopyData(link->conn, &link->message, true)) == 0)
		receive(connection, WL_SOCKET_READABLE);
	if (length < -1)
		report_lost(connection);
	if (length < 0)
	{
		(void) await_success(connection);
		return false;
	}

	appendBinaryStringInfo(into, link->message, length);
	PQfreemem(link->message);
	link->message = NULL;
	return true;
}
