/*
 * column_mark.h
 *	  What the comment of a period column says about its periods.
 */
#ifndef STARLOAD_PERIOD_COLUMN_MARK_H
#define STARLOAD_PERIOD_COLUMN_MARK_H

#include "access/attnum.h"

#define ZONE_MARK "[periods in "
#define GRAIN_MARK "[periods by "

extern char *column_mark_get(Oid relid, AttrNumber column, const char *kind);
extern void column_mark_set(Oid relid, AttrNumber column, const char *kind,
							const char *value);

#endif /* STARLOAD_PERIOD_COLUMN_MARK_H */
