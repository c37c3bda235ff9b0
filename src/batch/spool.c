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

#include "batch/spool_reader.h"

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

/*
 * Put away the block being filled.  It is freed or reused unless it is kept.
 */
static void
retire_block(Spool *spool, Size next_size)
{
	SpoolBlock *block = spool->filling;

	if (spool->file == 0 && block->size <= spool->memory)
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

void
spool_put(Spool *spool, const Datum *values, const bool *nulls, int64 position)
{
	Size size = packed_size(&spool->layout, values, nulls);

	pack_row(&spool->layout, values, nulls, position, make_room(spool, size),
			 size);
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

const RowLayout *
spool_layout(const Spool *spool)
{
	return &spool->layout;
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
bool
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
	ListCell *cell;

	foreach(cell, spools)
		spool_free(lfirst(cell));
	list_free(spools);
}
