/*
 * link_pairs.h
 *	  All pairs of rows that a link joins, in a temporary file.
 */
#ifndef STARLOAD_SUBSET_LINK_PAIRS_H
#define STARLOAD_SUBSET_LINK_PAIRS_H

#include "subset/link.h"

typedef struct LinkPairs LinkPairs;

extern LinkPairs *link_pairs_read(const SubsetSpec *spec, const Link *link,
								  int number);
extern void link_pairs_follow(LinkPairs *pairs, Oid table, ItemPointer tid,
							  ReachedRow reached, void *arg);
extern void link_pairs_close(LinkPairs *pairs);

#endif /* STARLOAD_SUBSET_LINK_PAIRS_H */
