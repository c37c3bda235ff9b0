/*
 * updates.h
 *	  The rows that a load will change, and changing them.
 */
#ifndef STARLOAD_LOAD_UPDATES_H
#define STARLOAD_LOAD_UPDATES_H

#include "load/pipeline.h"

/* Parts of a row to set, as bits that follow those of ColumnRole. */
#define UPDATE_END (1 << 4)		/* and is_current */
#define UPDATE_ARRIVED (1 << 5) /* is_inferred and the start */
#define UPDATE_NEWER (1 << 6)	/* the column that "newer" names */
#define UPDATE_START (1 << 7)	/* of a version that is no longer the first */
#define UPDATE_COMPLETE                                                       \
	(ROLE_OVERWRITE | ROLE_TRACK | ROLE_OTHER | UPDATE_ARRIVED)

extern Updates *updates_create(const LoadPlan *plan, bool discard);
extern void updates_add(Updates *updates, int parts, const Datum *locator,
						const bool *locator_nulls, const Datum *values,
						const bool *nulls, Moment start, Moment end);
extern void updates_write(Updates *updates, Progress *progress);

#endif /* STARLOAD_LOAD_UPDATES_H */
