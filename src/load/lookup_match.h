/*
 * lookup_match.h
 *	  Which columns of the dimension and of the source a lookup compares.
 */
#ifndef STARLOAD_LOAD_LOOKUP_MATCH_H
#define STARLOAD_LOAD_LOOKUP_MATCH_H

#include "load/plan.h"

/* A lookup while it is planned. */
typedef struct LookupDraft
{
	LoadPlan *plan;
	Lookup *lookup;
	Relation dimension;
	const char *label;
	List *keys; /* UniqueKey: those that could be its business key */
} LookupDraft;

extern const LoadSpec *sibling_spec(const LoadPlan *plan, Oid relid);
extern List *namesakes(List *columns, TupleDesc from, TupleDesc to,
					   const char *owner);
extern void choose_matches(LookupDraft *draft);

#endif /* STARLOAD_LOAD_LOOKUP_MATCH_H */
