/*
 * errors.h
 *	  Saying in an error which row and value caused it.
 */
#ifndef STARLOAD_BASE_ERRORS_H
#define STARLOAD_BASE_ERRORS_H

#include "utils/elog.h"

extern ErrorData *error_take_if_about_data(MemoryContext context);
extern void error_add_detail(ErrorData *error, const char *sentence);
extern void describe_sql_argument(void *description);
extern char *value_for_message(Oid type, Datum value, bool isnull);

#endif /* STARLOAD_BASE_ERRORS_H */
