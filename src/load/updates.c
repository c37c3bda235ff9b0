/*
 * updates.c
 *	  The rows that a load will change, and changing them.
 *
 * Rows that have the same columns set go in one UPDATE, which finds them by
 * their physical address.  That holds because the load's lock keeps other
 * writers out, and because no row is in two statements.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"

#include "base/names.h"
#include "base/settings.h"
#include "load/updates.h"
#include "write/bulk_policy.h"
#include "write/bulk_update.h"

#define PART_COMBINATIONS (UPDATE_ARRIVED << 1)

/*
 * One UPDATE.  Its rows have tableoid, ctid, and a value for each attribute.
 */
typedef struct UpdateSet
{
	List *attributes;
	TupleDesc desc;
	Tuplestorestate *rows;
	int64 count;
} UpdateSet;

struct Updates
{
	const LoadPlan *plan;
	bool discard;
	MemoryContext context;
	UpdateSet *sets[PART_COMBINATIONS];

	/* The row being added */
	int count;
	AttrNumber *attributes;
	Datum *values;
	bool *nulls;
};

/* With discard, as for a dry run, nothing is kept and nothing is written. */
Updates *
updates_create(const LoadPlan *plan, bool discard)
{
	Updates *updates = palloc0(sizeof(Updates));
	int most = RelationGetNumberOfAttributes(plan->target) + 2;

	updates->plan = plan;
	updates->discard = discard;
	updates->context = CurrentMemoryContext;
	updates->attributes = palloc(sizeof(AttrNumber) * most);
	updates->values = palloc(sizeof(Datum) * most);
	updates->nulls = palloc(sizeof(bool) * most);
	return updates;
}

static void
set_value(Updates *updates, AttrNumber attribute, Datum value, bool isnull)
{
	updates->attributes[updates->count] = attribute;
	updates->values[updates->count] = value;
	updates->nulls[updates->count++] = isnull;
}

/* A set for rows like the one being added. */
static UpdateSet *
create_set(const Updates *updates)
{
	MemoryContext previous = MemoryContextSwitchTo(updates->context);
	UpdateSet *set = palloc0(sizeof(UpdateSet));
	TupleDesc target = RelationGetDescr(updates->plan->target);
	RowLayout layout = layout_of_addresses();

	for (int i = 2; i < updates->count; i++)
	{
		(void) layout_add_attribute(
			&layout, TupleDescAttr(target, updates->attributes[i] - 1));
		set->attributes = lappend_int(set->attributes, updates->attributes[i]);
	}
	set->desc = layout_to_desc(&layout);
	set->rows = tuplestore_begin_heap(false, false, work_mem);
	MemoryContextSwitchTo(previous);
	return set;
}

/*
 * identity is the row's tableoid and ctid; values and nulls are a staged row.
 */
void
updates_add(Updates *updates, int parts, const Datum *identity,
			const Datum *values, const bool *nulls, Moment start, Moment end)
{
	const LoadPlan *plan = updates->plan;
	const Validity *validity = plan->validity;
	bool open = end == MOMENT_OPEN;

	Assert(validity != NULL || !(parts & UPDATE_END));
	if (updates->discard)
		return;

	updates->count = 0;
	set_value(updates, InvalidAttrNumber, identity[0], false);
	set_value(updates, InvalidAttrNumber, identity[1], false);
	for (int i = 0; i < plan->nwritten; i++)
		if (plan->roles[i] & parts)
			set_value(updates, plan->attributes[i], values[i], nulls[i]);

	if (parts & UPDATE_ARRIVED)
		set_value(updates, plan->is_inferred, BoolGetDatum(false), false);
	if (parts & UPDATE_ARRIVED && validity != NULL)
		set_value(updates, validity->from, Int64GetDatum(start), false);
	if (parts & UPDATE_END)
		set_value(updates, validity->to,
				  open ? validity->open_end : Int64GetDatum(end),
				  open && validity->open_end_is_null);
	if (parts & UPDATE_END && validity->is_current != InvalidAttrNumber)
		set_value(updates, validity->is_current, validity->currency[open],
				  false);

	if (updates->sets[parts] == NULL)
		updates->sets[parts] = create_set(updates);
	tuplestore_putvalues(updates->sets[parts]->rows,
						 updates->sets[parts]->desc, updates->values,
						 updates->nulls);
	updates->sets[parts]->count++;
}

/*
 * UPDATE neither moves a row out of a foreign partition nor checks that it
 * still belongs there, and queries would then miss it.  This clause gives the
 * partition of each such row, and NULL for the others.  It is empty for a
 * table without foreign partitions.
 */
