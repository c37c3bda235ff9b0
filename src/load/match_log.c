/*
 * match_log.c
 *	  Matching a source that is a log of changes.
 *
 * Each distinct key and time is one version, which lasts until the member's
 * next, whichever of them arrived first.  A member's staged changes are sorted
 * newest first, the target's versions are read in that order, and the two are
 * merged; so each version learns its end from the one seen just before it.
 *
 * A delete is stored only as the end of the version before it.  One that has
 * no such version would be forgotten, and a change that arrived later with an
 * earlier time would stay open.  So it is refused.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/compat.h"
#include "load/match.h"
#include "load/updates.h"

typedef enum ChangeOutcome
{
	CHANGE_NEW,
	CHANGE_EXISTS,
	CHANGE_CORRECTS,
	CHANGE_COMPLETES
} ChangeOutcome;

/* What is staged for a key and a time: new values, a delete, or both. */
typedef struct Change
{
	struct Change *older;
	ChosenRow winner; /* the values if it writes, or else the delete */
	Moment start;
	Moment end;
	ChangeOutcome outcome;
	bool writes;
	bool deletes;
	bool is_late;	/* does it add or correct a version before the newest? */
	bool is_first;	/* is it before all of the member's stored versions and
					   changes? */
	bool is_return; /* is it a copy of the next, for a member that returns? */
} Change;

/* An entry's payload.  Its mark is set once the changes are in order. */
typedef struct MemberChanges
{
	Change *changes;   /* newest first */
	Change *unsettled; /* the first that the merge has not passed */
	Moment newer;	   /* the time of the change or version passed last */
	ChosenRow newest;  /* the row that "overwrite" columns are taken from */
	bool in_target;
	bool was_inferred; /* is its only stored version an inferred row? */
	bool after_delete; /* was a delete passed last? */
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
		bool deletes =
			feed_row_deletes(&match->plan->feed, staged.values, staged.nulls);

		*change = (Change){.older = member->changes,
						   .start = change_time(match, &staged),
						   .writes = !deletes,
						   .deletes = deletes};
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
	if (left->deletes != right->deletes)
		return left->deletes ? 1 : -1;
	return left->winner.row->position < right->winner.row->position ? -1 : 1;
}

static void
unpack_into(LogMatch *log, const ChosenRow *winner)
{
	unpack_row(&log->match.plan->kept, winner->row, log->row.values,
			   log->row.nulls);
	log->row.position = winner->row->position;
}

/* Join each delete to the values that are staged for its time, if any. */
static void
attach_deletes(Match *match, Change *change)
{
	for (; change != NULL && change->older != NULL; change = change->older)
	{
		const Change *delete = change->older;

		if (delete->start != change->start)
			continue;
		change->deletes =
			match_delete_follows(match, &delete->winner, &change->winner);
		if (!change->deletes)
			match->base.load->result.duplicates++;
		change->older = delete->older;
	}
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
		if (change->start != last->start || change->deletes != last->deletes)
			last = last->older = change;
		else
		{
			unpack_into(log, &change->winner);
			match_offer(&log->match, &last->winner, &log->row);
			arena_reset(&log->match.scratch);
		}
	}
	last->older = NULL;
	list_free(changes);
	if (log->match.plan->feed.deleted_column != NO_COLUMN)
		attach_deletes(&log->match, member->changes);

	member->unsettled = member->changes;
	member->newer = MOMENT_OPEN;
	return member;
}

/* The first change from this one on that has values from before a time. */
static Change *
first_write(Change *change, Moment before)
{
	while (change != NULL && !(change->writes && change->start < before))
		change = change->older;
	return change;
}

/* Under ignore_nulls, pass values on among the changes from a time on. */
static void
inherit_forward(Match *match, const MemberChanges *member, Moment from)
{
	List *changes = NIL;

	if (match->plan->feed.sparse == NIL)
		return;
	for (Change *change = member->changes; change && change->start >= from;
		 change = change->older)
		if (change->writes)
			changes = lappend(changes, change);
	for (int i = list_length(changes) - 1; i > 0; i--)
	{
		CHECK_FOR_INTERRUPTS();
		match_inherit(match, &((Change *) list_nth(changes, i - 1))->winner,
					  &((Change *) list_nth(changes, i))->winner);
	}
	list_free(changes);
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
	match_store(match, &member->newest, &log->row);
}

