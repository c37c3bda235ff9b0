/*
 * order.c
 *	  The order in which many loads run.
 *
 * A load waits for the tables that its foreign keys reference and for those
 * that it looks keys up in.  schema/order.c sorts that graph and finds its
 * cycles.  We take edges out of each cycle and sort again, until none is left.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_inherits.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/names.h"
#include "schema/catalog.h"
#include "schema/order.h"
#include "star/passes.h"
#include "star/order.h"

typedef struct LoadNode
{
	Table table; /* first, so that depends_on leads to other LoadNodes */
	StarLoad *load;
	List *members;	 /* OIDs of the target and its descendants */
	List *looked_up; /* LoadNode: the parents that lookups read */
} LoadNode;

static LoadNode *
make_node(StarLoad *load, HTAB *by_member)
{
	LoadNode *node = palloc0(sizeof(LoadNode));

	node->load = load;
	node->table.qualified = relation_name(load->spec->target);
	node->members =
		find_all_inheritors(load->spec->target, AccessShareLock, NULL);
	foreach_oid(member, node->members)
		oid_map_put(by_member, member, node);
	return node;
}

/* Add to parents the other load, if there is one, that fills relid. */
static List *
add_parent(List *parents, const LoadNode *child, HTAB *by_member, Oid relid)
{
	LoadNode *parent = oid_map_get(by_member, relid);

	return parent && parent != child ? lappend(parents, parent) : parents;
}

static void
find_parents(LoadNode *node, HTAB *by_member)
{
	List *parents;

	if (!node->load->idle)
		node->load->lookup_tables = load_lookup_tables(node->load->spec);
	foreach_oid(relid, node->load->lookup_tables)
		node->looked_up = add_parent(node->looked_up, node, by_member, relid);

	parents = list_copy(node->looked_up);
	foreach_oid(oid, node->members)
	{
		/* A partition, or a table that nothing looks up, is not locked yet. */
		Relation member = try_relation_open(oid, AccessShareLock);

		if (member == NULL)
			continue;
		foreach_ptr(ForeignKeyCacheInfo, key, RelationGetFKeyList(member))
			parents = add_parent(parents, node, by_member, key->confrelid);
		relation_close(member, AccessShareLock);
	}
	node->table.depends_on = parents;
}

/*
 * Stop waiting for the cycle's tables past a step that no lookup reads.  Such
 * a foreign key may be deferred or NULL; if it is neither, its check fails.
 */
static bool
drop_unread_parents(LoadNode *node, int past_step)
{
	int before = list_length(node->table.depends_on);
	ListCell *cell;

	foreach(cell, node->table.depends_on)
	{
		const Table *parent = lfirst(cell);

		if (parent->cycle == node->table.cycle && parent->step > past_step &&
			!list_member_ptr(node->looked_up, parent))
			node->table.depends_on =
				foreach_delete_current(node->table.depends_on, cell);
	}
	return list_length(node->table.depends_on) < before;
}

static bool
postpone_one_lookup(LoadNode *node)
{
	ListCell *cell;

	foreach(cell, node->table.depends_on)
	{
		LoadNode *parent = lfirst(cell);

		if (parent->table.cycle == node->table.cycle &&
			star_postpone_lookups(node->load, parent->members))
		{
			node->table.depends_on =
				list_delete_cell(node->table.depends_on, cell);
			return true;
		}
	}
	return false;
}

static void
refuse_cycle(const LoadNode *node)
{
	foreach_ptr(Table, table, node->table.depends_on)
		if (table->cycle == node->table.cycle)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("the lookups of %s and %s form a cycle",
					   node->table.qualified, table->qualified),
				errdetail(
					"None of its tables can be loaded first and be completed afterwards."),
				errhint(
					"Give one of them a \"key\", and let its foreign key column in the cycle be NULL."));
}

/* The ways to open a cycle, from the least intrusive. */
typedef enum Remedy
{
	KEEP_NAME_ORDER, /* which is how load_order() lists a cycle */
	FOLLOW_LOOKUPS,
	LOAD_TWICE,
	REFUSE
} Remedy;

static bool
try_remedy(LoadNode *node, Remedy remedy)
{
	if (remedy == REFUSE)
		refuse_cycle(node);
	if (remedy == LOAD_TWICE)
		return postpone_one_lookup(node);
	return drop_unread_parents(
		node, remedy == KEEP_NAME_ORDER ? node->table.step : 0);
}

/* Take edges out of each cycle.  Returns false if there is no cycle. */
static bool
open_cycles(List *nodes)
{
	Bitmapset *opened = NULL;

	for (Remedy remedy = KEEP_NAME_ORDER; remedy <= REFUSE; remedy++)
	{
		/*
		 * A remedy applies only to cycles that no milder one has opened.  A
		 * second pass is costly, so at most one table of a cycle gets it
		 * before the next sort.
		 */
		Bitmapset *earlier = bms_copy(opened);

		foreach_ptr(LoadNode, node, nodes)
		{
			int cycle = node->table.cycle;

			if (cycle != 0 &&
				!bms_is_member(cycle,
							   remedy == LOAD_TWICE ? opened : earlier) &&
				try_remedy(node, remedy))
				opened = bms_add_member(opened, cycle);
		}
	}
	return opened != NULL;
}

/*
 * Return a List of StarLoad in the order to run them in.  The loads have their
 * locks but need no source yet, and no two of them fill the same table.
 */
List *
star_order(List *loads)
{
	HTAB *by_member = oid_map_create(list_length(loads));
	List *nodes = NIL;
	List *ordered = NIL;

	foreach_ptr(StarLoad, load, loads)
		nodes = lappend(nodes, make_node(load, by_member));
	foreach_ptr(LoadNode, node, nodes)
		find_parents(node, by_member);
	do
	{
		sort_tables_by_name(nodes);
		order_parents_first(nodes);
	} while (open_cycles(nodes));

	foreach_ptr(LoadNode, node, nodes)
		ordered = lappend(ordered, node->load);
	return ordered;
}
