/*
 * match_log.c
 *	  Matching a source that is a log of changes.
 *
 * Each distinct key and time is one version, which lasts until the member's
 * next, whichever of them arrived first.  A member's staged changes are sorted
 * newest first, the target's versions are read in that order, and the two are
 * merged; so each version learns its end from the one seen just before it.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/compat.h"
#include "load/pipeline.h"
#include "load/match.h"
#include "load/updates.h"

typedef enum ChangeOutcome
{
	CHANGE_NEW,
	CHANGE_EXISTS,
	CHANGE_CORRECTS,
	CHANGE_COMPLETES
} ChangeOutcome;

typedef struct Change
{
	struct Change *older;
	ChosenRow winner;
	Moment start;
	Moment end;
	ChangeOutcome outcome;
} Change;

/* An entry's payload.  Its mark is set once the changes are in order. */
typedef struct MemberChanges
{
	Change *changes;   /* newest first */
	Change *unsettled; /* the first that the merge has not passed */
	Moment newer;	   /* the start of the version that it passed last */
	ChosenRow newest;  /* the row that "overwrite" columns are taken from */
	bool in_target;
} MemberChanges;

typedef struct LogMatch
{
	Match match;
	Spool *rows;
	StagedRow row;		/* space to assemble one */
	List *new_versions; /* NewVersion, of this round */
} LogMatch;

typedef struct NewVersion
{
	int64 position;
	const MemberChanges *member;
	const Change *change;
} NewVersion;