static void
report_lone_delete(LogMatch *log, const MemberChanges *member)
{
	const LoadPlan *plan = log->match.plan;

	unpack_into(log, &member->changes->winner);
	ereport(
		ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("the delete of %s at %s has no version to end in %s",
			   plan_describe_key(plan, log->row.values, log->row.nulls),
			   match_describe_time(plan, member->newer), plan->label),
		errdetail(
			"The member is unknown then, or an earlier delete has closed it. If its insert arrived later, the member would stay open."),
		errhint(
			"Load the deletes together with the insert, or leave the needless delete out in a source query."));
}

/* Step back over a delete, which the next step must find a version for. */
static void
pass_delete(LogMatch *log, MemberChanges *member, Moment time)
{
	if (member->after_delete && member->newer != time)
		report_lone_delete(log, member);
	member->after_delete = true;
	member->newer = time;
}

/* Step back over the start of a version, and return its end. */
static Moment
pass_start(MemberChanges *member, Moment start)
{
	Moment end = member->newer;

	member->after_delete = false;
	member->newer = start;
	return end;
}

/* Step back over a staged change.  stored_end is the version's before it. */
static void
pass_change(LogMatch *log, MemberChanges *member, Moment stored_end)
{
	LoadResult *result = &log->match.base.load->result;
	Change *change = member->unsettled;

	member->unsettled = change->older;
	if (change->deletes)
	{
		pass_delete(log, member, change->start);
		if (change->start == stored_end && !change->writes)
			result->existing++;
		else
			result->closed++;
	}
	if (change->writes)
		change->end = pass_start(member, change->start);
}

/* Pass the changes that follow the start of a stored version, and its end. */
static void
pass_later_changes(LogMatch *log, MemberChanges *member, Moment start,
				   Moment end)
{
	for (;;)
	{
		Change *change = member->unsettled;
		bool follows = change != NULL && change->start > start;

		/* An end that no version starts at was a delete. */
		if (end < member->newer &&
			(change == NULL || change->start < Max(start, end)))
			pass_delete(log, member, end);
		if (!follows)
			return;
		change->is_late = member->in_target;
		pass_change(log, member, end);
	}
}

/* Compare a change with the version of its time, by "newer"; 0 without it. */
static int
compare_newer(Match *match, const Change *change, const TargetRow *target)
{
	int column = match->plan->feed.newer_column;

	if (column == NO_COLUMN || target->inferred)
		return 0;
	return match_compare_newer(
		match, match_unpack(match, &change->winner)->values[column], target);
}

/* A full extract lists a closed member, with no change since it was closed. */
static void
add_return(Match *match, MemberChanges *member, const TargetRow *newest)
{
	Moment as_of = DatumGetInt64(match->plan->as_of);
	Change *last = member->changes;
	Change *copy;

	if (last->deletes || newest->end > as_of || last->start >= as_of ||
		(last->start >= newest->end && last->start > newest->start))
		return;
	copy = arena_alloc(join_arena(match->join), sizeof(Change));
	*copy = (Change){.older = last,
					 .winner.conflict = last->winner.conflict,
					 .start = as_of,
					 .writes = true,
					 .is_return = true};
	match_store(match, &copy->winner, match_unpack(match, &last->winner));
	member->changes = member->unsettled = copy;
}

/* Settle what depends on the newest stored version. */
static void
meet_newest_version(LogMatch *log, MemberChanges *member,
					const TargetRow *target)
{
	Match *match = &log->match;
	Moment from = target->inferred ? MOMENT_FIRST : target->start;
	const Change *change;

	if (match->plan->spec->on_absent == ABSENT_CLOSE)
		add_return(match, member, target);

	/* Changes before "from" are older than what that version holds. */
	change = first_write(member->changes, Min(from, MOMENT_OPEN - 1) + 1);
	if (change != NULL && change->start == from &&
		compare_newer(match, change, target) < 0)
		from++;
	inherit_forward(match, member, from);

	change = first_write(member->changes, MOMENT_OPEN);
	if (change == NULL)
		return;
	member->newest = change->winner;
	if (change->start < from)
		take_newest_from(log, member, target);
}

