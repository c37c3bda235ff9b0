/*
 * link.h
 *	  A foreign key followed in one direction.
 */
#ifndef STARLOAD_SUBSET_LINK_H
#define STARLOAD_SUBSET_LINK_H

#include "base/statement.h"
#include "subset/reference.h"

typedef enum Direction
{
	DOWN, /* to the rows that reference these */
	UP	  /* to the rows that these reference */
} Direction;

typedef struct Link
{
	const Reference *reference;
	Direction direction;
	const ReferenceEnd *from;
	const ReferenceEnd *to;
	const char *condition; /* that the child's row must meet, or NULL */
	bool joinable;		   /* can links_join() follow it? */
} Link;

/* Receives a row that was reached, and its link's index in the group. */
typedef void (*ReachedRow)(int link, Oid table, ItemPointer tid, void *arg);

extern Link *link_make(const Connection *source, const Reference *reference,
					   Direction direction, const char *condition);
extern const char *link_from_alias(const Link *link);
extern bool link_is_cyclic(const Link *link);
extern List *links_group(List *links);
extern char *links_query(List *group, const char *condition);
extern char *link_pairs_query(const Link *link, const char *condition);
extern void subset_query(const SubsetSpec *spec, const char *sql,
						 const char *label, RowCallback callback, void *arg);

#endif /* STARLOAD_SUBSET_LINK_H */
