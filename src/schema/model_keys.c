/*
 * model_keys.c
 *	  Reading a set's constraints, indexes and extended statistics.
 */
#include "postgres.h"

#include "catalog/pg_am.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"

#include "base/compat.h"
#include "schema/model_read.h"
#include "schema/sql_text.h"

/* The numbers in the text of an array or vector. */
static List *
parse_numbers(const char *text)
{
	List *numbers = NIL;

	while (text != NULL && *(text += strspn(text, "{, }")) != '\0')
	{
		char *end;

		numbers = lappend_oid(numbers, (Oid) strtoul(text, &end, 10));
		text = end > text ? end : NULL;
	}
	return numbers;
}

static List *
parse_columns(const Table *table, const char *text)
{
	List *numbers = parse_numbers(text);
	List *columns = NIL;

	foreach_oid(number, numbers)
		columns = lappend(columns, model_column_at(table, (int) number));
	list_free(numbers);
	return columns;
}

static TableConstraint *
make_constraint(const TableSet *set, char **row)
{
	TableConstraint *constraint = palloc0(sizeof(TableConstraint));

	constraint->oid = value_oid(*row++);
	constraint->table = model_table_at(set, *row++);
	constraint->name = *row++;
	constraint->kind = value_char(*row++);
	constraint->is_local = value_bool(*row++);
	constraint->no_inherit = value_bool(*row++);
	constraint->deferrable = value_bool(*row++);
	constraint->deferred = value_bool(*row++);
	constraint->validated = value_bool(*row++);
	constraint->enforced = value_bool(*row++);
	constraint->temporal = value_bool(*row++);
	if (constraint->kind == CONSTRAINT_CHECK ||
		constraint->kind == CONSTRAINT_EXCLUSION)
		constraint->expression = model_deparsed(row[0]);
	else
		constraint->columns = parse_columns(constraint->table, row[1]);
	row += 2;

	constraint->parent_oid = value_oid(*row++);
	constraint->parent = tableset_find(set, constraint->parent_oid);
	if (constraint->parent != NULL && constraint->parent->definition == NULL)
		constraint->parent = NULL;
	if (constraint->parent != NULL)
	{
		constraint->parent_columns = parse_columns(constraint->parent, *row++);
		constraint->match = value_char(*row++);
		constraint->on_update = value_char(*row++);
		constraint->on_delete = value_char(*row++);
		constraint->on_delete_columns = parse_columns(constraint->table, *row);
	}
	return constraint;
}

static void
attach_constraint(TableConstraint *constraint)
{
	TableDefinition *definition = constraint->table->definition;

	if (constraint->kind != CONSTRAINT_FOREIGN)
		definition->constraints = lappend(definition->constraints, constraint);
	else if (constraint->parent != NULL)
		definition->foreign_keys =
			lappend(definition->foreign_keys, constraint);
	else
		definition->outside_keys =
			lappend(definition->outside_keys, constraint);

	if (constraint->kind == CONSTRAINT_PRIMARY)
		definition->primary_key = constraint;
	if (constraint->kind == NOT_NULL_CONSTRAINT)
		((Column *) linitial(constraint->columns))->not_null_constraint =
			constraint;
}

/* Returns the constraints that have an index, by the OID of that index. */
HTAB *
model_read_constraints(TableSet *set, List *tables)
{
	Connection *connection = set->connection;
	/* clang-format off */
	List *rows = catalog_query_of(connection, tables,
		"SELECT oid, conindid, oid, conrelid, conname, contype, conislocal,"
		" connoinherit, condeferrable, condeferred, convalidated, %s,"
		" CASE contype WHEN 'c' THEN pg_get_expr(conbin, conrelid)"
		"  WHEN 'x' THEN pg_get_constraintdef(oid) END,"
		" conkey, confrelid, confkey, confmatchtype, confupdtype, confdeltype,"
		" %s FROM pg_constraint WHERE conrelid = ANY ($1)"
		" AND contype <> 't' AND (contype <> 'f' OR conparentid = 0)",
		catalog_since(connection, 18, "conenforced, conperiod", "true, false"),
		catalog_since(connection, 15, "confdelsetcols", "NULL"));
	/* clang-format on */
	HTAB *comments = catalog_comments(connection, "pg_constraint", rows);
	HTAB *by_index = oid_map_create(list_length(set->tables));

	foreach_row(row, rows)
	{
		TableConstraint *constraint = make_constraint(set, row + 2);

		CHECK_FOR_INTERRUPTS();
		constraint->comment = oid_map_get(comments, constraint->oid);
		attach_constraint(constraint);
		if (constraint->kind != CONSTRAINT_FOREIGN)
			oid_map_put(by_index, value_oid(row[1]), constraint);
	}
	return by_index;
}

