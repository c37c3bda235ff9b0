/*
 * history_types.c
 *	  The types that a history table needs for its source's columns.
 *
 * An application changes its own types: it renames an enum's label, or drops
 * a type with CASCADE.  That must not reach earlier periods, so history keeps
 * only built-in types and those of extensions, and text for the rest.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "base/command.h"
#include "base/types.h"
#include "period/history_types.h"
#include "schema/catalog.h"
#include "schema/ddl.h"

/* A type, or an array's element: its kind, and what a domain is made from. */
/* clang-format off */
#define DESCRIBE_TYPE \
	"SELECT e.typtype, e.oid <> t.oid, e.typtype = 'b' OR EXISTS (" \
	"  SELECT FROM pg_depend WHERE classid = e.tableoid AND objid = e.oid" \
	"  AND deptype = 'e')," \
	" b.oid, format_type(b.oid, e.typtypmod)" \
	" FROM pg_type t JOIN pg_type e ON e.oid = CASE WHEN t.typtype = 'b'" \
	"  AND t.typsubscript = 'array_subscript_handler'::regproc" \
	"  THEN t.typelem ELSE t.oid END" \
	" LEFT JOIN pg_type b ON b.oid = (SELECT CASE WHEN e.oid = t.oid" \
	"  THEN oid ELSE typarray END FROM pg_type WHERE oid = e.typbasetype)" \
	" WHERE t.oid = ANY ($1)"
/* clang-format on */

/* A history column has no checks, so it takes a domain's underlying type. */
static void
choose_type(Connection *connection, HTAB *described, Column *column)
{
	while (column->type_oid >= FirstGenbkiObjectId)
	{
		char **row = oid_map_get(described, column->type_oid);
		bool is_array;

		if (row == NULL)
		{
			List *rows = catalog_query_of(
				connection, list_make1_oid(column->type_oid), DESCRIBE_TYPE);

			if (rows == NIL)
				report_catalog_changed();
			row = linitial(rows);
			oid_map_put(described, column->type_oid, row);
		}
		is_array = value_bool(row[1]);
		if (value_char(row[0]) == TYPTYPE_DOMAIN && row[3] != NULL)
		{
			column->type_oid = value_oid(row[3]);
			column->type = row[4];
		}
		else if (value_bool(row[2]) && value_char(row[0]) != TYPTYPE_ENUM)
			return;
		else
		{
			column->type_oid = is_array ? TEXTARRAYOID : TEXTOID;
			column->type = is_array ? "text[]" : "text";
		}
	}
}

/* Create those of a remote source's types and collations that are missing. */
void
history_provide_types(const TableSet *set)
{
	int level = connection_begin_catalog();
	HTAB *described = oid_map_create(0);
	List *columns = NIL;

	foreach_ptr(Table, table, set->roots)
		columns = list_concat(columns, table->definition->columns);
	foreach_ptr(Column, column, columns)
		choose_type(set->connection, described, column);
	foreach_ptr(const DdlStatement, statement,
				ddl_prepare_columns(set->connection, columns))
		run_command(statement->sql);
	connection_end_catalog(level);
}

/* An array of domains is among these, and so is kept as it is. */
bool
history_type_becomes_text(Oid kept, Oid wanted)
{
	if (type_is_array(kept) && type_is_array(wanted))
		return get_typtype(get_element_type(kept)) == TYPTYPE_DOMAIN ||
			   history_type_becomes_text(get_element_type(kept),
										 get_element_type(wanted));
	return kept >= FirstNormalObjectId && !type_is_array(kept) &&
		   get_typtype(kept) != TYPTYPE_BASE && type_is_text(wanted);
}

/*
 * Queries read an enum and its text alike, which is not so for a composite or
 * a range.  A view, policy or expression on the column would stop the change.
 */
bool
history_column_may_become_text(Oid relid, Form_pg_attribute column)
{
	Oid element = get_element_type(column->atttypid);

	return type_is_enum(OidIsValid(element) ? element : column->atttypid) &&
		   compat_owns_relation(relid, GetUserId()) &&
		   !query_finds_row(psprintf(
			   "SELECT FROM pg_depend d WHERE refclassid = 'pg_class'::regclass"
			   " AND refobjid = %u AND refobjsubid = %d AND NOT EXISTS ("
			   " SELECT FROM pg_index WHERE classid = 'pg_class'::regclass"
			   " AND indexrelid = objid AND indexprs IS NULL AND indpred IS NULL)",
			   relid, column->attnum));
}
