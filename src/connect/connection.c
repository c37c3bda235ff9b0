/*
 * connection.c
 *	  One query interface over this database and a remote one.
 *
 * Rows come back as text either way, so that the code which reads catalogs
 * need not know where they are.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/dbcommands.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/settings.h"
#include "base/statement.h"
#include "connect/connection.h"
#include "connect/connection_link.h"

/* Open a postgres_fdw server or connection string; NULL is this database. */
Connection *
connection_open(const char *server)
{
	Connection *connection = palloc0(sizeof(Connection));

	if (server != NULL)
	{
		link_open(connection, server);
		remote_start(connection);
		return connection;
	}

	connection->label = "this database";
	connection->version = PG_MAJORVERSION_NUM * 10000;
	connection->is_this_database = true;
	connection->database = get_database_name(MyDatabaseId);
	foreach_oid(oid, fetch_search_path(true))
	{
		char *schema = get_namespace_name_or_temp(oid);

		if (schema != NULL)
			connection->search_path = lappend(connection->search_path, schema);
	}
	return connection;
}

/* The rows that were read can be trusted once this has returned. */
void
connection_close(Connection *connection)
{
	if (connection->remote == NULL)
		return;
	connection_check_snapshot(connection);
	link_close(connection->remote);
}

/* Run one statement.  A local one is a query, under the active snapshot. */
List *
connection_run(Connection *connection, const TextQuery *query)
{
	return connection->remote ? remote_query(connection, query) :
								local_query(query);
}

/* Likewise for one without arguments. */
List *
connection_query(Connection *connection, const char *sql)
{
	return connection_run(connection, &(TextQuery){sql});
}

/*
 * Run a query of width OID columns without nulls, and give the values row
 * after row in one list.  Locally that saves going through text.
 */
List *
connection_run_oids(Connection *connection, const TextQuery *query, int width)
{
	List *oids = NIL;

	if (connection->remote == NULL)
		return local_query_oids(query);
	foreach_row(row, remote_query(connection, query))
		for (int i = 0; i < width; i++)
			oids = lappend_oid(oids, value_oid(row[i]));
	return oids;
}

/*
 * Make this session read and write values and SQL as a remote one does, until
 * settings_restore() is given the result.
 */
int
connection_pin_settings(void)
{
	const PinnedSetting *setting = pinned_settings;
	int level = settings_override(setting->name, setting->value);

	while ((++setting)->name != NULL)
		(void) settings_override(setting->name, setting->value);
	return level;
}

/*
 * Prepare to query catalogs.  Local ones are read as they are now, at any
 * isolation level, since that is how the pg_get_* functions see them.
 */
int
connection_begin_catalog(void)
{
	Snapshot snapshot = snapshot_take_latest();

	PushActiveSnapshot(snapshot);
	UnregisterSnapshot(snapshot);
	return connection_pin_settings();
}

void
connection_end_catalog(int level)
{
	settings_restore(level);
	PopActiveSnapshot();
}
