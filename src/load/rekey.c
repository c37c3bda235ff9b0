/*
 * rekey.c
 *	  Pointing loaded facts at the versions that held at their times.
 *
 * For each column, stale_facts.c finds the facts whose time is outside their
 * version.  Those are looked up again by their member's business key, as a
 * load would, and are updated if that gives another version.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/table.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/errors.h"
#include "base/names.h"
#include "base/rights.h"
#include "load/load.h"
#include "load/pipeline.h"
#include "load/rekey.h"
#include "load/rekey_plan.h"
#include "load/stale_facts.h"
#include "load/timeline.h"
#include "write/locator.h"
#include "write/update.h"

typedef struct Rekeying
{
	const RekeySpec *spec;
	const RekeyColumn *plan;
	Relation target;
	List *locator;
	JoinMemory *memory;
	Progress *progress;
	Arena scratch;

	int nkeys; /* in the dimension's business key */
	StaleFacts *stale;
	KeyJoin *members;
	Cast *surrogate_cast;

	Update *update;
	int64 updated;
	int64 without_version;
} Rekeying;

static void
note_members(RowBatch *batch, KeyEntry **entries, void *arg)
{
	Rekeying *rekeying = arg;
	int at = rekeying->nkeys;
	const RowColumn *type = &rekeying->stale->layout.columns[at];
	Arena *arena = join_arena(rekeying->members);
	MemoryContext previous = MemoryContextSwitchTo(arena->context);

	for (int row = 0; row < batch->nrows; row++)
	{
		const Datum *values = batch_values(batch, row) + at;
		const bool *nulls = batch_nulls(batch, row) + at;

		if (entries[row] != NULL && !nulls[0])
			timeline_add(
				entry_payload(entries[row]), arena,
				start_moment(values[1], nulls[1]),
				end_moment(rekeying->plan->validity, values[2], nulls[2]),
				datumCopy(values[0], type->by_value, type->length));
	}
	MemoryContextSwitchTo(previous);
}

static void
report_doubt(const Rekeying *rekeying, const RowBatch *batch, int row,
			 const VersionFound *found)
{
	const RekeyColumn *plan = rekeying->plan;
	char *member =
		psprintf("(%s)=(%s)", plan->key_names,
				 values_for_message(
					 &rekeying->stale->layout, batch_values(batch, row),
					 batch_nulls(batch, row),
					 rekeying->stale->members->key_columns, rekeying->nkeys));

	if (found->outcome == VERSION_IN_DOUBT)
		validity_ask_about_gap(plan->request->dimension, plan->validity,
							   member, found->end);
	ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
			errmsg("more than one row of %s has %s at %s",
				   relation_name(plan->request->dimension), member,
				   value_for_message(
					   plan->validity->type,
					   batch_values(batch, row)[rekeying->nkeys + FACT_TIME],
					   false)),
			errhint("Correct the versions that overlap."));
}

static void
move_fact(Rekeying *rekeying, const RowBatch *batch, int row, Datum surrogate)
{
	TidList *changes = &rekeying->update->changes;
	int at = rekeying->nkeys + FACT_LOCATOR;
	int count = list_length(rekeying->locator);
	Datum values[INDEX_MAX_KEYS + 1];
	bool nulls[INDEX_MAX_KEYS + 1] = {false};

	memcpy(values, batch_values(batch, row) + at, sizeof(Datum) * count);
	memcpy(nulls, batch_nulls(batch, row) + at, count);
	values[count] =
		cast_apply(rekeying->surrogate_cast, surrogate, &nulls[count]);
	rekeying->updated++;
	if (rekeying->spec->dry_run)
		return;
	tuplestore_putvalues(changes->rows, changes->desc, values, nulls);
	changes->count++;
}

static void
settle_facts(RowBatch *batch, KeyEntry **entries, void *arg)
{
	Rekeying *rekeying = arg;
	const RekeyColumn *plan = rekeying->plan;
	const RowColumn *type = &rekeying->stale->layout.columns[rekeying->nkeys];
	MemoryContext previous = MemoryContextSwitchTo(rekeying->scratch.context);

	for (int row = 0; row < batch->nrows; row++)
	{
		const Datum *fact = batch_values(batch, row) + rekeying->nkeys;
		VersionFound found = {VERSION_NONE};

		if (entries[row] != NULL)
			found = timeline_find(
				entry_payload(entries[row]), join_arena(rekeying->members),
				plan->validity, DatumGetInt64(fact[FACT_TIME]));
		if (found.outcome == VERSION_IN_DOUBT ||
			found.outcome == VERSIONS_OVERLAP)
			report_doubt(rekeying, batch, row, &found);
		if (!version_is_taken(&found, plan->request->takes_last))
			rekeying->without_version++;
		else if (!datum_image_eq(found.value, fact[FACT_SURROGATE],
								 type->by_value, type->length))
			move_fact(rekeying, batch, row, found.value);
	}
	MemoryContextSwitchTo(previous);
	arena_reset(&rekeying->scratch);
}

static void
pass_wanted_versions(RowBatch *batch, KeyEntry **entries, void *arg)
{
	join_keep_matched(batch, entries);
	join_build(batch, ((Rekeying *) arg)->members);
}

/*
 * A join that passes on only the versions of the stale facts' members, once it
 * is finished.  With it, a scan soon costs less than a probe for each member.
 */
