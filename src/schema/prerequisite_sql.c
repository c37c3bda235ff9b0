/*
 * prerequisite_sql.c
 *	  How to describe each kind of object that a table can need.
 *
 * The source writes the statements itself, since it knows the names.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_ts_config.h"
#include "catalog/pg_ts_dict.h"
#include "catalog/pg_type.h"

#include "schema/catalog.h"
#include "schema/prerequisites.h"

/* clang-format off */

/* A COLLATE clause for a collation that is not its type's own. */
#define COLLATE_CLAUSE(words, collation, type) \
	"'" words "' || nullif(" collation "," \
	" (SELECT b.typcollation FROM pg_type b WHERE b.oid = " type "))::regcollation"

/* The qualified name of a function, without arguments; NULL for none. */
#define FUNCTION_NAME(function) \
	"(SELECT format('%s.%I', pronamespace::regnamespace, proname)" \
	" FROM pg_proc WHERE oid = " function ")"

/* The start of a test: a lookup by signature fails on a type that is missing. */
#define ANY_TYPE_MISSING_OR(types) \
	"(SELECT string_agg(format('pg_catalog.to_regtype(%L) IS NULL OR '," \
	" type::regtype), '') FROM unnest(" types ") AS type WHERE type >= 16384)"

/* A test for a text search object, which has no to_reg function. */
#define NAME_MISSING(catalog, prefix) \
	"SELECT format('NOT EXISTS (SELECT FROM pg_catalog." catalog \
	" WHERE " prefix "name OPERATOR(pg_catalog.=) %L AND " prefix "namespace" \
	" OPERATOR(pg_catalog.=) pg_catalog.to_regnamespace(%L))'," \
	prefix "name, " prefix "namespace::regnamespace)" \
	" FROM " catalog " WHERE oid = (TABLE o)"

static const ObjectQueries extension_queries = {
	.catalog = ExtensionRelationId,
	.missing =
	"SELECT format('NOT EXISTS (SELECT FROM pg_catalog.pg_extension"
	" WHERE extname OPERATOR(pg_catalog.=) %L)', extname)"
	" FROM pg_extension WHERE oid = (TABLE o)",
	.statements =
	"SELECT format('CREATE EXTENSION IF NOT EXISTS %I WITH SCHEMA %s',"
	" extname, extnamespace::regnamespace)"
	" FROM pg_extension WHERE oid = (TABLE o)"};

/* pg_collation's locale columns differ by version, so read them as jsonb. */
static const ObjectQueries collation_queries = {
	.catalog = CollationRelationId,
	.missing =
	"SELECT format('pg_catalog.to_regcollation(%L) IS NULL',"
	" (TABLE o)::regcollation)",
	.statements =
	"SELECT format('CREATE COLLATION %s (%s)', oid::regcollation, concat_ws(', ',"
	" CASE collprovider WHEN 'c' THEN"
	"  format('lc_collate = %L, lc_ctype = %L', collcollate, collctype)"
	" ELSE format('provider = %s, locale = %L',"
	"  CASE collprovider WHEN 'i' THEN 'icu' ELSE 'builtin' END,"
	"  coalesce(j ->> 'colllocale', j ->> 'colliculocale', j ->> 'collcollate'))"
	" END,"
	" CASE WHEN NOT collisdeterministic THEN 'deterministic = false' END,"
	" 'rules = ' || quote_literal(j ->> 'collicurules')))"
	" FROM pg_collation c, to_jsonb(c) AS j WHERE oid = (TABLE o)"};

#define ENUM_STATEMENT \
	"format('CREATE TYPE %s AS ENUM (%s)', t.oid::regtype," \
	" (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder)" \
	"  FROM pg_enum WHERE enumtypid = t.oid))"

