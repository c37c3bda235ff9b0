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

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/names.h"
#include "base/rights.h"
#include "schema/catalog.h"
#include "sequence/position.h"
#include "sequence/reseed.h"
#include "sequence/reservation.h"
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

static uint64
step_of(const FormData_pg_sequence *options)
{
	uint64 step = distance(options->seqincrement, 0);

	Assert(step > 0);
	return step;
}

/* The first value after key that is a whole number of steps from origin. */
static NextKey
step_past(const FormData_pg_sequence *options, int64 origin, int64 key)
{
	uint64 step = step_of(options);
	uint64 ahead;
	NextKey next;

	ahead = comes_after(options, origin, key) ?
				(distance(key, origin) - 1) % step + 1 :
				step - distance(key, origin) % step;

	next.exists = ahead <= distance(key, end_of(options));
	next.value = (int64) (options->seqincrement > 0 ? (uint64) key + ahead :
													  (uint64) key - ahead);
	return next;
}

/* Likewise, but key itself will do. */
static NextKey
step_from(const FormData_pg_sequence *options, int64 origin, int64 key)
{
	if (distance(key, origin) % step_of(options) == 0)
		return (NextKey){true, key};
	return step_past(options, origin, key);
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

/* Whichever the sequence reaches later. */
static NextKey
later_of(const FormData_pg_sequence *options, NextKey a, NextKey b)
{
	return !a.exists || (b.exists && comes_after(options, a.value, b.value)) ?
			   a :
			   b;
}

static bool
goes_back(const FormData_pg_sequence *options, NextKey from, NextKey to)
{
	return to.exists &&
		   (!from.exists || comes_after(options, from.value, to.value));
}

/* Keys before the start, such as an unknown member's -1, do not count. */
static bool
read_last_key(const KeyColumn *key, const FormData_pg_sequence *options,
			  int64 end, int64 *last)
{
	return key->readable &&
		   key_column_last(key, options->seqincrement > 0, end, last) &&
		   !comes_after(options, options->seqstart, *last);
}

/* The first value that a call has deleted from these columns. */
static NextKey
first_deleted_key(const FormData_pg_sequence *options, int64 origin,
				  List *keys, Snapshot before)
{
	NextKey first = {false, 0};

	foreach_ptr(const KeyColumn, key, keys)
	{
		NextKey found;

		found.exists = query_integer_under(
			key_column_query(key, options->seqincrement < 0,
							 Min(options->seqstart, end_of(options)),
							 Max(options->seqstart, end_of(options))),
			before, &found.value);
		if (goes_back(options, first, found))
			first = found;
	}
	return first.exists ? step_from(options, origin, first.value) : first;
}

/*
 * The first value that comes after the keys of every column.  If a deletion
 * has left its tables empty, their earlier keys may be in a detached partition
 * or an archive, so only those that it deleted are known to be free.
 *
 * Steps count from where the sequence stands, not from its START: a RESTART
 * may have given it the even keys, while another server draws the odd ones.
 */
static NextKey
first_free_key(const FormData_pg_sequence *options, List *keys,
			   NextKey current, const Deletion *deletion)
{
	int64 origin = current.exists ?
					   current.value :
					   sequence_peek(options->seqrelid).last_value;
	NextKey next = step_from(options, origin, options->seqstart);
	NextKey floor;
	List *emptied = NIL;
	bool keys_remain = false;
	int64 last;

	foreach_ptr(KeyColumn, key, keys)
	{
		bool deleted_from =
			deletion && oid_map_get(deletion->members, key->relid) != NULL;

		if (read_last_key(key, options, end_of(options), &last))
		{
			next = later_of(options, next, step_past(options, origin, last));
			keys_remain |= deleted_from;
		}
		else if (deleted_from && key->readable)
			emptied = lappend(emptied, key);
	}
	if (deletion == NULL || !goes_back(options, current, next))
		return next;

	floor = keys_remain ?
				next :
				first_deleted_key(options, origin, emptied, deletion->before);
	if (reserved_here(options->seqrelid, &last) && last >= options->seqstart &&
		last <= options->seqmax)
		floor = later_of(options, floor, step_past(options, origin, last));
	return later_of(options, next,
					goes_back(options, current, floor) ? floor : current);
}

static bool
warn_not_rewound(Oid sequence, const char *detail, const char *hint)
{
	ereport(WARNING,
			errmsg("sequence %s is not rewound", relation_name(sequence)),
			errdetail_internal("%s", detail), errhint("%s", hint));
	return false;
}

/* Do the columns show every value that is spoken for?  If not, say why. */
static bool
may_go_back(const FormData_pg_sequence *options, List *keys)
{
	if (options->seqcycle)
		return warn_not_rewound(
			options->seqrelid,
			"It cycles, so its greatest key need not be the last one drawn.",
			"Alter it to NO CYCLE.");
	if (reserved_by_others(options->seqrelid))
		return warn_not_rewound(
			options->seqrelid,
			"Another session has called reserve_keys() on it, and may not have used those keys yet.",
			"It can be rewound once that session has ended.");
	foreach_ptr(const KeyColumn, key, keys)
		if (!key->readable)
			return warn_not_rewound(
				options->seqrelid,
				psprintf(
					"Column \"%s\" of %s draws from it, and the values drawn cannot be read from that column.",
					get_attname(key->relid, key->column, false),
					relation_name(key->relid)),
				"Give that column a sequence of its own.");
	return true;
}

static bool
is_in_use(const FormData_pg_sequence *options, List *keys, int64 value)
{
	int64 last;

	foreach_ptr(const KeyColumn, key, keys)
		if (read_last_key(key, options, value, &last) && last == value)
			return true;
	return false;
}

/* Where a sequence should continue.  deletion is NULL for reseed(). */
static NextKey
choose_next_key(const FormData_pg_sequence *options, NextKey current,
				const Deletion *deletion)
{
	List *keys = key_columns_of_sequence(options->seqrelid);
	NextKey next = first_free_key(options, keys, current, deletion);

	if (goes_back(options, current, next))
		return may_go_back(options, keys) ? next : current;

	/* After a wrap, the greatest keys are those of the round before. */
	if (options->seqcycle &&
		!(next.exists && is_in_use(options, keys, current.value)))
		return current;
	return next;
}

static bool
was_restarted_here(Oid sequence)
{
	Relation relation = relation_open(sequence, AccessShareLock);
	bool restarted =
		compat_new_storage_subid(relation) == GetCurrentSubTransactionId();

	relation_close(relation, AccessShareLock);
	return restarted;
}

/* The last value that the sequence can give from where it stands. */
static int64
final_value(const FormData_pg_sequence *options)
{
	int64 end = end_of(options);
	int64 rest =
		(int64) (distance(end, sequence_peek(options->seqrelid).last_value) %
				 step_of(options));

	return options->seqincrement > 0 ? end - rest : end + rest;
}

/*
 * RESTART gives the sequence new storage, which rolls back with whatever is
 * drawn from it later, and voids the values that other sessions have cached.
 * setval() does neither, so this runs even if the value stays the same.
 * Once in a subtransaction is enough.  Each leaves versions of catalog rows,
 * which all later calls of the transaction would have to step over.
 */
static void
restart(const FormData_pg_sequence *options, NextKey next)
{
	int64 value = next.exists ? next.value : final_value(options);

	if (!was_restarted_here(options->seqrelid) ||
		pg_class_aclcheck(options->seqrelid, GetUserId(), ACL_UPDATE) !=
			ACLCHECK_OK)
	{
		sequence_restart(options->seqrelid,
						 psprintf("%lld", (long long) value));
		if (next.exists)
			return;
	}
	DirectFunctionCall3(setval3_oid, ObjectIdGetDatum(options->seqrelid),
						Int64GetDatum(value), BoolGetDatum(!next.exists));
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

/* With those locks held: does each sequence follow its last key already? */
bool
sequences_are_in_place(List *keys)
{
	foreach_ptr(const KeyColumn, key, keys)
	{
		FormData_pg_sequence options = sequence_catalog_row(key->sequence);
		NextKey current = sequence_next_key(key->sequence);
		NextKey next = first_free_key(
			&options, key_columns_of_sequence(key->sequence), current, NULL);

		if (!current.exists || !next.exists || next.value != current.value)
			return false;
	}
	return true;
}

/*
 * With those locks held, reseed each sequence once.  One that the caller does
 * not own stays where it is, or is an error if must_rewind and that would
 * leave a gap.
 */
void
reseed_after_delete(List *keys, const Deletion *deletion, bool must_rewind)
{
	List *done = NIL;

	foreach_ptr(KeyColumn, key, keys)
	{
		FormData_pg_sequence options = sequence_catalog_row(key->sequence);
		NextKey current;
		Caller caller;

		CHECK_FOR_INTERRUPTS();
		if (list_member_oid(done, key->sequence))
			continue;
		done = lappend_oid(done, key->sequence);
		current = sequence_next_key(key->sequence);
		if (compat_owns_relation(key->sequence, GetUserId()))
		{
			restart(&options, choose_next_key(&options, current, deletion));
			continue;
		}
		if (must_rewind &&
			goes_back(&options, current,
					  choose_next_key(&options, current, deletion)))
			reseed_require_ownership(list_make1(key));
		caller = act_as_owner(key->sequence);
		restart(&options, current);
		act_as_caller(caller);
	}
}

/* Fill in a result, from an earlier one for its sequence if there is any. */
static void
reseed_column(Reseeded *result, HTAB *done, bool dry_run)
{
	Oid sequence = result->key->sequence;
	const Reseeded *earlier = oid_map_get(done, sequence);
	FormData_pg_sequence options = sequence_catalog_row(sequence);

	CHECK_FOR_INTERRUPTS();
	result->old_next =
		earlier ? earlier->old_next : sequence_next_key(sequence);
	result->new_next = earlier ?
						   earlier->new_next :
						   choose_next_key(&options, result->old_next, NULL);
	if (earlier == NULL && !dry_run)
		restart(&options, result->new_next);
	oid_map_put(done, sequence, result);
}

/* Reseed every sequence that the tables draw from.  A dry run only reads. */
List *
reseed_tables(List *relids, bool dry_run)
{
	LockSet locks = {NIL};
	HTAB *done = oid_map_create(0);
	List *results = NIL;

	if (!dry_run)
		PreventCommandIfReadOnly("reseed()");
	foreach_oid(relid, relids)
	{
		List *keys = key_columns_of_table(relid);

		reseed_require_ownership(keys);
		reseed_add_locks(keys, &locks);
		for (int i = 0; i < Max(list_length(keys), 1); i++)
		{
			Reseeded *result = palloc0(sizeof(Reseeded));

			result->key = keys ? list_nth(keys, i) : NULL;
			result->relid = keys ? result->key->relid : relid;
			results = lappend(results, result);
		}
	}
	if (!dry_run)
		lockset_acquire(&locks);
	foreach_ptr(Reseeded, result, results)
		if (result->key != NULL)
			reseed_column(result, done, dry_run);
	return results;
}
