/*
 * match_state.c
 *	  Matching a source that is the state of things at one time.
 *
 * This serves every load under a key but a change log.  The target's rows
 * come in any order, or newest first under "newer".  Each is compared at
 * once, and the outcome is noted in the mark of its key's entry.  New rows
 * are chosen from the marks afterwards.
 */
#include "postgres.h"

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
	IS_STAGED = 1 << 5,
	IS_OLDER = 1 << 6, /* than the newest version, by "newer" */
	IS_DELETED = 1 << 7,
	IS_SPOOLED = 1 << 8 /* among the new rows already */
};

typedef struct StateMatch
{
	Match match;

	/* Is the first row of a key that has no entry sure to be added as it is?
	 */
	bool adds_at_once;

	bool saw_ended_version;
} StateMatch;

/* The new row also serves to compare later ones with, if it is in memory. */
static void
add_at_once(Match *match, KeyEntry *entry, const StagedRow *staged)
{
	ChosenRow *winner = entry_payload(entry);

	winner->row = spool_put(inserts_run(match->base.load), staged->values,
							staged->nulls, staged->position);
	if (winner->row == NULL)
		match_store(match, winner, staged);
	entry->mark |= IS_SPOOLED;
}

static void
note_staged(RowBatch *batch, KeyEntry **entries, void *arg)
{
	Match *match = arg;

	for (int row = 0; row < batch->nrows; row++)
	{
		StagedRow staged = {batch_values(batch, row), batch_nulls(batch, row),
							batch->positions[row]};

		/* If the target was read first, a known key's row is only counted. */
		if (entries[row]->mark == 0 && ((StateMatch *) arg)->adds_at_once)
			add_at_once(match, entries[row], &staged);
		else if (!(entries[row]->mark & HAS_ROW))
			match_offer(match, entry_payload(entries[row]), &staged);
		else if (entries[row]->mark & IS_STAGED)
			match->base.load->result.duplicates++;
		entries[row]->mark |= IS_STAGED;
	}
	arena_reset(&match->scratch);
}

