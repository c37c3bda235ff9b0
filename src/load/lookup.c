/*
 * lookup.c
 *	  The stage that fills columns from one dimension.
 *
 * The dimension is the build side of a join, and the staged rows probe it.
 * While they are few, the staged rows wait, so that only their members are
 * read.  If the dimension does not fit in memory, the rows come out a round
 * at a time, and are merged back into their order at the end, unless the next
 * stage keeps them in runs anyway.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"

#include "base/names.h"
#include "load/pipeline.h"
#include "load/timeline.h"

/*
 * An entry's mark is the number of the dimension's rows with its key.  Its
 * payload is a MemberValues, or with history a Timeline of them.
 */
typedef Datum
	MemberValues; /* one value passed by value, or else a PackedRow */

/* Also in the mark: this load has inferred the member, under a default key. */
#define MARK_INFERRED 4

typedef struct LookupStage
{
	Stage base;
	const Lookup *lookup;
	int nkeys;
	int nfills;

	/* The dimension's rows: key, values to copy, validity */
	TableRead *dimension;
	RowLayout copied;
	bool copies_one_datum;
	Cast *casts[INDEX_MAX_KEYS];

	Load *adding; /* a load that gives the dimension more members, or NULL */
	bool members_are_written;

	Spool *held;
	KeyJoin *join; /* NULL until the dimension is read */
	List *runs;
	Spool *run;
	Arena scratch;

	/* The join has no entry for a wholly null key, so that is read apart. */
	KeyEntry *null_member; /* NULL until a row needs it */
	Arena null_arena;
} LookupStage;

static MemberValues
keep_values(const LookupStage *stage, Arena *arena, const Datum *values,
			const bool *nulls)
{
	Size size;
	PackedRow *row;

	if (stage->copies_one_datum)
		return values[0];
	size = packed_size(&stage->copied, values, nulls);
	row = arena_alloc(arena, size);
	pack_row(&stage->copied, values, nulls, 0, row, size);
	return PointerGetDatum(row);
}

static inline void
note_member(const LookupStage *stage, KeyEntry *entry, Arena *arena,
			const RowBatch *batch, int row)
{
	const Validity *validity = stage->lookup->validity;
	const Datum *values = batch_values(batch, row) + stage->nkeys;
	const bool *nulls = batch_nulls(batch, row) + stage->nkeys;
	int times = stage->nfills;
	MemberValues found;

	if (nulls[0] && stage->lookup->default_key)
		entry->mark |= MARK_INFERRED;

	/* A member needs a surrogate to be found. */
	if (nulls[0])
		return;
	if (entry->mark % MARK_INFERRED < 2)
		entry->mark++;
	found = keep_values(stage, arena, values, nulls);

	if (validity == NULL)
		*(MemberValues *) entry_payload(entry) = found;
	else
		timeline_add(entry_payload(entry), arena,
					 start_moment(values[times], nulls[times]),
					 end_moment(validity, values[times + 1], nulls[times + 1]),
					 found);
}

static void
note_members(RowBatch *batch, KeyEntry **entries, void *arg)
{
	LookupStage *stage = arg;
	Arena *arena = join_arena(stage->join);

	for (int row = 0; row < batch->nrows; row++)
		if (entries[row] != NULL)
			note_member(stage, entries[row], arena, batch, row);
}

static void
note_null_members(RowBatch *batch, void *arg)
{
	LookupStage *stage = arg;

	for (int row = 0; row < batch->nrows; row++)
		note_member(stage, stage->null_member, &stage->null_arena, batch, row);
}

/* SQL for the rows of the dimension that can be found, or NULL for all. */
static const char *
rows_condition(const Lookup *lookup)
{
	return lookup->condition ? lookup->condition : lookup->members;
}

/* Below key 1 is the unknown member, which only on_missing hands out. */
static void
read_null_member(LookupStage *stage)
{
	TableReadSpec spec = stage->dimension->spec;

	/* That read's own condition may by now rule out the null's partition. */
	spec.condition = rows_condition(stage->lookup);
	for (int i = 0; i < stage->nkeys; i++)
		spec.condition = psprintf(
			"(%s) AND %s IS NOT DISTINCT FROM NULL",
			spec.condition ? spec.condition : "true",
			column_reference(spec.relid,
							 (AttrNumber) list_nth_int(spec.columns, i)));
	if (stage->nfills == 1 &&
		type_can_be_surrogate(stage->copied.columns[0].type))
		spec.condition =
			psprintf("%s AND %s OPERATOR(pg_catalog.>=) 1", spec.condition,
					 column_reference(spec.relid, (AttrNumber) linitial_int(
													  stage->lookup->copies)));
	spec.all_rows = true;
	stage->null_member = MemoryContextAllocZero(
		stage->null_arena.context, sizeof(KeyEntry) + sizeof(Timeline));
	table_read_run(table_read_create(&spec), note_null_members, stage);
}

