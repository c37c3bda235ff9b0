/*
 * locks.c
 *	  Taking all of a call's locks at once.
 *
 * One global order keeps our own calls from deadlocking, but other sessions
 * lock in any order: an INSERT takes its table and then its sequence, or a
 * child and then its parent.  So we try not to wait while holding anything.
 * When a lock is busy we let go of the others, wait for that one, and go
 * round again.  Steady traffic could starve that, so after some rounds we
 * queue for each lock in OID order: the queues of loads, then tables, then
 * sequences, which an INSERT also takes last.
 *
 * The queue of a table's loads is an advisory lock, which VACUUM, index builds
 * and plain writers never ask for.
 */
#include "postgres.h"

#include "access/twophase.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/lock.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/lock_wait.h"
#include "base/locks.h"

/* Each round can wait for a whole transaction of each steady writer. */
#define POLITE_ROUNDS 4

/* SQL's advisory locks have 1 or 2 in this field of their tag. */
#define QUEUE_LOCK_KIND 0x5351

/* Sets our lock on a schema's name apart from PostgreSQL's on its OID. */
#define SCHEMA_NAME_LOCK 1

/* In the order in which they are taken. */
typedef enum LockKind
{
	LOCK_QUEUE,
	LOCK_TABLE,
	LOCK_SEQUENCE
} LockKind;

typedef struct LockRequest
{
	LockKind kind;
	Oid relid;
	LOCKMODE mode;
	bool descends; /* to partitions and inheritance children */
} LockRequest;

static int
compare_requests(const ListCell *a, const ListCell *b)
{
	const LockRequest *left = lfirst(a);
	const LockRequest *right = lfirst(b);

	if (left->kind != right->kind)
		return left->kind < right->kind ? -1 : 1;
	if (left->relid != right->relid)
		return left->relid < right->relid ? -1 : 1;

	/* The stronger mode first, so that the weaker is no upgrade. */
	return right->mode - left->mode;
}

static List *
add_request(List *requests, LockRequest request)
{
	return lappend(requests,
				   memcpy(palloc(sizeof(request)), &request, sizeof(request)));
}

static LockKind
kind_of(Oid relid)
{
	return get_rel_relkind(relid) == RELKIND_SEQUENCE ? LOCK_SEQUENCE :
														LOCK_TABLE;
}

/*
 * Ask for a lock on a table or sequence, and on its partitions and
 * inheritance children.  Check the caller's rights first.
 */
void
lockset_add(LockSet *set, Oid relid, LOCKMODE mode)
{
	set->requests = add_request(
		set->requests, (LockRequest){kind_of(relid), relid, mode, true});
}

/* Likewise, but leave each partition to the statement that touches it. */
void
lockset_add_alone(LockSet *set, Oid relid, LOCKMODE mode)
{
	set->requests = add_request(
		set->requests, (LockRequest){kind_of(relid), relid, mode, false});
}

/*
 * Ask for a place among a table's loads.  The load of a partition also meets
 * those of the tables above it, but not those of its siblings.  QUEUE_ALONE
 * meets even those, as no weaker mode waits for an append above.
 */
void
lockset_add_queue(LockSet *set, Oid relid, QueuePlace place)
{
	LockRequest request = {LOCK_QUEUE, relid, (LOCKMODE) place, false};

	set->requests = add_request(set->requests, request);
	if (!get_rel_relispartition(relid))
		return;
	if (place == QUEUE_KEYED)
		request.mode = RowExclusiveLock;
	foreach_oid(ancestor, get_partition_ancestors(relid))
	{
		request.relid = ancestor;
		set->requests = add_request(set->requests, request);
	}
}

static List *
with_descendants(List *roots)
{
	List *requests = NIL;

	foreach_ptr(const LockRequest, root, roots)
		foreach_oid(member, root->descends ? find_all_inheritors(
												 root->relid, NoLock, NULL) :
											 list_make1_oid(root->relid))
			requests = add_request(
				requests, (LockRequest){root->kind, member, root->mode});
	list_sort(requests, compare_requests);
	return requests;
}

static LOCKTAG
queue_tag(Oid relid)
{
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, RelationRelationId, relid,
						 QUEUE_LOCK_KIND);
	return tag;
}

static bool
take(const LockRequest *request, bool wait)
{
	LOCKTAG tag = queue_tag(request->relid);

	if (request->kind == LOCK_QUEUE)
		return LockAcquire(&tag, request->mode, false, !wait) !=
			   LOCKACQUIRE_NOT_AVAIL;
	if (!wait)
		return ConditionalLockRelationOid(request->relid, request->mode);
	wait_for_relation_lock(request->relid, request->mode);
	return true;
}

static void
release(const LockRequest *request)
{
	LOCKTAG tag = queue_tag(request->relid);

	if (request->kind == LOCK_QUEUE)
		(void) LockRelease(&tag, request->mode, false);
	else
		UnlockRelationOid(request->relid, request->mode);
}

/* Take every lock and return NULL, or take none and return the busy one. */
static const LockRequest *
try_all(List *requests)
{
	for (int i = 0; i < list_length(requests); i++)
	{
		const LockRequest *request = list_nth(requests, i);

		if (take(request, false))
			continue;
		while (i-- > 0)
			release(list_nth(requests, i));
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

		(void) take(awaited, true);
		busy = try_all(requests);
		release(awaited);
	}
	foreach_ptr(const LockRequest, request, busy != NULL ? requests : NIL)
		(void) take(request, true);

	/* Neither a queue nor a lock that was held already does this. */
	AcceptInvalidationMessages();
	foreach_ptr(const LockRequest, request, set->requests)
	{
		if (!SearchSysCacheExists1(RELOID, ObjectIdGetDatum(request->relid)))
			ereport(
				ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
				errmsg("relation with OID %u does not exist", request->relid),
				errdetail(
					"It may have been dropped while this call waited for its lock."));

		/* Partitions may have been attached while we waited. */
		if (request->descends)
			(void) find_all_inheritors(request->relid, request->mode, NULL);
	}
}

/* Take the locks only if none of them is busy. */
bool
lockset_try(LockSet *set)
{
	return try_all(with_descendants(set->requests)) == NULL;
}

/* What does not exist cannot be locked, so its creators queue on the name. */
void
lock_schema_name(const char *name)
{
	LockDatabaseObject(
		NamespaceRelationId,
		hash_bytes((const unsigned char *) name, (int) strlen(name)),
		SCHEMA_NAME_LOCK, ExclusiveLock);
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

static bool
writers_are_locked_out(Oid relid)
{
	LOCKTAG tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
	for (LOCKMODE mode = ShareLock; mode <= MaxLockMode; mode++)
		if (compat_lock_is_held(&tag, mode))
			return true;
	return false;
}

/* Do our locks keep other sessions from changing any row of the table? */
bool
table_is_held_still(Oid relid)
{
	if (!writers_are_locked_out(relid))
		return false;
	foreach_oid(member, find_all_inheritors(relid, NoLock, NULL))
		if (!writers_are_locked_out(member))
			return false;
	return true;
}
