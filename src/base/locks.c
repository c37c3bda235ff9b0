/*
 * locks.c
 *	  Taking all of a call's locks at once.
 *
 * One global order keeps our own calls from deadlocking, but other sessions
 * lock in any order: an INSERT takes its table and then its sequence, or a
 * child and then its parent.  So we try not to wait while holding anything.
 * When a lock is busy we let go of the others, wait for that one, and go
 * round again.  Steady traffic could starve that, so after some rounds we
 * queue for each lock in OID order, but for sequences after all tables, as an
 * INSERT does.
 */
#include "postgres.h"

#include "access/twophase.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/lock.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/locks.h"

#define POLITE_ROUNDS 20

typedef struct LockRequest
{
	Oid relid;
	LOCKMODE mode;
	bool is_sequence;
} LockRequest;

static int
compare_requests(const ListCell *a, const ListCell *b)
{
	const LockRequest *left = lfirst(a);
	const LockRequest *right = lfirst(b);

	if (left->is_sequence != right->is_sequence)
		return left->is_sequence ? 1 : -1;
	if (left->relid != right->relid)
		return left->relid < right->relid ? -1 : 1;

	/* The stronger mode first, so that the weaker is no upgrade. */
	return right->mode - left->mode;
}

static List *
add_request(List *requests, Oid relid, LOCKMODE mode)
{
	LockRequest *request = palloc(sizeof(LockRequest));

	request->relid = relid;
	request->mode = mode;
	request->is_sequence = get_rel_relkind(relid) == RELKIND_SEQUENCE;
	return lappend(requests, request);
}

/*
 * Ask for a lock on a table or sequence, and on its partitions and
 * inheritance children.  Check the caller's rights first.
 */
void
lockset_add(LockSet *set, Oid relid, LOCKMODE mode)
{
	set->requests = add_request(set->requests, relid, mode);
}

static List *
with_descendants(List *roots)
{
	List *requests = NIL;

	foreach_ptr(const LockRequest, request, roots)
		foreach_oid(member, find_all_inheritors(request->relid, NoLock, NULL))
			requests = add_request(requests, member, request->mode);
	list_sort(requests, compare_requests);
	return requests;
}

/* Take every lock and return NULL, or take none and return the busy one. */
static const LockRequest *
try_all(List *requests)
{
	for (int i = 0; i < list_length(requests); i++)
	{
		const LockRequest *request = list_nth(requests, i);

		if (ConditionalLockRelationOid(request->relid, request->mode))
			continue;
		while (i-- > 0)
		{
			const LockRequest *taken = list_nth(requests, i);

			UnlockRelationOid(taken->relid, taken->mode);
		}
		return request;
	}
	return NULL;
}

/* Take the locks, until the end of the transaction. */
void
lockset_acquire(LockSet *set)
{
	List *requests = with_descendants(set->requests);
	const LockRequest *busy = try_all(requests);

	for (int round = 0; busy != NULL && round < POLITE_ROUNDS; round++)
	{
		const LockRequest *awaited = busy;

		LockRelationOid(awaited->relid, awaited->mode);
		busy = try_all(requests);
		UnlockRelationOid(awaited->relid, awaited->mode);
	}
	foreach_ptr(const LockRequest, request, busy != NULL ? requests : NIL)
		LockRelationOid(request->relid, request->mode);

	foreach_ptr(const LockRequest, request, set->requests)
	{
		if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(request->relid)))
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", request->relid),
				errdetail(
					"It may have been dropped while this call waited for its lock."));

		/* Partitions may have been attached while we waited. */
		(void) find_all_inheritors(request->relid, request->mode, NULL);
	}
}

/* Refuse at the start a job whose locks would fill the server's lock table. */
void
require_lock_table_room(const char *verb, int tables, int64 locks)
{
	int64 processes = (int64) MaxBackends + max_prepared_xacts;

	if (locks > max_locks_per_xact * processes)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("too many tables to %s in one transaction", verb),
			errdetail(
				"The %d tables need about %lld locks, and the server has room for %lld.",
				tables, (long long) locks,
				(long long) (max_locks_per_xact * processes)),
			errhint(
				"Raise max_locks_per_transaction to at least %lld, or %s fewer tables in each transaction.",
				(long long) (locks * 5 / 4 / processes + 1), verb));
}

/* Do our locks keep other sessions from changing any row of the table? */
bool
table_is_held_still(Oid relid)
{
	foreach_oid(member, find_all_inheritors(relid, NoLock, NULL))
	{
		LOCKTAG tag;
		bool held = false;

		SET_LOCKTAG_RELATION(tag, MyDatabaseId, member);
		for (LOCKMODE mode = ShareLock; mode <= MaxLockMode && !held; mode++)
			held = compat_lock_is_held(&tag, mode);
		if (!held)
			return false;
	}
	return true;
}
