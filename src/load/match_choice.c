/*
 * match_choice.c
 *	  Choosing the staged row that stands for a key.
 *
 * The row with the greatest "newer" wins, and among those the last in
 * order_by.  Rows that tie must agree.  Under ignore_nulls the winner takes
 * over the values of the rows before it, as if each had been loaded in turn.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/errors.h"
#include "load/match.h"

/* Two staged rows of a key differ; an error if the column is written. */
struct RowConflict
{
	int column;
	int64 row_number; /* of the second */
	Datum value;
	bool isnull;
};

/* The result is valid until the next call. */
StagedRow *
match_unpack(Match *match, const ChosenRow *winner)
{
	unpack_row(&match->plan->kept, winner->row, match->winner.values,
			   match->winner.nulls);
	match->winner.position = winner->row->position;
	return &match->winner;
}

/* The same from a copy, so that the row can be changed and stored again. */
static StagedRow *
unpack_copy(Match *match, const ChosenRow *winner)
{
	ChosenRow copy = {arena_alloc(&match->scratch, winner->row->size)};

	memcpy(copy.row, winner->row, winner->row->size);
	return match_unpack(match, &copy);
}

/* Make these the winner's values. */
void
match_store(Match *match, ChosenRow *winner, const StagedRow *row)
{
	winner->row =
		repack_row(&match->plan->kept, row->values, row->nulls,
				   winner->row ? winner->row->position : row->position,
				   winner->row, join_arena(match->join));
}

static inline bool
deletes(const Match *match, const StagedRow *row)
{
	return feed_row_deletes(&match->plan->feed, row->values, row->nulls);
}

/* Positive if a is the later row of the two, and 0 if they tie. */
static inline int
compare_rows(const Match *match, const StagedRow *a, const StagedRow *b)
{
	const Feed *feed = &match->plan->feed;
	int newer = feed->newer_column;
	int rank = match->plan->rank_column;
	int order =
		newer == NO_COLUMN ?
			0 :
			ApplySortComparator(a->values[newer], false, b->values[newer],
								false, feed->newer_order);

	if (order != 0 || rank == NO_COLUMN || a->values[rank] == b->values[rank])
		return order;
	return DatumGetInt64(a->values[rank]) > DatumGetInt64(b->values[rank]) ?
			   1 :
			   -1;
}

