/*
 * position.c
 *	  Making a sequence continue where another stands.
 */
#include "postgres.h"

#include "access/table.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/names.h"
#include "sequence/key_columns.h"
#include "sequence/maximum.h"
#include "sequence/position.h"
#include "sequence/reservation.h"
#include "sequence/surrogate.h"

/* Move a sequence past the keys in the columns that draw from it. */
static void
pass_keys_in_use(Oid sequence)
{
	bool rising = sequence_catalog_row(sequence).seqincrement > 0;
	int64 last;

	foreach_ptr(const KeyColumn, key, key_columns_of_sequence(sequence))
		if (rising && key->readable &&
			key_column_last(key, true, PG_INT64_MAX, &last))
			sequence_advance_to(sequence, last);
}

void
sequence_set_position(Oid sequence, const SequencePosition *position)
{
	(void) DirectFunctionCall3(setval3_oid, ObjectIdGetDatum(sequence),
							   Int64GetDatum(position->state.last_value),
							   BoolGetDatum(position->state.is_called));
	if (position->restarted)
		pass_keys_in_use(sequence);
}

static bool
is_used_only_by(Oid sequence, List *relids)
{
	foreach_ptr(SequenceUse, use, sequence_uses_of(sequence))
		if (!list_member_oid(relids, use->relid))
			return false;
	return true;
}

/* Restart at value, or at the start if that is empty. */
void
sequence_restart(Oid sequence, const char *value)
{
	char *name = relation_name(sequence);
	MemoryContext context = CurrentMemoryContext;

	PG_TRY();
	{
		run_command(psprintf("ALTER SEQUENCE %s RESTART %s", name, value));
	}
	PG_CATCH();
	{
		ErrorData *error;

		/* Citus refuses with no SQLSTATE, and does not name the sequence. */
		if (geterrcode() != ERRCODE_INTERNAL_ERROR)
			PG_RE_THROW();
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		error->sqlerrcode = ERRCODE_FEATURE_NOT_SUPPORTED;
		error->detail = error->message;
		error->message = psprintf("cannot restart sequence %s", name);
		error->hint =
			"Load the table with load_fact or load_dimension, or drop the default that draws from the sequence.";
		ReThrowError(error);
	}
	PG_END_TRY();
}

/*
 * Only its owner may rewind a sequence, and only if all its keys were just
 * replaced.  Otherwise it is enough that it gives no key that is in use.
 */
static bool
try_following_exactly(Oid sequence, const SequencePosition *position,
					  List *reloaded)
{
	if (reloaded == NIL || !compat_owns_relation(sequence, GetUserId()) ||
		!is_used_only_by(sequence, reloaded) || reserved_by_others(sequence))
		return false;

	/* After RESTART, setval() rolls back with the transaction. */
	sequence_restart(sequence, "");
	sequence_set_position(sequence, position);
	return true;
}

/* Move a sequence after the tables in reloaded, if any, got new rows. */
void
sequence_follow(Oid sequence, const SequencePosition *position, List *reloaded)
{
	SequenceState state = position->state;

	if (try_following_exactly(sequence, position, reloaded))
		return;
	if (pg_class_aclcheck(sequence, GetUserId(), ACL_UPDATE) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_SEQUENCE,
					   relation_name(sequence));
	if (state.is_called || state.last_value > PG_INT64_MIN)
		sequence_advance_to(sequence, state.last_value - !state.is_called);
	if (position->restarted)
		pass_keys_in_use(sequence);
}

/* Likewise for a column's, which may take no more than rights on its table. */
void
sequence_follow_reload(Relation table, AttrNumber column,
					   const SequencePosition *position, List *reloaded)
{
	Oid sequence = column_sequence(table, column);
	SequenceState state = position->state;

	if (!try_following_exactly(sequence, position, reloaded) &&
		(state.is_called || state.last_value > PG_INT64_MIN))
	{
		Surrogate *surrogate = surrogate_of_column(table, column);

		surrogate_require_rights(surrogate);
		surrogate_pass(surrogate, state.last_value - !state.is_called);
		if (position->restarted)
			pass_keys_in_use(sequence);
	}
}

/* Move a column's sequence past the keys that the column holds. */
void
sequence_pass_column(Oid relid, AttrNumber column)
{
	Relation table = table_open(relid, AccessShareLock);
	int64 last;

	if (type_can_be_surrogate(get_atttype(relid, column)) &&
		OidIsValid(column_sequence(table, column)) &&
		column_maximum(relid, get_attname(relid, column, false), &last))
	{
		Surrogate *surrogate = surrogate_of_column(table, column);

		surrogate_require_rights(surrogate);
		surrogate_pass(surrogate, last);
	}
	table_close(table, NoLock);
}
