/*
 * members.c
 *	  Which rows of a table a business key is among.
 *
 * Under UNIQUE (email) WHERE NOT deleted, a deleted row is no member: its key
 * is free for another.  But under WHERE is_current, the other rows are the
 * members' older versions, so conditions on history do not count.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/sql.h"
#include "load/business_key.h"
#include "load/validity.h"

static Bitmapset *
columns_read_by(Node *clause)
{
	Bitmapset *columns = NULL;

	foreach_node(Var, var, pull_var_clause(clause, 0))
		if (var->varattno > 0)
			columns = bms_add_member(columns, var->varattno);
	return columns;
}

static bool
is_named_like_end(const char *column)
{
	static const char *const ends[] = {"end",	"to",	 "until",	 "thru",
									   "expir", "valid", "effective"};

	/* These contain one of those, but say what happened to the member. */
	static const char *const states[] = {"suspend", "amend", "restor",
										 "tombston"};
	char *name = asc_tolower(column, strlen(column));

	for (int i = 0; i < lengthof(states); i++)
		if (strstr(name, states[i]) != NULL)
			return false;
	for (int i = 0; i < lengthof(ends); i++)
		if (strstr(name, ends[i]) != NULL)
			return true;
	return false;
}

/*
 * A call need not have named the table's history.  Keeping to the current rows
 * would then give old facts to new versions, where an error should ask.
 */
static bool
looks_like_history(Relation table, Node *clause)
{
	char *sql = expression_on_t(RelationGetRelid(table), (Expr *) clause);
	Bitmapset *columns = columns_read_by(clause);
	int column = -1;

	if (strstr(asc_tolower(sql, strlen(sql)), "current") != NULL)
		return true;
	while ((column = bms_next_member(columns, column)) >= 0)
	{
		Form_pg_attribute attribute = column_of(table, column);

		if (type_is_time(getBaseType(attribute->atttypid)) &&
			is_named_like_end(NameStr(attribute->attname)))
			return true;
	}
	return false;
}

/* The clauses of an index's predicate that are about members. */
static List *
member_clauses(Relation table, Relation index, const Bitmapset *indexed,
			   const Bitmapset *history)
{
	bool names_history = bms_overlap(indexed, history);
	List *clauses = NIL;

	foreach_ptr(Node, clause, RelationGetIndexPredicate(index))
	{
		if (bms_overlap(columns_read_by(clause), history) ||
			looks_like_history(table, clause))
			names_history = true;
		else
			clauses = lappend(clauses, clause);
	}

	/* An index on a history must tell versions apart by something. */
	return history != NULL && !names_history ? NIL : clauses;
}

/*
 * What holds for the table's members, or NULL if all rows are.
 * history has the validity columns, if there are any.  An index whose
 * predicate reads one of the columns in "unless" leaves no row out.
 */
Expr *
member_predicate(Relation table, List *key, const Bitmapset *history,
				 const Bitmapset *unless)
{
	Bitmapset *wanted = NULL;
	List *alternatives = NIL;
	bool all_rows = false;

	foreach_int(column, key)
		wanted = bms_add_member(wanted, column);

	foreach_oid(oid, RelationGetIndexList(table))
	{
		Relation index = index_open(oid, AccessShareLock);
		Bitmapset *indexed = NULL;

		for (int i = 0; i < index->rd_index->indnkeyatts; i++)
			indexed =
				bms_add_member(indexed, index->rd_index->indkey.values[i]);
		if (index->rd_index->indisunique && index->rd_index->indisvalid &&
			bms_equal(bms_difference(indexed, history), wanted))
		{
			List *clauses = member_clauses(table, index, indexed, history);

			all_rows |= clauses == NIL ||
						bms_overlap(columns_read_by((Node *) clauses), unless);
			alternatives = lappend(alternatives, make_ands_explicit(clauses));
		}
		index_close(index, AccessShareLock);
	}
	if (all_rows || alternatives == NIL)
		return NULL;
	return list_length(alternatives) == 1 ? linitial(alternatives) :
											make_orclause(alternatives);
}

/* That predicate as SQL on the table "t". */
char *
member_condition(Relation table, Expr *predicate)
{
	if (predicate == NULL)
		return NULL;
	return psprintf("(%s)",
					expression_on_t(RelationGetRelid(table), predicate));
}
