/*
 * business_key.h
 *	  What a table's unique indexes say about its business key.
 */
#ifndef STARLOAD_LOAD_BUSINESS_KEY_H
#define STARLOAD_LOAD_BUSINESS_KEY_H

#include "nodes/bitmapset.h"
#include "nodes/pg_list.h"
#include "nodes/primnodes.h"
#include "utils/rel.h"

typedef struct UniqueKey
{
	List *columns; /* attribute numbers; 0 for an expression */
	Bitmapset *set;
	bool whole; /* not partial, and no column was ignored */
} UniqueKey;

static inline Form_pg_attribute
column_of(Relation table, AttrNumber column)
{
	return TupleDescAttr(RelationGetDescr(table), column - 1);
}

extern List *unique_keys(Relation table, const Bitmapset *surrogates,
						 const Bitmapset *ignored);
extern List *key_from_names(Relation table, const char *names,
							const Bitmapset *ignored);
extern void require_key_type(Relation table, AttrNumber column);
extern char *column_list(Relation table, List *columns);
extern bool column_has_default(Relation table, AttrNumber column);

/* members.c */
extern Expr *member_predicate(Relation table, List *key,
							  const Bitmapset *history,
							  const Bitmapset *unless);
extern char *member_condition(Relation table, Expr *predicate);

#endif /* STARLOAD_LOAD_BUSINESS_KEY_H */
