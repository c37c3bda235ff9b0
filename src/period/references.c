/*
 * references.c
 *	  Protecting the rows that reference a period from outside it.
 *
 * A period is deleted without the foreign keys' own triggers: they would run
 * a query for each row, and cascade into other periods.  Instead we note the
 * keys that are about to go, and afterwards join them to each referencing
 * table once.  A match is an error whatever the key's action, and it is found
 * before any key is used again, so no row is silently given another parent.
 */
#include "postgres.h"

#include "access/relation.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/names.h"
#include "fkey/parent_keys.h"
#include "join/table_read.h"
#include "period/references.h"

/* A foreign key that points at a table of the call. */
typedef struct IncomingKey
{
	ForeignKey *key;
	PeriodTable *parent;
	PeriodTable *child; /* NULL if it is outside the call */
	ParentKeys *deleted;
	ParentKeys *before_update;
	Snapshot update_snapshot;
	bool postponed; /* the child's rows in the period are yet to be checked */
} IncomingKey;

/* Which of the child's rows a check is about. */
typedef enum Scope
{
	SCOPE_ALL,
	SCOPE_THIS_PERIOD,
	SCOPE_OTHER_PERIODS
} Scope;

typedef struct Check
{
	const IncomingKey *reference;
	Scope scope;
} Check;

static void
find_references(PeriodTable *table)
{
	ListCell *cell;

	foreach(cell, foreign_keys_to(table->members))
	{
		IncomingKey *reference = palloc0(sizeof(IncomingKey));

		reference->key = lfirst(cell);
		reference->parent = table;
		reference->child =
			period_plan_table_holding(table->plan, reference->key->child);
		table->references = lappend(table->references, reference);
	}
}

/* Read the referenced columns, and then more, of the period's rows. */
static ParentKeys *
read_keys(const IncomingKey *reference, const char *more, const TidList *only)
{
	char *select = parent_keys_select(reference->key, more);

	return parent_keys_read(reference->key, select,
							period_statement(reference->parent, select, only));
}

/*
 * The statistics may not know the period yet.  A subquery keeps the planner
 * from expecting no rows and choosing a quadratic join.
 */
static const char *
scope_condition(const PeriodTable *child, Scope scope)
{
	if (scope == SCOPE_THIS_PERIOD)
		return period_range_condition(
			&child->range, psprintf("t.%s", child->column_name), true);
	if (scope == SCOPE_OTHER_PERIODS)
		return psprintf("CASE WHEN %s THEN false ELSE true END",
						period_table_condition(child));
	return "true";
}

static void
report_referenced(const char *key, void *arg)
{
	const Check *check = arg;
	const IncomingKey *reference = check->reference;
	const PeriodTable *parent = reference->parent;
	const char *child = relation_name(reference->key->child);
	const char *detail;
	const char *hint;

	if (reference->child == NULL)
	{
		detail = psprintf(
			"Key%s is still referenced from %s, which is not in this call.",
			key, child);
		hint = "Add that table to the call, or remove its rows first.";
	}
	else if (check->scope == SCOPE_THIS_PERIOD)
	{
		detail =
			psprintf("Key%s is gone, but %s still references it.", key, child);
		hint = "Remove those rows from that table's source, too.";
	}
	else
	{
		detail = psprintf(
			"Key%s is still referenced from rows of %s that this call does not replace.",
			key, child);
		hint = "Point the rows of each period at parents of the same period.";
	}
	ereport(
		ERROR, errcode(ERRCODE_FOREIGN_KEY_VIOLATION),
		errmsg(
			"changing period %d of %s violates foreign key constraint \"%s\" on %s",
			parent->range.number, parent->name, reference->key->name, child),
		errdetail_internal("%s", detail), errhint("%s", hint));
}

/* Raise an error if, under snapshot, a row in scope references any of keys. */
static void
require_unreferenced(const IncomingKey *reference, const ParentKeys *keys,
					 Scope scope, Snapshot snapshot)
{
	parent_keys_require_unreferenced(
		keys, scope_condition(reference->child, scope), snapshot,
		report_referenced, &(Check){reference, scope});
}

static bool
same_column(Oid a, AttrNumber in_a, Oid b, AttrNumber in_b)
{
	return get_attnum(b, get_attname(a, in_a, false)) == in_b;
}

/* Does the key itself tie a child row to a parent of its own period? */
static bool
stays_in_period(const IncomingKey *reference)
{
	const ForeignKey *key = reference->key;
	const PeriodTable *parent = reference->parent;
	const PeriodTable *child = reference->child;

	if (child == NULL || child->range.type != parent->range.type)
		return false;
	for (int i = 0; i < key->ncolumns; i++)
		if (same_column(key->parent, key->parent_columns[i], parent->relid,
						parent->column) &&
			same_column(key->child, key->child_columns[i], child->relid,
						child->column))
			return true;
	return false;
}

