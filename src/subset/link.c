/*
 * link.c
 *	  A foreign key followed in one direction.
 *
 * Links that start at the same table form a group, which one query follows.
 * As for the key's triggers, inheritance children are left out.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/compat.h"
#include "base/sql.h"
#include "fkey/key_check.h"
#include "fkey/key_match.h"
#include "subset/link.h"

#define MAX_LINKS_IN_QUERY 32

/* Does a local key compare by plain equality, the same from either end? */
static bool
is_joinable(const ForeignKey *key, const TableConstraint *constraint)
{
	ListCell *child;
	ListCell *parent;

	forboth(child, constraint->columns, parent, constraint->parent_columns)
		if (((Column *) lfirst(child))->collation_oid !=
			((Column *) lfirst(parent))->collation_oid)
			return false;
	return key->child != key->parent && key_check_supports(key);
}

/* Both links of each foreign key, given as a TableConstraint. */
List *
links_make(const Connection *source, List *constraints)
{
	List *links = NIL;

	foreach_ptr(const TableConstraint, constraint, constraints)
	{
		bool local = source->remote == NULL;
		ForeignKey *key = local ? foreign_key_read(constraint->oid) : NULL;
		bool joinable = local && is_joinable(key, constraint);
		Link *pair = palloc(sizeof(Link) * DIRECTIONS);

		pair[DOWN] = (Link){DOWN,
							constraint->parent,
							constraint->table,
							constraint->oid,
							key,
							constraint->parent_columns,
							joinable};
		pair[UP] = (Link){UP,
						  constraint->table,
						  constraint->parent,
						  constraint->oid,
						  key,
						  constraint->columns,
						  joinable};
		links = lappend(lappend(links, &pair[DOWN]), &pair[UP]);
	}
	return links;
}

/* Give links their join conditions, which most local copies never need. */
void
links_read_matches(Connection *source, List *links)
{
	List *keys = NIL;
	ListCell *cell;
	ListCell *match;

	foreach_ptr(Link, link, links)
		keys = lappend_oid(keys, link->constraint);
	forboth(cell, links, match, key_match_conditions(source, keys))
		((Link *) lfirst(cell))->match = lfirst(match);
}

/* What a condition calls the table that a link starts from. */
const char *
link_from_alias(const Link *link)
{
	return link->direction == DOWN ? PARENT_ALIAS : CHILD_ALIAS;
}

static const char *
link_to_alias(const Link *link)
{
	return link->direction == DOWN ? CHILD_ALIAS : PARENT_ALIAS;
}

static bool
is_self_reference(const Link *link)
{
	return link->from == link->to;
}

/* Divide links into Lists of those that can be followed together. */
List *
links_group(List *links)
{
	List *groups = NIL;

	foreach_ptr(Link, link, links)
	{
		List *last = groups ? llast(groups) : NIL;
		const Link *first = last ? linitial(last) : NULL;

		if (first != NULL && first->from == link->from &&
			!is_self_reference(first) && !is_self_reference(link) &&
			first->joinable == link->joinable &&
			list_length(last) < MAX_LINKS_IN_QUERY)
			llast(groups) = lappend(last, link);
		else
			groups = lappend(groups, list_make1(link));
	}
	return groups;
}

static char *
link_query(const Link *link, int number, const char *known,
		   const char *condition)
{
	return psprintf("SELECT tableoid, ctid, %d FROM %s AS %s"
					" WHERE EXISTS (SELECT FROM %s AS %s WHERE %s AND %s)",
					number,
					relation_alone(link->to->qualified, link->to->kind,
								   link->to->has_chunks),
					link_to_alias(link), known, link_from_alias(link),
					condition, link->match);
}

/*
 * Step by step, a long chain of references within one table would take a query
 * for each row.  OFFSET makes the planner fetch each known row by its TID.
 */
static char *
recursive_query(const Link *link, const char *table, const char *condition)
{
	const char *to = link_to_alias(link);

	return psprintf(
		"WITH RECURSIVE chain (t, p, n) AS (%s UNION"
		" SELECT %s.tableoid, %s.ctid, 0 FROM chain,"
		" LATERAL (SELECT * FROM %s AS stored"
		"  WHERE stored.tableoid OPERATOR(pg_catalog.=) chain.t"
		"  AND stored.ctid OPERATOR(pg_catalog.=) chain.p OFFSET 0) AS %s"
		" JOIN %s AS %s ON %s) SELECT * FROM chain",
		link_query(link, 0, table, condition), to, to, table,
		link_from_alias(link), table, to, link->match);
}

/* The known rows are fetched once, for all of the links. */
static char *
group_query(List *group, const char *table, const char *condition)
{
	StringInfo sql = makeStringInfo();
	StringInfo names = makeStringInfo();
	List *columns = NIL;

	foreach_ptr(Link, link, group)
		columns = list_concat_unique_ptr(columns, link->columns);
	foreach_ptr(Column, column, columns)
		append_item(names, "%s", quote_identifier(column->name));
	appendStringInfo(
		sql, "WITH keys AS MATERIALIZED (SELECT %s FROM %s AS %s WHERE %s) ",
		names->data, table, link_from_alias(linitial(group)), condition);

	foreach_ptr(const Link, link, group)
	{
		int number = foreach_current_index(link);

		appendStringInfo(sql, "%s%s", number > 0 ? " UNION ALL " : "",
						 link_query(link, number, "keys", "true"));
	}
	return sql->data;
}

/*
 * A query for the rows that a group's links reach from those that meet a
 * condition: the tableoid and ctid of each, and its link's index in the group.
 */
char *
links_query(List *group, const char *condition)
{
	const Link *first = linitial(group);
	char *table = relation_alone(first->from->qualified, first->from->kind,
								 first->from->has_chunks);

	if (is_self_reference(first))
		return recursive_query(first, table, condition);
	if (list_length(group) == 1)
		return link_query(first, 0, table, condition);
	return group_query(group, table, condition);
}
