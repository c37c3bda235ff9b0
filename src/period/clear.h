/*
 * clear.h
 *	  Deleting a period's rows.
 */
#ifndef STARLOAD_PERIOD_CLEAR_H
#define STARLOAD_PERIOD_CLEAR_H

#include "period/plan.h"

typedef struct ClearRequest
{
	List *relids; /* parents first */
	PeriodChoice period;
	bool dry_run;
} ClearRequest;

/* Returns a List of PeriodTable, children first. */
extern List *clear_period(const ClearRequest *request);

extern void clear_unkeyed_tables(const PeriodPlan *plan);
extern void clear_absent_rows(PeriodTable *table, const TidList *absent);

#endif /* STARLOAD_PERIOD_CLEAR_H */
