/*
 * lookup_chain.c
 *	  Putting a load's lookups in order, and supplying the members that do not
 *	  exist yet.
 *
 * Plain lookups come first.  Those that infer members follow, so that a row
 * which is rejected infers nothing.  Those into the target itself come last,
 * since a row may reference one that the same load adds.  Both later kinds
 * need to see every row before they can fill any.
 */
#include "postgres.h"

#include "access/table.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/rights.h"
#include "load/load_locks.h"
#include "load/pipeline.h"

/* A smaller dimension seldom outgrows memory, so its lookup is not moved. */
#define LARGE_DIMENSION_PAGES 512

typedef struct HoldingStage
{
	Stage base;
	Spool *rows;
	const Lookup *inferring;
	List *self_lookups; /* their stages */
} HoldingStage;

/* The held rows' keys for one lookup, as a source for the dimension. */
typedef struct KeySource
{
	RowSource base;
	const HoldingStage *stage;
	TupleTableSlot *slot;
	RowCallback callback;
	void *arg;
} KeySource;

static void
hold_rows(RowBatch *batch, void *stage)
{
	spool_put_batch(((HoldingStage *) stage)->rows, batch);
}

static HoldingStage *
holding_stage(Load *load, void (*finish)(Stage *), Stage *next)
{
	HoldingStage *stage = palloc0(sizeof(HoldingStage));

	stage->base = (Stage){hold_rows, finish, next, load};
	stage->rows = spool_create(&load->plan->converter->layout, BATCH_BYTES);
	return stage;
}

static void
release_rows(HoldingStage *stage)
{
	spool_replay(stage->rows, stage->base.next->put, stage->base.next);
	spool_free(stage->rows);
	stage_finish_next(&stage->base);
}

static void
pass_keys(RowBatch *batch, void *arg)
{
	KeySource *source = arg;
	const int *columns = source->stage->inferring->key_columns;
	int nkeys = source->base.desc->natts;
	TupleTableSlot *slot = source->slot;

	for (int row = 0; row < batch->nrows; row++)
	{
		if (batch_key_is_null(batch, row, columns, nkeys))
			continue;
		ExecClearTuple(slot);
		for (int i = 0; i < nkeys; i++)
		{
			slot->tts_values[i] = batch_values(batch, row)[columns[i]];
			slot->tts_isnull[i] = batch_nulls(batch, row)[columns[i]];
		}
		source->callback(ExecStoreVirtualTuple(slot), source->arg);
	}
}

static void
read_keys(RowSource *base, Snapshot snapshot, RowCallback callback, void *arg)
{
	KeySource *source = (KeySource *) base;

	source->callback = callback;
	source->arg = arg;
	spool_replay(source->stage->rows, pass_keys, source);
}

static RowSource *
key_source(const HoldingStage *stage)
{
	const Lookup *lookup = stage->inferring;
	const LoadPlan *plan = stage->base.load->plan;
	KeySource *source = palloc0(sizeof(KeySource));
	TupleDesc desc = CreateTemplateTupleDesc(list_length(lookup->matches));

	for (int i = 0; i < desc->natts; i++)
	{
		const RowColumn *column =
			&plan->converter->layout.columns[lookup->key_columns[i]];

		TupleDescInitEntry(
			desc, (AttrNumber) (i + 1),
			get_attname(lookup->request->dimension,
						(AttrNumber) list_nth_int(lookup->matches, i), false),
			column->type, column->typmod, 0);
	}
	source->base = (RowSource){
		.label = psprintf("the keys in %s", plan->spec->source->label),
		.desc = desc,
		.estimated_rows = spool_rows(stage->rows),
		.read = read_keys,
	};
	source->stage = stage;
	source->slot = MakeSingleTupleTableSlot(desc, &TTSOpsVirtual);
	return &source->base;
}

/* An append looks first, so that it queues only if it has members to add. */
static Load *
add_members(Load *load, LoadSpec *spec)
{
	if (load_infers_unlocked(load->plan))
	{
		Load *trial;

		spec->dry_run = true;
		trial = load->run_nested(spec, InvalidSnapshot);
		if (trial->result.inserted == 0)
			return trial;
		inserts_free(trial);
		plan_close(trial->plan);
		load_lock_inferred(load->plan);
	}
	spec->dry_run = load->plan->spec->dry_run;
	return load->run_nested(spec, InvalidSnapshot);
}

