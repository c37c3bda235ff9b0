/*
 * history_types.c
 *	  The types that a history table needs for its source's columns.
 */
#include "postgres.h"

#include "access/transam.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/command.h"
#include "base/compat.h"
#include "period/history_types.h"
#include "schema/ddl.h"

/* A history column has no checks, so it takes a domain's underlying type. */
static void
strip_domain(Connection *connection, Column *column)
{
	while (column->type_oid >= FirstGenbkiObjectId)
	{
		List *rows = connection_query(
			connection,
			psprintf("SELECT typbasetype, format_type(typbasetype, typtypmod)"
					 " FROM pg_type WHERE typtype = 'd' AND oid = %u",
					 column->type_oid));

		if (rows == NIL)
			return;
		column->type_oid = value_oid(((char **) linitial(rows))[0]);
		column->type = ((char **) linitial(rows))[1];
	}
}

/*
 * Rows of (type, label) for the enums that the columns, or their arrays, use.
 */
static List *
read_labels(Connection *connection, List *columns)
{
	StringInfoData types;

	initStringInfo(&types);
	foreach_ptr(const Column, column, columns)
	{
		Oid type = column->type_oid;

		if (type >= FirstGenbkiObjectId)
			appendStringInfo(&types, "%s%u", types.len > 0 ? "," : "", type);
	}
	if (types.len == 0)
		return NIL;
	return connection_query(
		connection,
		psprintf("SELECT t.oid::regtype, enumlabel"
				 " FROM pg_enum JOIN pg_type t ON t.oid = enumtypid"
				 " WHERE ARRAY[t.oid, typarray] && '{%s}'"
				 " ORDER BY t.oid, enumsortorder",
				 types.data));
}

static bool
lacks_label(Oid type, const char *label)
{
	return type_is_enum(type) &&
		   (strlen(label) >= NAMEDATALEN ||
			!SearchSysCacheExists2(ENUMTYPOIDNAME, ObjectIdGetDatum(type),
								   CStringGetDatum(label)));
}

/* We cannot add a label ourselves: it is not usable until it is committed. */
static void
require_all_labels(Connection *connection, List *columns)
{
	StringInfoData commands;
	const char *first = NULL;

	initStringInfo(&commands);
	foreach_row(row, read_labels(connection, columns))
	{
		Oid type;
		int32 typmod;

		compat_parse_type(row[0], &type, &typmod);
		if (!lacks_label(type, row[1]))
			continue;
		if (first == NULL)
			first = format_type_be(type);
		appendStringInfo(&commands, " ALTER TYPE %s ADD VALUE %s;",
						 format_type_be(type), quote_literal_cstr(row[1]));
	}
	if (first != NULL)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("type %s lacks labels that it has on %s", first,
					   connection->label),
				errhint("Run this, and commit it:%s", commands.data));
}

/* Create those of a remote source's types and collations that are missing. */
void
history_provide_types(const TableSet *set)
{
	int level = connection_begin_catalog();
	List *columns = NIL;

	foreach_ptr(Table, table, set->roots)
		columns = list_concat(columns, table->definition->columns);
	foreach_ptr(Column, column, columns)
		strip_domain(set->connection, column);
	foreach_ptr(const DdlStatement, statement,
				ddl_prepare_columns(set->connection, columns))
		run_command(statement->sql);
	if (!set->connection->is_this_database)
		require_all_labels(set->connection, columns);
	connection_end_catalog(level);
}
