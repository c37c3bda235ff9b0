/*
 * table_list.c
 *	  From the text of a table list to the tables that it names.
 *
 * Names are looked up by query rather than by regclass, so that they mean the
 * same on a remote server and a whole list costs one round trip.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "nodes/parsenodes.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "base/compat.h"
#include "base/names.h"
#include "schema/catalog.h"
#include "schema/table_list.h"

/* SQL for the OID of the schema that an expression names. */
#define SCHEMA_OID(name)                                                      \
	"CASE " name " WHEN 'pg_temp' THEN nullif(pg_my_temp_schema(), 0) ELSE"   \
	" (SELECT oid FROM pg_namespace WHERE nspname = " name ") END"

/* clang-format off */
static const char schema_query[] =
	"SELECT oid, has_schema_privilege(oid, 'USAGE')"
	" FROM (SELECT " SCHEMA_OID("$1") ") AS o (oid)";

/* The arguments are the names' schemas, their last parts and the path. */
static const char names_query[] =
	"SELECT has_schema_privilege(" SCHEMA_OID("n.schema") ", 'USAGE'),"
	" c.oid, c.relkind"
	" FROM unnest($1, $2) WITH ORDINALITY AS n (schema, name, place)"
	" LEFT JOIN LATERAL (SELECT c.oid, c.relkind"
	"  FROM unnest(CASE WHEN n.schema IS NULL THEN $3"
	"   ELSE ARRAY[n.schema] END) WITH ORDINALITY AS s (name, place)"
	"  JOIN pg_class c ON c.relname = n.name"
	"   AND c.relnamespace = " SCHEMA_OID("s.name")
	"  ORDER BY s.place LIMIT 1) AS c ON true"
	" ORDER BY n.place";

/* An extension creates its own tables, so a pattern leaves them out. */
#define TABLES_OF_USERS \
	DESCRIBE_TABLES " WHERE relkind IN ('r', 'p') AND oid NOT IN" \
	" (SELECT objid FROM pg_depend WHERE refclassid = 'pg_extension'::regclass" \
	"  AND classid = 'pg_class'::regclass AND deptype = 'e')"

#define USER_SCHEMAS \
	"SELECT oid FROM pg_namespace" \
	" WHERE nspname !~ '^pg_' AND nspname <> 'information_schema'"
/* clang-format on */

/* The text of an array of names, any of which may be NULL. */
static char *
name_array(List *names)
{
	ArrayBuildState *array =
		initArrayResult(TEXTOID, CurrentMemoryContext, false);

	foreach_ptr(char, name, names)
		(void) accumArrayResult(array,
								name ? CStringGetTextDatum(name) : (Datum) 0,
								name == NULL, TEXTOID, CurrentMemoryContext);
	return OidOutputFunctionCall(F_ARRAY_OUT,
								 makeArrayResult(array, CurrentMemoryContext));
}

/* The schema that a name gives, or NULL. */
static char *
schema_of(const Connection *connection, List *name)
{
	if (list_length(name) > 3)
		ereport(ERROR, errcode(ERRCODE_SYNTAX_ERROR),
				errmsg("improper table name (too many dotted names): %s",
					   NameListToString(name)));
	if (list_length(name) == 3 &&
		strcmp(strVal(linitial(name)), connection->database) != 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cross-database references are not implemented: %s",
					   NameListToString(name)),
				errhint("Use server to read another database."));
	if (list_length(name) == 1)
		return NULL;
	return strVal(list_nth(name, list_length(name) - 2));
}

static void
require_schema_usable(const char *schema, const char *usable)
{
	if (!value_bool(usable))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for schema %s", schema),
				errhint("Ask the schema's owner to grant USAGE on it."));
}

/* Rows of DESCRIBE_TABLES, for "*.*". */
static List *
tables_in_database(Connection *connection)
{
	foreach_row(
		row,
		catalog_query(
			connection,
			"SELECT nspname, false FROM pg_namespace"
			" WHERE NOT has_schema_privilege(oid, 'USAGE') AND oid IN (" USER_SCHEMAS
			")"
			" AND oid IN (SELECT relnamespace FROM (" TABLES_OF_USERS ") AS t)"
			" ORDER BY 1"))
		require_schema_usable(row[0], row[1]);
	return catalog_query(connection, TABLES_OF_USERS
						 " AND relnamespace IN (" USER_SCHEMAS ")");
}

