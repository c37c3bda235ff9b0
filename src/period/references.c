/*
 * references.c
 *	  Protecting the rows that reference a period from outside it.
 *
 * A period is deleted without the foreign keys' own triggers: they would run
 * a query for each row, and cascade into other periods.  Instead we note the
 * keys that are about to go, and afterwards join them to each referencing
 * table once.  A match is an error whatever the key's action, and it is found
 * before any key is used again, so no row is silently given another parent.
 *
 * The referencing tables need no lock.  Their writers lock the parent row, so
 * the delete waits for those that came first, whose rows the latest snapshot
 * then shows, and later ones wait for us.
 */
#include "postgres.h"

#include "access/relation.h"
#include "commands/trigger.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"

#include "base/command.h"
#include "base/errors.h"
#include "base/names.h"
#include "base/rights.h"
#include "base/settings.h"
#include "base/sql.h"
#include "fkey/foreign_key.h"
#include "join/table_read.h"
#include "period/references.h"

/* Rows of a parent: the referenced columns, and perhaps more. */
typedef struct KeyList
{
	char *columns; /* the select list that read them */
	RowIds list;
} KeyList;

/* A foreign key that points at a table of the call. */
typedef struct Reference
{
	ForeignKey *key;
	PeriodTable *parent;
	PeriodTable *child; /* NULL if it is outside the call */
	KeyList *deleted;
	KeyList *before_update;
	Snapshot update_snapshot;
	bool postponed; /* the child's rows in the period are yet to be checked */
} Reference;

/* Which of the child's rows a check is about. */
typedef enum Scope
{
	SCOPE_ALL,
	SCOPE_THIS_PERIOD,
	SCOPE_OTHER_PERIODS
} Scope;

/* The constraint that a partition's copy comes from. */
static Oid
declared_constraint(Oid constraint)
{
	for (;;)
	{
		Oid parent = foreign_key_read(constraint)->derived_from;

		if (!OidIsValid(parent))
			return constraint;
		constraint = parent;
	}
}

/* pg_constraint has no index by parent, but the parent has the triggers. */
static List *
add_constraints_on(List *constraints, Oid relid)
{
	Relation relation = relation_open(relid, NoLock);
	const TriggerDesc *triggers = relation->trigdesc;

	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
		if (RI_FKey_trigger_type(triggers->triggers[i].tgfoid) ==
			RI_TRIGGER_PK)
			constraints =
				lappend_oid(constraints, triggers->triggers[i].tgconstraint);
	relation_close(relation, NoLock);
	return constraints;
}

static void
find_references(PeriodTable *table)
{
	List *copies = NIL;
	List *constraints = NIL;
	ListCell *cell;

	foreach(cell, table->members)
		copies = add_constraints_on(copies, lfirst_oid(cell));
	foreach(cell, copies)
		constraints = list_append_unique_oid(
			constraints, declared_constraint(lfirst_oid(cell)));

	foreach(cell, constraints)
	{
		Reference *reference = palloc0(sizeof(Reference));

		reference->key = foreign_key_read(lfirst_oid(cell));
		reference->parent = table;
		reference->child =
			period_plan_table_holding(table->plan, reference->key->child);
		table->references = lappend(table->references, reference);
	}
}

/* A foreign key covers a table's partitions, but not its other children. */
static char *
table_as_t(Oid relid)
{
	return psprintf(
		"%s%s t",
		get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE ? "" : "ONLY ",
		relation_name(relid));
}

static KeyList *
collect_keys(Statement *query, char *columns)
{
	KeyList *keys = palloc(sizeof(KeyList));

	keys->columns = columns;
	keys->list = collect_rows(query);
	return keys;
}

/* Read the referenced columns, and then more, of the period's rows. */
static KeyList *
read_keys(const Reference *reference, const char *more, const RowIds *only)
{
	const ForeignKey *key = reference->key;
	Caller caller = act_as_owner(key->parent);
	StringInfoData columns;
	KeyList *keys;

	initStringInfo(&columns);
	for (int i = 0; i < key->ncolumns; i++)
		append_item(&columns, "%s AS k%d",
					column_reference(key->parent, key->parent_columns[i]), i);
	appendStringInfoString(&columns, more);

	keys = collect_keys(
		period_statement(reference->parent,
						 psprintf("SELECT %s FROM %s", columns.data,
								  table_as_t(key->parent)),
						 only),
		columns.data);
	act_as_caller(caller);
	return keys;
}

