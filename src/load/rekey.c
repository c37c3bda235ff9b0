/*
 * rekey.c
 *	  Pointing loaded facts at the versions that held at their times.
 *
 * Each column takes two joins.  The first meets every fact with the version
 * that it references, and keeps the few whose time is outside that version.
 * The second looks those up again by their member's business key, as a load
 * would.  A join before both gives the time, if that is in a calendar.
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
#include "base/types.h"
#include "load/load.h"
#include "load/pipeline.h"
#include "load/rekey.h"
#include "load/rekey_plan.h"
#include "load/timeline.h"
#include "write/locator.h"
#include "write/update.h"

/* The columns of a fact that is read. */
enum
{
	FACT_SURROGATE,
	FACT_TIME,
	FACT_LOCATOR
};

/* The payload of a surrogate in the first join. */
typedef struct StoredVersion
{
	Moment start;
	Moment end;
	PackedRow *member; /* NULL if it has no business key */
} StoredVersion;

typedef struct Rekeying
{
	const RekeySpec *spec;
	const RekeyColumn *plan;
	Relation target;
	List *locator;
	JoinMemory *memory;
	Progress *progress;
	Arena scratch;

	/* The dimension's rows have the business key, the surrogate, two times. */
	int nkeys;
	RowLayout member; /* without the times */

	TableRead *facts;
	Cast *casts[FACT_LOCATOR]; /* to the types that the first join takes */
	Cast *calendar_cast;
	KeyJoin *calendar; /* NULL if the fact holds the time */
	KeyJoin *versions;

	/* A stale fact has the member's columns, the time and the locator. */
	RowLayout stale_layout;
	Spool *stale;
	TableRead *stale_members;
	KeyJoin *members;

	Cast *surrogate_cast;
	Update *update;
	int64 updated;
	int64 without_version;
} Rekeying;

static TableRead *
read_dimension(const Rekeying *rekeying, bool all_rows, const char *condition)
{
	const RekeyColumn *plan = rekeying->plan;
	TableReadSpec spec = {
		.relid = plan->request->dimension,
		.columns = list_concat_copy(
			plan->key, list_make3_int(plan->surrogate, plan->validity->from,
									  plan->validity->to)),
		.nkeys = rekeying->nkeys,
		.only = plan->request->key != NULL,
		.condition = condition ? condition : plan->members,
		.all_rows = all_rows,
	};

	return table_read_create(&spec);
}

static void
want_members(RowBatch *batch, void *arg)
{
	TableRead *read = arg;

	for (int row = 0; row < batch->nrows; row++)
		table_read_want(read, batch_values(batch, row),
						batch_nulls(batch, row), &read->layout,
						read->key_columns);
}

/* The versions whose facts are to be examined. */
static TableRead *
read_versions(const Rekeying *rekeying)
{
	const RekeySpec *spec = rekeying->spec;
	TableRead *read =
		read_dimension(rekeying, !OidIsValid(spec->dimension), NULL);

	if (read->selective)
		table_read_run(
			read_dimension(
				rekeying, true,
				psprintf(
					"%1$s OPERATOR(pg_catalog.>=) %2$lld AND %1$s OPERATOR(pg_catalog.<=) %3$lld",
					column_reference(spec->dimension,
									 rekeying->plan->surrogate),
					(long long) spec->first_key, (long long) spec->last_key)),
			want_members, read);
	return read;
}

static RowLayout
copy_layout(const RowLayout *layout)
{
	Size size = sizeof(RowColumn) * layout->ncolumns;

	return (RowLayout){layout->ncolumns,
					   memcpy(palloc(size), layout->columns, size)};
}

/* Give a column of facts the type of the key that it is to meet. */
static Cast *
cast_to_key(RowColumn *column, const RowColumn *key)
{
	Oid from = getBaseType(column->type);

	if (type_is_integer(from) && type_is_integer(key->type))
		return NULL;
	*column = *key;
	return cast_create(from, -1, getBaseType(key->type), -1,
					   "the referenced key");
}

static void
note_times(RowBatch *batch, KeyEntry **entries, void *arg)
{
	Rekeying *rekeying = arg;

	for (int row = 0; row < batch->nrows; row++)
		if (entries[row] != NULL && !batch_nulls(batch, row)[1])
		{
			entries[row]->mark = true;
			*(Datum *) entry_payload(entries[row]) = cast_apply(
				rekeying->calendar_cast, batch_values(batch, row)[1],
				&batch_nulls(batch, row)[1]);
		}
}

static void
give_times(RowBatch *batch, KeyEntry **entries, void *arg)
{
	for (int row = 0; row < batch->nrows; row++)
	{
		bool found = entries[row] != NULL && entries[row]->mark;

		batch_nulls(batch, row)[FACT_TIME] = !found;
		if (found)
			batch_values(batch, row)[FACT_TIME] =
				*(Datum *) entry_payload(entries[row]);
	}
	join_probe(batch, ((Rekeying *) arg)->versions);
}

