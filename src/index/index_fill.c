/*
 * index_fill.c
 *	  Building an index into its empty file, with no change to the catalogs.
 *
 * This is the part of CREATE INDEX that a parallel worker can do.
 */
#include "postgres.h"

#include "access/amapi.h"
#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "optimizer/optimizer.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/rights.h"
#include "index/index_fill.h"
#include "index/presort.h"

typedef struct IndexBuild
{
	Relation table;
	Relation index;
	int64 rows; /* how many it has read */
} IndexBuild;

/* Comparing text and the like takes several times longer than integers. */
int
index_row_cost(Relation index)
{
	int cost = 0;

	for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
		cost += TupleDescAttr(RelationGetDescr(index), i)->attbyval ? 1 : 4;
	return cost;
}

/* A table that was only loaded is as full as its first page throughout. */
static int64
estimate_rows(Relation table)
{
	int64 pages = RelationGetNumberOfBlocks(table);
	Buffer buffer;
	int64 rows;

	if (pages == 0)
		return 0;
	buffer = ReadBuffer(table, 0);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	rows = pages * PageGetMaxOffsetNumber(BufferGetPage(buffer));
	UnlockReleaseBuffer(buffer);
	return rows;
}

static void
call_ambuild(void *arg)
{
	IndexBuild *build = arg;
	IndexInfo *info = BuildIndexInfo(build->index);

	/* Outside a parallel operation, the build may start its own workers. */
	if (!IsInParallelMode() && build->index->rd_rel->relam == BTREE_AM_OID)
		info->ii_ParallelWorkers = plan_create_index_workers(
			RelationGetRelid(build->table), RelationGetRelid(build->index));

	build->rows = (int64) build->index->rd_indam
					  ->ambuild(build->table, build->index, info)
					  ->heap_tuples;
}

int64
index_fill(Oid table, Oid index)
{
	IndexBuild build = {0};
	Caller caller;

	build.table = table_open(table, ShareLock);
	build.index = index_open(index, AccessExclusiveLock);
	caller = act_as_owner_on_path(table);
	build_presorted(build.table, index, estimate_rows(build.table),
					call_ambuild, &build);
	act_as_caller(caller);
	index_close(build.index, AccessExclusiveLock);
	table_close(build.table, ShareLock);
	return build.rows;
}
