/*
 * match.c
 *	  What the two ways of matching staged rows with the target's share.
 *
 * The staged rows are the build side of a join, so that memory follows the
 * load and not the target, and the target's rows probe it.  This file settles
 * which staged row stands for a key and how it differs from a target's row.
 * What follows from that is up to match_state.c and match_log.c.
 */
#include "postgres.h"

#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "base/datum.h"
#include "base/errors.h"
#include "load/match.h"
#include "load/updates.h"

#define CHANGING_ROLES (ROLE_OVERWRITE | ROLE_TRACK)

/*
 * 1.0 to 1.00 is no change, so values with other bytes get their type's
 * equality if it has one.  But correcting the case of a name is a change,
 * whatever the collation; and a snapshot holds exactly what its source does.
 */
static FmgrInfo *
choose_equality(const LoadPlan *plan, const RowColumn *column)
{
	TypeCacheEntry *type =
		lookup_type_cache(getBaseType(column->type), TYPECACHE_EQ_OPR_FINFO);

	if (plan->spec->period != NULL || OidIsValid(column->collation) ||
		!OidIsValid(type->eq_opr))
		return NULL;
	return &type->eq_opr_finfo;
}

static inline bool
same_bytes(const RowColumn *column, Datum a, Datum b)
{
	const char *left = DatumGetPointer(a);
	const char *right = DatumGetPointer(b);

	if (column->by_value)
		return datum_word(a, column->length) == datum_word(b, column->length);
	if (column->length == -1 && VARATT_IS_1B(left) && VARATT_IS_1B(right) &&
		!VARATT_IS_EXTERNAL(left) && !VARATT_IS_EXTERNAL(right))
		return *left == *right && memcmp(left, right, VARSIZE_1B(left)) == 0;
	return datum_image_eq(a, b, false, column->length);
}

static inline bool
values_differ(const Match *match, const StagedRow *row, int column,
			  Datum other, bool other_is_null)
{
	Datum value = row->values[column];
	MemoryContext previous;
	bool equal;

	if (row->nulls[column] || other_is_null)
		return row->nulls[column] != other_is_null;
	if (same_bytes(&match->plan->kept.columns[column], value, other))
		return false;
	if (match->equality[column] == NULL)
		return true;

	previous = MemoryContextSwitchTo(match->scratch.context);
	equal = DatumGetBool(FunctionCall2(match->equality[column], value, other));
	MemoryContextSwitchTo(previous);
	return !equal;
}

static void
choose_compared(Match *match)
{
	const LoadPlan *plan = match->plan;

	match->compared = palloc(sizeof(int) * plan->nwritten);
	match->equality = palloc(sizeof(FmgrInfo *) * plan->nwritten);
	for (int i = 0; i < plan->nwritten; i++)
	{
		match->equality[i] = choose_equality(plan, &plan->kept.columns[i]);
		if (plan->roles[i] & CHANGING_ROLES)
			match->compared[match->ncompared++] = i;
	}
	match->nchanging = match->ncompared;

	for (int i = 0; i < plan->nwritten; i++)
		if (plan->roles[i] == ROLE_OTHER ||
			(i == plan->surrogate_column &&
			 !list_member_int(plan->key, plan->attributes[i])))
			match->compared[match->ncompared++] = i;
}

static void
open_target(Match *match)
{
	const LoadPlan *plan = match->plan;
	const LoadSpec *load = plan->spec;
	bool completes =
		plan->is_inferred != InvalidAttrNumber && !load->inferring;
	TableReadSpec spec = {.relid = load->target, .nkeys = plan->nkeys};

	spec.columns = list_copy(plan->key);
	for (int i = 0; i < match->nchanging; i++)
		spec.columns =
			lappend_int(spec.columns, plan->attributes[match->compared[i]]);

	match->validity_at = match->inferred_at = match->locator_at = NO_COLUMN;
	if (plan->versioning)
	{
		match->validity_at = list_length(spec.columns);
		spec.columns = lappend_int(spec.columns, plan->validity->from);
		spec.columns = lappend_int(spec.columns, plan->validity->to);
	}
	if (completes)
	{
		match->inferred_at = list_length(spec.columns);
		spec.columns = lappend_int(spec.columns, plan->is_inferred);
	}
	if (match->nchanging > 0 || plan->versioning || completes || load->period)
	{
		match->locator_at = list_length(spec.columns);
		spec.columns = list_concat(spec.columns, plan->locator);
	}

	if (load->period != NULL)
		spec.condition =
			period_condition(load->period, load->target, load->period->column);
	if (load->changed_at != NULL)
		spec.order_by =
			psprintf("%s DESC NULLS LAST",
					 column_reference(load->target, plan->validity->from));
	spec.all_rows = load->on_absent == ABSENT_CLOSE || load->period != NULL;
	match->target = table_read_create(&spec);
}

void
match_init(Match *match, Load *load)
{
	int width = load->plan->kept.ncolumns;

	match->plan = load->plan;
	match->winner.values = palloc(sizeof(Datum) * width);
	match->winner.nulls = palloc(sizeof(bool) * width);
	arena_init(&match->scratch);
	choose_compared(match);
	open_target(match);
}

/* Start the join.  spec has its handlers, payload and sizes already. */
void
match_start(Match *match, JoinSpec *spec)
{
	spec->build.layout = &match->plan->kept;
	spec->build.key_columns = match->plan->key_columns;
	spec->probe.layout = &match->target->layout;
	spec->probe.key_columns = match->target->key_columns;
	spec->nparts = match->plan->nkeys;
	spec->memory = match->base.load->memory;
	spec->progress = match->base.load->progress;
	spec->probe_table = match->target;
	spec->arg = match;
	match->join = join_create(spec);
}

