/*
 * delete.c
 *	  Deleting rows: all that are asked for, or the call fails.
 *
 * The executor runs one ordinary DELETE, so policies, rules and triggers
 * apply.  Any of them can keep a row, or update it and so change its TID,
 * without an error.  A load would then go on as if the row were gone, so we
 * check afterwards that it is.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/progress.h"
#include "write/delete.h"
#include "write/locator.h"

/* A caller may check this early, before it waits for locks. */
void
require_no_instead_of_delete(Relation table)
{
	for (int i = 0; table->rd_rules && i < table->rd_rules->numLocks; i++)
	{
		const RewriteRule *rule = table->rd_rules->rules[i];

		if (rule->event == CMD_DELETE && rule->isInstead)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("cannot delete rows from %s",
						   relation_name(RelationGetRelid(table))),
					errdetail("It has an ON DELETE DO INSTEAD rule."),
					errhint("Drop the rule, or use a trigger."));
	}
}

/* triggers is the executor's own copy, so this lasts for one statement. */
static void
disable_foreign_key_triggers(TriggerDesc *triggers)
{
	/* While this flag is set, the executor fetches each deleted row again. */
	triggers->trig_delete_after_row = false;
	for (int i = 0; i < triggers->numtriggers; i++)
	{
		Trigger *trigger = &triggers->triggers[i];

		if (RI_FKey_trigger_type(trigger->tgfoid) == RI_TRIGGER_PK)
			trigger->tgenabled = TRIGGER_DISABLED;
		else if (TRIGGER_TYPE_MATCHES(trigger->tgtype, TRIGGER_TYPE_ROW,
									  TRIGGER_TYPE_AFTER, TRIGGER_TYPE_DELETE))
			triggers->trig_delete_after_row = true;
	}
}

/* For a DELETE whose foreign key triggers we cannot stop. */
void
require_no_delete_action(Relation table)
{
	for (int i = 0; table->trigdesc && i < table->trigdesc->numtriggers; i++)
	{
		Oid function = table->trigdesc->triggers[i].tgfoid;

		if (function == F_RI_FKEY_CASCADE_DEL ||
			function == F_RI_FKEY_SETNULL_DEL ||
			function == F_RI_FKEY_SETDEFAULT_DEL)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot delete rows from %s",
					   relation_name(RelationGetRelid(table))),
				errdetail(
					"Another extension runs its DELETE, and a foreign key's ON DELETE action would change other rows."),
				errhint(
					"Declare the foreign keys that reference it with ON DELETE NO ACTION."));
	}
}

static void
skip_foreign_keys(Relation table, const EState *estate)
{
	/* Another server runs this DELETE, and we cannot stop its triggers. */
	if (estate->es_opened_result_relations == NIL)
		require_no_delete_action(table);

	foreach_ptr(ResultRelInfo, target, estate->es_opened_result_relations)
		if (target->ri_TrigDesc != NULL)
			disable_foreign_key_triggers(target->ri_TrigDesc);
}

static int64
run_delete(const DeleteSpec *spec, Relation table, const char *name)
{
	Statement *delete =
		target_rows_statement(&spec->rows, psprintf("DELETE FROM %s t", name));
	PlannedStmt *plan = llast_node(PlannedStmt, delete->plans);
	Snapshot snapshot;
	int64 deleted;

	/* The actions of DO ALSO rules come first, while the rows are there. */
	delete->plans = list_delete_last(delete->plans);
	if (delete->plans != NIL)
		(void) statement_write(delete);

	snapshot = snapshot_take();
	statement_start(delete, plan, snapshot, None_Receiver);
	if (spec->caller_checks_references)
		skip_foreign_keys(table, delete->running->estate);
	compat_executor_run(delete->running);
	deleted = (int64) statement_end(delete);
	UnregisterSnapshot(snapshot);
	CommandCounterIncrement();
	return deleted;
}

/* Could a DELETE pass over a row that its snapshot shows? */
static bool
may_keep_rows(Oid relid)
{
	bool may_keep = false;

	foreach_oid(oid, find_all_inheritors(relid, AccessShareLock, NULL))
	{
		Relation member = relation_open(oid, NoLock);

		may_keep |= member->rd_rel->relrowsecurity ||
					member->rd_rel->relkind == RELKIND_FOREIGN_TABLE ||
					(member->trigdesc != NULL &&
					 member->trigdesc->trig_delete_before_row);
		relation_close(member, NoLock);
	}
	return may_keep;
}

static void
require_all_deleted(const DeleteSpec *spec, const char *name, int64 deleted)
{
	const TargetRows *rows = &spec->rows;

	if (rows->tids != NULL && deleted == rows->tids->count)
		return;
	if (rows->tids != NULL)
	{
		locator_require_unique(rows->relid, rows->tids, deleted);
		locator_refuse_clash(rows->relid, rows->tids);
	}

	if (may_keep_rows(rows->relid) && target_rows_count(rows, false) > 0)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("could not delete every row of %s from %s", spec->label,
				   name),
			errdetail("A trigger or a row-level security policy keeps some."),
			errhint("Exempt this role from it."));

	if (IsolationUsesXactSnapshot() && target_rows_count(rows, true) > 0)
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not serialize access to %s", name),
			errdetail(
				"Rows of %s were written after this transaction's snapshot was taken.",
				spec->label),
			errhint("Retry the transaction."));

	if (rows->tids != NULL)
		ereport(
			ERROR, errcode(ERRCODE_TRIGGERED_DATA_CHANGE_VIOLATION),
			errmsg("rows of %s in %s changed before they could be deleted",
				   spec->label, name),
			errdetail("Rows to delete: %lld. Rows deleted: %lld.",
					  (long long) rows->tids->count, (long long) deleted),
			errhint(
				"Look for a trigger, a rule or another session that updates them."));
}

/*
 * Delete the rows, and return their number.  Without a list of TIDs, the
 * caller must have locked out other writers, and must have checked that row
 * security hides no row from it.
 */
int64
delete_rows(const DeleteSpec *spec)
{
	const TidList *tids = spec->rows.tids;
	char *name = relation_name(spec->rows.relid);
	Relation table;
	Progress *progress;
	int64 deleted;

	if (tids != NULL && tids->count == 0)
		return 0;

	table = relation_open(spec->rows.relid, RowExclusiveLock);
	require_no_instead_of_delete(table);
	progress = progress_begin_phase(spec->rows.relid, name, "deleting",
									tids ? tids->count : 0);
	deleted = run_delete(spec, table, name);
	progress_advance(progress, deleted);
	progress_end(progress);
	relation_close(table, NoLock);

	require_all_deleted(spec, name, deleted);
	return deleted;
}
