/*
 * join.c
 *	  Bringing together rows of equal key, within a memory budget.
 *
 * Lookups, matching and the foreign key check are each a hybrid hash join.
 * All rows of the build side come first, and their keys enter a map until
 * memory runs out.  From then on a row of either side whose key is not in the
 * map goes to a partition chosen by its hash.  That ends a round, and each
 * partition is then joined in the same way, in a round of its own.
 *
 * So handlers see every row of a key in one round, build side first and each
 * side in its order of arrival, and their rules need no second version for
 * data that is larger than memory.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "common/hashfn.h"

#include "base/datum.h"
#include "base/types.h"
#include "batch/spool.h"
#include "join/join.h"

#define MAX_MEMORY ((int64) 16 * 1024 * 1024 * 1024)
#define MIN_PARTITIONS 2
#define MAX_PARTITIONS 64

/*
 * Memory is checked after each batch, so a round may pass the budget a little.
 * More than this comes from the rows of one key, which no partitioning splits.
 */
#define MAX_OVERSHOOT ((Size) 8 * 1024 * 1024)

/* Past this depth, a partition that is too large has one very frequent key. */
#define MAX_EAGER_DEPTH 3

/*
 * When the keys would fill the map more than SPILL_ALL_FACTOR times, most rows
 * spill anyway, and looking each up in a full map first is wasted.  Then all
 * rows spill at once, into partitions whose maps fit the CPU's cache.
 */
#define SPILL_ALL_FACTOR 3
#define MIN_BYTES_PER_KEY 32
#define CACHED_KEYS 250000

/*
 * When the first ROWS_TO_JUDGE rows nearly all have a key of their own, the
 * map makes room for the rest at once, up to MAX_LEAP times as many.
 */
#define ROWS_TO_JUDGE 100000
#define MAX_LEAP 16

typedef struct Partition
{
	Spool *build;
	Spool *probe;
	int depth;
} Partition;

struct KeyJoin
{
	JoinSpec spec;
	KeyCodec *codec;
	MemoryContext context;
	List *pending; /* Partition, of rounds to come */
	bool spilled;
	bool finishing;

	/* Of the build side's first key column, while all its rows have one */
	bool has_range;
	int64 least;
	int64 greatest;

	/* The current round */
	MemoryContext round_context;
	KeyMap *map;
	Arena arena;
	int64 charged; /* to spec.memory */
	int depth;
	int64 expected_rows;
	int64 seen_rows;
	Partition *partitions; /* NULL until the map is full */
	int npartitions;

	/* The current batch */
	Arena scratch;
	RowBatch *kept[2]; /* rows that did not spill, for each side */
	EncodedKey keys[BATCH_ROWS];
	KeyEntry *entries[BATCH_ROWS];
	bool is_new[BATCH_ROWS];
};

JoinMemory *
join_memory_create(Size total)
{
	JoinMemory *memory = palloc(sizeof(JoinMemory));

	memory->total = Min((int64) total, MAX_MEMORY);
	memory->left = memory->total;
	return memory;
}

/* A join that finds the memory taken still gets enough to make progress. */
static int64
memory_allowed(const KeyJoin *join)
{
	const JoinMemory *memory = join->spec.memory;

	return Max(memory->left + join->charged, memory->total / 16);
}

static void
charge(KeyJoin *join, int64 bytes)
{
	join->spec.memory->left -= bytes - join->charged;
	join->charged = bytes;
}

/* Close the map to new keys, expecting the rest to fill it this many times. */
static void
start_spilling(KeyJoin *join, double maps)
{
	MemoryContext previous = MemoryContextSwitchTo(join->context);

	join->npartitions =
		(int) Min(Max(maps * 1.25 + 1, MIN_PARTITIONS), MAX_PARTITIONS);
	join->partitions = palloc(sizeof(Partition) * join->npartitions);
	for (int i = 0; i < join->npartitions; i++)
	{
		join->partitions[i].build = spool_create(join->spec.build.layout, 0);
		join->partitions[i].probe = spool_create(join->spec.probe.layout, 0);
		join->partitions[i].depth = join->depth + 1;
	}
	if (!join->spilled)
	{
		join->kept[0] = batch_create(join->spec.build.layout->ncolumns);
		join->kept[1] = batch_create(join->spec.probe.layout->ncolumns);
	}
	join->spilled = true;
	MemoryContextSwitchTo(previous);
}

