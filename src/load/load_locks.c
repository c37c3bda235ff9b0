/*
 * load_locks.c
 *	  The rights and locks that a load needs.
 *
 * A load takes the locks of an INSERT, and a place in its target's queue, so
 * it disturbs neither VACUUM nor an index build.  It locks other writers out
 * only if nothing else would keep them from repeating a key: a surrogate has
 * no sequence, or no unique index guards the business key.
 *
 * The locks are chosen before the source is opened, and taken while no other
 * is held, not even the weakest: the session that we wait for may be about to
 * truncate or alter the table.  In the rare case that the plan then shows the
 * choice to be too weak, the lock is raised before the target is read.
 */
#include "postgres.h"

#include "access/relation.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/plain_heap.h"
#include "base/rights.h"
#include "load/key_guard.h"
#include "load/load_locks.h"

/* From so many rows on, locking a parent's rows one by one is a real cost. */
#define LARGE_LOAD_ROWS 10000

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

void
require_rejects_table(const LoadSpec *spec)
{
	if (!OidIsValid(spec->rejects))
		return;
	require_any_column_right(spec->rejects, ACL_INSERT);
	require_loadable_table(spec->rejects);
	if (spec->rejects == spec->target)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("rejects must be another table than the target"));
}

static void
add_insert_lock(Oid relid, LockSet *locks)
{
	if (get_rel_persistence(relid) != RELPERSISTENCE_TEMP)
		PreventCommandIfReadOnly("INSERT");
	lockset_add_alone(locks, relid, RowExclusiveLock);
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

static bool
is_append(const LoadSpec *spec)
{
	return spec->key == NULL ? spec->kind != LOAD_DIMENSION :
							   parse_names(spec->key, "key") == NIL;
}

/* The keys that plan_key() may choose, each a list of columns. */
static List *
possible_keys(const LoadSpec *spec, Relation target,
			  const Surrogate *surrogate, const Bitmapset *history)
{
	AttrNumber own =
		surrogate ? surrogate->column : default_filled_key(target);
	List *keys = NIL;

	if (spec->key != NULL)
		return list_make1(key_from_names(target, spec->key, history));
	foreach_ptr(
		UniqueKey, key,
		unique_keys(target, own ? bms_make_singleton(own) : NULL, history))
		if (!bms_is_member(0, key->set))
			keys = lappend(keys, key->columns);
	if (keys == NIL && own != InvalidAttrNumber && !spec->inferring)
		keys = list_make1(list_make1_int(own));
	return keys;
}

static bool
key_looks_guarded(const LoadSpec *spec, Relation target,
				  const Surrogate *surrogate)
{
	KeyUse use = {.adds_past_versions = spec->changed_at != NULL,
				  .among_members = true};

	if (spec->kind == LOAD_DIMENSION)
		use.validity =
			validity_find(target, spec->validity, spec->history, false);
	foreach_ptr(
		List, key,
		possible_keys(spec, target, surrogate, validity_columns(use.validity)))
	{
		use.columns = key;
		if (key_guard(target, &use) != KEY_UNGUARDED)
			return true;
	}
	return false;
}

/* Will new keys follow the table's maximum, with no sequence to claim them? */
static bool
lacks_sequence(const LoadSpec *spec, Relation target,
			   const Surrogate *surrogate)
{
	if (surrogate != NULL)
		return !OidIsValid(surrogate->sequence);
	return spec->kind == LOAD_DIMENSION && spec->surrogate == NULL &&
		   default_filled_key(target) == InvalidAttrNumber;
}

static void
add_target_locks(const LoadSpec *spec, Relation target,
				 const Surrogate *surrogate, LockSet *locks)
{
	bool appends = is_append(spec);

	add_insert_lock(spec->target, locks);
	if (surrogate != NULL)
		surrogate_add_locks(surrogate, locks);
	if (spec->kind != LOAD_PERIOD)
		lockset_add_queue(locks, spec->target,
						  appends ? QUEUE_APPEND : QUEUE_KEYED);
	if (spec->kind == LOAD_PERIOD || lacks_sequence(spec, target, surrogate) ||
		!(appends || key_looks_guarded(spec, target, surrogate)))
		lockset_add(locks, spec->target, WriterLock);
}

/* The first column that a sequence fills, as a surrogate; NULL if none. */
static Surrogate *
counted_column(Relation table)
{
	for (int i = 1; i <= RelationGetNumberOfAttributes(table); i++)
		if (OidIsValid(column_sequence(table, (AttrNumber) i)) &&
			type_can_be_surrogate(column_of(table, (AttrNumber) i)->atttypid))
			return surrogate_of_column(table, (AttrNumber) i);
	return NULL;
}

/* A role that may not insert fails later, if it turns out to infer. */
static void
add_inference_locks(const LookupRequest *request, LockSet *locks)
{
	LoadSpec *spec;
	Relation dimension;

	if (request->on_missing != MISSING_INFER ||
		!has_any_column_right(request->dimension, ACL_INSERT))
		return;
	spec = load_spec_create(LOAD_DIMENSION, request->dimension);
	spec->validity = request->validity;
	spec->history = request->history;
	spec->inferring = true;

	dimension = relation_open(spec->target, AccessShareLock);
	add_target_locks(spec, dimension, counted_column(dimension), locks);
	relation_close(dimension, AccessShareLock);
}

/* Does the load put off locking its dimensions until it has to infer? */
static bool
infers_unlocked(const LoadSpec *spec)
{
	return spec->kind == LOAD_FACT && is_append(spec);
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
	require_rejects_table(spec);

	target = relation_open(spec->target, AccessShareLock);
	lookups = lookup_requests_all(spec, target);
	surrogate = surrogate_find(target, spec->surrogate);
	if (!spec->dry_run)
	{
		add_target_locks(spec, target, surrogate, locks);
		if (surrogate != NULL)
			surrogate_require_rights(surrogate);
		if (OidIsValid(spec->rejects))
			add_insert_lock(spec->rejects, locks);
		foreach(cell, infers_unlocked(spec) ? NIL : lookups)
			add_inference_locks(lfirst(cell), locks);
	}
	relation_close(target, AccessShareLock);
}

/*
 * A load that is under way may have looked its versions up already, so rekey
 * waits for appends too.  Without TIDs it could not tell that a row has
 * changed.
 */
void
load_add_rekey_locks(Oid relid, LockSet *locks)
{
	bool has_tids = get_rel_relkind(relid) != RELKIND_FOREIGN_TABLE &&
					!table_is_taken_over(relid);

	lockset_add_queue(locks, relid, QUEUE_ALONE);
	if (has_tids)
		lockset_add_alone(locks, relid, RowExclusiveLock);
	else
		lockset_add(locks, relid, WriterLock);
}

void
load_lock_out_writers(const LoadPlan *plan)
{
	LockSet locks = {NIL};

	lockset_add(&locks, plan->spec->target, WriterLock);
	lockset_acquire(&locks);
}

/*
 * Take what the plan needs beyond the locks that are held.  Returns true if a
 * key with a null part must still call load_lock_out_writers().
 */
bool
load_confirm_locks(const LoadPlan *plan)
{
	const LoadSpec *spec = plan->spec;
	KeyUse use = {plan->stored_key, plan->validity, spec->changed_at != NULL,
				  plan->members != NULL};
	LockSet locks = {NIL};
	KeyGuard guard = KEY_GUARDED;

	if (spec->dry_run || spec->kind == LOAD_PERIOD)
		return false;
	if (plan->nkeys > 0)
		guard = key_guard(plan->target, &use);
	if (plan->surrogate != NULL)
		surrogate_add_locks(plan->surrogate, &locks);
	if (guard == KEY_UNGUARDED ||
		(plan->surrogate != NULL && !OidIsValid(plan->surrogate->sequence)))
		lockset_add(&locks, spec->target, WriterLock);
	lockset_acquire(&locks);
	return guard == KEY_GUARDED_UNLESS_NULL &&
		   !table_is_held_still(spec->target);
}

bool
load_infers_unlocked(const LoadPlan *plan)
{
	foreach_ptr(const Lookup, lookup, plan->lookups)
		if (lookup->request->on_missing == MISSING_INFER)
			return infers_unlocked(plan->spec) && !plan->spec->dry_run;
	return false;
}

/* All at once, as another load may come to its dimensions in another order. */
void
load_lock_inferred(const LoadPlan *plan)
{
	LockSet locks = {NIL};

	foreach_ptr(const Lookup, lookup, plan->lookups)
		add_inference_locks(lookup->request, &locks);
	lockset_acquire(&locks);
}

static bool
has_user_triggers(Relation table)
{
	const TriggerDesc *desc = table->trigdesc;

	for (int i = 0; desc != NULL && i < desc->numtriggers; i++)
		if (!desc->triggers[i].tgisinternal &&
			desc->triggers[i].tgenabled != TRIGGER_DISABLED)
			return true;
	return false;
}

/*
 * For so many rows, lock each parent as a whole if the caller could and if
 * nobody is in the way.  Otherwise the key check locks the rows that it finds.
 * A trigger may write to a parent, as to keep a total there, and two loads
 * that had both locked it would then deadlock.
 */
void
load_hold_parents(const LoadPlan *plan, int64 rows)
{
	if (rows < LARGE_LOAD_ROWS || plan->spec->dry_run ||
		has_user_triggers(plan->target))
		return;
	foreach_ptr(const ForeignKey, key, plan->foreign_keys)
	{
		LockSet locks = {NIL};

		if (key->parent == plan->spec->target || !may_share_lock(key->parent))
			continue;
		lockset_add(&locks, key->parent, ShareLock);
		(void) lockset_try(&locks);
	}
}
