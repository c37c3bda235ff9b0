/*
 * sources.c
 *	  The tables and columns that a snapshot keeps.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/builtins.h"

#include "base/locks.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/sql.h"
#include "period/sources.h"
#include "schema/catalog.h"

/* An item of the exclude argument. */
typedef struct Exclusion
{
	List *name;
	bool names_table;
	bool names_column;
} Exclusion;

/* A source, and its history table with a sequence and two indexes */
#define LOCKS_PER_SOURCE 5

/* Read the sources' definitions, which our locks keep as they are. */
static TableSet *
read_locked(Connection *connection, const TableChoice *choice)
{
	LockSet locks = {NIL};
	TableSet *set;

	if (connection->remote != NULL)
		set = tableset_read_locked(connection, choice);
	else
	{
		set = tableset_read(connection, choice);
		foreach_ptr(const Table, table, set->roots)
		{
			Oid relid = table->oid;

			require_any_column_right(relid, ACL_SELECT);
			require_all_rows_visible(relid);
			lockset_add(&locks, relid, AccessShareLock);
		}
		lockset_acquire(&locks);
	}
	require_lock_table_room("snapshot", list_length(set->roots),
							(int64) list_length(set->roots) *
								LOCKS_PER_SOURCE);
	model_read_outline(set);
	return set;
}

/* Do the first so many parts of a name match the table? */
static bool
matches_table(List *name, int parts, const Table *table)
{
	return (parts == 1 || (parts == 2 && name_part_matches(linitial(name),
														   table->schema))) &&
		   name_part_matches(list_nth(name, parts - 1), table->name);
}

/* The tables that the items name, as a list for TableChoice; NULL for none. */
static char *
excluded_tables(Connection *connection, const TableChoice *choice,
				List *exclusions)
{
	StringInfoData names;

	initStringInfo(&names);
	foreach_ptr(const Table, table, tableset_read(connection, choice)->roots)
		foreach_ptr(Exclusion, item, exclusions)
		{
			if (!matches_table(item->name, list_length(item->name), table))
				continue;
			item->names_table = true;
			append_item(&names, "%s", table->qualified);
		}
	return names.len > 0 ? names.data : NULL;
}

/* An inheritance child's column goes by the child's name, or by its root's. */
static bool
is_excluded(List *exclusions, const Table *table, const char *column)
{
	bool excluded = false;

	foreach_ptr(Exclusion, item, exclusions)
	{
		int parts = list_length(item->name) - 1;

		if (IsA(llast(item->name), String) &&
			name_part_matches(llast(item->name), column) &&
			(matches_table(item->name, parts, table) ||
			 matches_table(item->name, parts, table->root)))
			excluded = item->names_column = true;
	}
	return excluded;
}

/* A query on the parent does not show the columns that a child adds. */
static void
refuse_columns_of_children(const TableSet *set, List *exclusions)
{
	List *children = NIL;
	StringInfoData names;
	int level;

	foreach_ptr(const Table, table, set->tables)
		if (table->root != table && !table->is_partition)
			children = lappend_oid(children, table->oid);
	if (children == NIL)
		return;

	initStringInfo(&names);
	level = connection_begin_catalog();
	foreach_row(row,
				catalog_query_of(set->connection, children,
								 "SELECT attrelid, attname FROM pg_attribute"
								 " WHERE attrelid = ANY ($1) AND attnum > 0"
								 " AND NOT attisdropped ORDER BY 1, attnum"))
	{
		const Table *child = tableset_find(set, value_oid(row[0]));

		if (model_column(child->root, row[1]) == NULL &&
			!is_excluded(exclusions, child, row[1]))
			append_item(&names, "%s.%s", child->qualified,
						quote_identifier(row[1]));
	}
	connection_end_catalog(level);
	if (names.len > 0)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"history would lack the columns that inheritance children add"),
			errdetail("They are: %s.", names.data),
			errhint(
				"List them in exclude, or keep the children's history with refresh_period()."));
}

/* What is left of a primary key does not tell rows apart. */
static void
exclude_columns(const Table *table, List *exclusions)
{
	TableDefinition *definition = table->definition;
	List *kept = NIL;

	foreach_ptr(Column, column, definition->columns)
	{
		if (!is_excluded(exclusions, table, column->name))
			kept = lappend(kept, column);
		else if (definition->primary_key != NULL &&
				 list_member_ptr(definition->primary_key->columns, column))
			definition->primary_key = NULL;
	}
	if (kept == NIL && definition->columns != NIL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("exclude lists every column of %s", table->qualified),
				errhint("List the table itself."));
	definition->excluded = list_difference_ptr(definition->columns, kept);
	definition->columns = kept;
}

/* A misspelt item would let into history what was meant to stay out. */
static void
require_one_meaning(const Exclusion *item)
{
	if (!item->names_table && !item->names_column)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg(
				"exclude names \"%s\", which is no table or column of this call",
				NameListToString(item->name)),
			errhint("Write a column as table.column or schema.table.column."));
	if (item->names_table && item->names_column)
		ereport(
			ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
			errmsg("\"%s\" in exclude is both a table and a column",
				   NameListToString(item->name)),
			errhint(
				"Write the column with its schema, or the table without."));
}

/* Read and lock the sources.  Their definitions lack the excluded columns. */
TableSet *
sources_read(Connection *connection, const char *tables, const char *exclude)
{
	TableChoice choice = {
		.tables = tables, .follow = FOLLOW_NONE, .acts_on_rows = true};
	List *exclusions = NIL;
	TableSet *set;

	foreach_ptr(List, name,
				parse_qualified_names(exclude ? exclude : "", "exclude"))
	{
		Exclusion *item = palloc0(sizeof(Exclusion));

		item->name = name;
		exclusions = lappend(exclusions, item);
	}
	if (exclusions != NIL)
		choice.exclude = excluded_tables(connection, &choice, exclusions);
	set = read_locked(connection, &choice);

	refuse_columns_of_children(set, exclusions);
	foreach_ptr(const Table, table, set->roots)
		exclude_columns(table, exclusions);
	foreach_ptr(const Exclusion, item, exclusions)
		require_one_meaning(item);
	return set;
}