/* Map each default btree operator class to the text of its type's OID. */
static HTAB *
read_default_classes(Connection *connection)
{
	HTAB *classes = oid_map_create(0);

	foreach_row(row,
				catalog_query_of(connection, list_make1_oid(BTREE_AM_OID),
								 "SELECT oid, opcintype FROM pg_opclass"
								 " WHERE opcdefault AND opcmethod = ANY ($1)"))
		oid_map_put(classes, value_oid(row[0]), row[1]);
	return classes;
}

/* Does the list of its columns say all there is about a btree index's key? */
static bool
has_plain_key(const TableIndex *index, HTAB *default_classes, char **row)
{
	List *classes = parse_numbers(row[0]);
	List *collations = parse_numbers(row[1]);
	ListCell *cell;
	ListCell *class;
	ListCell *collation;

	forthree(cell, index->columns, class, classes, collation, collations)
	{
		const Column *column = lfirst(cell);
		Oid type = value_oid(oid_map_get(default_classes, lfirst_oid(class)));

		if (column == NULL || column->collation_oid != lfirst_oid(collation) ||
			type !=
				(column->type_oid == VARCHAROID ? TEXTOID : column->type_oid))
			return false;
	}
	return true;
}

static TableIndex *
make_index(const TableSet *set, char **row)
{
	TableIndex *index = palloc0(sizeof(TableIndex));
	List *columns;
	int key_length;

	index->oid = value_oid(*row++);
	index->table = model_table_at(set, *row++);
	index->name = *row++;
	index->unique = value_bool(*row++);
	index->nulls_not_distinct = value_bool(*row++);
	index->clustered = value_bool(*row++);
	index->replica_identity = value_bool(*row++);
	columns = parse_columns(index->table, *row++);
	key_length = value_int(*row++);
	index->included = list_copy_tail(columns, key_length);
	index->columns = list_truncate(columns, key_length);
	index->options = *row++;
	index->tablespace = *row++;
	index->statistics = *row++;
	return index;
}

/* The columns of the index query that are read outside make_index(). */
#define INDEX_PARENT 12
#define INDEX_IS_BARE 13
#define INDEX_CLASSES 14

static List *
query_indexes(Connection *connection, List *tables)
{
	/* An invalid partitioned index is one that some partition lacks. */
	/* clang-format off */
	return catalog_query_of(connection, tables,
		"SELECT c.oid, indrelid, relname, indisunique, %s, indisclustered,"
		" indisreplident, indkey, indnkeyatts,"
		OPTION_LIST("", "reloptions") ", " TABLESPACE_NAME ","
		" CASE WHEN indexprs IS NOT NULL THEN (SELECT string_agg(format("
		"   'ALTER COLUMN %%s SET STATISTICS %%s', attnum, attstattarget), ', ')"
		"  FROM pg_attribute WHERE attrelid = c.oid AND attstattarget >= 0) END,"
		" CASE WHEN relispartition AND NOT EXISTS (SELECT FROM pg_inherits"
		"   WHERE inhrelid = indrelid AND inhdetachpending) THEN"
		"  (SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid) END,"
		" indpred IS NULL AND 0 = ALL (indoption), indclass, indcollation"
		" FROM pg_index JOIN pg_class c ON c.oid = indexrelid"
		" WHERE indrelid = ANY ($1) AND (indisvalid OR relkind = 'I')",
		catalog_since(connection, 15, "indnullsnotdistinct", "false"));
	/* clang-format on */
}

