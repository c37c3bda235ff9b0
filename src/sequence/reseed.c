/*
 * reseed.c
 *	  Making sequences continue right after the last key in use.
 *
 * The lock on a sequence waits for every transaction that has drawn from it,
 * and the locks on its tables for those that supply keys of their own.  The
 * latest snapshot then sees every key, at any isolation level.
 *
 * Only its owner may move a sequence.  When another role refreshes a table,
 * the sequence restarts where it stands, so that the load's keys still roll
 * back.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "sequence/maximum.h"
#include "sequence/position.h"
#include "sequence/reseed.h"
#include "sequence/sequence_block.h"

/* The end of the range that the sequence moves towards. */
static int64
end_of(const FormData_pg_sequence *options)
{
	return options->seqincrement > 0 ? options->seqmax : options->seqmin;
}

/* Does the sequence reach a only after b? */
static bool
comes_after(const FormData_pg_sequence *options, int64 a, int64 b)
{
	return options->seqincrement > 0 ? a > b : a < b;
}

/* Unsigned, because it can pass the range of int64. */
static uint64
distance(int64 a, int64 b)
{
	return (uint64) Max(a, b) - (uint64) Min(a, b);
}

/* The first value after key that is a whole number of steps from origin. */
static NextKey
step_past(const FormData_pg_sequence *options, int64 origin, int64 key)
{
	uint64 step = distance(options->seqincrement, 0);
	uint64 ahead;
	NextKey next;

	Assert(step > 0);
	ahead = step - distance(key, origin) % step;

	next.exists = ahead <= distance(key, end_of(options));
	next.value = (int64) (options->seqincrement > 0 ? (uint64) key + ahead :
													  (uint64) key - ahead);
	return next;
}

/* reseed_add_locks() has checked the caller's rights. */
NextKey
sequence_next_key(Oid sequence)
{
	FormData_pg_sequence options = sequence_catalog_row(sequence);
	SequenceState state = sequence_peek(sequence);
	NextKey next;

	if (!state.is_called)
		return (NextKey){true, state.last_value};

	next = step_past(&options, state.last_value, state.last_value);
	if (!next.exists && options.seqcycle)
		return (NextKey){true, options.seqincrement > 0 ? options.seqmin :
														  options.seqmax};
	return next;
}

/* A column's last value that is not beyond the end of the sequence. */
static bool
read_last_in_range(const KeyColumn *key, const FormData_pg_sequence *options,
				   int64 *last)
{
	const char *name = get_attname(key->relid, key->column, false);
	bool rising = options->seqincrement > 0;

	/* The plain maximum is much quicker to find, and nearly always will do. */
	if (rising)
	{
		if (!column_maximum(key->relid, name, last))
			return false;
		if (*last <= end_of(options))
			return true;
	}
	return query_integer(
		psprintf("SELECT pg_catalog.%1$s(%2$s)::pg_catalog.int8 FROM %3$s"
				 " WHERE %2$s OPERATOR(pg_catalog.%4$s) (%5$lld)",
				 rising ? "max" : "min", quote_identifier(name),
				 relation_name(key->relid),
				 rising ? "<=" : ">=", (long long) end_of(options)),
		last);
}

static void
warn_of_unreadable(const KeyColumn *key)
{
	ereport(
		WARNING,
		errmsg("sequence %s is not rewound", relation_name(key->sequence)),
		errdetail(
			"Column \"%s\" of %s draws from it, and the values drawn cannot be read from that column.",
			get_attname(key->relid, key->column, false),
			relation_name(key->relid)),
		errhint("Give that column a sequence of its own."));
}

/*
 * The first value that comes after the keys of every column.  Keys before the
 * start, such as an unknown member's -1, do not count.
 */
static NextKey
first_free_key(const FormData_pg_sequence *options, NextKey current)
{
	NextKey next = {true, options->seqstart};
	ListCell *cell;

	foreach(cell, key_columns_of_sequence(options->seqrelid))
	{
		const KeyColumn *key = lfirst(cell);
		NextKey needed = current;
		int64 last;

		if (!key->readable)
			warn_of_unreadable(key);
		else if (read_last_in_range(key, options, &last) &&
				 !comes_after(options, options->seqstart, last))
			needed = step_past(options, options->seqstart, last);
		else
			continue;

		if (!needed.exists)
			return needed;
		if (comes_after(options, needed.value, next.value))
			next = needed;
	}
	return next;
}

/*
 * RESTART gives the sequence new storage, which rolls back with whatever is
 * drawn from it later, and voids the values that other sessions have cached.
 * setval() does neither, so this runs even if the value stays the same.
 */
static void
restart(const FormData_pg_sequence *options, NextKey next)
{
	int64 value = next.exists ? next.value : end_of(options);

	sequence_restart(options->seqrelid, psprintf("%lld", (long long) value));
	if (!next.exists)
		DirectFunctionCall2(setval_oid, ObjectIdGetDatum(options->seqrelid),
							Int64GetDatum(value));
}

