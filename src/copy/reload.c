/*
 * reload.c
 *	  Emptying the targets that are kept, ready for their new rows.
 *
 * A foreign key to a reloaded table cannot hold while that table is empty, and
 * must not cascade into tables outside the set.  So its triggers on the
 * reloaded tables are suspended, and the key is checked as a whole at the end.
 * Nobody else sees that: those tables are locked, and the triggers are back
 * before the call returns.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/heap.h"
#include "catalog/pg_trigger.h"
#include "commands/tablecmds.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/command.h"
#include "base/compat.h"
#include "base/names.h"
#include "base/plain_heap.h"
#include "base/rights.h"
#include "base/sql.h"
#include "base/statement.h"
#include "copy/partitions.h"
#include "copy/reload.h"
#include "copy/safety.h"
#include "copy/triggers.h"
#include "fkey/key_check.h"
#include "write/delete.h"

static void
report_outside_key(const ForeignKey *key)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot reload %s without %s", relation_name(key->parent),
				   relation_name(key->child)),
			errdetail("Foreign key \"%s\" cannot be checked as a whole.",
					  key->name),
			errhint("Reload both tables in one call."));
}

/* Keys that only their triggers can check stay on; parents load first. */
static bool
should_suspend(Reload *reload, const Trigger *trigger)
{
	ForeignKey *key;

	if (RI_FKey_trigger_type(trigger->tgfoid) == RI_TRIGGER_NONE ||
		!OidIsValid(trigger->tgconstraint))
		return false;
	key = foreign_key_read_root(trigger->tgconstraint);

	if (RI_FKey_trigger_type(trigger->tgfoid) == RI_TRIGGER_FK &&
		!list_member_oid(reload->tables, key->parent))
		return false;
	if (!key_check_supports(key))
	{
		if (!list_member_oid(reload->tables, key->child))
			report_outside_key(key);
		reload->in_order = true;
		return false;
	}

	reload->keys = list_append_unique_oid(reload->keys, key->oid);
	return true;
}

static void
find_key_triggers(Reload *reload)
{
	foreach_oid(relid, reload->tables)
	{
		Relation table = table_open(relid, NoLock);
		const TriggerDesc *triggers = CopyTriggerDesc(table->trigdesc);

		CheckTableNotInUse(table, "copy_tables");
		table_close(table, NoLock);
		for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
		{
			const Trigger *trigger = &triggers->triggers[i];
			Suspended *suspended;

			if (!should_suspend(reload, trigger))
				continue;
			suspended = palloc(sizeof(Suspended));
			*suspended = (Suspended){relid, trigger->tgoid, trigger->tgname,
									 trigger->tgenabled};
			reload->suspended = lappend(reload->suspended, suspended);
		}
	}
}

/* Its owner could drop a NOT VALID key and add it again over any rows. */
static bool
needs_check(const Reload *reload, const ForeignKey *key)
{
	return key->validated || !list_member_oid(reload->tables, key->child) ||
		   !compat_owns_relation(key->child, GetUserId());
}

/* The suspended keys (ForeignKey) that the new rows must be checked against.
 */
List *
reload_keys_to_check(const Reload *reload)
{
	List *keys = NIL;

	foreach_oid(oid, reload->keys)
	{
		ForeignKey *key = foreign_key_read(oid);

		if (needs_check(reload, key))
			keys = lappend(keys, key);
	}
	return keys;
}

static char *
target_alone(const Transfer *transfer)
{
	return local_relation_alone(transfer->target);
}

