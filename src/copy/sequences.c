/*
 * sequences.c
 *	  Making the copies' sequences continue where the source's stand.
 *
 * Sequences know no snapshots.  Read after the copy's snapshot is taken, each
 * stands at or past every key that the copy sees, unless it was restarted in
 * between, as by a reseed.  Its copy is then also moved past the copied keys.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgrprotos.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/resowner.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/names.h"
#include "copy/reading.h"
#include "copy/safety.h"
#include "copy/sequences.h"
#include "copy/statements.h"
#include "schema/catalog.h"
#include "sequence/key_columns.h"
#include "sequence/maximum.h"
#include "sequence/sequence_block.h"
#include "sequence/surrogate.h"

#define READ_ATTEMPTS 3

typedef struct Position
{
	const Sequence *source;
	int64 last_value;
	bool is_called;
	bool restarted; /* since the copy's snapshot */
} Position;

/* Query this server, and take a file that ends too soon for no rows. */
static List *
query_vanishing_file(Connection *source, const char *sql)
{
	MemoryContext context = CurrentMemoryContext;
	ResourceOwner owner = CurrentResourceOwner;
	List *volatile rows = NIL;

	BeginInternalSubTransaction(NULL);
	MemoryContextSwitchTo(context);
	PG_TRY();
	{
		rows = connection_query(source, sql);
		ReleaseCurrentSubTransaction();
	}
	PG_CATCH();
	{
		ErrorData *error;

		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
		CurrentResourceOwner = owner;
		if (error->sqlerrcode != ERRCODE_DATA_CORRUPTED)
			ReThrowError(error);
	}
	PG_END_TRY();
	MemoryContextSwitchTo(context);
	CurrentResourceOwner = owner;
	return rows;
}

/*
 * A restart waits for no reader, and empties the old file as it commits.  A
 * lock against that would hold the copy up for a whole refresh, so read again.
 */
static char **
select_state(Connection *source, const Sequence *sequence)
{
	char *sql =
		psprintf("SELECT last_value, is_called FROM %s", sequence->qualified);
	List *rows = NIL;

	for (int i = 0; source->remote == NULL && rows == NIL && i < READ_ATTEMPTS;
		 i++)
	{
		AcceptInvalidationMessages();
		rows = query_vanishing_file(source, sql);
	}
	if (rows == NIL)
		rows = connection_query(source, sql);
	if (rows == NIL)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("sequence %s was restarted while it was read",
					   sequence->qualified),
				errhint("Retry the transaction."));
	return linitial(rows);
}

/* USAGE shows only the last value given out, and nothing before the first. */
static Position *
read_position(Connection *source, const Sequence *sequence, char **rights)
{
	Position *position = palloc0(sizeof(Position));
	char **row = NULL;

	position->source = sequence;
	if (value_bool(rights[0]))
		row = select_state(source, sequence);
	else if (value_bool(rights[1]))
		row = linitial(
			catalog_query(source, "SELECT pg_sequence_last_value('%u'), true",
						  sequence->oid));

	if (row == NULL || row[0] == NULL)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for sequence %s", sequence->qualified),
			errdetail("Its copy has to continue where it stands."),
			errhint("Ask its owner to grant SELECT on it."));
	position->last_value = pg_strtoint64(row[0]);
	position->is_called = value_bool(row[1]);
	return position;
}

static void
note_restart(TupleTableSlot *row, void *positions)
{
	bool isnull;
	int64 number = DatumGetInt64(slot_getattr(row, 1, &isnull));

	((Position *) list_nth(positions, (int) number - 1))->restarted = true;
}

/* A restart gives a sequence another file than the snapshot shows. */
static void
find_restarts(const CopyPlan *plan, List *oids, List *positions)
{
	if (oids == NIL)
		return;
	reading_run(
		plan, linitial(plan->transfers),
		psprintf(
			"SELECT s.n FROM pg_catalog.unnest(%s) WITH ORDINALITY AS s (oid, n)"
			" JOIN pg_catalog.pg_class c ON c.oid OPERATOR(pg_catalog.=) s.oid"
			" WHERE c.relfilenode OPERATOR(pg_catalog.<>)"
			" pg_catalog.pg_relation_filenode(s.oid)",
			oid_array(oids)),
		note_restart, positions);
}

/* Where the source's sequences stand, for sequences_set(). */
List *
sequences_read(const CopyPlan *plan)
{
	int level = connection_begin_catalog();
	List *oids = NIL;
	List *positions = NIL;
	List *rights;
	ListCell *cell;
	ListCell *row;

	foreach(cell, plan->set->sequences)
		oids = lappend_oid(oids, ((Sequence *) lfirst(cell))->oid);
	rights = catalog_query_of(plan->source, oids,
							  "SELECT has_sequence_privilege(oid, 'SELECT'),"
							  " has_sequence_privilege(oid, 'USAGE')"
							  " FROM unnest($1) AS oid");
	forboth(cell, plan->set->sequences, row, rights)
		positions = lappend(
			positions, read_position(plan->source, lfirst(cell), lfirst(row)));
	find_restarts(plan, oids, positions);
	connection_end_catalog(level);
	return positions;
}