static char *
describe_member(const LookupStage *stage, const RowBatch *batch, int row)
{
	return psprintf(
		"(%s)=(%s)", stage->lookup->match_names,
		values_for_message(&stage->base.load->plan->converter->layout,
						   batch_values(batch, row), batch_nulls(batch, row),
						   stage->lookup->key_columns, stage->nkeys));
}

static void
report_two_members(const LookupStage *stage, const RowBatch *batch, int row)
{
	const Lookup *lookup = stage->lookup;
	const LoadPlan *plan = stage->base.load->plan;

	ereport(
		ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
		errmsg("more than one row of %s has %s%s",
			   relation_name(lookup->request->dimension),
			   describe_member(stage, batch, row),
			   lookup->validity ? " at one time" : ""),
		errdetail(
			"Exactly one is needed in %s, for column \"%s\".",
			source_describe_row(plan->spec->source, batch->positions[row]),
			lookup->column_name),
		errhint(
			"Remove the duplicate, or match on more columns in lookups. If the rows are versions, name their \"validity\" columns there."));
}

static inline VersionFound
find_version(const LookupStage *stage, const RowBatch *batch, int row,
			 KeyEntry *entry, Arena *arena)
{
	const Lookup *lookup = stage->lookup;
	int column = lookup->time_column;
	uint32 count = entry->mark % MARK_INFERRED;

	if (count == 0 || (column != NO_COLUMN && batch_nulls(batch, row)[column]))
		return (VersionFound){VERSION_NONE};
	if (lookup->validity == NULL)
		return (VersionFound){count == 1 ? VERSION_HOLDS : VERSIONS_OVERLAP,
							  *(MemberValues *) entry_payload(entry)};
	return timeline_find(entry_payload(entry), arena, lookup->validity,
						 column == NO_COLUMN ?
							 lookup->time :
							 DatumGetInt64(batch_values(batch, row)[column]));
}

/* Such a key is sought only if the column cannot be null. */
static VersionFound
find_null_member(LookupStage *stage, const RowBatch *batch, int row)
{
	VersionFound found = {VERSION_NONE};

	if (!stage->lookup->not_null ||
		!batch_key_is_null(batch, row, stage->lookup->key_columns,
						   stage->nkeys))
		return found;
	if (stage->null_member == NULL)
		read_null_member(stage);
	found = find_version(stage, batch, row, stage->null_member,
						 &stage->null_arena);
	if (found.outcome == VERSIONS_OVERLAP)
		found.outcome = VERSION_NONE;
	return found;
}

static inline void
fill_row(LookupStage *stage, Datum *values, bool *nulls, MemberValues found)
{
	Datum copies[INDEX_MAX_KEYS];
	bool copy_nulls[INDEX_MAX_KEYS];
	int nfills = stage->nfills;

	Assert(nfills == 1 || !stage->copies_one_datum);
	copies[0] = found;
	copy_nulls[0] = false;
	if (!stage->copies_one_datum)
		unpack_row(&stage->copied, (PackedRow *) DatumGetPointer(found),
				   copies, copy_nulls);

	for (int i = 0; i < nfills; i++)
	{
		int column = stage->lookup->fill_columns[i];

		nulls[column] = copy_nulls[i];
		values[column] =
			stage->casts[i] ?
				cast_apply(stage->casts[i], copies[i], &nulls[column]) :
				copies[i];
	}
}

/* Did this load infer the member? */
static bool
is_inferred(const LookupStage *stage, const KeyEntry *entry,
			MemberValues found)
{
	const LoadResult *added = &stage->adding->result;
	bool isnull;
	int64 key;

	if (stage->lookup->default_key)
		return entry->mark & MARK_INFERRED;
	if (!stage->copies_one_datum)
		unpack_row(&stage->copied, (PackedRow *) DatumGetPointer(found),
				   &found, &isnull);
	key = surrogate_to_int64(stage->copies_one_datum ? INT8OID : NUMERICOID,
							 found);

	return added->has_keys && key >= added->first_key &&
		   key <= added->last_key;
}

