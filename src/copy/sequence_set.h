/*
 * sequence_set.h
 *	  Deciding which sequences a copy has of its own.
 */
#ifndef STARLOAD_COPY_SEQUENCE_SET_H
#define STARLOAD_COPY_SEQUENCE_SET_H

#include "copy/plan.h"

/* A sequence here, and the one of its name in another database. */
typedef struct SequencePair
{
	Oid here;
	Sequence source; /* only its oid and qualified name */
} SequencePair;

extern bool sequence_set_source_draws(const CopyPlan *plan, Oid sequence);
extern List *sequence_set_computed_with(const CopyPlan *plan);
extern void sequence_set_keep_whole(const CopyPlan *plan, List *needed);
extern List *sequence_set_free_standing(const CopyPlan *plan);

#endif /* STARLOAD_COPY_SEQUENCE_SET_H */
