/*
 * position.c
 *	  Making a sequence continue where another stands.
 */
#include "postgres.h"

#include "access/table.h"
#include "common/int.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/fmgrprotos.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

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
	FormData_pg_sequence options = sequence_catalog_row(sequence);
	bool rising = options.seqincrement > 0;
	int64 last;

	foreach_ptr(const KeyColumn, key, key_columns_of_sequence(sequence))
		if (key->readable &&
			key_column_last(key, rising,
							rising ? options.seqmax : options.seqmin, &last))
			sequence_advance_to(sequence, last);
}

/* Move a sequence on to a position, unless it is beyond that already. */
static void
catch_up(Oid sequence, const SequencePosition *position)
{
	int step = sequence_catalog_row(sequence).seqincrement > 0 ? 1 : -1;
	int64 last;

	if (!pg_sub_s64_overflow(position->state.last_value,
							 position->state.is_called ? 0 : step, &last))
		sequence_advance_to(sequence, last);
	if (position->restarted)
		pass_keys_in_use(sequence);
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
	if (try_following_exactly(sequence, position, reloaded))
		return;
	if (pg_class_aclcheck(sequence, GetUserId(), ACL_UPDATE) != ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_SEQUENCE,
					   relation_name(sequence));
	catch_up(sequence, position);
}

/* Likewise for a column's, which may take no more than rights on its table. */
void
sequence_follow_reload(Relation table, AttrNumber column,
					   const SequencePosition *position, List *reloaded)
{
	Oid sequence = column_sequence(table, column);

	if (!type_can_be_surrogate(get_atttype(RelationGetRelid(table), column)))
		sequence_follow(sequence, position, reloaded);
	else if (!try_following_exactly(sequence, position, reloaded))
	{
		surrogate_require_rights(surrogate_of_column(table, column));
		catch_up(sequence, position);
	}
}

/* Move the sequence that a column draws from past all its keys in use. */
void
sequence_pass_keys(Oid sequence, bool is_identity)
{
	/* One that cycles is meant to give its values again. */
	if (sequence_catalog_row(sequence).seqcycle)
		return;
	if (!is_identity &&
		pg_class_aclcheck(sequence, GetUserId(), ACL_USAGE | ACL_UPDATE) !=
			ACLCHECK_OK)
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_SEQUENCE,
					   relation_name(sequence));
	pass_keys_in_use(sequence);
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