/* The columns to fill are null so far. */
static void
handle_miss(LookupStage *stage, RowBatch *batch, int row,
			const VersionFound *found)
{
	const Lookup *lookup = stage->lookup;
	Misses *misses = stage->base.load->misses;
	OnMissing policy = lookup->request->on_missing;
	bool is_closed = found->outcome == VERSION_CLOSED;

	if (found->outcome == VERSIONS_OVERLAP)
		report_two_members(stage, batch, row);
	if (found->outcome == VERSION_IN_DOUBT)
		validity_ask_about_gap(lookup->request->dimension, lookup->validity,
							   describe_member(stage, batch, row), found->end);

	if (!lookup->not_null &&
		batch_key_is_null(batch, row, lookup->key_columns, stage->nkeys))
		return;
	if (lookup_is_needless(stage->base.load->plan, lookup, batch, row) ||
		misses_follow_from_bad_value(misses, lookup, batch, row))
		return;

	misses_count(misses, lookup);
	if (policy == MISSING_UNKNOWN)
	{
		batch_values(batch, row)[lookup->fill_columns[0]] =
			lookup->unknown_key;
		batch_nulls(batch, row)[lookup->fill_columns[0]] = false;
	}
	else if (policy == MISSING_REJECT)
		misses_reject(misses, lookup, batch, row, is_closed);
	else if (policy != MISSING_NULL || lookup->not_null)
		misses_fail(misses, lookup, batch, row, is_closed);
}

static void
fill_rows(RowBatch *batch, KeyEntry **entries, void *arg)
{
	LookupStage *stage = arg;
	Arena *arena = join_arena(stage->join);
	bool infers = stage->lookup->request->on_missing == MISSING_INFER;
	MemoryContext previous = MemoryContextSwitchTo(stage->scratch.context);

	for (int row = 0; row < batch->nrows; row++)
	{
		VersionFound found =
			entries[row] ?
				find_version(stage, batch, row, entries[row], arena) :
				find_null_member(stage, batch, row);

		if (!version_is_taken(&found, stage->lookup->request->takes_last))
		{
			handle_miss(stage, batch, row, &found);
			continue;
		}
		fill_row(stage, batch_values(batch, row), batch_nulls(batch, row),
				 found.value);
		if (infers && entries[row] != NULL &&
			is_inferred(stage, entries[row], found.value))
			misses_count(stage->base.load->misses, stage->lookup);
	}
	MemoryContextSwitchTo(previous);

	if (!join_has_spilled(stage->join) || stage->base.next->end_run != NULL)
		stage_put(stage->base.next, batch);
	else
	{
		if (stage->run == NULL)
		{
			stage->run =
				spool_create(&stage->base.load->plan->converter->layout, 0);
			stage->runs = lappend(stage->runs, stage->run);
		}
		spool_put_batch(stage->run, batch);
	}
	arena_reset(&stage->scratch);
}

static void
end_run(KeyMap *map, void *arg)
{
	LookupStage *stage = arg;

	if (stage->base.next->end_run != NULL)
		stage->base.next->end_run(stage->base.next);
	if (stage->run != NULL)
		spool_seal(stage->run);
	stage->run = NULL;
}

/*
 * Keys from a default are no range by which to tell the new members.  So these
 * join once more, with a null in place of that primary key.
 */
static void
mark_inferred_members(LookupStage *stage)
{
	List *columns = list_copy(stage->dimension->spec.columns);

	lfirst_int(list_nth_cell(columns, stage->nkeys)) = InvalidAttrNumber;
	inserts_preview(stage->adding, columns, &stage->dimension->layout,
					join_build, stage->join);
}

static void
read_dimension(LookupStage *stage)
{
	TableRead *dimension = stage->dimension;
	JoinSpec spec = {
		.build = {&dimension->layout, dimension->key_columns, note_members},
		.probe = {&stage->base.load->plan->converter->layout,
				  stage->lookup->key_columns, fill_rows},
		.nparts = stage->nkeys,
		.payload_size =
			stage->lookup->validity ? sizeof(Timeline) : sizeof(MemberValues),
		.memory = stage->base.load->memory,
		.progress = stage->base.load->progress,
		.expected_rows =
			dimension->selective ? dimension->nwanted : dimension->table_rows,
		.distinct_keys = true,
		.bytes_per_row =
			stage->lookup->validity ? timeline_bytes_per_version : 0,
		.end_round = end_run,
		.arg = stage,
	};

	stage->join = join_create(&spec);
	table_read_run(dimension, join_build, stage->join);
	if (stage->adding != NULL && !stage->members_are_written)
		inserts_preview(stage->adding, dimension->spec.columns,
						&dimension->layout, join_build, stage->join);
	if (stage->adding != NULL && stage->lookup->default_key)
		mark_inferred_members(stage);

	spool_replay(stage->held, join_probe, stage->join);
	spool_free(stage->held);
}