/* facts is their layout, in which this changes the type of the time. */
static void
join_calendar(Rekeying *rekeying, RowLayout *facts)
{
	static const int fact_key = FACT_TIME;
	TableReadSpec columns = {rekeying->plan->calendar,
							 rekeying->plan->calendar_columns, 1,
							 .all_rows = true};
	TableRead *read = table_read_create(&columns);
	JoinSpec spec = {
		.build = {&read->layout, read->key_columns, note_times},
		.probe = {facts, &fact_key, give_times},
		.nparts = 1,
		.payload_size = sizeof(Datum),
		.memory = rekeying->memory,
		.expected_rows = read->table_rows,
		.distinct_keys = true,
		.arg = rekeying,
	};

	rekeying->casts[FACT_TIME] =
		cast_to_key(&facts->columns[FACT_TIME], &read->layout.columns[0]);
	rekeying->calendar_cast =
		cast_create(read->layout.columns[1].type, -1,
					rekeying->plan->validity->type, -1, "event_time");
	rekeying->calendar = join_create(&spec);
	table_read_run(read, join_build, rekeying->calendar);
}

static void
note_versions(RowBatch *batch, KeyEntry **entries, void *arg)
{
	Rekeying *rekeying = arg;
	int times = rekeying->nkeys + 1;

	for (int row = 0; row < batch->nrows; row++)
	{
		const Datum *values = batch_values(batch, row);
		const bool *nulls = batch_nulls(batch, row);
		Size size = packed_size(&rekeying->member, values, nulls);
		StoredVersion *version;

		if (entries[row] == NULL ||
			batch_key_is_null(batch, row, rekeying->stale_members->key_columns,
							  rekeying->nkeys))
			continue;
		version = entry_payload(entries[row]);
		*version =
			(StoredVersion){start_moment(values[times], nulls[times]),
							end_moment(rekeying->plan->validity,
									   values[times + 1], nulls[times + 1]),
							arena_alloc(join_arena(rekeying->versions), size)};
		pack_row(&rekeying->member, values, nulls, 0, version->member, size);
	}
}

static void
keep_stale_facts(RowBatch *batch, KeyEntry **entries, void *arg)
{
	Rekeying *rekeying = arg;
	TableRead *members = rekeying->stale_members;
	int at = rekeying->member.ncolumns;
	int rest = rekeying->stale_layout.ncolumns - at;
	Datum values[2 * INDEX_MAX_KEYS + 2];
	bool nulls[2 * INDEX_MAX_KEYS + 2];

	for (int row = 0; row < batch->nrows; row++)
	{
		const StoredVersion *version;
		Moment time;

		if (entries[row] == NULL || batch_nulls(batch, row)[FACT_TIME])
			continue;
		version = entry_payload(entries[row]);
		time = DatumGetInt64(batch_values(batch, row)[FACT_TIME]);
		if (version->member == NULL ||
			(version->start <= time && is_before_end(time, version->end)))
			continue;

		unpack_row(&rekeying->member, version->member, values, nulls);
		memcpy(values + at, batch_values(batch, row) + FACT_TIME,
			   sizeof(Datum) * rest);
		memcpy(nulls + at, batch_nulls(batch, row) + FACT_TIME, rest);
		spool_put(rekeying->stale, values, nulls, batch->positions[row]);
		table_read_want(members, values, nulls, &members->layout,
						members->key_columns);
	}
}

static void
take_versions(RowBatch *batch, void *arg)
{
	Rekeying *rekeying = arg;

	for (int row = 0; row < batch->nrows && rekeying->facts->selective; row++)
		table_read_want(rekeying->facts, batch_values(batch, row),
						batch_nulls(batch, row), &rekeying->member,
						&rekeying->nkeys);
	join_build(batch, rekeying->versions);
}

static void
take_facts(RowBatch *batch, void *arg)
{
	Rekeying *rekeying = arg;
	MemoryContext previous = MemoryContextSwitchTo(rekeying->scratch.context);

	for (int i = 0; i < FACT_LOCATOR; i++)
		for (int row = 0; row < batch->nrows && rekeying->casts[i] != NULL;
			 row++)
			batch_values(batch, row)[i] =
				cast_apply(rekeying->casts[i], batch_values(batch, row)[i],
						   &batch_nulls(batch, row)[i]);
	MemoryContextSwitchTo(previous);

	join_probe(batch,
			   rekeying->calendar ? rekeying->calendar : rekeying->versions);
	arena_reset(&rekeying->scratch);
	progress_advance(rekeying->progress, batch->nrows);
}

