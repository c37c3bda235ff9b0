/*
 * model.c
 *	  Reading the definitions of a set's tables and their columns.
 *
 * The number of queries does not depend on the number of tables.  A pg_get_*
 * function that is given a table opens it, which is slow and waits for an
 * exclusive lock, so they are used only where there is an expression.  They
 * keep no lock, so the lock table does not limit the size of a set.
 */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "catalog/pg_class.h"

#include "base/compat.h"
#include "schema/model.h"
#include "schema/model_read.h"

/*
 * Some releases keep a version of each column among its options.  That is the
 * server's own record, which pg_dump leaves out and other releases refuse.
 */
#define COLUMN_OPTIONS                                                        \
	"CASE WHEN cardinality(attoptions) > 1"                                   \
	" OR NOT starts_with(attoptions[1], 'pg_attver=') THEN " OPTION_LIST(     \
		"", "ARRAY(SELECT o FROM unnest(attoptions) AS o"                     \
			" WHERE NOT starts_with(o, 'pg_attver='))") " END"

/* The commonest columns that could differ from their type are known not to. */
#define IS_PLAIN_TEXT                                                         \
	"(atttypid = ANY ('{text, varchar, bpchar}'::regtype[])"                  \
	" AND attcollation = '\"default\"'::regcollation AND attstorage = 'x')"

/* The column of exactly this name, or NULL. */
Column *
model_column(const Table *table, const char *name)
{
	foreach_ptr(Column, column, table->definition->columns)
		if (strcmp(column->name, name) == 0)
			return column;
	return NULL;
}

/* The columns of these names; NIL if the table lacks one. */
List *
model_columns(const Table *table, List *names)
{
	List *columns = NIL;

	foreach_ptr(char, name, names)
	{
		Column *column = model_column(table, name);

		if (column == NULL)
			return NIL;
		columns = lappend(columns, column);
	}
	return columns;
}

/* The names of a List of Column. */
List *
model_column_names(List *columns)
{
	List *names = NIL;

	foreach_ptr(Column, column, columns)
		names = lappend(names, column->name);
	return names;
}

/* The planner's estimate for the rows of a List of Table; 0 when unknown. */
double
model_estimated_rows(List *tables)
{
	double rows = 0;

	foreach_ptr(const Table, table, tables)
		if (table->kind != RELKIND_PARTITIONED_TABLE)
			rows += Max(table->definition->rows, 0);
	return rows;
}

static void
define_table(Table *table, char **row)
{
	TableDefinition *definition = palloc0(sizeof(TableDefinition));

	table->definition = definition;
	definition->owner = *row++;
	definition->row_security = value_bool(*row++);
	definition->forces_row_security = value_bool(*row++);
	definition->unlogged = value_char(*row++) == RELPERSISTENCE_UNLOGGED;
	definition->replica_identity = value_char(*row++);
	definition->rows = strtod(*row++, NULL);
	definition->pages = value_int(*row++);
	definition->access_method = *row++;
	definition->options = *row++;
	definition->tablespace = *row++;
	definition->of_type = *row++;
	if (table->kind == RELKIND_PARTITIONED_TABLE)
		definition->partition_key = model_deparsed(row[0]);
	if (table->is_partition)
		definition->partition_bound = model_deparsed(row[1]);
}

static void
read_tables(TableSet *set, List *tables)
{
	/* clang-format off */
	List *rows = catalog_query_of(set->connection, tables,
		"SELECT c.oid, pg_get_userbyid(relowner), relrowsecurity,"
		" relrowsecurity AND relforcerowsecurity, relpersistence,"
		" relreplident, reltuples, relpages,"
		" CASE WHEN relam <> " CppAsString2(HEAP_TABLE_AM_OID) " THEN"
		"  (SELECT amname FROM pg_am WHERE oid = relam) END,"
		" nullif(concat_ws(', ', " OPTION_LIST("", "c.reloptions") ","
		"  CASE WHEN reltoastrelid <> 0 THEN"
		"   (SELECT " OPTION_LIST("toast.", "t.reloptions")
		"    FROM pg_class t WHERE t.oid = c.reltoastrelid) END), ''),"
		TABLESPACE_NAME ", nullif(reloftype, 0)::regtype,"
		" CASE relkind WHEN 'p' THEN pg_get_partkeydef(c.oid) END,"
		" pg_get_expr(relpartbound, 0)"
		" FROM pg_class c WHERE c.oid = ANY ($1)");
	/* clang-format on */
	HTAB *comments = catalog_comments(set->connection, "pg_class", rows);

	if (list_length(rows) != list_length(tables))
		report_catalog_changed();
	foreach_row(row, rows)
	{
		Table *table = tableset_find(set, value_oid(row[0]));

		define_table(table, row + 1);
		table->definition->comment = oid_map_get(comments, table->oid);
	}
}

