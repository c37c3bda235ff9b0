/*
 * cut.c
 *	  Finding where a cut foreign key becomes NULL.
 *
 * If the parent table is not copied, that is in every row that the key counts
 * for.  Otherwise a table's rows are divided by which of their parents are
 * absent, and each part is read with NULL for those keys, so their values
 * never leave the source.
 */
#include "postgres.h"

#include "nodes/parsenodes.h"

#include "base/compat.h"
#include "base/sql.h"
#include "schema/catalog.h"
#include "schema/key_edit.h"
#include "schema/model.h"
#include "schema/tree_keys.h"
#include "subset/cut.h"
#include "subset/link.h"
#include "subset/row_set_read.h"

/* The kept rows whose parent by one cut key is absent. */
typedef struct Orphans
{
	const SubsetSpec *spec;
	const Link *link;
	RowSet *rows;
	List *nulled; /* Column */
} Orphans;

typedef struct Division
{
	SubsetTable *subset;
	List *orphans;		   /* Orphans */
	MemoryContext context; /* for the parts */
} Division;

static bool
is_in_other_key(const TableSet *set, const Table *table, const Column *column)
{
	foreach_ptr(const TableConstraint, key, table->definition->foreign_keys)
	{
		const KeyEdit *edit = key_edit_of(set->edits, key->oid);

		if ((edit == NULL || !edit->cut) &&
			list_member_ptr(key->columns, column))
			return true;
	}
	return false;
}

/*
 * The columns to make NULL.  One is enough unless the key is MATCH FULL, so
 * those that another key needs, such as a tenant's number, stay if they can.
 */
static List *
columns_to_null(const TableSet *set, const Table *table, const KeyEdit *edit,
				bool all)
{
	List *nullable = NIL;
	List *unshared = NIL;

	foreach_ptr(char, name, edit->columns)
	{
		Column *column = model_column(table, name);

		if (column == NULL || column->not_null || column->generated)
			continue;
		nullable = lappend(nullable, column);
		if (!is_in_other_key(set, table, column))
			unshared = lappend(unshared, column);
	}
	if (list_length(nullable) < (all ? list_length(edit->columns) : 1))
		ereport(
			ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
			errmsg("cannot cut %s, which cannot be set to NULL", edit->label),
			errdetail("Rows of %s would be copied without their parents.",
					  table->qualified),
			errhint(
				"Remove the entry from links, or list the referenced table in \"whole\"."));
	return all || unshared == NIL ? nullable : unshared;
}

/* SQL for the rows that a key does not count for; NULL if that is all. */
static const char *
rows_beyond_key(const TableConstraint *key, List *members)
{
	List *covered = NIL;

	if (tree_key_covers(key, linitial(members)))
		return "false";
	foreach_ptr(const Table, member, members)
		if (tree_key_covers(key, member))
			covered = lappend_oid(covered, member->oid);
	if (covered == NIL)
		return NULL;
	return psprintf("tableoid OPERATOR(pg_catalog.<>) ALL (%s)",
					oid_array(covered));
}

/* The cut keys (TableConstraint) whose parent tables are not copied. */
List *
cut_keys_without_parent(const TableSet *set)
{
	List *keys = NIL;

	foreach_ptr(Table, root, set->edits != NIL ? set->roots : NIL)
	{
		foreach_ptr(TableConstraint, key, tree_keys(set, root))
		{
			const KeyEdit *edit = key_edit_of(set->edits, key->oid);

			if (key->parent == NULL && edit != NULL && edit->cut)
				keys = lappend(keys, key);
		}
	}
	return keys;
}

/* The CutColumns of those keys.  members is a table, then its partitions. */
List *
cut_columns(const TableSet *set, List *keys, List *members)
{
	List *cuts = NIL;

	foreach_ptr(const TableConstraint, key, keys)
	{
		const KeyEdit *edit = key_edit_of(set->edits, key->oid);
		const char *kept_where = rows_beyond_key(key, members);

		if (kept_where == NULL)
			continue;
		foreach_ptr(const Column, column,
					columns_to_null(set, linitial(members), edit, false))
		{
			CutColumn *cut = palloc(sizeof(CutColumn));

			*cut = (CutColumn){column, kept_where};
			cuts = lappend(cuts, cut);
		}
	}
	return cuts;
}

