/*
 * mask.h
 *	  Expressions that the source sends in place of columns.
 */
#ifndef STARLOAD_COPY_MASK_H
#define STARLOAD_COPY_MASK_H

#include "copy/plan.h"

extern void masks_resolve(CopyPlan *plan);
extern const char *mask_for(const Transfer *transfer, const char *column);

#endif /* STARLOAD_COPY_MASK_H */
