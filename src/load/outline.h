/*
 * outline.h
 *	  What a load would do, for a caller that runs many.
 */
#ifndef STARLOAD_LOAD_OUTLINE_H
#define STARLOAD_LOAD_OUTLINE_H

#include "load/spec.h"

/* A column that is looked up in a dimension with history, at a row's time. */
typedef struct TimedLookup
{
	Oid dimension;
	AttrNumber surrogate; /* the dimension's */
	List *requests; /* for a RekeySpec; NIL if the target lacks that time */
} TimedLookup;

typedef struct LoadOutline
{
	/* The source's columns */
	Bitmapset *written;	   /* those that are written as they are, */
	Bitmapset *attributes; /* and of those, by name alone, outside any key */

	RowRequest request; /* what it will ask of a source that reads files */
	List *timed_lookups;

	/*
	 * A dimension with history that the load looks up at as_of, although its
	 * own rows have times; or InvalidOid.
	 */
	Oid read_at_as_of;
} LoadOutline;

extern LoadOutline load_outline(const LoadSpec *spec);
extern bool load_fills_every_column(const LoadSpec *spec);
extern Bitmapset *load_supplied_columns(const LoadSpec *spec);

#endif /* STARLOAD_LOAD_OUTLINE_H */