/* Fill the spool with the facts whose time is outside their version. */
static void
find_stale_facts(Rekeying *rekeying)
{
	static const int fact_key = FACT_SURROGATE;
	const RekeyColumn *plan = rekeying->plan;
	TableRead *versions = read_versions(rekeying);
	TableReadSpec columns = {
		rekeying->spec->target,
		list_concat(list_make2_int(plan->column, plan->time),
					rekeying->locator),
		1, .all_rows = !versions->selective};
	RowLayout timed;
	RowLayout facts;
	JoinSpec spec = {
		.build = {&versions->layout, &rekeying->nkeys, note_versions},
		.probe = {&timed, &fact_key, keep_stale_facts},
		.nparts = 1,
		.payload_size = sizeof(StoredVersion),
		.memory = rekeying->memory,
		.expected_rows =
			versions->selective ? versions->nwanted : versions->table_rows,
		.distinct_keys = true,
		.arg = rekeying,
	};

	rekeying->facts = table_read_create(&columns);
	rekeying->facts->skims = true;
	facts = copy_layout(&rekeying->facts->layout);
	rekeying->casts[FACT_SURROGATE] =
		cast_to_key(&facts.columns[FACT_SURROGATE],
					&versions->layout.columns[rekeying->nkeys]);
	if (rekeying->casts[FACT_SURROGATE] != NULL)
		table_read_want_all(rekeying->facts);

	timed = copy_layout(&facts);
	timed.columns[FACT_TIME] = versions->layout.columns[rekeying->nkeys + 1];
	if (OidIsValid(plan->calendar))
		join_calendar(rekeying, &facts);
	else
		rekeying->casts[FACT_TIME] =
			cast_create(facts.columns[FACT_TIME].type, -1,
						plan->validity->type, -1, "event_time");

	rekeying->stale_layout = copy_layout(&rekeying->member);
	for (int i = FACT_TIME; i < timed.ncolumns; i++)
		(void) layout_add(&rekeying->stale_layout, timed.columns[i].type,
						  timed.columns[i].typmod, timed.columns[i].collation);
	rekeying->stale = spool_create(&rekeying->stale_layout, spool_allowance());

	rekeying->versions = join_create(&spec);
	table_read_run(versions, take_versions, rekeying);
	progress_phase(rekeying->progress, "reading", rekeying->facts->table_rows);
	table_read_run(rekeying->facts, take_facts, rekeying);
	if (rekeying->calendar != NULL)
		join_finish(rekeying->calendar);
	join_finish(rekeying->versions);
}

static void
note_members(RowBatch *batch, KeyEntry **entries, void *arg)
{
	Rekeying *rekeying = arg;
	int at = rekeying->nkeys;
	const RowColumn *type = &rekeying->member.columns[at];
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
					 &rekeying->member, batch_values(batch, row),
					 batch_nulls(batch, row),
					 rekeying->stale_members->key_columns, rekeying->nkeys));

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
	const RowColumn *type = &rekeying->member.columns[rekeying->nkeys];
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

/* Look the stale facts up again, and note those that get another version. */
static void
find_new_versions(Rekeying *rekeying)
{
	TableRead *read = rekeying->stale_members;
	JoinSpec spec = {
		.build = {&read->layout, read->key_columns, note_members},
		.probe = {&rekeying->stale_layout, read->key_columns, settle_facts},
		.nparts = rekeying->nkeys,
		.payload_size = sizeof(Timeline),
		.memory = rekeying->memory,
		.expected_rows = read->selective ? read->nwanted : read->table_rows,
		.distinct_keys = true,
		.bytes_per_row = timeline_bytes_per_version,
		.arg = rekeying,
	};
	const RowColumn *from = &rekeying->member.columns[rekeying->nkeys];
	Form_pg_attribute to = column_of(rekeying->target, rekeying->plan->column);

	rekeying->surrogate_cast =
		cast_create(from->type, from->typmod, to->atttypid, to->atttypmod,
					describe_column(rekeying->target, to->attnum));
	rekeying->members = join_create(&spec);
	table_read_run(read, join_build, rekeying->members);
	spool_replay(rekeying->stale, join_probe, rekeying->members);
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
	rekeying.stale_members = read_dimension(&rekeying, false, NULL);
	rekeying.member = (RowLayout){rekeying.nkeys + 1,
								  rekeying.stale_members->layout.columns};
	rekeying.update =
		update_create(target, rekeying.locator, list_make1_int(plan->column));

	find_stale_facts(&rekeying);
	if (spool_rows(rekeying.stale) > 0)
		find_new_versions(&rekeying);
	table_read_want_all(rekeying.stale_members);
	spool_free(rekeying.stale);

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
