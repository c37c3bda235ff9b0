/*
 * copy.c
 *	  copy_tables: a set of tables, with their definitions and rows.
 *
 * All that can be refused is refused before anything changes, and a dry run
 * is that first half with the rows counted.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "optimizer/cost.h"
#include "postmaster/bgworker_internals.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "base/settings.h"
#include "copy/analyze.h"
#include "copy/checks.h"
#include "copy/drift.h"
#include "copy/emptying.h"
#include "copy/extension_rows.h"
#include "copy/large_objects.h"
#include "copy/matviews.h"
#include "copy/sequence_set.h"
#include "schema/prerequisites.h"
#include "copy/access.h"
#include "copy/confine.h"
#include "copy/copy.h"
#include "copy/fill.h"
#include "copy/filter.h"
#include "copy/locking.h"
#include "copy/mask.h"
#include "copy/mask_keys.h"
#include "copy/mask_marks.h"
#include "copy/mask_review.h"
#include "copy/owners.h"
#include "copy/reading.h"
#include "copy/reload.h"
#include "copy/sequences.h"
#include "copy/statements.h"
#include "copy/targets.h"
#include "copy/transfer.h"

const char *const copy_if_exists_words[] = {"error", "replace", "reload",
											NULL};

/* Hold PostgreSQL's own parallel scans and index builds to jobs, too. */
static int
limit_processes(int jobs)
{
	int level = NewGUCNestLevel();

	if (jobs > 0)
	{
		(void) settings_override(
			"max_parallel_maintenance_workers",
			psprintf("%d", Min(jobs - 1, MAX_PARALLEL_WORKER_LIMIT)));
		(void) settings_override(
			"max_parallel_workers_per_gather",
			psprintf("%d", Min(jobs - 1, max_parallel_workers_per_gather)));
	}
	return level;
}

/* Over thousands of tables, what each step leaves behind would add up. */
static void
run_and_free(void (*step)(const CopyPlan *plan), const CopyPlan *plan)
{
	MemoryContext scratch = AllocSetContextCreate(
		CurrentMemoryContext, "pg_starload step", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(scratch);

	step(plan);
	MemoryContextSwitchTo(previous);
	MemoryContextDelete(scratch);
}

/* Read the definitions, and check everything that needs no rows. */
static void
prepare(CopyPlan *plan, List *existing)
{
	List *needed = NIL;

	model_read(plan->set);
	require_room_for_locks(plan);
	if (!plan->source->is_this_database)
		needed = prerequisites_compare(plan->set, plan->spec->target_schema);
	sequence_set_keep_whole(plan, needed);
	owners_choose(plan);
	statements_choose(plan);
	owners_check(plan);
	access_check(plan);
	if (plan->spec->if_exists == EXISTS_REPLACE)
		targets_require_droppable(plan, existing);

	extension_rows_plan(plan);
	filter_read(plan);
	masks_resolve(plan);
	masks_follow_keys(plan);
	run_and_free(marks_check, plan);
	masks_review(plan);

	/* The tables that filters and masks read are locked only now. */
	plan->snapshot = snapshot_take();
	drift_refuse(plan);
	foreach_ptr(const Transfer, transfer, plan->transfers)
		transfer_require_rights(plan, transfer);
}

static void
count_rows(const CopyPlan *plan)
{
	foreach_ptr(Transfer, transfer, plan->transfers)
	{
		TimestampTz start = GetCurrentTimestamp();

		transfer->rows = reading_count(plan, transfer);
		transfer_charge(transfer, start);
	}
}

/*
 * Rows, with the triggers, keys and checks that must wait for them off.
 * Returns the old large objects that the new rows do not need.
 */
static List *
write_rows(CopyPlan *plan, Reload *reload, List *old_objects)
{
	List *checks;
	List *unneeded;

	reload_begin(plan, reload);
	extension_rows_copy(plan);
	checks = checks_suspend(plan);
	fill_tables(plan, reload);
	unneeded = large_objects_copy(plan, old_objects);
	checks_resume(checks);
	reload_end(reload);
	return unneeded;
}

/* Returns what write_rows() does. */
static List *
write_targets(CopyPlan *plan, List *existing, Reload *reload, List *positions)
{
	List *old_objects = large_objects_in_use(plan, existing);
	List *replaced = access_begin(plan, existing);
	List *unneeded;

	if (plan->spec->if_exists == EXISTS_REPLACE)
		targets_drop(existing);
	statements_create(plan);
	unneeded = write_rows(plan, reload, old_objects);
	statements_constrain(plan);
	sequences_set(plan, positions);
	analyze_targets(plan);
	run_and_free(marks_write, plan);
	access_finish(plan, replaced);
	targets_warn_of_owners(plan);
	return unneeded;
}

/* One result for each root, covering its whole tree. */
static List *
collect_results(const CopyPlan *plan)
{
	List *results = NIL;

	foreach_ptr(const Table, table, plan->set->roots)
	{
		CopyResult *result = palloc0(sizeof(CopyResult));

		result->step = table->step;
		result->source = table->qualified;
		result->target = transfer_of(plan, table)->target_name;
		foreach_ptr(const Transfer, transfer, plan->by_step[table->step])
		{
			result->rows += transfer->rows;
			result->pulled_in += transfer->pulled_in;
			result->microseconds += transfer->microseconds;
		}
		results = lappend(results, result);
	}
	return results;
}

static void
run_copy(void *arg)
{
	CopyPlan *plan = arg;
	bool dry_run = plan->spec->dry_run;
	List *existing = lock_tables(plan);
	List *positions;
	List *views;
	List *unneeded_objects = NIL;
	Reload *reload;
	const Transfer *at_risk;

	prepare(plan, existing);
	reload = reload_plan(plan);
	views = matviews_find(plan);
	at_risk = emptying_at_risk(plan);
	positions = sequences_read(plan);
	filter_choose_rows(plan);
	if (dry_run)
	{
		run_and_free(count_rows, plan);
		large_objects_check(plan, existing);
	}
	else
		unneeded_objects = write_targets(plan, existing, reload, positions);
	emptying_refuse(plan, at_risk);
	if (!dry_run)
		matviews_refresh(views);

	/* Until now, a materialized view may have referred to them. */
	large_objects_remove_orphans(plan, unneeded_objects);
	UnregisterSnapshot(plan->snapshot);
}

List *
copy_tables(const CopySpec *spec)
{
	CopyPlan plan = {.spec = spec};
	int level = limit_processes(spec->jobs);

	if (!spec->dry_run)
		PreventCommandIfReadOnly("copy_tables()");
	plan.source = connection_open(spec->server);
	confine_to_authors(spec->server == NULL, run_copy, &plan);
	connection_close(plan.source);
	settings_restore(level);
	return collect_results(&plan);
}
