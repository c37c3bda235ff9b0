/*
 * link_join.h
 *	  Following foreign keys of local tables with our own join.
 */
#ifndef STARLOAD_SUBSET_LINK_JOIN_H
#define STARLOAD_SUBSET_LINK_JOIN_H

#include "utils/snapshot.h"

#include "subset/link.h"
#include "subset/row_set.h"

extern bool links_join(List *group, RowSet *known, Snapshot snapshot,
					   ReachedRow reached, void *arg);

#endif /* STARLOAD_SUBSET_LINK_JOIN_H */
