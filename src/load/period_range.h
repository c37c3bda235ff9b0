/*
 * period_range.h
 *	  The values that one period has in a table's period column.
 */
#ifndef STARLOAD_LOAD_PERIOD_RANGE_H
#define STARLOAD_LOAD_PERIOD_RANGE_H

#include "catalog/pg_type.h"

typedef struct PeriodRange
{
	int32 number;
	Oid type;	/* date, timestamp or timestamptz; bigint for any integer */
	int64 from; /* the first value in the period, */
	int64 to;	/* and the first after it */
} PeriodRange;

/* Does the column hold the rows' own dates, rather than the number? */
static inline bool
period_is_calendar(const PeriodRange *range)
{
	return range->type != INT8OID;
}

/* Each returns SQL.  column is SQL too. */
extern char *period_bound(const PeriodRange *range, int64 value);
extern char *period_range_condition(const PeriodRange *range,
									const char *column, bool hide_values);

#endif /* STARLOAD_LOAD_PERIOD_RANGE_H */
