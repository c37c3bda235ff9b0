/*
 * lock_wait.c
 *	  Waiting for a strong lock without harm to a concurrent index build.
 *
 * CREATE INDEX CONCURRENTLY holds SHARE UPDATE EXCLUSIVE, and at its end waits
 * for every older snapshot.  A function cannot give up the snapshot of the
 * query that calls it, so waiting for a lock that conflicts with the build's
 * is a deadlock.  PostgreSQL would fail whichever began to wait last, which is
 * the build, and leave an invalid index.  Here the call fails instead.
 */
#include "postgres.h"

#include "commands/progress.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/backend_status.h"
#include "utils/syscache.h"
#include "utils/timeout.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "base/lock_wait.h"
#include "base/names.h"

/* Deadlock checks that we make in each deadlock_timeout. */
#define CHECKS_PER_TIMEOUT 3

typedef struct RelationLock
{
	Oid relid;
	LOCKMODE mode;
} RelationLock;

static volatile sig_atomic_t checks_to_log;

/* REINDEX TABLE reports the TOAST table while it works on that one's index. */
static bool
is_building_index(const PgBackendStatus *backend, Oid relid)
{
	Oid target = backend->st_progress_command_target;
	Oid toast = GetSysCacheOid1(RELOID, Anum_pg_class_reltoastrelid,
								ObjectIdGetDatum(relid));
	int64 command = backend->st_progress_param[PROGRESS_CREATEIDX_COMMAND];

	return backend->st_databaseid == MyDatabaseId &&
		   backend->st_progress_command == PROGRESS_COMMAND_CREATE_INDEX &&
		   (target == relid || (OidIsValid(toast) && target == toast)) &&
		   (command == PROGRESS_CREATEIDX_COMMAND_CREATE_CONCURRENTLY ||
			command == PROGRESS_CREATEIDX_COMMAND_REINDEX_CONCURRENTLY);
}

/* Queueing until the deadlock would stop the table's writers all that time. */
static void
refuse_during_index_build(Oid relid)
{
	pgstat_clear_backend_activity_snapshot();
	for (int i = 1; i <= pgstat_fetch_stat_numbackends(); i++)
	{
		const PgBackendStatus *backend =
			&pgstat_get_local_beentry_by_index(i)->backendStatus;

		if (is_building_index(backend, relid))
			ereport(
				ERROR, errcode(ERRCODE_T_R_DEADLOCK_DETECTED),
				errmsg(
					"cannot lock %s while an index is being built on it concurrently",
					relation_name(relid)),
				errdetail(
					"The build will wait for this transaction, so waiting for the build would deadlock."),
				errhint("Run the call again when the build has finished."));
	}
	pgstat_clear_backend_activity_snapshot();
}

/* Runs in a signal handler.  log_lock_waits would report every check. */
static void
check_for_deadlock(void)
{
	if (MyProc->waitLock == NULL)
		return;
	if (checks_to_log > 0)
		checks_to_log--;
	else
		log_lock_waits = false;
	CheckDeadLockAlert();
}

/*
 * Run something that may wait for a lock.  It keeps looking for a deadlock
 * meanwhile, and so finds one before the other side's own check is due.
 */
void
run_as_first_victim(void (*run)(void *arg), void *arg)
{
	static TimeoutId timer = MAX_TIMEOUTS;
	int interval = Max(DeadlockTimeout / CHECKS_PER_TIMEOUT, 1);
	bool logs_waits = log_lock_waits;

	if (timer == MAX_TIMEOUTS)
		timer = RegisterTimeout(USER_TIMEOUT, check_for_deadlock);
	if (get_timeout_active(timer))
	{
		run(arg);
		return;
	}
	checks_to_log = 1;
	PG_TRY();
	{
		enable_timeout_every(
			timer,
			TimestampTzPlusMilliseconds(GetCurrentTimestamp(), interval),
			interval);
		run(arg);
	}
	PG_FINALLY();
	{
		disable_timeout(timer, false);
		log_lock_waits = logs_waits;
	}
	PG_END_TRY();
}

static void
lock_relation(void *arg)
{
	const RelationLock *lock = arg;

	LockRelationOid(lock->relid, lock->mode);
}

void
wait_for_relation_lock(Oid relid, LOCKMODE mode)
{
	if (!DoLockModesConflict(mode, ShareUpdateExclusiveLock))
		LockRelationOid(relid, mode);
	else if (!ConditionalLockRelationOid(relid, mode))
	{
		refuse_during_index_build(relid);

		/* A build that is queued ahead of us is not visible yet. */
		run_as_first_victim(lock_relation, &(RelationLock){relid, mode});
	}
}
