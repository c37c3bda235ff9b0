/*
 * link.c
 *	  A foreign key as a way from some rows to others.
 *
 * Rows are joined as the key's triggers would join them: with its own
 * operators, under the parent's collation, and without inheritance children.
 */
#include "postgres.h"

#include "copy/link.h"
#include "schema/catalog.h"

/*
 * For each key, its join with the parent called "known" and the child "found",
 * then the reverse.  Both sides are cast to the operator's own types, so that
 * no other operator of that name fits better.
 */
static const char joins_query[] =
	"SELECT string_agg('known.' || parent || ' found.' || child, ' AND '),"
	"       string_agg('found.' || parent || ' known.' || child, ' AND ')"
	" FROM unnest(%s) WITH ORDINALITY AS wanted (oid, position)"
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
	"       format('::%%s.%%I', l.typnamespace::regnamespace, l.typname) END,"
	"     format(' OPERATOR(%%s.%%s)', o.oprnamespace::regnamespace, o.oprname))"
	"     AS parent,"
	"   concat(quote_ident(c.attname),"
	"     CASE WHEN r.oid <> c.atttypid THEN"
	"       format('::%%s.%%I', r.typnamespace::regnamespace, r.typname) END,"
	"     ' COLLATE ' || co.collnamespace::regnamespace || '.' ||"
	"       quote_ident(co.collname)) AS child) AS sides"
	" GROUP BY position ORDER BY position";

static Link *
make_link(Direction direction, Table *from, Table *to, const char *join)
{
	Link *link = palloc(sizeof(Link));

	*link = (Link){direction, from, to, join};
	return link;
}

/* Both links of every foreign key in the set, as a List of Link. */
List *
links_read(const CopyPlan *plan)
{
	List *keys = NIL;
	List *oids = NIL;
	List *links = NIL;
	List *joins;
	ListCell *cell;
	ListCell *row;
	int level;

	foreach(cell, plan->transfers)
		keys = list_concat(keys, transfer_foreign_keys(lfirst(cell)));
	foreach(cell, keys)
		oids = lappend_oid(oids, ((TableConstraint *) lfirst(cell))->oid);

	level = connection_begin_catalog();
	joins =
		connection_query(plan->source, psprintf(joins_query, oid_array(oids)));
	connection_end_catalog(level);
	if (list_length(joins) != list_length(keys))
		report_catalog_changed();

	forboth(cell, keys, row, joins)
	{
		const TableConstraint *key = lfirst(cell);
		char **join = lfirst(row);

		links =
			lappend(links, make_link(DOWN, key->parent, key->table, join[0]));
		links =
			lappend(links, make_link(UP, key->table, key->parent, join[1]));
	}
	return links;
}

/*
 * A query for the tableoid and ctid of the rows that a link reaches from those
 * that meet a condition.
 */
char *
link_query(const Link *link, const char *condition)
{
	char *from = relation_alone(link->from->qualified, link->from->kind);
	char *step =
		psprintf("SELECT found.tableoid, found.ctid FROM %s AS found"
				 " WHERE EXISTS (SELECT FROM %s AS known WHERE %s AND %s)",
				 relation_alone(link->to->qualified, link->to->kind), from,
				 condition, link->join);

	if (link->from != link->to)
		return step;

	/*
	 * A long chain within one table would take a query for each row.  OFFSET
	 * keeps the planner from fetching the known rows by a scan of the table.
	 */
	return psprintf(
		"WITH RECURSIVE chain (t, p) AS (%s UNION"
		" SELECT found.tableoid, found.ctid FROM chain,"
		" LATERAL (SELECT * FROM %s AS stored"
		"  WHERE stored.tableoid OPERATOR(pg_catalog.=) chain.t"
		"  AND stored.ctid OPERATOR(pg_catalog.=) chain.p OFFSET 0) AS known"
		" JOIN %s AS found ON %s) SELECT t, p FROM chain",
		step, from, from, link->join);
}
