/*
 * table_list.h
 *	  From the text of a table list to the tables that it names.
 */
#ifndef STARLOAD_SCHEMA_TABLE_LIST_H
#define STARLOAD_SCHEMA_TABLE_LIST_H

#include "connect/connection.h"

#define DESCRIBE_TABLES                                                       \
	"SELECT oid, relnamespace, relname, relkind, relispartition FROM pg_class"

extern Oid table_list_find(Connection *connection, const char *text,
						   const char *argument);
extern List *table_list_resolve(Connection *connection, const char *text,
								const char *argument, List **described);

#endif /* STARLOAD_SCHEMA_TABLE_LIST_H */
