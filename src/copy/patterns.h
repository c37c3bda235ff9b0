/*
 * patterns.h
 *	  The schemas that a copy takes whole.
 */
#ifndef STARLOAD_COPY_PATTERNS_H
#define STARLOAD_COPY_PATTERNS_H

#include "copy/plan.h"

/*
 * A condition on pg_extension: does a pattern carry what the extension marks
 * for dumping?  The marked rows of these two are no data of the application.
 * pg_cron's would start the source's jobs here, and TimescaleDB's describe the
 * chunks of their own database.
 */
#define EXTENSION_IS_CARRIED "extname NOT IN ('pg_cron', 'timescaledb')"

extern char *patterns_cover(const CopyPlan *plan, const char *schema,
							const char *relation);
extern bool patterns_cover_schema(const CopyPlan *plan, const char *schema);
extern bool patterns_cover_database(const CopyPlan *plan);
extern Oid patterns_counterpart(const CopyPlan *plan, const char *schema,
								const char *name);

#endif /* STARLOAD_COPY_PATTERNS_H */
