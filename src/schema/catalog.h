/*
 * catalog.h
 *	  Helpers for set-based catalog queries.
 */
#ifndef STARLOAD_CATALOG_H
#define STARLOAD_CATALOG_H

#include "utils/hsearch.h"

#include "base/connection.h"

/* SQL for the schema's name, with this session's temporary one as pg_temp. */
#define SCHEMA_NAME(oid)                                                      \
	"CASE " oid " WHEN pg_my_temp_schema() THEN 'pg_temp' ELSE"               \
	" (SELECT nspname FROM pg_namespace WHERE oid = " oid ") END"

extern List *catalog_query(Connection *connection, const char *format, ...)
	pg_attribute_printf(2, 3);
extern const char *catalog_since(const Connection *connection, int major,
								 const char *sql, const char *before);
extern char *oid_array(List *oids);
extern void report_catalog_changed(void);

extern HTAB *oid_map_create(int expected);
extern void oid_map_put(HTAB *map, Oid oid, void *value);
extern void *oid_map_get(HTAB *map, Oid oid);

#endif /* STARLOAD_CATALOG_H */
