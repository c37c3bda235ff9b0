/*
 * link.c
 *	  A foreign key as a way from some rows to others.
 *
 * Rows are joined as the key's triggers would join them: with its own
 * operators, under the parent's collation, and without inheritance children.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/sql.h"
#include "schema/catalog.h"
#include "subset/link.h"
#include "subset/link_join.h"

#define MAX_LINKS_IN_QUERY 32

/*
 * For each key, its join with the parent called "known" and the child "found",
 * then the reverse.  Both sides are cast to the operator's own types, so that
 * no other operator of that name fits better.
 */
static const char joins_query[] =
	"SELECT string_agg('known.' || parent || ' found.' || child, ' AND '),"
	"       string_agg('found.' || parent || ' known.' || child, ' AND ')"
	" FROM unnest($1) WITH ORDINALITY AS wanted (oid, position)"
	" JOIN pg_constraint k ON k.oid = wanted.oid"
	" CROSS JOIN unnest(k.conkey, k.confkey, k.conpfeqop) AS part (c, p, op)"
	" JOIN pg_attribute c ON c.attrelid = k.conrelid AND c.attnum = part.c"
	" JOIN pg_attribute p ON p.attrelid = k.confrelid AND p.attnum = part.p"
	" JOIN pg_operator o ON o.oid = part.op"
	" JOIN pg_type l ON l.oid = o.oprleft"
	" JOIN pg_type r ON r.oid = o.oprright"
	" LEFT JOIN pg_collation co"
	"   ON co.oid = p.attcollation AND co.oid <> c.attcollation"
	" CROSS JOIN LATERAL (SELECT"
	"   concat(quote_ident(p.attname),"
	"     CASE WHEN l.oid <> p.atttypid THEN"
	"       format('::%s.%I', l.typnamespace::regnamespace, l.typname) END,"
	"     format(' OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname))"
	"     AS parent,"
	"   concat(quote_ident(c.attname),"
	"     CASE WHEN r.oid <> c.atttypid THEN"
	"       format('::%s.%I', r.typnamespace::regnamespace, r.typname) END,"
	"     ' COLLATE ' || co.collnamespace::regnamespace || '.' ||"
	"       quote_ident(co.collname)) AS child) AS sides"
	" GROUP BY position ORDER BY position";

static Link *
make_link(const TableConstraint *key, Direction direction,
		  const ForeignKey *joinable)
{
	Link *link = palloc(sizeof(Link));

	if (direction == DOWN)
		*link = (Link){DOWN,	 key->parent, key->table, key->parent_columns,
					   key->oid, joinable};
	else
		*link = (Link){UP,			 key->table, key->parent,
					   key->columns, key->oid,	 joinable};
	return link;
}

/* Both links of every foreign key in the set, as a List of Link. */
List *
links_make(const CopyPlan *plan)
{
	List *keys = NIL;
	List *links = NIL;
	ListCell *cell;

	foreach(cell, plan->transfers)
		keys = list_concat(keys, transfer_foreign_keys(lfirst(cell)));
	foreach(cell, keys)
	{
		const TableConstraint *key = lfirst(cell);
		const ForeignKey *joinable =
			plan->source->remote == NULL && key->table != key->parent ?
				link_joinable_key(key) :
				NULL;

		links = lappend(links, make_link(key, DOWN, joinable));
		links = lappend(links, make_link(key, UP, joinable));
	}
	return links;
}

/* Give links the SQL of their joins, which most local copies never need. */
void
links_read_joins(const CopyPlan *plan, List *links)
{
	int level = connection_begin_catalog();
	List *oids = NIL;
	List *joins;
	ListCell *cell;
	ListCell *row;

	foreach(cell, links)
		oids = lappend_oid(oids, ((Link *) lfirst(cell))->constraint);
	joins = connection_run(plan->source, query_of_oids(joins_query, oids));
	connection_end_catalog(level);
	if (list_length(joins) != list_length(links))
		report_catalog_changed();

	forboth(cell, links, row, joins)
	{
		Link *link = lfirst(cell);

		link->join = ((char **) lfirst(row))[link->direction == DOWN ? 0 : 1];
	}
}

static bool
is_chain(const Link *link)
{
	return link->from == link->to;
}

/* Divide links into Lists of those that can be followed together. */
List *
links_group(List *links)
{
	List *groups = NIL;
	ListCell *cell;

	foreach(cell, links)
	{
		Link *link = lfirst(cell);
		List *last = groups ? llast(groups) : NIL;
		const Link *first = last ? linitial(last) : NULL;

		if (first != NULL && first->from == link->from && !is_chain(first) &&
			!is_chain(link) && (first->key == NULL) == (link->key == NULL) &&
			list_length(last) < MAX_LINKS_IN_QUERY)
			llast(groups) = lappend(last, link);
		else
			groups = lappend(groups, list_make1(link));
	}
	return groups;
}

static char *
one_step(const Link *link, int number, const char *known,
		 const char *condition)
{
	return psprintf("SELECT found.tableoid, found.ctid, %d FROM %s AS found"
					" WHERE EXISTS (SELECT FROM %s AS known WHERE %s AND %s)",
					number,
					relation_alone(link->to->qualified, link->to->kind), known,
					condition, link->join);
}

/*
 * A long chain within one table would take a query for each row.  OFFSET keeps
 * the planner from fetching the known rows by a scan of the table.
 */
static char *
chain_query(const Link *link, const char *table, const char *condition)
{
	return psprintf(
		"WITH RECURSIVE chain (t, p, n) AS (%s UNION"
		" SELECT found.tableoid, found.ctid, 0 FROM chain,"
		" LATERAL (SELECT * FROM %s AS stored"
		"  WHERE stored.tableoid OPERATOR(pg_catalog.=) chain.t"
		"  AND stored.ctid OPERATOR(pg_catalog.=) chain.p OFFSET 0) AS known"
		" JOIN %s AS found ON %s) SELECT * FROM chain",
		one_step(link, 0, table, condition), table, table, link->join);
}

/* The known rows are fetched once, for all of the links. */
static char *
fan_query(List *group, const char *table, const char *condition)
{
	StringInfo sql = makeStringInfo();
	List *columns = NIL;
	ListCell *cell;

	foreach(cell, group)
		columns =
			list_concat_unique_ptr(columns, ((Link *) lfirst(cell))->columns);
	appendStringInfoString(sql, "WITH keys AS MATERIALIZED (SELECT ");
	foreach(cell, columns)
		appendStringInfo(sql, "%s%s",
						 foreach_current_index(cell) > 0 ? ", " : "",
						 quote_identifier(((Column *) lfirst(cell))->name));
	appendStringInfo(sql, " FROM %s AS known WHERE %s) ", table, condition);

	foreach(cell, group)
	{
		int number = foreach_current_index(cell);

		appendStringInfo(sql, "%s%s", number > 0 ? " UNION ALL " : "",
						 one_step(lfirst(cell), number, "keys", "true"));
	}
	return sql->data;
}

/*
 * A query for the rows that a group's links reach from those that meet a
 * condition: the tableoid and ctid of each, and its link's place in the group.
 */
char *
links_query(List *group, const char *condition)
{
	const Link *first = linitial(group);
	char *table = relation_alone(first->from->qualified, first->from->kind);

	if (is_chain(first))
		return chain_query(first, table, condition);
	if (list_length(group) == 1)
		return one_step(first, 0, table, condition);
	return fan_query(group, table, condition);
}
