/*
 * mask_marks.h
 *	  Remembering, in the comments of a copy, what is masked.
 */
#ifndef STARLOAD_COPY_MASK_MARKS_H
#define STARLOAD_COPY_MASK_MARKS_H

#include "copy/plan.h"

extern void marks_check(const CopyPlan *plan);
extern void marks_write(const CopyPlan *plan);

#endif /* STARLOAD_COPY_MASK_MARKS_H */
