/*
 * spool_reader.h
 *	  What spool.c and spool_merge.c share: going through a spool's blocks.
 */
#ifndef STARLOAD_BATCH_SPOOL_READER_H
#define STARLOAD_BATCH_SPOOL_READER_H

#include "batch/spool.h"

/* The CPU does not foresee the next row of each of dozens of spools. */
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

extern const RowLayout *spool_layout(const Spool *spool);
extern bool spool_next_block(SpoolReader *reader);

static inline const PackedRow *
current_row(const SpoolReader *reader)
{
	return (const PackedRow *) ((char *) reader->block + reader->at);
}

#endif /* STARLOAD_BATCH_SPOOL_READER_H */
