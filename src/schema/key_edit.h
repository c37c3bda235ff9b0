/*
 * key_edit.h
 *	  The entries of "links": foreign keys that a call adds, cuts or widens.
 */
#ifndef STARLOAD_SCHEMA_KEY_EDIT_H
#define STARLOAD_SCHEMA_KEY_EDIT_H

#include "utils/jsonb.h"

#include "connect/connection.h"

/* OIDs are the source's, and column names are as its catalog spells them. */
typedef struct KeyEdit
{
	const char *label; /* "from", as it was written */
	Oid child;
	List *columns; /* C strings */
	bool cut;
	bool down;

	/* For a key that is added */
	Oid parent;
	List *parent_columns; /* C strings */
	char *where;		  /* as it was written, or NULL */

	/* Otherwise, the declared keys on those columns */
	List *constraints; /* OIDs */
	List *parents;	   /* the OID of the table that each references */
} KeyEdit;

extern List *key_edits_read(Connection *connection, Jsonb *links);
extern const KeyEdit *key_edit_of(List *edits, Oid constraint);

#endif /* STARLOAD_SCHEMA_KEY_EDIT_H */
