/*
 * star_load.h
 *	  One of the loads of a call that fills many tables.
 */
#ifndef STARLOAD_STAR_STAR_LOAD_H
#define STARLOAD_STAR_STAR_LOAD_H

#include "load/load.h"

typedef struct StarLoad
{
	/* Set by the caller */
	LoadSpec *spec;
	Bitmapset *constant_columns; /* the load gives all its rows one value */
	void *arg;					 /* for the caller's hooks */

	/* Set by star_order() */
	List *lookup_tables;		  /* OIDs */
	Bitmapset *postponed_columns; /* left to a second pass; usually none */
	List *second_pass_key;		  /* attribute numbers */

	/* Set by star_run() */
	LoadResult result; /* of the first pass */
	int passes_done;
	RowSource *replay; /* gives the first pass's rows again */
} StarLoad;

#endif /* STARLOAD_STAR_STAR_LOAD_H */
