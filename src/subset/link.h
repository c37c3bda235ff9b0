/*
 * link.h
 *	  A foreign key as a way from some rows to others.
 */
#ifndef STARLOAD_SUBSET_LINK_H
#define STARLOAD_SUBSET_LINK_H

#include "copy/plan.h"
#include "fkey/foreign_key.h"

typedef enum Direction
{
	DOWN, /* to the rows that reference these */
	UP	  /* to the rows that these reference */
} Direction;

#define DIRECTIONS 2

/* What a condition calls the table that a link starts from. */
#define LINK_FROM "known"

typedef struct Link
{
	Direction direction;
	Table *from;
	Table *to;
	List *columns; /* Column: those of "from" that the join uses */
	Oid constraint;
	const ForeignKey *key; /* set if links_join() can follow it */
	const char *join;	   /* NULL until links_read_joins() */
} Link;

extern List *links_make(const CopyPlan *plan);
extern void links_read_joins(const CopyPlan *plan, List *links);
extern List *links_group(List *links);
extern char *links_query(List *group, const char *condition);

#endif /* STARLOAD_SUBSET_LINK_H */
