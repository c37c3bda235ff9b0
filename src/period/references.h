/*
 * references.h
 *	  Protecting the rows that reference a period from outside it.
 */
#ifndef STARLOAD_PERIOD_REFERENCES_H
#define STARLOAD_PERIOD_REFERENCES_H

#include "period/plan.h"

extern void references_before_delete(PeriodTable *table, const TidList *only);
extern void references_after_delete(PeriodTable *table);
extern void references_before_update(PeriodTable *table);
extern void references_after_update(PeriodTable *table);
extern void references_finish(PeriodTable *table);

#endif /* STARLOAD_PERIOD_REFERENCES_H */