static void
begin_round(KeyJoin *join, int depth, int64 expected_rows)
{
	MemoryContext previous = MemoryContextSwitchTo(join->round_context);
	double maps = (double) expected_rows * (double) join->spec.bytes_per_row /
				  (double) memory_allowed(join);

	arena_init(&join->arena);
	join->arena.limit = join->spec.memory->total + MAX_OVERSHOOT;
	join->map =
		key_map_create(join->codec, join->spec.payload_size, &join->arena);
	MemoryContextSwitchTo(previous);

	join->depth = depth;
	join->expected_rows = expected_rows;
	join->seen_rows = 0;
	join->partitions = NULL;

	/* Closing the map to new keys would not stop such rows from piling up. */
	if (maps > 1 && depth < MAX_EAGER_DEPTH)
		start_spilling(join, maps);
	else if (depth == 0 && join->spec.distinct_keys &&
			 expected_rows * MIN_BYTES_PER_KEY >
				 SPILL_ALL_FACTOR * memory_allowed(join))
		start_spilling(join, (double) expected_rows / CACHED_KEYS);
	else if (join->spec.distinct_keys || depth > 0)
		key_map_reserve(join->map, expected_rows,
						memory_allowed(join) /
							(join->spec.distinct_keys ? 3 : 8));
}

KeyJoin *
join_create(const JoinSpec *spec)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "starload join", ALLOCSET_DEFAULT_SIZES);
	MemoryContext previous = MemoryContextSwitchTo(context);
	KeyJoin *join = palloc0(sizeof(KeyJoin));

	join->spec = *spec;
	join->context = context;
	join->codec = key_codec_create(spec->build.layout, spec->build.key_columns,
								   spec->nparts);
	join->round_context = AllocSetContextCreate(context, "starload join round",
												ALLOCSET_DEFAULT_SIZES);
	arena_init(&join->scratch);
	if (spec->probe_table != NULL)
	{
		spec->probe_table->skims = true;
		join->has_range =
			type_is_integer(spec->probe_table->layout.columns[0].type);
		join->least = PG_INT64_MAX;
		join->greatest = PG_INT64_MIN;
	}
	MemoryContextSwitchTo(previous);

	begin_round(join, 0, spec->expected_rows);
	return join;
}

/* Spill the rows whose key is not in the map, and return the others. */
static RowBatch *
spill_unmapped_rows(KeyJoin *join, const RowBatch *batch, bool build)
{
	RowBatch *kept = join->kept[build ? 0 : 1];

	kept->nrows = 0;
	for (int row = 0; row < batch->nrows; row++)
	{
		uint64 hash;
		Partition *partition;

		if (join->entries[row] != NULL || join->keys[row].words == NULL)
		{
			join->entries[kept->nrows] = join->entries[row];
			batch_append(kept, batch, row);
			continue;
		}

		/* Independent of the map's slots, and of every other depth. */
		hash = murmurhash32(join->keys[row].hash + join->depth * 0x9e3779b9U);
		partition = &join->partitions[hash * join->npartitions >> 32];
		spool_put(build ? partition->build : partition->probe,
				  batch_values(batch, row), batch_nulls(batch, row),
				  batch->positions[row]);
	}
	return kept;
}

static void
widen_range(KeyJoin *join, const RowBatch *batch)
{
	int column = join->spec.build.key_columns[0];
	int length = join->spec.build.layout->columns[column].length;

	for (int row = 0; row < batch->nrows && join->has_range; row++)
	{
		int64 key = datum_word(batch_values(batch, row)[column], length);

		join->has_range = !batch_nulls(batch, row)[column];
		join->least = Min(join->least, key);
		join->greatest = Max(join->greatest, key);
	}
}