/* Adding a valid check afterwards would run it before its helpers exist. */
#define DOMAIN_STATEMENT \
	"concat('CREATE DOMAIN ', t.oid::regtype, ' AS '," \
	" format_type(t.typbasetype, t.typtypmod)," \
	COLLATE_CLAUSE(" COLLATE ", "t.typcollation", "t.typbasetype") "," \
	" ' DEFAULT ' || pg_get_expr(t.typdefaultbin, 0)," \
	" CASE WHEN t.typnotnull THEN ' NOT NULL' END," \
	" (SELECT string_agg(format(' CONSTRAINT %I %s', conname," \
	"   pg_get_constraintdef(oid)), '' ORDER BY conname) FROM pg_constraint" \
	"  WHERE contypid = t.oid AND contype = 'c' AND convalidated))"

#define COMPOSITE_STATEMENT \
	"format('CREATE TYPE %s AS (%s)', t.oid::regtype," \
	" (SELECT string_agg(concat(quote_ident(attname), ' '," \
	"   format_type(atttypid, atttypmod)," \
	COLLATE_CLAUSE(" COLLATE ", "attcollation", "atttypid") \
	"  ), ', ' ORDER BY attnum) FROM pg_attribute" \
	"  WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped))"

/* A canonical function is written in C, like a base type. */
#define RANGE_STATEMENT \
	"(SELECT concat('CREATE TYPE ', t.oid::regtype," \
	"  ' AS RANGE (subtype = ', rngsubtype::regtype," \
	"  ', multirange_type_name = ', rngmultitypid::regtype," \
	"  (SELECT format(', subtype_opclass = %s.%I', opcnamespace::regnamespace," \
	"    opcname) FROM pg_opclass WHERE oid = rngsubopc AND NOT opcdefault)," \
	COLLATE_CLAUSE(", collation = ", "rngcollation", "rngsubtype") "," \
	"  ', subtype_diff = ' || " FUNCTION_NAME("rngsubdiff") ", ')')" \
	" FROM pg_range WHERE rngtypid = t.oid AND rngcanonical = 0)"

static const ObjectQueries type_queries = {
	.catalog = TypeRelationId,
	.missing =
	"SELECT format('pg_catalog.to_regtype(%L) IS NULL', (TABLE o)::regtype)",
	.statements =
	"SELECT sql FROM pg_type t, LATERAL ("
	" SELECT 1, CASE typtype WHEN 'e' THEN " ENUM_STATEMENT
	"  WHEN 'd' THEN " DOMAIN_STATEMENT " WHEN 'c' THEN " COMPOSITE_STATEMENT
	"  WHEN 'r' THEN " RANGE_STATEMENT " END"
	" UNION ALL SELECT 2, format('ALTER DOMAIN %s ADD CONSTRAINT %I %s',"
	"   t.oid::regtype, conname, pg_get_constraintdef(oid))"
	"  FROM pg_constraint WHERE contypid = t.oid AND NOT convalidated"
	" UNION ALL SELECT 3, format('COMMENT ON CONSTRAINT %I ON DOMAIN %s IS ',"
	"   conname, t.oid::regtype)"
	"   || quote_literal(obj_description(oid, 'pg_constraint'))"
	"  FROM pg_constraint WHERE contypid = t.oid AND contype = 'c'"
	" UNION ALL SELECT 3, format('COMMENT ON COLUMN %s.%I IS ', t.oid::regtype,"
	"   attname) || quote_literal(col_description(attrelid, attnum))"
	"  FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0"
	") AS s (place, sql) WHERE t.oid = (TABLE o) AND sql IS NOT NULL"
	" ORDER BY place, sql COLLATE \"C\"",
	.parts =
	"SELECT tableoid, oid FROM pg_constraint WHERE contypid = (TABLE o)"
	" UNION ALL SELECT 'pg_class'::regclass, typrelid FROM pg_type"
	" WHERE oid = (TABLE o) AND typrelid <> 0"};

#define SQL_NAME "(?:\"[^\"]+\"|[A-Za-z_][A-Za-z0-9_]*)"

