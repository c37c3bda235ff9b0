/*
 * foreign_key.h
 *	  A local foreign key, as pg_constraint describes it.
 */
#ifndef STARLOAD_FOREIGN_KEY_H
#define STARLOAD_FOREIGN_KEY_H

#include "access/attnum.h"
#include "nodes/pg_list.h"

typedef struct ForeignKey
{
	Oid oid; /* InvalidOid if it is not declared yet */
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
	bool temporal;
	char on_delete; /* FKCONSTR_ACTION_* */
} ForeignKey;

extern ForeignKey *foreign_key_read(Oid constraint);
extern List *foreign_keys_of(Oid relid);

#endif /* STARLOAD_FOREIGN_KEY_H */
