/*
 * connection_login.c
 *	  Logging in to another server, under postgres_fdw's rules.
 *
 * A role that is not a superuser must not borrow the identity of the server
 * process (peer, trust, a password file or a certificate).  So it must bring a
 * password, and the other server must ask for it, unless a superuser has set
 * password_required to false in the user mapping.
 *
 * The server argument may hold a password.  No message repeats it, and errors
 * keep the calling statement out of the log.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "foreign/foreign.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/latch.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "base/compat.h"
#include "base/names.h"
#include "connect/connection.h"
#include "connect/connection_link.h"

/* libpq's options, as two parallel lists; a later one overrides an earlier. */
typedef struct Login
{
	List *keywords;
	List *values;
	bool needs_password;
} Login;

static void
login_add(Login *login, const char *keyword, const char *value)
{
	login->keywords = lappend(login->keywords, pstrdup(keyword));
	login->values = lappend(login->values, pstrdup(value));
}

/* Unlike a later entry, this takes effect even if the value is empty. */
static void
login_replace(Login *login, const char *keyword, const char *value)
{
	for (int i = 0; i < list_length(login->keywords); i++)
		if (strcmp(list_nth(login->keywords, i), keyword) == 0)
			lfirst(list_nth_cell(login->values, i)) = "";
	login_add(login, keyword, value);
}

static const char *
login_value(const Login *login, const char *keyword)
{
	for (int i = list_length(login->keywords) - 1; i >= 0; i--)
	{
		const char *value = list_nth(login->values, i);

		if (strcmp(list_nth(login->keywords, i), keyword) == 0 &&
			value[0] != '\0')
			return value;
	}
	return NULL;
}

/* Take the options that are libpq's; the rest are postgres_fdw's own. */
static void
login_add_options(Login *login, List *options)
{
	PQconninfoOption *known = PQconninfoParse("", NULL);

	if (known == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY),
				errmsg("out of memory"));
	foreach_ptr(DefElem, option, options)
	{
		for (PQconninfoOption *each = known; each->keyword != NULL; each++)
			if (strcmp(each->keyword, option->defname) == 0)
				login_add(login, option->defname, defGetString(option));
	}
	PQconninfoFree(known);
}

static void
require_usable_server(const ForeignServer *server)
{
	ForeignDataWrapper *wrapper = GetForeignDataWrapper(server->fdwid);
	const char *validator = get_func_name(wrapper->fdwvalidator);
	AclResult right = object_aclcheck(
		ForeignServerRelationId, server->serverid, GetUserId(), ACL_USAGE);

	if (right != ACLCHECK_OK)
		aclcheck_error(right, OBJECT_FOREIGN_SERVER, server->servername);

	/* That validator is what reserves the unsafe options for superusers. */
	if (validator == NULL || strcmp(validator, "postgres_fdw_validator") != 0)
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("server \"%s\" is not a postgres_fdw server",
				   server->servername),
			errhint(
				"Create one with CREATE SERVER ... FOREIGN DATA WRAPPER postgres_fdw."));
}

static void
login_from_server(Login *login, const ForeignServer *server)
{
	UserMapping *mapping;

	require_usable_server(server);
	mapping = GetUserMapping(GetUserId(), server->serverid);
	login_add_options(login, server->options);
	login_add_options(login, mapping->options);

	login->needs_password = !superuser();
	foreach_ptr(DefElem, option, mapping->options)
		if (strcmp(option->defname, "password_required") == 0 &&
			!defGetBoolean(option))
			login->needs_password = false;
}

/*
 * An unescaped "@" or "/" in a URI's password ends it early.  The rest would
 * be taken for the host or the database, and so be quoted when the login
 * fails.
 */
static bool
has_spilled_password(const char *text, const Login *login)
{
	const char *host = login_value(login, "host");
	const char *database = login_value(login, "dbname");

	return strstr(text, "://") != NULL && strstr(text, "%40") == NULL &&
		   ((host && strchr(host + 1, '@')) ||
			(database && strchr(database, '@')));
}

static void
report_invalid_string(void)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("invalid connection string in server"),
		errhint(
			"Write keyword=value pairs or a postgresql:// URI, as for psql. In a URI, percent-encode punctuation."),
		errhidestmt(true), errhidecontext(true));
}