/* More of what a name in a function's body can stand for. */
#define NAMED_IN(catalog, prefix) \
	" UNION ALL SELECT tableoid, oid FROM " catalog \
	" WHERE " prefix "name = name[cardinality(name)]::name" \
	" AND " prefix "namespace = n.oid"

static const ObjectQueries function_queries = {
	.catalog = ProcedureRelationId,
	.missing =
	"SELECT concat(" ANY_TYPE_MISSING_OR("proargtypes") ","
	" format('pg_catalog.to_regprocedure(%L) IS NULL', oid::regprocedure))"
	" FROM pg_proc WHERE oid = (TABLE o)",
	.statements =
	"SELECT rtrim(pg_get_functiondef(oid), E'\\n')"
	" FROM pg_proc WHERE oid = (TABLE o) AND prokind <> 'a'",

	/*
	 * Nothing records what a body in a string uses.  Look for its names, in
	 * the function's own schema, on its own search_path and in public unless
	 * they are qualified.  An operator that is spelled like a built-in one
	 * counts only if it is qualified.
	 */
	.mentions =
	"SELECT DISTINCT found.* FROM pg_proc p,"
	" regexp_matches(p.prosrc, '(" SQL_NAME "(?:\\." SQL_NAME ")?)(\\s*\\()?', 'g') AS m,"
	" parse_ident(m[1]) AS name, pg_namespace n, LATERAL ("
	"  SELECT f.tableoid, f.oid FROM pg_proc f"
	"  WHERE m[2] IS NOT NULL AND f.prokind IN ('f', 'p')"
	"  AND f.proname = name[cardinality(name)]::name AND f.pronamespace = n.oid"
	"  UNION ALL SELECT t.tableoid, t.oid FROM pg_type t"
	"  WHERE t.typname = name[cardinality(name)]::name AND t.typnamespace = n.oid"
	"  AND NOT EXISTS (SELECT FROM pg_class"
	"   WHERE oid = t.typrelid AND relkind <> 'c')"
	"  UNION ALL SELECT s.tableoid, s.oid FROM pg_class s WHERE s.relkind = 'S'"
	"  AND s.relname = name[cardinality(name)]::name AND s.relnamespace = n.oid"
	NAMED_IN("pg_collation", "coll") NAMED_IN("pg_ts_config", "cfg")
	NAMED_IN("pg_ts_dict", "dict")
	" ) AS found"
	" WHERE p.oid = (TABLE o) AND p.prolang NOT IN"
	"  (SELECT oid FROM pg_language WHERE lanname IN ('c', 'internal'))"
	" AND CASE cardinality(name) WHEN 2 THEN n.nspname = name[1]"
	"  ELSE n.oid = p.pronamespace OR n.nspname = 'public'"
	"   OR EXISTS (SELECT FROM unnest(p.proconfig) AS setting"
	"    WHERE starts_with(setting, 'search_path=')"
	"     AND ARRAY[n.nspname::text, quote_ident(n.nspname)]"
	"      && string_to_array(substr(setting, 13), ', ')) END"
	" UNION SELECT op.tableoid, op.oid FROM pg_proc p, pg_operator op"
	" WHERE p.oid = (TABLE o) AND op.oid >= 16384"
	" AND oprname::text IN (SELECT m[1] FROM regexp_matches(p.prosrc,"
	"  '[-+*/<>=~!@#%^&|`?]+', 'g') AS m)"
	" AND (strpos(replace(p.prosrc, '\"', ''), replace("
	"   concat(oprnamespace::regnamespace, '.', oprname), '\"', '')) > 0"
	"  OR oprnamespace IN (p.pronamespace, to_regnamespace('public')) AND oprname"
	"   NOT IN (SELECT oprname FROM pg_operator WHERE oid < 16384))"
	" ORDER BY 2"};