bool
cut_may_lose_parent(const Reference *key)
{
	return key->cut && !subset_is_whole(key->parent.subset);
}

static void
note_pair(TupleTableSlot *row, void *arg)
{
	Orphans *orphans = arg;
	const Datum *values = row->tts_values;

	slot_getallattrs(row);
	if (!row_set_contains(orphans->link->to->subset->rows,
						  DatumGetObjectId(values[2]),
						  (ItemPointer) DatumGetPointer(values[3])))
		(void) row_set_add(orphans->rows, DatumGetObjectId(values[0]),
						   (ItemPointer) DatumGetPointer(values[1]));
}

static void
find_among(const char *condition, void *arg)
{
	Orphans *orphans = arg;

	subset_query(orphans->spec, link_pairs_query(orphans->link, condition),
				 orphans->link->from->table->qualified, note_pair, orphans);
}

/* NULL if there are none. */
static Orphans *
find_orphans(const SubsetSpec *spec, const Reference *key)
{
	const SubsetTable *child = key->child.subset;
	Orphans *orphans = palloc(sizeof(Orphans));

	*orphans = (Orphans){spec, link_make(spec->source, key, UP, NULL),
						 row_set_create(CurrentMemoryContext)};
	if (subset_is_whole(child))
		find_among("true", orphans);
	else
		row_set_as_conditions(child->rows, key->child.table,
							  link_from_alias(orphans->link), find_among,
							  orphans);
	if (row_set_count(orphans->rows) == 0)
		return NULL;
	orphans->nulled =
		columns_to_null(spec->set, child->table,
						key_edit_of(spec->set->edits, key->declared->oid),
						key->declared->match == FKCONSTR_MATCH_FULL);
	return orphans;
}

/* Add a row to the part that has the same columns NULL. */
static void
place_row(Oid table, ItemPointer tid, void *arg)
{
	Division *division = arg;
	MemoryContext previous = MemoryContextSwitchTo(division->context);
	SubsetPart *found = NULL;
	List *nulled = NIL;

	foreach_ptr(const Orphans, orphans, division->orphans)
		if (row_set_contains(orphans->rows, table, tid))
			nulled = list_concat_unique_ptr(nulled, orphans->nulled);
	foreach_ptr(SubsetPart, part, division->subset->parts)
		if (list_length(part->nulled) == list_length(nulled) &&
			(nulled == NIL ||
			 memcmp(list_head(part->nulled), list_head(nulled),
					list_length(nulled) * sizeof(ListCell)) == 0))
			found = part;
	if (found == NULL)
	{
		found = palloc(sizeof(SubsetPart));
		*found =
			(SubsetPart){row_set_create(division->context), list_copy(nulled)};
		division->subset->parts = lappend(division->subset->parts, found);
	}
	(void) row_set_add(found->rows, table, tid);
	list_free(nulled);
	MemoryContextSwitchTo(previous);
}

static void
place_slot(TupleTableSlot *row, void *division)
{
	slot_getallattrs(row);
	place_row(DatumGetObjectId(row->tts_values[0]),
			  (ItemPointer) DatumGetPointer(row->tts_values[1]), division);
}

/* Set a table's parts, given its References that cut_may_lose_parent(). */
void
cut_divide_rows(const SubsetSpec *spec, SubsetTable *subset, List *keys)
{
	Division division = {subset, NIL, CurrentMemoryContext};

	foreach_ptr(const Reference, key, keys)
	{
		Orphans *orphans = find_orphans(spec, key);

		if (orphans != NULL)
			division.orphans = lappend(division.orphans, orphans);
	}
	if (division.orphans == NIL)
		return;
	if (subset_is_whole(subset))
		subset_query(spec,
					 psprintf("SELECT tableoid, ctid FROM %s", subset->from),
					 subset->table->qualified, place_slot, &division);
	else
		row_set_visit_all(subset->rows, place_row, &division);
}