/* The result is valid until the next call. */
const StagedRow *
match_unpack(Match *match, const ChosenRow *winner)
{
	unpack_row(&match->plan->kept, winner->row, match->winner.values,
			   match->winner.nulls);
	match->winner.position = winner->row->position;
	return &match->winner;
}

static void
make_winner(Match *match, ChosenRow *winner, const StagedRow *row)
{
	const RowLayout *layout = &match->plan->kept;
	Size size = packed_size(layout, row->values, row->nulls);
	int64 position = winner->row ? winner->row->position : row->position;

	/* Reuse the space, or a key with many rows would fill the arena. */
	if (winner->row != NULL && size <= winner->row->size)
		size = winner->row->size;
	else
		winner->row = arena_alloc(join_arena(match->join), size);
	pack_row(layout, row->values, row->nulls, position, winner->row, size);
	winner->conflict = NULL;
}

static void
note_conflict(Match *match, ChosenRow *winner, const StagedRow *row,
			  int column)
{
	const RowColumn *type = &match->plan->kept.columns[column];
	MemoryContext previous =
		MemoryContextSwitchTo(join_arena(match->join)->context);
	RowConflict *conflict = palloc0(sizeof(RowConflict));

	conflict->column = column;
	conflict->row_number =
		plan_row_number(match->plan, row->values, row->position);
	conflict->isnull = row->nulls[column];
	if (!conflict->isnull)
		conflict->value =
			datumCopy(row->values[column], type->by_value, type->length);
	winner->conflict = conflict;
	MemoryContextSwitchTo(previous);
}

/* Keep the row if it is its key's first, or later in order_by.  Rows come in
 * their order. */
void
match_offer(Match *match, ChosenRow *winner, const StagedRow *row)
{
	const LoadPlan *plan = match->plan;
	const StagedRow *best;
	int ncompared = match->ncompared;

	if (winner->row == NULL)
	{
		make_winner(match, winner, row);
		return;
	}

	match->base.load->result.duplicates++;
	if (ncompared == 0)
		return;
	best = match_unpack(match, winner);
	if (plan->rank_column != NO_COLUMN &&
		row->values[plan->rank_column] != best->values[plan->rank_column])
	{
		make_winner(match, winner, row);
		return;
	}

	/* Keep one conflict, preferring a changing column, which is always an
	 * error. */
	if (winner->conflict != NULL)
		ncompared = plan->roles[winner->conflict->column] & CHANGING_ROLES ?
						0 :
						match->nchanging;
	for (int i = 0; i < ncompared; i++)
	{
		int column = match->compared[i];

		if (values_differ(match, best, column, row->values[column],
						  row->nulls[column]))
		{
			note_conflict(match, winner, row, column);
			return;
		}
	}
}

/* Fail if staged rows disagree about what would be written for the winner. */
void
match_require_agreement(Match *match, const ChosenRow *winner,
						bool all_written)
{
	const LoadPlan *plan = match->plan;
	const RowConflict *conflict = winner->conflict;
	const StagedRow *best;
	int column;
	Oid type;

	if (conflict == NULL ||
		!(all_written || plan->roles[conflict->column] & CHANGING_ROLES))
		return;

	best = match_unpack(match, winner);
	column = conflict->column;
	type = plan->kept.columns[column].type;
	ereport(
		ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
		errmsg("business key %s has conflicting rows in %s",
			   plan_describe_key(plan, best->values, best->nulls),
			   plan->spec->source->label),
		errdetail(
			"Column \"%s\" is \"%s\" in row %lld and \"%s\" in row %lld.",
			get_attname(plan->spec->target, plan->attributes[column], false),
			value_for_message(type, best->values[column], best->nulls[column]),
			(long long) plan_row_number(plan, best->values, best->position),
			value_for_message(type, conflict->value, conflict->isnull),
			(long long) conflict->row_number),
		plan->spec->kind != LOAD_DIMENSION ?
			errhint(
				"Keep one row for each key in a source query, or add columns to the key.") :
		plan->order != NIL ?
			errhint(
				"These rows tie in order_by; add a column that tells them apart.") :
			errhint("Pass order_by to choose the last row."));
}

TargetRow
match_target_row(const Match *match, const RowBatch *batch, int row)
{
	TargetRow target = {batch_values(batch, row), batch_nulls(batch, row),
						MOMENT_FIRST, MOMENT_OPEN, false};
	int at = match->validity_at;

	if (at != NO_COLUMN)
	{
		target.start = start_moment(target.values[at], target.nulls[at]);
		target.end = end_moment(match->plan->validity, target.values[at + 1],
								target.nulls[at + 1]);
	}
	at = match->inferred_at;
	if (at != NO_COLUMN)
		target.inferred = flag_is_set(&match->plan->inferred_flag,
									  target.values[at], target.nulls[at]);
	return target;
}

/* The roles of the columns in which the rows differ. */
int
match_differences(const Match *match, const StagedRow *staged,
				  const TargetRow *target)
{
	int at = match->plan->nkeys;
	int roles = 0;

	for (int i = 0; i < match->nchanging; i++, at++)
	{
		int column = match->compared[i];
		ColumnRole role = match->plan->roles[column];

		if (!(roles & role) &&
			values_differ(match, staged, column, target->values[at],
						  target->nulls[at]))
			roles |= role;
	}
	return roles;
}

/* Arrange for these parts of a row to be updated.  staged may be NULL. */
void
match_update(Match *match, const TargetRow *target, int parts,
			 const StagedRow *staged, Moment start, Moment end)
{
	updates_add(
		match->base.load->updates, parts, target->values + match->locator_at,
		target->nulls + match->locator_at, staged ? staged->values : NULL,
		staged ? staged->nulls : NULL, start, end);
}
