/*
 * table_set.c
 *	  The tables that a call names, with those that foreign keys add, in order.
 *
 * A partition or inheritance tree is one node of the graph, and a foreign key
 * on any member is an edge of its root.  Multiple inheritance gives a table
 * several roots; its keys then count for each, but it is a member of one.
 */
#include "postgres.h"

#include "catalog/pg_class.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/sql.h"
#include "connect/taken_over.h"
#include "schema/catalog.h"
#include "schema/key_edit.h"
#include "schema/order.h"
#include "schema/table_list.h"
#include "schema/table_set.h"
#include "schema/walk.h"

#define ALONG_TREES (ALONG(LINK_INHERITS) | ALONG(LINK_HEIRS))

const char *const follow_words[] = {"parents", "children", "descendants",
									"none", NULL};

static List *
whole_trees(Walker *walker, List *vertices)
{
	return walk_links(walker,
					  walk_links(walker, vertices, ALONG(LINK_INHERITS)),
					  ALONG(LINK_HEIRS));
}

/* Add to chosen the vertices that it does not have yet. */
static List *
choose(List *chosen, List *vertices, InclusionReason reason)
{
	foreach_ptr(Table, table, vertices)
	{
		if (reason == REASON_EXTRA)
			table->extra = true;
		if (table->reason == REASON_ABSENT)
		{
			table->reason = reason;
			chosen = lappend(chosen, table);
		}
	}
	return chosen;
}

static List *
choose_tables(Walker *walker, List *named, List *extra, Follow follow)
{
	List *chosen =
		choose(NIL, whole_trees(walker, walker_vertices(walker, named)),
			   REASON_NAMED);

	if (follows_down(follow))
		chosen = choose(chosen,
						walk_links(walker, chosen,
								   ALONG_TREES | ALONG(LINK_REFERENCED_BY)),
						REASON_CHILD);
	chosen =
		choose(chosen, whole_trees(walker, walker_vertices(walker, extra)),
			   REASON_EXTRA);
	return choose(chosen,
				  walk_links(walker, chosen,
							 ALONG(LINK_BRINGS) |
								 (follow == FOLLOW_NONE ?
									  ALONG(LINK_HEIRS) :
									  ALONG_TREES | ALONG(LINK_REFERENCES))),
				  REASON_PARENT);
}

/*
 * Fail if a list has a partition or inheritance child without any table that
 * it belongs to.  The call would act on rows that the list does not name.
 */
static void
require_roots(Walker *walker, List *oids, const char *argument)
{
	List *listed = walker_vertices(walker, oids);
	List *roots = NIL;
	List *strays = NIL;

	foreach_ptr(Vertex, vertex, walk_links(walker, listed, 0))
		if (vertex->links[LINK_INHERITS] == NIL)
			roots = lappend(roots, vertex);
	(void) walk_links(walker, roots, ALONG(LINK_HEIRS));
	foreach_ptr(const Vertex, vertex, listed)
		if (vertex->visit != walker->visit && !vertex->excluded)
			strays = lappend_oid(strays, vertex->table.oid);
	if (strays == NIL)
		return;

	ereport(
		ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
		errmsg("%s lists a partition or inheritance child without its parent",
			   argument),
		errdetail_internal(
			"%s",
			((char **) linitial(catalog_query_of(
				walker->connection, strays,
				"SELECT string_agg(format('%%s belongs to %%s.', inhrelid::regclass, inhparent::regclass),"
				" chr(10) ORDER BY inhrelid::regclass::text, inhseqno)"
				" FROM pg_inherits WHERE inhrelid = ANY ($1)")))[0]),
		errhint(
			"A tree counts as one table.  Name its root; a copy can choose rows with filter."));
}

static void
exclude_tables(Walker *walker, List *oids)
{
	require_roots(walker, oids, "exclude");
	foreach_ptr(
		Vertex, vertex,
		walk_links(walker, walker_vertices(walker, oids), ALONG(LINK_HEIRS)))
		vertex->excluded = true;
}