static Column *
make_column(char **row)
{
	Column *column = palloc0(sizeof(Column));

	column->name = *row++;
	column->number = (AttrNumber) value_int(*row++);
	column->type_oid = value_oid(*row++);
	column->type = *row++;
	column->collation_oid = value_oid(*row++);
	column->collation = *row++;
	column->not_null = value_bool(*row++);
	column->is_local = value_bool(*row++);
	column->identity = value_char(*row++);
	column->generated = value_char(*row++);
	column->storage = value_char(*row++);
	column->compression = value_char(*row++);
	column->statistics = *row++;
	column->options = *row++;
	return column;
}

static int
compare_columns(const ListCell *a, const ListCell *b)
{
	return ((Column *) lfirst(a))->number - ((Column *) lfirst(b))->number;
}

static void
read_columns(TableSet *set, List *tables)
{
	/* clang-format off */
	List *rows = catalog_query_of(set->connection, tables,
		"SELECT attrelid, attname, attnum, atttypid,"
		" format_type(atttypid, atttypmod), nullif(attcollation, 0),"
		" CASE WHEN attcollation <> 0 AND NOT " IS_PLAIN_TEXT
		" THEN nullif(attcollation,"
		"  (SELECT typcollation FROM pg_type WHERE oid = atttypid)"
		" )::regcollation END,"
		" attnotnull, attislocal, nullif(attidentity, ''),"
		" nullif(attgenerated, ''),"
		" CASE WHEN attlen = -1 AND NOT " IS_PLAIN_TEXT
		" THEN nullif(attstorage,"
		"  (SELECT typstorage FROM pg_type WHERE oid = atttypid)) END,"
		" nullif(attcompression, ''), nullif(attstattarget, -1),"
		COLUMN_OPTIONS
		" FROM pg_attribute"
		" WHERE attrelid = ANY ($1) AND attnum > 0 AND NOT attisdropped");
	/* clang-format on */

	foreach_row(row, rows)
	{
		TableDefinition *definition = model_table_at(set, row[0])->definition;

		definition->columns =
			lappend(definition->columns, make_column(row + 1));
	}
	foreach_oid(relid, tables)
		list_sort(tableset_find(set, relid)->definition->columns,
				  compare_columns);
}

static void
read_column_comments(TableSet *set, List *tables)
{
	foreach_row(row,
				catalog_query_of(set->connection, tables,
								 "SELECT objoid, objsubid, description"
								 " FROM pg_description"
								 " WHERE classoid = 'pg_class'::regclass"
								 " AND objoid = ANY ($1) AND objsubid > 0"))
		model_column_at(model_table_at(set, row[0]), value_int(row[1]))
			->comment = row[2];
}

static void
read_defaults(TableSet *set, List *tables)
{
	/* Only a generated column's expression needs its table. */
	/* clang-format off */
	List *rows = catalog_query_of(set->connection, tables,
		"SELECT adrelid, adnum, oid, pg_get_expr(adbin,"
		" (SELECT CASE attgenerated WHEN '' THEN 0 ELSE adrelid END"
		"  FROM pg_attribute WHERE attrelid = adrelid AND attnum = adnum))"
		" FROM pg_attrdef WHERE adrelid = ANY ($1)");
	/* clang-format on */

	foreach_row(row, rows)
	{
		Column *column =
			model_column_at(model_table_at(set, row[0]), value_int(row[1]));

		column->default_oid = value_oid(row[2]);
		column->expression = model_deparsed(row[3]);
	}
}

/*
 * Fill in the definition of every table, and the set's sequences.  To be sure
 * that they stay true, lock the tables first.
 */
void
model_read(TableSet *set)
{
	int level = connection_begin_catalog();
	List *tables = table_oids(set->tables);

	read_tables(set, tables);
	read_columns(set, tables);
	read_column_comments(set, tables);
	read_defaults(set, tables);
	model_read_sequences(set, tables);
	model_read_keys(set, tables);
	connection_end_catalog(level);
}

/* Likewise, but only the roots' columns and constraints, without defaults. */
void
model_read_outline(TableSet *set)
{
	int level = connection_begin_catalog();
	List *tables = table_oids(set->roots);

	read_tables(set, tables);
	read_columns(set, tables);
	(void) model_read_constraints(set, tables);
	connection_end_catalog(level);
}
