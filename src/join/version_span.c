/*
 * version_span.c
 *	  SQL for the versions of a member that matter in a span of time.
 *
 * A member may have thousands of versions, as an exchange rate does.  A load
 * needs only those around the times that it has staged.  An index on the key
 * and the start finds them.  A partial index on the current rows will do if
 * every member has an open version there that began before the span.
 *
 * A much older version may have been left open, or end too late.  Only its end
 * shows that, so we look for the latest end among the older versions.  That is
 * one probe of an index on the key and the end, or else a pass over them.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_am.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/acl.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/names.h"
#include "base/sql.h"
#include "base/user_code.h"
#include "join/version_span.h"

/* So many earlier versions are read too, to show how ends are written. */
#define EARLIER_VERSIONS 16

static bool
starts_with_key(Relation index, List *key)
{
	const int16 *columns = index->rd_index->indkey.values;
	List *first = NIL;

	if (index->rd_index->indnkeyatts < list_length(key))
		return false;
	for (int i = 0; i < list_length(key); i++)
		first = lappend_int(first, columns[i]);
	return list_difference_int(key, first) == NIL;
}

/* Is there a constant whose type the caller has no right to name? */
static bool
has_hidden_type(Node *node, void *context)
{
	ObjectAddress type;

	if (node == NULL || !IsA(node, Const))
		return expression_tree_walker(node, has_hidden_type, context);
	ObjectAddressSet(type, TypeRelationId, exprType(node));
	return object_aclcheck(NamespaceRelationId, get_object_namespace(&type),
						   GetUserId(), ACL_USAGE) != ACLCHECK_OK;
}

/*
 * An index's predicate goes into the caller's query only to save time.  So it
 * must need no right that the caller lacks, and it may read any column.  Nor
 * may it run the owner's functions, which a plain query would not call.
 */
static bool
caller_can_evaluate(Oid relid, List *predicate)
{
	return pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) == ACLCHECK_OK &&
		   user_code_in(predicate) == USER_CODE_NONE &&
		   !has_hidden_type((Node *) predicate, NULL);
}

VersionIndexes
version_indexes(Oid relid, List *key, const VersionSpan *span)
{
	Relation table = relation_open(relid, AccessShareLock);
	int nkeys = list_length(key);
	VersionIndexes found = {false};

	foreach_oid(oid, RelationGetIndexList(table))
	{
		Relation index = index_open(oid, AccessShareLock);
		Form_pg_index form = index->rd_index;
		List *predicate = RelationGetIndexPredicate(index);

		if (form->indisvalid && predicate == NIL)
		{
			found.has_all |= list_member_int(key, form->indkey.values[0]);
			found.by_start |= index->rd_rel->relam == BTREE_AM_OID &&
							  form->indnkeyatts > nkeys &&
							  starts_with_key(index, key) &&
							  form->indkey.values[nkeys] == span->from;
		}
		else if (form->indisvalid && form->indisunique &&
				 form->indnkeyatts == nkeys && starts_with_key(index, key) &&
				 caller_can_evaluate(relid, predicate))
			found.predicate =
				expression_on_t(relid, make_ands_explicit(predicate));
		index_close(index, AccessShareLock);
	}
	relation_close(table, NoLock);
	return found;
}

static char *
span_literal(const VersionSpan *span, int64 time)
{
	if (span->type == DATEOID)
		time = Max(Min(time, PG_INT32_MAX), PG_INT32_MIN);
	return time_literal(span->type, time);
}

/* SQL for whether a version that starts before w.earliest ends after it. */
static char *
older_version_overlaps(Oid relid, const VersionSpan *span,
					   const char *member_rows)
{
	if (span->ignores_overlaps)
		return "false";
	return psprintf(
		"(SELECT (%1$s OPERATOR(pg_catalog.<=) LEAST(w.earliest, %2$s)) IS NOT TRUE"
		" %3$s AND (%4$s OPERATOR(pg_catalog.>=) w.earliest) IS NOT TRUE"
		" ORDER BY %1$s DESC LIMIT 1)",
		column_reference(relid, span->to),
		span_literal(span, span->open_from - 1), member_rows,
		column_reference(relid, span->from));
}

/*
 * A FROM list whose "t" has these columns of the versions in the span, and of
 * the next one after it.  keys is a subquery for the members.  member_rows is
 * "FROM ... t WHERE ..." for the versions of a member "w".  A version that
 * holds at no time does not count towards either limit.
 *
 * If an older version overlaps these, all of the member's earlier ones are
 * read.
 */
char *
version_span_join(Oid relid, const VersionSpan *span, const char *keys,
				  const char *columns, const char *member_rows)
{
	char *from = column_reference(relid, span->from);
	char *starts = psprintf(
		"SELECT %s %s AND (%s OPERATOR(pg_catalog.<=) %s) IS NOT TRUE AND %s",
		from, member_rows, column_reference(relid, span->to), from, from);
	char *earliest = psprintf(
		"%s OPERATOR(pg_catalog.<=) %s ORDER BY 1 DESC OFFSET %d LIMIT 1",
		starts, span_literal(span, span->since), EARLIER_VERSIONS);
	char *until =
		span->until == PG_INT64_MAX ?
			"'infinity'" :
			psprintf(
				"COALESCE((%s OPERATOR(pg_catalog.>) %s ORDER BY 1 LIMIT 1), 'infinity')",
				starts, span_literal(span, span->until));

	/* OFFSET 0 has each limit computed once.  A null start is the earliest. */
	return psprintf(
		"(SELECT *, CASE WHEN w.earliest IS NULL OR %7$s THEN NULL"
		" ELSE w.earliest END AS since"
		" FROM (SELECT *, (%1$s) AS earliest FROM %2$s w OFFSET 0) w"
		" OFFSET 0) w, LATERAL ("
		"SELECT %3$s %4$s"
		" AND %5$s OPERATOR(pg_catalog.>=) COALESCE(w.since, '-infinity')"
		" AND %5$s OPERATOR(pg_catalog.<=) %6$s"
		" UNION ALL SELECT %3$s %4$s AND %5$s IS NULL AND w.since IS NULL) t",
		earliest, keys, columns, member_rows, from, until,
		older_version_overlaps(relid, span, member_rows));
}

/* SQL for a version "t" that holds from the start of the span on. */
char *
version_span_is_covered(Oid relid, const VersionSpan *span)
{
	return psprintf(
		"(%s OPERATOR(pg_catalog.>) %s OR %s OPERATOR(pg_catalog.<) %s) IS NOT TRUE",
		column_reference(relid, span->from), span_literal(span, span->since),
		column_reference(relid, span->to),
		span_literal(span, span->open_from));
}
