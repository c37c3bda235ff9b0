/*
 * reload.h
 *	  Replacing the rows of targets that are kept.
 */
#ifndef STARLOAD_COPY_RELOAD_H
#define STARLOAD_COPY_RELOAD_H

#include "copy/plan.h"

extern void reload_kept_tables(CopyPlan *plan);

#endif /* STARLOAD_COPY_RELOAD_H */
