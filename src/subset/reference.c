/*
 * reference.c
 *	  The foreign keys of a subset, declared or added by "links".
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "fkey/key_match.h"
#include "schema/catalog.h"
#include "schema/key_edit.h"
#include "schema/model.h"
#include "schema/tree_keys.h"
#include "subset/reference.h"

typedef struct Collection
{
	const SubsetSpec *spec;
	HTAB *by_member; /* the SubsetTable of each table and partition */
	List *references;
} Collection;

static ReferenceEnd
make_end(const Collection *collection, Table *table, List *names)
{
	ReferenceEnd end = {oid_map_get(collection->by_member, table->oid), table,
						model_columns(table, names)};

	if (end.columns == NIL)
		report_catalog_changed();
	return end;
}

/* The tables that one query each reads, to cover a table and its heirs. */
static List *
tables_covering(const Collection *collection, Table *top)
{
	List *tables = list_make1(top);

	foreach_ptr(SubsetTable, subset,
				top->heirs != NIL ? collection->spec->tables : NIL)
		if (subset->table != top && table_is_within(subset->table, top->oid))
			tables = lappend(tables, subset->table);
	return tables;
}

static void
add_declared(Collection *collection, const TableConstraint *key, Table *child)
{
	const KeyEdit *edit = key_edit_of(collection->spec->set->edits, key->oid);
	Reference *reference = palloc(sizeof(Reference));

	*reference = (Reference){
		make_end(collection, child, model_column_names(key->columns)),
		make_end(collection, key->parent,
				 model_column_names(key->parent_columns)),
		key, .cut = edit != NULL && edit->cut,
		.down = edit != NULL && edit->down};
	collection->references = lappend(collection->references, reference);
}

static void
add_keys_of_tree(Collection *collection, Table *root)
{
	foreach_ptr(const TableConstraint, key,
				tree_keys(collection->spec->set, root))
	{
		if (key->parent == NULL)
			continue;
		foreach_ptr(Table, table,
					key->covers_tree ? tables_covering(collection, root) :
									   list_make1(key->table))
			add_declared(collection, key, table);
	}
}

static bool
is_string(const Column *column)
{
	return column->type_oid == TEXTOID || column->type_oid == VARCHAROID ||
		   column->type_oid == BPCHAROID;
}

/* The "=" for two types, or their domains' bases, in the schema of the first.
 */
static const char own_equality_query[] =
	"WITH RECURSIVE base (side, type) AS ("
	"  SELECT side, type FROM unnest($1) WITH ORDINALITY AS t (type, side)"
	"  UNION ALL SELECT side, typbasetype FROM base"
	"  JOIN pg_type t ON t.oid = type AND typtype = 'd')"
	" SELECT oprnamespace::regnamespace FROM pg_operator"
	" JOIN base l ON l.side = 1 AND l.type = oprleft"
	" JOIN base r ON r.side = 2 AND r.type = oprright"
	" JOIN pg_type t ON t.oid = oprleft AND typnamespace = oprnamespace"
	" WHERE oprname = '=' AND typtype <> 'd'";

/*
 * The search_path must not choose the operator: where it lacks the schema of
 * citext, "=" would quietly compare such keys as text.
 */
static const char *
schema_of_equality(Connection *source, const Column *left, const Column *right)
{
	List *rows = NIL;

	if (left->type_oid >= FirstNormalObjectId)
	{
		int level = connection_begin_catalog();

		rows = connection_run(
			source,
			query_of_oids(own_equality_query,
						  list_make2_oid(left->type_oid, right->type_oid)));
		connection_end_catalog(level);
	}
	return rows != NIL ? ((char **) linitial(rows))[0] : "pg_catalog";
}

/*
 * An added key has no operators of its own, so it compares with its types'
 * "=".  A polymorphic key often keeps numbers as text, not all of which need
 * be numbers, so the other side is made text.
 */
static char *
added_match(Connection *source, const Reference *reference)
{
	StringInfo sql = makeStringInfo();
	ListCell *child;
	ListCell *parent;

	forboth(child, reference->child.columns, parent, reference->parent.columns)
	{
		const Column *from = lfirst(child);
		const Column *to = lfirst(parent);

		/* A type with a collation, such as citext, is a string already. */
		appendStringInfo(
			sql, "%s" PARENT_ALIAS ".%s%s OPERATOR(%s.=) " CHILD_ALIAS ".%s%s",
			sql->len > 0 ? " AND " : "", quote_identifier(to->name),
			is_string(from) && !OidIsValid(to->collation_oid) ?
				"::pg_catalog.text" :
				"",
			schema_of_equality(source, to, from), quote_identifier(from->name),
			is_string(to) && !OidIsValid(from->collation_oid) ?
				"::pg_catalog.text" :
				"");
	}
	return sql->data;
}

static void
add_edit(Collection *collection, const KeyEdit *edit)
{
	Table *child = tableset_find(collection->spec->set, edit->child);
	Table *parent = tableset_find(collection->spec->set, edit->parent);

	if (child == NULL || parent == NULL)
		return;
	foreach_ptr(Table, from, tables_covering(collection, child))
	{
		foreach_ptr(Table, to, tables_covering(collection, parent))
		{
			Reference *reference = palloc(sizeof(Reference));

			*reference =
				(Reference){make_end(collection, from, edit->columns),
							make_end(collection, to, edit->parent_columns),
							.where = edit->where, .down = edit->down};
			reference->match =
				added_match(collection->spec->source, reference);
			collection->references =
				lappend(collection->references, reference);
		}
	}
}

/* A List of Reference: all keys that have both ends in the set. */
List *
references_collect(const SubsetSpec *spec)
{
	Collection collection = {spec,
							 oid_map_create(list_length(spec->set->tables))};

	foreach_ptr(SubsetTable, subset, spec->tables)
		foreach_ptr(const Table, member, subset->members)
			oid_map_put(collection.by_member, member->oid, subset);
	foreach_ptr(Table, root, spec->set->roots)
		add_keys_of_tree(&collection, root);
	foreach_ptr(const KeyEdit, edit, spec->set->edits)
		add_edit(&collection, edit);
	return collection.references;
}

/* Give declared keys their join conditions, which most local copies never
 * need. */
void
references_read_matches(Connection *source, List *references)
{
	List *lacking = NIL;
	List *keys = NIL;
	List *matches;
	ListCell *cell;
	ListCell *match;

	foreach_ptr(Reference, reference, references)
	{
		if (reference->match != NULL)
			continue;
		lacking = lappend(lacking, reference);
		keys = lappend_oid(keys, reference->declared->oid);
	}
	matches = keys != NIL ? key_match_conditions(source, keys) : NIL;
	forboth(cell, lacking, match, matches)
		((Reference *) lfirst(cell))->match = lfirst(match);
}
