/*
 * worker_safety.c
 *	  What a parallel worker may evaluate.
 */
#include "postgres.h"

#include "access/amapi.h"
#include "access/transam.h"
#include "catalog/pg_proc.h"
#include "nodes/execnodes.h"
#include "nodes/makefuncs.h"
#include "optimizer/clauses.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/user_code.h"
#include "parallel/worker_safety.h"

/* The most restrictive PROPARALLEL_ label in an expression or a list. */
char
parallel_hazard(Node *expression)
{
	Query *query = makeNode(Query);

	query->commandType = CMD_SELECT;
	query->jointree = makeFromExpr(NIL, expression);
	return max_parallel_hazard(query);
}

static bool
safe_in_worker(Node *expression)
{
	return parallel_hazard(expression) == PROPARALLEL_SAFE;
}

/* Can a parallel worker run these ScanStates? */
bool
workers_can_scan(List *scans)
{
	foreach_ptr(ScanState, scan, scans)
	{
		Plan *plan = scan->ps.plan;

		if (RelationUsesLocalBuffers(scan->ss_currentRelation) ||
			!safe_in_worker((Node *) list_make2(plan->targetlist, plan->qual)))
			return false;
	}
	return true;
}

/* Can a parallel worker build this index, or add to it? */
bool
index_suits_worker(Relation index)
{
	int nsupport = IndexRelationGetNumberOfKeyAttributes(index) *
				   index->rd_indam->amsupport;

	/* Others may start workers of their own, or need a second pass. */
	if (index->rd_rel->relam >= FirstNormalObjectId ||
		index->rd_index->indisexclusion)
		return false;

	for (int i = 0; i < nsupport; i++)
	{
		if (OidIsValid(index->rd_support[i]) &&
			func_parallel(index->rd_support[i]) != PROPARALLEL_SAFE)
			return false;
	}
	return safe_in_worker((Node *) index_expressions(RelationGetRelid(index)));
}
