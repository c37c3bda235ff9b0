/*
 * user_code.c
 *	  Finding the user's own code among what an INSERT evaluates.
 *
 * A fast path changes when expressions run, and sometimes as whom.  Only a
 * function that can run queries could notice.  Like the planner, we trust a
 * function's declared volatility; unlike it, we look inside domains.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_language.h"
#include "catalog/pg_proc.h"
#include "nodes/execnodes.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/user_code.h"

UserCode
user_code_in_function(Oid function)
{
	HeapTuple row = SearchSysCache1(PROCOID, ObjectIdGetDatum(function));
	Form_pg_proc form;
	UserCode code = USER_CODE_NONE;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for function %u", function);
	form = (Form_pg_proc) GETSTRUCT(row);

	/* The built-in functions that run a query, as ts_stat(), are unsafe. */
	if (function < FirstNormalObjectId)
	{
		if (form->proparallel == PROPARALLEL_UNSAFE && function != F_NEXTVAL)
			code = USER_CODE_VOLATILE;
	}
	else if (form->provolatile == PROVOLATILE_VOLATILE)
		code = USER_CODE_VOLATILE;
	else if (form->provolatile == PROVOLATILE_STABLE ||
			 form->prolang != ClanguageId)
		code = USER_CODE_STABLE;
	ReleaseSysCache(row);
	return code;
}

static bool
note_function(Oid function, void *context)
{
	UserCode *found = context;
	UserCode code = user_code_in_function(function);

	*found = Max(*found, code);
	return *found == USER_CODE_VOLATILE;
}

/* Making a value of such a type checks any domains inside it. */
static bool
is_user_container(Oid type)
{
	return type >= FirstNormalObjectId &&
		   (type_is_rowtype(type) || type_is_array(type) ||
			type_is_range(type) || type_is_multirange(type));
}

static bool
find_user_code(Node *node, void *context)
{
	if (node == NULL)
		return false;

	if ((IsA(node, CoerceViaIO) || IsA(node, FuncExpr)) &&
		is_user_container(exprType(node)))
	{
		*(UserCode *) context = USER_CODE_VOLATILE;
		return true;
	}
	if (IsA(node, CoerceToDomain))
	{
		/* The type cache points to this until the memory context ends. */
		DomainConstraintRef *domain = palloc(sizeof(DomainConstraintRef));

		InitDomainConstraintRef(exprType(node), domain, CurrentMemoryContext,
								false);
		foreach_ptr(DomainConstraintState, state, domain->constraints)
			if (find_user_code((Node *) state->check_expr, context))
				return true;
	}
	return check_functions_in_node(node, note_function, context) ||
		   expression_tree_walker(node, find_user_code, context);
}

/* The highest level of anything that the expressions can call. */
UserCode
user_code_in(List *expressions)
{
	UserCode found = USER_CODE_NONE;

	(void) find_user_code((Node *) expressions, &found);
	return found;
}

/* A table's partition key, checks and generated columns; not its defaults. */
List *
insert_expressions(Relation table)
{
	TupleDesc desc = RelationGetDescr(table);
	TupleConstr *constraints = desc->constr;
	List *expressions = NIL;

	if (table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
		expressions = list_copy(RelationGetPartitionKey(table)->partexprs);
	if (constraints == NULL)
		return expressions;

	for (int i = 0; i < constraints->num_check; i++)
		expressions =
			lappend(expressions, stringToNode(constraints->check[i].ccbin));
	for (int i = 0; i < constraints->num_defval; i++)
	{
		const AttrDefault *value = &constraints->defval[i];

		if (TupleDescAttr(desc, value->adnum - 1)->attgenerated)
			expressions = lappend(expressions, stringToNode(value->adbin));
	}
	return expressions;
}

/*
 * An index's key expressions and predicate.  The relcache's copies would not
 * do, since it folds away the calls that have constant arguments.
 */
List *
index_expressions(Oid index)
{
	const AttrNumber fields[] = {Anum_pg_index_indexprs,
								 Anum_pg_index_indpred};
	HeapTuple row = SearchSysCache1(INDEXRELID, ObjectIdGetDatum(index));
	List *expressions = NIL;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for index %u", index);
	for (int i = 0; i < lengthof(fields); i++)
	{
		bool isnull;
		Datum tree = SysCacheGetAttr(INDEXRELID, row, fields[i], &isnull);

		if (!isnull)
			expressions =
				lappend(expressions, stringToNode(TextDatumGetCString(tree)));
	}
	ReleaseSysCache(row);
	return expressions;
}