/* For a sequence that a function or domain draws from, rather than a table. */
static const ObjectQueries sequence_queries = {
	.catalog = RelationRelationId,
	.missing =
	"SELECT format('pg_catalog.to_regclass(%L) IS NULL', (TABLE o)::regclass)",
	.statements =
	"SELECT concat('CREATE SEQUENCE ', seqrelid::regclass,"
	" ' AS ', seqtypid::regtype, " SEQUENCE_OPTIONS ")"
	" FROM pg_sequence WHERE seqrelid = (TABLE o)"};

/* Naming another operator as commutator or negator would leave a shell of it. */
static const ObjectQueries operator_queries = {
	.catalog = OperatorRelationId,
	.missing =
	"SELECT concat(" ANY_TYPE_MISSING_OR("ARRAY[oprleft, oprright]") ","
	" format('pg_catalog.to_regoperator(%L) IS NULL', oid::regoperator))"
	" FROM pg_operator WHERE oid = (TABLE o)",
	.statements =
	"SELECT format('CREATE OPERATOR %s (%s)', name, concat_ws(', ',"
	" 'function = ' || " FUNCTION_NAME("oprcode") ","
	" 'leftarg = ' || nullif(oprleft, 0)::regtype,"
	" 'rightarg = ' || oprright::regtype,"
	" CASE oprcom WHEN oid THEN format('commutator = OPERATOR(%s)', name) END,"
	" 'restrict = ' || " FUNCTION_NAME("oprrest") ","
	" 'join = ' || " FUNCTION_NAME("oprjoin") "))"
	" FROM pg_operator, concat(oprnamespace::regnamespace, '.', oprname) AS name"
	" WHERE oid = (TABLE o)"};

static const ObjectQueries dictionary_queries = {
	.catalog = TSDictionaryRelationId,
	.missing = NAME_MISSING("pg_ts_dict", "dict"),
	.statements =
	"SELECT format('CREATE TEXT SEARCH DICTIONARY %s (template = %s.%I%s)',"
	" d.oid::regdictionary, tmplnamespace::regnamespace, tmplname,"
	" ', ' || dictinitoption)"
	" FROM pg_ts_dict d JOIN pg_ts_template t ON t.oid = dicttemplate"
	" WHERE d.oid = (TABLE o)"};

static const ObjectQueries configuration_queries = {
	.catalog = TSConfigRelationId,
	.missing = NAME_MISSING("pg_ts_config", "cfg"),
	.statements =
	"SELECT sql FROM pg_ts_config c, LATERAL ("
	" SELECT 0, format('CREATE TEXT SEARCH CONFIGURATION %s (parser = %s.%I)',"
	"   c.oid::regconfig, prsnamespace::regnamespace, prsname)"
	"  FROM pg_ts_parser WHERE oid = cfgparser"
	" UNION ALL SELECT tokid, format("
	"   'ALTER TEXT SEARCH CONFIGURATION %s ADD MAPPING FOR %I WITH %s',"
	"   c.oid::regconfig, alias,"
	"   string_agg(mapdict::regdictionary::text, ', ' ORDER BY mapseqno))"
	"  FROM ts_token_type(cfgparser) JOIN pg_ts_config_map ON maptokentype = tokid"
	"  WHERE mapcfg = c.oid GROUP BY tokid, alias"
	") AS s (place, sql) WHERE c.oid = (TABLE o) ORDER BY place"};

/* clang-format on */

/* The queries for a catalog's objects; NULL if a copy does not create them. */
const ObjectQueries *
object_queries(Oid catalog)
{
	static const ObjectQueries *const all[] = {
		&extension_queries,		&collation_queries, &type_queries,
		&function_queries,		&operator_queries,	&dictionary_queries,
		&configuration_queries, &sequence_queries};

	for (int i = 0; i < lengthof(all); i++)
		if (all[i]->catalog == catalog)
			return all[i];
	return NULL;
}
