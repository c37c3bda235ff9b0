/*
 * updates.c
 *	  The rows that a load will change, and their new values.
 *
 * Rows that have the same columns set go in one UPDATE.  No row is in two, as
 * the first would change its TID.
 */
#include "postgres.h"

#include "base/compat.h"
#include "load/updates.h"
#include "write/update.h"

#define PART_COMBINATIONS (UPDATE_START << 1)

struct Updates
{
	const LoadPlan *plan;
	bool discard;
	MemoryContext context;
	Update *sets[PART_COMBINATIONS];

	/* The row being added */
	int count;
	AttrNumber *attributes;
	Datum *values;
	bool *nulls;
};

/* With discard, as for a dry run, values are checked but not kept. */
Updates *
updates_create(const LoadPlan *plan, bool discard)
{
	Updates *updates = palloc0(sizeof(Updates));
	int most = RelationGetNumberOfAttributes(plan->target) +
			   list_length(plan->locator);

	updates->plan = plan;
	updates->discard = discard;
	updates->context = CurrentMemoryContext;
	updates->attributes = palloc(sizeof(AttrNumber) * most);
	updates->values = palloc(sizeof(Datum) * most);
	updates->nulls = palloc(sizeof(bool) * most);
	return updates;
}

static void
set_value(Updates *updates, AttrNumber attribute, Datum value, bool isnull)
{
	plan_check_own_value(updates->plan, attribute, value, isnull);
	updates->attributes[updates->count] = attribute;
	updates->values[updates->count] = value;
	updates->nulls[updates->count++] = isnull;
}

/* An UPDATE for rows like the one being added. */
static Update *
create_set(const Updates *updates)
{
	MemoryContext previous = MemoryContextSwitchTo(updates->context);
	List *columns = NIL;
	Update *set;

	for (int i = list_length(updates->plan->locator); i < updates->count; i++)
		columns = lappend_int(columns, updates->attributes[i]);
	set =
		update_create(updates->plan->target, updates->plan->locator, columns);
	MemoryContextSwitchTo(previous);
	return set;
}

/* locator and its nulls name the row; values and nulls are a staged row. */
void
updates_add(Updates *updates, int parts, const Datum *locator,
			const bool *locator_nulls, const Datum *values, const bool *nulls,
			Moment start, Moment end)
{
	const LoadPlan *plan = updates->plan;
	const Validity *validity = plan->validity;

	Assert(validity != NULL || !(parts & UPDATE_END));
	if (parts & (ROLE_OVERWRITE | ROLE_TRACK | ROLE_OTHER))
		parts |= ROLE_STAMP;
	updates->count = 0;
	for (int i = 0; i < list_length(plan->locator); i++)
		set_value(updates, InvalidAttrNumber, locator[i], locator_nulls[i]);
	for (int i = 0; i < plan->nwritten; i++)
		if (plan->roles[i] & parts ||
			(parts & UPDATE_NEWER && i == plan->feed.newer_column))
			set_value(updates, plan->attributes[i], values[i], nulls[i]);

	if (parts & UPDATE_ARRIVED)
		set_value(updates, plan->is_inferred,
				  plan->inferred_flag.values[false], false);
	if (parts & (UPDATE_ARRIVED | UPDATE_START) && validity != NULL)
		set_value(updates, validity->from, Int64GetDatum(start), false);
	if (parts & UPDATE_END)
	{
		VersionEnd row = validity_end(validity, end);

		for (int i = 0; i < row.count; i++)
			set_value(updates, row.columns[i], row.values[i], row.nulls[i]);
	}

	if (updates->discard)
		return;
	foreach_ptr(const OwnStamp, stamp, plan->own_stamps)
	{
		NullableDatum value = own_stamp_value(stamp);

		set_value(updates, stamp->column, value.value, value.isnull);
	}
	if (updates->sets[parts] == NULL)
		updates->sets[parts] = create_set(updates);
	tuplestore_putvalues(updates->sets[parts]->changes.rows,
						 updates->sets[parts]->changes.desc, updates->values,
						 updates->nulls);
	updates->sets[parts]->changes.count++;
}

void
updates_write(Updates *updates, Progress *progress)
{
	for (int parts = 0; parts < PART_COMBINATIONS; parts++)
	{
		Update *set = updates->sets[parts];

		if (set == NULL)
			continue;
		progress_phase(progress, "updating", set->changes.count);
		update_run(set);
		progress_advance(progress, set->changes.count);
	}
}
