/*
 * walk.h
 *	  Following inheritance and foreign keys through the catalogs.
 */
#ifndef STARLOAD_SCHEMA_WALK_H
#define STARLOAD_SCHEMA_WALK_H

#include "connect/connection.h"
#include "schema/table.h"

typedef enum LinkKind
{
	LINK_INHERITS,
	LINK_HEIRS,
	LINK_REFERENCES,
	LINK_REFERENCED_BY,
	LINK_CUT,	 /* to the parent of a key that "links" cuts */
	LINK_BRINGS, /* to the child of a key that it follows down */
	LINK_KINDS
} LinkKind;

#define ALONG(link) (1 << (link))

/* A table that the walk has met, in the set or not. */
typedef struct Vertex
{
	Table table; /* first, so that a Table leads back here */
	List *links[LINK_KINDS];
	bool excluded; /* no walk enters it */
	int loaded_in; /* the round that read its links by index, if any */
	int visit;	   /* the last walk that came by */
	List *roots;   /* Table: the roots in the set that are above it */
} Vertex;

typedef struct Walker
{
	Connection *connection;
	struct HTAB *vertices;
	List *edits; /* KeyEdit */
	bool downwards;
	bool loaded_all;
	int rounds;	 /* frontiers so far */
	int queries; /* and those of them that needed the catalogs */
	int visit;
} Walker;

extern Walker *walker_create(Connection *connection, List *edits,
							 bool downwards, int expected);
extern List *walker_vertices(Walker *walker, List *oids);
extern List *walk_links(Walker *walker, List *from, int along);

#endif /* STARLOAD_SCHEMA_WALK_H */
