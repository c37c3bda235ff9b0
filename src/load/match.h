/*
 * match.h
 *	  What the two ways of matching staged rows with the target's share.
 */
#ifndef STARLOAD_LOAD_MATCH_H
#define STARLOAD_LOAD_MATCH_H

#include "utils/datum.h"

#include "base/datum.h"
#include "load/pipeline.h"

#define CHANGING_ROLES (ROLE_OVERWRITE | ROLE_TRACK)

/* A staged row, unpacked or not yet packed. */
typedef struct StagedRow
{
	Datum *values;
	bool *nulls;
	int64 position;
} StagedRow;

/* A row of the target. */
typedef struct TargetRow
{
	const Datum *values;
	const bool *nulls;
	Moment start; /* without history, a row is one open version */
	Moment end;
	bool inferred;
} TargetRow;

typedef struct RowConflict RowConflict;

/* The staged row that stands for a key, or for a key and a time. */
typedef struct ChosenRow
{
	PackedRow *row; /* its position is where the key first came */
	RowConflict *conflict;
} ChosenRow;

typedef struct Match
{
	Stage base;
	const LoadPlan *plan;
	KeyJoin *join;
	Arena scratch;
	StagedRow winner; /* space to unpack one, */
	StagedRow other;  /* and a second */

	/* Columns outside the key: those with a role that changes rows first */
	int ncompared;
	int nchanging;
	int *compared;
	FmgrInfo **equality; /* by staged column; NULL to compare bytes */

	/* The target's rows: the key, the changing columns, then these */
	TableRead *target;
	int key_at;		 /* 0 unless the columns of a scope come first */
	int sparse_at;	 /* the columns of ignore_nulls */
	int newer_at;	 /* if the load has "newer" */
	int validity_at; /* each of the rest may be NO_COLUMN */
	int inferred_at;
	int surrogate_at;
	int locator_at;
	Oid surrogate_type;
} Match;

/* match.c */
extern TableReadSpec match_read_spec(const LoadPlan *plan);
extern void match_init(Match *match, Load *load);
extern void match_init_for_absent(Match *match, Load *load);
extern void match_start(Match *match, JoinSpec *spec);
extern TargetRow match_target_row(const Match *match, const RowBatch *batch,
								  int row);
extern int match_differences(const Match *match, const StagedRow *staged,
							 const TargetRow *target);
extern void match_update(Match *match, const TargetRow *target, int parts,
						 const StagedRow *staged, Moment start, Moment end);
extern void match_delete(Match *match, const TargetRow *target);
extern int match_compare_newer(Match *match, Datum value,
							   const TargetRow *target);
extern char *match_describe_member(const Match *match,
								   const TargetRow *target);
extern char *match_describe_time(const LoadPlan *plan, Moment time);
extern void match_require_not_later(const Match *match,
									const TargetRow *target);

/* match_choice.c */
extern StagedRow *match_unpack(Match *match, const ChosenRow *winner);
extern void match_store(Match *match, ChosenRow *winner, const StagedRow *row);
extern void match_offer(Match *match, ChosenRow *winner, StagedRow *row);
extern bool match_delete_follows(Match *match, const ChosenRow *delete,
								 ChosenRow *change);
extern void match_inherit(Match *match, ChosenRow *later,
						  const ChosenRow *earlier);
extern void match_drop_older_values(Match *match, ChosenRow *winner,
									const TargetRow *target);
extern void match_fill_nulls(const LoadPlan *plan, StagedRow *row,
							 const Datum *values, const bool *nulls);
extern void match_fill_unknown(Match *match, ChosenRow *winner);
extern void match_require_agreement(Match *match, const ChosenRow *winner,
									bool all_written);

/* absent.c */
extern void absent_settle(Match *match, const TargetRow *target);

static inline StagedRow
staged_row_create(int width)
{
	return (StagedRow){palloc(sizeof(Datum) * width),
					   palloc(sizeof(bool) * width)};
}

/* Under ignore_nulls, give a staged row the stored values that it keeps. */
static inline void
match_keep_stored(const Match *match, StagedRow *row, const TargetRow *target)
{
	if (match->plan->feed.sparse != NIL)
		match_fill_nulls(match->plan, row, target->values + match->sparse_at,
						 target->nulls + match->sparse_at);
}

/*
 * Pack a row over an old one, or NULL, that none of its values point into.
 * Reusing the space keeps a key with many rows from filling the arena.
 */
static inline PackedRow *
repack_row(const RowLayout *layout, const Datum *values, const bool *nulls,
		   int64 position, PackedRow *row, Arena *arena)
{
	Size size = packed_size(layout, values, nulls);

	if (row != NULL && size <= row->size)
		size = row->size;
	else
		row = arena_alloc(arena, size);
	pack_row(layout, values, nulls, position, row, size);
	return row;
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

#endif /* STARLOAD_LOAD_MATCH_H */
