/*
 * load_locks.c
 *	  The rights and locks that a load needs before it starts.
 *
 * Writers of the target queue.  Its parents get a SHARE lock
 * where the caller could take one, which saves locking their rows one by one.
 * None of this waits while it holds a lock, not even the weakest: the session
 * that we wait for may be about to truncate or alter the table.
 */
#include "postgres.h"

#include "access/relation.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/names.h"
#include "base/rights.h"
#include "load/load.h"
#include "load/lookup_request.h"

void
require_loadable_table(Oid relid)
{
	char kind = get_rel_relkind(relid);

	if (kind != RELKIND_RELATION && kind != RELKIND_PARTITIONED_TABLE &&
		kind != RELKIND_FOREIGN_TABLE)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("%s is not a table", relation_name(relid)),
				errdetail_relkind_not_supported(kind));
}

static void
lock_for_writing(Oid relid, LockSet *locks)
{
	if (get_rel_persistence(relid) != RELPERSISTENCE_TEMP)
		PreventCommandIfReadOnly("INSERT");
	lockset_add(locks, relid, WriterLock);
}

List *
load_lookup_tables(const LoadSpec *spec)
{
	Relation target = relation_open(spec->target, AccessShareLock);
	List *tables = NIL;
	ListCell *cell;

	foreach(cell, lookup_requests_all(spec, target))
		tables = list_append_unique_oid(
			tables, ((LookupRequest *) lfirst(cell))->dimension);
	relation_close(target, AccessShareLock);
	return tables;
}

static void
lock_dimension(const LookupRequest *request, LockSet *locks)
{
	Oid relid = request->dimension;

	/* A role that may not insert fails later, if it turns out to infer. */
	if (request->on_missing == MISSING_INFER &&
		has_any_column_right(relid, ACL_INSERT))
		lockset_add(locks, relid, WriterLock);
	else if (request->key != NULL && may_share_lock(relid))
		lockset_add(locks, relid, ShareLock);
}

void
load_add_locks(const LoadSpec *spec, LockSet *locks)
{
	Relation target;
	List *lookups;
	const Surrogate *surrogate;
	ListCell *cell;

	require_any_column_right(spec->target, ACL_INSERT);
	require_any_column_right(spec->target, ACL_SELECT);
	require_loadable_table(spec->target);
	if (OidIsValid(spec->rejects))
	{
		require_any_column_right(spec->rejects, ACL_INSERT);
		require_loadable_table(spec->rejects);
		if (spec->rejects == spec->target)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("rejects must be another table than the target"));
	}

	target = relation_open(spec->target, AccessShareLock);
	lookups = lookup_requests_all(spec, target);
	surrogate = surrogate_find(target, spec->surrogate);
	relation_close(target, AccessShareLock);
	if (spec->dry_run)
		return;

	lock_for_writing(spec->target, locks);
	if (OidIsValid(spec->rejects))
		lock_for_writing(spec->rejects, locks);
	if (surrogate != NULL)
	{
		surrogate_require_rights(surrogate);
		surrogate_add_locks(surrogate, locks);
	}
	foreach(cell, lookups)
		lock_dimension(lfirst(cell), locks);
}
