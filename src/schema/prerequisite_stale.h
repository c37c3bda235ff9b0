/*
 * prerequisite_stale.h
 *	  Comparing an object that exists here with the source's of the same name.
 */
#ifndef STARLOAD_SCHEMA_PREREQUISITE_STALE_H
#define STARLOAD_SCHEMA_PREREQUISITE_STALE_H

#include "connect/connection.h"

typedef struct StaleObjects
{
	StringInfo names;
	StringInfo remedies; /* statements */
} StaleObjects;

extern bool definitions_agree(const char *a, const char *b);
extern void stale_compare(StaleObjects *stale, Connection *source, Oid catalog,
						  Oid oid, const char *query);
extern void stale_report(const StaleObjects *stale, const Connection *source);

#endif /* STARLOAD_SCHEMA_PREREQUISITE_STALE_H */
