/*
 * parse_date.h
 *	  Reading dates and timestamps, whatever DateStyle says.
 */
#ifndef STARLOAD_SOURCE_PARSE_DATE_H
#define STARLOAD_SOURCE_PARSE_DATE_H

#include "source/parse_options.h"

extern bool has_month_name(const char *text);
extern char *settle_day_order(char *text, DayOrder order);
extern void report_unknown_day_order(const char *text);
extern bool text_is_local_time(const char *text);
extern Datum timestamp_in_session_zone(PG_FUNCTION_ARGS);

#endif /* STARLOAD_SOURCE_PARSE_DATE_H */
