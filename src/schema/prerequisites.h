/*
 * prerequisites.h
 *	  What tables need before they can exist in another database.
 */
#ifndef STARLOAD_SCHEMA_PREREQUISITES_H
#define STARLOAD_SCHEMA_PREREQUISITES_H

#include "schema/ddl_script.h"

/*
 * The queries about one kind of object.  In each, (TABLE o) is the object's
 * OID.  They run on the source.
 */
typedef struct ObjectQueries
{
	Oid catalog;
	const char *missing;	/* one value: a condition that tests the target */
	const char *statements; /* a row for each; none if it cannot be created */
	const char *parts; /* catalog and OID of parts with needs of their own */
	const char
		*mentions; /* catalog and OID of what it seems to use when run */
} ObjectQueries;

/* prerequisite_sql.c */
extern const ObjectQueries *object_queries(Oid catalog);

/* prerequisites.c */
extern void prerequisites_prepare_tables(DdlScript *script);
extern List *prerequisites_compare(TableSet *set, const char *target_schema);
extern void prerequisites_prepare_columns(DdlScript *script, List *columns);
extern void prerequisites_write_for(DdlScript *script, const Table *table);
extern void prerequisites_write_rest(DdlScript *script);

#endif /* STARLOAD_SCHEMA_PREREQUISITES_H */
