/*
 * taken_over.c
 *	  Has an extension taken over a table, in this or another database?
 *
 * Another server shows its plans only to a role that may run them, so the rule
 * of plain_heap.c does not work there.  We ask the extensions that we know.
 */
#include "postgres.h"

#include "base/plain_heap.h"
#include "connect/taken_over.h"

/* Does a catalog exist, and have a row where that expression is the table? */
static bool
is_listed(Connection *connection, const char *catalog, const char *table,
		  Oid relid)
{
	char *exists = psprintf(
		"SELECT 1 WHERE pg_catalog.to_regclass('%s') IS NOT NULL", catalog);
	char *lists = psprintf(
		"SELECT 1 FROM %s WHERE %s::pg_catalog.oid OPERATOR(pg_catalog.=) '%u'",
		catalog, table, relid);

	return connection_query(connection, exists) != NIL &&
		   connection_query(connection, lists) != NIL;
}

bool
connection_table_is_taken_over(Connection *connection, Oid relid)
{
	if (connection->remote == NULL)
		return table_is_taken_over(relid);
	return is_listed(connection, "pg_catalog.pg_dist_partition",
					 "logicalrelid", relid) ||
		   is_listed(
			   connection, "timescaledb_information.hypertables",
			   "(SELECT c.oid FROM pg_catalog.pg_class c, pg_catalog.pg_namespace n"
			   " WHERE n.oid OPERATOR(pg_catalog.=) relnamespace"
			   " AND nspname OPERATOR(pg_catalog.=) hypertable_schema"
			   " AND relname OPERATOR(pg_catalog.=) hypertable_name)",
			   relid);
}
