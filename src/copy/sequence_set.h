/*
 * sequence_set.h
 *	  Deciding which sequences a copy has of its own.
 */
#ifndef STARLOAD_COPY_SEQUENCE_SET_H
#define STARLOAD_COPY_SEQUENCE_SET_H

#include "copy/plan.h"

extern void sequence_set_keep_whole(const CopyPlan *plan, List *needed);
extern List *sequence_set_free_standing(const CopyPlan *plan);

#endif /* STARLOAD_COPY_SEQUENCE_SET_H */
