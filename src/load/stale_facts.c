/*
 * stale_facts.c
 *	  Finding the facts whose time is outside the version that they reference.
 *
 * Every fact is joined with its version, and few are kept.  If the fact's time
 * is in a calendar, a join with that comes first.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "base/names.h"
#include "base/types.h"
#include "load/pipeline.h"
#include "load/stale_facts.h"

/* The payload of a surrogate in the join with the versions. */
typedef struct StoredVersion
{
	Moment start;
	Moment end;
	PackedRow *member; /* NULL if it has no business key */
} StoredVersion;

typedef struct Search
{
	const RekeySpec *spec;
	const RekeyColumn *plan;
	List *locator;
	JoinMemory *memory;
	Progress *progress;
	Arena scratch;

	int nkeys;
	RowLayout member; /* a version's business key and surrogate */

	TableRead *facts;
	Cast *casts[FACT_LOCATOR]; /* to the types that the joins take */
	Cast *calendar_cast;
	KeyJoin *calendar; /* NULL if the fact holds the time */
	KeyJoin *versions;
	StaleFacts *stale;
} Search;

static TableRead *
read_dimension(const Search *search, bool all_rows, const char *condition)
{
	const RekeyColumn *plan = search->plan;
	TableReadSpec spec = {
		.relid = plan->request->dimension,
		.columns = list_concat_copy(
			plan->key, list_make3_int(plan->surrogate, plan->validity->from,
									  plan->validity->to)),
		.nkeys = search->nkeys,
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
read_versions(const Search *search)
{
	const RekeySpec *spec = search->spec;
	TableRead *read =
		read_dimension(search, !OidIsValid(spec->dimension), NULL);

	if (read->selective)
		table_read_run(
			read_dimension(
				search, true,
				psprintf(
					"%1$s OPERATOR(pg_catalog.>=) %2$lld AND %1$s OPERATOR(pg_catalog.<=) %3$lld",
					column_reference(spec->dimension, search->plan->surrogate),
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
	Search *search = arg;

	for (int row = 0; row < batch->nrows; row++)
		if (entries[row] != NULL && !batch_nulls(batch, row)[1])
		{
			entries[row]->mark = true;
			*(Datum *) entry_payload(entries[row]) =
				cast_apply(search->calendar_cast, batch_values(batch, row)[1],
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
	join_probe(batch, ((Search *) arg)->versions);
}

/* facts is their layout, in which this changes the type of the time. */
static void
join_calendar(Search *search, RowLayout *facts)
{
	static const int fact_key = FACT_TIME;
	TableReadSpec columns = {search->plan->calendar,
							 search->plan->calendar_columns, 1,
							 .all_rows = true};
	TableRead *read = table_read_create(&columns);
	JoinSpec spec = {
		.build = {&read->layout, read->key_columns, note_times},
		.probe = {facts, &fact_key, give_times},
		.nparts = 1,
		.payload_size = sizeof(Datum),
		.memory = search->memory,
		.expected_rows = read->table_rows,
		.distinct_keys = true,
		.arg = search,
	};

	search->casts[FACT_TIME] =
		cast_to_key(&facts->columns[FACT_TIME], &read->layout.columns[0]);
	search->calendar_cast =
		cast_create(read->layout.columns[1].type, -1,
					search->plan->validity->type, -1, "event_time");
	search->calendar = join_create(&spec);
	table_read_run(read, join_build, search->calendar);
}

static void
note_versions(RowBatch *batch, KeyEntry **entries, void *arg)
{
	Search *search = arg;
	int times = search->nkeys + 1;

	for (int row = 0; row < batch->nrows; row++)
	{
		const Datum *values = batch_values(batch, row);
		const bool *nulls = batch_nulls(batch, row);
		Size size = packed_size(&search->member, values, nulls);
		StoredVersion *version;

		if (entries[row] == NULL ||
			batch_key_is_null(batch, row, search->stale->members->key_columns,
							  search->nkeys))
			continue;
		version = entry_payload(entries[row]);
		*version =
			(StoredVersion){start_moment(values[times], nulls[times]),
							end_moment(search->plan->validity,
									   values[times + 1], nulls[times + 1]),
							arena_alloc(join_arena(search->versions), size)};
		pack_row(&search->member, values, nulls, 0, version->member, size);
	}
}

static void
keep_stale_facts(RowBatch *batch, KeyEntry **entries, void *arg)
{
	Search *search = arg;
	int at = search->member.ncolumns;
	int rest = search->stale->layout.ncolumns - at;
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

		unpack_row(&search->member, version->member, values, nulls);
		memcpy(values + at, batch_values(batch, row) + FACT_TIME,
			   sizeof(Datum) * rest);
		memcpy(nulls + at, batch_nulls(batch, row) + FACT_TIME, rest);
		spool_put(search->stale->rows, values, nulls, batch->positions[row]);
	}
}

static void
take_versions(RowBatch *batch, void *arg)
{
	Search *search = arg;

	for (int row = 0; row < batch->nrows && search->facts->selective; row++)
		table_read_want(search->facts, batch_values(batch, row),
						batch_nulls(batch, row), &search->member,
						&search->nkeys);
	join_build(batch, search->versions);
}

static void
take_facts(RowBatch *batch, void *arg)
{
	Search *search = arg;
	MemoryContext previous = MemoryContextSwitchTo(search->scratch.context);

	for (int i = 0; i < FACT_LOCATOR; i++)
		for (int row = 0; row < batch->nrows && search->casts[i] != NULL;
			 row++)
			batch_values(batch, row)[i] =
				cast_apply(search->casts[i], batch_values(batch, row)[i],
						   &batch_nulls(batch, row)[i]);
	MemoryContextSwitchTo(previous);

	join_probe(batch, search->calendar ? search->calendar : search->versions);
	arena_reset(&search->scratch);
	progress_advance(search->progress, batch->nrows);
}

static void
join_facts_with_versions(Search *search)
{
	static const int fact_key = FACT_SURROGATE;
	const RekeyColumn *plan = search->plan;
	TableRead *versions = read_versions(search);
	TableReadSpec columns = {
		search->spec->target,
		list_concat(list_make2_int(plan->column, plan->time), search->locator),
		1, .all_rows = !versions->selective};
	RowLayout timed;
	RowLayout facts;
	JoinSpec spec = {
		.build = {&versions->layout, &search->nkeys, note_versions},
		.probe = {&timed, &fact_key, keep_stale_facts},
		.nparts = 1,
		.payload_size = sizeof(StoredVersion),
		.memory = search->memory,
		.expected_rows =
			versions->selective ? versions->nwanted : versions->table_rows,
		.distinct_keys = true,
		.arg = search,
	};

	search->facts = table_read_create(&columns);
	search->facts->skims = true;
	facts = copy_layout(&search->facts->layout);
	search->casts[FACT_SURROGATE] =
		cast_to_key(&facts.columns[FACT_SURROGATE],
					&versions->layout.columns[search->nkeys]);
	if (search->casts[FACT_SURROGATE] != NULL)
		table_read_want_all(search->facts);

	timed = copy_layout(&facts);
	timed.columns[FACT_TIME] = versions->layout.columns[search->nkeys + 1];
	if (OidIsValid(plan->calendar))
		join_calendar(search, &facts);
	else
		search->casts[FACT_TIME] =
			cast_create(facts.columns[FACT_TIME].type, -1,
						plan->validity->type, -1, "event_time");

	search->stale->layout = copy_layout(&search->member);
	for (int i = FACT_TIME; i < timed.ncolumns; i++)
		(void) layout_add(&search->stale->layout, timed.columns[i].type,
						  timed.columns[i].typmod, timed.columns[i].collation);
	search->stale->rows =
		spool_create(&search->stale->layout, spool_allowance());

	search->versions = join_create(&spec);
	table_read_run(versions, take_versions, search);
	progress_phase(search->progress, "reading", search->facts->table_rows);
	table_read_run(search->facts, take_facts, search);
	if (search->calendar != NULL)
		join_finish(search->calendar);
	join_finish(search->versions);
}

StaleFacts *
find_stale_facts(const RekeySpec *spec, const RekeyColumn *plan, List *locator,
				 JoinMemory *memory, Progress *progress)
{
	Search search = {spec, plan, locator, memory, progress};

	arena_init(&search.scratch);
	search.nkeys = list_length(plan->key);
	search.stale = palloc0(sizeof(StaleFacts));
	search.stale->members = read_dimension(&search, false, NULL);
	search.member =
		(RowLayout){search.nkeys + 1, search.stale->members->layout.columns};
	join_facts_with_versions(&search);
	return search.stale;
}
