/*
 * filter.h
 *	  Limiting a copy to the rows that its filter and foreign keys keep.
 */
#ifndef STARLOAD_COPY_FILTER_H
#define STARLOAD_COPY_FILTER_H

#include "copy/plan.h"

extern void filter_read(CopyPlan *plan);
extern void filter_choose_rows(const CopyPlan *plan);

#endif /* STARLOAD_COPY_FILTER_H */
