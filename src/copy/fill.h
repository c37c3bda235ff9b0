/*
 * fill.h
 *	  Giving the targets their rows and indexes, and checking their keys.
 */
#ifndef STARLOAD_COPY_FILL_H
#define STARLOAD_COPY_FILL_H

#include "copy/reload.h"

extern void fill_tables(CopyPlan *plan, const Reload *reload);

#endif /* STARLOAD_COPY_FILL_H */
