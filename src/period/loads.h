/*
 * loads.h
 *	  The loads and allow_empty arguments of a refresh.
 */
#ifndef STARLOAD_PERIOD_LOADS_H
#define STARLOAD_PERIOD_LOADS_H

#include "period/plan.h"

extern void loads_parse(PeriodPlan *plan, Jsonb *loads);
extern void loads_allow_empty(PeriodPlan *plan, const char *tables);

#endif /* STARLOAD_PERIOD_LOADS_H */
