/*
 * sequence_use.c
 *	  Which columns draw from which sequences.
 *
 * USES finds the ties that PostgreSQL records, and TEXT_DEFAULTS those of a
 * nextval('name'::text), on any server.  For a sequence of this database,
 * indirect_draws.c finds the rest.  column_sequence() tells whether a column
 * of this database stores the values just as they are drawn.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_proc.h"
#include "nodes/nodeFuncs.h"
#include "regex/regex.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/names.h"
#include "base/types.h"
#include "schema/catalog.h"
#include "schema/indirect_draws.h"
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

/*
 * The column, the cast to regclass as it is deparsed, and the name in it.  An
 * older server runs this with quote_all_identifiers on.
 */
#define TEXT_DEFAULTS \
	"SELECT adrelid, adnum, m[1], replace(m[2], repeat(chr(39), 2), chr(39))," \
	" (SELECT " SCHEMA_NAME("relnamespace") " FROM pg_class" \
	"  WHERE oid = adrelid)" \
	" FROM pg_attrdef, regexp_matches(pg_get_expr(adbin, 0), $$nextval\"?[(]" \
	"([(]'((?:[^']|'')*)'::(?:\"?text\"?|character varying)[)]" \
	"::\"?regclass\"?)$$, 'g') m" \
	" WHERE adrelid = ANY ($1) AND strpos(adbin::text, ':funcid %u ') > 0"

#define COLUMNS_OF_DOMAIN \
	"SELECT objid, objsubid FROM pg_depend" \
	" WHERE refclassid = 'pg_type'::regclass AND refobjid = ANY ($1)" \
	" AND classid = 'pg_class'::regclass AND (SELECT NOT atthasdef" \
	"  FROM pg_attribute WHERE attrelid = objid AND attnum = objsubid)"

/* A body, in SQL or PL/pgSQL, that only returns nextval() of a name. */
#define ONLY_NEXTVAL \
	"(?i)^\\s*(?:begin\\s+(?:atomic\\s+)?)?(?:return|select)[\\s(]+" \
	"(?:pg_catalog\\.)?nextval[\\s(]+'([^']+)'(?:[\\s)]|::\\w+)*" \
	"(?:as \\w+)?[\\s;]*(?:end[\\s;]*)?$"
/* clang-format on */

static SequenceUse *
make_use(Oid sequence, Oid relid, int column, char kind)
{
	SequenceUse *use = palloc(sizeof(SequenceUse));

	*use = (SequenceUse){sequence, relid, (AttrNumber) column, kind};
	return use;
}

static List *
query_uses(Connection *connection, const char *column, List *oids)
{
	List *uses = NIL;

	foreach_row(row, catalog_query_of(connection, oids, USES, column))
		uses = lappend(uses, make_use(value_oid(row[0]), value_oid(row[1]),
									  value_int(row[2]), value_char(row[3])));
	return uses;
}

/* Find a name on the search path or, failing that, beside its table. */
static Oid
find_sequence(Connection *connection, const char *text, char *table_schema)
{
	List *name = text_as_qualified_name(text);
	List *schemas = lappend(list_copy(connection->search_path), table_schema);
	List *rows;

	if (name == NIL)
		return InvalidOid;
	if (list_length(name) > 1)
		schemas = list_make1(strVal(list_nth(name, list_length(name) - 2)));
	rows = catalog_query(
		connection,
		"SELECT oid, " SCHEMA_NAME(
			"relnamespace") " FROM pg_class WHERE relkind = 'S' AND relname = %s",
		quote_literal_cstr(strVal(llast(name))));
	foreach_ptr(const char, schema, schemas)
		foreach_row(row, rows)
			if (strcmp(row[1], schema) == 0)
				return value_oid(row[0]);
	return InvalidOid;
}

/* The connection is between connection_begin_catalog() and its end. */
List *
sequence_uses_read(Connection *connection, List *relids)
{
	List *uses = query_uses(connection, "rel", relids);

	foreach_row(
		row, catalog_query_of(connection, relids, TEXT_DEFAULTS, F_REGCLASS))
	{
		SequenceUse *use =
			make_use(find_sequence(connection, row[3], row[4]),
					 value_oid(row[0]), value_int(row[1]), USE_DEFAULT);

		use->as_text = row[2];
		if (OidIsValid(use->sequence))
			uses = lappend(uses, use);
	}
	return uses;
}

List *
sequence_uses_of_tables(List *relids)
{
	Connection *connection = connection_open(NULL);
	int level = connection_begin_catalog();
	List *uses = sequence_uses_read(connection, relids);

	connection_end_catalog(level);
	return uses;
}

