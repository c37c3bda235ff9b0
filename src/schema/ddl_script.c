/*
 * ddl_script.c
 *	  Adding statements to a script.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "commands/tablespace.h"
#include "miscadmin.h"
#include "nodes/parsenodes.h"
#include "parser/parser.h"
#include "utils/builtins.h"

#include "base/compat.h"
#include "base/sql.h"
#include "schema/ddl_script.h"

static bool
is_of_kind(NodeTag tag, DdlKind kind)
{
	switch (kind)
	{
		case DDL_PREREQUISITE:
			return tag == T_CreateExtensionStmt || tag == T_DefineStmt ||
				   tag == T_CreateEnumStmt || tag == T_CreateRangeStmt ||
				   tag == T_CompositeTypeStmt || tag == T_CreateDomainStmt ||
				   tag == T_AlterDomainStmt || tag == T_CreateFunctionStmt ||
				   tag == T_AlterTSConfigurationStmt ||
				   tag == T_CreateSeqStmt || tag == T_AlterSeqStmt ||
				   tag == T_CommentStmt;
		case DDL_SEQUENCE:
			return tag == T_CreateSeqStmt;
		case DDL_TABLE:
			return tag == T_CreateStmt;
		case DDL_INDEX:
			return tag == T_IndexStmt;
		case DDL_STATISTICS:
			return tag == T_CreateStatsStmt;
		default:
			/*
			 * These begin with keywords that we wrote, which fix their kind.
			 */
			return true;
	}
}

/* Text from another server's catalog must not smuggle in a statement. */
static void
require_one_statement(const DdlScript *script, const DdlStatement *statement)
{
	List *parsed = raw_parser(statement->sql, RAW_PARSE_DEFAULT);

	if (list_length(parsed) != 1 ||
		!is_of_kind(nodeTag(linitial_node(RawStmt, parsed)->stmt),
					statement->kind))
		ereport(
			ERROR, errcode(ERRCODE_DATA_CORRUPTED),
			errmsg(
				"a definition on %s is not one statement of the expected kind",
				script->connection->label),
			errdetail("The text is: %s", statement->sql));
}

/*
 * Add a statement to the current phase.  The caller says what else it is
 * about.
 */
DdlStatement *
script_add(DdlScript *script, DdlKind kind, Table *table, const char *format,
		   ...)
{
	DdlStatement *statement = palloc0(sizeof(DdlStatement));

	CHECK_FOR_INTERRUPTS();
	FORMAT_ARGUMENTS(statement->sql, format);
	statement->phase = script->phase;
	statement->kind = kind;
	statement->table = table;
	if (script->connection->remote != NULL)
		require_one_statement(script, statement);
	script->statements = lappend(script->statements, statement);
	return statement;
}

/* Comment on the object that format describes, unless comment is NULL. */
void
script_comment(DdlScript *script, Table *table, const char *comment,
			   const char *format, ...)
{
	char *object;

	if (comment == NULL)
		return;
	FORMAT_ARGUMENTS(object, format);
	script_add(script, DDL_COMMENT, table, "COMMENT ON %s IS %s", object,
			   quote_literal_cstr(comment));
}

static char *
schema_comment(Connection *connection, const char *schema)
{
	TextQuery query = {"SELECT obj_description((SELECT oid FROM pg_namespace"
					   " WHERE nspname = $1), 'pg_namespace')",
					   1,
					   {NAMEOID},
					   {schema},
					   true};
	char **row = linitial(connection_run(connection, &query));

	return row[0];
}

/*
 * See that a schema exists.  Even IF NOT EXISTS needs a right on the database,
 * so one that is there is left out.  A new schema gets the comment of the
 * source's schema like, unless NULL.
 */
void
script_need_schema(DdlScript *script, const char *schema, const char *like)
{
	Node *name = (Node *) makeString(pstrdup(schema));

	if (list_member(script->schemas, name))
		return;
	script->schemas = lappend(script->schemas, name);

	if (strcmp(schema, "pg_temp") == 0 ||
		(script->for_this_database ?
			 OidIsValid(get_namespace_oid(schema, true)) :
			 strcmp(schema, "public") == 0))
		return;
	script->new_schemas = lappend(script->new_schemas, strVal(name));
	script_add(script, DDL_SCHEMA, NULL, "CREATE SCHEMA IF NOT EXISTS %s",
			   quote_identifier(schema));
	if (like != NULL && strcmp(like, "public") != 0)
		script_comment(script, NULL, schema_comment(script->connection, like),
					   "SCHEMA %s", quote_identifier(schema));
}

/* A copy goes to the default tablespace if it cannot have the source's. */
bool
script_may_use_tablespace(const char *name)
{
	Oid tablespace = name ? get_tablespace_oid(name, true) : InvalidOid;

	return OidIsValid(tablespace) &&
		   object_aclcheck(TableSpaceRelationId, tablespace, GetUserId(),
						   ACL_CREATE) == ACLCHECK_OK;
}

/* Refuse a feature that is newer than this server.  object has the feature. */
void
require_target_version(int major, const char *feature, const Table *table,
					   const char *object)
{
	if (TARGET_VERSION < major)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg(
				"\"%s\" of table %s is %s, which PostgreSQL %d does not have",
				object, table->qualified, feature, TARGET_VERSION),
			errhint(
				"Copy into PostgreSQL %d or later, or leave the table out.",
				major));
}

/* The names of columns in parentheses, with words around the last. */
char *
quoted_columns(List *columns, const char *before_last, const char *after_last)
{
	StringInfo names = makeStringInfo();
	char *result;
	ListCell *cell;

	foreach(cell, columns)
		append_item(names, "%s%s", lnext(columns, cell) ? "" : before_last,
					quote_identifier(((Column *) lfirst(cell))->name));
	result = psprintf("(%s%s)", names->data, after_last);
	pfree(names->data);
	return result;
}
