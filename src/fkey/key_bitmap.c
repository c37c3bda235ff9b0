/*
 * key_bitmap.c
 *	  Proving foreign keys on integers with a bitmap of each parent's keys.
 *
 * Most keys come from a sequence, so a bit for each fits the CPU's cache
 * where a hash table does not.  This decides only that a key holds.  A value
 * that is not in the bitmap, whether it has no parent or is too large for a
 * bit, leaves the key to key_check.c, which also words the error.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/datum.h"
#include "base/settings.h"
#include "base/types.h"
#include "fkey/foreign_key.h"
#include "fkey/key_bitmap.h"
#include "join/table_read.h"

#define FIRST_BYTES 1024

typedef struct KeyBitmap
{
	ForeignKey *key;
	int parent_length; /* the typlen of each side */
	int child_length;
	uint8 *bits;
	Size bytes;
	Size max_bytes;
	bool failed;
} KeyBitmap;

/* A negative key becomes one that is too large. */
static inline uint64
key_at(const RowBatch *batch, int row, int column, int length)
{
	return (uint64) datum_word(batch_values(batch, row)[column], length);
}

static void
add_parent_keys(RowBatch *batch, void *arg)
{
	KeyBitmap *map = arg;

	for (int row = 0; row < batch->nrows; row++)
	{
		uint64 key = key_at(batch, row, 0, map->parent_length);

		if (batch_nulls(batch, row)[0] || key / 8 >= map->max_bytes)
			continue;
		if (key / 8 >= map->bytes)
		{
			Size bytes = Min(key / 8 * 2, map->max_bytes);

			map->bits = repalloc(map->bits, bytes);
			memset(map->bits + map->bytes, 0, bytes - map->bytes);
			map->bytes = bytes;
		}
		map->bits[key / 8] |= 1 << (key % 8);
	}
}

static void
test_child_keys(RowBatch *batch, void *maps)
{
	foreach_ptr(KeyBitmap, map, (List *) maps)
	{
		int column = foreach_current_index(map);
		bool failed = map->failed;

		for (int row = 0; !failed && row < batch->nrows; row++)
		{
			uint64 key = key_at(batch, row, column, map->child_length);

			failed = !batch_nulls(batch, row)[column] &&
					 (key / 8 >= map->bytes ||
					  (map->bits[key / 8] >> (key % 8) & 1) == 0);
		}
		map->failed = failed;
	}
}

static TableRead *
read_whole(Oid table, List *columns)
{
	return table_read_create(&(TableReadSpec){.relid = table,
											  .columns = columns,
											  .only = true,
											  .all_rows = true,
											  .as_owner = true});
}

/* NULL if the key is of another kind, or its parent is much the larger. */
static KeyBitmap *
map_parent(ForeignKey *key, Size max_bytes)
{
	Oid child_type = get_atttype(key->child, key->child_columns[0]);
	TableRead *child;
	TableRead *parent;
	KeyBitmap *map;

	if (key->ncolumns > 1 || !type_is_integer(child_type))
		return NULL;
	child = read_whole(key->child, list_make1_int(key->child_columns[0]));
	parent = read_whole(key->parent, list_make1_int(key->parent_columns[0]));
	if (parent->table_rows / 10 > child->table_rows)
		return NULL;

	map = palloc(sizeof(KeyBitmap));
	*map = (KeyBitmap){.key = key,
					   .parent_length = parent->layout.columns[0].length,
					   .child_length = get_typlen(child_type),
					   .bits = palloc0(FIRST_BYTES),
					   .bytes = FIRST_BYTES,
					   .max_bytes = max_bytes};
	table_read_run(parent, add_parent_keys, map);
	return map;
}

List *
key_bitmaps_prove(List *keys)
{
	Size max_bytes =
		Min(memory_budget() / 4, MaxAllocSize) / Max(list_length(keys), 1);
	List *unproven = list_copy(keys);
	List *maps = NIL;
	List *columns = NIL;

	foreach_ptr(ForeignKey, key, starload_bulk ? keys : NIL)
	{
		KeyBitmap *map = map_parent(key, max_bytes);

		if (map == NULL)
			continue;
		maps = lappend(maps, map);
		columns = lappend_int(columns, key->child_columns[0]);
	}
	if (maps == NIL)
		return unproven;

	elog(DEBUG1, "checking foreign keys as a set, with bitmaps");
	table_read_run(read_whole(((ForeignKey *) linitial(keys))->child, columns),
				   test_child_keys, maps);
	foreach_ptr(KeyBitmap, map, maps)
	{
		if (!map->failed)
			unproven = list_delete_ptr(unproven, map->key);
		pfree(map->bits);
	}
	return unproven;
}