List *
sequence_uses_of(Oid sequence)
{
	Connection local = {0};
	int level = connection_begin_catalog();
	List *uses = query_uses(&local, "seq", list_make1_oid(sequence));

	foreach_ptr(const DefaultOwner, owner, indirect_draws_from(sequence))
	{
		if (owner->column != 0)
			uses = lappend(uses, make_use(sequence, owner->oid, owner->column,
										  USE_INDIRECT));
		else
			foreach_row(row,
						catalog_query_of(&local, list_make1_oid(owner->oid),
										 COLUMNS_OF_DOMAIN))
				uses =
					lappend(uses, make_use(sequence, value_oid(row[0]),
										   value_int(row[1]), USE_INDIRECT));
	}
	connection_end_catalog(level);
	return uses;
}

static Node *
strip_casts(Node *value)
{
	value = strip_implicit_coercions(value);
	if (value != NULL && IsA(value, CoerceViaIO))
		return strip_casts((Node *) ((CoerceViaIO *) value)->arg);
	if (value != NULL && IsA(value, FuncExpr) &&
		((FuncExpr *) value)->funcformat == COERCE_EXPLICIT_CAST)
		return strip_casts(linitial(((FuncExpr *) value)->args));
	return value;
}

static Node *
default_of(Relation table, AttrNumber column)
{
	Form_pg_attribute attribute =
		TupleDescAttr(RelationGetDescr(table), column - 1);

	if (attribute->attisdropped || attribute->attgenerated)
		return NULL;
	return strip_casts(build_column_default(table, column));
}

/* The sequence that nextval() would find by this name, if any. */
static Oid
sequence_named(const char *text)
{
	List *name = text_as_qualified_name(text);
	Oid relid = InvalidOid;

	if (list_length(name) == 1)
		relid = RelnameGetRelid(strVal(linitial(name)));
	else if (name != NIL)
		relid = get_relname_relid(
			strVal(llast(name)),
			get_namespace_oid(strVal(list_nth(name, list_length(name) - 2)),
							  true));
	return get_rel_relkind(relid) == RELKIND_SEQUENCE ? relid : InvalidOid;
}

/* The sequence of an identity column, or of a plain nextval() default. */
Oid
column_sequence(Relation table, AttrNumber column)
{
	Node *value = default_of(table, column);
	Const *name;

	if (value != NULL && IsA(value, NextValueExpr))
		return ((NextValueExpr *) value)->seqid;
	if (value == NULL || !IsA(value, FuncExpr) ||
		((FuncExpr *) value)->funcid != F_NEXTVAL)
		return InvalidOid;

	name = (Const *) strip_casts(linitial(((FuncExpr *) value)->args));
	if (!IsA(name, Const) || name->constisnull)
		return InvalidOid;
	if (name->consttype == REGCLASSOID)
		return DatumGetObjectId(name->constvalue);
	return type_is_text(name->consttype) ?
			   sequence_named(TextDatumGetCString(name->constvalue)) :
			   InvalidOid;
}

/* With settings of its own, a function may have another search path. */
static Oid
function_sequence(Oid function)
{
	HeapTuple row = SearchSysCacheCopy1(PROCOID, ObjectIdGetDatum(function));
	regmatch_t parts[2];
	bool isnull;
	char *body;

	if (!HeapTupleIsValid(row))
		return InvalidOid;
	body = TextDatumGetCString(
		heap_attisnull(row, Anum_pg_proc_prosqlbody, NULL) ?
			SysCacheGetAttr(PROCOID, row, Anum_pg_proc_prosrc, &isnull) :
			DirectFunctionCall1(pg_get_function_sqlbody,
								ObjectIdGetDatum(function)));
	if (!RE_compile_and_execute(cstring_to_text(ONLY_NEXTVAL), body,
								(int) strlen(body), REG_ADVANCED,
								C_COLLATION_OID, lengthof(parts), parts))
		return InvalidOid;

	/* All that precedes the name is ASCII, so its offset counts bytes. */
	body += parts[1].rm_so;
	body[strcspn(body, "'")] = '\0';
	if (!heap_attisnull(row, Anum_pg_proc_proconfig, NULL) &&
		list_length(text_as_qualified_name(body)) < 2)
		return InvalidOid;
	return sequence_named(body);
}

/*
 * Likewise, or of a default that calls a function which does nothing else.
 * A load must call that function, but the column shows what was drawn.
 */
Oid
column_drawn_sequence(Relation table, AttrNumber column)
{
	Node *value = default_of(table, column);

	if (value != NULL && IsA(value, FuncExpr) &&
		((FuncExpr *) value)->funcid >= FirstNormalObjectId)
		return function_sequence(((FuncExpr *) value)->funcid);
	return column_sequence(table, column);
}