static void
login_from_string(Login *login, const char *text)
{
	PQconninfoOption *options;

	if (!superuser())
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("only a superuser may give a connection string as server"),
			errhint(
				"Name a postgres_fdw server for which you have a user mapping."),
			errhidestmt(true), errhidecontext(true));

	/* libpq's own complaint would quote part of the string. */
	options = PQconninfoParse(text, NULL);
	if (options == NULL)
		report_invalid_string();
	for (PQconninfoOption *option = options; option->keyword != NULL; option++)
		if (option->val != NULL)
			login_add(login, option->keyword, option->val);
	PQconninfoFree(options);
	if (has_spilled_password(text, login))
		report_invalid_string();
}

/* The server that text names; NULL if it is a connection string. */
static ForeignServer *
find_server(const char *text)
{
	List *name = text_as_qualified_name(text);
	ForeignServer *server;

	if (list_length(name) == 1)
		return GetForeignServerByName(strVal(linitial(name)), false);

	server = GetForeignServerByName(text, true);
	if (server == NULL && !strchr(text, '=') && !strstr(text, "://"))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg(
				"server is neither the name of a foreign server nor a connection string"),
			errhint(
				"Name a postgres_fdw server, or write \"host=... dbname=...\"."),
			errhidestmt(true), errhidecontext(true));
	return server;
}

static void
refuse_without_password(const Connection *connection, const char *detail)
{
	ereport(
		ERROR, errcode(ERRCODE_S_R_E_PROHIBITED_SQL_STATEMENT_ATTEMPTED),
		errmsg("password is required for %s", connection->label),
		errdetail_internal("%s", detail),
		errhint(
			"Use password authentication, or have a superuser set password_required to false in the user mapping."));
}

static void
report_no_connection(const Connection *connection, const char *detail)
{
	ereport(ERROR,
			errcode(ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION),
			errmsg("could not connect to %s", connection->label),
			errdetail_internal("%s", detail), errhidestmt(true),
			errhidecontext(true));
}

static const char **
as_array(List *strings)
{
	const char **array = palloc0((list_length(strings) + 1) * sizeof(char *));

	for (int i = 0; i < list_length(strings); i++)
		array[i] = list_nth(strings, i);
	return array;
}

/* The option that libpq uses, which may come from a service file. */
static char *
option_in_use(PGconn *conn, const char *keyword)
{
	PQconninfoOption *options = PQconninfo(conn);
	char *value = "";

	for (PQconninfoOption *each = options; each && each->keyword; each++)
		if (each->val != NULL && strcmp(each->keyword, keyword) == 0)
			value = pstrdup(each->val);
	PQconninfoFree(options);
	return value;
}

/* The elements of an option that has one for each host. */
static List *
option_by_host(PGconn *conn, const char *keyword)
{
	char *text = option_in_use(conn, keyword);
	List *elements = list_make1(text);

	while ((text = strchr(text, ',')) != NULL)
	{
		*text++ = '\0';
		elements = lappend(elements, text);
	}
	return elements;
}

/* A lone element serves all hosts. */
static const char *
element_for_host(List *elements, int host)
{
	return list_nth(elements, Min(host, list_length(elements) - 1));
}

/*
 * Take the host that libpq is trying out of the login.  Returns false if there
 * is no other.  libpq has no call that makes it go on to the next one.
 */
static bool
forget_current_host(Login *login, PGconn *conn)
{
	static const char *const keywords[] = {"host", "hostaddr", "port"};
	List *lists[lengthof(keywords)];
	int count;
	int current;

	for (int i = 0; i < lengthof(keywords); i++)
		lists[i] = option_by_host(conn, keywords[i]);
	count = Max(list_length(lists[0]), list_length(lists[1]));
	for (current = 0; current < count; current++)
	{
		const char *host = element_for_host(lists[0], current);
		const char *port = element_for_host(lists[2], current);

		if (host[0] == '\0')
			host = element_for_host(lists[1], current);
		if (strcmp(host, PQhost(conn)) == 0 &&
			(port[0] == '\0' || strcmp(port, PQport(conn)) == 0))
			break;
	}
	if (count == 1 || current == count)
		return false;

	for (int i = 0; i < lengthof(keywords); i++)
	{
		StringInfo rest = makeStringInfo();

		if (list_length(lists[i]) == 1)
			continue;
		foreach_ptr(char, element, list_delete_nth_cell(lists[i], current))
			appendStringInfo(rest, ",%s", element);
		login_replace(login, keywords[i], rest->data + 1);
	}
	return true;
}

