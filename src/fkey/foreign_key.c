/*
 * foreign_key.c
 *	  Reading this database's foreign keys, and showing a key in an error.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_constraint.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/parsenodes.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/sql.h"
#include "fkey/foreign_key.h"

ForeignKey *
foreign_key_read(Oid constraint)
{
	HeapTuple tuple = SearchSysCache1(CONSTROID, ObjectIdGetDatum(constraint));
	Form_pg_constraint form;
	ForeignKey *key = palloc0(sizeof(ForeignKey));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for constraint %u", constraint);
	form = (Form_pg_constraint) GETSTRUCT(tuple);
	key->oid = constraint;
	key->derived_from = form->conparentid;
	key->name = pstrdup(NameStr(form->conname));
	key->child = form->conrelid;
	key->parent = form->confrelid;
	key->index = form->conindid;
	key->match_full = form->confmatchtype == FKCONSTR_MATCH_FULL;
	key->deferrable = form->condeferrable;
	key->validated = form->convalidated;
	key->enforced = compat_constraint_is_enforced(form);
	key->temporal = compat_constraint_is_temporal(form);
	key->on_delete = form->confdeltype;
	key->on_update = form->confupdtype;
	DeconstructFkConstraintRow(tuple, &key->ncolumns, key->child_columns,
							   key->parent_columns, NULL, NULL, NULL, NULL,
							   NULL);
	ReleaseSysCache(tuple);
	return key;
}

/* The key as the user declared it, given it or a partition's clone of it. */
ForeignKey *
foreign_key_read_root(Oid constraint)
{
	ForeignKey *key = foreign_key_read(constraint);

	while (OidIsValid(key->derived_from))
		key = foreign_key_read(key->derived_from);
	return key;
}

static int
compare_by_column(const ListCell *a, const ListCell *b)
{
	const ForeignKey *left = lfirst(a);
	const ForeignKey *right = lfirst(b);

	if (left->child_columns[0] != right->child_columns[0])
		return left->child_columns[0] - right->child_columns[0];
	return strcmp(left->name, right->name);
}

/*
 * The foreign keys of a table, in the order of their first columns.  A key to
 * a partitioned table counts once, not again for each partition.
 */
List *
foreign_keys_of(Oid relid)
{
	Relation table = table_open(relid, AccessShareLock);
	List *declared = copyObject(RelationGetFKeyList(table));
	List *keys = NIL;
	ListCell *cell;

	table_close(table, AccessShareLock);
	foreach(cell, declared)
	{
		ForeignKey *key =
			foreign_key_read(lfirst_node(ForeignKeyCacheInfo, cell)->conoid);

		if (!OidIsValid(key->derived_from) ||
			foreign_key_read(key->derived_from)->child != relid)
			keys = lappend(keys, key);
	}
	list_sort(keys, compare_by_column);
	return keys;
}

/*
 * The foreign keys that reference any of these locked tables, each once.
 * pg_constraint has no index by parent, but the parent has the keys' triggers.
 */
List *
foreign_keys_to(List *relids)
{
	List *roots = NIL;
	List *keys = NIL;

	foreach_oid(relid, relids)
	{
		Relation table = table_open(relid, NoLock);
		const TriggerDesc *desc = table->trigdesc;

		for (int i = 0; desc != NULL && i < desc->numtriggers; i++)
			if (RI_FKey_trigger_type(desc->triggers[i].tgfoid) ==
				RI_TRIGGER_PK)
				roots = list_append_unique_oid(
					roots,
					foreign_key_read_root(desc->triggers[i].tgconstraint)
						->oid);
		table_close(table, NoLock);
	}
	foreach_oid(root, roots)
		keys = lappend(keys, foreign_key_read(root));
	return keys;
}

bool
foreign_key_has_column(const ForeignKey *key, AttrNumber column)
{
	for (int i = 0; i < key->ncolumns; i++)
		if (key->child_columns[i] == column)
			return true;
	return false;
}

bool
column_is_in_foreign_key(Oid relid, AttrNumber column)
{
	foreach_ptr(const ForeignKey, key, foreign_keys_of(relid))
		if (foreign_key_has_column(key, column))
			return true;
	return false;
}

/*
 * " (a, b)=(values)", to follow the word "Key" in an error.  As in
 * ri_ReportViolation(), it is empty unless the current role may select those
 * columns of the table and row security hides none of its rows.
 */
char *
key_for_error(Oid relid, const AttrNumber *columns, int ncolumns,
			  const char *values)
{
	bool whole =
		pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK;
	StringInfo names = makeStringInfo();

	if (check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED)
		return "";
	for (int i = 0; i < ncolumns; i++)
	{
		if (!whole && pg_attribute_aclcheck(relid, columns[i], GetUserId(),
											ACL_SELECT) != ACLCHECK_OK)
			return "";
		append_item(names, "%s", get_attname(relid, columns[i], false));
	}
	return psprintf(" (%s)=(%s)", names->data, values);
}
