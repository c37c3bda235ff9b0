/*
 * link.c
 *	  A foreign key followed in one direction.
 *
 * Links that start at the same table form a group, which one query follows.
 * A query reads a table without its inheritance children, which have links of
 * their own.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/compat.h"
#include "base/sql.h"
#include "fkey/key_check.h"
#include "fkey/key_match.h"
#include "source/remote_source.h"
#include "subset/link.h"

#define MAX_LINKS_IN_QUERY 32

/* Does a local key compare by plain equality, the same from either end? */
static bool
is_joinable(const TableConstraint *constraint)
{
	ListCell *child;
	ListCell *parent;

	forboth(child, constraint->columns, parent, constraint->parent_columns)
		if (((Column *) lfirst(child))->collation_oid !=
			((Column *) lfirst(parent))->collation_oid)
			return false;
	return key_check_supports(foreign_key_read(constraint->oid));
}

Link *
link_make(const Connection *source, const Reference *reference,
		  Direction direction, const char *condition)
{
	Link *link = palloc(sizeof(Link));

	*link = (Link){reference,
				   direction,
				   direction == DOWN ? &reference->parent : &reference->child,
				   direction == DOWN ? &reference->child : &reference->parent,
				   condition,
				   source->remote == NULL && condition == NULL &&
					   reference->declared != NULL &&
					   is_joinable(reference->declared)};
	return link;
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

/* Can the rows that it reaches lead back to the table that it starts from? */
bool
link_is_cyclic(const Link *link)
{
	const Table *from = link->from->table->root;
	const Table *to = link->to->table->root;

	return from == to || (from->cycle != 0 && from->cycle == to->cycle);
}

static bool
go_together(const Link *a, const Link *b)
{
	return a->from->table == b->from->table && a->direction == b->direction &&
		   a->joinable == b->joinable &&
		   link_is_cyclic(a) == link_is_cyclic(b) && a->condition == NULL &&
		   b->condition == NULL;
}

/* Divide links into Lists of those that can be followed together. */
List *
links_group(List *links)
{
	List *groups = NIL;

	foreach_ptr(Link, link, links)
	{
		List *last = groups ? llast(groups) : NIL;

		if (last != NIL && go_together(linitial(last), link) &&
			list_length(last) < MAX_LINKS_IN_QUERY)
			llast(groups) = lappend(last, link);
		else
			groups = lappend(groups, list_make1(link));
	}
	return groups;
}

/* One end, for a FROM clause.  A condition sees only the child's columns. */
static char *
end_item(const Link *link, const ReferenceEnd *end)
{
	const Table *table = end->table;
	char *sql =
		relation_alone(table->qualified, table->kind, table->has_chunks);

	if (link->condition == NULL || end != &link->reference->child)
		return sql;
	return psprintf("(SELECT tableoid, ctid, * FROM %s AS %s WHERE %s)", sql,
					quote_identifier(table->root->name), link->condition);
}

static char *
link_query(const Link *link, int number, const char *known,
		   const char *condition)
{
	return psprintf("SELECT tableoid, ctid, %d FROM %s AS %s"
					" WHERE EXISTS (SELECT FROM %s AS %s WHERE %s AND %s)",
					number, end_item(link, link->to), link_to_alias(link),
					known, link_from_alias(link), condition,
					link->reference->match);
}

/* The known rows are fetched once, for all of the links. */
static char *
group_query(List *group, const char *table, const char *condition)
{
	StringInfo sql = makeStringInfo();
	StringInfo names = makeStringInfo();
	List *columns = NIL;

	foreach_ptr(Link, link, group)
		columns = list_concat_unique_ptr(columns, link->from->columns);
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
	char *table = end_item(first, first->from);

	if (list_length(group) == 1)
		return link_query(first, 0, table, condition);
	return group_query(group, table, condition);
}

/*
 * A query for the tableoid and ctid of each row that meets a condition, and
 * then those of a row that the link reaches from it.
 */
char *
link_pairs_query(const Link *link, const char *condition)
{
	const char *from = link_from_alias(link);
	const char *to = link_to_alias(link);

	return psprintf(
		"SELECT %s.tableoid, %s.ctid, %s.tableoid AS to_table, %s.ctid AS to_tid"
		" FROM %s AS %s JOIN %s AS %s ON %s WHERE %s",
		from, from, to, to, end_item(link, link->from), from,
		end_item(link, link->to), to, link->reference->match, condition);
}

/* Run a query on the source.  label is what errors call it. */
void
subset_query(const SubsetSpec *spec, const char *sql, const char *label,
			 RowCallback callback, void *arg)
{
	if (spec->source->remote != NULL)
	{
		RowSource *source = remote_source_select(spec->source, sql, label);

		source->read(source, spec->snapshot, callback, arg);
	}
	else
	{
		Statement *query = statement_create(sql);

		query->parallel = true;
		(void) statement_run(query, spec->snapshot, callback, arg);
	}
}