/*
 * Returns false if an address has not answered within connect_timeout, which
 * libpq leaves to whoever polls.
 */
static bool
finish_connecting(Connection *connection)
{
	RemoteLink *link = connection->remote;
	int seconds = value_int(option_in_use(link->conn, "connect_timeout"));
	PostgresPollingStatusType status = PGRES_POLLING_WRITING;
	const char *timed = "";
	TimestampTz deadline = 0;

	while (status != PGRES_POLLING_OK)
	{
		int event = status == PGRES_POLLING_READING ? WL_SOCKET_READABLE :
													  WL_SOCKET_WRITEABLE;
		char *address;
		long left;

		if (PQstatus(link->conn) == CONNECTION_BAD)
			report_no_connection(connection, link_error_text(link));
		address = psprintf("%s %s %s", PQhost(link->conn),
						   PQhostaddr(link->conn), PQport(link->conn));
		if (strcmp(address, timed) != 0)
			deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(),
												   seconds * 1000L);
		timed = address;

		left =
			TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline);
		if (seconds > 0 && left == 0)
			return false;
		if (link_wait(link, event, seconds > 0 ? left : -1) & event)
			status = PQconnectPoll(link->conn);
	}
	return true;
}

static void
ignore_notice(void *arg, const char *message)
{
}

static void
connect_with(Connection *connection, Login *login)
{
	RemoteLink *link = connection->remote;

	login_add(login, "fallback_application_name", "pg_starload");
	login_add(login, "client_encoding", GetDatabaseEncodingName());

	link->holds_descriptor = AcquireExternalFD();
	if (!link->holds_descriptor)
		report_no_connection(connection, "Too many files are open.");
	for (;;)
	{
		link->conn = PQconnectStartParams(as_array(login->keywords),
										  as_array(login->values), false);
		PQsetNoticeProcessor(link->conn, ignore_notice, NULL);
		if (finish_connecting(connection))
			break;
		if (!forget_current_host(login, link->conn))
			report_no_connection(connection, "The connect_timeout expired.");
		PQfinish(link->conn);
		link->conn = NULL;
	}

	/* So that sending, too, waits where a cancel can reach it. */
	if (PQsetnonblocking(link->conn, true) != 0)
		report_no_connection(connection, link_error_text(link));
}

/* Log in.  The link lasts no longer than the current memory context. */
void
link_open(Connection *connection, const char *text)
{
	ForeignServer *server = find_server(text);
	RemoteLink *link = palloc0(sizeof(RemoteLink));
	Login login = {NIL, NIL, false};

	link->cleanup.func = link_close;
	link->cleanup.arg = link;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &link->cleanup);
	connection->remote = link;
	connection->is_foreign_server = server != NULL;
	connection->label = server ?
							psprintf("server \"%s\"", server->servername) :
							"the source server";

	if (server != NULL)
		login_from_server(&login, server);
	else
		login_from_string(&login, text);

	if (login.needs_password && login_value(&login, "password") == NULL)
		refuse_without_password(
			connection,
			"A role that is not a superuser must have a password in its user mapping.");
	connect_with(connection, &login);
	if (login.needs_password && !PQconnectionUsedPassword(link->conn))
		refuse_without_password(
			connection,
			"The server did not ask for a password, so it may trust the operating system user.");
}

/* Hang up, which ends the remote transaction.  Safe to repeat. */
void
link_close(void *arg)
{
	RemoteLink *link = arg;

	PQclear(link->result);
	PQfreemem(link->message);
	PQfinish(link->conn);
	if (link->holds_descriptor)
		ReleaseExternalFD();
	link->result = NULL;
	link->message = NULL;
	link->conn = NULL;
	link->holds_descriptor = false;
}

/* Wait for the socket, an interrupt or timeout milliseconds (-1: no limit). */
int
link_wait(RemoteLink *link, int events, long timeout)
{
	int fired;

	events |= WL_LATCH_SET | WL_EXIT_ON_PM_DEATH;
	if (timeout >= 0)
		events |= WL_TIMEOUT;
	fired = WaitLatchOrSocket(MyLatch, events, PQsocket(link->conn), timeout,
							  PG_WAIT_EXTENSION);
	if (fired & WL_LATCH_SET)
		ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
	return fired;
}

/* What libpq has to say, which never includes a password. */
char *
link_error_text(const RemoteLink *link)
{
	return pchomp(PQerrorMessage(link->conn));
}
