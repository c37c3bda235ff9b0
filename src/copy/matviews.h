/*
 * matviews.h
 *	  Refreshing materialized views after a reload.
 */
#ifndef STARLOAD_COPY_MATVIEWS_H
#define STARLOAD_COPY_MATVIEWS_H

#include "copy/plan.h"

extern List *matviews_find(const CopyPlan *plan);
extern void matviews_refresh(List *views);

#endif /* STARLOAD_COPY_MATVIEWS_H */