/* Inferring members is loading the dimension from the rows' keys. */
static void
infer_members(Stage *base)
{
	HoldingStage *stage = (HoldingStage *) base;
	const Lookup *lookup = stage->inferring;
	LoadSpec *spec =
		load_spec_create(LOAD_DIMENSION, lookup->request->dimension);
	Load *adding;

	spec->source = key_source(stage);
	spec->key = lookup->match_names;
	spec->surrogate =
		lookup->default_key ?
			"" :
			quote_identifier(
				get_attname(spec->target,
							(AttrNumber) linitial_int(lookup->copies), false));
	spec->validity = lookup->validity ? lookup->request->validity : NULL;
	spec->history = lookup->validity ? lookup->request->history : NULL;
	spec->inferring = true;
	spec->keeps_sequences = stage->base.load->plan->spec->keeps_sequences;

	require_any_column_right(spec->target, ACL_INSERT);
	adding = add_members(base->load, spec);
	lookup_expect_members(base->next, adding, !spec->dry_run);
	release_rows(stage);
	inserts_free(adding);
	plan_close(adding->plan);
}

/* Learn which rows the load will add, and under which keys. */
static void
foresee_members(Stage *base)
{
	HoldingStage *stage = (HoldingStage *) base;
	Load *rehearsal =
		stage->base.load->rehearse(stage->base.load, stage->rows);
	ListCell *cell;

	foreach(cell, stage->self_lookups)
		lookup_expect_members(lfirst(cell), rehearsal, false);
	release_rows(stage);
	inserts_free(rehearsal);
}

static bool
is_self_lookup(const Load *load, const Lookup *lookup)
{
	return lookup->request->dimension == load->plan->spec->target;
}

static Stage *
self_lookup_stages(Load *load, Stage *next)
{
	List *stages = NIL;
	HoldingStage *holding;

	foreach_ptr(Lookup, lookup, load->plan->lookups)
	{
		if (!is_self_lookup(load, lookup))
			continue;
		if (stages == NIL)
			next = misses_stage(load, next);
		next = lookup_stage(load, lookup, next);
		stages = lappend(stages, next);
	}
	if (stages == NIL)
		return next;

	holding = holding_stage(load, foresee_members, next);
	holding->self_lookups = stages;
	return &holding->base;
}

/*
 * Spilling is cheapest in the last lookup, whose rows need not be merged back
 * into order.  With rejects the order stays, as a reason lists misses in it.
 */
static List *
largest_dimension_last(const LoadPlan *plan)
{
	Lookup *largest = NULL;
	int32 most = LARGE_DIMENSION_PAGES;

	foreach_ptr(Lookup, lookup,
				plan->reason_column == NO_COLUMN ? plan->lookups : NIL)
	{
		Relation table = table_open(lookup->request->dimension, NoLock);

		if (table->rd_rel->relpages > most)
		{
			largest = lookup;
			most = table->rd_rel->relpages;
		}
		table_close(table, NoLock);
	}
	if (largest == NULL)
		return plan->lookups;
	return lappend(list_delete_ptr(list_copy(plan->lookups), largest),
				   largest);
}

static Stage *
other_lookup_stages(Load *load, bool inferring, Stage *next)
{
	List *lookups =
		inferring ? load->plan->lookups : largest_dimension_last(load->plan);
	Stage *last = next;

	for (int i = list_length(lookups) - 1; i >= 0; i--)
	{
		const Lookup *lookup = list_nth(lookups, i);

		if (is_self_lookup(load, lookup) ||
			inferring != (lookup->request->on_missing == MISSING_INFER))
			continue;
		if (next == last)
			next = misses_stage(load, next);
		next = lookup_stage(load, lookup, next);
		if (inferring)
		{
			HoldingStage *holding = holding_stage(load, infer_members, next);

			holding->inferring = lookup;
			next = &holding->base;
		}
	}
	return next;
}

/* Stages are made from the last to the first. */
Stage *
lookup_stages(Load *load, Stage *next)
{
	Stage *first;

	next = self_lookup_stages(load, next);
	next = other_lookup_stages(load, true, next);
	first = other_lookup_stages(load, false, next);

	/* Rows with a bad value need a misses_stage() even without lookups. */
	return first == next && load->plan->spec->max_rejects > 0 ?
			   misses_stage(load, next) :
			   first;
}
