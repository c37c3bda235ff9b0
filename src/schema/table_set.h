/*
 * table_set.h
 *	  The tables that a call names, with those that foreign keys add, in order.
 *
 * OIDs are the source database's.  Reading a set takes no lock on a table.
 */
#ifndef STARLOAD_SCHEMA_TABLE_SET_H
#define STARLOAD_SCHEMA_TABLE_SET_H

#include "connect/connection.h"

typedef enum Follow
{
	FOLLOW_PARENTS,
	FOLLOW_CHILDREN,
	FOLLOW_NONE
} Follow;

/* The words for Follow, ending with NULL. */
extern const char *const follow_words[];

/* Why a table is in a set.  The first reason that applies wins. */
typedef enum Reason
{
	REASON_ABSENT,
	REASON_NAMED, /* it, or a member of its tree, is in the list */
	REASON_CHILD, /* the walk down reached it */
	REASON_EXTRA, /* it is in the second list */
	REASON_PARENT /* the walk up reached it */
} Reason;

/* A table, a partition or an inheritance child. */
typedef struct Table
{
	Oid oid;
	char *schema;
	char *name;
	char *qualified; /* quoted, with the schema */
	char kind;		 /* RELKIND_*; only a non-root can be foreign */
	bool is_partition;
	Reason reason;
	bool extra;			/* is its tree in the second list? */
	struct Table *root; /* itself, for a root; of several, the last by name */
	List *inherits;		/* Table: direct parents in the set, as declared */
	List *heirs;		/* Table: direct partitions or children, by name */

	/* Roots only */
	List *members;	  /* Table whose root this is, itself first */
	List *depends_on; /* other roots that the tree references, by name */
	bool references_itself;
	int step;  /* from 1 */
	int level; /* from 0 */
	int cycle; /* from 1; 0 outside a cycle */

	struct TableDefinition *definition; /* NULL until model_read() */
} Table;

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
extern TableSet *tableset_of_oids(Connection *connection, List *oids,
								  Follow follow);
extern List *table_oids(List *tables);
extern Table *tableset_find(const TableSet *set, Oid oid);

#endif /* STARLOAD_SCHEMA_TABLE_SET_H */
