/*
 * writer.h
 *	  Inserting rows into a table, with the effect of one INSERT.
 */
#ifndef STARLOAD_WRITE_WRITER_H
#define STARLOAD_WRITE_WRITER_H

#include "executor/tuptable.h"

#include "write/writer_spec.h"

typedef struct Writer Writer;

/*
 * Calls writer_put() or writer_put_slot() for each row.  What it allocates is
 * freed when the writer ends.
 */
typedef void (*WriterFeed)(Writer *writer, void *arg);

/*
 * Insert the rows that feed supplies, and return their number.  Values have
 * their columns' types and type modifiers already.  Identity columns take the
 * value given, and columns that are not listed take their default.  The caller
 * checks USAGE on the schema.  In parallel mode only the bulk back end works.
 */
extern int64 writer_run(const WriterSpec *spec, WriterFeed feed, void *arg);

/* Both copy the row.  source_row is for errors, and counts from 1. */
extern void writer_put(Writer *writer, const Datum *values, const bool *nulls,
					   int64 source_row);
extern void writer_put_slot(Writer *writer, TupleTableSlot *row,
							int64 source_row);

#endif /* STARLOAD_WRITE_WRITER_H */