static void
read_index_definitions(Connection *connection, HTAB *indexes, List *oids)
{
	foreach_row(row, catalog_query_of(connection, oids,
									  "SELECT oid, pg_get_indexdef(oid)"
									  " FROM unnest($1) AS oid"))
	{
		TableIndex *index = oid_map_get(indexes, value_oid(row[0]));

		index->definition =
			model_deparsed(sql_from_keyword(model_deparsed(row[1]), "USING"));
	}
}

static void
read_indexes(TableSet *set, List *tables, HTAB *constraints)
{
	List *rows = query_indexes(set->connection, tables);
	HTAB *comments = catalog_comments(set->connection, "pg_class", rows);
	HTAB *default_classes = read_default_classes(set->connection);
	HTAB *indexes = oid_map_create(list_length(rows));
	List *elaborate = NIL;

	foreach_row(row, rows)
	{
		TableIndex *index = make_index(set, row);
		TableDefinition *definition = index->table->definition;

		index->comment = oid_map_get(comments, index->oid);
		index->constraint = oid_map_get(constraints, index->oid);
		if (index->constraint == NULL &&
			!(value_bool(row[INDEX_IS_BARE]) &&
			  has_plain_key(index, default_classes, row + INDEX_CLASSES)))
			elaborate = lappend_oid(elaborate, index->oid);
		definition->indexes = lappend(definition->indexes, index);
		oid_map_put(indexes, index->oid, index);
	}
	foreach_row(row, rows)
	{
		TableIndex *index = oid_map_get(indexes, value_oid(row[0]));

		index->parent = oid_map_get(indexes, value_oid(row[INDEX_PARENT]));
	}
	if (elaborate != NIL)
		read_index_definitions(set->connection, indexes, elaborate);
}

static void
read_statistics(TableSet *set, List *tables)
{
	/* The kind 'e' comes with any expression, and cannot be asked for. */
	/* clang-format off */
	List *rows = catalog_query_of(set->connection, tables,
		"SELECT oid, stxrelid, " SCHEMA_NAME("stxnamespace") ", stxname,"
		" coalesce((SELECT '(' || string_agg(CASE kind WHEN 'd' THEN 'ndistinct'"
		"   WHEN 'f' THEN 'dependencies' WHEN 'm' THEN 'mcv' END, ', ') || ') '"
		"  FROM unnest(stxkind) AS kind), '')"
		"  || 'ON ' || pg_get_statisticsobjdef_columns(oid),"
		" pg_get_userbyid(stxowner), nullif(stxstattarget, -1),"
		" obj_description(oid, 'pg_statistic_ext')"
		" FROM (SELECT * FROM pg_statistic_ext WHERE stxrelid = ANY ($1) OFFSET 0) AS s"
		" ORDER BY stxname, 3");
	/* clang-format on */

	foreach_row(row, rows)
	{
		Statistics *statistics = palloc0(sizeof(Statistics));
		TableDefinition *definition;

		statistics->oid = value_oid(*row++);
		definition = model_table_at(set, *row++)->definition;
		statistics->schema = *row++;
		statistics->name = *row++;
		statistics->definition = model_deparsed(*row++);
		statistics->owner = *row++;
		statistics->sample = *row++;
		statistics->comment = *row++;
		definition->statistics = lappend(definition->statistics, statistics);
	}
}

static int
compare_constraints(const ListCell *a, const ListCell *b)
{
	return strcmp(((TableConstraint *) lfirst(a))->name,
				  ((TableConstraint *) lfirst(b))->name);
}

static int
compare_indexes(const ListCell *a, const ListCell *b)
{
	return strcmp(((TableIndex *) lfirst(a))->name,
				  ((TableIndex *) lfirst(b))->name);
}

void
model_read_keys(TableSet *set, List *tables)
{
	read_indexes(set, tables, model_read_constraints(set, tables));
	read_statistics(set, tables);
	foreach_ptr(Table, table, set->tables)
	{
		TableDefinition *definition = table->definition;

		list_sort(definition->constraints, compare_constraints);
		list_sort(definition->foreign_keys, compare_constraints);
		list_sort(definition->indexes, compare_indexes);
	}
}
