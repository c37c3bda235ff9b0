/*
 * lookup.h
 *	  The stage that fills columns from one dimension.
 */
#ifndef STARLOAD_LOAD_LOOKUP_H
#define STARLOAD_LOAD_LOOKUP_H

#include "load/pipeline.h"

extern Stage *lookup_stage(Load *load, const Lookup *lookup, Stage *next);
extern void lookup_expect_members(Stage *stage, Load *adding, bool written);

#endif /* STARLOAD_LOAD_LOOKUP_H */
