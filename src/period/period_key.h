/*
 * period_key.h
 *	  The number of the period that holds a moment.
 */
#ifndef STARLOAD_PERIOD_PERIOD_KEY_H
#define STARLOAD_PERIOD_PERIOD_KEY_H

#include "utils/date.h"

/* In the order of grain_words. */
typedef enum Grain
{
	GRAIN_YEAR,
	GRAIN_QUARTER,
	GRAIN_MONTH,
	GRAIN_WEEK,
	GRAIN_DAY
} Grain;

extern const char *const grain_words[];

extern int32 period_of_day(DateADT day, Grain grain, int first_month);
extern void days_of_period(int32 period, Grain grain, DateADT *first,
						   DateADT *next);
extern bool zone_is_offset(const char *zone);
extern TimestampTz start_of_day(DateADT day, const char *time_zone);
extern DateADT day_in_zone(TimestampTz at, const char *time_zone);

#endif /* STARLOAD_PERIOD_PERIOD_KEY_H */
