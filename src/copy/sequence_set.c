/*
 * sequence_set.c
 *	  Deciding which sequences a copy has of its own.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/transam.h"
#include "catalog/pg_class.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/names.h"
#include "copy/patterns.h"
#include "copy/sequence_set.h"
#include "schema/catalog.h"
#include "schema/indirect_draws.h"
#include "schema/model_read.h"
#include "schema/sequence_use.h"

/* A sequence that no table owns, or that its extension marks for dumping. */
/* clang-format off */
#define FREE_STANDING \
	"SELECT c.oid, nspname, relname, seqtypid::regtype," \
	" concat(" SEQUENCE_OPTIONS "), relpersistence, pg_get_userbyid(relowner)," \
	" obj_description(c.oid, 'pg_class'), marked" \
	" FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid" \
	" JOIN pg_namespace n ON n.oid = relnamespace, LATERAL (SELECT EXISTS" \
	"  (SELECT FROM pg_extension WHERE c.oid = ANY (extconfig)" \
	"   AND " EXTENSION_IS_CARRIED ")) AS e (marked)" \
	" WHERE %s AND (marked OR NOT EXISTS (SELECT FROM pg_depend" \
	"  WHERE classid = c.tableoid AND objid = c.oid" \
	"  AND deptype IN ('a', 'i', 'e'))) ORDER BY 2, 3"
/* clang-format on */

static Sequence *
find_sequence(const TableSet *set, Oid oid)
{
	foreach_ptr(Sequence, sequence, set->sequences)
		if (sequence->oid == oid)
			return sequence;
	return NULL;
}

static void
draw_from_original(TableSet *set, Sequence *sequence)
{
	set->sequences = list_delete_ptr(set->sequences, sequence);
	foreach_ptr(const Table, table, sequence->users)
		foreach_ptr(Column, column, table->definition->columns)
			column->sequences = list_delete_ptr(column->sequences, sequence);
}

/* Most tables have neither a domain nor a default that could call a function.
 */
static bool
may_draw_indirectly(const TableSet *set)
{
	foreach_ptr(const Table, table, set->tables)
		foreach_ptr(const Column, column, table->definition->columns)
			if (column->type_oid >= FirstNormalObjectId ||
				(column->expression != NULL && column->sequences == NIL &&
				 strchr(column->expression, '(') != NULL))
				return true;
	return false;
}

static bool
is_drawn_indirectly(const TableSet *set, const Sequence *sequence)
{
	foreach_ptr(const SequenceUse, use, sequence_uses_of(sequence->oid))
		if ((use->kind == USE_DOMAIN || use->kind == USE_INDIRECT) &&
			tableset_find(set, use->relid) != NULL &&
			!list_member_ptr(
				model_column_at(tableset_find(set, use->relid), use->column)
					->sequences,
				sequence))
			return true;
	return false;
}

/*
 * A domain or a function goes on drawing from the sequence in the source's
 * schema.  If other columns drew from its copy in the target schema, the two
 * would give out the same numbers.  So all use the original, where they can.
 * For another database, needed has the relations that such objects name.
 */
void
sequence_set_keep_whole(const CopyPlan *plan, List *needed)
{
	const char *schema = plan->spec->target_schema;
	bool local = plan->source->is_this_database;

	if (schema == NULL || !may_draw_indirectly(plan->set))
		return;
	foreach_ptr(Sequence, sequence, list_copy(plan->set->sequences))
	{
		if (strcmp(sequence->schema, schema) == 0 ||
			transfer_of(plan, linitial(sequence->users))->kept ||
			!(local ? is_drawn_indirectly(plan->set, sequence) :
					  list_member_oid(needed, sequence->oid)))
			continue;
		if (sequence->table != NULL || !local)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("the copy would split sequence %s in two",
					   sequence->qualified),
				errdetail(
					"Some columns would draw from its copy, and others from the original, through a domain or a function."),
				errhint(
					"Call nextval() directly in their defaults, or copy to another database without target_schema."));
		draw_from_original(plan->set, sequence);
	}
}

static void
require_own_name(List *others, const Sequence *sequence)
{
	foreach_ptr(const Sequence, other, others)
		if (strcmp(other->target, sequence->target) == 0)
			ereport(ERROR, errcode(ERRCODE_DUPLICATE_TABLE),
					errmsg("sequences %s and %s would both be copied to %s",
						   other->qualified, sequence->qualified,
						   sequence->target),
					errhint("Copy them into different schemas."));
}

/*
 * The Sequences that patterns cover, and that no table of the set names.  An
 * extension's come only if it is installed here.
 */
List *
sequence_set_free_standing(const CopyPlan *plan)
{
	char *covered = patterns_cover(plan, "nspname", "relname");
	const char *schema = plan->spec->target_schema;
	List *sequences = NIL;

	foreach_row(row, covered ?
						 catalog_query(plan->source, FREE_STANDING, covered) :
						 NIL)
	{
		Sequence *sequence = palloc(sizeof(Sequence));
		Oid here = patterns_counterpart(plan, row[1], row[2]);

		*sequence = (Sequence){
			.oid = value_oid(row[0]),
			.schema = row[1],
			.name = row[2],
			.qualified = quote_name(row[1], row[2]),
			.type = row[3],
			.options = row[4],
			.unlogged = value_char(row[5]) == RELPERSISTENCE_UNLOGGED,
			.owner = row[6],
			.comment = row[7],
			.target_name = row[2],
			.target = quote_name(schema ? schema : row[1], row[2])};
		if (find_sequence(plan->set, sequence->oid) != NULL ||
			(value_bool(row[8]) && !OidIsValid(here)) ||
			(plan->source->is_this_database && here == sequence->oid))
			continue;
		require_own_name(plan->set->sequences, sequence);
		require_own_name(sequences, sequence);
		sequences = lappend(sequences, sequence);
	}
	return sequences;
}

