/*
 * sequence_block.h
 *	  Taking many consecutive values from a sequence in one step.
 */
#ifndef STARLOAD_SEQUENCE_SEQUENCE_BLOCK_H
#define STARLOAD_SEQUENCE_SEQUENCE_BLOCK_H

#include "catalog/pg_sequence.h"

typedef struct BlockRequest
{
	int64 count;
	int64 floor; /* the first value is at least this */
	int64 limit; /* and the last at most this */
	bool peek;	 /* leave the sequence as it is */
} BlockRequest;

typedef struct SequenceState
{
	int64 last_value;
	bool is_called;
} SequenceState;

extern SequenceState sequence_peek(Oid relid);
extern bool sequence_take_block(Oid relid, const BlockRequest *request,
								int64 *first);
extern void sequence_advance_to(Oid relid, int64 value);
extern FormData_pg_sequence sequence_catalog_row(Oid sequence);
extern bool block_fits(int64 first, int64 count, int64 limit);

#endif /* STARLOAD_SEQUENCE_SEQUENCE_BLOCK_H */
