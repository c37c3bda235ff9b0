/*
 * rules.h
 *	  Which links a subset follows, when, and for which rows.
 */
#ifndef STARLOAD_SUBSET_RULES_H
#define STARLOAD_SUBSET_RULES_H

#include "subset/link.h"

/* The stages of a walk, in their order. */
typedef enum WalkPhase
{
	WALK_BELONGING, /* down to the rows that belong to the filtered ones */
	WALK_LEFT_OUT,	/* one step further, only to count rows for a notice */
	WALK_SHARED,	/* up one step by equally near keys, likewise */
	WALK_REQUIRED	/* up to parents, and down the links marked "down" */
} WalkPhase;

#define WALK_PHASES 4

extern List **rules_make_links(const SubsetSpec *spec, List *references);

#endif /* STARLOAD_SUBSET_RULES_H */
