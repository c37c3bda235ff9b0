/*
 * partition_stage.c
 *	  The "partitions" argument: noting which partitions the staged rows lack,
 *	  and creating them just before the rows are written.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "base/names.h"
#include "load/pipeline.h"
#include "write/partitions.h"

typedef struct PartitionGrain
{
	const char *unit;	/* for date_trunc() */
	const char *suffix; /* for to_char() */
	Interval length;
} PartitionGrain;

static const char *const grain_names[] = {"day", "month", "quarter", "year",
										  NULL};
static const PartitionGrain grains[] = {
	{"day", "YYYYMMDD", {.day = 1}},
	{"month", "YYYYMM", {.month = 1}},
	{"quarter", "YYYY\"q\"Q", {.month = 3}},
	{"year", "YYYY", {.month = 12}}};

typedef struct SeenRange
{
	TimeRange range;
	char *suffix; /* NULL if the partition exists */
} SeenRange;

typedef struct PartitionStage
{
	Stage base;
	const PartitionGrain *grain;
	int column;
	Oid type;
	List *seen; /* SeenRange, in order; none overlap */
	TimeRange last;
} PartitionStage;

/* A value as the session's calendar and clock show it. */
static Datum
to_local(Oid type, int64 value)
{
	if (type == DATEOID)
		return DirectFunctionCall1(date_timestamp, Int64GetDatum(value));
	if (type == TIMESTAMPTZOID)
		return DirectFunctionCall1(timestamptz_timestamp,
								   Int64GetDatum(value));
	return Int64GetDatum(value);
}

static int64
from_local(Oid type, Datum local)
{
	if (type == DATEOID)
		return DatumGetDateADT(DirectFunctionCall1(timestamp_date, local));
	if (type == TIMESTAMPTZOID)
		local = DirectFunctionCall1(timestamp_timestamptz, local);
	return DatumGetInt64(local);
}

/* Narrow the gap that value is in to its day, month, quarter or year. */
static void
plan_partition(const PartitionStage *stage, int64 value, SeenRange *seen)
{
	const PartitionGrain *grain = stage->grain;
	Datum start =
		DirectFunctionCall2(timestamp_trunc, CStringGetTextDatum(grain->unit),
							to_local(stage->type, value));
	Datum end = DirectFunctionCall2(timestamp_pl_interval, start,
									PointerGetDatum(&grain->length));

	/* Where the hour after midnight repeats, a day starts at the second. */
	if (value < from_local(stage->type, start))
	{
		end = start;
		start = DirectFunctionCall2(timestamp_mi_interval, end,
									PointerGetDatum(&grain->length));
	}

	require_may_add_partition(stage->base.load->plan->target);
	seen->range.from = Max(seen->range.from, from_local(stage->type, start));
	seen->range.to = Min(seen->range.to, from_local(stage->type, end));
	seen->suffix = TextDatumGetCString(DirectFunctionCall2(
		timestamp_to_char, start, CStringGetTextDatum(grain->suffix)));
}

/* The range that holds value. */
static TimeRange
note_value(PartitionStage *stage, int64 value)
{
	int low = 0;
	int high = list_length(stage->seen);
	MemoryContext previous;
	SeenRange *seen;

	while (low < high)
	{
		int middle = (low + high) / 2;

		seen = list_nth(stage->seen, middle);
		if (value < seen->range.from)
			high = middle;
		else if (value >= seen->range.to)
			low = middle + 1;
		else
			return seen->range;
	}

	previous = MemoryContextSwitchTo(GetMemoryChunkContext(stage));
	seen = palloc0(sizeof(SeenRange));
	if (!range_partition_find(stage->base.load->plan->target, value,
							  &seen->range))
		plan_partition(stage, value, seen);
	stage->seen = list_insert_nth(stage->seen, low, seen);
	MemoryContextSwitchTo(previous);
	return seen->range;
}

/* A null or infinite time is in no day, and goes where INSERT would put it. */
static void
put_rows(RowBatch *batch, void *arg)
{
	PartitionStage *stage = arg;
	bool is_date = stage->type == DATEOID;

	for (int row = 0; row < batch->nrows; row++)
	{
		Datum datum = batch_values(batch, row)[stage->column];
		int64 value = is_date ? DatumGetDateADT(datum) : DatumGetInt64(datum);

		if (batch_nulls(batch, row)[stage->column] ||
			(value >= stage->last.from && value < stage->last.to) ||
			(is_date ? DATE_NOT_FINITE(value) : TIMESTAMP_NOT_FINITE(value)))
			continue;
		if (!feed_row_deletes(&stage->base.load->plan->feed,
							  batch_values(batch, row),
							  batch_nulls(batch, row)))
			stage->last = note_value(stage, value);
	}
	stage_put(stage->base.next, batch);
}

Stage *
partition_stage(Load *load, Stage *next)
{
	const LoadPlan *plan = load->plan;
	PartitionStage *stage = palloc0(sizeof(PartitionStage));
	PartitionKey key = RelationGetPartitionKey(plan->target);

	stage->base = (Stage){put_rows, stage_finish_next, next, load,
						  next->end_run ? stage_end_next_run : NULL};
	stage->grain = &grains[parse_option(plan->spec->partitions, "partitions",
										grain_names)];
	if (key == NULL ||
		!is_partitioned_by_time(plan->target, key->partattrs[0]))
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg(
				"%s is not partitioned by ranges of one date or time column",
				plan->label),
			errhint("Leave out partitions."));

	stage->type = getBaseType(key->parttypid[0]);
	stage->column = plan_column_of(plan, key->partattrs[0]);
	if (stage->column == NO_COLUMN)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("%s is the partition key, but %s does not supply it",
					   describe_column(plan->target, key->partattrs[0]),
					   plan->spec->source->label),
				errhint("Add it to the source, or leave out partitions."));
	load->partitions = &stage->base;
	return &stage->base;
}

static void
create_missing(void *stage)
{
	Oid target = ((Stage *) stage)->load->plan->spec->target;

	foreach_ptr(const SeenRange, seen, ((PartitionStage *) stage)->seen)
		if (seen->suffix != NULL)
			range_partitions_provide(target, seen->range.from, seen->range.to,
									 seen->suffix);
}

void
partitions_create(Stage *stage)
{
	LockSet locks = {NIL};

	foreach_ptr(const SeenRange, seen, ((PartitionStage *) stage)->seen)
		if (seen->suffix != NULL && locks.requests == NIL)
			partition_add_locks(stage->load->plan->target, &locks);
	lockset_acquire(&locks);
	plan_alter_target(unconstify(LoadPlan *, stage->load->plan),
					  create_missing, stage);
}
