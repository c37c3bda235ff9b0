/*
 * match.c
 *	  What the two ways of matching staged rows with the target's share.
 *
 * The staged rows are the build side of a join, so that memory follows the
 * load and not the target, and the target's rows probe it.  This file reads
 * the target's rows and tells how a staged row differs from one.  What follows
 * from that is up to match_state.c and match_log.c.
 */
#include "postgres.h"

#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/errors.h"
#include "base/names.h"
#include "load/match.h"
#include "load/updates.h"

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

/* Returns where the first is. */
static int
add_columns(TableReadSpec *spec, List *columns)
{
	int at = list_length(spec->columns);

	spec->columns = list_concat(spec->columns, columns);
	return at;
}

static void
add_condition(TableReadSpec *spec, const char *condition)
{
	spec->condition = spec->condition == NULL ?
						  condition :
						  psprintf("(%s) AND %s", spec->condition, condition);
}

/* A read of the target's key columns, in the rows that the load may match. */
TableReadSpec
match_read_spec(const LoadPlan *plan)
{
	const LoadSpec *load = plan->spec;
	TableReadSpec spec = {.relid = load->target,
						  .columns = list_copy(plan->key),
						  .nkeys = plan->nkeys,
						  .condition = plan->members,
						  .joins = plan->joins,
						  .joined = plan->joined};

	if (load->period != NULL)
		add_condition(&spec, period_condition(load->period, load->target,
											  load->period->column));
	return spec;
}

/* Add the columns that a TargetRow is made from, and plan the read. */
static void
open_target(Match *match, TableReadSpec *spec, bool may_change,
			bool finds_absent)
{
	const LoadPlan *plan = match->plan;
	bool completes =
		plan->is_inferred != InvalidAttrNumber && !plan->spec->inferring;

	match->validity_at = match->inferred_at = NO_COLUMN;
	match->surrogate_at = match->locator_at = NO_COLUMN;
	if (plan->versioning)
		match->validity_at = add_columns(
			spec, list_make2_int(plan->validity->from, plan->validity->to));
	if (completes)
		match->inferred_at =
			add_columns(spec, list_make1_int(plan->is_inferred));
	if (finds_absent && plan->surrogate != NULL && plan->spec->period == NULL)
	{
		match->surrogate_type = getBaseType(
			column_of(plan->target, plan->surrogate->column)->atttypid);
		if (type_can_be_surrogate(match->surrogate_type))
			match->surrogate_at =
				add_columns(spec, list_make1_int(plan->surrogate->column));
	}
	if (may_change || plan->versioning || completes || finds_absent)
		match->locator_at = add_columns(spec, plan->locator);
	match->target = table_read_create(spec);
}

static void
prepare_match(Match *match, Load *load)
{
	match->plan = load->plan;
	match->winner = staged_row_create(load->plan->kept.ncolumns);
	match->other = staged_row_create(load->plan->kept.ncolumns);
	arena_init(&match->scratch);
}

/* Must every version of a member be compared with its staged row? */
static bool
touches_old_versions(const Match *match)
{
	for (int i = 0; i < match->nchanging; i++)
		if (match->plan->roles[match->compared[i]] & ROLE_OVERWRITE)
			return true;
	return false;
}

void
match_init(Match *match, Load *load)
{
	const LoadPlan *plan = load->plan;
	const Feed *feed = &plan->feed;
	TableReadSpec spec = match_read_spec(plan);
	bool has_newer = feed->newer_column != NO_COLUMN;

	prepare_match(match, load);
	choose_compared(match);
	for (int i = 0; i < match->nchanging; i++)
		spec.columns =
			lappend_int(spec.columns, plan->attributes[match->compared[i]]);
	match->sparse_at = list_length(spec.columns);
	foreach_ptr(const SparseColumn, sparse, feed->sparse)
		spec.columns =
			lappend_int(spec.columns, plan->attributes[sparse->column]);
	if (has_newer)
		match->newer_at = add_columns(
			&spec, list_make1_int(plan->attributes[feed->newer_column]));

	if (plan->spec->changed_at != NULL || (has_newer && plan->validity))
		spec.order_by = psprintf(
			"%s DESC NULLS LAST",
			column_reference(plan->spec->target, plan->validity->from));
	if (plan->versioning && !touches_old_versions(match))
		spec.span = validity_span(
			plan->validity,
			plan->spec->changed_at ? MOMENT_OPEN : DatumGetInt64(plan->as_of));
	spec.all_rows = absent_found_by_match(plan->spec);
	open_target(match, &spec,
				match->nchanging > 0 || has_newer ||
					feed->deleted_column != NO_COLUMN,
				spec.all_rows);
}

