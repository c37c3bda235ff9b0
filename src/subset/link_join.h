/*
 * link_join.h
 *	  Following foreign keys of local tables with our own join.
 */
#ifndef STARLOAD_SUBSET_LINK_JOIN_H
#define STARLOAD_SUBSET_LINK_JOIN_H

#include "subset/link.h"

/* Receives a row that was reached, and its link's place in the group. */
typedef void (*ReachedRow)(int link, Oid table, ItemPointer position,
						   void *arg);

extern const ForeignKey *link_joinable_key(const TableConstraint *constraint);
extern bool links_join(const CopyPlan *plan, List *group, RowSet *known,
					   ReachedRow reached, void *arg);

#endif /* STARLOAD_SUBSET_LINK_JOIN_H */