/* Those of the keys that the period no longer has. */
static KeyList *
keys_now_missing(const Reference *reference, const KeyList *keys)
{
	Caller caller = act_as_owner(reference->key->parent);
	Statement *query = statement_create(
		psprintf("SELECT * FROM earlier EXCEPT SELECT %s FROM %s WHERE %s",
				 keys->columns, table_as_t(reference->key->parent),
				 period_table_condition(reference->parent)));
	KeyList *missing;

	query->any_schema = true;
	statement_attach(query, "earlier", keys->list.rows, keys->list.desc,
					 keys->list.count);
	missing = collect_keys(query, keys->columns);
	act_as_caller(caller);
	return missing;
}

static void
append_join(StringInfo sql, const ForeignKey *key)
{
	for (int i = 0; i < key->ncolumns; i++)
	{
		Oid type;
		int32 typmod;
		Oid collation;

		get_atttypetypmodcoll(key->parent, key->parent_columns[i], &type,
							  &typmod, &collation);
		appendStringInfoString(sql, i > 0 ? " AND " : " WHERE ");
		generate_operator_clause(
			sql, psprintf("gone.k%d", i), type, key->operators[i],
			column_reference(key->child, key->child_columns[i]),
			get_atttype(key->child, key->child_columns[i]));
		if (OidIsValid(collation))
			appendStringInfo(sql, " COLLATE %s",
							 generate_collation_name(collation));
	}
}

/*
 * The statistics may not know the period yet.  A subquery keeps the planner
 * from expecting no rows and choosing a quadratic join.
 */
static void
append_scope(StringInfo sql, const PeriodTable *child, Scope scope)
{
	if (scope == SCOPE_THIS_PERIOD)
		appendStringInfo(sql, " AND t.%s OPERATOR(pg_catalog.=) (SELECT %d)",
						 child->column_name, child->plan->period);
	else if (scope == SCOPE_OTHER_PERIODS)
		appendStringInfo(sql, " AND CASE WHEN %s THEN false ELSE true END",
						 period_table_condition(child));
}

/* " (a, b)=(1, 2)", or nothing if the caller may not see the values. */
static char *
describe_key(const Reference *reference, TupleTableSlot *row, Oid caller)
{
	const ForeignKey *key = reference->key;
	StringInfoData names;
	StringInfoData values;

	if (pg_class_aclcheck(reference->parent->relid, caller, ACL_SELECT) !=
		ACLCHECK_OK)
		return "";

	initStringInfo(&names);
	initStringInfo(&values);
	slot_getallattrs(row);
	for (int i = 0; i < key->ncolumns; i++)
	{
		Oid type = TupleDescAttr(row->tts_tupleDescriptor, i)->atttypid;

		append_item(&names, "%s",
					get_attname(key->parent, key->parent_columns[i], false));
		append_item(&values, "%s",
					value_for_message(type, row->tts_values[i], false));
	}
	return psprintf(" (%s)=(%s)", names.data, values.data);
}

typedef struct Check
{
	const Reference *reference;
	Scope scope;
	Oid caller;
} Check;

static void
report_referenced(TupleTableSlot *row, void *arg)
{
	const Check *check = arg;
	const Reference *reference = check->reference;
	const PeriodTable *parent = reference->parent;
	const char *child = relation_name(reference->key->child);
	const char *key = describe_key(reference, row, check->caller);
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
			parent->plan->period, parent->name, reference->key->name, child),
		errdetail_internal("%s", detail), errhint("%s", hint));
}

