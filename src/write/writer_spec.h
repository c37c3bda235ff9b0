/*
 * writer_spec.h
 *	  What a writer is asked to do.
 */
#ifndef STARLOAD_WRITE_WRITER_SPEC_H
#define STARLOAD_WRITE_WRITER_SPEC_H

#include "nodes/pg_list.h"

#include "base/progress.h"
#include "source/source.h"

typedef struct WriterSpec
{
	Oid relid;				 /* locked by the caller */
	List *columns;			 /* attribute numbers that rows supply, in order */
	int64 expected_rows;	 /* an estimate will do; 0 when unknown */
	const char *condition;	 /* SQL on "t" that all rows meet, or NULL */
	const RowSource *source; /* where errors locate a row, or NULL */
	List *proven_keys;		 /* OIDs of foreign keys that the rows meet */
	Progress *progress;		 /* counts the rows; the caller names the phase */
	bool prefer_bulk;		 /* even for a handful of rows */
	bool feed_is_volatile;	 /* could the rows' maker see those written? */
	int open_references;	 /* the caller's table_open()s, with no scan */
} WriterSpec;

#endif /* STARLOAD_WRITE_WRITER_SPEC_H */
