/*
 * patterns.h
 *	  The schemas that a copy takes whole.
 */
#ifndef STARLOAD_COPY_PATTERNS_H
#define STARLOAD_COPY_PATTERNS_H

#include "copy/plan.h"

extern char *patterns_cover(const CopyPlan *plan, const char *schema,
							const char *relation);
extern bool patterns_cover_database(const CopyPlan *plan);
extern Oid patterns_counterpart(const CopyPlan *plan, const char *schema,
								const char *name);

#endif /* STARLOAD_COPY_PATTERNS_H */
