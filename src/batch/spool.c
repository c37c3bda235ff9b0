/*
 * spool.c
 *	  Rows set aside, in memory and then in a temporary file.
 *
 * A spool is written once and read any number of times.  Rows are packed into
 * blocks; the first blocks stay in memory and the rest go to the file.  A
 * tuplestore would do, but it copies every row on the way in and again on the
 * way out, and makes a system call for every 8 kB.
 */
#include "postgres.h"

#include "commands/tablespace.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/wait_event.h"

#include "base/compat.h"
#include "batch/spool.h"

/* Bytes to prefetch ahead: the CPU cannot follow dozens of spools at once. */
#define LOOKAHEAD 256

typedef struct SpoolBlock
{
	uint32 size;
	uint32 used; /* bytes, including this header; rows follow it */
} SpoolBlock;

/* Start from {spool}, which must be sealed. */
typedef struct SpoolReader
{
	Spool *spool;
	int next_kept;
	off_t next_offset;
	SpoolBlock *buffer; /* for blocks from the file */
	SpoolBlock *block;
	uint32 at; /* offset of the current row in block */
} SpoolReader;

/* Every block has this size, or else holds one row that is larger. */
#define BLOCK_SIZE ((Size) 64 * 1024)

struct Spool
{
	MemoryContext context;
	RowLayout layout;
	int64 memory; /* bytes of full blocks that may still be kept */
	List *kept;
	SpoolBlock *filling;
	File file; /* 0 until it is needed */
	off_t file_size;
	int64 rows;
	int64 bytes;
};

/* The first memory bytes of rows are not written to a file. */
Spool *
spool_create(const RowLayout *layout, Size memory)
{
	MemoryContext context = AllocSetContextCreate(
		CurrentMemoryContext, "starload spool", ALLOCSET_SMALL_SIZES);
	Spool *spool = MemoryContextAllocZero(context, sizeof(Spool));

	spool->context = context;
	spool->layout = *layout;
	spool->memory = (int64) memory;
	return spool;
}

static void
write_block(Spool *spool, SpoolBlock *block)
{
	if (spool->file == 0)
	{
		PrepareTempTablespaces();
		spool->file = OpenTemporaryFile(false);
	}
	memset((char *) block + block->used, 0, block->size - block->used);

	errno = 0;
	if (FileWrite(spool->file, (char *) block, (int) block->size,
				  spool->file_size, WAIT_EVENT_BUFFILE_WRITE) != block->size)
	{
		if (errno == 0)
			errno = ENOSPC;
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not write to temporary file \"%s\": %m",
					   FilePathName(spool->file)));
	}
	spool->file_size += block->size;
}

static inline bool
keeps_filling_block(const Spool *spool)
{
	return spool->file == 0 && spool->filling->size <= spool->memory;
}

/* Keep the block being filled, or write it out and then free or reuse it. */
static void
retire_block(Spool *spool, Size next_size)
{
	SpoolBlock *block = spool->filling;

	if (keeps_filling_block(spool))
	{
		MemoryContext previous = MemoryContextSwitchTo(spool->context);

		spool->kept = lappend(spool->kept, block);
		spool->memory -= block->size;
		spool->filling = NULL;
		MemoryContextSwitchTo(previous);
		return;
	}
	write_block(spool, block);
	if (block->size != next_size)
	{
		pfree(block);
		spool->filling = NULL;
	}
}

static void
start_block(Spool *spool, Size row_size)
{
	Size size = Max(BLOCK_SIZE, sizeof(SpoolBlock) + row_size);

	if (spool->filling != NULL)
		retire_block(spool, size);
	if (spool->filling == NULL)
		spool->filling = MemoryContextAllocHuge(spool->context, size);
	spool->filling->size = (uint32) size;
	spool->filling->used = sizeof(SpoolBlock);
}

static inline PackedRow *
make_room(Spool *spool, Size size)
{
	PackedRow *row;

	if (spool->filling == NULL ||
		spool->filling->used + size > spool->filling->size)
		start_block(spool, size);

	row = (PackedRow *) ((char *) spool->filling + spool->filling->used);
	__builtin_prefetch((char *) row + LOOKAHEAD, 1);
	__builtin_prefetch((char *) row + LOOKAHEAD + 64, 1);
	spool->filling->used += size;
	spool->rows++;
	spool->bytes += (int64) size;
	return row;
}

/* Returns the packed row if it stays in memory for good, or else NULL. */
PackedRow *
spool_put(Spool *spool, const Datum *values, const bool *nulls, int64 position)
{
	Size size = packed_size(&spool->layout, values, nulls);
	PackedRow *row = make_room(spool, size);

	pack_row(&spool->layout, values, nulls, position, row, size);
	return keeps_filling_block(spool) ? row : NULL;
}

