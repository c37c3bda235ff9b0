/*
 * passes.h
 *	  Running many loads, each in one pass or, in a cycle, two.
 */
#ifndef STARLOAD_STAR_PASSES_H
#define STARLOAD_STAR_PASSES_H

#include "load/load.h"

typedef struct StarLoad
{
	/* Set by the caller */
	LoadSpec *spec;
	Bitmapset *constant_columns; /* the load gives all its rows one value */
	bool idle; /* is it only to be given its place in the order? */
	void *arg; /* for the caller's hooks */

	/* Set by star_order() */
	List *lookup_tables;		  /* OIDs */
	Bitmapset *postponed_columns; /* left to a second pass; usually none */
	List *second_pass_key;		  /* attribute numbers */

	/* Set by star_run() */
	LoadResult result;
	int passes_done;
	RowSource *replay; /* gives the first pass's rows again */
} StarLoad;

typedef struct StarHooks
{
	/*
	 * spec is a copy for this pass alone, which the hook may change.  In a
	 * second pass it must overwrite the postponed columns of matched rows.
	 */
	void (*before_pass)(StarLoad *load, LoadSpec *spec);
	void (*after_pass)(StarLoad *load);
} StarHooks;

extern void star_run(List *loads, Snapshot snapshot, const StarHooks *hooks);
extern bool star_postpone_lookups(StarLoad *load, List *parents);
extern void star_require_matched(const StarLoad *load, int64 unmatched);

#endif /* STARLOAD_STAR_PASSES_H */