/* The parts of a version that tracking changes, and its new end. */
static int
settle_version(Match *match, KeyEntry *entry, const TargetRow *target,
			   int differences, Moment *end)
{
	Moment as_of = DatumGetInt64(match->plan->as_of);

	match_require_not_later(match, target);
	if (target->end != MOMENT_OPEN && target->start != as_of)
		return 0;

	if (entry->mark & HAS_OPEN_VERSION)
		ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
				errmsg("%s has two open versions of %s", match->plan->label,
					   match_describe_member(match, target)),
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

/*
 * Apply "newer".  Returns false if the staged row is too old to change this
 * one; else *parts says whether the stored value has to grow.
 */
static bool
passes_newer(Match *match, KeyEntry *entry, const TargetRow *target,
			 int *parts)
{
	const LoadPlan *plan = match->plan;
	ChosenRow *winner = entry_payload(entry);
	int order;

	if (plan->validity != NULL && entry->mark & HAS_ROW)
		return !(entry->mark & IS_OLDER);
	order = match_compare_newer(
		match, match_unpack(match, winner)->values[plan->feed.newer_column],
		target);
	if (order < 0)
	{
		entry->mark |= IS_OLDER;
		return false;
	}
	match_drop_older_values(match, winner, target);
	*parts = order > 0 ? UPDATE_NEWER : 0;
	return true;
}

/* A closed member keeps the delete's "newer", so that no replay reopens it. */
static void
settle_deleted(Match *match, KeyEntry *entry, const TargetRow *target,
			   const StagedRow *staged, int parts)
{
	const LoadPlan *plan = match->plan;

	if (plan->spec->kind == LOAD_FACT)
	{
		match_delete(match, target);
		entry->mark |= IS_DELETED;
		return;
	}
	if (target->end == MOMENT_OPEN)
	{
		match_require_not_later(match, target);
		match->base.load->result.closed++;
		entry->mark |= IS_DELETED;
		parts |= UPDATE_END;
	}
	if (parts == 0)
		return;
	match_update(match, target, parts, staged, 0, DatumGetInt64(plan->as_of));
	entry->mark |= IS_UPDATED;
}

/* When a new member starts, or an inferred one that is completed. */
static Moment
first_start(const LoadPlan *plan)
{
	return plan->validity ? validity_first_start(plan->validity,
												 DatumGetInt64(plan->as_of)) :
							0;
}

static void
settle_known(Match *match, KeyEntry *entry, const TargetRow *target)
{
	const LoadPlan *plan = match->plan;
	bool completes = target->inferred && target->end == MOMENT_OPEN;
	Moment end = MOMENT_OPEN;
	int parts = 0;
	StagedRow *staged;

	if (plan->feed.newer_column != NO_COLUMN && !completes &&
		!passes_newer(match, entry, target, &parts))
		return;
	staged = match_unpack(match, entry_payload(entry));
	if (feed_row_deletes(&plan->feed, staged->values, staged->nulls))
	{
		settle_deleted(match, entry, target, staged, parts);
		return;
	}
	match_keep_stored(match, staged, target);

	if (completes)
	{
		entry->mark |= HAS_OPEN_VERSION | IS_COMPLETED;
		parts = UPDATE_COMPLETE;
	}
	else
	{
		int differences = match_differences(match, staged, target);

		parts |= differences & ROLE_OVERWRITE;
		if (plan->versioning)
			parts |= settle_version(match, entry, target, differences, &end);

		/* If a new version follows, "newer" goes there. */
		if (end != MOMENT_OPEN ||
			(target->end != MOMENT_OPEN && !(parts & UPDATE_END)))
			parts &= ~UPDATE_NEWER;
		else if (parts & UPDATE_NEWER)
			parts |= ROLE_STAMP;
	}

	if (parts != 0)
	{
		match_update(match, target, parts, staged, first_start(plan), end);
		entry->mark |= IS_UPDATED;
	}
}

static void
note_ended_versions(StateMatch *state, const RowBatch *batch)
{
	const Validity *validity = state->match.plan->validity;
	int at = state->match.validity_at + 1;

	for (int row = 0; row < batch->nrows && !state->saw_ended_version; row++)
		state->saw_ended_version =
			end_moment(validity, batch_values(batch, row)[at],
					   batch_nulls(batch, row)[at]) != MOMENT_OPEN;
}

static void
settle_rows(RowBatch *batch, KeyEntry **entries, void *arg)
{
	Match *match = arg;
	bool may_change = match->locator_at != NO_COLUMN;

	if (match->validity_at != NO_COLUMN)
		note_ended_versions(arg, batch);
	for (int row = 0; row < batch->nrows && may_change; row++)
		if (entries[row] != NULL)
			__builtin_prefetch(
				((ChosenRow *) entry_payload(entries[row]))->row);

	for (int row = 0; row < batch->nrows; row++)
	{
		KeyEntry *entry = entries[row];

		if (may_change && (entry != NULL || match->target->spec.all_rows))
		{
			TargetRow target = match_target_row(match, batch, row);

			/* A period has one row for each key, so a second one goes. */
			if (entry == NULL ||
				(entry->mark & HAS_ROW && match->plan->spec->period))
				absent_settle(match, &target);
			else
				settle_known(match, entry, &target);
		}
		if (entry != NULL)
			entry->mark |= HAS_ROW;
	}
	arena_reset(&match->scratch);
}

static bool
winner_deletes(Match *match, const ChosenRow *winner)
{
	const Feed *feed = &match->plan->feed;
	const StagedRow *row;

	if (feed->deleted_column == NO_COLUMN)
		return false;
	row = match_unpack(match, winner);
	return feed_row_deletes(feed, row->values, row->nulls);
}

static void
settle_key(KeyEntry *entry, void *arg)
{
	Match *match = arg;
	LoadResult *result = &match->base.load->result;
	ChosenRow *winner = entry_payload(entry);
	bool writes;
	bool is_new;
	bool has_new_version;

	if (!(entry->mark & IS_STAGED))
		return;
	writes = !(entry->mark & IS_OLDER) && !winner_deletes(match, winner);
	is_new = writes && !(entry->mark & HAS_ROW);
	has_new_version =
		writes && !is_new && match->plan->versioning &&
		(entry->mark & (HAS_OPEN_VERSION | IS_SUPERSEDED)) != HAS_OPEN_VERSION;

	if (winner->conflict != NULL)
		match_require_agreement(match, winner,
								is_new || has_new_version ||
									entry->mark & IS_COMPLETED);
	if (is_new && match->plan->feed.sparse != NIL)
		match_fill_unknown(match, winner);
	if (is_new && match->plan->first_column != NO_COLUMN)
	{
		StagedRow *row = match_unpack(match, winner);

		row->values[match->plan->first_column] =
			Int64GetDatum(first_start(match->plan));
		row->nulls[match->plan->first_column] = false;
		spool_put(inserts_run(match->base.load), row->values, row->nulls,
				  row->position);
	}
	else if ((is_new || has_new_version) && !(entry->mark & IS_SPOOLED))
		spool_put_packed(inserts_run(match->base.load), winner->row,
						 winner->row->position);

	if (is_new)
		result->inserted++;
	else if (has_new_version)
		result->versioned++;
	else if (entry->mark & IS_DELETED)
		return;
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
finish(Stage *stage)
{
	StateMatch *state = (StateMatch *) stage;
	const Match *match = &state->match;

	/* In later rounds, the staged rows come before the target's. */
	state->adds_at_once = false;
	join_finish(match->join);
	stage->load->all_versions_are_open = match->validity_at != NO_COLUMN &&
										 match->target->gave_every_row &&
										 !state->saw_ended_version;
}

Stage *
state_match_stage(Load *load)
{
	StateMatch *state = palloc0(sizeof(StateMatch));
	Match *match = &state->match;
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

	/*
	 * If no row can change, read the target first and keep only new rows;
	 * unless a staged key may yet call for a lock before it is read.
	 */
	if (match->locator_at == NO_COLUMN && !load->null_key_needs_lock &&
		spec.expected_rows > BATCH_ROWS && match->target->filter == NULL &&
		spec.expected_rows >= match->target->table_rows / 2)
	{
		join_prime(match->join);
		state->adds_at_once = load->plan->rank_column == NO_COLUMN &&
							  load->plan->feed.sparse == NIL;
	}
	return &match->base;
}
