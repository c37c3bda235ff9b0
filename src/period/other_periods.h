/*
 * other_periods.h
 *	  Checking a call's period against those that its tables hold.
 */
#ifndef STARLOAD_PERIOD_OTHER_PERIODS_H
#define STARLOAD_PERIOD_OTHER_PERIODS_H

#include "period/plan.h"

extern void check_other_periods(const PeriodPlan *plan);
extern void check_rows_stayed_in_period(const PeriodTable *table);

#endif /* STARLOAD_PERIOD_OTHER_PERIODS_H */