/* Move a sequence past the keys in the columns that draw from it. */
static void
pass_copied_keys(Oid sequence)
{
	int64 increment;
	int64 limit;
	int64 last;
	ListCell *cell;

	sequence_range(sequence, &increment, &limit);
	foreach(cell, key_columns_of_sequence(sequence))
	{
		const KeyColumn *key = lfirst(cell);

		if (increment > 0 && key->readable &&
			column_maximum(key->relid,
						   get_attname(key->relid, key->column, false),
						   &last) &&
			last <= limit)
			sequence_advance_to(sequence, last);
	}
}

static void
set_position(Oid sequence, const Position *position)
{
	(void) DirectFunctionCall3(setval3_oid, ObjectIdGetDatum(sequence),
							   Int64GetDatum(position->last_value),
							   BoolGetDatum(position->is_called));
	if (position->restarted)
		pass_copied_keys(sequence);
}

/* Could a table that keeps its rows have keys from this sequence? */
static bool
has_other_users(const CopyPlan *plan, Oid sequence)
{
	int level = connection_begin_catalog();
	List *targets = NIL;
	List *others;
	ListCell *cell;

	foreach(cell, plan->transfers)
		targets = list_concat(
			targets, with_partitions(((Transfer *) lfirst(cell))->target));
	others = catalog_query(
		connection_open(NULL),
		"SELECT FROM pg_depend d JOIN pg_attrdef a ON a.oid = d.objid"
		" WHERE d.classid = 'pg_attrdef'::regclass AND a.adrelid <> ALL (%s)"
		" AND d.refclassid = 'pg_class'::regclass AND d.refobjid = '%u'",
		oid_array(targets), sequence);
	connection_end_catalog(level);
	return others != NIL;
}

static bool
is_source_sequence(const CopyPlan *plan, Oid sequence)
{
	ListCell *cell;

	foreach(cell, plan->set->sequences)
	{
		if (((Sequence *) lfirst(cell))->oid == sequence)
			return plan->source->is_this_database;
	}
	return false;
}

/*
 * Only its owner may rewind a sequence, and only if all its keys were just
 * replaced.  Otherwise it is enough that it gives no key that is in use.
 */
static void
move_kept_sequence(const CopyPlan *plan, Relation table, AttrNumber column,
				   const Position *position)
{
	Oid sequence = column_sequence(table, column);

	if (!OidIsValid(sequence) || is_source_sequence(plan, sequence))
		return;
	if (compat_owns_relation(sequence, GetUserId()) &&
		!has_other_users(plan, sequence))
	{
		/* After RESTART, setval() rolls back with the transaction. */
		run_command(
			psprintf("ALTER SEQUENCE %s RESTART", relation_name(sequence)));
		set_position(sequence, position);
	}
	else if (position->is_called || position->last_value > PG_INT64_MIN)
	{
		Surrogate *surrogate = surrogate_of_column(table, column);

		surrogate_require_rights(surrogate);
		surrogate_pass(surrogate, position->last_value - !position->is_called);
		if (position->restarted)
			pass_copied_keys(sequence);
	}
}

/* A kept table's sequences are found by column, whatever they are called. */
static void
move_for_kept_table(const CopyPlan *plan, const Transfer *transfer,
					const Position *position)
{
	Relation table = table_open(transfer->target, NoLock);
	ListCell *cell;

	foreach(cell, transfer->table->definition->columns)
	{
		const Column *source = lfirst(cell);
		AttrNumber column;

		if (!list_member_ptr(source->sequences, position->source))
			continue;
		column = find_column(RelationGetDescr(table), source->name,
							 transfer->target_name);
		if (column != InvalidAttrNumber)
			move_kept_sequence(plan, table, column, position);
	}
	table_close(table, NoLock);
}

void
sequences_set(const CopyPlan *plan, List *positions)
{
	ListCell *cell;
	ListCell *user;

	foreach(cell, positions)
	{
		const Position *position = lfirst(cell);
		bool is_new = true;

		foreach(user, position->source->users)
		{
			const Transfer *transfer = transfer_of(plan, lfirst(user));

			is_new = is_new && !transfer->kept;
			if (transfer->kept && transfer->table == lfirst(user))
				move_for_kept_table(plan, transfer, position);
		}
		if (is_new)
			set_position(
				RangeVarGetRelid(makeRangeVarFromNameList(parse_qualified_name(
									 position->source->target, "sequence")),
								 NoLock, false),
				position);
	}
}
