/*
 * absent.c
 *	  Closing or deleting the target's rows that the source lacks.
 *
 * Where the match reads the whole target anyway, it reports such rows itself.
 * Otherwise a stage ahead of it joins the staged keys with only the rows in
 * scope, so that the cost follows the scope and not the table.  A scope of
 * columns is one more join, of those rows with the staged values.
 *
 * Under "newer" the stage always runs, and notes the greatest staged value.
 * The source is at least that recent, so it vouches for rows up to there.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/errors.h"
#include "base/names.h"
#include "load/match.h"
#include "load/updates.h"

/* Some columns of the staged rows, as the build side of a join. */
typedef struct StagedValues
{
	const int *columns;
	RowLayout layout;
	RowBatch *batch;
	KeyJoin *join;
} StagedValues;

typedef struct AbsentStage
{
	Match match;
	StagedValues keys;
	StagedValues scope;	  /* all zeroes unless scope lists columns */
	NullableDatum newest; /* the greatest staged value of "newer" */
} AbsentStage;

/* Can the match find the absent rows on its way? */
bool
absent_found_by_match(const LoadSpec *spec)
{
	return spec->period != NULL ||
		   (spec->on_absent != ABSENT_KEEP && spec->scope == NULL &&
			spec->changed_at == NULL && spec->newer == NULL &&
			!OidIsValid(spec->rejects));
}

/*
 * Could a source have had this row?  Not if it has no key, or is an inferred
 * member or the unknown member.
 */
static bool
came_from_source(const Match *match, const TargetRow *target)
{
	int at = match->surrogate_at;
	bool has_key = false;

	for (int i = 0; i < match->plan->nkeys; i++)
		has_key = has_key || !target->nulls[match->key_at + i];
	return has_key && !target->inferred &&
		   (at == NO_COLUMN || target->nulls[at] ||
			surrogate_to_int64(match->surrogate_type, target->values[at]) >=
				1);
}

/* Does on_absent act on this row, if its key is not staged? */
static bool
can_be_absent(const Match *match, const TargetRow *target)
{
	const LoadPlan *plan = match->plan;

	/* An old extract of a change log says nothing about later versions. */
	return target->end == MOMENT_OPEN && came_from_source(match, target) &&
		   (plan->spec->changed_at == NULL ||
			target->start <= DatumGetInt64(plan->as_of));
}

/* Act on a row whose key is not staged. */
void
absent_settle(Match *match, const TargetRow *target)
{
	const LoadPlan *plan = match->plan;

	if (plan->spec->period == NULL && !can_be_absent(match, target))
		return;
	if (plan->spec->period != NULL || plan->spec->on_absent == ABSENT_DELETE)
		match_delete(match, target);
	else
	{
		match_require_not_later(match, target);
		match_update(match, target, UPDATE_END, NULL, 0,
					 DatumGetInt64(plan->as_of));
		match->base.load->result.closed++;
	}
}

/* Such a row was deleted after the source's last change, or added since. */
static void
refuse_newer_than_source(AbsentStage *stage, const TargetRow *target)
{
	Match *match = &stage->match;
	const LoadPlan *plan = match->plan;
	int column = plan->feed.newer_column;
	Oid type;

	if (stage->newest.isnull || !can_be_absent(match, target) ||
		match_compare_newer(match, stage->newest.value, target) >= 0)
		return;
	type = plan->kept.columns[column].type;
	ereport(
		ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
		errmsg("%s lacks %s, but may be older than that row of %s",
			   plan->spec->source->label, match_describe_member(match, target),
			   plan->label),
		errdetail(
			"The row has %s in %s, and no staged row has more than %s.",
			value_for_message(type, target->values[match->newer_at], false),
			describe_column(plan->target, plan->attributes[column]),
			value_for_message(type, stage->newest.value, false)),
		errhint(
			"If the source is old, leave out on_absent, or keep newer rows out of scope. If it is current, leave out newer."));
}

static void
settle_rows(RowBatch *batch, KeyEntry **entries, void *arg)
{
	AbsentStage *stage = arg;

	for (int row = 0; row < batch->nrows; row++)
		if (entries[row] == NULL)
		{
			TargetRow target = match_target_row(&stage->match, batch, row);

			refuse_newer_than_source(stage, &target);
			absent_settle(&stage->match, &target);
		}
	arena_reset(&stage->match.scratch);
}

static void
pass_rows_in_scope(RowBatch *batch, KeyEntry **entries, void *arg)
{
	join_keep_matched(batch, entries);
	join_probe(batch, ((AbsentStage *) arg)->keys.join);
}

