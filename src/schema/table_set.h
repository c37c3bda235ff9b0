/*
 * table_set.h
 *	  The tables that a call names, with those that foreign keys add, in order.
 *
 * OIDs are the source database's.  Reading a set takes no lock on a table.
 */
#ifndef STARLOAD_SCHEMA_TABLE_SET_H
#define STARLOAD_SCHEMA_TABLE_SET_H

#include "utils/jsonb.h"

#include "connect/connection.h"
#include "schema/table.h"

typedef enum Follow
{
	FOLLOW_PARENTS,
	FOLLOW_CHILDREN,
	FOLLOW_DESCENDANTS,
	FOLLOW_NONE
} Follow;

/* The words for Follow, ending with NULL. */
extern const char *const follow_words[];

static inline bool
follows_down(Follow follow)
{
	return follow == FOLLOW_CHILDREN || follow == FOLLOW_DESCENDANTS;
}

/* Pointers hold the SQL argument of the same name, or NULL. */
typedef struct TableChoice
{
	const char *tables;
	const char *whole; /* these join with their parents, not their children */
	const char *exclude;
	Jsonb *links;
	Follow follow;

	/*
	 * Does the call copy or change rows?  Then no partition or child may stand
	 * for its tree, and a key that is cut still orders its tables.
	 */
	bool acts_on_rows;
} TableChoice;

typedef struct TableSet
{
	Connection *connection;
	List *roots;  /* Table, parents first; ties by name */
	List *tables; /* Table: the members of each root in turn */
	struct HTAB *by_oid;
	List *edits;	 /* KeyEdit */
	List *sequences; /* Sequence; NIL until model_read() */

	/* Who owns a copy of it; see ddl_new_owner() */
	const char *new_owner; /* of everything, or NULL */
	bool keeps_owners;	   /* otherwise, the roles of the same names? */
	List *ownerless;	   /* descriptions of code that has no role here */
} TableSet;

extern TableSet *tableset_read(Connection *connection,
							   const TableChoice *choice);
extern TableSet *tableset_read_locked(Connection *remote,
									  const TableChoice *choice);
extern List *table_oids(List *tables);
extern Table *tableset_find(const TableSet *set, Oid oid);
extern Table *tableset_named(const TableSet *set, const char *text,
							 const char *argument);

#endif /* STARLOAD_SCHEMA_TABLE_SET_H */
