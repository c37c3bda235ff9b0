/*
 * locking.c
 *	  Finding and locking the sources and targets of a copy.
 *
 * A transaction keeps a lock on everything that it reads, creates or drops,
 * and the server's table of locks has a fixed size.  A copy that cannot fit
 * is refused at the start, rather than after most of its work.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "base/locks.h"
#include "base/rights.h"
#include "copy/locking.h"
#include "copy/targets.h"

/* SQL's advisory locks have 1 or 2 in this field of their tag. */
#define NAME_LOCK_KIND 0x534C

/* What DROP also locks: a table's two types, and a foreign key's triggers. */
#define TYPES_PER_TABLE 2
#define TRIGGERS_PER_KEY 4

static void
require_room(const CopyPlan *plan, int64 needed)
{
	if (!plan->spec->dry_run)
		require_lock_table_room("copy", list_length(plan->set->tables),
								needed);
}

/* The locks on a table's copy, with its TOAST table, indexes and sequences. */
static int64
locks_to_create(const TableDefinition *table)
{
	int64 locks = 1 + list_length(table->indexes);
	bool toast = false;

	foreach_ptr(const Column, column, table->columns)
	{
		locks += list_length(column->sequences);
		toast = toast || column->type_oid >= FirstGenbkiObjectId ||
				get_typstorage(column->type_oid) != TYPSTORAGE_PLAIN;
	}
	return locks + (toast ? 2 : 0);
}

/* Assume that the table to be replaced is defined like the source. */
static int64
locks_to_drop(const TableDefinition *table)
{
	return locks_to_create(table) + TYPES_PER_TABLE +
		   list_length(table->constraints) +
		   list_length(table->foreign_keys) * (1 + TRIGGERS_PER_KEY);
}

/* With the model read, estimate all the locks that the copy will hold. */
void
require_room_for_locks(const CopyPlan *plan)
{
	bool local = plan->source->remote == NULL;
	int64 needed = list_length(plan->transfers);

	if (local)
		needed += list_length(plan->set->sequences);
	foreach_ptr(const Table, table, plan->set->tables)
	{
		needed += locks_to_create(table->definition);
		if (local)
			needed += 1 + list_length(table->definition->indexes);
		if (plan->spec->if_exists == EXISTS_REPLACE &&
			OidIsValid(target_of(plan, table)))
			needed += locks_to_drop(table->definition);
	}
	require_room(plan, needed);
}

static int
compare_names(const ListCell *a, const ListCell *b)
{
	return strcmp(lfirst(a), lfirst(b));
}

/* Of two copies into a new schema, the second must find that it exists. */
static void
lock_new_schemas(const CopyPlan *plan)
{
	List *names = NIL;

	foreach_ptr(const Transfer, transfer, plan->transfers)
	{
		const char *name = plan_target_schema(plan, transfer->table);

		if (strcmp(name, "pg_temp") != 0 &&
			!OidIsValid(get_namespace_oid(name, true)))
			names = lappend(names, unconstify(char *, name));
	}
	list_sort(names, compare_names);
	foreach_ptr(const char, name, names)
		lock_schema_name(name);
}

/*
 * Copies to one table must queue even when it does not exist yet, or is about
 * to be dropped, so they lock its name.
 */
static void
lock_target_names(const CopyPlan *plan)
{
	List *hashes = NIL;

	lock_new_schemas(plan);
	foreach_ptr(Transfer, transfer, plan->transfers)
	{
		const char *name = transfer->target_name;

		hashes = lappend_oid(
			hashes, hash_bytes((const unsigned char *) name, strlen(name)));
	}
	list_sort(hashes, list_oid_cmp);
	foreach_oid(hash, hashes)
	{
		LOCKTAG tag;

		SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, 0, hash, NAME_LOCK_KIND);
		(void) LockAcquire(&tag, ExclusiveLock, false, false);
	}
	AcceptInvalidationMessages();
}

/* The OIDs of a local source's tables, if the caller may read them. */
static List *
local_sources(const CopyPlan *plan)
{
	if (plan->source->remote != NULL)
		return NIL;
	foreach_ptr(Transfer, transfer, plan->transfers)
		require_any_column_right(transfer->table->oid, ACL_SELECT);
	return table_oids(plan->set->tables);
}

static void
take_locks(const CopyPlan *plan, List *existing)
{
	LockSet locks = {NIL};

	if (plan->source->remote == NULL)
	{
		foreach_ptr(Table, table, plan->set->roots)
			lockset_add(&locks, table->oid, AccessShareLock);
	}
	foreach_oid(oid, existing)
		lockset_add(&locks, oid,
					plan->spec->dry_run ? AccessShareLock :
										  AccessExclusiveLock);
	lockset_acquire(&locks);
}

/*
 * Read the set, make its transfers, and lock the sources and the targets that
 * exist, whose OIDs are the result.  Tables can change while we wait, so look
 * again until nothing new turns up.
 */
List *
lock_tables(CopyPlan *plan)
{
	const CopySpec *spec = plan->spec;
	TableChoice choice = {spec->tables, spec->whole,  spec->exclude,
						  spec->links,	spec->follow, .acts_on_rows = true};
	List *locked = NIL;
	MemoryContext attempt = AllocSetContextCreate(
		CurrentMemoryContext, "pg_starload table set", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous;

	if (plan->source->remote != NULL)
		plan->set = tableset_read_locked(plan->source, &choice);
	for (;;)
	{
		List *needed;
		List *existing;

		/* Only the last reading is kept. */
		MemoryContextReset(attempt);
		previous = MemoryContextSwitchTo(attempt);
		if (plan->source->remote == NULL)
			plan->set = tableset_read(plan->source, &choice);
		plan_transfers(plan);
		MemoryContextSwitchTo(previous);
		needed = local_sources(plan);
		require_room(plan, list_length(needed) +
							   list_length(plan->set->tables) +
							   list_length(plan->transfers));

		/* Only a role that may write a table gets to lock its name. */
		existing = targets_find(plan);
		needed = list_concat(needed, existing);
		if (!spec->dry_run)
			lock_target_names(plan);
		if (!equal(existing, targets_find(plan)))
			continue;

		if (equal(needed, locked))
			return existing;
		take_locks(plan, existing);
		locked = needed;
	}
}