static void
announce_new_keys(KeyJoin *join, const RowBatch *batch)
{
	TableRead *table = join->spec.probe_table;

	if (table == NULL || join->depth > 0)
		return;
	widen_range(join, batch);
	for (int row = 0; row < batch->nrows && table->selective; row++)
		if (join->partitions ? join->entries[row] == NULL : join->is_new[row])
			table_read_want(table, batch_values(batch, row),
							batch_nulls(batch, row), join->spec.build.layout,
							join->spec.build.key_columns);
}

static void
check_memory(KeyJoin *join)
{
	/* What the arena has not handed out has not been touched. */
	charge(join,
		   (int64) (MemoryContextMemAllocated(join->round_context, true) +
					join->arena.mapped - join->arena.left));

	if (join->partitions == NULL &&
		join->charged + (int64) key_map_growth(join->map) >
			memory_allowed(join) &&
		(join->depth == 0 || join->seen_rows < join->expected_rows))
	{
		double rest = (double) (join->expected_rows - join->seen_rows);

		start_spilling(join, rest > 0 ? rest / (double) join->seen_rows :
										MAX_PARTITIONS / 4.0);
	}
}

/* Each doubling of the map would touch new memory, and move every slot. */
static void
anticipate_keys(KeyJoin *join, int nrows)
{
	int64 seen = join->seen_rows;

	if (seen >= ROWS_TO_JUDGE && seen - nrows < ROWS_TO_JUDGE &&
		join->partitions == NULL && key_map_count(join->map) > seen / 20 * 19)
		key_map_reserve(join->map, Min(join->expected_rows, seen * MAX_LEAP),
						memory_allowed(join) / 4);
}

/* Set keys and entries for a batch.  The keys last until scratch is reset. */
static void
look_up(KeyJoin *join, const RowBatch *batch, const JoinSide *side,
		bool add_keys)
{
	int lengths[INDEX_MAX_KEYS];
	MemoryContext previous;

	for (int i = 0; i < join->spec.nparts; i++)
		lengths[i] = side->layout->columns[side->key_columns[i]].length;
	keys_encode(join->codec, batch, side->key_columns, lengths, &join->scratch,
				join->keys);
	previous = MemoryContextSwitchTo(join->scratch.context);
	if (add_keys)
		key_map_insert(join->map, join->keys, batch->nrows, join->entries,
					   join->is_new);
	else
		key_map_find(join->map, join->keys, batch->nrows, join->entries);
	MemoryContextSwitchTo(previous);
}

static void
handle_rows(KeyJoin *join, RowBatch *batch, bool build, bool add_keys)
{
	const JoinSide *side = build ? &join->spec.build : &join->spec.probe;

	if (add_keys)
	{
		join->seen_rows += batch->nrows;
		anticipate_keys(join, batch->nrows);
	}
	if (join->spec.progress != NULL)
		progress_advance(join->spec.progress,
						 join->finishing ? batch->nrows : 0);
	look_up(join, batch, side, add_keys && join->partitions == NULL);

	if (build)
		announce_new_keys(join, batch);
	if (join->partitions != NULL)
		batch = spill_unmapped_rows(join, batch, build);
	arena_reset(&join->scratch);

	if (side->handle != NULL)
		side->handle(batch, join->entries, join->spec.arg);
	if (add_keys)
		check_memory(join);
}

/*
 * A batch holds few bytes, but its keys may be compressed or in TOAST.  This
 * is how many rows from the first on have keys that are small once expanded.
 */
static int
rows_that_fit(const KeyJoin *join, const RowBatch *batch, int first,
			  const JoinSide *side)
{
	int end = batch->nrows;

	for (int i = 0; i < join->spec.nparts; i++)
	{
		int column = side->key_columns[i];
		Size bytes = 0;

		for (int row = first;
			 side->layout->columns[column].length == -1 && row < end; row++)
		{
			Datum value = batch_values(batch, row)[column];

			if (batch_nulls(batch, row)[column] ||
				!(VARATT_IS_COMPRESSED(DatumGetPointer(value)) ||
				  VARATT_IS_EXTERNAL(DatumGetPointer(value))))
				continue;
			bytes += toast_raw_datum_size(value);
			if (bytes > BATCH_BYTES)
				end = row + 1;
		}
	}
	return end - first;
}