/* Map the schemas in the second values of rows to their names. */
static HTAB *
read_schemas(Connection *connection, List *rows)
{
	HTAB *names = oid_map_create(0);
	List *oids = NIL;

	foreach_row(row, rows)
	{
		Oid schema = value_oid(row[1]);

		if (oids == NIL || llast_oid(oids) != schema)
			oids = lappend_oid(oids, schema);
	}
	list_sort(oids, list_oid_cmp);
	list_deduplicate_oid(oids);
	foreach_row(row,
				catalog_query_of(connection, oids,
								 "SELECT n.oid, " SCHEMA_NAME(
									 "n.oid") " FROM unnest($1) AS n (oid)"))
		oid_map_put(names, value_oid(row[0]), row[1]);
	return names;
}

/* Name the set's tables among some rows of DESCRIBE_TABLES. */
static void
give_names(TableSet *set, List *rows)
{
	HTAB *schemas;

	if (rows == NIL)
		return;
	schemas = read_schemas(set->connection, rows);
	foreach_row(row, rows)
	{
		Table *table = tableset_find(set, value_oid(row[0]));

		if (table == NULL)
			continue;
		table->schema = oid_map_get(schemas, value_oid(row[1]));
		table->name = row[2];
		table->qualified = quote_name(table->schema, table->name);
		table->kind = value_char(row[3]);
		table->is_partition = value_bool(row[4]);
	}
}

static List *
oids_without_name(List *tables)
{
	List *oids = NIL;

	foreach_ptr(Table, table, tables)
		if (table->name == NULL)
			oids = lappend_oid(oids, table->oid);
	return oids;
}

static void
read_names(TableSet *set, List *chosen, List *described)
{
	List *rest;

	give_names(set, described);
	rest = oids_without_name(chosen);
	if (rest == NIL)
		return;
	give_names(
		set, catalog_query_covering(set->connection, rest, "oid",
									DESCRIBE_TABLES
									" WHERE relkind IN ('r', 'p', 'f') AND"));
	if (oids_without_name(chosen) != NIL)
		report_catalog_changed();
}

static List *
only_chosen(List *vertices)
{
	List *tables = NIL;

	foreach_ptr(Table, table, vertices)
		if (table->reason != REASON_ABSENT)
			tables = lappend(tables, table);
	return tables;
}

/*
 * An extension may keep a table's rows in inheritance children, as TimescaleDB
 * does.  Only the parent reads them rightly, so it stands for them all.
 */
static List *
without_chunks(Connection *connection, List *chosen)
{
	foreach_ptr(Vertex, vertex, chosen)
	{
		if (vertex->table.kind != RELKIND_RELATION ||
			vertex->links[LINK_HEIRS] == NIL ||
			!connection_table_is_taken_over(connection, vertex->table.oid))
			continue;
		foreach_ptr(Table, table, vertex->links[LINK_HEIRS])
			table->reason = REASON_ABSENT;
		vertex->links[LINK_HEIRS] = NIL;
		vertex->table.has_chunks = true;
	}
	return only_chosen(chosen);
}

/*
 * Find the roots, and give every table to one: of several, to the one with the
 * first InclusionReason, and then the last by name.  chosen is in name order.
 */
static void
form_trees(TableSet *set, Walker *walker, List *chosen)
{
	foreach_ptr(Table, table, chosen)
	{
		table->inherits =
			only_chosen(((Vertex *) table)->links[LINK_INHERITS]);
		foreach_ptr(Table, parent, table->inherits)
			parent->heirs = lappend(parent->heirs, table);
		if (table->inherits != NIL)
			continue;

		set->roots = lappend(set->roots, table);
		table->members = list_make1(table);
		foreach_ptr(Vertex, vertex,
					((Vertex *) table)->links[LINK_HEIRS] == NIL ?
						table->members :
						walk_links(walker, table->members, ALONG(LINK_HEIRS)))
		{
			vertex->roots = lappend(vertex->roots, table);
			if (vertex->table.root == NULL ||
				table->reason <= vertex->table.root->reason)
				vertex->table.root = table;
		}
	}
	foreach_ptr(Table, table, chosen)
		if (table->root != table)
			table->root->members = lappend(table->root->members, table);
}

static void
add_edges(Table *root, const Vertex *referenced)
{
	if (list_member_ptr(referenced->roots, root))
		root->references_itself = true;
	else
		root->depends_on = list_concat(root->depends_on, referenced->roots);
}

static void
form_edges(List *chosen, LinkKind kind)
{
	foreach_ptr(const Vertex, vertex, chosen)
		foreach_ptr(Table, root, vertex->roots)
			foreach_ptr(Vertex, referenced, vertex->links[kind])
				add_edges(root, referenced);
}

