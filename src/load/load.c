/*
 * load.c
 *	  The row pipeline: source, columns, lookups, match, keys, writer.
 *
 * A load has two halves.  First the source flows through the stages a batch at
 * a time, which decides what to insert and what to update, and finds nearly
 * all bad input.  Only then are keys reserved and rows written.  A dry run is
 * the first half.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "fkey/still_parents.h"
#include "load/pipeline.h"
#include "load/load.h"
#include "load/load_source.h"
#include "load/updates.h"
#include "source/convert_read.h"
#include "write/delete.h"
#include "write/locator.h"

static void
clear_outcome(Load *load, bool discard_updates)
{
	load->deletes =
		locator_list_create(load->plan->target, load->plan->locator, NIL);
	load->inserts = NIL;
	load->insert_run = NULL;
	load->updates = updates_create(load->plan, discard_updates);
}

static bool
key_needs_lookups(const LoadPlan *plan)
{
	for (int i = 0; i < plan->nkeys; i++)
		if (!converter_input(plan->converter, plan->key_columns[i]))
			return true;
	return false;
}

/* The stages that follow the lookups.  Each is made before its predecessor. */
static Stage *
deciding_stages(Load *load)
{
	const LoadPlan *plan = load->plan;
	Stage *stage = plan->nkeys == 0		  ? append_stage(load) :
				   plan->spec->changed_at ? log_match_stage(load) :
											state_match_stage(load);

	if (plan->order != NIL)
		stage = order_stage(load, stage);
	if (plan->spec->on_absent != ABSENT_KEEP &&
		!absent_found_by_match(plan->spec))
		stage = absent_stage(load, stage);
	if (plan->spec->partitions != NULL)
		stage = partition_stage(load, stage);
	if (plan->period_column != NO_COLUMN)
		stage = period_stage(load, stage);
	if (key_needs_lookups(plan))
		stage = business_key_stage(load, stage);
	return stage;
}

static void
take_in(RowBatch *batch, void *arg)
{
	Stage *first = arg;

	first->load->result.staged += batch->nrows;
	progress_advance(first->load->progress, batch->nrows);
	stage_put(first, batch);
}

static void
refuse_empty_source(const Load *load)
{
	const LoadSpec *spec = load->plan->spec;
	const LoadResult *result = &load->result;

	if (spec->on_absent != ABSENT_KEEP && !spec->allow_empty &&
		result->staged == result->skipped + result->rejected)
		ereport(
			ERROR, errcode(ERRCODE_NO_DATA_FOUND),
			spec->on_absent == ABSENT_CLOSE ?
				errmsg(
					"%s has no members, so every member of %s would be closed",
					spec->source->label, load->plan->label) :
				errmsg("%s has no facts, so every fact of %s would be deleted",
					   spec->source->label, load->plan->label),
			spec->scope ? errdetail("Only the rows in scope are meant.") : 0,
			errhint("If that is right, pass allow_empty => true."));
}

/* Let a period make room, and reserve the keys; each only once. */
static void
prepare_keys(Load *load)
{
	const LoadPeriod *period = load->plan->spec->period;

	if (!load->keys_are_ready && period != NULL && period->make_room != NULL)
		period->make_room(period->arg, load->result.staged,
						  load->result.inserted, &load->deletes);
	inserts_assign_keys(load);
	load->keys_are_ready = true;
}

/*
 * Decide on rows ahead of the load itself, to learn which it will add.  The
 * keys that they get are reserved, and the load will give out the same.
 */
static Load *
rehearse(Load *load, Spool *rows)
{
	Load *rehearsal = palloc(sizeof(Load));
	Stage *stage;

	*rehearsal = *load;
	clear_outcome(rehearsal, true);
	stage = deciding_stages(rehearsal);
	spool_replay(rows, stage->put, stage);
	stage->finish(stage);

	prepare_keys(rehearsal);
	tuplestore_end(rehearsal->deletes.rows);
	load->keys_are_ready = true;
	load->first_new_key = rehearsal->first_new_key;
	return rehearsal;
}

/*
 * Deletes and updates go first, as they free unique values for the new rows;
 * unless an updated row may come to reference a new one, or cease to reference
 * a deleted one.
 */
static bool
inserts_go_first(const LoadPlan *plan)
{
	foreach_ptr(ForeignKey, key, plan->foreign_keys)
		if (key->parent == plan->spec->target)
			return !plan->versioning;
	return false;
}

