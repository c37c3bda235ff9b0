/*
 * hidden_index.c
 *	  Indexes that are declared before their table's rows, and filled after.
 *
 * Nothing may change the catalogs while parallel workers run, so a worker
 * cannot run CREATE INDEX.  It can call the access method's build function,
 * which only writes the index's file.  So the caller creates the index on the
 * empty table, empties its file and marks it as not live, which keeps the
 * planner and the executor away from it until it is filled.
 *
 * The table is new or truncated in this transaction, so no other session
 * sees any of this, and it has no dead rows or broken HOT chains.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/storage.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/rights.h"
#include "index/hidden_index.h"
#include "index/index_fill.h"
#include "parallel/worker_safety.h"

static void
set_live(const HiddenIndex *index, bool live)
{
	Relation catalog = table_open(IndexRelationId, RowExclusiveLock);
	HeapTuple row =
		SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index->oid));
	Form_pg_index form;

	if (!HeapTupleIsValid(row))
		elog(ERROR, "cache lookup failed for index %u", index->oid);
	form = (Form_pg_index) GETSTRUCT(row);
	form->indislive = form->indisready = form->indisvalid = live;
	CatalogTupleUpdate(catalog, &row->t_self, row);
	CacheInvalidateRelcacheByRelid(index->table);
	table_close(catalog, RowExclusiveLock);
}

static HiddenIndex *
hide_index(Oid table, Oid oid)
{
	Relation relation = index_open(oid, AccessExclusiveLock);
	HiddenIndex *index = palloc(sizeof(HiddenIndex));
	Caller caller = act_as_owner_on_path(table);

	index->oid = oid;
	index->table = table;
	index->fillable = index_suits_worker(relation);
	index->is_plain = relation->rd_rel->relam < FirstNormalObjectId &&
					  !relation->rd_index->indisexclusion;
	index->cost = index_row_cost(relation);
	act_as_caller(caller);

	if (index->is_plain)
		RelationTruncate(relation, 0);
	index_close(relation, NoLock);
	set_live(index, false);
	return index;
}

/*
 * Hide the indexes of an empty plain heap that this transaction created
 * or truncated.
 * Returns a List of HiddenIndex.
 */
List *
hide_indexes(Oid relid)
{
	Relation table = table_open(relid, NoLock);
	List *indexes = RelationGetIndexList(table);
	List *hidden = NIL;

	table_close(table, NoLock);
	foreach_oid(index, indexes)
		hidden = lappend(hidden, hide_index(relid, index));
	CommandCounterIncrement();
	return hidden;
}

/* Build a fillable index, checking its uniqueness.  Workers may call this. */
void
hidden_index_fill(Oid table, Oid index, RowCounter counter, void *arg)
{
	elog(DEBUG1, "filling hidden index %s", get_rel_name(index));
	counter(index_fill(table, index), arg);
}

/*
 * Put an index into use, building it now unless it was fillable.  Unlike
 * REINDEX from PostgreSQL 17, our own build leaves functions their
 * search_path.
 */
void
hidden_index_reveal(const HiddenIndex *index)
{
	if (index->is_plain && !index->fillable)
		(void) index_fill(index->table, index->oid);
	if (index->is_plain)
		set_live(index, true);
	else
		compat_reindex_index(index->oid, get_rel_persistence(index->table));
	CommandCounterIncrement();
}