/* Note the keys of the rows to be deleted: only those, or the whole period. */
void
references_before_delete(PeriodTable *table, const TidList *only)
{
	find_references(table);
	foreach_ptr(IncomingKey, reference, table->references)
	{
		/* Every row that could hold such a key is deleted as well. */
		if (stays_in_period(reference) &&
			!period_table_is_keyed(reference->child))
			continue;
		if (only == NULL || only->count > 0)
			reference->deleted = read_keys(reference, "", only);
	}
}

/* Will the child's load look up this parent again, for all its rows? */
static bool
child_will_follow(const IncomingKey *reference)
{
	const PeriodTable *child = reference->child;

	return child != NULL && period_table_is_keyed(child) && !child->loaded &&
		   !reference->key->temporal &&
		   list_member_oid(child->lookup_tables, reference->key->parent);
}

/* Call this once every table without a key has been cleared, too. */
void
references_after_delete(PeriodTable *table)
{
	Snapshot snapshot = snapshot_take_latest();

	foreach_ptr(IncomingKey, reference, table->references)
	{
		if (reference->deleted == NULL)
			continue;
		reference->postponed = child_will_follow(reference);
		if (!reference->postponed)
			require_unreferenced(reference, reference->deleted, SCOPE_ALL,
								 snapshot);
		else if (!stays_in_period(reference))
			require_unreferenced(reference, reference->deleted,
								 SCOPE_OTHER_PERIODS, snapshot);
	}
	UnregisterSnapshot(snapshot);
}

/* Is this a key to the surrogate alone, which a surviving row keeps? */
static bool
points_at_surrogate(const IncomingKey *reference)
{
	const ForeignKey *key = reference->key;
	const PeriodTable *parent = reference->parent;
	Relation relation = relation_open(parent->relid, NoLock);
	const Surrogate *surrogate =
		surrogate_find(relation, parent->load->surrogate);

	relation_close(relation, NoLock);
	return surrogate != NULL && key->ncolumns == 1 &&
		   same_column(key->parent, key->parent_columns[0], parent->relid,
					   surrogate->column);
}

/* Could a load's update of the parent cascade out of the period? */
static bool
update_may_cascade(const IncomingKey *reference)
{
	char action = reference->key->on_update;

	return action != FKCONSTR_ACTION_NOACTION &&
		   action != FKCONSTR_ACTION_RESTRICT && !stays_in_period(reference) &&
		   !points_at_surrogate(reference);
}

/* The load's key, as more items of a select list. */
static char *
business_key_columns(const PeriodTable *table)
{
	Relation relation = relation_open(table->relid, NoLock);
	StringInfoData columns;

	initStringInfo(&columns);
	foreach_ptr(char, name, parse_names(table->load->key, "key"))
		appendStringInfo(
			&columns, ", %s AS b%d",
			column_reference(table->relid,
							 require_column(RelationGetDescr(relation), name,
											table->name, "key")),
			foreach_current_index(name));
	relation_close(relation, NoLock);
	return columns.data;
}

/* Updates do run the keys' triggers, so note what a cascade would carry. */
void
references_before_update(PeriodTable *table)
{
	foreach_ptr(IncomingKey, reference, table->references)
	{
		if (!update_may_cascade(reference))
			continue;
		reference->before_update =
			read_keys(reference, business_key_columns(table), NULL);
		reference->update_snapshot = snapshot_take_latest();
	}
}

void
references_after_update(PeriodTable *table)
{
	foreach_ptr(IncomingKey, reference, table->references)
	{
		if (reference->before_update == NULL)
			continue;
		if (table->result.updated > 0)
		{
			ParentKeys *changed = parent_keys_missing(
				reference->before_update, period_table_condition(table));

			require_unreferenced(reference, changed,
								 reference->child ? SCOPE_OTHER_PERIODS :
													SCOPE_ALL,
								 reference->update_snapshot);
			parent_keys_free(changed);
		}
		parent_keys_free(reference->before_update);
		UnregisterSnapshot(reference->update_snapshot);
	}
}

/* Make the postponed checks, now that every table is loaded. */
void
references_finish(PeriodTable *table)
{
	foreach_ptr(IncomingKey, reference, table->references)
	{
		if (reference->deleted == NULL)
			continue;
		if (reference->postponed && reference->deleted->rows.count > 0)
		{
			ParentKeys *gone = parent_keys_missing(
				reference->deleted, period_table_condition(table));
			Snapshot snapshot = snapshot_take_latest();

			require_unreferenced(reference, gone, SCOPE_THIS_PERIOD, snapshot);
			UnregisterSnapshot(snapshot);
			parent_keys_free(gone);
		}
		parent_keys_free(reference->deleted);
	}
}
