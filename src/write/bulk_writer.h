/*
 * bulk_writer.h
 *	  The writer's fast back end.  Only writer.c uses this.
 */
#ifndef STARLOAD_WRITE_BULK_WRITER_H
#define STARLOAD_WRITE_BULK_WRITER_H

#include "executor/tuptable.h"

#include "write/bulk_policy.h"

typedef struct BulkWriter BulkWriter;

/* *current_row is kept at the source row being worked on, or 0. */
extern BulkWriter *bulk_begin(const WriterSpec *spec, const BulkPolicy *policy,
							  Statement *insert, int64 *current_row);
extern void bulk_put(BulkWriter *writer, TupleTableSlot *row,
					 int64 source_row);
extern void bulk_end(BulkWriter *writer);

#endif /* STARLOAD_WRITE_BULK_WRITER_H */
