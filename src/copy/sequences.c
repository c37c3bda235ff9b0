/*
 * sequences.c
 *	  Making the copies' sequences continue where the source's stand.
 *
 * Sequences know no snapshots.  Read after the copy's snapshot is taken, each
 * stands at or past every key that the copy sees, unless it was restarted in
 * between, as by a reseed.  A mask can also make keys, and a source can have
 * some that it never drew.  So a copy is also moved past the copied keys.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/transam.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/names.h"
#include "copy/patterns.h"
#include "copy/reading.h"
#include "copy/sequence_set.h"
#include "schema/ddl_script.h"
#include "copy/safety.h"
#include "copy/sequences.h"
#include "schema/catalog.h"
#include "schema/sequence_use.h"
#include "sequence/position.h"

typedef struct SourceSequence
{
	const Sequence *source;
	SequencePosition position;
	Oid follower; /* of a SequencePair: the one here, which only catches up */
} SourceSequence;

/* USAGE shows only the last value given out, and nothing before the first. */
static SequenceState
read_state(Connection *source, const Sequence *sequence, char **rights)
{
	List *rows = NIL;
	char **row;

	if (value_bool(rights[0]) && source->remote == NULL)
		return sequence_peek(sequence->oid);
	if (value_bool(rights[0]))
	{
		rows = catalog_query(source, "SELECT last_value, is_called FROM %s",
							 sequence->qualified);
		if (rows == NIL)
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("sequence %s was restarted while it was read",
						   sequence->qualified),
					errhint("Retry the transaction."));
	}
	else if (value_bool(rights[1]))
		rows =
			catalog_query(source, "SELECT pg_sequence_last_value('%u'), true",
						  sequence->oid);

	row = rows != NIL ? linitial(rows) : NULL;
	if (row == NULL || row[0] == NULL)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("permission denied for sequence %s", sequence->qualified),
			errdetail("Its copy has to continue where it stands."),
			errhint("Ask its owner to grant SELECT on it."));
	return (SequenceState){pg_strtoint64(row[0]), value_bool(row[1])};
}

static void
note_restart(TupleTableSlot *row, void *positions)
{
	bool isnull;
	int64 number = DatumGetInt64(slot_getattr(row, 1, &isnull));

	((SourceSequence *) list_nth(positions, (int) number - 1))
		->position.restarted = true;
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
	List *sequences = list_concat_copy(plan->set->sequences,
									   sequence_set_free_standing(plan));
	List *pairs = sequence_set_computed_with(plan);
	int first_pair = list_length(sequences);
	List *oids = NIL;
	List *positions = NIL;
	List *rights;
	ListCell *cell;
	ListCell *row;

	foreach_ptr(SequencePair, pair, pairs)
		sequences = lappend(sequences, &pair->source);
	foreach_ptr(Sequence, copied, sequences)
		oids = lappend_oid(oids, copied->oid);
	rights = catalog_query_of(plan->source, oids,
							  "SELECT has_sequence_privilege(oid, 'SELECT'),"
							  " has_sequence_privilege(oid, 'USAGE')"
							  " FROM unnest($1) AS oid");
	forboth(cell, sequences, row, rights)
	{
		SourceSequence *sequence = palloc(sizeof(SourceSequence));

		*sequence = (SourceSequence){
			lfirst(cell),
			{read_state(plan->source, lfirst(cell), lfirst(row))}};
		positions = lappend(positions, sequence);
	}
	foreach_ptr(const SequencePair, pair, pairs)
		((SourceSequence *) list_nth(positions, first_pair++))->follower =
			pair->here;
	find_restarts(plan, oids, positions);
	connection_end_catalog(level);
	return positions;
}

/* The tables whose rows the copy has replaced. */
typedef struct ReplacedTables
{
	List *relids;
	bool are_all; /* has this database no others, but for extensions'? */
} ReplacedTables;

static ReplacedTables
find_replaced(const CopyPlan *plan)
{
	ReplacedTables replaced = {NIL, false};
	int level;

	if (plan->spec->if_exists == EXISTS_ERROR)
		return replaced;
	foreach_ptr(Transfer, transfer, plan->transfers)
		replaced.relids =
			list_concat(replaced.relids, with_partitions(transfer->target));

	level = connection_begin_catalog();
	replaced.are_all =
		catalog_query_of(
			&(Connection){0}, replaced.relids,
			"SELECT 1 FROM pg_class c WHERE relkind IN ('r', 'f')"
			" AND oid >= %u AND relpersistence <> 't' AND oid <> ALL ($1)"
			" AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = c.tableoid"
			"  AND objid = c.oid AND deptype = 'e') LIMIT 1",
			FirstNormalObjectId) == NIL;
	connection_end_catalog(level);
	return replaced;
}

/*
 * The tables for which a sequence may go back.  One that no table owns may
 * have given keys to any table, through a trigger or the application.
 */
static List *
rewind_scope(Oid sequence, const ReplacedTables *replaced)
{
	if (replaced->are_all || OidIsValid(sequence_owning_table(sequence)))
		return replaced->relids;
	return NIL;
}

static bool
is_source_sequence(const CopyPlan *plan, Oid sequence)
{
	foreach_ptr(Sequence, copied, plan->set->sequences)
		if (copied->oid == sequence)
			return plan->source->is_this_database;
	return false;
}