static Moment
change_time(const Match *match, const StagedRow *row)
{
	const LoadPlan *plan = match->plan;
	int column = plan->start_column;

	if (end_moment(plan->validity, row->values[column], row->nulls[column]) ==
		MOMENT_OPEN)
		ereport(
			ERROR,
			errcode(row->nulls[column] ? ERRCODE_NOT_NULL_VIOLATION :
										 ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
			errmsg(
				"changed_at is %s in row %lld of %s",
				values_for_message(&plan->kept, row->values, row->nulls,
								   &column, 1),
				(long long) plan_row_number(plan, row->values, row->position),
				plan->spec->source->label),
			errdetail(
				"The change to %s needs a time before the open end of versions.",
				plan_describe_key(plan, row->values, row->nulls)));
	return DatumGetInt64(row->values[column]);
}

static void
note_staged(RowBatch *batch, KeyEntry **entries, void *arg)
{
	Match *match = arg;

	for (int row = 0; row < batch->nrows; row++)
	{
		MemberChanges *member = entry_payload(entries[row]);
		Change *change = arena_alloc(join_arena(match->join), sizeof(Change));
		StagedRow staged = {batch_values(batch, row), batch_nulls(batch, row),
							batch->positions[row]};

		*change = (Change){.older = member->changes,
						   .start = change_time(match, &staged)};
		match_offer(match, &change->winner, &staged);
		member->changes = change;
	}
}

static int
newest_first(const ListCell *a, const ListCell *b)
{
	const Change *left = lfirst(a);
	const Change *right = lfirst(b);

	/* A member may have millions of changes, and list_sort() does not check.
	 */
	CHECK_FOR_INTERRUPTS();
	if (left->start != right->start)
		return left->start > right->start ? -1 : 1;
	return left->winner.row->position < right->winner.row->position ? -1 : 1;
}

static void
unpack_into(LogMatch *log, const ChosenRow *winner)
{
	unpack_row(&log->match.plan->kept, winner->row, log->row.values,
			   log->row.nulls);
	log->row.position = winner->row->position;
}

/* Sort a member's changes, and collapse those of one time. */
static MemberChanges *
ordered_member(LogMatch *log, KeyEntry *entry)
{
	MemberChanges *member = entry_payload(entry);
	List *changes = NIL;
	Change *last;

	if (entry->mark)
		return member;
	entry->mark = true;

	for (Change *change = member->changes; change; change = change->older)
		changes = lappend(changes, change);
	list_sort(changes, newest_first);

	last = member->changes = linitial(changes);
	for (int i = 1; i < list_length(changes); i++)
	{
		Change *change = list_nth(changes, i);

		CHECK_FOR_INTERRUPTS();
		if (change->start != last->start)
			last = last->older = change;
		else
		{
			unpack_into(log, &change->winner);
			match_offer(&log->match, &last->winner, &log->row);
		}
	}
	last->older = NULL;
	list_free(changes);

	member->unsettled = member->changes;
	member->newer = MOMENT_OPEN;
	member->newest = member->changes->winner;
	return member;
}

/* A change's row, but with the member's newest "overwrite" values. */
static StagedRow *
version_row(LogMatch *log, const MemberChanges *member, const Change *change)
{
	const LoadPlan *plan = log->match.plan;
	const StagedRow *newest;

	unpack_into(log, &change->winner);
	if (member->newest.row == change->winner.row)
		return &log->row;

	newest = match_unpack(&log->match, &member->newest);
	for (int i = 0; i < plan->nwritten; i++)
		if (plan->roles[i] == ROLE_OVERWRITE)
		{
			log->row.values[i] = newest->values[i];
			log->row.nulls[i] = newest->nulls[i];
		}
	return &log->row;
}

/* The target has a version that is newer than any staged change. */
static void
take_newest_from(LogMatch *log, MemberChanges *member, const TargetRow *target)
{
	Match *match = &log->match;

	unpack_into(log, &member->newest);
	for (int i = 0; i < match->nchanging; i++)
	{
		log->row.values[match->compared[i]] =
			target->values[match->plan->nkeys + i];
		log->row.nulls[match->compared[i]] =
			target->nulls[match->plan->nkeys + i];
	}
	member->newest = (ChosenRow){NULL};
	match_offer(match, &member->newest, &log->row);
}

/* Set the ends of the changes that follow the stored version [start, end). */
static void
pass_changes(MemberChanges *member, Moment start, Moment end, bool to_the_last)
{
	Change *change;

	while ((change = member->unsettled) != NULL &&
		   (to_the_last || change->start > start))
	{
		/* A change inside a version ends no later than that version did. */
		change->end =
			change->start < end ? Min(end, member->newer) : member->newer;
		member->newer = change->start;
		member->unsettled = change->older;
	}
}

/* An inferred row becomes the newest version, as its facts are recent. */
static void
settle_version(LogMatch *log, MemberChanges *member, const TargetRow *target)
{
	Match *match = &log->match;
	Moment start = target->inferred ? member->changes->start : target->start;
	Change *same = NULL;
	const StagedRow *row;
	Moment end;
	int parts;

	if (!member->in_target && start > member->changes->start)
		take_newest_from(log, member, target);
	member->in_target = true;

	pass_changes(member, start, target->end, false);
	if (member->unsettled != NULL && member->unsettled->start == start)
	{
		same = member->unsettled;
		member->unsettled = same->older;
	}
	end = Min(target->end, member->newer);
	member->newer = start;

	row = version_row(log, member, same ? same : member->changes);
	parts = match_differences(match, row, target);
	if (same == NULL)
		parts &= ROLE_OVERWRITE;
	else if (target->inferred)
	{
		same->outcome = CHANGE_COMPLETES;
		parts = UPDATE_COMPLETE;
	}
	else
		same->outcome = parts != 0 ? CHANGE_CORRECTS : CHANGE_EXISTS;

	if (end != target->end)
		parts |= UPDATE_END;
	if (parts != 0)
		match_update(match, target, parts, row, start, end);
}

static void
settle_rows(RowBatch *batch, KeyEntry **entries, void *arg)
{
	LogMatch *log = arg;

	for (int row = 0; row < batch->nrows; row++)
	{
		TargetRow target;

		if (entries[row] == NULL)
			continue;
		target = match_target_row(&log->match, batch, row);
		settle_version(log, ordered_member(log, entries[row]), &target);
	}
	arena_reset(&log->match.scratch);
}

static void
settle_member(KeyEntry *entry, void *arg)
{
	LogMatch *log = arg;
	LoadResult *result = &log->match.base.load->result;
	MemberChanges *member = ordered_member(log, entry);

	pass_changes(member, 0, MOMENT_OPEN, true);
	for (const Change *change = member->changes; change;
		 change = change->older)
	{
		NewVersion *version;

		CHECK_FOR_INTERRUPTS();
		match_require_agreement(&log->match, &change->winner,
								change->outcome == CHANGE_NEW ||
									change->outcome == CHANGE_COMPLETES);
		if (change->outcome != CHANGE_NEW)
		{
			*(change->outcome == CHANGE_EXISTS ? &result->existing :
												 &result->updated) += 1;
			continue;
		}

		*(member->in_target || change->older ? &result->versioned :
											   &result->inserted) += 1;
		version = arena_alloc(join_arena(log->match.join), sizeof(NewVersion));
		*version = (NewVersion){change->winner.row->position, member, change};
		log->new_versions = lappend(log->new_versions, version);
	}
}

static int
by_position(const ListCell *a, const ListCell *b)
{
	CHECK_FOR_INTERRUPTS();
	return ((NewVersion *) lfirst(a))->position <
				   ((NewVersion *) lfirst(b))->position ?
			   -1 :
			   1;
}

static void
settle_members(KeyMap *map, void *arg)
{
	LogMatch *log = arg;
	Load *load = log->match.base.load;

	key_map_visit(map, settle_member, log);
	list_sort(log->new_versions, by_position);
	foreach_ptr(const NewVersion, version, log->new_versions)
	{
		StagedRow *row = version_row(log, version->member, version->change);

		CHECK_FOR_INTERRUPTS();
		row->values[load->plan->end_column] =
			Int64GetDatum(version->change->end);
		row->nulls[load->plan->end_column] = false;
		spool_put(inserts_run(load), row->values, row->nulls, row->position);
	}
	inserts_end_run(load);
	list_free(log->new_versions);
	log->new_versions = NIL;
}

static void
put_rows(RowBatch *batch, void *log)
{
	spool_put_batch(((LogMatch *) log)->rows, batch);
}

/* Every row takes memory, so the join must know beforehand how many come. */
static void
finish(Stage *base)
{
	LogMatch *log = (LogMatch *) base;
	int64 nrows = spool_rows(log->rows);
	JoinSpec spec = {
		.build.handle = note_staged,
		.probe.handle = settle_rows,
		.payload_size = sizeof(MemberChanges),
		.expected_rows = nrows,
		.bytes_per_row = spool_bytes(log->rows) / Max(nrows, 1) +
						 sizeof(Change) + sizeof(NewVersion) +
						 sizeof(ListCell) + sizeof(MemberChanges),
		.end_round = settle_members,
	};

	match_start(&log->match, &spec);
	spool_replay(log->rows, join_build, log->match.join);
	spool_free(log->rows);
	join_finish(log->match.join);
}

Stage *
log_match_stage(Load *load)
{
	LogMatch *log = palloc0(sizeof(LogMatch));
	const RowLayout *layout = &load->plan->kept;

	log->match.base = (Stage){put_rows, finish, NULL, load};
	match_init(&log->match, load);
	log->rows = spool_create(layout, spool_allowance());
	log->row.values = palloc(sizeof(Datum) * layout->ncolumns);
	log->row.nulls = palloc(sizeof(bool) * layout->ncolumns);
	return &log->match.base;
}
