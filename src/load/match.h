/*
 * match.h
 *	  What the two ways of matching staged rows with the target's share.
 */
#ifndef STARLOAD_LOAD_MATCH_H
#define STARLOAD_LOAD_MATCH_H

#include "load/pipeline.h"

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

/* Two staged rows of a key differ; an error if the column is written. */
typedef struct RowConflict
{
	int column;
	int64 row_number; /* of the second */
	Datum value;
	bool isnull;
} RowConflict;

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
	StagedRow winner; /* space to unpack one */

	/* Columns outside the key: those with a role that changes rows first */
	int ncompared;
	int nchanging;
	int *compared;
	FmgrInfo **equality; /* by staged column; NULL to compare bytes */

	/* The target's rows: the key, the changing columns, then these */
	TableRead *target;
	int validity_at; /* each may be NO_COLUMN */
	int inferred_at;
	int locator_at;
} Match;

extern void match_init(Match *match, Load *load);
extern void match_start(Match *match, JoinSpec *spec);
extern void match_offer(Match *match, ChosenRow *winner, const StagedRow *row);
extern const StagedRow *match_unpack(Match *match, const ChosenRow *winner);
extern void match_require_agreement(Match *match, const ChosenRow *winner,
									bool all_written);
extern TargetRow match_target_row(const Match *match, const RowBatch *batch,
								  int row);
extern int match_differences(const Match *match, const StagedRow *staged,
							 const TargetRow *target);
extern void match_update(Match *match, const TargetRow *target, int parts,
						 const StagedRow *staged, Moment start, Moment end);

#endif /* STARLOAD_LOAD_MATCH_H */