/* Join the staged columns with as many of the target's, from "at" on. */
static void
start_join(AbsentStage *stage, StagedValues *staged, int count, int at,
		   JoinHandler handle)
{
	Load *load = stage->match.base.load;
	int *numbers = palloc(sizeof(int) * (at + count));
	JoinSpec spec = {
		.build = {&staged->layout, numbers},
		.probe = {&stage->match.target->layout, numbers + at, handle},
		.nparts = count,
		.memory = load->memory,
		.expected_rows = load->plan->spec->source->estimated_rows,
		.probe_table = at == 0 ? stage->match.target : NULL,
		.arg = stage,
	};

	for (int i = 0; i < at + count; i++)
		numbers[i] = i;
	for (int i = 0; i < count; i++)
	{
		const RowColumn *type = &load->plan->kept.columns[staged->columns[i]];

		(void) layout_add(&staged->layout, type->type, type->typmod,
						  type->collation);
	}
	staged->batch = batch_create(count);
	staged->join = join_create(&spec);
}

static void
note_values(StagedValues *staged, const RowBatch *batch)
{
	RowBatch *values = staged->batch;

	if (staged->join == NULL)
		return;
	values->nrows = batch->nrows;
	for (int row = 0; row < batch->nrows; row++)
	{
		values->positions[row] = batch->positions[row];
		for (int i = 0; i < values->width; i++)
		{
			int column = staged->columns[i];

			batch_values(values, row)[i] = batch_values(batch, row)[column];
			batch_nulls(values, row)[i] = batch_nulls(batch, row)[column];
		}
	}
	join_build(values, staged->join);
}

static void
note_newest(AbsentStage *stage, const RowBatch *batch)
{
	const LoadPlan *plan = stage->match.plan;
	int column = plan->feed.newer_column;
	NullableDatum newest = stage->newest;
	const RowColumn *type;
	MemoryContext previous;

	if (column == NO_COLUMN)
		return;
	type = &plan->kept.columns[column];
	previous = MemoryContextSwitchTo(stage->match.scratch.context);
	for (int row = 0; row < batch->nrows; row++)
	{
		NullableDatum staged = {batch_values(batch, row)[column],
								batch_nulls(batch, row)[column]};

		if (ApplySortComparator(staged.value, staged.isnull, newest.value,
								newest.isnull, plan->feed.newer_order) > 0)
			newest = staged;
	}

	MemoryContextSwitchTo(GetMemoryChunkContext(stage));
	if (!type->by_value && newest.value != stage->newest.value)
	{
		newest.value = datumCopy(newest.value, false, type->length);
		if (!stage->newest.isnull)
			pfree(DatumGetPointer(stage->newest.value));
	}
	stage->newest = newest;
	MemoryContextSwitchTo(previous);
	arena_reset(&stage->match.scratch);
}

static void
note_present(AbsentStage *stage, const RowBatch *batch)
{
	note_values(&stage->keys, batch);
	note_values(&stage->scope, batch);
	note_newest(stage, batch);
}

static void
put_rows(RowBatch *batch, void *arg)
{
	AbsentStage *stage = arg;

	note_present(stage, batch);
	stage_put(stage->match.base.next, batch);
}

/* A part of the key that did not convert, or was not found, is null. */
static void
note_rejected(RowBatch *batch, void *arg)
{
	AbsentStage *stage = arg;
	const LoadPlan *plan = stage->match.plan;

	for (int row = 0; row < batch->nrows; row++)
		for (int i = 0; i < plan->nkeys; i++)
			if (batch_nulls(batch, row)[plan->key_columns[i]])
				ereport(
					ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
					errmsg(
						"cannot tell which rows of %s are absent, as rejected %s has no whole key",
						plan->label,
						source_describe_row(plan->spec->source,
											batch->positions[row])),
					errdetail("Its key is %s.",
							  plan_describe_key(plan, batch_values(batch, row),
												batch_nulls(batch, row))),
					errhint("Correct the row, or load without on_absent."));
	note_present(stage, batch);
}

static void
finish(Stage *base)
{
	AbsentStage *stage = (AbsentStage *) base;

	if (base->load->rejected != NULL)
		spool_replay(base->load->rejected, note_rejected, stage);
	if (stage->scope.join != NULL)
		join_finish(stage->scope.join);
	join_finish(stage->keys.join);
	stage_finish_next(base);
}

Stage *
absent_stage(Load *load, Stage *next)
{
	const LoadPlan *plan = load->plan;
	AbsentStage *stage = palloc0(sizeof(AbsentStage));
	int nscope = list_length(plan->feed.scope_columns);
	int *scope = palloc(sizeof(int) * nscope);

	stage->match.base = (Stage){put_rows, finish, next, load};
	match_init_for_absent(&stage->match, load);
	stage->newest.isnull = true;
	stage->keys.columns = plan->key_columns;
	start_join(stage, &stage->keys, plan->nkeys, nscope, settle_rows);

	for (int i = 0; i < nscope; i++)
		scope[i] = list_nth_int(plan->feed.scope_columns, i);
	stage->scope.columns = scope;
	if (nscope > 0)
		start_join(stage, &stage->scope, nscope, 0, pass_rows_in_scope);
	return &stage->match.base;
}
