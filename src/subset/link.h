/*
 * link.h
 *	  A foreign key followed in one direction.
 */
#ifndef STARLOAD_SUBSET_LINK_H
#define STARLOAD_SUBSET_LINK_H

#include "fkey/foreign_key.h"
#include "schema/model.h"

typedef enum Direction
{
	DOWN, /* to the rows that reference these */
	UP	  /* to the rows that these reference */
} Direction;

#define DIRECTIONS 2

typedef struct Link
{
	Direction direction;
	Table *from;
	Table *to;
	Oid constraint;
	ForeignKey *key;   /* NULL on a server */
	List *columns;	   /* Column: those of "from" that the key has */
	bool joinable;	   /* can links_join() follow it? */
	const char *match; /* NULL until links_read_matches() */
} Link;

extern List *links_make(const Connection *source, List *constraints);
extern void links_read_matches(Connection *source, List *links);
extern const char *link_from_alias(const Link *link);
extern List *links_group(List *links);
extern char *links_query(List *group, const char *condition);

#endif /* STARLOAD_SUBSET_LINK_H */
