/*
 * pipeline.h
 *	  The stages of a running load.  Private to this directory.
 */
#ifndef STARLOAD_LOAD_PIPELINE_H
#define STARLOAD_LOAD_PIPELINE_H

#include "base/progress.h"
#include "base/settings.h"
#include "batch/spool.h"
#include "join/join.h"
#include "load/plan.h"

typedef struct Load Load;
typedef struct Stage Stage;

/* Takes batches of staged rows, which it may change, and passes rows on. */
struct Stage
{
	BatchCallback put; /* its argument is the stage */
	void (*finish)(Stage *stage);
	Stage *next;
	Load *load;

	/*
	 * Set if the stage needs only the kept columns, and takes its rows in
	 * several runs, each in order of position.  Says that one has ended.
	 */
	void (*end_run)(Stage *stage);
};

typedef struct Updates Updates;
typedef struct Misses Misses;
typedef struct Rejects Rejects;

struct Load
{
	const LoadPlan *plan;
	Progress *progress;
	JoinMemory *memory;
	LoadResult result;
	Misses *misses;
	Rejects *rejects; /* NULL if there is no table for them */
	Spool *rejected;  /* their staged rows, whole */

	/* See load_locks.c */
	bool null_key_needs_lock;
	List *still_parents; /* those watched since before the lookups */

	/* Has the match read all of a history, and found no ended version? */
	bool all_versions_are_open;

	/* What is to be written, once every stage has finished */
	List *inserts;	   /* Spools, each a run in order of position */
	Spool *insert_run; /* the one being added to, or NULL */
	Updates *updates;
	TidList deletes;

	/* For carry.c: staged rows that correct a version before the newest */
	Spool *corrections;
	bool has_late_change; /* is a staged change before a stored version? */
	List *carried;	   /* attributes that follow the kept columns in inserts */
	Stage *partitions; /* partition_stage(), or NULL */

	/* The block of keys, which a rehearsal reserves ahead of time */
	bool keys_are_ready;
	int64 first_new_key;

	/* How lookups call back, to get members that do not exist yet */
	Load *(*run_nested)(const LoadSpec *spec, Snapshot snapshot);
	Load *(*rehearse)(Load *load, Spool *rows);
};

/* Each stage has a file of its own. */
extern Stage *business_key_stage(Load *load, Stage *next);
extern Stage *padded_key_stages(Load *load, Stage *next);
extern Stage *change_times_stage(Load *load, Stage *next);
extern Stage *lookup_stages(Load *load, Stage *next);
extern Stage *period_stage(Load *load, Stage *next);
extern Stage *order_stage(Load *load, Stage *next);
extern Stage *state_match_stage(Load *load);
extern Stage *log_match_stage(Load *load);
extern Stage *append_stage(Load *load);

/* partition_stage.c */
extern Stage *partition_stage(Load *load, Stage *next);
extern void partitions_create(Stage *stage);

/* absent.c */
extern Stage *absent_stage(Load *load, Stage *next);
extern bool absent_found_by_match(const LoadSpec *spec);

/* carry.c */
extern void carry_values(Load *load);

/* new_members.c */
extern void require_new_rows_are_members(Load *load);

/* inserts.c */
extern Spool *inserts_run(Load *load);
extern void inserts_end_run(Load *load);
extern void inserts_assign_keys(Load *load);
extern void inserts_preview(Load *load, List *attributes,
							const RowLayout *layout, BatchCallback callback,
							void *arg);
extern void inserts_write(Load *load);
extern void inserts_free(Load *load);

/* lookup.c */
extern Stage *lookup_stage(Load *load, const Lookup *lookup, Stage *next);
extern void lookup_expect_members(Stage *stage, Load *adding, bool written);

/* misses.c */
extern Misses *misses_create(const LoadPlan *plan);
extern bool misses_follow_from_bad_value(const Misses *misses,
										 const Lookup *lookup,
										 const RowBatch *batch, int row);
extern void misses_count(Misses *misses, const Lookup *lookup);
extern void misses_fail(Misses *misses, const Lookup *lookup,
						const RowBatch *batch, int row, bool is_closed);
extern void misses_reject(Misses *misses, const Lookup *lookup,
						  RowBatch *batch, int row, bool is_closed);
extern Stage *misses_stage(Load *load, Stage *next);
extern Jsonb *misses_to_json(const Misses *misses);

/* rejects.c */
extern Rejects *rejects_plan(const LoadPlan *plan);
extern void rejects_write(Rejects *rejects, Spool *rows, Progress *progress);

/* What a spool of all the rows may keep in memory; joins share the rest. */
static inline Size
spool_allowance(void)
{
	return memory_budget() / 8;
}

static inline bool
row_is_rejected(const LoadPlan *plan, const RowBatch *batch, int row)
{
	return plan->reason_column != NO_COLUMN &&
		   !batch_nulls(batch, row)[plan->reason_column];
}

static inline void
stage_put(Stage *stage, RowBatch *batch)
{
	if (batch->nrows > 0)
		stage->put(batch, stage);
}

static inline void
stage_finish_next(Stage *stage)
{
	stage->next->finish(stage->next);
}

static inline void
stage_end_next_run(Stage *stage)
{
	stage->next->end_run(stage->next);
}

#endif /* STARLOAD_LOAD_PIPELINE_H */