/* A period has deleted its rows already, when it made room. */
static void
write_deletes(Load *load)
{
	const LoadSpec *spec = load->plan->spec;
	DeleteSpec delete = {{spec->target, "true", &load->deletes},
						 "the facts to be deleted"};

	if (spec->period == NULL)
		(void) delete_rows(&delete);
}

static void
write_rows(Load *load)
{
	if (inserts_go_first(load->plan))
	{
		inserts_write(load);
		updates_write(load->updates, load->progress);
		write_deletes(load);
	}
	else
	{
		write_deletes(load);
		updates_write(load->updates, load->progress);
		inserts_write(load);
	}
	if (load->rejected != NULL && spool_rows(load->rejected) > 0)
		rejects_write(load->rejects, load->rejected, load->progress);
}

/*
 * A lookup proves a foreign key only if its parent is held still from before
 * the lookup.  A load that may yet attach a partition or infer a member takes
 * no such lock now: two that each held it would wait for each other.
 */
static void
take_planned_locks(Load *load)
{
	const LoadPlan *plan = load->plan;

	load->null_key_needs_lock = load_confirm_locks(plan);
	if (plan->spec->partitions == NULL && !load_infers_unlocked(plan))
		load_hold_parents(plan, plan->spec->source->estimated_rows);
	load->still_parents = watch_still_parents(plan->foreign_keys);
}

/* Stage the source, then write.  The caller frees the inserts and the plan. */
static Load *
stage_and_write(const LoadSpec *spec, Snapshot snapshot)
{
	Load *load = palloc0(sizeof(Load));
	const LoadPlan *plan = plan_load(spec);
	Stage *first;

	load->plan = plan;
	take_planned_locks(load);
	load->run_nested = stage_and_write;
	load->rehearse = rehearse;
	load->progress =
		progress_begin(PROGRESS_LOADING, spec->target, plan->label);
	load->memory = join_memory_create(memory_budget() - spool_allowance());
	load->misses = misses_create(plan);
	if (OidIsValid(spec->rejects))
	{
		load->rejects = rejects_plan(plan);
		load->rejected = spool_create(&plan->converter->layout, BATCH_BYTES);
	}
	clear_outcome(load, spec->dry_run);

	spec->source->progress = load->progress;
	progress_phase(load->progress, "reading", spec->source->estimated_rows);
	first = lookup_stages(load, deciding_stages(load));
	if (plan->nkeys > 0 && !key_needs_lookups(plan))
		first = business_key_stage(load, first);
	first = change_times_stage(load, padded_key_stages(load, first));
	converter_read(plan->converter, snapshot, take_in, first);
	spec->source->progress = NULL;
	progress_phase(load->progress, "matching", 0);
	first->finish(first);
	if (!load->all_versions_are_open)
		check_end_convention(plan, &load->result);
	refuse_empty_source(load);
	carry_values(load);

	/*
	 * Finding the greatest key may lock the default partition.  Two appends
	 * that held that lock would each wait for the other to attach a partition.
	 */
	if (load->partitions != NULL && !spec->dry_run)
		partitions_create(load->partitions);
	prepare_keys(load);
	require_new_rows_are_members(load);
	if (!spec->dry_run)
		write_rows(load);
	tuplestore_end(load->deletes.rows);
	if (load->rejected != NULL)
		spool_free(load->rejected);
	progress_end(load->progress);
	return load;
}

LoadResult
load_run(const LoadSpec *spec, Snapshot snapshot)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "starload load", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	Load *load = stage_and_write(spec, snapshot);
	const Surrogate *surrogate = load->plan->surrogate;
	LoadResult result;

	inserts_free(load);

	MemoryContextSwitchTo(previous);
	result = load->result;
	result.missing = misses_to_json(load->misses);
	if (surrogate != NULL)
		result.surrogate =
			memcpy(palloc(sizeof(Surrogate)), surrogate, sizeof(Surrogate));
	plan_close(load->plan);
	MemoryContextDelete(context);
	return result;
}

LoadResult
load_table(LoadSpec *spec)
{
	LockSet locks = {NIL};
	Connection *remote = NULL;
	Snapshot snapshot;
	LoadResult result;

	load_add_locks(spec, &locks);
	lockset_acquire(&locks);
	if (spec->server != NULL)
		remote = connection_open(spec->server);
	spec->source = load_source_open(spec, spec->source_text, remote);

	snapshot = snapshot_take();
	result = load_run(spec, snapshot);
	UnregisterSnapshot(snapshot);
	if (remote != NULL)
		connection_close(remote);
	return result;
}
