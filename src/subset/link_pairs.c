/*
 * link_pairs.c
 *	  All pairs of rows that a link joins, in a temporary file.
 *
 * A long chain of references would take a query for each row, and without an
 * index a scan for each.  One join gives every step at once.  The source sorts
 * the pairs by the row that they start from, and only the last start of each
 * block stays in memory, so a step costs a binary search and at most one read.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/buffile.h"

#include "subset/link_pairs.h"

typedef struct TableTid
{
	Oid table;
	ItemPointerData tid;
	uint16 padding;
} TableTid;

typedef struct RowPair
{
	TableTid from;
	TableTid to;
} RowPair;

#define BLOCK_PAIRS ((int) (BLCKSZ / sizeof(RowPair)))

struct LinkPairs
{
	int number; /* the link's index in its group */
	BufFile *file;
	int64 count;
	TableTid *last; /* for each block, where its last pair starts */
	int64 nblocks;
	int64 capacity; /* of last */
	int64 loaded;	/* the block that is in memory */
	union
	{
		RowPair pairs[BLOCK_PAIRS];
		char bytes[BLCKSZ];
	} block;
};

/* The order of ORDER BY tableoid, ctid. */
static int
compare_tids(TableTid *a, TableTid *b)
{
	if (a->table != b->table)
		return a->table < b->table ? -1 : 1;
	return ItemPointerCompare(&a->tid, &b->tid);
}

static int
pairs_in_block(const LinkPairs *pairs, int64 block)
{
	return (int) Min(pairs->count - block * BLOCK_PAIRS, BLOCK_PAIRS);
}

static void
write_block(LinkPairs *pairs)
{
	if (pairs->nblocks == pairs->capacity)
	{
		pairs->capacity *= 2;
		pairs->last =
			repalloc_huge(pairs->last, pairs->capacity * sizeof(TableTid));
	}
	pairs->last[pairs->nblocks] =
		pairs->block.pairs[pairs_in_block(pairs, pairs->nblocks) - 1].from;
	BufFileWrite(pairs->file, pairs->block.bytes, BLCKSZ);
	pairs->loaded = pairs->nblocks++;
}

static TableTid
tid_at(const Datum *values)
{
	return (TableTid){DatumGetObjectId(values[0]),
					  *(ItemPointer) DatumGetPointer(values[1])};
}

static void
add_pair(TupleTableSlot *row, void *arg)
{
	LinkPairs *pairs = arg;

	slot_getallattrs(row);
	pairs->block.pairs[pairs->count++ % BLOCK_PAIRS] =
		(RowPair){tid_at(row->tts_values), tid_at(row->tts_values + 2)};
	if (pairs->count % BLOCK_PAIRS == 0)
		write_block(pairs);
}

/* number is what link_pairs_follow() reports as the link's index. */
LinkPairs *
link_pairs_read(const SubsetSpec *spec, const Link *link, int number)
{
	LinkPairs *pairs = palloc0(sizeof(LinkPairs));

	ereport(DEBUG1,
			errmsg_internal("reading all pairs of rows of a foreign key"));
	pairs->number = number;
	pairs->file = BufFileCreateTemp(false);
	pairs->capacity = 16;
	pairs->last = palloc(pairs->capacity * sizeof(TableTid));
	subset_query(spec,
				 psprintf("%s ORDER BY 1, 2", link_pairs_query(link, "true")),
				 link->from->table->qualified, add_pair, pairs);
	if (pairs->count % BLOCK_PAIRS != 0)
		write_block(pairs);
	return pairs;
}

static void
load_block(LinkPairs *pairs, int64 block)
{
	if (block != pairs->loaded &&
		(BufFileSeekBlock(pairs->file, block) != 0 ||
		 BufFileRead(pairs->file, pairs->block.bytes, BLCKSZ) != BLCKSZ))
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read block %lld of temporary file",
					   (long long) block));
	pairs->loaded = block;
}

/* The first of count TableTids, stride bytes apart, that is not before row. */
static int64
lower_bound(void *tids, Size stride, int64 count, TableTid *row)
{
	int64 low = 0;

	while (low < count)
	{
		int64 middle = low + (count - low) / 2;

		if (compare_tids((TableTid *) ((char *) tids + middle * stride), row) <
			0)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* Report the rows that the link reaches from one row. */
void
link_pairs_follow(LinkPairs *pairs, Oid table, ItemPointer tid,
				  ReachedRow reached, void *arg)
{
	TableTid row = {table, *tid};

	for (int64 block =
			 lower_bound(pairs->last, sizeof(TableTid), pairs->nblocks, &row);
		 block < pairs->nblocks; block++)
	{
		RowPair *first = pairs->block.pairs;
		int count = pairs_in_block(pairs, block);

		CHECK_FOR_INTERRUPTS();
		load_block(pairs, block);
		for (RowPair *pair =
				 first + lower_bound(first, sizeof(RowPair), count, &row);
			 pair < first + count; pair++)
		{
			if (compare_tids(&pair->from, &row) != 0)
				return;
			reached(pairs->number, pair->to.table, &pair->to.tid, arg);
		}
	}
}

void
link_pairs_close(LinkPairs *pairs)
{
	BufFileClose(pairs->file);
}
