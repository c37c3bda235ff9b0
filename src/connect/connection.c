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
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/settings.h"
#include "base/statement.h"
#include "connect/connection_link.h"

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

typedef struct TextRows
{
	List *rows;
	FmgrInfo *output; /* by column */
} TextRows;

/* Open a postgres_fdw server or connection string; NULL is this database. */
Connection *
connection_open(const char *server)
{
	Connection *connection = palloc0(sizeof(Connection));
	ListCell *cell;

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
	foreach(cell, fetch_search_path(true))
	{
		char *schema = get_namespace_name_or_temp(lfirst_oid(cell));

		if (schema != NULL)
			connection->search_path = lappend(connection->search_path, schema);
	}
	return connection;
}

void
connection_close(Connection *connection)
{
	if (connection->remote != NULL)
		link_close(connection->remote);
}

static FmgrInfo *
output_functions(TupleDesc desc)
{
	FmgrInfo *output = palloc(desc->natts * sizeof(FmgrInfo));

	for (int i = 0; i < desc->natts; i++)
	{
		Oid function;
		bool is_varlena;

		getTypeOutputInfo(TupleDescAttr(desc, i)->atttypid, &function,
						  &is_varlena);
		fmgr_info(function, &output[i]);
	}
	return output;
}

static void
collect_row(TupleTableSlot *slot, void *arg)
{
	TextRows *result = arg;
	int count = slot->tts_tupleDescriptor->natts;
	char **row = palloc0(count * sizeof(char *));

	if (result->output == NULL)
		result->output = output_functions(slot->tts_tupleDescriptor);
	slot_getallattrs(slot);
	for (int i = 0; i < count; i++)
		if (!slot->tts_isnull[i])
			row[i] =
				OutputFunctionCall(&result->output[i], slot->tts_values[i]);
	result->rows = lappend(result->rows, row);
}

/*
 * Run one statement.  A local one must be a query; it has the active snapshot.
 */
List *
connection_query(Connection *connection, const char *sql)
{
	TextRows result = {NIL, NULL};

	if (connection->remote != NULL)
		return remote_query(connection, sql);
	statement_run(statement_create(sql), GetActiveSnapshot(), collect_row,
				  &result);
	return result.rows;
}

static void
collect_oids(TupleTableSlot *slot, void *arg)
{
	List **oids = arg;

	slot_getallattrs(slot);
	for (int i = 0; i < slot->tts_nvalid; i++)
		*oids = lappend_oid(*oids, DatumGetObjectId(slot->tts_values[i]));
}

/*
 * Run a query of width OID columns without nulls, and give the values row
 * after row in one list.  Locally that saves going through text.
 */
List *
connection_query_oids(Connection *connection, const char *sql, int width)
{
	List *oids = NIL;
	ListCell *cell;

	if (connection->remote == NULL)
		statement_run(statement_create(sql), GetActiveSnapshot(), collect_oids,
					  &oids);
	else
		foreach(cell, remote_query(connection, sql))
			for (int i = 0; i < width; i++)
				oids =
					lappend_oid(oids, value_oid(((char **) lfirst(cell))[i]));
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
