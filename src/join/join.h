/*
 * join.h
 *	  Bringing together rows of equal key, within a memory budget.
 */
#ifndef STARLOAD_JOIN_JOIN_H
#define STARLOAD_JOIN_JOIN_H

#include "base/progress.h"
#include "join/key_map.h"
#include "join/table_read.h"

/* The memory that the joins of one load share. */
typedef struct JoinMemory
{
	int64 total;
	int64 left;
} JoinMemory;

/*
 * Handles rows with the entry for each one's key.  That is NULL for a key
 * whose parts are all null, and on the probe side for a key not in the map.
 */
typedef void (*JoinHandler)(RowBatch *batch, KeyEntry **entries, void *arg);

typedef struct JoinSide
{
	const RowLayout *layout;
	const int *key_columns;
	JoinHandler handle; /* may be NULL */
} JoinSide;

typedef struct JoinSpec
{
	JoinSide build;
	JoinSide probe;
	int nparts;
	Size payload_size;
	JoinMemory *memory;
	Progress *progress;	 /* counts the rows of join_finish(); may be NULL */
	int64 expected_rows; /* on the build side; 0 when unknown */
	bool distinct_keys;	 /* have nearly all of those a key of their own? */

	/* What build.handle allocates for every row, if not just for new keys. */
	Size bytes_per_row;

	/* If set, this is told the build side's keys, and is the probe side. */
	TableRead *probe_table;

	/* Called when all rows with the keys in map have been handled; or NULL. */
	void (*end_round)(KeyMap *map, void *arg);
	void *arg;
} JoinSpec;

typedef struct KeyJoin KeyJoin;

extern JoinMemory *join_memory_create(Size total);
extern KeyJoin *join_create(const JoinSpec *spec);
extern void join_prime(KeyJoin *join);
extern void join_build(RowBatch *batch, void *join);
extern void join_probe(RowBatch *batch, void *join);
extern void join_finish(KeyJoin *join);
extern void join_keep_matched(RowBatch *batch, KeyEntry **entries);
extern bool join_has_spilled(const KeyJoin *join);
extern Arena *join_arena(KeyJoin *join);
extern char *join_describe(const KeyJoin *join, const KeyEntry *entry);

#endif /* STARLOAD_JOIN_JOIN_H */
