/*
 * history_source.h
 *	  Which source a history table belongs to.
 */
#ifndef STARLOAD_PERIOD_HISTORY_SOURCE_H
#define STARLOAD_PERIOD_HISTORY_SOURCE_H

#include "period/history.h"

extern char *history_origin(Connection *connection);
extern void history_claim(History *history, const char *origin);
extern void history_warn_of_orphans(Connection *connection, const char *origin,
									const char *schema, List *histories);

#endif /* STARLOAD_PERIOD_HISTORY_SOURCE_H */
