/*
 * foreign_key.h
 *	  A foreign key, declared or not.
 */
#ifndef STARLOAD_FKEY_FOREIGN_KEY_H
#define STARLOAD_FKEY_FOREIGN_KEY_H

#include "access/attnum.h"
#include "nodes/pg_list.h"

/* For a key on a server, OIDs and column numbers are that server's. */
typedef struct ForeignKey
{
	Oid oid;		  /* InvalidOid if it is not declared */
	Oid derived_from; /* the key that a partition has this one from, if any */
	char *name;
	Oid child;
	Oid parent;
	Oid index; /* the parent's unique index; InvalidOid if not built yet */
	int ncolumns;
	AttrNumber child_columns[INDEX_MAX_KEYS];
	AttrNumber parent_columns[INDEX_MAX_KEYS];
	bool match_full;
	bool deferrable;
	bool enforced;
	bool validated;
	bool temporal;
	char on_delete; /* FKCONSTR_ACTION_* */
	char on_update;
} ForeignKey;

extern ForeignKey *foreign_key_read(Oid constraint);
extern ForeignKey *foreign_key_read_root(Oid constraint);
extern List *foreign_keys_of(Oid relid);
extern List *foreign_keys_to(List *relids);
extern bool foreign_key_has_column(const ForeignKey *key, AttrNumber column);
extern bool column_is_in_foreign_key(Oid relid, AttrNumber column);
extern char *key_for_error(Oid relid, const AttrNumber *columns, int ncolumns,
						   const char *values);

#endif /* STARLOAD_FKEY_FOREIGN_KEY_H */
