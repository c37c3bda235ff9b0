/*
 * cycle.h
 *	  Loading tables whose lookups form a cycle.
 */
#ifndef STARLOAD_STAR_CYCLE_H
#define STARLOAD_STAR_CYCLE_H

#include "star/star_load.h"

extern bool cycle_postpone(StarLoad *load, List *parents);
extern void cycle_prepare_pass(StarLoad *load, LoadSpec *spec);
extern void cycle_require_matched(const StarLoad *load, int64 unmatched);

#endif /* STARLOAD_STAR_CYCLE_H */
