/*
 * walk.c
 *	  Following inheritance and foreign keys through the catalogs.
 *
 * A walk is breadth first and asks the catalogs' indexes about one frontier
 * at a time, so a few tables in a big database cost little.  Once it proves
 * wide or deep, one scan of all links is cheaper than going on like that.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/compat.h"
#include "schema/catalog.h"
#include "schema/key_edit.h"
#include "schema/walk.h"

#define MAX_INDEXED_ROUNDS 16

#define INHERITANCE_SQL(condition)                                            \
	"SELECT inhrelid, inhparent, 0::oid FROM pg_inherits"                     \
	" WHERE NOT inhdetachpending AND (" condition ") ORDER BY inhseqno"

/* The copies that partitions have of a key would only repeat its link. */
#define FOREIGN_KEY_SQL(condition)                                            \
	"SELECT conrelid, confrelid, oid FROM pg_constraint"                      \
	" WHERE contype = 'f' AND conparentid = 0 AND " condition

static Vertex *
vertex_of(Walker *walker, Oid oid)
{
	Vertex *vertex = oid_map_get(walker->vertices, oid);

	if (vertex == NULL)
	{
		vertex = palloc0(sizeof(Vertex));
		vertex->table.oid = oid;
		oid_map_put(walker->vertices, oid, vertex);
	}
	return vertex;
}

static void
add_link(Vertex *from, LinkKind kind, Vertex *to)
{
	from->links[kind] = lappend(from->links[kind], to);
}

/* Add the links of an entry of "links" that no catalog has. */
static void
add_edit(Walker *walker, const KeyEdit *edit)
{
	Vertex *child = vertex_of(walker, edit->child);
	List *parents = edit->parents;

	if (OidIsValid(edit->parent))
	{
		add_link(child, LINK_REFERENCES, vertex_of(walker, edit->parent));
		add_link(vertex_of(walker, edit->parent), LINK_REFERENCED_BY, child);
		parents = list_make1_oid(edit->parent);
	}
	if (edit->down)
		foreach_oid(parent, parents)
			add_link(vertex_of(walker, parent), LINK_BRINGS, child);
}

/*
 * Only a walker that goes downwards can follow LINK_REFERENCED_BY.  No index
 * serves that, so it reads all links at once.
 */
Walker *
walker_create(Connection *connection, List *edits, bool downwards,
			  int expected)
{
	Walker *walker = palloc0(sizeof(Walker));

	walker->connection = connection;
	walker->downwards = downwards;
	walker->vertices = oid_map_create(expected);
	walker->edits = edits;
	foreach_ptr(const KeyEdit, edit, edits)
		add_edit(walker, edit);
	return walker;
}

List *
walker_vertices(Walker *walker, List *oids)
{
	List *vertices = NIL;

	foreach_oid(oid, oids)
		vertices = lappend(vertices, vertex_of(walker, oid));
	return vertices;
}

/* Is the current query the one that brings this vertex's links? */
static bool
is_loading(const Walker *walker, const Vertex *vertex)
{
	if (vertex->loaded_in == 0)
		return walker->loaded_all;
	return vertex->loaded_in == walker->rounds;
}

/* Add the links that a query gives, as the OIDs of two tables and a key. */
static void
add_links(Walker *walker, const TextQuery *query, LinkKind forward,
		  LinkKind backward)
{
	List *oids = connection_run_oids(walker->connection, query, 3);

	for (int i = 0; i < list_length(oids); i += 3)
	{
		Vertex *from = vertex_of(walker, list_nth_oid(oids, i));
		Vertex *to = vertex_of(walker, list_nth_oid(oids, i + 1));
		const KeyEdit *edit =
			key_edit_of(walker->edits, list_nth_oid(oids, i + 2));

		if (edit != NULL && edit->cut)
		{
			if (is_loading(walker, from))
				add_link(from, LINK_CUT, to);
			continue;
		}
		if (is_loading(walker, from))
			add_link(from, forward, to);
		if (backward == LINK_HEIRS ? is_loading(walker, to) :
									 walker->downwards)
			add_link(to, backward, from);
	}
	list_free(oids);
}

static void
read_links(Walker *walker, const TextQuery *inheritance,
		   const TextQuery *foreign_keys)
{
	add_links(walker, inheritance, LINK_INHERITS, LINK_HEIRS);
	add_links(walker, foreign_keys, LINK_REFERENCES, LINK_REFERENCED_BY);
}

static void
load_frontier(Walker *walker, List *frontier)
{
	List *oids = NIL;

	if (walker->loaded_all)
		return;
	walker->rounds++;
	if (walker->queries >= MAX_INDEXED_ROUNDS ||
		list_length(frontier) > MANY_TABLES || walker->downwards)
	{
		walker->loaded_all = true;
		read_links(walker, &(TextQuery){INHERITANCE_SQL("true")},
				   &(TextQuery){FOREIGN_KEY_SQL("true")});
		return;
	}

	foreach_ptr(Vertex, vertex, frontier)
	{
		if (vertex->loaded_in == 0)
		{
			vertex->loaded_in = walker->rounds;
			oids = lappend_oid(oids, vertex->table.oid);
		}
	}
	if (oids == NIL)
		return;
	walker->queries++;
	read_links(
		walker,
		query_of_oids(
			INHERITANCE_SQL("inhrelid = ANY ($1) OR inhparent = ANY ($1)"),
			oids),
		query_of_oids(FOREIGN_KEY_SQL("conrelid = ANY ($1)"), oids));
}

static List *
add_unvisited(Walker *walker, List *frontier, List *vertices)
{
	foreach_ptr(Vertex, vertex, vertices)
	{
		if (vertex->visit != walker->visit && !vertex->excluded)
		{
			vertex->visit = walker->visit;
			frontier = lappend(frontier, vertex);
		}
	}
	return frontier;
}

/* The vertices given and all that they lead to, once each, nearest first. */
List *
walk_links(Walker *walker, List *from, int along)
{
	List *reached = NIL;
	List *frontier;

	walker->visit++;
	frontier = add_unvisited(walker, NIL, from);
	while (frontier != NIL)
	{
		List *next = NIL;

		CHECK_FOR_INTERRUPTS();
		load_frontier(walker, frontier);
		foreach_ptr(const Vertex, vertex, frontier)
		{
			for (int link = 0; link < LINK_KINDS; link++)
				if (along & ALONG(link))
					next = add_unvisited(walker, next, vertex->links[link]);
		}
		reached = list_concat(reached, frontier);
		list_free(frontier);
		frontier = next;
	}
	return reached;
}
