/*
 * log_first_version.c
 *	  Where a version that starts at first_from belongs among staged changes.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "load/log_changes.h"

/* Does the column that "newer" names hold each version's changed_at? */
static bool
newer_is_changed_at(const LoadPlan *plan)
{
	int column = plan->feed.newer_column;
	const RowColumn *columns = plan->kept.columns;

	return column != NO_COLUMN && plan->roles[column] != ROLE_OVERWRITE &&
		   converter_input(plan->converter, column) ==
			   converter_input(plan->converter, plan->start_column) &&
		   getBaseType(columns[column].type) == plan->validity->type &&
		   columns[column].typmod == columns[plan->start_column].typmod;
}

/* Could this be the change that made the first version, staged again? */
static bool
replays_first_version(Match *match, const MemberChanges *member,
					  const Change *change, const TargetRow *target)
{
	StagedRow *row;

	if (change->older != NULL || !change->writes ||
		change->deletes != (change->start == target->end))
		return false;
	row = match_unpack(match, &change->winner);
	match_keep_stored(match, row, target);

	/* If there are later versions, the overwrite columns hold their values. */
	return !(match_differences(match, row, target) &
			 (member->in_target ? ROLE_TRACK : ROLE_TRACK | ROLE_OVERWRITE));
}

/*
 * A version that starts at first_from does not show the time of its change.
 * Unless a column keeps it, another change before the version's end could be
 * the older or the newer one, so only a replay is accepted.
 */
Moment
log_first_change_time(Match *match, const MemberChanges *member,
					  const TargetRow *target)
{
	const LoadPlan *plan = match->plan;
	const Change *change = member->unsettled;

	if (newer_is_changed_at(plan) && !target->nulls[match->newer_at])
	{
		Moment kept = DatumGetInt64(target->values[match->newer_at]);

		if (kept >= target->start && kept <= target->end)
			return kept;
	}

	for (; change && change->start > target->start; change = change->older)
	{
		if (change->start > target->end)
			continue;
		if (replays_first_version(match, member, change, target))
			return change->start;
		if (change->start < target->end)
			ereport(
				ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg(
					"cannot tell whether the change of %s at %s follows its first version in %s",
					match_describe_member(match, target),
					match_describe_time(plan, change->start), plan->label),
				errdetail(
					"That version starts at first_from, and the time of its own change is not stored."),
				errhint(
					"Load changed_at into a column of the validity columns' type too, and name it in newer but not in overwrite. Or, if changes arrive in order of time, leave first_from out."));
	}
	return target->start;
}
