/*
 * catalog.h
 *	  Helpers for set-based catalog queries.
 */
#ifndef STARLOAD_SCHEMA_CATALOG_H
#define STARLOAD_SCHEMA_CATALOG_H

#include "utils/hsearch.h"

#include "connect/connection.h"

/* Beyond this many tables, a scan of a catalog beats probing its index. */
#define MANY_TABLES 500

/* SQL for the schema's name, with this session's temporary one as pg_temp. */
#define SCHEMA_NAME(oid)                                                      \
	"CASE " oid " WHEN pg_my_temp_schema() THEN 'pg_temp' ELSE"               \
	" (SELECT nspname FROM pg_namespace WHERE oid = " oid ") END"

/* SQL for an array of options as WITH (...) lists them; NULL for none. */
#define OPTION_LIST(prefix, array)                                            \
	"CASE WHEN " array " IS NOT NULL THEN (SELECT string_agg(format('" prefix \
	"%%I=%%L', split_part(option, '=', 1),"                                   \
	" substr(option, strpos(option, '=') + 1)), ', ')"                        \
	" FROM unnest(" array ") AS option) END"

/* SQL for the tablespace of pg_class c; NULL for the database's. */
#define TABLESPACE_NAME                                                       \
	"CASE WHEN c.reltablespace <> 0 THEN"                                     \
	" (SELECT spcname FROM pg_tablespace WHERE oid = c.reltablespace) END"

/* Arguments for concat(): the options in pg_sequence, without defaults. */
#define SEQUENCE_OPTIONS                                                       \
	"  ' INCREMENT BY ' || nullif(seqincrement, 1),"                           \
	"  CASE WHEN seqincrement < 0 OR seqmin <> 1"                              \
	"   THEN ' MINVALUE ' || seqmin END,"                                      \
	"  CASE WHEN seqincrement < 0 OR seqmax <> CASE seqtypid::regtype"         \
	"    WHEN 'int2'::regtype THEN 32767 WHEN 'int4'::regtype THEN 2147483647" \
	"    ELSE 9223372036854775807 END THEN ' MAXVALUE ' || seqmax END,"        \
	"  ' START WITH ' || seqstart, ' CACHE ' || nullif(seqcache, 1),"          \
	"  CASE WHEN seqcycle THEN ' CYCLE' END"

extern List *catalog_query(Connection *connection, const char *format, ...)
	pg_attribute_printf(2, 3);
extern TextQuery *query_of_oids(const char *sql, List *oids);
extern List *catalog_query_of(Connection *connection, List *oids,
							  const char *format, ...)
	pg_attribute_printf(3, 4);
extern List *catalog_query_covering(Connection *connection, List *oids,
									const char *column, const char *start);
extern const char *catalog_since(const Connection *connection, int major,
								 const char *sql, const char *before);
extern char *oid_array(List *oids);
extern HTAB *catalog_comments(Connection *connection, const char *catalog,
							  List *rows);
extern void report_catalog_changed(void);
extern Oid sequence_owning_table(Oid sequence);

extern HTAB *oid_map_create(int expected);
extern void oid_map_put(HTAB *map, Oid oid, void *value);
extern void *oid_map_get(HTAB *map, Oid oid);

#endif /* STARLOAD_SCHEMA_CATALOG_H */