static char *
returning_strays(const LoadPlan *plan)
{
	StringInfo cases = makeStringInfo();
	ListCell *cell;

	if (plan->target->rd_rules != NULL)
		return cases->data;
	foreach(cell, find_all_inheritors(plan->spec->target, NoLock, NULL))
	{
		Oid member = lfirst_oid(cell);
		char *bounds;

		if (get_rel_relkind(member) != RELKIND_FOREIGN_TABLE)
			continue;
		bounds = pg_get_partconstrdef_string(member, "t");
		if (bounds != NULL)
			appendStringInfo(
				cases,
				" WHEN t.tableoid OPERATOR(pg_catalog.=) '%u' AND NOT (%s) THEN t.tableoid",
				member, bounds);
	}
	return cases->len > 0 ? psprintf(" RETURNING CASE%s END", cases->data) :
							cases->data;
}

static void
refuse_stray(TupleTableSlot *row, void *arg)
{
	bool isnull;
	Datum partition = slot_getattr(row, 1, &isnull);

	if (!isnull)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot move a row out of foreign partition %s",
				   relation_name(DatumGetObjectId(partition))),
			errdetail("A column of its partition key has changed."),
			errhint(
				"Make that column part of the key, or delete the row before the load."));
}

static Statement *
plan_update(const LoadPlan *plan, UpdateSet *set, const char *returning)
{
	TupleDesc target = RelationGetDescr(plan->target);
	StringInfoData sql;
	Statement *statement;
	ListCell *cell;
	int level;

	initStringInfo(&sql);
	appendStringInfo(&sql, "UPDATE %s t SET ", plan->label);
	foreach(cell, set->attributes)
		appendStringInfo(
			&sql, "%s%s = s.c%d", foreach_current_index(cell) > 0 ? ", " : "",
			quote_identifier(
				NameStr(TupleDescAttr(target, lfirst_int(cell) - 1)->attname)),
			foreach_current_index(cell) + 2);
	appendStringInfoString(&sql,
						   " FROM changes s"
						   " WHERE t.tableoid OPERATOR(pg_catalog.=) s.c0"
						   " AND t.ctid OPERATOR(pg_catalog.=) s.c1");
	appendStringInfoString(&sql, returning);
	statement = statement_create(sql.data);
	statement_attach(statement, "changes", set->rows, set->desc, set->count);

	/*
	 * The planner prices each fetch as random I/O, though these pages were
	 * just read.  Partitions are left to it: each would be tried for each row.
	 */
	level = settings_override("enable_nestloop", "on");
	if (!plan->target->rd_rel->relhassubclass)
	{
		(void) settings_override("enable_hashjoin", "off");
		(void) settings_override("enable_mergejoin", "off");
	}
	statement_plan(statement);
	settings_restore(level);
	return statement;
}

/*
 * A trigger or rule may decline an update, as for any UPDATE.  Nothing else
 * may.
 */
static void
check_count(const LoadPlan *plan, int64 expected, int64 updated)
{
	Relation target = plan->target;

	if (updated == expected)
		return;
	if (check_enable_rls(plan->spec->target, InvalidOid, true) == RLS_ENABLED)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg(
				"row-level security keeps %lld rows of %s from being updated",
				(long long) (expected - updated), plan->label));
	if (target->rd_rules == NULL && !target->rd_rel->relhassubclass &&
		(target->trigdesc == NULL ||
		 !target->trigdesc->trig_update_before_row))
		ereport(
			ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
			errmsg("rows of %s changed while it was being loaded",
				   plan->label),
			errdetail(
				"A trigger or a function changed %lld of the rows to be updated.",
				(long long) (expected - updated)));
}

/* Citus and TimescaleDB put a node of their own at the top of the plan. */
static int64
run_update(const LoadPlan *plan, UpdateSet *set)
{
	bool bulk = bulk_suits_update(plan->target, set->count);
	const char *returning =
		bulk ? " RETURNING t.ctid" : returning_strays(plan);
	Statement *statement = plan_update(plan, set, returning);
	Snapshot snapshot;
	uint64 updated;

	if (bulk && IsA(linitial_node(PlannedStmt, statement->plans)->planTree,
					ModifyTable))
		return (int64) bulk_update_run(statement);
	if (bulk || *returning == '\0')
		return (int64) statement_write(statement);

	snapshot = snapshot_take();
	updated = statement_run(statement, snapshot, refuse_stray, NULL);
	UnregisterSnapshot(snapshot);
	CommandCounterIncrement();
	return (int64) updated;
}

void
updates_write(Updates *updates, Progress *progress)
{
	for (int parts = 0; parts < PART_COMBINATIONS; parts++)
	{
		UpdateSet *set = updates->sets[parts];

		if (set == NULL)
			continue;
		progress_phase(progress, "updating", set->count);
		check_count(updates->plan, set->count, run_update(updates->plan, set));
		progress_advance(progress, set->count);
		tuplestore_end(set->rows);
	}
}
