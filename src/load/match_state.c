/*
 * match_state.c
 *	  Matching a source that is the state of things at one time.
 *
 * This serves every load under a key but a change log.  The target's rows
 * come in any order.  Each is compared at once, and the outcome is noted in
 * the mark of its key's entry.  New rows are chosen from the marks afterwards.
 */
#include "postgres.h"

#include "base/errors.h"
#include "load/pipeline.h"
#include "load/match.h"
#include "load/updates.h"

/* Bits of an entry's mark; its payload is a ChosenRow. */
enum
{
	HAS_ROW = 1 << 0,
	HAS_OPEN_VERSION = 1 << 1,
	IS_UPDATED = 1 << 2,
	IS_COMPLETED = 1 << 3,
	IS_SUPERSEDED = 1 << 4,
	IS_STAGED = 1 << 5
};

static void
note_staged(RowBatch *batch, KeyEntry **entries, void *arg)
{
	Match *match = arg;

	for (int row = 0; row < batch->nrows; row++)
	{
		StagedRow staged = {batch_values(batch, row), batch_nulls(batch, row),
							batch->positions[row]};

		/* If the target was read first, a known key's row is only counted. */
		if (!(entries[row]->mark & HAS_ROW))
			match_offer(match, entry_payload(entries[row]), &staged);
		else if (entries[row]->mark & IS_STAGED)
			match->base.load->result.duplicates++;
		entries[row]->mark |= IS_STAGED;
	}
	arena_reset(&match->scratch);
}

static char *
describe_member(const Match *match, const TargetRow *target)
{
	const LoadPlan *plan = match->plan;

	for (int i = 0; i < plan->nkeys; i++)
	{
		match->winner.values[plan->key_columns[i]] = target->values[i];
		match->winner.nulls[plan->key_columns[i]] = target->nulls[i];
	}
	return plan_describe_key(plan, match->winner.values, match->winner.nulls);
}

/* Without changed_at, a new version can only follow the newest. */
static void
require_not_later(const Match *match, const TargetRow *target)
{
	const LoadPlan *plan = match->plan;
	Moment as_of = DatumGetInt64(plan->as_of);
	bool open = target->end == MOMENT_OPEN;
	Moment last = open ? target->start : target->end;

	if (last > as_of)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("as_of is before the newest version of %s in %s",
					   describe_member(match, target), plan->label),
				errdetail("as_of is %s, and a version %s at %s.",
						  value_for_message(plan->validity->type,
											Int64GetDatum(as_of), false),
						  open ? "starts" : "ends",
						  value_for_message(plan->validity->type,
											Int64GetDatum(last), false)),
				errhint("To load changes that arrive late, pass changed_at."));
}

/* A row whose key is not staged. */
static void
settle_absent(Match *match, const TargetRow *target)
{
	const LoadPlan *plan = match->plan;
	TidList *absent = &match->base.load->absent;
	bool has_key = false;

	if (plan->spec->period != NULL)
	{
		tuplestore_putvalues(
			absent->rows, absent->desc,
			unconstify(Datum *, target->values) + match->locator_at,
			unconstify(bool *, target->nulls) + match->locator_at);
		absent->count++;
		return;
	}

	/* A member without a key, or an inferred one, was never in the source. */
	for (int i = 0; i < plan->nkeys; i++)
		has_key = has_key || !target->nulls[i];
	if (plan->spec->on_absent != ABSENT_CLOSE || target->end != MOMENT_OPEN ||
		!has_key || target->inferred)
		return;

	require_not_later(match, target);
	match_update(match, target, UPDATE_END, NULL, 0,
				 DatumGetInt64(plan->as_of));
	match->base.load->result.closed++;
}

/* The parts of a version that tracking changes, and its new end. */
static int
settle_version(Match *match, KeyEntry *entry, const TargetRow *target,
			   int differences, Moment *end)
{
	Moment as_of = DatumGetInt64(match->plan->as_of);

	require_not_later(match, target);
	if (target->end != MOMENT_OPEN && target->start != as_of)
		return 0;

	if (entry->mark & HAS_OPEN_VERSION)
		ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
				errmsg("%s has two open versions of %s", match->plan->label,
					   describe_member(match, target)),
				errhint("End or delete one of them."));
	entry->mark |= HAS_OPEN_VERSION;

	/* A version that starts at as_of is corrected, and reopened if closed. */
	if (target->start == as_of)
		return (differences & ROLE_TRACK) |
			   (target->end == MOMENT_OPEN ? 0 : UPDATE_END);
	if (!(differences & ROLE_TRACK))
		return 0;

	entry->mark |= IS_SUPERSEDED;
	*end = as_of;
	return UPDATE_END;
}