/* A kept table's sequences are found by column, whatever they are called. */
static bool
move_for_kept_table(const CopyPlan *plan, const Transfer *transfer,
					const SourceSequence *from, const ReplacedTables *replaced)
{
	bool found = false;
	Relation table = table_open(transfer->target, NoLock);

	foreach_ptr(const Column, source, transfer->table->definition->columns)
	{
		AttrNumber column;
		Oid sequence;

		if (!list_member_ptr(source->sequences, from->source))
			continue;
		column = find_column(RelationGetDescr(table), source->name,
							 transfer->target_name);
		if (column == InvalidAttrNumber)
			continue;
		sequence = column_sequence(table, column);
		found = found || OidIsValid(sequence);
		if (OidIsValid(sequence) && !is_source_sequence(plan, sequence))
			sequence_follow_reload(table, column, &from->position,
								   rewind_scope(sequence, replaced));
	}
	table_close(table, NoLock);
	return found;
}

/*
 * A kept column may draw from a sequence that we have no position for: its
 * source has none, or one of the two calls it through a function.
 */
static void
move_unmatched_sequences(const CopyPlan *plan, const Transfer *transfer)
{
	Relation table = table_open(transfer->target, NoLock);
	TupleDesc desc = RelationGetDescr(table);

	foreach_ptr(const Column, source, transfer->table->definition->columns)
	{
		AttrNumber column =
			find_column(desc, source->name, transfer->target_name);
		Oid sequence;

		if (column == InvalidAttrNumber ||
			(source->sequences != NIL &&
			 OidIsValid(column_sequence(table, column))))
			continue;
		sequence = column_drawn_sequence(table, column);
		if (OidIsValid(sequence) && !sequence_set_source_draws(plan, sequence))
			sequence_pass_keys(sequence,
							   TupleDescAttr(desc, column - 1)->attidentity !=
								   '\0');
	}
	table_close(table, NoLock);
}

/* A domain's sequence is not the copy's own, so it only ever moves forward. */
static void
move_domain_sequences(const CopyPlan *plan)
{
	List *targets = NIL;

	foreach_ptr(Transfer, transfer, plan->transfers)
		targets = lappend_oid(targets, transfer->target);
	foreach_ptr(const SequenceUse, use, sequence_uses_of_tables(targets))
		if (use->kind == USE_DOMAIN &&
			!sequence_set_source_draws(plan, use->sequence))
			sequence_pass_column(use->relid, use->column);
}

/* A superuser's copy within one database keeps the owner, as for a table. */
static void
create_free_standing(const CopyPlan *plan, const Sequence *sequence)
{
	DdlScript script = {.connection = plan->source, .for_this_database = true};
	int level = connection_begin_catalog();
	const char *schema = plan->spec->target_schema;

	script_need_schema(&script, schema ? schema : sequence->schema, NULL);
	script_add(&script, DDL_SEQUENCE, NULL, "CREATE %sSEQUENCE %s AS %s%s",
			   sequence->unlogged ? "UNLOGGED " : "", sequence->target,
			   sequence->type, sequence->options);
	script_comment(&script, NULL, sequence->comment, "SEQUENCE %s",
				   sequence->target);
	if (superuser() && plan->source->remote == NULL)
		script_add(&script, DDL_OWNER, NULL, "ALTER SEQUENCE %s OWNER TO %s",
				   sequence->target, quote_identifier(sequence->owner));
	foreach_ptr(const DdlStatement, statement, script.statements)
		run_command(statement->sql);
	connection_end_catalog(level);
}

static void
set_new_sequence(const CopyPlan *plan, const SourceSequence *from)
{
	sequence_set_position(patterns_counterpart(plan, from->source->schema,
											   from->source->target_name),
						  &from->position);
}

/* No plain default leads to it: a trigger, say, or the application draws. */
static void
move_by_name(const CopyPlan *plan, const SourceSequence *from,
			 const ReplacedTables *replaced)
{
	const Sequence *source = from->source;
	Oid sequence = patterns_counterpart(plan, source->schema, source->name);

	if (get_rel_relkind(sequence) == RELKIND_SEQUENCE)
	{
		if (!is_source_sequence(plan, sequence))
			sequence_follow(sequence, &from->position,
							rewind_scope(sequence, replaced));
	}
	else if (source->users == NIL)
	{
		create_free_standing(plan, source);
		set_new_sequence(plan, from);
	}
}

/* A sequence that cycles is meant to give its values again. */
static bool
should_pass_keys(const CopyPlan *plan, const Sequence *sequence)
{
	bool readable = sequence->users != NIL;

	foreach_ptr(const Table, table, sequence->users)
	{
		const Transfer *transfer = transfer_of(plan, table);

		if (transfer->masks != NIL)
			return true;
		readable =
			readable && compat_owns_relation(transfer->target, GetUserId());
	}
	return readable && strstr(sequence->options, " CYCLE") == NULL;
}

static void
set_sequence(const CopyPlan *plan, SourceSequence *from,
			 const ReplacedTables *replaced)
{
	bool is_new = from->source->users != NIL;
	bool found = false;

	from->position.restarted |= should_pass_keys(plan, from->source);
	foreach_ptr(Table, table, from->source->users)
	{
		const Transfer *transfer = transfer_of(plan, table);

		is_new = is_new && !transfer->kept;
		if (transfer->kept && transfer->table == table)
			found |= move_for_kept_table(plan, transfer, from, replaced);
	}
	if (is_new)
		set_new_sequence(plan, from);
	else if (!found)
		move_by_name(plan, from, replaced);
}

void
sequences_set(const CopyPlan *plan, List *positions)
{
	ReplacedTables replaced = find_replaced(plan);
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "pg_starload sequence", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(scratch);

	foreach_ptr(SourceSequence, from, positions)
	{
		if (OidIsValid(from->follower))
			sequence_follow(from->follower, &from->position, NIL);
		else
			set_sequence(plan, from, &replaced);
		MemoryContextReset(scratch);
	}
	foreach_ptr(const Transfer, transfer, plan->transfers)
		if (transfer->kept)
			move_unmatched_sequences(plan, transfer);
	move_domain_sequences(plan);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(scratch);
}