static void
handle_batch(KeyJoin *join, const RowBatch *batch, bool build, bool add_keys)
{
	const JoinSide *side = build ? &join->spec.build : &join->spec.probe;

	for (int first = 0; first < batch->nrows;)
	{
		RowBatch part = {batch->width, rows_that_fit(join, batch, first, side),
						 batch_values(batch, first), batch_nulls(batch, first),
						 batch->positions + first};

		first += part.nrows;
		handle_rows(join, &part, build, add_keys);
	}
}

/* A BatchCallback for the build side. */
void
join_build(RowBatch *batch, void *join)
{
	handle_batch(join, batch, true, true);
}

/* A BatchCallback for the probe side, once the build side is complete. */
void
join_probe(RowBatch *batch, void *join)
{
	handle_batch(join, batch, false, false);
}

static void
prime(RowBatch *batch, void *join)
{
	handle_batch(join, batch, false, true);
}

/*
 * Read all of the probe table now, before the build side, and put its keys in
 * the map too.  This is for handlers that work in either order, and that have
 * less to keep of a build row when they know that the table has its key.
 */
void
join_prime(KeyJoin *join)
{
	TableRead *table = join->spec.probe_table;

	join->spec.probe_table = NULL;
	join->expected_rows += table->table_rows;
	key_map_reserve(join->map, table->table_rows, memory_allowed(join) / 3);
	table_read_want_all(table);
	table_read_run(table, prime, join);
}

static void
end_round(KeyJoin *join)
{
	MemoryContext previous;

	if (join->spec.end_round != NULL)
		join->spec.end_round(join->map, join->spec.arg);
	MemoryContextReset(join->round_context);
	charge(join, 0);

	previous = MemoryContextSwitchTo(join->context);
	for (int i = 0; join->partitions != NULL && i < join->npartitions; i++)
	{
		spool_seal(join->partitions[i].build);
		spool_seal(join->partitions[i].probe);
		join->pending = lappend(join->pending, &join->partitions[i]);
	}
	MemoryContextSwitchTo(previous);
}

/* Read the probe table if there is one, run every round, and free the join. */
void
join_finish(KeyJoin *join)
{
	join->finishing = true;
	if (join->spec.probe_table != NULL && join->has_range)
		table_read_want_between(join->spec.probe_table, join->least,
								join->greatest);
	if (join->spec.probe_table != NULL)
		table_read_run(join->spec.probe_table, join_probe, join);
	end_round(join);

	while (join->pending != NIL)
	{
		Partition *partition = llast(join->pending);

		join->pending = list_delete_last(join->pending);
		begin_round(join, partition->depth, spool_rows(partition->build));
		spool_replay(partition->build, join_build, join);
		spool_free(partition->build);
		spool_replay(partition->probe, join_probe, join);
		spool_free(partition->probe);
		end_round(join);
	}
	MemoryContextDelete(join->context);
}

/* For a probe's handler: drop the rows that found no entry. */
void
join_keep_matched(RowBatch *batch, KeyEntry **entries)
{
	int nrows = batch->nrows;

	batch->nrows = 0;
	for (int row = 0; row < nrows; row++)
		if (entries[row] != NULL)
			batch_keep(batch, row);
}

/* Is there more than one round? */
bool
join_has_spilled(const KeyJoin *join)
{
	return join->spilled;
}

/* Memory for handlers, which counts as the map's and ends with the round. */
Arena *
join_arena(KeyJoin *join)
{
	return &join->arena;
}

char *
join_describe(const KeyJoin *join, const KeyEntry *entry)
{
	return key_map_describe(join->map, entry);
}
