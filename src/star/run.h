/*
 * run.h
 *	  Running many loads, parents first.
 */
#ifndef STARLOAD_STAR_RUN_H
#define STARLOAD_STAR_RUN_H

#include "star/star_load.h"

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

#endif /* STARLOAD_STAR_RUN_H */