/* This waits for the first rows, as an earlier stage may add members. */
static void
open_dimension(LookupStage *stage)
{
	const Lookup *lookup = stage->lookup;
	const LoadPlan *plan = stage->base.load->plan;
	TableReadSpec spec = {
		.relid = lookup->request->dimension,
		.columns = list_concat_copy(lookup->matches, lookup->copies),
		.nkeys = stage->nkeys,
		.only = lookup->request->key != NULL,
		.condition = rows_condition(lookup),
	};

	if (lookup->validity != NULL)
		spec.columns =
			list_concat(spec.columns, list_make2_int(lookup->validity->from,
													 lookup->validity->to));
	if (lookup->validity != NULL)
		spec.span = validity_span(lookup->validity, lookup->time);
	if (lookup->time_column != NO_COLUMN)
		spec.span.until = MOMENT_FIRST;
	stage->dimension = table_read_create(&spec);
	stage->copied = (RowLayout){
		stage->nfills, stage->dimension->layout.columns + stage->nkeys};
	stage->copies_one_datum =
		stage->nfills == 1 && stage->copied.columns[0].by_value;

	for (int i = 0; i < stage->nfills; i++)
	{
		const RowColumn *from = &stage->copied.columns[i];
		const RowColumn *to = &plan->kept.columns[lookup->fill_columns[i]];

		stage->casts[i] = cast_create(
			from->type, from->typmod, to->type, to->typmod,
			describe_column(plan->target,
							(AttrNumber) list_nth_int(lookup->fills, i)));
	}
	stage->held = spool_create(&plan->converter->layout, BATCH_BYTES);
}

/* Before rows spill, null the columns that only earlier lookups needed. */
static void
drop_spent_columns(const LookupStage *stage, RowBatch *batch)
{
	for (int i = stage->base.load->plan->kept.ncolumns; i < batch->width; i++)
	{
		bool needed = i == stage->lookup->time_column;

		for (int part = 0; part < stage->nkeys; part++)
			needed |= i == stage->lookup->key_columns[part];
		for (int row = 0; !needed && row < batch->nrows; row++)
			batch_nulls(batch, row)[i] = true;
	}
}

/* Have the versions read that hold at the times of these rows. */
static void
widen_span(VersionSpan *span, const RowBatch *batch, int column)
{
	for (int row = 0; column != NO_COLUMN && row < batch->nrows; row++)
	{
		Moment time = DatumGetInt64(batch_values(batch, row)[column]);

		if (batch_nulls(batch, row)[column])
			continue;
		span->since = Min(span->since, time);
		span->until = Max(span->until, time);
	}
}

static void
put_rows(RowBatch *batch, void *arg)
{
	LookupStage *stage = arg;

	if (stage->dimension == NULL)
		open_dimension(stage);

	for (int row = 0; row < batch->nrows && stage->dimension->selective; row++)
		table_read_want(stage->dimension, batch_values(batch, row),
						batch_nulls(batch, row),
						&stage->base.load->plan->converter->layout,
						stage->lookup->key_columns);
	if (stage->dimension->selective)
	{
		widen_span(&stage->dimension->spec.span, batch,
				   stage->lookup->time_column);
		spool_put_batch(stage->held, batch);
		return;
	}

	if (stage->join == NULL)
		read_dimension(stage);
	if (join_has_spilled(stage->join) && stage->base.next->end_run != NULL)
		drop_spent_columns(stage, batch);
	join_probe(batch, stage->join);
}

static void
finish(Stage *base)
{
	LookupStage *stage = (LookupStage *) base;

	if (stage->dimension != NULL)
	{
		if (stage->join == NULL)
			read_dimension(stage);
		join_finish(stage->join);
		spools_merge(stage->runs, base->next->put, base->next);
		spools_free(stage->runs);
	}
	stage_finish_next(base);
}

Stage *
lookup_stage(Load *load, const Lookup *lookup, Stage *next)
{
	LookupStage *stage = palloc0(sizeof(LookupStage));

	stage->base = (Stage){put_rows, finish, next, load};
	stage->lookup = lookup;
	stage->nkeys = list_length(lookup->matches);
	stage->nfills = list_length(lookup->fills);
	arena_init(&stage->scratch);
	arena_init(&stage->null_arena);
	return &stage->base;
}

/*
 * Before the first row: another load adds members to the dimension.  Unless
 * they are written already, the lookup finds them among its inserts.
 */
void
lookup_expect_members(Stage *stage, Load *adding, bool written)
{
	((LookupStage *) stage)->adding = adding;
	((LookupStage *) stage)->members_are_written = written;
}
