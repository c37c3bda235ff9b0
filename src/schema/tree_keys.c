/*
 * tree_keys.c
 *	  Which rows of a partition or inheritance tree a foreign key counts for.
 *
 * Partitions and inheritance children often lack a key that the others of
 * their tree have, though their column means the same.  So a key counts for
 * the whole tree, unless the tree has keys from that column to different
 * places, as when it is partitioned by the kind of thing that it refers to.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/compat.h"
#include "schema/key_edit.h"
#include "schema/model.h"
#include "schema/tree_keys.h"

/* Is the table that ancestor, or a partition or child of it at any depth? */
bool
table_is_within(const Table *table, Oid ancestor)
{
	check_stack_depth();
	if (table->oid == ancestor)
		return true;
	foreach_ptr(const Table, parent, table->inherits)
		if (table_is_within(parent, ancestor))
			return true;
	return false;
}

static bool
same_names(List *left, List *right)
{
	ListCell *a;
	ListCell *b;

	forboth(a, left, b, right)
		if (strcmp(((Column *) lfirst(a))->name,
				   ((Column *) lfirst(b))->name) != 0)
			return false;
	return list_length(left) == list_length(right);
}

/* Add a key to the List, among groups, of those that have its columns. */
static List *
add_to_group(List *groups, TableConstraint *key)
{
	ListCell *cell;

	foreach(cell, groups)
	{
		const TableConstraint *first = linitial(lfirst(cell));

		if (same_names(key->columns, first->columns))
		{
			lfirst(cell) = lappend(lfirst(cell), key);
			return groups;
		}
	}
	return lappend(groups, list_make1(key));
}

/* One key on the root in place of a group; NULL if they lead apart. */
static TableConstraint *
merge_keys(const TableSet *set, Table *root, List *keys)
{
	const TableConstraint *first = linitial(keys);
	List *columns = model_columns(root, model_column_names(first->columns));
	TableConstraint *merged;

	if (columns == NIL)
		return NULL;
	foreach_ptr(const TableConstraint, key, keys)
		if (key->parent_oid != first->parent_oid ||
			!same_names(key->parent_columns, first->parent_columns) ||
			key_edit_of(set->edits, key->oid) !=
				key_edit_of(set->edits, first->oid))
			return NULL;

	merged = palloc(sizeof(TableConstraint));
	*merged = *first;
	merged->table = root;
	merged->columns = columns;
	merged->covers_tree = true;
	return merged;
}

/*
 * A tree's foreign keys, as a List of TableConstraint.  Those that leave the
 * set are among them, with no parent: they too say what a column means.
 */
List *
tree_keys(const TableSet *set, Table *root)
{
	List *groups = NIL;
	List *keys = NIL;

	foreach_ptr(const Table, member, root->members)
	{
		foreach_ptr(TableConstraint, key, member->definition->foreign_keys)
			groups = add_to_group(groups, key);
		foreach_ptr(TableConstraint, key, member->definition->outside_keys)
			groups = add_to_group(groups, key);
	}
	foreach_ptr(List, group, groups)
	{
		TableConstraint *merged = merge_keys(set, root, group);

		keys = merged ? lappend(keys, merged) : list_concat(keys, group);
	}
	return keys;
}

/* Does one of those keys count for the rows of a table or partition? */
bool
tree_key_covers(const TableConstraint *key, const Table *table)
{
	if (key->covers_tree || table->is_partition)
		return table_is_within(table, key->table->oid);
	return table == key->table;
}
