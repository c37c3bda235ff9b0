/*
 * traversal.h
 *	  Following links from row to row until they reach nothing new.
 */
#ifndef STARLOAD_SUBSET_TRAVERSAL_H
#define STARLOAD_SUBSET_TRAVERSAL_H

#include "base/progress.h"
#include "subset/link.h"

/* Receives a row that a link reached.  Returns whether to go on from it. */
typedef bool (*RowJudge)(const Link *link, Oid table, ItemPointer tid,
						 void *arg);

typedef struct TraversalSpec
{
	const SubsetSpec *subset;
	List *references; /* all of the subset's */
	List *links;
	Direction direction; /* that most of the links have */
	Progress *progress;
	RowJudge judge;
	void *arg;
} TraversalSpec;

extern void traverse(const TraversalSpec *spec);

#endif /* STARLOAD_SUBSET_TRAVERSAL_H */
