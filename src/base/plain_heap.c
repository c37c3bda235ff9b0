/*
 * plain_heap.c
 *	  Telling plain heap tables from those that an extension has taken over.
 *
 * Citus keeps a table's rows on other servers, and TimescaleDB keeps them in
 * chunks, which it may compress.  The catalog still shows an ordinary heap,
 * but that heap is empty or incomplete: its pages, size, indexes and TIDs say
 * nothing about the table.  Only a planned statement reaches the rows.
 *
 * Any such extension has to change the table's plans, so we need no list of
 * names: we plan a read and a write, and look at what the planner returns.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "optimizer/paths.h"
#include "optimizer/planner.h"
#include "parser/analyze.h"
#include "parser/parse_relation.h"
#include "parser/parsetree.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "base/plain_heap.h"

/*
 * Any planner hook makes us ask, and pg_stat_statements has one.  A call asks
 * about its few tables many times, so answers are kept until the statement
 * ends or any table's definition changes.
 */
#define KEPT_ANSWERS 61

typedef struct Answer
{
	Oid relid;
	bool taken;
	TimestampTz statement;
	uint64 changes;
} Answer;

static Answer answers[KEPT_ANSWERS];
static uint64 table_changes = 0; /* 0 until they are being counted */

static void
count_change(Datum arg, Oid relid)
{
	table_changes++;
}

/*
 * Plan "SELECT FROM table" or "INSERT INTO table DEFAULT VALUES".  The query
 * is built from a parse tree and not rewritten, so that it needs no rights,
 * takes no lock that a reader would not, and meets no rule or policy.
 */
static PlannedStmt *
plan_probe(Relation table, CmdType command)
{
	ParseState *parser = make_parsestate(NULL);
	bool reads = command == CMD_SELECT;

	/*
	 * ONLY leaves a parent's children out of the answer.  It is not used
	 * otherwise, because TimescaleDB takes it to mean a chunk's bare heap.
	 */
	ParseNamespaceItem *item = addRangeTableEntryForRelation(
		parser, table, AccessShareLock, NULL,
		reads && !table->rd_rel->relhassubclass, reads);
	Query *query;

	addNSItemToQuery(parser, item, reads, false, false);
	query = transformStmt(parser, (Node *) makeNode(SelectStmt));
	query->commandType = command;
	query->resultRelation = reads ? 0 : item->p_rtindex;
	return pg_plan_query(query, "", 0, NULL);
}

/* Is this a plan that PostgreSQL alone could have made for the SELECT? */
static bool
reads_own_storage(const PlannedStmt *read, Oid relid)
{
	switch (nodeTag(read->planTree))
	{
		case T_SeqScan:
		case T_IndexScan:
		case T_IndexOnlyScan:
		case T_BitmapHeapScan:
			return rt_fetch(((Scan *) read->planTree)->scanrelid, read->rtable)
					   ->relid == relid;
		case T_Result:
			/* A partitioned table has no rows of its own. */
			return get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE &&
				   outerPlan(read->planTree) == NULL;
		default:
			return false;
	}
}

/* Likewise for the INSERT. */
static bool
writes_own_storage(const PlannedStmt *write, Oid relid)
{
	return IsA(write->planTree, ModifyTable) &&
		   rt_fetch(linitial_int(write->resultRelations), write->rtable)
				   ->relid == relid;
}

static bool
extension_changes_plans(Oid relid)
{
	MemoryContext context;
	MemoryContext previous;
	Relation table;
	Oid user;
	int security;
	int level;
	bool taken;

	context = AllocSetContextCreate(CurrentMemoryContext, "starload probe",
									ALLOCSET_DEFAULT_SIZES);
	previous = MemoryContextSwitchTo(context);
	table = relation_open(relid, AccessShareLock);

	/* Planning runs the owner's functions; lend them no superuser's rights. */
	GetUserIdAndSecContext(&user, &security);
	if (superuser())
		SetUserIdAndSecContext(table->rd_rel->relowner,
							   security | SECURITY_RESTRICTED_OPERATION);
	level = NewGUCNestLevel();
	taken = !reads_own_storage(plan_probe(table, CMD_SELECT), relid) ||
			!writes_own_storage(plan_probe(table, CMD_INSERT), relid);
	AtEOXact_GUC(false, level);
	SetUserIdAndSecContext(user, security);
	relation_close(table, NoLock);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(context);
	return taken;
}

/*
 * Does an extension read or write this table in its own way?  If so, reach it
 * only through SQL, and use neither ONLY nor ctid nor tableoid there.  The
 * answer is about this table, not about its partitions or children.
 */
bool
table_is_taken_over(Oid relid)
{
	char kind = get_rel_relkind(relid);
	Answer *kept = &answers[relid % KEPT_ANSWERS];
	Answer answer = {relid, false, GetCurrentStatementStartTimestamp()};

	if (planner_hook == NULL && set_rel_pathlist_hook == NULL &&
		create_upper_paths_hook == NULL)
		return false;
	if (!RELKIND_HAS_TABLE_AM(kind) && kind != RELKIND_PARTITIONED_TABLE)
		return false;
	if (table_changes == 0)
	{
		CacheRegisterRelcacheCallback(count_change, (Datum) 0);
		table_changes++;
	}
	if (kept->relid == relid && kept->statement == answer.statement &&
		kept->changes == table_changes)
		return kept->taken;

	answer.changes = table_changes;
	answer.taken = extension_changes_plans(relid);
	*kept = answer;
	return answer.taken;
}

/*
 * Does this table's own heap hold exactly its rows?  Only then may code read
 * or write its pages, judge it by its size, or use its indexes directly.
 */
bool
table_is_plain_heap(Relation table)
{
	return table->rd_tableam == GetHeapamTableAmRoutine() &&
		   !table_is_taken_over(RelationGetRelid(table));
}
