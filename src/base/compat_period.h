/*
 * compat_period.h
 *	  Differences between PostgreSQL versions that the period jobs meet.
 */
#ifndef STARLOAD_COMPAT_PERIOD_H
#define STARLOAD_COMPAT_PERIOD_H

#include "parser/parse_type.h"

/* Resolve a type's name in SQL, or raise an error. */
static inline void
compat_parse_type(const char *name, Oid *type, int32 *typmod)
{
#if PG_VERSION_NUM >= 160000
	(void) parseTypeString(name, type, typmod, NULL);
#else
	parseTypeString(name, type, typmod, false);
#endif
}

#endif /* STARLOAD_COMPAT_PERIOD_H */