void
spool_put_batch(Spool *spool, const RowBatch *batch)
{
	for (int row = 0; row < batch->nrows; row++)
		spool_put(spool, batch_values(batch, row), batch_nulls(batch, row),
				  batch->positions[row]);
}

/* Add a row that is packed in the spool's layout, under a new position. */
void
spool_put_packed(Spool *spool, const PackedRow *row, int64 position)
{
	PackedRow *copy = make_room(spool, row->size);

	memcpy(copy, row, row->size);
	copy->position = position;
}

/* Say that no more rows will come, which frees the write buffer. */
void
spool_seal(Spool *spool)
{
	if (spool->filling != NULL)
		retire_block(spool, 0);
}

int64
spool_rows(const Spool *spool)
{
	return spool->rows;
}

int64
spool_bytes(const Spool *spool)
{
	return spool->bytes;
}

static void
read_file(SpoolReader *reader, Size from, Size to)
{
	File file = reader->spool->file;
	int length = (int) (to - from);

	if (FileRead(file, (char *) reader->buffer + from, length,
				 reader->next_offset, WAIT_EVENT_BUFFILE_READ) != length)
		ereport(ERROR, errcode_for_file_access(),
				errmsg("could not read from temporary file \"%s\": %m",
					   FilePathName(file)));
	reader->next_offset += length;
}

/* Move to the first row of the next block; false at the end. */
static bool
spool_next_block(SpoolReader *reader)
{
	Spool *spool = reader->spool;

	CHECK_FOR_INTERRUPTS();
	reader->at = sizeof(SpoolBlock);
	if (reader->next_kept < list_length(spool->kept))
	{
		reader->block = list_nth(spool->kept, reader->next_kept++);
		return true;
	}

	if (reader->buffer != NULL && (reader->buffer->size != BLOCK_SIZE ||
								   reader->next_offset == spool->file_size))
	{
		pfree(reader->buffer);
		reader->buffer = NULL;
	}
	if (reader->next_offset == spool->file_size)
		return false;

	if (reader->buffer == NULL)
		reader->buffer = MemoryContextAlloc(spool->context, BLOCK_SIZE);
	read_file(reader, 0, BLOCK_SIZE);
	if (reader->buffer->size > BLOCK_SIZE)
	{
		reader->buffer = repalloc_huge(reader->buffer, reader->buffer->size);
		read_file(reader, BLOCK_SIZE, reader->buffer->size);
	}
	reader->block = reader->buffer;
	return true;
}

static inline const PackedRow *
current_row(const SpoolReader *reader)
{
	return (const PackedRow *) ((char *) reader->block + reader->at);
}

/* A reader in a merge, with the position of its current row. */
typedef struct MergeNode
{
	int64 position;
	int64 reader;
} MergeNode;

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
	MergeNode *nodes;
} Tournament;

/* The position of a reader that has no more rows. */
#define FINISHED PG_INT64_MAX

static inline MergeNode
node_of_reader(const Tournament *merge, int64 reader, bool has_row)
{
	return (MergeNode){
		has_row ? current_row(&merge->readers[reader])->position : FINISHED,
		reader};
}

static inline MergeNode
earlier(const Tournament *merge, MergeNode a, MergeNode b)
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
						palloc(sizeof(MergeNode) * 2 * count)};

	for (int i = 0; i < count; i++)
	{
		merge.readers[i].spool = list_nth(spools, i);
		spool_seal(merge.readers[i].spool);
		merge.nodes[count + i] =
			node_of_reader(&merge, i, spool_next_block(&merge.readers[i]));
	}
	for (Size n = count - 1; n > 0; n--)
		merge.nodes[n] =
			earlier(&merge, merge.nodes[2 * n], merge.nodes[2 * n + 1]);
	return merge;
}

/* The reader at the root has moved on, so compare again along its path. */
static inline void
advance_winner(const Tournament *merge, bool has_row)
{
	MergeNode node = node_of_reader(merge, merge->nodes[1].reader, has_row);

	for (Size place = merge->count + node.reader; place > 1; place /= 2)
	{
		merge->nodes[place] = node;
		node = earlier(merge, node, merge->nodes[place ^ 1]);
	}
	merge->nodes[1] = node;
}

/*
 * Merge spools of one layout by "order", or by position if that is NULL.  Each
 * spool must be in that order, unless it is the only one.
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
	layout = &((Spool *) linitial(spools))->layout;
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

		/* The batch points into the block, so pass it on before the next. */
		block_ends = reader->at == reader->block->used;
		if (block_ends || batch->nrows == BATCH_ROWS)
		{
			callback(batch, arg);
			batch->nrows = 0;
		}
		advance_winner(&merge, !block_ends || spool_next_block(reader));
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

void
spool_free(Spool *spool)
{
	if (spool->file != 0)
		FileClose(spool->file);
	MemoryContextDelete(spool->context);
}

void
spools_free(List *spools)
{
	foreach_ptr(Spool, spool, spools)
		spool_free(spool);
	list_free(spools);
}
