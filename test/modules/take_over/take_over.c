/*
 * take_over.c
 *	  A test module that takes over tables, as a scale-out extension does.
 *
 * When a public table has a namesake in the schema "stored", plans read and
 * write that one instead, and the table's own heap stays empty.  Like such
 * extensions, the module gives a parent no rows under ONLY, offers no system
 * columns, and cannot read a named tuplestore.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_namespace.h"
#include "fmgr.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

typedef struct Findings
{
	List *queries; /* the current one, then those around it */
	Oid schema;
	bool redirected;
	bool has_tuplestore;
} Findings;

static planner_hook_type next_planner;

static void
redirect(Query *query, int index, Findings *findings)
{
	RangeTblEntry *entry = rt_fetch(index, query->rtable);
	Oid stored;

	findings->has_tuplestore |= entry->rtekind == RTE_NAMEDTUPLESTORE;
	if (entry->rtekind != RTE_RELATION ||
		(!entry->inh && has_subclass(entry->relid) &&
		 index != query->resultRelation))
		return;
	stored = get_relname_relid(get_rel_name(entry->relid), findings->schema);
	if (!OidIsValid(stored) ||
		get_rel_namespace(entry->relid) != PG_PUBLIC_NAMESPACE)
		return;

	LockRelationOid(stored, entry->rellockmode);
#if PG_VERSION_NUM >= 160000
	getRTEPermissionInfo(query->rteperminfos, entry)->relid = stored;
#endif
	entry->relid = stored;
	findings->redirected = true;
}

static bool
walk(Node *node, void *arg)
{
	Findings *findings = arg;

	if (node == NULL)
		return false;
	if (IsA(node, Var) && ((Var *) node)->varattno < 0)
	{
		Var *var = (Var *) node;
		Query *query = list_nth(findings->queries, (int) var->varlevelsup);

		if (get_rel_namespace(rt_fetch(var->varno, query->rtable)->relid) ==
			findings->schema)
			elog(ERROR, "take_over offers no system columns");
	}
	if (!IsA(node, Query))
		return expression_tree_walker(node, walk, arg);

	for (int i = 1; i <= list_length(((Query *) node)->rtable); i++)
		redirect((Query *) node, i, findings);
	findings->queries = lcons(node, findings->queries);
	(void) query_tree_walker((Query *) node, walk, arg, 0);
	findings->queries = list_delete_first(findings->queries);
	return false;
}

static PlannedStmt *
plan(Query *query, const char *sql, int options, ParamListInfo parameters)
{
	Findings findings = {.schema = get_namespace_oid("stored", true)};

	if (OidIsValid(findings.schema))
		(void) walk((Node *) query, &findings);
	if (findings.redirected && findings.has_tuplestore)
		elog(ERROR, "take_over cannot read a named tuplestore");
	return next_planner(query, sql, options, parameters);
}

void
_PG_init(void)
{
	next_planner = planner_hook ? planner_hook : standard_planner;
	planner_hook = plan;
}
