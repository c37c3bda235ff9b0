/*
 * mask_keys.h
 *	  Passing the mask of a key on to the columns that reference it.
 */
#ifndef STARLOAD_COPY_MASK_KEYS_H
#define STARLOAD_COPY_MASK_KEYS_H

#include "copy/plan.h"

extern void masks_follow_keys(const CopyPlan *plan);

#endif /* STARLOAD_COPY_MASK_KEYS_H */
