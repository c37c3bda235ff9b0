/*
 * writer.h
 *	  Inserting rows into a table, with the effect of one INSERT.
 */
#ifndef STARLOAD_WRITE_WRITER_H
#define STARLOAD_WRITE_WRITER_H

#include "executor/tuptable.h"

#include "base/progress.h"

typedef struct WriterSpec
{
	Oid relid;			 /* locked by the caller, with its partitions */
	List *columns;		 /* attribute numbers that rows supply, in order */
	int64 expected_rows; /* an estimate will do; 0 when unknown */
	const char *source_label; /* what errors call the rows' origin */
	List *proven_keys;		  /* OIDs of foreign keys that the rows meet */
	Progress *progress;		  /* counts the rows; the caller names the phase */
	bool prefer_bulk;		  /* even for a handful of rows */
	bool keys_recur;	 /* do they take the place of rows just deleted? */
	int open_references; /* how often the caller has the table open, unread */
} WriterSpec;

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