/*
 * Does a change reopen the version of its time, which ended as it began?
 * Between batches the later wins, unless "newer" shows a replay.
 */
static bool
reopens(const LoadPlan *plan, Moment start, int order)
{
	if (plan->spec->on_absent == ABSENT_CLOSE)
		return start == DatumGetInt64(plan->as_of);
	return plan->feed.deleted_column != NO_COLUMN &&
		   (order > 0 || plan->feed.newer_column == NO_COLUMN);
}

/* Pass the change at the start of a stored version.  order is by "newer". */
static void
pass_same_time(LogMatch *log, MemberChanges *member, Moment end, int order)
{
	LoadResult *result = &log->match.base.load->result;
	const Change *same = member->unsettled;
	bool closes = same->deletes && order >= 0;

	member->unsettled = same->older;
	if (closes && end > same->start)
		result->closed++;
	else if (same->deletes)
		result->existing++;
	if (closes ||
		(end <= same->start && !reopens(log->match.plan, same->start, order)))
		pass_delete(log, member, same->start);
}

/* The parts of a stored version to take from log->row, which is made here. */
static int
compare_version(LogMatch *log, MemberChanges *member, const TargetRow *target,
				Change *same, int order)
{
	Match *match = &log->match;
	bool corrects = same != NULL && same->writes && order >= 0;
	int parts;

	if (same != NULL)
		same->outcome = CHANGE_EXISTS;
	if (member->newest.row == NULL)
		return 0;
	if (corrects)
		(void) version_row(log, member, same);
	else
		unpack_into(log, &member->newest);
	match_keep_stored(match, &log->row, target);

	parts = match_differences(match, &log->row, target);
	if (!corrects)
		return parts & ROLE_OVERWRITE;
	if (target->inferred)
	{
		same->outcome = CHANGE_COMPLETES;
		return UPDATE_COMPLETE;
	}
	if (order > 0)
		parts |= UPDATE_NEWER | ROLE_STAMP;
	if (parts != 0)
		same->outcome = CHANGE_CORRECTS;
	same->is_late = member->in_target && parts & ROLE_TRACK;
	return parts;
}

/*
 * A version that starts at first_from has lost the time of its change.  The
 * oldest staged change is taken for that one if it has the same values.
 */
static Moment
start_of_first_version(Match *match, const MemberChanges *member,
					   const TargetRow *target)
{
	const Change *oldest = member->unsettled;
	StagedRow *row;

	while (oldest != NULL && oldest->older != NULL)
		oldest = oldest->older;
	if (oldest == NULL || !oldest->writes || oldest->start < target->start ||
		oldest->start > target->end ||
		(oldest->start == target->end && !oldest->deletes))
		return target->start;
	row = match_unpack(match, &oldest->winner);
	match_keep_stored(match, row, target);
	return match_differences(match, row, target) & ROLE_TRACK ? target->start :
																oldest->start;
}

/* An inferred row becomes the newest version, as its facts are recent. */
static Moment
start_of_version(Match *match, const MemberChanges *member,
				 const TargetRow *target)
{
	const Change *completion =
		target->inferred ? first_write(member->unsettled, target->end) : NULL;

	if (completion != NULL)
		return completion->start;
	if (target->start == match->plan->validity->first_from)
		return start_of_first_version(match, member, target);
	return target->start;
}

