/*
 * foreign_key.h
 *	  A local foreign key, as pg_constraint describes it.
 */
#ifndef STARLOAD_FKEY_FOREIGN_KEY_H
#define STARLOAD_FKEY_FOREIGN_KEY_H

#include "access/attnum.h"
#include "nodes/pg_list.h"

typedef struct ForeignKey
{
	Oid oid;		  /* InvalidOid if it is not declared yet */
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
	Oid operators[INDEX_MAX_KEYS]; /* parent = child; set if declared */
	char on_delete;				   /* FKCONSTR_ACTION_* */
	char on_update;
} ForeignKey;

extern ForeignKey *foreign_key_read(Oid constraint);
extern List *foreign_keys_of(Oid relid);
extern bool foreign_key_has_column(const ForeignKey *key, AttrNumber column);
extern bool column_is_in_foreign_key(Oid relid, AttrNumber column);

#endif /* STARLOAD_FKEY_FOREIGN_KEY_H */
