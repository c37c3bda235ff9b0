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
#include "load/log_changes.h"
#include "load/updates.h"

typedef struct NewVersion
{
	int64 position;
	const MemberChanges *member;
	const Change *change;
} NewVersion;

static void
report_lone_delete(LogMatch *log, const MemberChanges *member)
{
	const LoadPlan *plan = log->match.plan;

	log_unpack(log, &member->changes->winner);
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
	member->earliest = change->start;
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

/* Settle what depends on the newest stored version. */
static void
meet_newest_version(LogMatch *log, MemberChanges *member,
					const TargetRow *target, Moment start)
{
	Match *match = &log->match;
	Moment from = target->inferred ? MOMENT_FIRST : start;
	const Change *change;

	if (match->plan->spec->on_absent == ABSENT_CLOSE)
		log_add_return(log, member, target);

	/* Changes before "from" are older than what that version holds. */
	change = log_first_write(member->changes, Min(from, MOMENT_OPEN - 1) + 1);
	if (change != NULL && change->start == from &&
		compare_newer(match, change, target) < 0)
		from++;
	log_inherit_forward(match, member, from);

	change = log_first_write(member->changes, MOMENT_OPEN);
	if (change == NULL)
		return;
	member->newest = change->winner;
	if (change->start < from)
		log_take_newest_from(log, member, target);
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
	member->earliest = same->start;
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
		(void) log_version_row(log, member, same);
	else
		log_unpack(log, &member->newest);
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

/* An inferred row becomes the newest version, as its facts are recent. */
static Moment
start_of_version(Match *match, const MemberChanges *member,
				 const TargetRow *target)
{
	const Change *completion =
		target->inferred ? log_first_write(member->unsettled, target->end) :
						   NULL;

	if (completion != NULL)
		return completion->start;
	if (target->start == match->plan->validity->first_from)
		return log_first_change_time(match, member, target);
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
		meet_newest_version(log, member, target, start);
	pass_later_changes(log, member, start, target->end);
	if (member->unsettled != NULL && member->unsettled->start == start)
	{
		same = member->unsettled;
		order = compare_newer(&log->match, same, target);
		pass_same_time(log, member, target->end, order);
	}
	end = pass_start(member, start);

	/* A small load may not read a version that ends before every change. */
	if (member->unsettled == NULL && target->end <= member->earliest)
		end = Max(end, target->end);

	parts = compare_version(log, member, target, same, order);
	if (end != target->end)
		parts |= UPDATE_END;
	if (same != NULL && end > target->end)
		same->outcome = CHANGE_CORRECTS;
	if (member->unsettled == NULL)
		start = validity_first_start(log->match.plan->validity, start);
	else if (!target->inferred && start != target->start)
		parts |= UPDATE_START;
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
		settle_version(log, log_ordered_member(log, entries[row]), &target);
	}
	arena_reset(&log->match.scratch);
}

/* Later versions may hold values that they took over from before a change. */
static void
check_late_change(LogMatch *log, const Change *change)
{
	const LoadPlan *plan = log->match.plan;
	Load *load = log->match.base.load;

	load->has_late_change = true;
	if (plan->feed.sparse == NIL && change->outcome == CHANGE_NEW)
		return;
	log_unpack(log, &change->winner);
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

	*(member->in_target || change->older ? &result->versioned :
										   &result->inserted) += 1;
	log->new_versions[log->nversions++] =
		(NewVersion){change->winner.row->position, member, change};
}

static void
meet_new_member(LogMatch *log, MemberChanges *member)
{
	Change *oldest = member->changes;
	const Change *newest = log_first_write(member->changes, MOMENT_OPEN);

	if (log->match.plan->feed.sparse != NIL)
	{
		while (oldest->older != NULL)
			oldest = oldest->older;
		if (oldest->writes)
			match_fill_unknown(&log->match, &oldest->winner);
		log_inherit_forward(&log->match, member, MOMENT_FIRST);
	}
	if (newest != NULL)
		member->newest = newest->winner;
}

static void
settle_member(KeyEntry *entry, void *arg)
{
	LogMatch *log = arg;
	LoadResult *result = &log->match.base.load->result;
	MemberChanges *member = log_ordered_member(log, entry);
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
by_position(const void *a, const void *b)
{
	const NewVersion *left = a;
	const NewVersion *right = b;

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

	log->new_versions = arena_alloc(join_arena(log->match.join),
									sizeof(NewVersion) * log->nchanges);
	key_map_visit(map, settle_member, log);
	if (log->nversions > 1)
		qsort(log->new_versions, log->nversions, sizeof(NewVersion),
			  by_position);
	for (int64 i = 0; i < log->nversions; i++)
	{
		const NewVersion *version = &log->new_versions[i];
		StagedRow *row =
			log_version_row(log, version->member, version->change);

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
	log->nchanges = log->nversions = 0;
}

/* Versions that end before the earliest change need not be read. */
static void
put_rows(RowBatch *batch, void *arg)
{
	LogMatch *log = arg;
	VersionSpan *span = &log->match.target->spec.span;
	int column = log->match.plan->start_column;

	for (int row = 0; row < batch->nrows; row++)
		span->since =
			Min(span->since, start_moment(batch_values(batch, row)[column],
										  batch_nulls(batch, row)[column]));
	spool_put_batch(log->rows, batch);
}

/* Every row takes memory, so the join must know beforehand how many come. */
static void
finish(Stage *base)
{
	LogMatch *log = (LogMatch *) base;
	int64 nrows = spool_rows(log->rows);
	JoinSpec spec = {
		.build.handle = log_note_staged,
		.probe.handle = settle_rows,
		.payload_size = sizeof(MemberChanges),
		.expected_rows = nrows,
		.bytes_per_row = spool_bytes(log->rows) / Max(nrows, 1) +
						 sizeof(Change) + sizeof(NewVersion) +
						 sizeof(Change *) + sizeof(MemberChanges),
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
