/*
 * kept_plan.c
 *	  Plans of catalog queries that last for the session.
 *
 * Reading the definition of a few tables takes a dozen queries, and planning
 * them takes five times as long as running them.  A kept plan has only index
 * scans and nested loops, so it stays good however the catalogs grow, provided
 * that an index serves each join of its query.
 *
 * The plan cache would drop these whenever a schema is created, as most copies
 * do.  They name nothing outside pg_catalog, so only a change there matters.
 */
#include "postgres.h"

#include "access/transam.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "base/settings.h"
#include "connect/kept_plan.h"

typedef struct KeptPlan
{
	char *sql;
	PlannedStmt *plan;
} KeptPlan;

static MemoryContext kept_context = NULL;
static List *kept_plans = NIL; /* the queries are our own, so they are few */
static bool plans_are_stale = false;

/* InvalidOid stands for all relations. */
static void
note_change(Datum arg, Oid relid)
{
	if (relid < FirstNormalObjectId)
		plans_are_stale = true;
}

static void
forget_plans(void)
{
	if (kept_context == NULL)
	{
		kept_context =
			AllocSetContextCreate(TopMemoryContext, "pg_starload kept plans",
								  ALLOCSET_DEFAULT_SIZES);
		CacheRegisterRelcacheCallback(note_change, (Datum) 0);
	}
	kept_plans = NIL;
	plans_are_stale = false;
	MemoryContextReset(kept_context);
}

static PlannedStmt *
find_plan(const char *sql)
{
	foreach_ptr(KeptPlan, plan, kept_plans)
		if (strcmp(plan->sql, sql) == 0)
			return plan->plan;
	return NULL;
}

/* Take the locks that planning would have. */
static void
lock_catalogs(const PlannedStmt *plan)
{
	foreach_ptr(const RangeTblEntry, entry, plan->rtable)
		if (entry->rtekind == RTE_RELATION)
			LockRelationOid(entry->relid, entry->rellockmode);
}

static void
plan_and_keep(Statement *query)
{
	int level = settings_override("enable_seqscan", "off");
	MemoryContext previous;
	KeptPlan *kept;

	(void) settings_override("enable_hashjoin", "off");
	(void) settings_override("enable_mergejoin", "off");
	(void) settings_override("enable_nestloop", "on");
	(void) settings_override("enable_indexscan", "on");
	query->generic = true;
	statement_plan(query);
	settings_restore(level);

	previous = MemoryContextSwitchTo(kept_context);
	kept = palloc(sizeof(KeptPlan));
	*kept = (KeptPlan){pstrdup(query->sql),
					   copyObject(linitial_node(PlannedStmt, query->plans))};
	kept_plans = lappend(kept_plans, kept);
	MemoryContextSwitchTo(previous);
}

/*
 * Give a plan to a query on the catalogs whose text holds no value of the
 * call.  The plan is good until the next call.
 */
void
use_kept_plan(Statement *query)
{
	PlannedStmt *plan = find_plan(query->sql);

	if (plan != NULL)
		lock_catalogs(plan);
	if (kept_context == NULL || plans_are_stale)
		forget_plans();

	if (plan != NULL && kept_plans != NIL)
		query->plans = list_make1(plan);
	else
		plan_and_keep(query);
}
