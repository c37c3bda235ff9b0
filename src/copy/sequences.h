/*
 * sequences.h
 *	  Making the copies' sequences continue where the source's stand.
 */
#ifndef STARLOAD_COPY_SEQUENCES_H
#define STARLOAD_COPY_SEQUENCES_H

#include "copy/plan.h"

extern List *sequences_read(const CopyPlan *plan);
extern void sequences_set(const CopyPlan *plan, List *positions);

#endif /* STARLOAD_COPY_SEQUENCES_H */
