/*
 * spool_merge.c
 *	  Reading the rows of one spool, or of several in order.
 */
#include "postgres.h"

#include "batch/spool_reader.h"

/* A reader in a merge, with the position of its current row. */
typedef struct Player
{
	int64 position;
	int64 reader;
} Player;

/*
 * A merge is a knock-out tournament: node n holds the earlier of nodes 2n and
 * 2n + 1, and the readers are the last nodes.  That takes half the comparisons
 * of a binaryheap, and no branch that is hard to predict.
 */
typedef struct Tournament
{
	RowOrder order;
	int count;
	SpoolReader *readers;
	Player *nodes;
} Tournament;

/* The position of a reader that has no more rows. */
#define FINISHED PG_INT64_MAX

static inline Player
player_for(const Tournament *merge, int64 reader, bool has_row)
{
	return (Player){has_row ? current_row(&merge->readers[reader])->position :
							  FINISHED,
					reader};
}

static inline Player
earlier(const Tournament *merge, Player a, Player b)
{
	int64 take_b = -(int64) (b.position < a.position);

	if (merge->order != NULL && a.position != FINISHED &&
		b.position != FINISHED)
		take_b = -(
			int64) (merge->order(current_row(&merge->readers[b.reader]),
								 current_row(&merge->readers[a.reader])) < 0);
	a.position ^= (a.position ^ b.position) & take_b;
	a.reader ^= (a.reader ^ b.reader) & take_b;
	return a;
}

static Tournament
start_tournament(List *spools, RowOrder order)
{
	int count = list_length(spools);
	Tournament merge = {order, count, palloc0(sizeof(SpoolReader) * count),
						palloc(sizeof(Player) * 2 * count)};

	for (int i = 0; i < count; i++)
	{
		merge.readers[i].spool = list_nth(spools, i);
		spool_seal(merge.readers[i].spool);
		merge.nodes[count + i] =
			player_for(&merge, i, spool_next_block(&merge.readers[i]));
	}
	for (Size n = count - 1; n > 0; n--)
		merge.nodes[n] =
			earlier(&merge, merge.nodes[2 * n], merge.nodes[2 * n + 1]);
	return merge;
}

/* The winner has moved on, and plays its way up again. */
static inline void
replay_winner(const Tournament *merge, bool has_row)
{
	Player player = player_for(merge, merge->nodes[1].reader, has_row);

	for (Size place = merge->count + player.reader; place > 1; place /= 2)
	{
		merge->nodes[place] = player;
		player = earlier(merge, player, merge->nodes[place ^ 1]);
	}
	merge->nodes[1] = player;
}

/*
 * Pass on the rows of spools of one layout in an order, or for NULL by
 * position.  Each spool must be in that order, unless it is the only one.
 */
void
spools_merge_by(List *spools, RowOrder order, BatchCallback callback,
				void *arg)
{
	const RowLayout *layout;
	RowBatch *batch;
	Tournament merge;

	if (spools == NIL)
		return;
	layout = spool_layout(linitial(spools));
	batch = batch_create(layout->ncolumns);
	merge = start_tournament(spools, order);

	while (merge.nodes[1].position != FINISHED)
	{
		SpoolReader *reader = &merge.readers[merge.nodes[1].reader];
		const PackedRow *row = current_row(reader);
		bool block_ends;

		batch_append_packed(batch, layout, row);
		reader->at += row->size;
		__builtin_prefetch((const char *) row + LOOKAHEAD);

		/* The batch points into the block, so it goes before the block. */
		block_ends = reader->at == reader->block->used;
		if (block_ends || batch->nrows == BATCH_ROWS)
		{
			callback(batch, arg);
			batch->nrows = 0;
		}
		replay_winner(&merge, !block_ends || spool_next_block(reader));
	}

	pfree(batch->values);
	pfree(batch->nulls);
	pfree(batch->positions);
	pfree(merge.readers);
	pfree(merge.nodes);
}

void
spools_merge(List *spools, BatchCallback callback, void *arg)
{
	spools_merge_by(spools, NULL, callback, arg);
}

/* Pass on the rows in the order in which they came. */
void
spool_replay(Spool *spool, BatchCallback callback, void *arg)
{
	spools_merge(list_make1(spool), callback, arg);
}
