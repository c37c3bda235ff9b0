/*
 * model_sequences.c
 *	  Reading the sequences that a set's tables own or draw from.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_collation.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "base/names.h"
#include "schema/model_read.h"
#include "schema/sequence_use.h"

/* Record a column's use of a sequence, new or known. */
static void
add_use(TableSet *set, HTAB *known, const SequenceUse *use)
{
	Sequence *sequence = oid_map_get(known, use->sequence);
	Table *table = tableset_find(set, use->relid);
	Column *column = model_column_at(table, use->column);

	if (sequence == NULL)
	{
		sequence = palloc0(sizeof(Sequence));
		sequence->oid = use->sequence;
		oid_map_put(known, use->sequence, sequence);
		set->sequences = lappend(set->sequences, sequence);
	}
	sequence->users = list_append_unique_ptr(sequence->users, table);
	if (use->kind != USE_OWNER)
		column->sequences =
			list_append_unique_ptr(column->sequences, sequence);
	if (use->kind != USE_DEFAULT)
	{
		sequence->table = table;
		sequence->column = column;
		sequence->identity = use->kind == USE_IDENTITY;
	}
}

static List *
query_definitions(TableSet *set)
{
	List *oids = NIL;

	foreach_ptr(Sequence, sequence, set->sequences)
		oids = lappend_oid(oids, sequence->oid);

	/* clang-format off */
	return catalog_query_of(set->connection, oids,
		"SELECT c.oid, " SCHEMA_NAME("relnamespace") ", relname,"
		" seqtypid::regtype, concat(" SEQUENCE_OPTIONS "),"
		" relpersistence, pg_get_userbyid(relowner)"
		" FROM pg_sequence JOIN pg_class c ON c.oid = seqrelid"
		" WHERE seqrelid = ANY ($1)");
	/* clang-format on */
}

static int
compare_sequences(const ListCell *a, const ListCell *b)
{
	return strcmp(((Sequence *) lfirst(a))->qualified,
				  ((Sequence *) lfirst(b))->qualified);
}

static void
read_definitions(TableSet *set, HTAB *known)
{
	List *rows = query_definitions(set);
	HTAB *comments = catalog_comments(set->connection, "pg_class", rows);

	if (list_length(rows) != list_length(set->sequences))
		report_catalog_changed();
	foreach_row(row, rows)
	{
		Sequence *sequence = oid_map_get(known, value_oid(*row++));

		sequence->schema = *row++;
		sequence->name = *row++;
		sequence->type = *row++;
		sequence->options = *row++;
		sequence->unlogged = value_char(*row++) == RELPERSISTENCE_UNLOGGED;
		sequence->owner = *row++;
		sequence->qualified = quote_name(sequence->schema, sequence->name);
		sequence->comment = oid_map_get(comments, sequence->oid);
	}
	list_sort(set->sequences, compare_sequences);
}

/* Have a default name its sequence as a regclass, which a copy renames. */
static void
replace_text_name(TableSet *set, HTAB *known, const SequenceUse *use)
{
	const Sequence *sequence = oid_map_get(known, use->sequence);
	Column *column =
		model_column_at(tableset_find(set, use->relid), use->column);
	const char *sql = column->expression;
	const char *at = sql ? strstr(sql, use->as_text) : NULL;
	Datum quoted = DirectFunctionCall3Coll(
		replace_text, C_COLLATION_OID,
		CStringGetTextDatum(sequence->qualified), CStringGetTextDatum("'"),
		CStringGetTextDatum("''"));

	if (at == NULL)
		report_catalog_changed();
	column->expression =
		psprintf("%.*s'%s'::regclass%s", (int) (at - sql), sql,
				 TextDatumGetCString(quoted), at + strlen(use->as_text));
}

void
model_read_sequences(TableSet *set, List *tables)
{
	HTAB *known = oid_map_create(0);
	List *uses = sequence_uses_read(set->connection, tables);

	set->sequences = NIL;
	foreach_ptr(SequenceUse, use, uses)
	{
		/* A domain's sequence is a prerequisite, like the domain itself. */
		if (use->kind != USE_DOMAIN)
			add_use(set, known, use);
	}
	if (set->sequences != NIL)
		read_definitions(set, known);
	foreach_ptr(SequenceUse, use, uses)
		if (use->as_text != NULL)
			replace_text_name(set, known, use);
}
