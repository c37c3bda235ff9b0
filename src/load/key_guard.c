/*
 * key_guard.c
 *	  Whether a unique index keeps a business key right beside other writers.
 *
 * A load cannot see a row that another transaction is adding.  If it adds the
 * same key, only a unique index makes one of the two fail.  In a history the
 * index must forbid two open versions, which UNIQUE (key, valid_from) does
 * not.
 */
#include "postgres.h"

#include "access/genam.h"
#include "catalog/pg_inherits.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/plain_heap.h"
#include "base/types.h"
#include "load/business_key.h"
#include "load/key_guard.h"

/* Would two versions that overlap have the same value in this column? */
static bool
overlapping_versions_share(const KeyUse *key, AttrNumber column)
{
	if (key->validity == NULL || column == key->validity->from)
		return false;
	if (key->adds_past_versions)
		return column == key->validity->to;
	return bms_is_member(column, validity_columns(key->validity));
}

/* Put a version's values in place of the columns that say when it ends. */
static Node *
substitute_end(Node *node, void *context)
{
	const VersionEnd *end = context;

	if (node == NULL)
		return NULL;
	for (int i = 0; IsA(node, Var) && i < end->count; i++)
	{
		const Var *var = (Var *) node;

		if (var->varattno == end->columns[i])
			return (Node *) makeConst(var->vartype, var->vartypmod,
									  var->varcollid, get_typlen(var->vartype),
									  end->values[i], end->nulls[i],
									  get_typbyval(var->vartype));
	}
	return expression_tree_mutator(node, substitute_end, context);
}

/* Is the clause true of an open version, whatever its other columns hold? */
static bool
holds_while_open(Node *clause, const Validity *validity)
{
	VersionEnd open = validity_end(validity, MOMENT_OPEN);
	Const *result =
		(Const *) eval_const_expressions(NULL, substitute_end(clause, &open));

	return IsA(result, Const) && !result->constisnull &&
		   DatumGetBool(result->constvalue);
}

/* Does the index have an entry for each row that the load may add? */
static bool
covers_new_rows(Relation index, const KeyUse *key)
{
	foreach_ptr(Node, clause, RelationGetIndexPredicate(index))
	{
		bool on_validity = false;

		foreach_node(Var, var, pull_var_clause(clause, 0))
			on_validity |=
				var->varattno > 0 &&
				bms_is_member(var->varattno, validity_columns(key->validity));
		if (on_validity ? key->adds_past_versions ||
							  !holds_while_open(clause, key->validity) :
						  !key->among_members)
			return false;
	}
	return true;
}

/* Does the index take two values for the same whenever the load does? */
static bool
compares_as_column(Relation index, int at, Form_pg_attribute column)
{
	return type_equality_is_in(column->atttypid, index->rd_opfamily[at]) &&
		   (index->rd_indcollation[at] == column->attcollation ||
			!OidIsValid(column->attcollation) ||
			get_collation_isdeterministic(column->attcollation));
}

static KeyGuard
guard_of_index(Relation table, Relation index, const KeyUse *key)
{
	Form_pg_index form = index->rd_index;
	KeyGuard guard = KEY_GUARDED;

	if (!form->indisunique || !form->indisvalid ||
		!covers_new_rows(index, key))
		return KEY_UNGUARDED;
	for (int i = 0; i < form->indnkeyatts; i++)
	{
		AttrNumber column = form->indkey.values[i];
		bool in_key = list_member_int(key->columns, column);

		if (!in_key && !overlapping_versions_share(key, column))
			return KEY_UNGUARDED;
		if (!compares_as_column(index, i, column_of(table, column)))
			return KEY_UNGUARDED;
		if (column_of(table, column)->attnotnull || form->indnullsnotdistinct)
			continue;
		if (!in_key)
			return KEY_UNGUARDED;

		/* A key that is wholly null is never loaded. */
		if (list_length(key->columns) > 1)
			guard = KEY_GUARDED_UNLESS_NULL;
	}
	return guard;
}

KeyGuard
key_guard(Relation table, const KeyUse *key)
{
	Oid relid = RelationGetRelid(table);
	KeyGuard best = KEY_UNGUARDED;

	/* An index does not reach inheritance children or another's storage. */
	if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE ?
			table_is_taken_over(relid) :
			find_inheritance_children(relid, NoLock) != NIL ||
				!table_is_plain_heap(table))
		return KEY_UNGUARDED;

	foreach_oid(oid, RelationGetIndexList(table))
	{
		Relation index = index_open(oid, AccessShareLock);
		KeyGuard guard = guard_of_index(table, index, key);

		best = Max(best, guard);
		index_close(index, AccessShareLock);
	}
	return best;
}