/* Check that the caller may rewind the sequences of these columns. */
void
reseed_require_ownership(List *keys)
{
	ListCell *cell;

	foreach(cell, keys)
		require_owner(((const KeyColumn *) lfirst(cell))->sequence,
					  "Rewinding a sequence");
}

/* As for INSERT, an identity column needs no right on its sequence. */
static void
require_right_to_draw(const KeyColumn *key)
{
	Oid table;
	int32 column;

	if (compat_owns_relation(key->sequence, GetUserId()) ||
		(sequenceIsOwned(key->sequence, DEPENDENCY_INTERNAL, &table,
						 &column) &&
		 table == key->relid))
		return;
	if (pg_class_aclcheck(key->sequence, GetUserId(),
						  ACL_USAGE | ACL_UPDATE) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_SEQUENCE,
					   get_rel_name(key->sequence));
}

static void
require_right_to_read(List *users)
{
	ListCell *cell;

	foreach(cell, users)
	{
		const KeyColumn *key = lfirst(cell);

		if (!key->readable)
			continue;
		require_any_column_right(key->relid, ACL_SELECT);
		require_column_right(key->relid, key->column, ACL_SELECT);
		require_all_rows_visible(key->relid);
	}
}

/* Check the caller's rights, ownership aside, and add the locks. */
void
reseed_add_locks(List *keys, LockSet *locks)
{
	ListCell *cell;
	ListCell *user;

	foreach(cell, keys)
	{
		Oid sequence = ((const KeyColumn *) lfirst(cell))->sequence;
		List *users = key_columns_of_sequence(sequence);

		require_right_to_draw(lfirst(cell));
		require_right_to_read(users);
		lockset_add(locks, sequence, ShareRowExclusiveLock);
		foreach(user, users)
		{
			const KeyColumn *key = lfirst(user);

			if (key->readable && may_share_lock(key->relid))
				lockset_add(locks, key->relid, WriterLock);
		}
	}
}

static const Reseeded *
find_reseeded(List *results, Oid sequence)
{
	ListCell *cell;

	foreach(cell, results)
	{
		const Reseeded *result = lfirst(cell);

		if (result->key->sequence == sequence)
			return result;
	}
	return NULL;
}

/* With those locks held, reseed each sequence once. */
List *
reseed_columns(List *keys, bool dry_run)
{
	List *results = NIL;
	ListCell *cell;

	foreach(cell, keys)
	{
		const KeyColumn *key = lfirst(cell);
		const Reseeded *earlier = find_reseeded(results, key->sequence);
		Reseeded *result = palloc(sizeof(Reseeded));

		CHECK_FOR_INTERRUPTS();
		if (earlier != NULL)
			*result = *earlier;
		else
		{
			FormData_pg_sequence options = sequence_catalog_row(key->sequence);

			result->old_next = sequence_next_key(key->sequence);
			result->new_next = first_free_key(&options, result->old_next);
			if (!dry_run)
				restart(&options, result->new_next);
		}
		result->key = key;
		results = lappend(results, result);
	}
	return results;
}

/* For a role that does not own the sequence. */
static void
restart_in_place(KeyColumn *key, bool must_rewind)
{
	FormData_pg_sequence options = sequence_catalog_row(key->sequence);
	NextKey next = sequence_next_key(key->sequence);
	Caller caller;

	if (must_rewind)
	{
		NextKey free = first_free_key(&options, next);

		if (free.exists &&
			(!next.exists || comes_after(&options, next.value, free.value)))
			reseed_require_ownership(list_make1(key));
	}
	caller = act_as_owner(key->sequence);
	restart(&options, next);
	act_as_caller(caller);
}

/*
 * Reseed ahead of a load.  A sequence that the caller does not own stays where
 * it is, or is an error if must_rewind and that would leave a gap.
 */
void
reseed_for_load(List *keys, bool must_rewind)
{
	List *owned = NIL;
	ListCell *cell;

	foreach(cell, keys)
	{
		KeyColumn *key = lfirst(cell);

		if (compat_owns_relation(key->sequence, GetUserId()))
			owned = lappend(owned, key);
		else
			restart_in_place(key, must_rewind);
	}
	reseed_columns(owned, false);
}

/* Reseed every sequence that the tables draw from.  A dry run only reads. */
List *
reseed_tables(List *relids, bool dry_run)
{
	LockSet locks = {NIL};
	List *keys = NIL;
	ListCell *cell;

	if (!dry_run)
		PreventCommandIfReadOnly("reseed()");
	foreach(cell, relids)
		keys = list_concat(keys, key_columns_of_table(lfirst_oid(cell)));
	reseed_require_ownership(keys);
	reseed_add_locks(keys, &locks);
	if (!dry_run)
		lockset_acquire(&locks);
	return reseed_columns(keys, dry_run);
}
