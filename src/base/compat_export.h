/*
 * compat_export.h
 *	  The differences between PostgreSQL versions that an export meets.
 */
#ifndef STARLOAD_COMPAT_EXPORT_H
#define STARLOAD_COMPAT_EXPORT_H

#include "access/htup_details.h"

static inline MinimalTuple
compat_form_minimal_tuple(TupleDesc desc, Datum *values, bool *nulls)
{
#if PG_VERSION_NUM >= 180000
	return heap_form_minimal_tuple(desc, values, nulls, 0);
#else
	return heap_form_minimal_tuple(desc, values, nulls);
#endif
}

#endif /* STARLOAD_COMPAT_EXPORT_H */
