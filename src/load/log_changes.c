/*
 * log_changes.c
 *	  A member's staged changes: their order, and the values that each writes.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "load/log_changes.h"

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
			errmsg("changed_at is %s in %s",
				   values_for_message(&plan->kept, row->values, row->nulls,
									  &column, 1),
				   source_describe_row(
					   plan->spec->source,
					   plan_row_number(plan, row->values, row->position))),
			errdetail(
				"The change to %s needs a time before the open end of versions.",
				plan_describe_key(plan, row->values, row->nulls)));
	return DatumGetInt64(row->values[column]);
}

void
log_note_staged(RowBatch *batch, KeyEntry **entries, void *arg)
{
	LogMatch *log = arg;
	Match *match = &log->match;

	log->nchanges += batch->nrows;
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

/* A member may have millions of changes, so these too go in the arena. */
static Change **
changes_as_array(Match *match, const MemberChanges *member, int64 *count)
{
	Change **changes;

	*count = 0;
	for (Change *change = member->changes; change; change = change->older)
		(*count)++;
	changes = arena_alloc(join_arena(match->join), sizeof(Change *) * *count);
	changes[0] = member->changes;
	for (int64 i = 1; i < *count; i++)
		changes[i] = changes[i - 1]->older;
	return changes;
}

static int
newest_first(const void *a, const void *b)
{
	const Change *left = *(Change *const *) a;
	const Change *right = *(Change *const *) b;

	CHECK_FOR_INTERRUPTS();
	if (left->start != right->start)
		return left->start > right->start ? -1 : 1;
	if (left->deletes != right->deletes)
		return left->deletes ? 1 : -1;
	return left->winner.row->position < right->winner.row->position ? -1 : 1;
}

void
log_unpack(LogMatch *log, const ChosenRow *winner)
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
MemberChanges *
log_ordered_member(LogMatch *log, KeyEntry *entry)
{
	MemberChanges *member = entry_payload(entry);
	Change **changes;
	int64 count;
	Change *last;

	if (entry->mark)
		return member;
	entry->mark = true;

	changes = changes_as_array(&log->match, member, &count);
	qsort(changes, count, sizeof(Change *), newest_first);

	last = member->changes = changes[0];
	for (int64 i = 1; i < count; i++)
	{
		Change *change = changes[i];

		CHECK_FOR_INTERRUPTS();
		if (change->start != last->start || change->deletes != last->deletes)
			last = last->older = change;
		else
		{
			log_unpack(log, &change->winner);
			match_offer(&log->match, &last->winner, &log->row);
			arena_reset(&log->match.scratch);
		}
	}
	last->older = NULL;
	if (log->match.plan->feed.deleted_column != NO_COLUMN)
		attach_deletes(&log->match, member->changes);

	member->unsettled = member->changes;
	member->newer = MOMENT_OPEN;
	return member;
}

/* The first change from this one on that has values from before a time. */
Change *
log_first_write(Change *change, Moment before)
{
	while (change != NULL && !(change->writes && change->start < before))
		change = change->older;
	return change;
}

/* Under ignore_nulls, pass values on among the changes from a time on. */
void
log_inherit_forward(Match *match, const MemberChanges *member, Moment from)
{
	const Change *earlier = NULL;
	Change **changes;
	int64 count;

	if (match->plan->feed.sparse == NIL)
		return;
	changes = changes_as_array(match, member, &count);
	for (int64 i = count - 1; i >= 0; i--)
	{
		CHECK_FOR_INTERRUPTS();
		if (changes[i]->start < from || !changes[i]->writes)
			continue;
		if (earlier != NULL)
			match_inherit(match, &changes[i]->winner, &earlier->winner);
		earlier = changes[i];
	}
}

/* A change's row, but with the member's newest "overwrite" values. */
StagedRow *
log_version_row(LogMatch *log, const MemberChanges *member,
				const Change *change)
{
	const LoadPlan *plan = log->match.plan;
	const StagedRow *newest;

	log_unpack(log, &change->winner);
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
void
log_take_newest_from(LogMatch *log, MemberChanges *member,
					 const TargetRow *target)
{
	Match *match = &log->match;

	log_unpack(log, &member->newest);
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

/* A full extract lists a closed member, with no change since it was closed. */
void
log_add_return(LogMatch *log, MemberChanges *member, const TargetRow *newest)
{
	Match *match = &log->match;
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
	log->nchanges++;
}
