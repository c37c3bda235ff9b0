/*
 * fill.h
 *	  Giving new tables their rows and indexes, and checking their keys.
 */
#ifndef STARLOAD_COPY_FILL_H
#define STARLOAD_COPY_FILL_H

#include "copy/plan.h"

extern void fill_new_tables(CopyPlan *plan);

#endif /* STARLOAD_COPY_FILL_H */