/* The same for "schema.*". */
static List *
tables_in_schema(Connection *connection, List *name, const char *argument)
{
	char *schema = schema_of(connection, name);
	char **found;

	if (schema == NULL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_NAME),
			errmsg("\"*\" needs a schema in %s", argument),
			errhint("Write \"public.*\" for every table in schema public."));

	found = linitial(connection_run(
		connection, &(TextQuery){schema_query, 1, {NAMEOID}, {schema}, true}));
	if (found[0] == NULL || found[1] == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_SCHEMA),
				errmsg("schema \"%s\" does not exist in %s", schema,
					   connection->label));
	require_schema_usable(schema, found[1]);

	return catalog_query(connection,
						 TABLES_OF_USERS " AND relnamespace = '%u'",
						 value_oid(found[0]));
}

/* For each name, in order: its schema's USAGE right, its OID and its kind. */
static List *
look_up(Connection *connection, List *names)
{
	List *schemas = NIL;
	List *tables = NIL;

	foreach_ptr(List, name, names)
	{
		schemas = lappend(schemas, schema_of(connection, name));
		tables = lappend(tables, strVal(llast(name)));
	}
	return connection_run(
		connection, &(TextQuery){names_query,
								 3,
								 {NAMEARRAYOID, NAMEARRAYOID, NAMEARRAYOID},
								 {name_array(schemas), name_array(tables),
								  name_array(connection->search_path)},
								 true});
}

static Oid
found_relation(const Connection *connection, List *name, char **row)
{
	if (row[0] != NULL)
		require_schema_usable(schema_of(connection, name), row[0]);
	if (row[1] == NULL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("table %s does not exist in %s",
				   NameListToQuotedString(name), connection->label),
			errhint(
				"Give its schema, and put a name that has capital letters in double quotes."));
	return value_oid(row[1]);
}

/* A pattern also brings these, so "exclude" may name them. */
static bool
comes_with_pattern(char kind)
{
	return kind == RELKIND_SEQUENCE || kind == RELKIND_MATVIEW;
}

static List *
named_tables(Connection *connection, List *names, bool to_exclude)
{
	List *rows = look_up(connection, names);
	List *oids = NIL;
	ListCell *name;
	ListCell *cell;

	forboth(name, names, cell, rows)
	{
		char **row = lfirst(cell);
		char kind = value_char(row[2]);

		oids =
			lappend_oid(oids, found_relation(connection, lfirst(name), row));
		if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE &&
			!(to_exclude && comes_with_pattern(kind)))
			ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
					errmsg("%s is not a table",
						   NameListToQuotedString(lfirst(name))),
					errdetail_relkind_not_supported(kind));
	}
	return oids;
}

/* The OID of the one table that text names. */
Oid
table_list_find(Connection *connection, const char *text, const char *argument)
{
	return linitial_oid(named_tables(
		connection, list_make1(parse_qualified_name(text, argument)), false));
}

/*
 * The OIDs of the tables in a list, which may repeat.  argument is what an
 * error calls it.  The rows of DESCRIBE_TABLES that were read on the way are
 * added to *described.  Call connection_begin_catalog() first.
 */
List *
table_list_resolve(Connection *connection, const char *text,
				   const char *argument, List **described)
{
	List *names = NIL;
	List *patterns = NIL;
	List *oids = NIL;

	foreach_ptr(List, name, parse_qualified_names(text, argument))
	{
		if (IsA(llast(name), A_Star))
			patterns = list_append_unique(patterns, name);
		else
			names = lappend(names, name);
	}
	if (names == NIL && patterns == NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must name at least one table", argument),
				errhint("Write names separated by commas, or \"schema.*\"."));

	if (names != NIL)
		oids =
			named_tables(connection, names, strcmp(argument, "exclude") == 0);
	foreach_ptr(List, pattern, patterns)
	{
		List *rows =
			list_length(pattern) == 2 && IsA(linitial(pattern), A_Star) ?
				tables_in_database(connection) :
				tables_in_schema(connection, pattern, argument);

		foreach_row(row, rows)
			oids = lappend_oid(oids, value_oid(row[0]));
		*described = list_concat(*described, rows);
	}
	return oids;
}