static void
settle_known(Match *match, KeyEntry *entry, const TargetRow *target)
{
	const LoadPlan *plan = match->plan;
	const StagedRow *staged = match_unpack(match, entry_payload(entry));
	Moment end = MOMENT_OPEN;
	int parts;

	if (target->inferred)
	{
		entry->mark |= HAS_OPEN_VERSION | IS_COMPLETED;
		parts = UPDATE_COMPLETE;
	}
	else
	{
		int differences = match_differences(match, staged, target);

		parts = differences & ROLE_OVERWRITE;
		if (plan->versioning)
			parts |= settle_version(match, entry, target, differences, &end);
	}

	if (parts != 0)
	{
		match_update(match, target, parts, staged, DatumGetInt64(plan->as_of),
					 end);
		entry->mark |= IS_UPDATED;
	}
}

static void
settle_rows(RowBatch *batch, KeyEntry **entries, void *arg)
{
	Match *match = arg;
	bool may_change = match->locator_at != NO_COLUMN;

	for (int row = 0; row < batch->nrows && may_change; row++)
		if (entries[row] != NULL)
			__builtin_prefetch(
				((ChosenRow *) entry_payload(entries[row]))->row);

	for (int row = 0; row < batch->nrows; row++)
	{
		KeyEntry *entry = entries[row];

		if (may_change)
		{
			TargetRow target = match_target_row(match, batch, row);

			/* A period has one row for each key, so a second one goes. */
			if (entry == NULL ||
				(entry->mark & HAS_ROW && match->plan->spec->period))
				settle_absent(match, &target);
			else
				settle_known(match, entry, &target);
		}
		if (entry != NULL)
			entry->mark |= HAS_ROW;
	}
	arena_reset(&match->scratch);
}

static void
settle_key(KeyEntry *entry, void *arg)
{
	Match *match = arg;
	LoadResult *result = &match->base.load->result;
	const ChosenRow *winner = entry_payload(entry);
	bool is_new = !(entry->mark & HAS_ROW);
	bool has_new_version =
		!is_new && match->plan->versioning &&
		(entry->mark & (HAS_OPEN_VERSION | IS_SUPERSEDED)) != HAS_OPEN_VERSION;

	if (!(entry->mark & IS_STAGED))
		return;
	match_require_agreement(match, winner,
							is_new || has_new_version ||
								entry->mark & IS_COMPLETED);
	if (is_new || has_new_version)
		spool_put_packed(inserts_run(match->base.load), winner->row,
						 winner->row->position);

	if (is_new)
		result->inserted++;
	else if (has_new_version)
		result->versioned++;
	else if (entry->mark & IS_UPDATED)
		result->updated++;
	else
		result->existing++;
}

static void
settle_keys(KeyMap *map, void *arg)
{
	key_map_visit(map, settle_key, arg);
	inserts_end_run(((Match *) arg)->base.load);
}

static void
put_rows(RowBatch *batch, void *match)
{
	join_build(batch, ((Match *) match)->join);
}

static void
finish(Stage *match)
{
	join_finish(((Match *) match)->join);
}

Stage *
state_match_stage(Load *load)
{
	Match *match = palloc0(sizeof(Match));
	JoinSpec spec = {
		.build.handle = note_staged,
		.probe.handle = settle_rows,
		.payload_size = sizeof(ChosenRow),
		.expected_rows = load->plan->spec->source->estimated_rows,
		.end_round = settle_keys,
	};

	match->base = (Stage){put_rows, finish, NULL, load};
	match_init(match, load);
	match_start(match, &spec);

	/* If no row can change, read the target first and keep only new rows. */
	if (match->locator_at == NO_COLUMN && spec.expected_rows > BATCH_ROWS &&
		spec.expected_rows >= match->target->table_rows / 2)
		join_prime(match->join);
	return &match->base;
}
