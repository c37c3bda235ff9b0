/*
 * table_set.h
 *	  The tables that a call names, with those that foreign keys add, in order.
 *
 * OIDs are the source database's.  Reading a set takes no lock on a table.
 */
#ifndef STARLOAD_SCHEMA_TABLE_SET_H
#define STARLOAD_SCHEMA_TABLE_SET_H

#include "connect/connection.h"
#include "schema/table.h"

typedef enum Follow
{
	FOLLOW_PARENTS,
	FOLLOW_CHILDREN,
	FOLLOW_NONE
} Follow;

/* The words for Follow, ending with NULL. */
extern const char *const follow_words[];

typedef struct TableSet
{
	Connection *connection;
	List *roots;  /* Table, parents first; ties by name */
	List *tables; /* Table: the members of each root in turn */
	struct HTAB *by_oid;
	List *sequences; /* Sequence; NIL until model_read() */
} TableSet;

extern TableSet *tableset_read(Connection *connection, const char *tables,
							   const char *extra, Follow follow);
extern TableSet *tableset_read_locked(Connection *remote, const char *tables,
									  const char *extra, Follow follow);
extern List *table_oids(List *tables);
extern Table *tableset_find(const TableSet *set, Oid oid);

#endif /* STARLOAD_SCHEMA_TABLE_SET_H */
