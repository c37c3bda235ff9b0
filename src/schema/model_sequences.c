/*
 * model_sequences.c
 *	  Reading the sequences that a set's tables own or draw from.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "utils/builtins.h"

#include "schema/model_read.h"

#define IS_SEQUENCE(oid)                                                      \
	"(SELECT true FROM pg_sequence WHERE seqrelid = " oid ")"

/* Record that a column has to do with a sequence, new or known. */
static void
add_use(TableSet *set, HTAB *known, char **row)
{
	Oid oid = value_oid(row[0]);
	Sequence *sequence = oid_map_get(known, oid);
	Table *table = model_table_at(set, row[1]);
	Column *column = model_column_at(table, value_int(row[2]));
	char use = value_char(row[3]);

	if (sequence == NULL)
	{
		sequence = palloc0(sizeof(Sequence));
		sequence->oid = oid;
		oid_map_put(known, oid, sequence);
		set->sequences = lappend(set->sequences, sequence);
	}
	sequence->users = list_append_unique_ptr(sequence->users, table);
	if (use != DEPENDENCY_AUTO)
		column->sequences =
			list_append_unique_ptr(column->sequences, sequence);
	if (use != DEPENDENCY_NORMAL)
	{
		sequence->table = table;
		sequence->column = column;
		sequence->identity = use == DEPENDENCY_INTERNAL;
	}
}

static void
read_uses(TableSet *set, HTAB *known, List *tables)
{
	/* clang-format off */
	List *rows = catalog_query_of(set->connection, tables,
		"SELECT objid, refobjid, refobjsubid, deptype FROM pg_depend"
		" WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY ($1)"
		" AND refobjsubid > 0 AND classid = 'pg_class'::regclass"
		" AND deptype IN ('a', 'i') AND " IS_SEQUENCE("objid")
		" UNION ALL"
		" SELECT refobjid, adrelid, adnum, 'n' FROM pg_attrdef a"
		" JOIN pg_depend ON classid = a.tableoid AND objid = a.oid"
		" WHERE adrelid = ANY ($1) AND refclassid = 'pg_class'::regclass"
		" AND refobjsubid = 0 AND " IS_SEQUENCE("refobjid"));
	/* clang-format on */
	ListCell *cell;

	foreach(cell, rows)
		add_use(set, known, lfirst(cell));
}

static List *
query_definitions(TableSet *set)
{
	List *oids = NIL;
	ListCell *cell;

	foreach(cell, set->sequences)
		oids = lappend_oid(oids, ((Sequence *) lfirst(cell))->oid);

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
	ListCell *cell;

	if (list_length(rows) != list_length(set->sequences))
		report_catalog_changed();
	foreach(cell, rows)
	{
		char **row = lfirst(cell);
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

void
model_read_sequences(TableSet *set, List *tables)
{
	HTAB *known = oid_map_create(0);

	set->sequences = NIL;
	read_uses(set, known, tables);
	if (set->sequences != NIL)
		read_definitions(set, known);
}