/* Raise an error if, under snapshot, a row in scope references any of keys. */
static void
require_unreferenced(const Reference *reference, const KeyList *keys,
					 Scope scope, Snapshot snapshot)
{
	Check check = {reference, scope, GetUserId()};
	StringInfoData sql;
	Statement *query;
	Caller caller;

	if (keys->list.count == 0)
		return;

	caller = act_as_owner(reference->key->child);
	(void) settings_override(
		"work_mem", psprintf("%d", Max(maintenance_work_mem / 4, 64)));

	/* A LIMIT would favour a quadratic join; the first row ends the query. */
	initStringInfo(&sql);
	appendStringInfo(&sql, "SELECT gone.* FROM gone, %s",
					 table_as_t(reference->key->child));
	append_join(&sql, reference->key);
	append_scope(&sql, reference->child, scope);
	query = statement_create(sql.data);
	query->any_schema = true;
	statement_attach(query, "gone", keys->list.rows, keys->list.desc,
					 keys->list.count);
	statement_run(query, snapshot, report_referenced, &check);
	act_as_caller(caller);
}

static bool
same_column(Oid a, AttrNumber in_a, Oid b, AttrNumber in_b)
{
	return get_attnum(b, get_attname(a, in_a, false)) == in_b;
}

/* Does the key itself tie a child row to a parent of its own period? */
static bool
stays_in_period(const Reference *reference)
{
	const ForeignKey *key = reference->key;
	const PeriodTable *parent = reference->parent;
	const PeriodTable *child = reference->child;

	for (int i = 0; child != NULL && i < key->ncolumns; i++)
		if (same_column(key->parent, key->parent_columns[i], parent->relid,
						parent->column) &&
			same_column(key->child, key->child_columns[i], child->relid,
						child->column))
			return true;
	return false;
}

/* Note the keys of the rows to be deleted: only those, or the whole period. */
void
references_before_delete(PeriodTable *table, const RowIds *only)
{
	ListCell *cell;

	find_references(table);
	foreach(cell, table->references)
	{
		Reference *reference = lfirst(cell);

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
child_will_follow(const Reference *reference)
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
	ListCell *cell;

	foreach(cell, table->references)
	{
		Reference *reference = lfirst(cell);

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
points_at_surrogate(const Reference *reference)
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
update_may_cascade(const Reference *reference)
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
	ListCell *cell;

	initStringInfo(&columns);
	foreach(cell, parse_names(table->load->key, "key"))
		appendStringInfo(
			&columns, ", %s AS b%d",
			column_reference(table->relid,
							 require_column(RelationGetDescr(relation),
											lfirst(cell), table->name, "key")),
			foreach_current_index(cell));
	relation_close(relation, NoLock);
	return columns.data;
}

/* Updates do run the keys' triggers, so note what a cascade would carry. */
void
references_before_update(PeriodTable *table)
{
	ListCell *cell;

	foreach(cell, table->references)
	{
		Reference *reference = lfirst(cell);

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
	ListCell *cell;

	foreach(cell, table->references)
	{
		Reference *reference = lfirst(cell);

		if (reference->before_update == NULL)
			continue;
		if (table->result.updated > 0)
		{
			KeyList *changed =
				keys_now_missing(reference, reference->before_update);

			require_unreferenced(reference, changed,
								 reference->child ? SCOPE_OTHER_PERIODS :
													SCOPE_ALL,
								 reference->update_snapshot);
			tuplestore_end(changed->list.rows);
		}
		tuplestore_end(reference->before_update->list.rows);
		UnregisterSnapshot(reference->update_snapshot);
	}
}

/* Make the postponed checks, now that every table is loaded. */
void
references_finish(PeriodTable *table)
{
	ListCell *cell;

	foreach(cell, table->references)
	{
		Reference *reference = lfirst(cell);

		if (reference->deleted == NULL)
			continue;
		if (reference->postponed && reference->deleted->list.count > 0)
		{
			KeyList *gone = keys_now_missing(reference, reference->deleted);
			Snapshot snapshot = snapshot_take_latest();

			require_unreferenced(reference, gone, SCOPE_THIS_PERIOD, snapshot);
			UnregisterSnapshot(snapshot);
			tuplestore_end(gone->list.rows);
		}
		tuplestore_end(reference->deleted->list.rows);
	}
}
