/*
 * cycle.h
 *	  Refreshing tables whose lookups form a cycle.
 */
#ifndef STARLOAD_STAR_CYCLE_H
#define STARLOAD_STAR_CYCLE_H

#include "period/plan.h"

extern bool cycle_postpone(PeriodTable *table, const PeriodTable *parent);
extern void cycle_first_pass(PeriodTable *table, Snapshot snapshot);
extern void cycle_second_pass(PeriodTable *table, Snapshot snapshot);

#endif /* STARLOAD_STAR_CYCLE_H */
