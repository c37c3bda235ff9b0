/*
 * table_zone.h
 *	  The time zone in which a table's periods begin.
 */
#ifndef STARLOAD_PERIOD_TABLE_ZONE_H
#define STARLOAD_PERIOD_TABLE_ZONE_H

#include "access/attnum.h"

extern char *table_zone_get(Oid relid, AttrNumber column);
extern void table_zone_set(Oid relid, AttrNumber column, const char *zone);

#endif /* STARLOAD_PERIOD_TABLE_ZONE_H */
