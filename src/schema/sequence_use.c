/*
 * sequence_use.c
 *	  Which columns draw from which sequences.
 *
 * No other file knows the ways in which a column can be tied to a sequence.
 * USES finds every tie, on any server.  column_sequence() tells whether a
 * column of this database stores the values just as they are drawn.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "rewrite/rewriteHandler.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"

#include "schema/catalog.h"
#include "schema/sequence_use.h"

/*
 * Joins compare with tableoid.  Given a constant instead, the planner may scan
 * all of that class in pg_depend, if the catalogs' statistics are old.
 */
/* clang-format off */
#define USES \
	"SELECT * FROM (" \
	" SELECT objid, refobjid, refobjsubid, deptype::text FROM pg_depend" \
	" WHERE classid = 'pg_class'::regclass AND deptype IN ('a', 'i')" \
	" AND refclassid = 'pg_class'::regclass AND refobjsubid > 0" \
	" UNION ALL" \
	" SELECT refobjid, adrelid, adnum::int, 'n' FROM pg_attrdef a" \
	" JOIN pg_depend ON classid = a.tableoid AND objid = a.oid" \
	" WHERE refclassid = 'pg_class'::regclass AND refobjsubid = 0" \
	" UNION ALL" \
	" SELECT d.refobjid, c.objid, c.objsubid, 'd' FROM pg_depend d" \
	" JOIN pg_type t ON t.tableoid = d.classid AND t.oid = d.objid" \
	" JOIN pg_depend c ON c.refclassid = t.tableoid AND c.refobjid = t.oid" \
	" WHERE d.refclassid = 'pg_class'::regclass" \
	" AND c.classid = 'pg_class'::regclass" \
	" AND (SELECT NOT atthasdef FROM pg_attribute" \
	"  WHERE attrelid = c.objid AND attnum = c.objsubid)" \
	") AS uses (seq, rel, col, kind) WHERE %s = ANY ($1)" \
	" AND (SELECT true FROM pg_sequence WHERE seqrelid = seq)"
/* clang-format on */

static List *
query_uses(Connection *connection, const char *column, List *oids)
{
	List *uses = catalog_query_of(connection, oids, USES, column);
	ListCell *cell;

	foreach(cell, uses)
	{
		char **row = lfirst(cell);
		SequenceUse *use = palloc(sizeof(SequenceUse));

		*use = (SequenceUse){value_oid(row[0]), value_oid(row[1]),
							 value_int(row[2]), value_char(row[3])};
		lfirst(cell) = use;
	}
	return uses;
}

/* The connection is between connection_begin_catalog() and its end. */
List *
sequence_uses_read(Connection *connection, List *relids)
{
	return query_uses(connection, "rel", relids);
}

static List *
query_local_uses(const char *column, List *oids)
{
	int level = connection_begin_catalog();
	List *uses = query_uses(&(Connection){0}, column, oids);

	connection_end_catalog(level);
	return uses;
}

List *
sequence_uses_of_tables(List *relids)
{
	return query_local_uses("rel", relids);
}

List *
sequence_uses_of(Oid sequence)
{
	return query_local_uses("seq", list_make1_oid(sequence));
}

static Node *
strip_casts(Node *value)
{
	value = strip_implicit_coercions(value);
	while (value != NULL && IsA(value, FuncExpr) &&
		   ((FuncExpr *) value)->funcformat == COERCE_EXPLICIT_CAST)
		value = strip_implicit_coercions(linitial(((FuncExpr *) value)->args));
	return value;
}

/* The sequence of an identity column, or of a plain nextval() default. */
Oid
column_sequence(Relation table, AttrNumber column)
{
	Form_pg_attribute attribute =
		TupleDescAttr(RelationGetDescr(table), column - 1);
	Node *value;

	if (attribute->attisdropped || attribute->attgenerated)
		return InvalidOid;

	value = strip_casts(build_column_default(table, column));
	if (value != NULL && IsA(value, NextValueExpr))
		return ((NextValueExpr *) value)->seqid;
	if (value == NULL || !IsA(value, FuncExpr) ||
		((FuncExpr *) value)->funcid != F_NEXTVAL)
		return InvalidOid;

	value = linitial(((FuncExpr *) value)->args);
	if (!IsA(value, Const) || ((Const *) value)->constisnull)
		return InvalidOid;
	return DatumGetObjectId(((Const *) value)->constvalue);
}