static KeyJoin *
want_members(Rekeying *rekeying)
{
	TableRead *read = rekeying->stale->members;
	JoinSpec spec = {
		.build = {&rekeying->stale->layout, read->key_columns},
		.probe = {&read->layout, read->key_columns, pass_wanted_versions},
		.nparts = rekeying->nkeys,
		.memory = rekeying->memory,
		.expected_rows = spool_rows(rekeying->stale->rows),
		.probe_table = read,
		.arg = rekeying,
	};
	KeyJoin *join = join_create(&spec);

	spool_replay(rekeying->stale->rows, join_build, join);
	return join;
}

/* Look the stale facts up again, and note those that get another version. */
static void
find_new_versions(Rekeying *rekeying)
{
	TableRead *read = rekeying->stale->members;
	KeyJoin *wanted = want_members(rekeying);
	JoinSpec spec = {
		.build = {&read->layout, read->key_columns, note_members},
		.probe = {&rekeying->stale->layout, read->key_columns, settle_facts},
		.nparts = rekeying->nkeys,
		.payload_size = sizeof(Timeline),
		.memory = rekeying->memory,
		.expected_rows = read->selective ? read->nwanted : read->table_rows,
		.distinct_keys = true,
		.bytes_per_row = timeline_bytes_per_version,
		.arg = rekeying,
	};
	const RowColumn *from = &rekeying->stale->layout.columns[rekeying->nkeys];
	Form_pg_attribute to = column_of(rekeying->target, rekeying->plan->column);

	rekeying->surrogate_cast =
		cast_create(from->type, from->typmod, to->atttypid, to->atttypmod,
					describe_column(rekeying->target, to->attnum));
	rekeying->members = join_create(&spec);
	join_finish(wanted);
	spool_replay(rekeying->stale->rows, join_probe, rekeying->members);
	join_finish(rekeying->members);
}

static int64
rekey_column(const RekeySpec *spec, Relation target, const RekeyColumn *plan)
{
	Rekeying rekeying = {
		spec,
		plan,
		target,
		locator_choose(target, list_make2_int(plan->column, plan->time)),
		join_memory_create(memory_budget() - spool_allowance()),
		progress_begin(PROGRESS_LOADING, spec->target,
					   relation_name(spec->target))};

	arena_init(&rekeying.scratch);
	rekeying.nkeys = list_length(plan->key);
	rekeying.update =
		update_create(target, rekeying.locator, list_make1_int(plan->column));

	rekeying.stale = find_stale_facts(spec, plan, rekeying.locator,
									  rekeying.memory, rekeying.progress);
	if (spool_rows(rekeying.stale->rows) > 0)
		find_new_versions(&rekeying);
	table_read_want_all(rekeying.stale->members);
	spool_free(rekeying.stale->rows);

	progress_phase(rekeying.progress, "updating", rekeying.updated);
	if (rekeying.update->changes.count > 0)
		update_run(rekeying.update);
	progress_end(rekeying.progress);

	if (rekeying.without_version > 0)
		ereport(
			NOTICE,
			errmsg(
				"%s stays as it is in %lld rows, whose members were closed at their time",
				describe_column(target, plan->column),
				(long long) rekeying.without_version),
			errhint(
				"\"closed\": \"last\" in its entry of lookups takes the version before."));
	return rekeying.updated;
}

static List *
requests_of(const RekeySpec *spec, Relation target)
{
	LoadSpec *load = load_spec_create(LOAD_FACT, spec->target);

	if (spec->requests != NIL)
		return spec->requests;
	load->lookups = spec->lookups;
	load->event_time = spec->event_time;
	return lookup_requests_all(load, target);
}

List *
rekey_run(const RekeySpec *spec)
{
	Relation target = table_open(spec->target, AccessShareLock);
	List *results = NIL;

	require_all_rows_visible(spec->target);
	foreach_ptr(const RekeyColumn, plan,
				rekey_plan(target, requests_of(spec, target), spec->dimension))
	{
		RekeyResult *result = palloc(sizeof(RekeyResult));
		MemoryContext context = AllocSetContextCreate(
			CurrentMemoryContext, "starload rekey", ALLOCSET_DEFAULT_SIZES);
		MemoryContext previous = MemoryContextSwitchTo(context);

		result->updated = rekey_column(spec, target, plan);
		MemoryContextSwitchTo(previous);
		MemoryContextDelete(context);
		result->column_name =
			pstrdup(NameStr(column_of(target, plan->column)->attname));
		results = lappend(results, result);
	}
	table_close(target, NoLock);
	return results;
}

List *
rekey_table(const RekeySpec *spec)
{
	LockSet locks = {NIL};
	List *results;

	require_any_column_right(spec->target, ACL_UPDATE);
	require_any_column_right(spec->target, ACL_SELECT);
	require_loadable_table(spec->target);

	if (!spec->dry_run)
	{
		if (get_rel_persistence(spec->target) != RELPERSISTENCE_TEMP)
			PreventCommandIfReadOnly("UPDATE");
		load_add_rekey_locks(spec->target, &locks);
	}
	lockset_acquire(&locks);

	results = rekey_run(spec);
	if (results == NIL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("%s references no dimension that keeps history",
				   relation_name(spec->target)),
			errhint(
				"In the column's entry of lookups, give \"validity\" if those columns have other names, and \"dimension\" if there is no foreign key."));
	return results;
}