static void
settle_version(LogMatch *log, MemberChanges *member, const TargetRow *target)
{
	Moment start = start_of_version(&log->match, member, target);
	Change *same = NULL;
	int order = 0;
	Moment end;
	int parts;

	if (!member->in_target)
		meet_newest_version(log, member, target);
	pass_later_changes(log, member, start, target->end);
	if (member->unsettled != NULL && member->unsettled->start == start)
	{
		same = member->unsettled;
		order = compare_newer(&log->match, same, target);
		pass_same_time(log, member, target->end, order);
	}
	end = pass_start(member, start);

	parts = compare_version(log, member, target, same, order);
	if (end != target->end)
		parts |= UPDATE_END;
	if (same != NULL && end > target->end)
		same->outcome = CHANGE_CORRECTS;
	if (member->unsettled == NULL)
		start = validity_first_start(log->match.plan->validity, start);
	if (parts != 0)
		match_update(&log->match, target, parts, &log->row, start, end);
	member->was_inferred = !member->in_target && target->inferred;
	member->in_target = true;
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

/* Later versions may hold values that they took over from before a change. */
static void
check_late_change(LogMatch *log, const Change *change)
{
	const LoadPlan *plan = log->match.plan;
	Load *load = log->match.base.load;

	if (plan->feed.sparse == NIL && change->outcome == CHANGE_NEW)
		return;
	unpack_into(log, &change->winner);
	if (plan->feed.sparse != NIL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg(
				"with ignore_nulls, %s cannot change before its newest version in %s",
				plan_describe_key(plan, log->row.values, log->row.nulls),
				plan->label),
			errdetail(
				"The change is at %s. Later versions may hold copies of the values that it replaces.",
				match_describe_time(plan, change->start)),
			errhint(
				"Load changes in order of time, or stage the late change and all later ones with every value, without ignore_nulls."));

	/* carry.c checks these along with the new versions. */
	if (load->corrections == NULL)
		load->corrections = spool_create(&plan->kept, BATCH_BYTES);
	spool_put(load->corrections, log->row.values, log->row.nulls,
			  log->row.position);
}

static void
add_version(LogMatch *log, MemberChanges *member, Change *change)
{
	LoadResult *result = &log->match.base.load->result;
	NewVersion *version =
		arena_alloc(join_arena(log->match.join), sizeof(NewVersion));

	*(member->in_target || change->older ? &result->versioned :
										   &result->inserted) += 1;
	*version = (NewVersion){change->winner.row->position, member, change};
	log->new_versions = lappend(log->new_versions, version);
}

static void
meet_new_member(LogMatch *log, MemberChanges *member)
{
	Change *oldest = member->changes;
	const Change *newest = first_write(member->changes, MOMENT_OPEN);

	if (log->match.plan->feed.sparse != NIL)
	{
		while (oldest->older != NULL)
			oldest = oldest->older;
		if (oldest->writes)
			match_fill_unknown(&log->match, &oldest->winner);
		inherit_forward(&log->match, member, MOMENT_FIRST);
	}
	if (newest != NULL)
		member->newest = newest->winner;
}

static void
settle_member(KeyEntry *entry, void *arg)
{
	LogMatch *log = arg;
	LoadResult *result = &log->match.base.load->result;
	MemberChanges *member = ordered_member(log, entry);
	bool is_counted = false;

	if (!member->in_target)
		meet_new_member(log, member);
	while (member->unsettled != NULL)
	{
		member->unsettled->is_late =
			member->in_target && !member->was_inferred;
		member->unsettled->is_first = member->unsettled->older == NULL;
		pass_change(log, member, MOMENT_OPEN);
	}
	if (member->after_delete)
		report_lone_delete(log, member);

	for (Change *change = member->changes; change; change = change->older)
	{
		CHECK_FOR_INTERRUPTS();
		if (!change->writes)
			continue;
		if (change->winner.conflict != NULL)
			match_require_agreement(&log->match, &change->winner,
									change->outcome == CHANGE_NEW ||
										change->outcome == CHANGE_COMPLETES);
		if (change->is_late)
			check_late_change(log, change);
		if (change->outcome == CHANGE_NEW)
			add_version(log, member, change);
		else if (!is_counted)
			*(change->outcome == CHANGE_EXISTS ? &result->existing :
												 &result->updated) += 1;
		is_counted = change->is_return;
	}
}

static int
by_position(const ListCell *a, const ListCell *b)
{
	const NewVersion *left = lfirst(a);
	const NewVersion *right = lfirst(b);

	CHECK_FOR_INTERRUPTS();
	if (left->position == right->position)
		return left->change->is_return ? 1 : -1;
	return left->position < right->position ? -1 : 1;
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
		row->values[load->plan->start_column] =
			Int64GetDatum(version->change->is_first ?
							  validity_first_start(load->plan->validity,
												   version->change->start) :
							  version->change->start);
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
	log->row = staged_row_create(layout->ncolumns);
	return &log->match.base;
}