/* The OIDs of a list that may be NULL. */
static List *
resolve(Connection *connection, const char *text, const char *argument,
		List **described)
{
	return text ? table_list_resolve(connection, text, argument, described) :
				  NIL;
}

static TableSet *
build_set(Connection *connection, const TableChoice *choice)
{
	TableSet *set = palloc0(sizeof(TableSet));
	List *described = NIL;
	List *named = resolve(connection, choice->tables, "tables", &described);
	List *extra = resolve(connection, choice->whole, "whole", &described);
	Walker *walker =
		walker_create(connection, key_edits_read(connection, choice->links),
					  follows_down(choice->follow), list_length(named));
	List *chosen;

	exclude_tables(
		walker, resolve(connection, choice->exclude, "exclude", &described));
	if (walk_links(walker, walker_vertices(walker, named), 0) == NIL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("\"%s\" matches no table in %s", choice->tables,
				   connection->label),
			named != NIL ?
				errhint("Every table that it names is in exclude.") :
				errhint(
					"A pattern leaves out views, foreign tables and the tables of extensions."));
	if (choice->acts_on_rows)
	{
		require_roots(walker, named, "tables");
		require_roots(walker, extra, "whole");
	}
	chosen = choose_tables(walker, named, extra, choice->follow);

	set->edits = walker->edits;
	set->connection = connection;
	set->by_oid = walker->vertices;
	read_names(set, chosen, described);
	chosen = without_chunks(connection, chosen);
	sort_tables_by_name(chosen);
	form_trees(set, walker, chosen);
	form_edges(chosen, LINK_REFERENCES);
	if (choice->acts_on_rows)
		form_edges(chosen, LINK_CUT);
	order_parents_first(set->roots);

	foreach_ptr(Table, table, set->roots)
		set->tables = list_concat(set->tables, table->members);
	return set;
}

/* Read the set that a call's arguments stand for. */
TableSet *
tableset_read(Connection *connection, const TableChoice *choice)
{
	int level = connection_begin_catalog();
	TableSet *set = build_set(connection, choice);

	connection_end_catalog(level);
	return set;
}

/*
 * Read a remote set, with a snapshot taken after its tables are locked.  A
 * table that was truncated or rewritten after the snapshot would read as
 * empty.  This ends any earlier snapshot of the connection.
 */
TableSet *
tableset_read_locked(Connection *remote, const TableChoice *choice)
{
	const char *locked = "";

	for (;;)
	{
		TableSet *set = tableset_read(remote, choice);
		StringInfo needed = makeStringInfo();

		foreach_ptr(Table, table, set->roots)
			append_item(needed, "%s", table->qualified);
		if (strcmp(needed->data, locked) == 0)
			return set;
		connection_restart(remote);
		(void) catalog_query(remote, "LOCK TABLE %s IN ACCESS SHARE MODE",
							 needed->data);
		locked = needed->data;
	}
}

/* The table or partition with this OID; NULL if it is not in the set. */
Table *
tableset_find(const TableSet *set, Oid oid)
{
	Table *table = oid_map_get(set->by_oid, oid);

	return table && table->reason != REASON_ABSENT ? table : NULL;
}

/* The one table of the set that a name fits, with or without its schema. */
Table *
tableset_named(const TableSet *set, const char *text, const char *argument)
{
	List *name = parse_qualified_name(text, argument);
	Table *found = NULL;

	foreach_ptr(Table, table, set->tables)
	{
		if (list_length(name) > 2 ||
			strcmp(strVal(llast(name)), table->name) != 0 ||
			(list_length(name) == 2 &&
			 strcmp(strVal(linitial(name)), table->schema) != 0))
			continue;
		if (found != NULL)
			ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
					errmsg("table \"%s\" in %s is ambiguous", text, argument),
					errdetail("It could be %s or %s.", found->qualified,
							  table->qualified),
					errhint("Add its schema."));
		found = table;
	}
	if (found == NULL)
		ereport(
			ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("table \"%s\" in %s is not among the tables to copy", text,
				   argument),
			errhint(
				"Name it as in the source.  load_order lists the tables."));
	return found;
}

/* The OIDs of a List of Table. */
List *
table_oids(List *tables)
{
	List *oids = NIL;

	foreach_ptr(Table, table, tables)
		oids = lappend_oid(oids, table->oid);
	return oids;
}
