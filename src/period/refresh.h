/*
 * refresh.h
 *	  Replacing one period in a set of tables.
 */
#ifndef STARLOAD_PERIOD_REFRESH_H
#define STARLOAD_PERIOD_REFRESH_H

#include "period/plan.h"

typedef struct RefreshRequest
{
	Jsonb *loads;
	PeriodChoice period;
	const char *allow_empty;
	const char *server;
	bool dry_run;
} RefreshRequest;

/* Returns a List of PeriodTable, parents first. */
extern List *refresh_period(const RefreshRequest *request);

/*
 * The same in two steps, for a plan in which every table has a load.  Open the
 * sources in between, so that they are no older than the wait for the locks.
 */
extern void refresh_prepare(PeriodPlan *plan);
extern void refresh_run(PeriodPlan *plan);

#endif /* STARLOAD_PERIOD_REFRESH_H */