/* TRUNCATE refuses a table that others reference, suspended keys or not. */
static bool
can_truncate(const Reload *reload)
{
	List *with_keys = NIL;

	foreach_ptr(Transfer, transfer, reload->transfers)
		if (pg_class_aclcheck(transfer->target, GetUserId(), ACL_TRUNCATE) !=
			ACLCHECK_OK)
			return false;

	/*
	 * TRUNCATE looks for keys only among tables with triggers.  So it takes a
	 * table whose only key is NOT ENFORCED for one outside the command.
	 */
	foreach_oid(relid, reload->tables)
	{
		Relation table = table_open(relid, NoLock);

		if (table->rd_rel->relhastriggers ||
			table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE)
			with_keys = lappend_oid(with_keys, relid);
		table_close(table, NoLock);
	}
	return heap_truncate_find_FKs(with_keys) == NIL;
}

static void
truncate_tables(const Reload *reload)
{
	StringInfo names = makeStringInfo();

	foreach_ptr(const Transfer, transfer, reload->transfers)
		append_item(names, "%s", target_alone(transfer));
	run_command(psprintf("TRUNCATE %s", names->data));
}

static void
report_row_left(TupleTableSlot *row, void *transfer)
{
	ereport(
		ERROR,
		errcode(IsolationUsesXactSnapshot() ?
					ERRCODE_T_R_SERIALIZATION_FAILURE :
					ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("could not delete all rows of %s",
			   ((Transfer *) transfer)->target_name),
		errdetail(
			"A trigger, rule or policy kept some, or they were committed after this transaction began."));
}

/* Children go first, for the keys that are not suspended. */
static void
delete_all_rows(const Reload *reload)
{
	for (int i = list_length(reload->transfers) - 1; i >= 0; i--)
	{
		Transfer *transfer = list_nth(reload->transfers, i);
		char *table = target_alone(transfer);
		Snapshot latest;

		/* Chunks and shards have triggers of their own, not suspended. */
		if (table_is_taken_over(transfer->target))
		{
			Relation target = table_open(transfer->target, NoLock);

			require_no_delete_action(target);
			table_close(target, NoLock);
		}
		require_all_rows_visible(transfer->target);
		(void) statement_write(
			statement_create(psprintf("DELETE FROM %s", table)));
		latest = snapshot_take_latest();
		(void) statement_run(
			statement_create(psprintf("SELECT FROM %s", table)), latest,
			report_row_left, transfer);
		UnregisterSnapshot(latest);
	}
}

/* Work out what to suspend, or fail if the caller must decide.  Changes
 * nothing. */
Reload *
reload_plan(const CopyPlan *plan)
{
	Reload *reload = palloc0(sizeof(Reload));

	foreach_ptr(Transfer, transfer, plan->transfers)
	{
		if (!transfer->kept)
			continue;
		reload->transfers = lappend(reload->transfers, transfer);
		reload->tables =
			list_concat(reload->tables, with_partitions(transfer->target));
	}
	if (reload->transfers == NIL)
		return reload;

	reload->truncates = can_truncate(reload);
	reload->in_order = !reload->truncates;
	reload->suspended =
		triggers_to_skip(plan, reload->truncates, &reload->in_order);
	find_key_triggers(reload);
	return reload;
}

/* A new partition copies its parent's triggers, so they are on meanwhile. */
static void
add_partitions(const CopyPlan *plan, Reload *reload)
{
	bool any = false;

	foreach_ptr(const Transfer, transfer, reload->transfers)
		any = any || transfer->new_partitions != NIL;
	if (!any)
		return;

	reload_end(reload);
	foreach_ptr(const Transfer, transfer, reload->transfers)
		partitions_add_missing(transfer);
	*reload = *reload_plan(plan);
	triggers_switch(reload->suspended, false);
}

/* Leave the kept targets empty, with all their partitions. */
void
reload_begin(const CopyPlan *plan, Reload *reload)
{
	if (reload->transfers == NIL)
		return;
	triggers_switch(reload->suspended, false);
	if (reload->truncates)
		truncate_tables(reload);
	else
		delete_all_rows(reload);
	add_partitions(plan, reload);
}

void
reload_end(const Reload *reload)
{
	triggers_switch(reload->suspended, true);
}