/* The uses of sequences by these tables, and perhaps by others. */
static List *
all_uses(List *relids)
{
	List *uses = sequence_uses_of_tables(relids);

	foreach_row(row, catalog_query(&(Connection){0},
								   "SELECT seqrelid FROM pg_sequence"))
		if (indirect_draws_from(value_oid(row[0])) != NIL)
			uses = list_concat(uses, sequence_uses_of(value_oid(row[0])));
	return uses;
}

static bool
computes_with(const SequenceUse *use)
{
	Relation table = table_open(use->relid, AccessShareLock);
	Oid drawn = column_drawn_sequence(table, use->column);

	table_close(table, NoLock);
	return use->kind != USE_OWNER && drawn != use->sequence;
}

/* Does a source table in this database draw from the sequence? */
bool
sequence_set_source_draws(const CopyPlan *plan, Oid sequence)
{
	foreach_ptr(SequenceUse, use,
				plan->source->is_this_database ? sequence_uses_of(sequence) :
												 NIL)
		if (tableset_find(plan->set, use->relid))
			return true;
	return false;
}

static SequencePair *
make_pair(Oid here, Oid source, char *qualified)
{
	SequencePair *pair = palloc(sizeof(SequencePair));

	*pair = (SequencePair){here, {.oid = source, .qualified = qualified}};
	return pair;
}

/* Pair a sequence of a table's copy with its namesakes in the source. */
static List *
pair_by_name(const CopyPlan *plan, const Table *table, Oid here)
{
	const char *target_schema = plan->spec->target_schema;
	const char *name = get_rel_name(here);
	const char *schema = get_namespace_name(get_rel_namespace(here));
	bool moved = target_schema != NULL && strcmp(schema, target_schema) == 0;
	List *pairs = NIL;

	foreach_row(
		row,
		catalog_query(
			plan->source,
			"SELECT c.oid, nspname FROM pg_class c"
			" JOIN pg_namespace n ON n.oid = relnamespace"
			" WHERE relkind = 'S' AND relname = %s AND nspname IN (%s, %s)",
			quote_literal_cstr(name), quote_literal_cstr(schema),
			quote_literal_cstr(moved ? table->schema : schema)))
		if (!plan->source->is_this_database || value_oid(row[0]) != here)
			pairs = lappend(pairs, make_pair(here, value_oid(row[0]),
											 quote_name(row[1], name)));
	return pairs;
}

/* The source's column for a use in the table's copy; NULL if it has none. */
static const Column *
source_column(const Table *table, const SequenceUse *use)
{
	Relation target = table_open(use->relid, NoLock);
	const Column *found = NULL;

	foreach_ptr(const Column, column, table->definition->columns)
		if (find_column(RelationGetDescr(target), column->name,
						table->qualified) == use->column)
			found = column;
	table_close(target, NoLock);
	return found;
}

/* A sequence without a namesake follows those of the source's column. */
static List *
pair_use(const CopyPlan *plan, const Table *table, const SequenceUse *use)
{
	List *pairs = pair_by_name(plan, table, use->sequence);
	const Column *column = pairs == NIL ? source_column(table, use) : NULL;

	if (column == NULL)
		return pairs;
	foreach_ptr(const Sequence, sequence, column->sequences)
		pairs = lappend(pairs, make_pair(use->sequence, sequence->oid,
										 sequence->qualified));
	if (pairs == NIL)
		ereport(
			WARNING,
			errmsg("cannot tell how far to move sequence %s",
				   relation_name(use->sequence)),
			errdetail(
				"The default of column \"%s\" of %s computes with it, and the source has no sequence to match.",
				column->name, relation_name(use->relid)),
			errhint("Move it past the copied keys with setval()."));
	return pairs;
}

/*
 * A SequencePair for each sequence that a kept table's default computes with,
 * as in 'INV-' || nextval(), also through a function or a domain.  The copied
 * keys do not show what was drawn, so only the source's sequence can.
 */
List *
sequence_set_computed_with(const CopyPlan *plan)
{
	HTAB *sources = oid_map_create(list_length(plan->transfers));
	List *kept = NIL;
	List *pairs = NIL;

	foreach_ptr(const Transfer, transfer, plan->transfers)
	{
		if (!transfer->kept)
			continue;
		kept = lappend_oid(kept, transfer->target);
		oid_map_put(sources, transfer->target, (void *) transfer->table);
	}
	foreach_ptr(const SequenceUse, use, kept != NIL ? all_uses(kept) : NIL)
	{
		const Table *source = oid_map_get(sources, use->relid);

		if (source != NULL && computes_with(use) &&
			!sequence_set_source_draws(plan, use->sequence))
			pairs = list_concat(pairs, pair_use(plan, source, use));
	}
	return pairs;
}