/* A part of the key may be a member's, which a read gets through a join. */
static int
stored_column(const LoadPlan *plan, int column)
{
	for (int i = 0; i < plan->nkeys; i++)
		if (plan->key_columns[i] == column)
			return list_nth_int(plan->key, i);
	return plan->attributes[column];
}

/* For a read of the rows in scope.  Its columns, if any, precede the key. */
void
match_init_for_absent(Match *match, Load *load)
{
	const LoadPlan *plan = load->plan;
	TableReadSpec spec = match_read_spec(plan);

	prepare_match(match, load);
	foreach_int(column, plan->feed.scope_columns)
		spec.columns = list_insert_nth_int(spec.columns, match->key_at++,
										   stored_column(plan, column));
	if (match->key_at > 0)
		spec.nkeys = match->key_at;
	else
		spec.all_rows = true;
	if (plan->feed.scope_condition != NULL)
		add_condition(&spec, plan->feed.scope_condition);
	if (plan->feed.newer_column != NO_COLUMN)
		match->newer_at = add_columns(
			&spec, list_make1_int(plan->attributes[plan->feed.newer_column]));
	open_target(match, &spec, true, true);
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

void
match_delete(Match *match, const TargetRow *target)
{
	Load *load = match->base.load;

	tuplestore_putvalues(
		load->deletes.rows, load->deletes.desc,
		unconstify(Datum *, target->values) + match->locator_at,
		unconstify(bool *, target->nulls) + match->locator_at);
	load->deletes.count++;
	load->result.deleted++;
}

/* Compare a staged value of "newer" with the stored one; a null is oldest. */
int
match_compare_newer(Match *match, Datum value, const TargetRow *target)
{
	MemoryContext previous = MemoryContextSwitchTo(match->scratch.context);
	int order = ApplySortComparator(
		value, false, target->values[match->newer_at],
		target->nulls[match->newer_at], match->plan->feed.newer_order);

	MemoryContextSwitchTo(previous);
	return order;
}

/* The member that a row of the target is of, as (names)=(values). */
char *
match_describe_member(const Match *match, const TargetRow *target)
{
	const LoadPlan *plan = match->plan;
	const StagedRow *row = &match->other;

	for (int i = 0; i < plan->nkeys; i++)
	{
		row->values[plan->key_columns[i]] = target->values[match->key_at + i];
		row->nulls[plan->key_columns[i]] = target->nulls[match->key_at + i];
	}
	return plan_describe_key(plan, row->values, row->nulls);
}

char *
match_describe_time(const LoadPlan *plan, Moment time)
{
	return value_for_message(plan->validity->type, Int64GetDatum(time), false);
}

/* Without changed_at, a new version can only follow the newest. */
void
match_require_not_later(const Match *match, const TargetRow *target)
{
	const LoadPlan *plan = match->plan;
	Moment as_of = DatumGetInt64(plan->as_of);
	bool open = target->end == MOMENT_OPEN;
	Moment last = open ? target->start : target->end;

	if (last > as_of)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("as_of is before the newest version of %s in %s",
					   match_describe_member(match, target), plan->label),
				errdetail("as_of is %s, and a version %s at %s.",
						  match_describe_time(plan, as_of),
						  open ? "starts" : "ends",
						  match_describe_time(plan, last)),
				errhint("To load changes that arrive late, pass changed_at."));
}
