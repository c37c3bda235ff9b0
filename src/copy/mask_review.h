/*
 * mask_review.h
 *	  Columns that are copied only if mask names them.
 */
#ifndef STARLOAD_COPY_MASK_REVIEW_H
#define STARLOAD_COPY_MASK_REVIEW_H

#include "copy/plan.h"

extern void masks_review(const CopyPlan *plan);

#endif /* STARLOAD_COPY_MASK_REVIEW_H */