static bool
is_fatal(const LoadPlan *plan, const RowConflict *conflict)
{
	return conflict->column == plan->feed.deleted_column ||
		   plan->roles[conflict->column] & CHANGING_ROLES;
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

/* Keep one conflict, preferring one that is always an error. */
static void
compare_tied_rows(Match *match, ChosenRow *winner, const StagedRow *best,
				  const StagedRow *row)
{
	const LoadPlan *plan = match->plan;
	int ncompared = winner->conflict ? match->nchanging : match->ncompared;

	if (winner->conflict != NULL && is_fatal(plan, winner->conflict))
		return;
	if (deletes(match, row) != deletes(match, best))
		note_conflict(match, winner, row, plan->feed.deleted_column);
	if (deletes(match, row) || deletes(match, best))
		return;

	for (int i = 0; i < ncompared; i++)
	{
		int column = match->compared[i];

		if (values_differ(match, best, column, row->values[column],
						  row->nulls[column]) &&
			!(row->nulls[column] && feed_sparse_column(&plan->feed, column)))
		{
			note_conflict(match, winner, row, column);
			return;
		}
	}
}

/* Fill the nulls of a row from the one before it.  Says if any was filled. */
static bool
inherit_values(Match *match, StagedRow *row, const StagedRow *earlier)
{
	const LoadPlan *plan = match->plan;
	int newer = plan->feed.newer_column;
	bool inherited = false;

	/* A fact that returns after a delete inherits nulls. */
	bool erases = plan->spec->kind == LOAD_FACT && deletes(match, earlier);

	foreach_ptr(const SparseColumn, sparse, plan->feed.sparse)
	{
		int column = sparse->column;
		int origin = sparse->origin_column;
		bool is_own = erases || earlier->nulls[origin];

		if (!row->nulls[column] ||
			(earlier->nulls[column] && earlier->nulls[origin] && !erases))
			continue;
		row->values[column] = earlier->values[column];
		row->nulls[column] = earlier->nulls[column] || erases;
		row->values[origin] = !is_own			 ? earlier->values[origin] :
							  newer != NO_COLUMN ? earlier->values[newer] :
												   BoolGetDatum(true);
		row->nulls[origin] = false;
		inherited = inherited || !row->nulls[column];
	}
	return inherited;
}

/* The same between two changes of a log. */
void
match_inherit(Match *match, ChosenRow *later, const ChosenRow *earlier)
{
	StagedRow *row = unpack_copy(match, later);

	unpack_row(&match->plan->kept, earlier->row, match->other.values,
			   match->other.nulls);
	if (inherit_values(match, row, &match->other))
		match_store(match, later, row);
	arena_reset(&match->scratch);
}

/* Rows that tie complete each other. */
static void
merge_tied_row(Match *match, ChosenRow *winner, StagedRow *best,
			   const StagedRow *row)
{
	foreach_ptr(const SparseColumn, sparse, match->plan->feed.sparse)
	{
		int column = sparse->column;

		if (row->nulls[column] ||
			(!best->nulls[column] && best->nulls[sparse->origin_column]))
			continue;
		best->values[column] = row->values[column];
		best->nulls[column] = false;
		best->nulls[sparse->origin_column] = true;
	}
	match_store(match, winner, best);
}

static void
report_null_newer(const LoadPlan *plan, const StagedRow *row)
{
	ereport(
		ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
		errmsg("newer is null in %s",
			   source_describe_row(
				   plan->spec->source,
				   plan_row_number(plan, row->values, row->position))),
		errdetail("Nothing says whether the row of %s is older than another.",
				  plan_describe_key(plan, row->values, row->nulls)),
		errhint("Give it a value in a source query."));
}

/* Offer a key's rows in their order.  The row may be changed. */
void
match_offer(Match *match, ChosenRow *winner, StagedRow *row)
{
	const Feed *feed = &match->plan->feed;
	StagedRow *best;
	int order;

	if (feed->newer_column != NO_COLUMN && row->nulls[feed->newer_column])
		report_null_newer(match->plan, row);
	if (winner->row == NULL)
	{
		match_store(match, winner, row);
		return;
	}

	match->base.load->result.duplicates++;
	if (match->ncompared == 0 && match->plan->rank_column == NO_COLUMN &&
		feed->deleted_column == NO_COLUMN && feed->newer_column == NO_COLUMN)
		return;
	best = feed->sparse ? unpack_copy(match, winner) :
						  match_unpack(match, winner);
	order = compare_rows(match, row, best);
	if (order > 0)
	{
		if (inherit_values(match, row, best))
			match_require_agreement(match, winner, true);
		match_store(match, winner, row);
		winner->conflict = NULL;
	}
	else if (order == 0)
	{
		if (feed->sparse != NIL)
			merge_tied_row(match, winner, best, row);
		compare_tied_rows(match, winner, best, row);
	}
}

/* Does a delete follow a change of the same time?  A tie is an error. */
bool
match_delete_follows(Match *match, const ChosenRow *delete, ChosenRow *change)
{
	StagedRow *row = &match->other;
	int order;

	unpack_row(&match->plan->kept, delete->row, row->values, row->nulls);
	row->position = delete->row->position;
	order = compare_rows(match, row, match_unpack(match, change));
	if (order == 0)
	{
		note_conflict(match, change, row, match->plan->feed.deleted_column);
		match_require_agreement(match, change, true);
	}
	return order > 0;
}

/* Forget the values that came from rows older than the stored one. */
void
match_drop_older_values(Match *match, ChosenRow *winner,
						const TargetRow *target)
{
	const Feed *feed = &match->plan->feed;
	StagedRow *row;

	if (feed->sparse == NIL)
		return;
	row = unpack_copy(match, winner);
	foreach_ptr(const SparseColumn, sparse, feed->sparse)
	{
		int origin = sparse->origin_column;

		if (!row->nulls[origin] &&
			match_compare_newer(match, row->values[origin], target) < 0)
			row->nulls[sparse->column] = row->nulls[origin] = true;
	}
	match_store(match, winner, row);
}

/* Fill a row's nulls from stored values, one for each of ignore_nulls. */
void
match_fill_nulls(const LoadPlan *plan, StagedRow *row, const Datum *values,
				 const bool *nulls)
{
	for (int i = 0; i < list_length(plan->feed.sparse); i++)
	{
		const SparseColumn *sparse = list_nth(plan->feed.sparse, i);

		if (row->nulls[sparse->column] && row->nulls[sparse->origin_column])
		{
			row->values[sparse->column] = values[i];
			row->nulls[sparse->column] = nulls[i];
		}
	}
}

/*
 * A lookup lets a null pass under ignore_nulls, as a known row keeps its
 * value.  In the first row of a key that is a miss after all.
 */
void
match_fill_unknown(Match *match, ChosenRow *winner)
{
	const LoadPlan *plan = match->plan;

	foreach_ptr(const Lookup, lookup, plan->feed.sparse ? plan->lookups : NIL)
	{
		int column = lookup->fill_columns[0];
		StagedRow *row;

		if (!lookup->not_null || !feed_sparse_column(&plan->feed, column) ||
			!match_unpack(match, winner)->nulls[column])
			continue;
		row = unpack_copy(match, winner);
		if (lookup->request->on_missing != MISSING_UNKNOWN)
			ereport(
				ERROR, errcode(ERRCODE_NOT_NULL_VIOLATION),
				errmsg(
					"%s is new, and has no member for %s",
					plan_describe_key(plan, row->values, row->nulls),
					describe_column(plan->target, plan->attributes[column])),
				errdetail(
					"The column cannot be null, and ignore_nulls has no stored value to keep."),
				errhint("Give the lookup \"on_missing\": \"unknown\"."));
		row->values[column] = lookup->unknown_key;
		row->nulls[column] = false;
		match_store(match, winner, row);
		misses_count(match->base.load->misses, lookup);
		arena_reset(&match->scratch);
	}
}

static char *
describe_conflict(const Match *match, const StagedRow *best,
				  const RowConflict *conflict)
{
	const LoadPlan *plan = match->plan;
	int column = conflict->column;
	Oid type = plan->kept.columns[column].type;
	char *first =
		source_name_row(plan->spec->source,
						plan_row_number(plan, best->values, best->position));
	char *second = source_name_row(plan->spec->source, conflict->row_number);

	if (column == plan->feed.deleted_column)
		return psprintf("deleted_when holds for %s, but not for %s.",
						deletes(match, best) ? first : second,
						deletes(match, best) ? second : first);
	return psprintf(
		"Column \"%s\" is \"%s\" in %s and \"%s\" in %s.",
		get_attname(plan->spec->target, plan->attributes[column], false),
		value_for_message(type, best->values[column], best->nulls[column]),
		first, value_for_message(type, conflict->value, conflict->isnull),
		second);
}

/* Fail if staged rows disagree about what would be written for the winner. */
void
match_require_agreement(Match *match, const ChosenRow *winner,
						bool all_written)
{
	const LoadPlan *plan = match->plan;
	const StagedRow *best;

	if (winner->conflict == NULL ||
		!(all_written || is_fatal(plan, winner->conflict)))
		return;

	best = match_unpack(match, winner);
	ereport(
		ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
		errmsg("business key %s has conflicting rows in %s",
			   plan_describe_key(plan, best->values, best->nulls),
			   plan->spec->source->label),
		errdetail_internal("%s",
						   describe_conflict(match, best, winner->conflict)),
		plan->spec->kind == LOAD_PERIOD ?
			errhint(
				"Keep one row for each key in a source query, or add columns to the key.") :
		plan->spec->order_by != NULL ?
			errhint(
				"These rows tie in order_by; add a column that tells them apart.") :
		plan->spec->kind == LOAD_FACT ?
			errhint(
				"Add columns to the key, or pass order_by to choose the last row.") :
		plan->validity != NULL && plan->spec->changed_at == NULL ?
			errhint(
				"Pass changed_at to keep each row as a version, or order_by to keep only the last.") :
			errhint("Pass order_by to choose the last row."));
}
